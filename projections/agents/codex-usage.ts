/** Adds up the tokens in codex's output, where each turn ends with its thread's running total. */
import { addReportedUsage, allCounted, contextTokens, isUnreported, type Usage } from './agent.js';
import { amount, fields, text, type Fields } from './fields.js';

/** A subagent has a thread of its own, whose usage is never printed. */
const SUBAGENT_ITEM = /collab|sub_?agent/;
/** A reply that broke off may be paid for, but its usage never arrived. */
const DROPPED_REPLY = /stream disconnected before completion/;

export function usageOf(usage: Fields): Usage {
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

export class CodexUsage {
  private readonly totalByThread = new Map<unknown, Usage>();
  /** The last totals of threads that then counted from zero again. */
  private readonly earlierTotals: Usage[] = [];
  private thread: unknown;
  private isTurnOpen = false;
  private missesCalls = false;

  read(event: Fields): void {
    if (event.type === 'thread.started') this.thread = event.thread_id;
    else if (event.type === 'turn.started') {
      this.missesCalls ||= this.isTurnOpen;
      this.isTurnOpen = true;
    } else if (event.type === 'turn.completed') {
      this.isTurnOpen = false;
      if (event.usage) this.onTotal(usageOf(fields(event.usage)));
      else this.missesCalls = true;
    } else {
      this.missesCalls ||=
        SUBAGENT_ITEM.test(text(fields(event.item).type) ?? '') ||
        DROPPED_REPLY.test(text(event.message) ?? '');
    }
  }

  private onTotal(total: Usage): void {
    const before = this.totalByThread.get(this.thread);
    const growth = (contextTokens(total) ?? 0) - (contextTokens(before) ?? 0);
    // Every turn calls the model, so a total that has not grown lacks that call.
    this.missesCalls ||= growth === 0 || isUnreported(total);
    if (before && growth < 0) this.earlierTotals.push(before);
    this.totalByThread.set(this.thread, total);
  }

  private totals(): Usage[] {
    return [...this.earlierTotals, ...this.totalByThread.values()];
  }

  total(): Usage | null {
    return addReportedUsage(this.totals());
  }

  /** Whether every call is known to be in the total. */
  isComplete(): boolean {
    return !this.missesCalls && !this.isTurnOpen && allCounted(this.totals());
  }
}
