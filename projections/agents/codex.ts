/** Reads `codex exec --json`. */
import {
  addModel,
  addUsage,
  allCounted,
  assistantTurn,
  callsIn,
  type Activity,
  type Agent,
  type ParsedOutput,
  type Reader,
  type RunEnding,
  type Turn,
  type Usage,
} from './agent.js';
import { ByteBudget } from './byte-budget.js';
import { classifyFailure, StderrErrors } from './failure.js';
import { amount, fields, text, type Fields } from './fields.js';

const REROUTE = /^model rerouted: (\S{1,200}) -> (\S+)/;

function usageOf(usage: Fields): Usage {
  const context = amount(usage.input_tokens);
  const cacheRead = amount(usage.cached_input_tokens) ?? 0;
  const cacheWrite = amount(usage.cache_write_input_tokens) ?? 0;
  return {
    // codex's input count includes both cache reads and cache writes.
    input: context === null ? null : Math.max(0, context - cacheRead - cacheWrite),
    cacheRead,
    cacheWrite,
    output: amount(usage.output_tokens),
    reasoning: amount(usage.reasoning_output_tokens),
  };
}

function turnsOf({ item, completed }: { item: Fields; completed: boolean }): Turn[] {
  const { id, type, status, aggregated_output, exit_code, result, error, ...input } = item;
  const name = text(type) ?? '';
  if (name === 'agent_message') return [{ ...assistantTurn(), text: text(item.text) }];
  if (name === 'reasoning') return [{ ...assistantTurn(), reasoning: text(item.text) }];
  // A todo list is the agent's own plan, not a tool call.
  if (name === 'todo_list') return [];

  const callId = text(id) ?? '';
  const denied = status === 'declined';
  const failed = status === 'failed' || denied;
  const call: Turn = {
    ...assistantTurn(),
    calls: [{ id: callId, name, input, ...(failed && { failed }), ...(denied && { denied }) }],
  };
  const exit = typeof exit_code === 'number' && exit_code !== 0 ? `[exit code ${exit_code}]` : '';
  const output =
    typeof aggregated_output === 'string'
      ? aggregated_output + exit
      : (result ?? error)
        ? JSON.stringify(result ?? error)
        : (text(status) ?? '');
  return completed ? [call, { role: 'tool', callId, text: output }] : [call];
}

class CodexReader implements Reader {
  /** By id, since a tool is announced when it starts and again when it ends. */
  private readonly items = new Map<unknown, { item: Fields; completed: boolean }>();
  private readonly usages: Usage[] = [];
  private readonly stderrErrors = new StderrErrors();
  /** codex names a model only when the provider reroutes a request. */
  private readonly models = new Set<string>();
  private reroutedFrom: string | undefined;
  private ending: RunEnding | null = null;
  /** A top-level `error` is not fatal: it may be followed by a retry that succeeds. */
  private providerError: RunEnding | null = null;

  constructor(private readonly toolResultBudget: ByteBudget) {}

  stderr(line: string): void {
    this.stderrErrors.add(line);
  }

  stdout(event: Fields): void {
    const type = text(event.type) ?? '';
    if (type === 'turn.started') this.ending = null;
    else if (type === 'error') this.providerError = classifyFailure(text(event.message) ?? 'error');
    else if (type === 'turn.failed') {
      this.ending = classifyFailure(text(fields(event.error).message) ?? 'the turn failed');
    } else if (type === 'turn.completed') {
      this.ending = { status: 'completed', reason: null };
      this.providerError = null;
      if (event.usage) this.usages.push(usageOf(fields(event.usage)));
    } else if (fields(event.item).type === 'error') {
      // An item of type `error` is only a warning.
      this.onWarning(text(fields(event.item).message) ?? '');
    } else if (type.startsWith('item.')) {
      let item = fields(event.item);
      const result = item.aggregated_output ?? item.result;
      if (result && !this.toolResultBudget.admits(result)) {
        item = { ...item, aggregated_output: '[left out]', result: null };
      }
      this.items.set(item.id ?? this.items.size, { item, completed: type === 'item.completed' });
      this.providerError = null;
    }
  }

  private onWarning(message: string): void {
    const [, from, to] = REROUTE.exec(message) ?? [];
    if (!from) return;
    if (!this.reroutedFrom && this.items.size > 0) addModel(this.models, from);
    this.reroutedFrom ??= from;
    addModel(this.models, to);
  }

  activity(): Activity {
    const items = [...this.items.values()];
    return {
      ended: this.ending !== null,
      toolRunning: items.some(({ item, completed }) => !completed && item.type !== 'todo_list'),
      modelResponded: items.length > 0,
      providerError: this.providerError,
    };
  }

  finish(exitCode: number | null): ParsedOutput {
    const ending =
      this.ending ??
      this.stderrErrors.inferEnding(exitCode, this.items.size > 0, this.providerError);
    const completed = ending.status === 'completed';
    const transcript = [...this.items.values()].flatMap(turnsOf);
    const assistantTurns = transcript.filter((turn) => turn.role === 'assistant');
    return {
      ...ending,
      // Commentary and the answer look alike; the answer is the last.
      answer: completed
        ? (assistantTurns.findLast((turn) => turn.text !== null)?.text ?? null)
        : null,
      toolCalls: callsIn(assistantTurns).length,
      tokens: addUsage(this.usages),
      usd: null,
      complete: completed && allCounted(this.usages),
      wallSeconds: null,
      model: null,
      ...(this.reroutedFrom && { models: [...this.models], reroutedFrom: this.reroutedFrom }),
      version: null,
      transcript,
    };
  }
}

export const codex: Agent = {
  name: 'codex',
  recognises: ({ type }) =>
    /^(thread|turn|item)\.(started|completed|failed)$/.test(text(type) ?? ''),
  sessionOf: (event) => text(event.thread_id),
  reader: (toolResultBudget = new ByteBudget()) => new CodexReader(toolResultBudget),
};
