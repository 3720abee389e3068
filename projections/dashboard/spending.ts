/** Cumulative spend, run by run, in the unit of the budget. */
import type { EventData } from '../../ledgers/events/events.js';
import { countOf } from '../base/collections.js';
import { BUDGET_UNITS } from '../schedule/budget-usage.js';
import { sumKnown } from '../statistics/summary.js';
import { allCharges, chargesOf } from '../sweep/spend.js';
import { needsRun, type Sweep } from '../sweep/sweep.js';

const MAX_POINTS = 400;

export interface Spending {
  /** `tokens` means context tokens, as in a budget. */
  unit: 'usd' | 'tokens';
  /** The sum of the known amounts. */
  spent: number | null;
  /** Charges of ended runs whose amount is unknown or a lower bound. */
  unknown: number;
  /** The amount reserved for those unknown charges and for runs in flight. */
  reserved: number;
  budget: number | null;
  /** The running total after each run, in start order. */
  points: { runs: number; spent: number }[];
  /** The final number of runs, assuming no further retries. */
  expectedRuns: number;
}

export function spendingOf(sweep: Sweep, budget: EventData<'sweep.planned'>['budget']): Spending {
  const charges = allCharges(sweep);
  const { usd, tokens } = BUDGET_UNITS;
  const budgetUnit =
    [usd, tokens].find(({ key }) => typeof budget?.[key] === 'number') ??
    [usd, tokens].find(({ billed }) => charges.some((charge) => billed(charge) !== null)) ??
    usd;
  const { key, billed, isKnown, reserved } = budgetUnit;

  const runs = [...sweep.runs.values()];
  const otherCharges = [...sweep.otherCharges.values()];
  const step = Math.ceil(runs.length / MAX_POINTS);
  let total = sumKnown(otherCharges.map(billed)) ?? 0;
  const points = [{ runs: 0, spent: total }];
  runs.forEach((run, index) => {
    total += sumKnown(chargesOf(run).map(billed)) ?? 0;
    if ((runs.length - 1 - index) % step === 0) points.push({ runs: index + 1, spent: total });
  });

  const endedCharges = [...runs.filter(({ end }) => end).flatMap(chargesOf), ...otherCharges];
  const reservedAmounts = charges
    .filter((charge) => !isKnown(charge))
    .map((charge) => Math.max(0, (reserved(charge) ?? 0) - (billed(charge) ?? 0)));
  const toRun = countOf(sweep.cells.values(), ({ run }) => run?.end !== null && needsRun(run));
  return {
    unit: key,
    spent: charges.length === 0 ? 0 : sumKnown(charges.map(billed)),
    unknown: countOf(endedCharges, (charge) => !isKnown(charge)),
    reserved: sumKnown(reservedAmounts) ?? 0,
    budget: budget?.[key] ?? null,
    points,
    expectedRuns: runs.length + toRun,
  };
}
