/** Adds up the tokens and cost in claude's output, where a result has its session's running total. */
import { sum, sumKnown } from '../statistics/summary.js';
import {
  addReportedUsage,
  allCounted,
  contextTokens,
  isUnreported,
  type ModelUsage,
  type ParsedOutput,
  type Usage,
} from './agent.js';
import { amount, fields, type Fields } from './fields.js';

export function apiUsage(usage: Fields, outputIsFinal: boolean): Usage {
  return {
    input: amount(usage.input_tokens),
    cacheRead: amount(usage.cache_read_input_tokens) ?? 0,
    cacheWrite: amount(usage.cache_creation_input_tokens) ?? 0,
    output: outputIsFinal ? amount(usage.output_tokens) : null,
    reasoning: outputIsFinal ? amount(fields(usage.output_tokens_details).thinking_tokens) : null,
  };
}

/** For a model whose price claude does not know, it reports a cost at another model's price. */
const isGuess = (model: Fields) => model.costBasis === 'unknown';

function usageByModelOf(result: Fields): ModelUsage[] {
  return Object.entries(fields(result.modelUsage)).map(([name, value]) => {
    const model = fields(value);
    const tokens = {
      input: amount(model.inputTokens),
      cacheRead: amount(model.cacheReadInputTokens) ?? 0,
      cacheWrite: amount(model.cacheCreationInputTokens) ?? 0,
      output: amount(model.outputTokens),
      reasoning: amount(model.thinkingTokens),
    };
    return { models: [name], tokens, usd: isGuess(model) ? null : amount(model.costUSD) };
  });
}

/**
 * `modelUsage` covers the whole run. `usage` leaves out subagents and the call that exceeded a
 * budget.
 */
function resultUsages(result: Fields): Usage[] {
  const models = usageByModelOf(result);
  if (models.length > 0) return models.map(({ tokens }) => tokens);
  return result.usage ? [apiUsage(fields(result.usage), true)] : [];
}

const totalContext = (usages: Usage[]) => sum(usages.map((usage) => contextTokens(usage) ?? 0));

export class ClaudeUsage {
  /** By message id, since each content block is an event of its own that repeats the usage. */
  private readonly messages = new Map<unknown, Usage>();
  /** The session of each message that no result has counted yet. */
  private readonly uncounted = new Map<unknown, unknown>();
  private readonly resultBySession = new Map<unknown, Fields>();
  private session: unknown;
  private streamingId: unknown;
  /** A session that another process resumes may or may not carry its totals on. */
  private wasResumed = false;

  get hasMessages(): boolean {
    return this.messages.size > 0;
  }

  read(event: Fields): void {
    this.session = event.session_id ?? this.session;
    if (event.type === 'result') this.onResult(event);
    else if (event.type === 'stream_event') this.onStreamEvent(fields(event.event));
  }

  addMessage(id: unknown, usage: Fields): void {
    if (this.messages.has(id)) return;
    this.messages.set(id, apiUsage(usage, false));
    this.uncounted.set(id, this.session);
  }

  private onResult(result: Fields): void {
    this.wasResumed ||= result.result_index === 0 && this.resultBySession.has(this.session);
    this.resultBySession.set(this.session, result);
    for (const [id, session] of this.uncounted) {
      if ((session ?? this.session) === this.session) this.uncounted.delete(id);
    }
  }

  /** With `--include-partial-messages`, true output counts arrive per call and survive a kill. */
  private onStreamEvent(event: Fields): void {
    if (event.type === 'message_start') {
      const { id, usage } = fields(event.message);
      this.streamingId = id;
      this.addMessage(id, fields(usage));
    } else if (event.type === 'message_delta') {
      const { output, reasoning } = apiUsage(fields(event.usage), true);
      this.addMessage(this.streamingId, fields(event.usage));
      Object.assign(this.messages.get(this.streamingId) ?? {}, { output, reasoning });
    }
  }

  contextOf(messageId: unknown): number | undefined {
    return contextTokens(this.messages.get(messageId));
  }

  /**
   * Some providers give a reply's usage only at its end, where just the result shows it. So a
   * message without usage is missing only if the results have no more than the other messages.
   */
  private missesMessage(billed: Usage[]): boolean {
    const messages = [...this.messages.values()];
    return (
      messages.some((usage) => contextTokens(usage) === 0) &&
      totalContext(billed) <= totalContext(messages)
    );
  }

  totals(): Pick<ParsedOutput, 'tokens' | 'usd' | 'usageByModel' | 'complete'> {
    const results = [...this.resultBySession.values()];
    const billed = results.flatMap(resultUsages);
    const later = [...this.uncounted.keys()].flatMap((id) => this.messages.get(id) ?? []);
    const usd = sumKnown(results.map((result) => amount(result.total_cost_usd)));
    const wasServed = this.hasMessages || results.some((each) => each.result && !each.is_error);
    // A result leaves out the usage of a reply that was aborted, even if that reply was the only one.
    const isCutShort = results.some((result) => result.terminal_reason === 'aborted_streaming');
    if (!wasServed && !isCutShort && billed.length > 0 && billed.every(isUnreported)) {
      return { tokens: billed[0] ?? null, usd, complete: true };
    }
    const tokens = addReportedUsage([...billed, ...later]);
    const hasGuess = results.some((result) =>
      Object.values(fields(result.modelUsage)).map(fields).some(isGuess),
    );
    const missesCalls =
      isCutShort || this.wasResumed || later.length > 0 || this.missesMessage(billed);
    return {
      tokens,
      usd: hasGuess || (usd === 0 && billed.length > 0 && !tokens) ? null : usd,
      ...(hasGuess && { usageByModel: results.flatMap(usageByModelOf) }),
      complete: !missesCalls && allCounted(billed),
    };
  }
}
