/** Reads `codex exec --json`. */
import {
  addModel,
  assistantTurn,
  callsIn,
  type Activity,
  type Agent,
  type ParsedOutput,
  type Reader,
  type RunEnding,
  type Turn,
} from './agent.js';
import { ByteBudget } from './byte-budget.js';
import { CodexUsage } from './codex-usage.js';
import { classifyFailure, StderrErrors } from './failure.js';
import { fields, text, type Fields } from './fields.js';

const REROUTE = /^model rerouted: (\S{1,200}) -> (\S+)/;
/** How codex words its refusal of an MCP tool that needs approval. */
const NOT_APPROVED = /requires approval|user (cancelled|rejected) MCP tool call/;

function turnsOf({ item, completed }: { item: Fields; completed: boolean }): Turn[] {
  const { id, type, status, aggregated_output, exit_code, result, error, ...input } = item;
  const name = text(type) ?? '';
  if (name === 'agent_message') return [{ ...assistantTurn(), text: text(item.text) }];
  if (name === 'reasoning') return [{ ...assistantTurn(), reasoning: text(item.text) }];
  // A todo list is the agent's own plan, not a tool call.
  if (name === 'todo_list') return [];

  const callId = text(id) ?? '';
  const denied = status === 'declined' || NOT_APPROVED.test(text(fields(error).message) ?? '');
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
  private readonly usage = new CodexUsage();
  /** Each `codex exec resume` numbers its items from 0 again. */
  private launches = 0;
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
    this.usage.read(event);
    if (type === 'thread.started') [this.launches, this.ending] = [this.launches + 1, null];
    else if (type === 'turn.started') this.ending = null;
    else if (type === 'error') this.providerError = classifyFailure(text(event.message) ?? 'error');
    else if (type === 'turn.failed') {
      this.ending = classifyFailure(text(fields(event.error).message) ?? 'the turn failed');
    } else if (type === 'turn.completed') {
      this.ending = { status: 'completed', reason: null };
      this.providerError = null;
    } else if (fields(event.item).type === 'error') {
      // An item of type `error` is only a warning.
      this.onWarning(text(fields(event.item).message) ?? '');
    } else if (type.startsWith('item.')) {
      let item = fields(event.item);
      if (this.launches > 1 && text(item.id)) {
        item = { ...item, id: `${text(item.id)}.${this.launches}` };
      }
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
    const [tokens, models] = [this.usage.total(), [...this.models]];
    return {
      ...ending,
      // Commentary and the answer look alike; the answer is the last.
      answer: completed
        ? (assistantTurns.findLast((turn) => turn.text !== null)?.text ?? null)
        : null,
      toolCalls: callsIn(assistantTurns).length,
      tokens,
      usd: null,
      complete: completed && this.usage.isComplete(),
      wallSeconds: null,
      model: null,
      ...(this.reroutedFrom && { models, reroutedFrom: this.reroutedFrom }),
      ...(this.reroutedFrom && tokens && { usageByModel: [{ models, tokens, usd: null }] }),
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
