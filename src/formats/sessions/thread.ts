/** What the readers of agents' session files have in common. */
import type { RunEnding, Turn, Usage } from '../../../projections/agents/agent.js';
import { sum } from '../../../projections/statistics/summary.js';
import type { InputFile } from '../../system/input/input-file.js';

export interface ModelCall {
  /** The same in every file that has a copy of the call. */
  id: string;
  tokens: Usage;
  usd: number | null;
}

/** One file's conversation, of the user's agent or of a subagent. */
export interface Thread {
  file: InputFile;
  id: string;
  /** For a subagent, the id of the thread that it worked for. */
  parentId: string | null;
  /** An agent also starts threads for its own ends, which no tool call accounts for. */
  purpose: 'task' | 'compaction' | 'aside';
  turns: Turn[];
  calls: ModelCall[];
  /** How many subagents the thread started whose work is in other files. */
  subagentCount: number;
  /** How often its context was compacted by a call that `calls` lacks. */
  compactionCount: number;
  ending: RunEnding;
  models: string[];
  version: string | null;
  wallSeconds: number | null;
  /** Milliseconds since 1970, or 0 if unknown. */
  lastActiveAt: number;
  warnings: string[];
}

/** Keeps one copy of each call. A copy may have been written mid-reply, or with its counts reset. */
export function distinctCalls(calls: readonly ModelCall[]): ModelCall[] {
  const byId = new Map<string, ModelCall>();
  for (const call of calls) {
    const most = byId.get(call.id)?.tokens.output ?? 0;
    if ((call.tokens.output ?? 0) >= most) byId.set(call.id, call);
  }
  return [...byId.values()];
}

export interface SessionFormat<Parsed extends Thread = Thread> {
  /** The name of the agent, and of the arm unless the user names one. */
  agent: string;
  detect(file: InputFile): boolean;
  read(file: InputFile): Parsed;
  /** The files that may hold the subagents of these threads, or what they were forked from. */
  relatedPaths(threads: readonly Parsed[]): string[];
  /** For a format in which it takes a second file to tell what a thread inherited. */
  withoutInherited?(thread: Parsed, byId: ReadonlyMap<string, Parsed>): Thread;
}

export const UNFINISHED: RunEnding = {
  status: 'interrupted',
  reason: 'the session stops before the end of the turn',
};

/** The time from each prompt to the agent's last act after it. Waiting for the user is left out. */
export function activeSeconds(
  moments: readonly { at: number; isPrompt: boolean }[],
): number | null {
  const known = moments.filter(({ at }) => Number.isFinite(at));
  if (known.length < 2) return null;
  const gaps = known.map(({ at, isPrompt }, index) =>
    isPrompt ? 0 : at - (known[index - 1]?.at ?? at),
  );
  return Math.max(0, sum(gaps)) / 1000;
}
