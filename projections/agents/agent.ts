/**
 * The types that all readers of agent output share. A reader does no I/O, and takes one line at a
 * time.
 */
import type { EventData, Status } from '../../ledgers/events/events.js';
import { sumKnown } from '../statistics/summary.js';
import type { ByteBudget } from './byte-budget.js';
import type { Fields } from './fields.js';

export interface ToolCall {
  id: string;
  name: string;
  input: unknown;
  /** The call was denied, or ended in an error. */
  failed?: true;
  /** The agent's own permissions refused the call, so it did nothing. */
  denied?: true;
}

export type Turn = {
  subagent?: boolean;
  /** An empty turn, which says that a line of output could not be parsed, and may have held calls. */
  isUnread?: true;
} & (
  | { role: 'user'; text: string }
  | { role: 'assistant'; text: string | null; reasoning: string | null; calls: ToolCall[] }
  | { role: 'tool'; callId: string; text: string }
);

export type AssistantTurn = Extract<Turn, { role: 'assistant' }>;

/** `reasoning` is a part of `output`; the others do not overlap. */
export interface Usage {
  input: number | null;
  cacheRead: number;
  cacheWrite: number;
  output: number | null;
  reasoning: number | null;
}

/** A part of a run's usage. It has several `models` if the output does not say how they shared it. */
export interface ModelUsage {
  models: string[];
  tokens: Usage;
  usd: number | null;
}

export interface RunEnding {
  status: Status;
  reason: string | null;
  /** Set when the failure will repeat until someone acts. */
  cause?: 'login' | 'model';
  /**
   * When an exhausted quota resets, if the output has a field for it: `at` in seconds since 1970,
   * or `after` in seconds from now.
   */
  reset?: { at: number } | { after: number };
}

/** What the output so far shows of a run that is still going. */
export interface Activity {
  /** The agent has printed its final event, so the process has only to exit. */
  ended: boolean;
  /**
   * The agent has ended its turn, but may start another by itself, so the grace does not apply. If
   * it never does, the turn that it ended stands.
   */
  mayResume?: boolean;
  /** A tool is running, so silence is to be expected. */
  toolRunning: boolean;
  /** The model has answered at least once. */
  modelResponded: boolean;
  /** A provider error that the agent has not recovered from. */
  providerError: RunEnding | null;
}

export interface ParsedOutput extends RunEnding {
  answer: string | null;
  toolCalls: number | null;
  tokens: Usage | null;
  usd: number | null;
  /** `tokens` in parts, for a run whose cost is not reported and may not all be at one price. */
  usageByModel?: ModelUsage[];
  /** False when `tokens` and `usd` are lower bounds. */
  complete: boolean;
  wallSeconds: number | null;
  /** The model that the run started with. */
  model: string | null;
  /** The models that answered the agent itself, in order. Subagents and side calls are left out. */
  models?: string[];
  /** The model that was requested, if the output says that the provider used another. */
  reroutedFrom?: string;
  version: string | null;
  transcript: Turn[];
  /**
   * The number of model calls, not counting subagents', and the context tokens of the last call.
   * Set only if the output shows them.
   */
  steps?: number;
  finalContext?: number;
  /** The working directory that the agent reports. */
  cwd?: string;
  workers?: EventData<'run.finished'>['workers'];
}

export interface Reader {
  stdout(event: Fields): void;
  stderr(line: string): void;
  activity(): Activity;
  /** May be called at any point. */
  finish(exitCode: number | null): ParsedOutput;
}

export interface Agent {
  name: string;
  /** Whether only this agent prints such an event. */
  recognises(event: Fields): boolean;
  /** The session that an event opens or belongs to, if the event says. */
  sessionOf(event: Fields): string | null;
  /**
   * Tool results are most of a transcript's size, so the reader keeps them only until
   * `toolResultBudget` is used up.
   */
  reader(toolResultBudget?: ByteBudget): Reader;
}

export function assistantTurn(): AssistantTurn {
  return { role: 'assistant', text: null, reasoning: null, calls: [] };
}

/** Bounds what an agent's output can add to the entry that ends its run. */
const MODEL_LIMITS = { names: 16, characters: 200 };

export function addModel(models: Set<string>, name: string | null | undefined): void {
  if (name && models.size < MODEL_LIMITS.names) models.add(name.slice(0, MODEL_LIMITS.characters));
}

export function callsIn(turns: readonly Turn[]): ToolCall[] {
  return turns.flatMap((turn) => (turn.role === 'assistant' ? turn.calls : []));
}

export function contextTokens(usage: Usage | undefined): number | undefined {
  return typeof usage?.input === 'number'
    ? usage.input + usage.cacheRead + usage.cacheWrite
    : undefined;
}

/** The CLIs print zeros for a reply that came without usage. No real call takes no tokens. */
export function isUnreported(usage: Usage): boolean {
  return contextTokens(usage) === 0 && !usage.output;
}

/**
 * Whether every call's input and output tokens are known, so that their sum is exact and not a
 * lower bound.
 */
export function allCounted(usages: readonly Usage[]): boolean {
  return usages.every((each) => each.input !== null && each.output !== null && !isUnreported(each));
}

/** Null if no call came with usage. */
export function addReportedUsage(usages: readonly Usage[]): Usage | null {
  return addUsage(usages.filter((usage) => !isUnreported(usage)));
}

export function addUsage(usages: readonly Usage[]): Usage | null {
  if (usages.length === 0) return null;
  const total = (part: keyof Usage) => sumKnown(usages.map((usage) => usage[part]));
  return {
    input: total('input'),
    cacheRead: total('cacheRead') ?? 0,
    cacheWrite: total('cacheWrite') ?? 0,
    output: total('output'),
    reasoning: total('reasoning'),
  };
}
