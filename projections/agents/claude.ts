/**
 * Reads `claude -p --output-format stream-json --verbose`, and the single result of
 * `--output-format json`.
 */
import {
  addModel,
  addUsage,
  allCounted,
  assistantTurn,
  callsIn,
  contextTokens,
  type Activity,
  type Agent,
  type AssistantTurn,
  type ParsedOutput,
  type Reader,
  type RunEnding,
  type ToolCall,
  type Turn,
  type Usage,
} from './agent.js';
import { ByteBudget } from './byte-budget.js';
import { classifyFailure, StderrErrors } from './failure.js';
import { amount, appendText, fields, list, text, type Fields } from './fields.js';

function apiUsage(usage: Fields, outputIsFinal: boolean): Usage {
  return {
    input: amount(usage.input_tokens),
    cacheRead: amount(usage.cache_read_input_tokens) ?? 0,
    cacheWrite: amount(usage.cache_creation_input_tokens) ?? 0,
    output: outputIsFinal ? amount(usage.output_tokens) : null,
    reasoning: outputIsFinal ? amount(fields(usage.output_tokens_details).thinking_tokens) : null,
  };
}

/**
 * `modelUsage` covers the whole run. `usage` leaves out subagents and the call that exceeded a
 * budget.
 */
function resultUsages(result: Fields): Usage[] {
  const models = Object.values(fields(result.modelUsage)).map(fields);
  if (models.length === 0) return result.usage ? [apiUsage(fields(result.usage), true)] : [];
  return models.map((model) => ({
    input: amount(model.inputTokens),
    cacheRead: amount(model.cacheReadInputTokens) ?? 0,
    cacheWrite: amount(model.cacheCreationInputTokens) ?? 0,
    output: amount(model.outputTokens),
    reasoning: amount(model.thinkingTokens),
  }));
}

function contentText(content: unknown): string {
  return (
    text(content) ??
    list(content)
      .map((block) => text(fields(block).text) ?? '')
      .join('')
  );
}

class ClaudeReader implements Reader {
  private readonly transcript: Turn[] = [];
  /** By message id, since each content block is an event of its own that repeats the usage. */
  private readonly turns = new Map<unknown, AssistantTurn>();
  private readonly usages = new Map<unknown, Usage>();
  private readonly stderrErrors = new StderrErrors();
  private readonly models = new Set<string>();
  private streamingId: unknown;
  private init: Fields = {};
  private result: Fields | null = null;
  /** The latest API error that no model output has followed. */
  private providerError: RunEnding | null = null;

  private readonly openCalls = new Map<unknown, ToolCall>();
  /** Can become false again, because a background task can wake the agent after a result. */
  private ended = false;
  private reset: RunEnding['reset'];

  constructor(private readonly toolResultBudget: ByteBudget) {}

  stderr(line: string): void {
    this.stderrErrors.add(line);
  }

  stdout(event: Fields): void {
    const { type, subtype } = event;
    if (type === 'result') this.onResult(event);
    else if (type === 'assistant') this.onAssistant(event);
    else if (type === 'user') this.onUser(event);
    else if (type === 'stream_event') this.onStreamEvent(fields(event.event));
    else if (type === 'system' && subtype === 'init') {
      // A later turn prints `init` again, with the fallback model if the session was moved.
      this.init = { ...event, model: this.init.model ?? event.model };
    } else if (type === 'system' && subtype === 'api_retry') {
      const code = text(event.error) ?? 'unknown';
      this.providerError = classifyFailure(
        `still retrying (${code})`,
        amount(event.error_status),
        code,
      );
    } else if (type === 'rate_limit_event' && fields(event.rate_limit_info).status === 'rejected') {
      const { isUsingOverage, overageStatus, resetsAt } = fields(event.rate_limit_info);
      const at = amount(resetsAt);
      this.reset = at === null ? undefined : { at };
      const served = isUsingOverage === true || text(overageStatus)?.startsWith('allowed');
      if (!served) this.providerError = { status: 'quota', reason: 'the plan limit is reached' };
    }
  }

  private onResult(event: Fields): void {
    [this.result, this.ended] = [event, true];
    const denied = new Set(list(event.permission_denials).map((each) => fields(each).tool_use_id));
    for (const call of denied.size > 0 ? callsIn(this.transcript) : []) {
      if (denied.has(call.id)) call.denied = true;
    }
  }

  private onAssistant(event: Fields): void {
    const message = fields(event.message);
    if (message.model === '<synthetic>') {
      // A message that the CLI wrote itself, in the format of a model's message.
      const ending = classifyFailure(contentText(message.content), null, text(event.error) ?? '');
      if (event.error || ending.status === 'quota') this.providerError = ending;
      return;
    }
    [this.providerError, this.ended] = [null, false];
    if (!text(event.parent_tool_use_id)) addModel(this.models, text(message.model));
    const id = message.id ?? this.transcript.length;
    if (!this.usages.has(id)) this.usages.set(id, apiUsage(fields(message.usage), false));
    let turn = this.turns.get(id);
    if (!turn) {
      turn = { ...assistantTurn(), ...(text(event.parent_tool_use_id) && { subagent: true }) };
      this.turns.set(id, turn);
      this.transcript.push(turn);
    }
    for (const block of list(message.content).map(fields)) {
      if (block.type === 'text') turn.text = appendText(turn.text, text(block.text));
      if (block.type === 'thinking') {
        turn.reasoning = appendText(turn.reasoning, text(block.thinking));
      }
      if (block.type === 'tool_use' && !turn.calls.some((call) => call.id === block.id)) {
        const call = { id: text(block.id) ?? '', name: text(block.name) ?? '', input: block.input };
        this.openCalls.set(block.id, call);
        turn.calls.push(call);
      }
    }
  }

  private onUser(event: Fields): void {
    const { content } = fields(event.message);
    const origin = text(event.parent_tool_use_id) ? { subagent: true } : {};
    for (const block of list(content).map(fields)) {
      if (block.type !== 'tool_result') continue;
      const call = this.openCalls.get(block.tool_use_id);
      if (call && block.is_error === true) call.failed = true;
      this.openCalls.delete(block.tool_use_id);
      const callId = text(block.tool_use_id) ?? '';
      const result: Turn = { role: 'tool', callId, text: contentText(block.content), ...origin };
      if (this.toolResultBudget.admits(result)) this.transcript.push(result);
    }
    const userText = contentText(content);
    if (userText) this.transcript.push({ role: 'user', text: userText, ...origin });
  }

  /** With `--include-partial-messages`, true output counts arrive per call and survive a kill. */
  private onStreamEvent(event: Fields): void {
    if (event.type === 'message_start') {
      const { id, usage } = fields(event.message);
      this.streamingId = id;
      this.providerError = null;
      this.usages.set(id, apiUsage(fields(usage), false));
    } else if (event.type === 'message_delta') {
      const final = apiUsage(fields(event.usage), true);
      const started = this.usages.get(this.streamingId) ?? final;
      this.usages.set(this.streamingId, {
        ...started,
        output: final.output,
        reasoning: final.reasoning,
      });
    }
  }

  private ending(result: Fields): RunEnding {
    const subtype = text(result.subtype) ?? '';
    const errors = list(result.errors).flatMap((error) => text(error) ?? []);
    if (subtype.startsWith('error_max_')) return { status: 'capped', reason: errors[0] ?? subtype };
    if (text(result.terminal_reason)?.startsWith('aborted')) {
      return { status: 'interrupted', reason: 'stopped by a signal' };
    }
    // An API failure has the subtype `success`.
    if (result.is_error === true || subtype.startsWith('error')) {
      const message = text(result.result) ?? errors[0] ?? subtype;
      const ending = classifyFailure(message, amount(result.api_error_status));
      const isClassified = ending.status === 'quota' || ending.cause;
      return isClassified || !this.providerError
        ? ending
        : { ...this.providerError, reason: ending.reason };
    }
    // Some versions report an exhausted plan as a success, whose only message is a synthetic one.
    if (this.providerError?.status === 'quota') return this.providerError;
    if (result.num_turns === 0 && this.turns.size === 0) {
      return { status: 'dead', reason: 'the model was never called' };
    }
    return { status: 'completed', reason: null };
  }

  activity(): Activity {
    const { ended, providerError } = this;
    return {
      ended,
      providerError,
      toolRunning: this.openCalls.size > 0,
      modelResponded: this.usages.size > 0,
    };
  }

  finish(exitCode: number | null): ParsedOutput {
    const { result, transcript } = this;
    const ending = result
      ? this.ending(result)
      : this.stderrErrors.inferEnding(exitCode, this.usages.size > 0, this.providerError);
    const ownTurns = [...this.turns.values()].filter((turn) => !turn.subagent);
    const answer = ending.status === 'completed' ? text(result?.result) : null;
    const milliseconds = amount(result?.duration_ms);
    const usages = result ? resultUsages(result) : [...this.usages.values()];
    // The result leaves out the usage of a reply that was aborted, even if that reply was the only
    // one.
    const isCutShort = result?.terminal_reason === 'aborted_streaming';
    const onlyResult = transcript.length === 0 && answer !== null;
    const models = new Set(this.models);
    // `modelUsage` includes subagents and side calls, so it tells who answered only if it has one model.
    const billed = Object.keys(fields(result?.modelUsage));
    if (onlyResult && billed.length === 1) addModel(models, billed[0]);
    return {
      ...ending,
      ...(ending.status === 'quota' && this.reset && { reset: this.reset }),
      answer,
      toolCalls: onlyResult && result?.num_turns !== 1 ? null : callsIn(ownTurns).length,
      tokens: addUsage(usages),
      usd: amount(result?.total_cost_usd),
      complete: result !== null && !isCutShort && allCounted(usages),
      wallSeconds: milliseconds === null ? null : milliseconds / 1000,
      model: text(this.init.model),
      ...(models.size > 0 && { models: [...models] }),
      version: text(this.init.claude_code_version),
      steps: onlyResult ? undefined : ownTurns.length,
      finalContext: contextTokens(
        this.usages.get([...this.turns].findLast(([, turn]) => !turn.subagent)?.[0]),
      ),
      cwd: text(this.init.cwd) ?? undefined,
      transcript: onlyResult ? [{ ...assistantTurn(), text: answer }] : transcript,
    };
  }
}

export const claude: Agent = {
  name: 'claude',
  recognises: (event) =>
    typeof event.session_id === 'string' &&
    ['system', 'assistant', 'user', 'result'].some((type) => type === event.type),
  sessionOf: (event) =>
    event.subtype === 'init' || event.type === 'result' ? text(event.session_id) : null,
  reader: (toolResultBudget = new ByteBudget()) => new ClaudeReader(toolResultBudget),
};
