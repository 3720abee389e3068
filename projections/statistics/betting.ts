/**
 * A test and an interval for the mean of values within ±1, which stay valid however often they are
 * checked: a betting confidence sequence (Waudby-Smith and Ramdas, arXiv 2010.09686). A gambler
 * bets a fixed share of their wealth that each value will exceed a hypothesised mean. If that mean
 * is the true one, the game is fair, so the chance that the wealth ever grows k-fold is at most
 * 1/k.
 */
import { groupBy } from '../base/collections.js';
import { round, roundDifference, type Interval } from './summary.js';

/**
 * The best stake is unknown, so the wealth is split evenly among these. Changing them changes the
 * numbers in reports.
 */
const STAKES = [0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.85, 0.95];
const GRID_STEPS = 10_000;
const SMALLEST_P = 1e-300;

/** With fixed stakes the order of the values does not matter, so only their counts are kept. */
type ValueCounts = (readonly [value: number, count: number])[];

function countsInBothDirections(values: readonly number[]): [ValueCounts, ValueCounts] {
  const counts = [...groupBy(values, (value) => value)]
    .map(([value, all]) => [value, all.length] as const)
    .sort(([a], [b]) => a - b);
  return [counts, counts.map(([value, count]) => [-value, count] as const).reverse()];
}

/**
 * The wealth from betting that values exceed `mean`. It starts at 1/2, because the other half bets
 * in the opposite direction.
 */
function wealth(counts: ValueCounts, mean: number, stakes = STAKES): number {
  let total = 0;
  for (const stake of stakes) {
    let growth = 0;
    for (const [value, count] of counts) {
      growth += count * Math.log1p((stake * (value - mean)) / (1 + mean));
    }
    total += Math.exp(growth);
  }
  return total / stakes.length / 2;
}

/**
 * The highest mean on the grid that is rejected. Bisection works because wealth falls as the
 * hypothesised mean rises.
 */
function lowerBound(counts: ValueCounts, alpha: number, stakes = STAKES): number {
  let [rejected, notRejected] = [-GRID_STEPS, GRID_STEPS];
  while (notRejected - rejected > 1) {
    const middle = Math.floor((rejected + notRejected) / 2);
    if (wealth(counts, middle / GRID_STEPS, stakes) > 1 / alpha) rejected = middle;
    else notRejected = middle;
  }
  return rejected / GRID_STEPS;
}

export function anytimeInterval(values: readonly number[], alpha: number): Interval {
  const [up, down] = countsInBothDirections(values);
  return [lowerBound(up, alpha), roundDifference(-lowerBound(down, alpha))];
}

/** The variance of a task's difference with one seed that is usual for coding agents. */
const USUAL_VARIANCE = 0.2;
/** Near 1, a single task that only the baseline solves would take almost all the wealth. */
const MAX_STAKE = 0.95;

/**
 * A one-sided lower bound for the mean, for a sweep whose size was fixed in advance. All the wealth
 * goes on the one stake that suits that size. The bound holds for any stake that does not depend on
 * the values, so a poor guess at their variance costs only power.
 */
export function fixedSizeLowerBound(
  values: readonly number[],
  { tasks, seeds }: { tasks: number; seeds: number },
  alpha: number,
): number {
  const stake = Math.sqrt((2 * Math.log(1 / alpha) * seeds) / (USUAL_VARIANCE * tasks));
  // `wealth` keeps half back for the other direction, which a one-sided bound does not bet on.
  return lowerBound(countsInBothDirections(values)[0], 2 * alpha, [Math.min(MAX_STAKE, stake)]);
}

/** The two-sided p-value against a mean of 0. */
export function anytimeP(values: readonly number[]): number {
  const best = Math.max(...countsInBothDirections(values).map((counts) => wealth(counts, 0)));
  return round(Math.min(1, Math.max(SMALLEST_P, 1 / best)));
}

/**
 * The wealth behind `anytimeP` and `anytimeInterval`, kept up to date value by value. It bets that
 * the values, multiplied by `direction`, exceed `mean`.
 */
export class RunningBet {
  private growths = STAKES.map(() => 0);

  constructor(
    private readonly mean: number,
    private readonly direction: 1 | -1,
  ) {}

  add(value: number): void {
    const gain = (this.direction * value - this.mean) / (1 + this.mean);
    this.growths = STAKES.map((stake, at) => (this.growths[at] ?? 0) + Math.log1p(stake * gain));
  }

  get wealth(): number {
    return this.growths.reduce((total, growth) => total + Math.exp(growth), 0) / STAKES.length / 2;
  }
}
