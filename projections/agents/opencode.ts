/** Reads `opencode run --format json`, and the errors that `--print-logs` puts on stderr. */
import { sumKnown } from '../statistics/summary.js';
import {
  addReportedUsage,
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
  type Turn,
  type Usage,
} from './agent.js';
import { ByteBudget } from './byte-budget.js';
import { classifyFailure, StderrErrors } from './failure.js';
import { amount, appendText, fields, text, type Fields } from './fields.js';

function usageOf(tokens: Fields): Usage {
  const output = amount(tokens.output);
  const reasoning = amount(tokens.reasoning) ?? 0;
  return {
    input: amount(tokens.input),
    cacheRead: amount(fields(tokens.cache).read) ?? 0,
    cacheWrite: amount(fields(tokens.cache).write) ?? 0,
    // Unlike claude and codex, opencode counts reasoning tokens apart from output tokens.
    output: output === null ? null : output + reasoning,
    reasoning,
  };
}

/**
 * opencode reports a cost of 0 if it knows no price for the model, or the reply had no usage. That
 * cost is unknown, not free.
 */
function priceOf(step: Fields): number | null {
  return step.cost === 0 ? null : amount(step.cost);
}

/** opencode recovers from this error by itself: it compacts the conversation, and goes on. */
const CONTEXT_OVERFLOW = 'ContextOverflowError';

class OpencodeReader implements Reader {
  private readonly transcript: Turn[] = [];
  private readonly finishedSteps: Fields[] = [];
  private readonly stderrErrors = new StderrErrors();
  private startedSteps = 0;
  private turn: AssistantTurn | null = null;
  private stepOpen = false;
  private permissionRefused = false;
  private lastOutputMs = 0;
  private error: RunEnding | null = null;
  private hasOverflowed = false;
  /** The latest step is a compaction, whose text is a summary and no answer. */
  private isSummary = false;
  /** The turn of the step before the latest, if that step ended the agent's turn. */
  private previousAnswer: AssistantTurn | null = null;
  /**
   * opencode may compact after the answer, and then tells the model to continue. The reply to that
   * replaces the answer only if the agent goes back to work.
   */
  private answerBeforeCompaction: AssistantTurn | null = null;
  private loggedError: { ending: RunEnding; ms: number } | null = null;

  constructor(private readonly toolResultBudget: ByteBudget) {}

  /**
   * opencode prints nothing while it waits for an exhausted quota. Only a "stream error" log line
   * distinguishes that wait from a hang.
   */
  stderr(line: string): void {
    if (!line.includes('message="stream error"')) {
      this.stderrErrors.add(line);
      return;
    }
    if (line.includes(' small=true ')) return;
    const message = /error\.error="((?:[^"\\]|\\.){0,2000})/.exec(line)?.[1] ?? 'stream error';
    const ms = Date.parse(/^timestamp=(\S+Z) /.exec(line)?.[1] ?? '');
    this.loggedError = { ending: classifyFailure(message), ms };
  }

  stdout(event: Fields): void {
    const part = fields(event.part);
    if (event.type === 'error') {
      const { name, data } = fields(event.error);
      const { message, statusCode, responseHeaders } = fields(data);
      const code = text(name) ?? 'error';
      this.error = classifyFailure(text(message) ?? code, amount(statusCode), code);
      this.hasOverflowed = code === CONTEXT_OVERFLOW;
      const after = Number(fields(responseHeaders)['retry-after']);
      if (after > 0) this.error.reset = { after };
      return;
    }
    this.lastOutputMs = amount(event.timestamp) ?? this.lastOutputMs;
    if (event.type === 'step_start') {
      this.previousAnswer = this.hasAnswered() ? this.turn : null;
      [this.isSummary, this.hasOverflowed] = [this.hasOverflowed, false];
      this.startedSteps++;
      this.stepOpen = true;
      this.permissionRefused = false;
      [this.turn, this.error] = [null, null];
    } else if (event.type === 'step_finish') {
      this.finishedSteps.push(part);
      this.stepOpen = false;
    } else if (event.type === 'text' && part.synthetic === true) {
      this.transcript.push({ role: 'user', text: text(part.text) ?? '' });
      if (!fields(part.metadata).compaction_continue) return;
      this.isSummary = true;
      this.answerBeforeCompaction ??= this.previousAnswer;
    } else if (event.type === 'text' || event.type === 'reasoning') {
      const turn = this.currentTurn();
      turn[event.type] = appendText(turn[event.type], text(part.text));
    } else if (event.type === 'tool_use') {
      const { input, output, error, status, metadata } = fields(part.state);
      const callId = text(part.callID) ?? '';
      this.answerBeforeCompaction = null;
      const failed = status === 'error' || Boolean(fields(metadata).exit);
      const denied = /rejected permission|rule which prevents/.test(text(error) ?? '');
      this.currentTurn().calls.push({
        id: callId,
        name: text(part.tool) ?? '',
        input,
        ...(failed && { failed }),
        ...(denied && { denied }),
      });
      const result: Turn = { role: 'tool', callId, text: text(output) ?? text(error) ?? '' };
      if (this.toolResultBudget.admits(result)) this.transcript.push(result);
      this.permissionRefused ||= text(error)?.includes('rejected permission') ?? false;
    }
  }

  private currentTurn(): AssistantTurn {
    if (!this.turn) this.transcript.push((this.turn = assistantTurn()));
    return this.turn;
  }

  /**
   * opencode has no end event. A run is over when a step ends for a reason other than tool calls.
   */
  private ending(exitCode: number | null): RunEnding & { answered?: boolean } {
    if (this.error) return this.error;
    const last = this.stepOpen || this.isSummary ? undefined : this.finishedSteps.at(-1);
    const reason = text(last?.reason);
    if (last && reason !== 'tool-calls' && reason !== 'error') {
      const truncationNote = reason === 'length' ? 'the answer was cut at the output limit' : null;
      return { status: 'completed', reason: truncationNote, answered: true };
    }
    if (last && this.permissionRefused && !exitCode) {
      return { status: 'completed', reason: 'a refused permission ended the turn' };
    }
    return this.stderrErrors.inferEnding(exitCode, this.startedSteps > 0, this.retryingError());
  }

  private retryingError(): RunEnding | null {
    return this.loggedError === null || this.loggedError.ms < this.lastOutputMs
      ? null
      : this.loggedError.ending;
  }

  private hasAnswered(): boolean {
    // Some providers give the reason `stop` to a step that called tools.
    return this.ending(null).status === 'completed' && !this.turn?.calls.length;
  }

  activity(): Activity {
    const providerError = this.error ?? this.retryingError();
    const hasAnswered = this.hasAnswered();
    return {
      ended: hasAnswered || (this.error !== null && !this.hasOverflowed),
      // Any answer may be followed by a compaction, which prints nothing until the model replies.
      mayResume: hasAnswered,
      // A tool is printed only when it ends, so any open step may be waiting for one.
      toolRunning: this.stepOpen && providerError === null,
      modelResponded: this.startedSteps > 0,
      providerError,
    };
  }

  finish(exitCode: number | null): ParsedOutput {
    const { answered, ...ending } = this.ending(exitCode);
    const { transcript, finishedSteps } = this;
    const calls = callsIn(transcript);
    const usages = finishedSteps.map((step) => usageOf(fields(step.tokens)));
    const prices = finishedSteps.flatMap((step) => priceOf(step) ?? []);
    // A subagent's steps, and a step that was dropped, are paid for and never printed.
    const allPrinted =
      this.startedSteps <= finishedSteps.length && !calls.some(({ name }) => name === 'task');
    const partlyPriced = prices.length > 0 && prices.length < finishedSteps.length;
    return {
      ...ending,
      answer: answered ? ((this.answerBeforeCompaction ?? this.turn)?.text ?? null) : null,
      toolCalls: calls.length,
      tokens: addReportedUsage(usages),
      usd: sumKnown(prices),
      complete: ending.status === 'completed' && allPrinted && allCounted(usages) && !partlyPriced,
      wallSeconds: null,
      model: null,
      version: null,
      transcript,
      steps: finishedSteps.length,
      finalContext: contextTokens(usages.at(-1)),
    };
  }
}

export const opencode: Agent = {
  name: 'opencode',
  recognises: (event) =>
    typeof event.sessionID === 'string' && ('part' in event || event.type === 'error'),
  sessionOf: (event) => (event.type === 'step_start' ? text(event.sessionID) : null),
  reader: (toolResultBudget = new ByteBudget()) => new OpencodeReader(toolResultBudget),
};
