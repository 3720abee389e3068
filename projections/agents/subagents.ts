/**
 * The subagents that a `command` agent reports in `replay.worker` lines. A later line about a
 * subagent is merged into the earlier lines.
 */
import type { EventData } from '../../ledgers/events/events.js';
import { compareText } from '../base/collections.js';
import type { Usage } from './agent.js';
import { amount, fields, text, type Fields } from './fields.js';

export type Subagent = NonNullable<EventData<'run.finished'>['workers']>[number];

export function parseUsage(event: Fields): Usage | null {
  if (event.tokens === undefined) return null;
  const tokens = fields(event.tokens);
  return {
    input: amount(tokens.input),
    cacheRead: amount(tokens.cacheRead) ?? 0,
    cacheWrite: amount(tokens.cacheWrite) ?? 0,
    output: amount(tokens.output),
    reasoning: amount(tokens.reasoning),
  };
}

/** Seconds since 1970, from such a number or from a date as text. Null for anything else. */
export function parseEpochSeconds(value: unknown): number | null {
  return amount(value) ?? amount(Date.parse(text(value) ?? '') / 1000);
}

export class SubagentReports {
  readonly reports = new Map<string, Fields>();
  private deliveredPatch = '';

  /** Takes in an event, and returns whether it was a `replay.worker` or `replay.delivered` line. */
  read(event: Fields): boolean {
    const label = text(event.label);
    if (event.type === 'replay.delivered') this.deliveredPatch = text(event.patch)?.trim() ?? '';
    else if (event.type !== 'replay.worker') return false;
    else if (label) this.reports.set(label, { ...this.reports.get(label), ...event });
    return true;
  }

  /** The subagents, sorted by label. */
  subagents(): Subagent[] {
    return [...this.reports]
      .sort(([a], [b]) => compareText(a, b))
      .map(([label, report]) => {
        const patch = text(report.patch)?.trim() ?? '';
        return {
          label,
          model: text(report.model),
          startedAt: parseEpochSeconds(report.startedAt),
          endedAt: parseEpochSeconds(report.endedAt),
          usd: amount(report.usd),
          tokens: parseUsage(report),
          hasPatch: patch !== '',
          delivered: patch !== '' && patch === this.deliveredPatch,
        };
      });
  }
}
