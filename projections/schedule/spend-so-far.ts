/** Adds up what a sweep has cost so far, without a pass over its runs. */
import { fastFlatMap } from '../base/collections.js';
import { round, sum } from '../statistics/summary.js';
import { chargesOf, hasKnownCost, type Spend } from '../sweep/spend.js';
import type { Charge, Run } from '../sweep/sweep.js';
import type { SchedulerState } from './scheduler-state.js';
import { runTree, summaryOfOtherCharges, type SummaryRule } from './summaries.js';

type Usd = Pick<Spend, 'usd' | 'complete'>;

function merge(parts: readonly Usd[]): Usd {
  const known = parts.map(({ usd }) => usd).filter((usd) => usd !== null);
  return {
    usd: known.length > 0 ? sum(known) : null,
    complete: parts.every(({ complete }) => complete),
  };
}

function summariseCharges(charges: readonly Charge[]): Usd {
  return merge(
    charges.map((charge) => ({ usd: charge.receipt?.usd ?? null, complete: hasKnownCost(charge) })),
  );
}

const SPEND: SummaryRule<Run, Usd> = {
  summarise: (runs) => summariseCharges(fastFlatMap(runs, chargesOf)),
  merge,
};

/** The same as `usdOf(allCharges(sweep))`. */
export function spendSoFar(state: SchedulerState): Usd {
  const { usd, complete } = merge([
    runTree(state, SPEND).summary,
    summaryOfOtherCharges(state, summariseCharges),
  ]);
  // Only a sweep without any charge is complete and has no amount.
  return { usd: usd === null ? (complete ? 0 : null) : round(usd), complete };
}
