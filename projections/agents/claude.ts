/**
 * Reads `claude -p --output-format stream-json --verbose`, and the single result of
 * `--output-format json`.
 */
import {
  addModel,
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
import { ClaudeUsage } from './claude-usage.js';
import { classifyFailure, StderrErrors } from './failure.js';
import { amount, appendText, fields, list, text, type Fields } from './fields.js';

export function contentText(content: unknown): string {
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
  private readonly usage = new ClaudeUsage();
  private readonly stderrErrors = new StderrErrors();
  private readonly models = new Set<string>();
  private init: Fields = {};
  private result: Fields | null = null;
  /** The latest API error that no model output has followed. */
  private providerError: RunEnding | null = null;

  private readonly openCalls = new Map<unknown, ToolCall>();
  /** Can become false again, because a background task can wake the agent after a result. */
  private ended = false;
  private backgroundTasks: Fields[] = [];
  /** Background work has outlasted the last result, so claude starts a turn when that work ends. */
  private mayResume = false;
  private firstResult: Fields | null = null;
  private reset: RunEnding['reset'];

  constructor(private readonly toolResultBudget: ByteBudget) {}

  stderr(line: string): void {
    this.stderrErrors.add(line);
  }

  stdout(event: Fields): void {
    const { type, subtype } = event;
    this.usage.read(event);
    if (type === 'result') this.onResult(event);
    else if (type === 'assistant') this.onAssistant(event);
    else if (type === 'user') this.onUser(event);
    else if (type === 'stream_event' && fields(event.event).type === 'message_start') {
      this.providerError = null;
    } else if (type === 'system' && subtype === 'init') {
      // A later turn prints `init` again, with the fallback model if the session was moved.
      this.init = { ...event, model: this.init.model ?? event.model };
      this.ended = false;
    } else if (type === 'system' && subtype === 'background_tasks_changed') {
      this.backgroundTasks = list(event.tasks).map(fields);
    } else if (type === 'system' && subtype === 'permission_denied') {
      const call = this.openCalls.get(event.tool_use_id);
      if (call) call.denied = true;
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
    this.firstResult ??= event;
    this.mayResume = this.backgroundTasks.length > 0;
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
    this.providerError = null;
    if (text(event.parent_tool_use_id)) this.mayResume = true;
    else {
      this.ended = false;
      addModel(this.models, text(message.model));
    }
    const id = message.id ?? this.transcript.length;
    this.usage.addMessage(id, fields(message.usage));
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
    const reason = this.backgroundTasks.length > 0 ? 'a background task was still running' : null;
    return { status: 'completed', reason };
  }

  /** A result gives the duration of its own turn only. */
  private wallSeconds(): number | null {
    const timeOf = (result: Fields | null) => Date.parse(text(result?.written_at) ?? '');
    const firstMs = amount(this.firstResult?.duration_ms);
    const laterMs =
      this.result === this.firstResult ? 0 : amount(timeOf(this.result) - timeOf(this.firstResult));
    return firstMs === null || laterMs === null ? null : (firstMs + laterMs) / 1000;
  }

  activity(): Activity {
    const { ended, providerError } = this;
    return {
      ended,
      providerError,
      mayResume: ended && this.mayResume,
      toolRunning: this.openCalls.size > 0 || (ended && this.backgroundTasks.length > 0),
      modelResponded: this.usage.hasMessages,
    };
  }

  finish(exitCode: number | null): ParsedOutput {
    const { transcript } = this;
    const result = this.ended ? this.result : null;
    const ending = result
      ? this.ending(result)
      : this.stderrErrors.inferEnding(exitCode, this.usage.hasMessages, this.providerError);
    const ownTurns = [...this.turns.values()].filter((turn) => !turn.subagent);
    const answer = ending.status === 'completed' ? text(result?.result) : null;
    const totals = this.usage.totals();
    // Any other kind of task may be in the middle of a model call.
    const hasOnlyShellTasks = this.backgroundTasks.every((task) => task.task_type === 'local_bash');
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
      ...totals,
      complete: result !== null && totals.complete && hasOnlyShellTasks,
      wallSeconds: result && this.wallSeconds(),
      model: text(this.init.model),
      ...(models.size > 0 && { models: [...models] }),
      version: text(this.init.claude_code_version),
      steps: onlyResult ? undefined : ownTurns.length,
      finalContext: this.usage.contextOf(
        [...this.turns].findLast(([, turn]) => !turn.subagent)?.[0],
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
