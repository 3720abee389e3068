/** Estimates from per-task differences. */
import tQuantile from '@stdlib/stats-base-dists-t-quantile';
import { mean, round, roundDifference, sumOfSquares, type Interval } from './summary.js';

export const ALPHA = 0.05;

export interface Estimate {
  difference: number | null;
  standardError: number | null;
  interval: Interval | null;
}

/**
 * The interval for `n` tasks that all had the same difference. Up to a share of all possible tasks
 * could still differ by any amount without one of them appearing in the sample.
 */
function unseenTasksInterval(difference: number, n: number, alpha: number): Interval {
  const unseenShare = 1 - (alpha / 2) ** (1 / n);
  return [
    roundDifference(difference - unseenShare * (1 + difference)),
    roundDifference(difference + unseenShare * (1 - difference)),
  ];
}

/** The mean with its t interval, by default at 95%. `bounded` says that every difference lies within ±1. */
export function pairedEstimate(
  differences: readonly number[],
  bounded: boolean,
  alpha = ALPHA,
): Estimate {
  const n = differences.length;
  if (n === 0) return { difference: null, standardError: null, interval: null };
  const scale = bounded ? 1 : mean(differences.map(Math.abs));
  const rounded = (value: number) => roundDifference(value, scale);
  const difference = mean(differences);
  const standardError =
    n > 1 ? rounded(Math.sqrt(sumOfSquares(differences, difference) / (n - 1) / n)) : null;

  let interval: Interval | null = null;
  if (standardError) {
    const halfWidth = tQuantile(1 - alpha / 2, n - 1) * standardError;
    interval = [rounded(difference - halfWidth), rounded(difference + halfWidth)];
  } else if (bounded) interval = unseenTasksInterval(difference, n, alpha);
  return { difference: rounded(difference), standardError, interval };
}

/** The smallest interval that holds this one and zero. */
export function includingZero([low, high]: Interval): Interval {
  return [Math.min(low, 0), Math.max(high, 0)];
}

/**
 * The estimate for differences within ±1, with an interval that agrees with the conclusion drawn from
 * them. `direction` is 1 or -1 for a conclusion, and 0 for none.
 *
 * The t interval shrinks to almost nothing when few tasks differ, which is just when a rare large
 * difference is most likely to have been missed. So without a conclusion it is widened to allow for
 * unseen tasks, and for no difference at all. With a conclusion it is cut at zero.
 */
export function concludedEstimate(
  differences: readonly number[],
  direction: number,
  alpha = ALPHA,
): Estimate {
  const estimate = pairedEstimate(differences, true, alpha);
  if (!estimate.interval) return estimate;
  const [low, high] = estimate.interval;
  if (direction > 0) return { ...estimate, interval: [Math.max(low, 0), high] };
  if (direction < 0) return { ...estimate, interval: [low, Math.min(high, 0)] };
  const [unseenLow, unseenHigh] = unseenTasksInterval(mean(differences), differences.length, alpha);
  return {
    ...estimate,
    interval: includingZero([Math.min(low, unseenLow), Math.max(high, unseenHigh)]),
  };
}

/** How many tasks must differ, all one way, for the sign-flip test to get below `alpha`. */
export function tasksNeeded(alpha: number): number {
  return Math.floor(Math.log2(2 / alpha)) + 1;
}

/** Holm's step-down adjustment. A comparison without a p-value still counts toward the family. */
export function holm(pValues: readonly (number | null)[]): (number | null)[] {
  const adjusted = [...pValues];
  const ascending = pValues
    .map((p, index) => ({ p, index }))
    .sort((a, b) => (a.p ?? 2) - (b.p ?? 2));
  let highest = 0;
  ascending.forEach(({ p, index }, rank) => {
    if (p === null) return;
    highest = Math.max(highest, Math.min(1, p * (pValues.length - rank)));
    adjusted[index] = round(highest);
  });
  return adjusted;
}
