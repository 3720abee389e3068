/** The values that are compared when a run is imported again. */
import { round } from '../../../projections/statistics/summary.js';
import { tokensOf } from '../../../projections/sweep/spend.js';
import { scoreOf, type Run } from '../../../projections/sweep/sweep.js';
import type { RunRecord } from '../../record/result.js';

export type RunFacts = ReturnType<typeof runFactsOf>;

export function runFactsOf({
  end,
  verdict,
  receipt,
}: Pick<RunRecord, 'verdict' | 'receipt'> & Pick<Run, 'end'>) {
  return {
    status: end?.status ?? null,
    pass: verdict?.pass ?? null,
    score: verdict && scoreOf(verdict),
    usd: receipt?.usd ?? null,
    tokens: tokensOf(receipt?.tokens).total,
    wallSeconds: end?.wallSeconds ?? null,
  };
}

/**
 * Describes the first value that is known on both sides and differs. A value that only one side
 * knows is not a contradiction.
 */
export function findContradiction(stored: RunFacts, incoming: RunFacts): string | null {
  const comparable = (value: RunFacts[keyof RunFacts]) =>
    typeof value === 'number' ? round(value) : value;
  for (const name of Object.keys(stored) as (keyof RunFacts)[]) {
    const [before, now] = [comparable(stored[name]), comparable(incoming[name])];
    if (before !== null && now !== null && before !== now) {
      return `${name} ${String(now)} against ${String(before)}`;
    }
  }
  return null;
}
