/**
 * Reads what an agent says in the Agent Client Protocol, and the `replay.*` lines that our client
 * (src/cli/programs/acp-client.ts) prints among that.
 */
import {
  GOOSE_ERROR,
  KNOWN_AGENTS,
  usageOf,
  WORDS_OF_OTHER_AGENTS,
  type KnownAgent,
} from './acp-agents.js';
import { describeCall, hasCommand, resultOf } from './acp-tools.js';
import {
  addModel,
  addReportedUsage,
  allCounted,
  assistantTurn,
  callsIn,
  type Activity,
  type Agent,
  type AssistantTurn,
  type ParsedOutput,
  type Reader,
  type RunEnding,
  type ToolCall,
  type Turn,
} from './agent.js';
import { ByteBudget } from './byte-budget.js';
import { classifyFailure, StderrErrors } from './failure.js';
import { amount, appendText, fields, list, text, type Fields } from './fields.js';
import { GEMINI_DENIAL } from './gemini.js';

const ENDINGS = new Map<unknown, RunEnding>([
  ['end_turn', { status: 'completed', reason: null }],
  ['max_tokens', { status: 'completed', reason: 'the answer was cut at the output limit' }],
  ['refusal', { status: 'completed', reason: 'the model declined to go on' }],
  ['max_turn_requests', { status: 'capped', reason: 'it reached its own limit of model calls' }],
  ['cancelled', { status: 'interrupted', reason: 'the turn was cancelled' }],
]);
/** The protocol's error codes for a missing login, a spent quota and an overloaded provider. */
const HTTP_STATUS_OF_CODE = new Map<unknown, number>([
  [-32000, 401],
  [-32003, 429],
  [-32004, 503],
]);
const CALL_FIELDS = ['toolCallId', 'name', 'title', 'kind', 'rawInput', 'locations', 'permission'];

const isRefusal = ({ status, cause }: RunEnding) => status === 'quota' || cause !== undefined;

function selectedModel({ configOptions }: Fields): string | null {
  const option = list(configOptions)
    .map(fields)
    .find(({ category, id }) => category === 'model' || id === 'model');
  return text(option?.currentValue);
}

interface CallState {
  call: ToolCall;
  /** The latest value of each of CALL_FIELDS. */
  sent: Fields;
  result: string | null;
}

class AcpReader implements Reader {
  private readonly transcript: Turn[] = [];
  private readonly calls = new Map<string, CallState>();
  private readonly openCalls = new Set<string>();
  private readonly stderrErrors = new StderrErrors();
  private known: KnownAgent | undefined;
  private version: string | null = null;
  private sessionId: string | null = null;
  private model: string | null = null;
  /** The model that the agent has selected by itself since the session began. */
  private laterModel: string | null = null;
  private readonly models = new Set<string>();
  private servers: string[] = [];
  private turn: AssistantTurn | null = null;
  private messageId: unknown;
  /** The last message with text that no tool call has followed. */
  private answerTurn: AssistantTurn | null = null;
  /** An error that came as a message. It is the model's own text if anything follows it. */
  private errorMessage: string | null = null;
  private usd: number | null = null;
  /** A tool has ended since the last cost was reported, so the model was called after that. */
  private isCostStale = false;
  /** The cost is meant to be a running total. One that falls means something else. */
  private hasCostFallen = false;
  private peakContextShare = 0;
  private readonly replies: Fields[] = [];
  private ending: RunEnding | null = null;
  private providerError: RunEnding | null = null;

  constructor(private readonly toolResultBudget: ByteBudget) {}

  stderr(line: string): void {
    this.stderrErrors.add(line);
  }

  stdout(event: Fields): void {
    const { type, method, id = null } = event;
    const params = fields(event.params);
    if (method === 'session/update') {
      const isOwnSession = this.sessionId === null || params.sessionId === this.sessionId;
      if (isOwnSession) this.onUpdate(fields(params.update));
    } else if (method === 'session/request_permission') {
      // A request may describe a call in other terms than its announcement did, which are kept.
      const call = fields(params.toolCall);
      const announced = this.calls.get(text(call.toolCallId) ?? '')?.sent;
      this.onCall({ ...call, ...announced, content: null });
    } else if (type === 'replay.permission') {
      const call = this.onCall({ toolCallId: event.toolCallId, permission: event.answer });
      if (/^(reject|no_option)/.test(text(event.answer) ?? '')) {
        Object.assign(call, { failed: true, denied: true });
        this.openCalls.delete(call.id);
      }
    } else if (type === 'replay.session') {
      [this.model, this.laterModel] = [text(event.model) ?? this.laterModel ?? this.model, null];
      this.servers = list(event.mcpServers).flatMap((name) => text(name) ?? []);
    } else if (type === 'replay.error') {
      const reason = text(event.message);
      this.ending = { status: 'error', reason, ...(event.cause === 'model' && { cause: 'model' }) };
    } else if (event.error && id !== null) this.onError(fields(event.error));
    else this.onResult(fields(event.result));
  }

  private onResult(result: Fields): void {
    if ('protocolVersion' in result) {
      const { name, version } = fields(result.agentInfo);
      [this.known, this.version] = [KNOWN_AGENTS.get(text(name) ?? ''), text(version)];
    } else if ('sessionId' in result) {
      this.sessionId ??= text(result.sessionId);
      this.model = selectedModel(result) ?? text(fields(result.models).currentModelId);
    } else if ('stopReason' in result) {
      this.replies.push(result);
      this.providerError = this.errorInMessage(result);
      this.ending = this.providerError ?? this.endingOf(result.stopReason);
    }
  }

  private endingOf(stopReason: unknown): RunEnding {
    if (stopReason === 'end_turn' && this.transcript.length === 0) {
      return { status: 'dead', reason: 'it ended its turn without a message or a tool call' };
    }
    const reason = `it stopped for a reason that ACP does not have: ${text(stopReason)?.slice(0, 100)}`;
    return ENDINGS.get(stopReason) ?? { status: 'error', reason };
  }

  /** Some agents tell of a provider's error in a message, and then end the turn as usual. */
  private errorInMessage({ usage }: Fields): RunEnding | null {
    if (this.errorMessage === null) return null;
    const ending = classifyFailure(this.errorMessage);
    const wasServed = Boolean(amount(fields(usage).outputTokens) || this.usd);
    // If a model was paid for a turn that has nothing else, this message is what the model said.
    const isFromModel = wasServed && this.transcript.length === 0;
    const isError = this.known ?? (isRefusal(ending) || GOOSE_ERROR.test(this.errorMessage));
    if (isError && !isFromModel) return ending;
    this.currentTurn();
    return null;
  }

  private onError({ code, message, data }: Fields): void {
    // A stack trace would push the provider's words out of the part that is classified.
    const withoutStack = (key: string, value: unknown) => (key === 'stack' ? undefined : value);
    const details = text(data) ?? (data ? JSON.stringify(data, withoutStack) : '');
    const status = HTTP_STATUS_OF_CODE.get(code) ?? amount(code);
    this.ending = classifyFailure(`${text(message) ?? 'error'} ${details}`, status);
    const isProviders = isRefusal(this.ending) || (status !== null && status >= 400);
    this.providerError = isProviders ? this.ending : null;
  }

  private onUpdate(update: Fields): void {
    const type = update.sessionUpdate;
    if (type === 'agent_message_chunk') this.onChunk('text', update);
    else if (type === 'agent_thought_chunk') this.onChunk('reasoning', update);
    else if (type === 'tool_call' || type === 'tool_call_update') this.onCall(update);
    else if (type === 'usage_update') {
      // `used` and `size` are the context window, and no measure of spend.
      const share = (amount(update.used) ?? 0) / (amount(update.size) || Infinity);
      this.peakContextShare = Math.max(this.peakContextShare, share);
      this.onCost(fields(update.cost));
    } else if (type === 'config_option_update') {
      const model = selectedModel(update);
      if (model !== null && model !== (this.laterModel ?? this.model)) this.laterModel = model;
    }
  }

  private onCost(cost: Fields): void {
    const usd = text(cost.currency)?.toUpperCase() === 'USD' ? amount(cost.amount) : null;
    if (usd === null) return;
    this.hasCostFallen ||= usd < (this.usd ?? 0);
    [this.usd, this.isCostStale] = [Math.max(usd, this.usd ?? 0), false];
  }

  private onChunk(part: 'text' | 'reasoning', { content, messageId }: Fields): void {
    const words = text(fields(content).text);
    if (words === null) return;
    const { notice, retry, error } = this.known?.ownWords ?? WORDS_OF_OTHER_AGENTS;
    if (retry?.test(words)) this.providerError = classifyFailure(words);
    else if (part === 'text' && error?.test(words)) {
      if (this.errorMessage !== null) this.currentTurn();
      this.errorMessage = words;
    } else if (!notice?.test(words)) {
      const isNewMessage = part === 'text' && messageId && messageId !== this.messageId;
      if (this.turn?.calls.length || (isNewMessage && this.turn?.text)) this.turn = null;
      const turn = this.currentTurn();
      turn[part] = appendText(turn[part], words);
      if (part === 'text') [this.answerTurn, this.messageId] = [turn, messageId];
    }
  }

  /** Call it when the model has produced something. */
  private currentTurn(): AssistantTurn {
    if (!this.turn) this.transcript.push((this.turn = assistantTurn()));
    if (this.errorMessage !== null) {
      this.turn.text = appendText(this.turn.text, this.errorMessage);
      [this.answerTurn, this.errorMessage] = [this.turn, null];
    }
    if (!this.ending) this.providerError = null;
    // Some agents send their message only after the reply that ends the turn.
    else if (this.ending.status === 'dead') this.ending = this.endingOf('end_turn');
    addModel(this.models, this.laterModel ?? this.model);
    return this.turn;
  }

  private onCall(update: Fields): ToolCall {
    const id = text(update.toolCallId) ?? '';
    const isReusedId = update.sessionUpdate === 'tool_call' && !this.openCalls.has(id);
    let state = isReusedId ? undefined : this.calls.get(id);
    if (!state) {
      state = { call: { id, name: '', input: {} }, sent: {}, result: null };
      this.calls.set(id, state);
      this.openCalls.add(id);
      this.currentTurn().calls.push(state.call);
      this.answerTurn = null;
    }
    const { call, sent } = state;
    for (const key of CALL_FIELDS) if ((update[key] ?? null) !== null) sent[key] = update[key];
    Object.assign(call, describeCall(sent, this.servers, this.known));
    state.result = resultOf(update) ?? state.result;
    if (update.status === 'completed' || update.status === 'failed') {
      const result: Turn = { role: 'tool', callId: id, text: state.result ?? '' };
      if (update.status === 'failed') call.failed = true;
      if (call.failed && GEMINI_DENIAL.test(result.text)) call.denied = true;
      if (this.openCalls.delete(id) && this.toolResultBudget.admits(result)) {
        this.transcript.push(result);
      }
      [state.result, this.turn, this.isCostStale] = [null, null, true];
    }
    return call;
  }

  activity(): Activity {
    return {
      ended: this.ending !== null,
      toolRunning: this.openCalls.size > 0,
      modelResponded: this.transcript.length > 0,
      providerError: this.providerError,
    };
  }

  /** Whether some shell call is known only by its title, which need not be its command. */
  private hidesCommand(): boolean {
    return (
      !this.known?.titleIsCommand &&
      [...this.calls.values()].some(
        ({ call, sent }) => call.name === 'execute' && !hasCommand(sent),
      )
    );
  }

  finish(exitCode: number | null): ParsedOutput {
    const { transcript, known, model, peakContextShare } = this;
    const ending =
      this.ending ??
      this.stderrErrors.inferEnding(exitCode, transcript.length > 0, this.providerError);
    const calls = callsIn(transcript);
    const reply = this.replies.at(-1) ?? {};
    const usages = known && reply.usage ? [usageOf(known, fields(reply.usage))] : [];
    const tokens = addReportedUsage(usages);
    // Agents report a cost of 0 for a model whose price they do not know.
    const usd = this.usd || null;
    const models = new Set(this.laterModel === null ? [] : this.models);
    for (const name of known?.modelsIn?.(reply) ?? []) addModel(models, name);
    // ACP does not say whether a later reply's usage includes that of an earlier one.
    const hasEveryCall =
      (ending.status === 'completed' || ending.status === 'capped') &&
      this.replies.length === 1 &&
      !(usd !== null && (this.isCostStale || this.hasCostFallen)) &&
      !known?.missesCalls?.({ calls, model, peakContextShare });
    return {
      ...ending,
      answer: ending.status === 'completed' ? (this.answerTurn?.text ?? null) : null,
      toolCalls: calls.length,
      tokens,
      usd,
      ...(models.size > 0 && { models: [...models] }),
      ...(models.size > 0 && tokens && { usageByModel: [{ models: [...models], tokens, usd }] }),
      complete: hasEveryCall && (tokens !== null || usd !== null) && allCounted(usages),
      wallSeconds: null,
      model,
      version: this.version,
      transcript: this.hidesCommand()
        ? [...transcript, { ...assistantTurn(), isUnread: true }]
        : transcript,
    };
  }
}

export const acp: Agent = {
  name: 'acp',
  recognises: ({ jsonrpc, method, result }) =>
    jsonrpc === '2.0' &&
    (method === 'session/update' ||
      typeof fields(result).protocolVersion === 'number' ||
      'stopReason' in fields(result)),
  sessionOf: (event) => text(fields(event.result).sessionId),
  reader: (toolResultBudget = new ByteBudget()) => new AcpReader(toolResultBudget),
};
