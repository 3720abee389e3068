/** Reads `gemini --output-format stream-json`, and the retries that it logs on stderr. */
import { sum } from '../statistics/summary.js';
import { canBeSameModel } from '../sweep/model-names.js';
import {
  addModel,
  addReportedUsage,
  allCounted,
  assistantTurn,
  callsIn,
  contextTokens,
  isUnreported,
  type Activity,
  type Agent,
  type AssistantTurn,
  type ModelUsage,
  type ParsedOutput,
  type Reader,
  type RunEnding,
  type ToolCall,
  type Turn,
  type Usage,
} from './agent.js';
import { ByteBudget } from './byte-budget.js';
import { classifyFailure, StderrErrors } from './failure.js';
import { amount, appendText, fields, text, type Fields } from './fields.js';

const EXIT_NO_LOGIN = 41;
/** gemini prints these as it starts, whether or not anything is wrong. */
const NOTICE = /^(YOLO mode|Ripgrep is|Loaded cached|Could not verify the current|\[STARTUP\])/;
const RETRY = /^Attempt \d+ failed\b/;
// eslint-disable-next-line no-control-regex -- The escape character starts a colour code.
const COLOUR = /\x1b\[\d+m/g;
export const GEMINI_DENIAL = /denied by policy|^Path not in workspace|requires user confirmation/;

function usageOf(stats: Fields): Usage {
  const [total, context, visible] = [
    amount(stats.total_tokens),
    amount(stats.input_tokens),
    amount(stats.output_tokens),
  ];
  const cacheRead = amount(stats.cached) ?? 0;
  // `output_tokens` leaves out thinking, which is billed as output and shows only in the total.
  const reasoning =
    total === null || context === null || visible === null
      ? null
      : amount(total - context - visible);
  return {
    input: context === null ? null : amount(context - cacheRead),
    cacheRead,
    cacheWrite: 0,
    output: visible === null ? null : visible + (reasoning ?? 0),
    reasoning,
  };
}

/**
 * The totals do not tell the agent's own calls from those of subagents and side calls. So the
 * requested model answered if it was used at all, and otherwise the model that read the most.
 */
function answeringModel(requested: string | null, parts: readonly ModelUsage[]) {
  const names = parts
    .toSorted((a, b) => (contextTokens(b.tokens) ?? 0) - (contextTokens(a.tokens) ?? 0))
    .flatMap(({ models }) => models);
  return names.find((name) => requested !== null && canBeSameModel(requested, name)) ?? names[0];
}

class GeminiReader implements Reader {
  private readonly transcript: Turn[] = [];
  private readonly openCalls = new Map<unknown, ToolCall>();
  private readonly stderrErrors = new StderrErrors();
  private model: string | null = null;
  /** The model's reply that is being printed. A tool's result ends it. */
  private turn: AssistantTurn | null = null;
  private steps = 0;
  /** That of the latest launch. A script may start gemini more than once. */
  private result: Fields | null = null;
  private launches = 0;
  private readonly results: Fields[] = [];
  /** The latest `error` event. It explains a result that has no error of its own. */
  private problem: string | null = null;
  private retryingError: RunEnding | null = null;
  /** The class of a final API error, which only stderr names. */
  private errorClass = '';

  constructor(private readonly toolResultBudget: ByteBudget) {}

  stderr(coloured: string): void {
    const line = coloured.replace(COLOUR, '');
    this.errorClass = /\.json (\w+Error): /.exec(line)?.[1] ?? this.errorClass;
    if (RETRY.test(line)) this.retryingError = classifyFailure(line);
    else if (!NOTICE.test(line)) this.stderrErrors.add(line);
  }

  stdout(event: Fields): void {
    if (event.type === 'init') {
      this.model ??= text(event.model);
      this.launches++;
      [this.result, this.turn, this.problem] = [null, null, null];
    } else if (event.type === 'result') this.results.push((this.result = event));
    else if (event.type === 'error') this.problem = text(event.message);
    else if (event.type === 'message' && event.role === 'assistant') {
      const turn = this.currentTurn();
      turn.text = appendText(turn.text, text(event.content));
    } else if (event.type === 'tool_use') {
      const call = {
        id: text(event.tool_id) ?? '',
        name: text(event.tool_name) ?? '',
        input: event.parameters,
      };
      this.currentTurn().calls.push(call);
      this.openCalls.set(call.id, call);
    } else if (event.type === 'tool_result') this.onToolResult(event);
  }

  private currentTurn(): AssistantTurn {
    this.retryingError = null;
    if (!this.turn) {
      this.transcript.push((this.turn = assistantTurn()));
      this.steps++;
    }
    return this.turn;
  }

  private onToolResult({ tool_id, status, output, error }: Fields): void {
    const callId = text(tool_id) ?? '';
    const message = text(fields(error).message) ?? '';
    const call = this.openCalls.get(callId);
    if (call && status === 'error') {
      call.failed = true;
      if (fields(error).type === 'policy_violation' || GEMINI_DENIAL.test(message)) {
        call.denied = true;
      }
    }
    this.openCalls.delete(callId);
    // A subagent may have been retrying, and is over now.
    [this.turn, this.retryingError] = [null, null];
    const result: Turn = { role: 'tool', callId, text: text(output) ?? message };
    if (this.toolResultBudget.admits(result)) this.transcript.push(result);
  }

  private ending(exitCode: number | null): RunEnding {
    const { result, problem } = this;
    if (!result) {
      const ending = this.stderrErrors.inferEnding(exitCode, this.steps > 0, this.retryingError);
      return exitCode === EXIT_NO_LOGIN ? { ...ending, status: 'error', cause: 'login' } : ending;
    }
    if (result.status === 'success') return { status: 'completed', reason: problem };
    const [type, message] = [text(fields(result.error).type), text(fields(result.error).message)];
    const reason = message ?? problem ?? 'the turn failed';
    if (type === 'FatalTurnLimitedError' || /^Maximum session turns/.test(reason)) {
      return { status: 'capped', reason };
    }
    if (type === 'FatalCancellationError') return { status: 'interrupted', reason };
    // After an API error, gemini exits with the lowest byte of the HTTP status.
    const httpStatus = exitCode === null ? null : exitCode + 256;
    return classifyFailure(reason, httpStatus, `${type ?? ''} ${this.errorClass}`);
  }

  activity(): Activity {
    const isApiError = text(fields(this.result?.error).message)?.startsWith('[API Error');
    return {
      ended: this.result !== null,
      toolRunning: this.openCalls.size > 0,
      modelResponded: this.steps > 0,
      providerError: isApiError ? this.ending(null) : this.result ? null : this.retryingError,
    };
  }

  finish(exitCode: number | null): ParsedOutput {
    const { transcript, model, steps } = this;
    const ending = this.ending(exitCode);
    const stats = this.results.filter((each) => each.stats).map((each) => fields(each.stats));
    const totals = stats.map(usageOf);
    const usageByModel = stats
      .flatMap((each) => Object.entries(fields(each.models)))
      .map(([name, each]) => ({ models: [name], tokens: usageOf(fields(each)), usd: null }))
      .filter(({ tokens }) => !isUnreported(tokens));
    const models = new Set<string>();
    if (steps > 0) addModel(models, answeringModel(model, usageByModel));
    // Any other failure may have broken off a reply, which is paid for and not counted.
    const hasEveryCall =
      ['completed', 'capped', 'quota'].includes(ending.status) &&
      totals.length >= Math.max(1, this.launches) &&
      this.results.slice(0, -1).every(({ status }) => status === 'success');
    const milliseconds = sum(stats.map((each) => amount(each.duration_ms) ?? 0));
    return {
      ...ending,
      answer: ending.status === 'completed' ? (this.turn?.text ?? null) : null,
      toolCalls: callsIn(transcript).length,
      tokens: addReportedUsage(totals),
      usd: null,
      ...(usageByModel.length > 0 && { usageByModel }),
      complete:
        hasEveryCall && allCounted(totals) && totals.every(({ reasoning }) => reasoning !== null),
      // A result with an error has a duration of 0.
      wallSeconds: milliseconds ? milliseconds / 1000 : null,
      model,
      ...(models.size > 0 && { models: [...models] }),
      version: null,
      transcript,
      steps,
    };
  }
}

export const gemini: Agent = {
  name: 'gemini',
  recognises: (event) =>
    typeof event.timestamp === 'string' &&
    ((event.type === 'init' && 'session_id' in event) ||
      (event.type === 'tool_use' && 'tool_name' in event && 'tool_id' in event) ||
      (event.type === 'result' && 'status' in event && 'stats' in event)),
  sessionOf: (event) => (event.type === 'init' ? text(event.session_id) : null),
  reader: (toolResultBudget = new ByteBudget()) => new GeminiReader(toolResultBudget),
};
