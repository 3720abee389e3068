/** Estimates from per-task differences. */
import betaQuantile from '@stdlib/stats-base-dists-beta-quantile';
import tQuantile from '@stdlib/stats-base-dists-t-quantile';
import { mean, round, roundDifference, sumOfSquares, type Interval } from './summary.js';

export const ALPHA = 0.05;
const POWER = 0.8;

export interface Estimate {
  difference: number | null;
  standardError: number | null;
  interval: Interval | null;
}

/** The mean with its 95% t interval. `bounded` says that every difference lies within ±1. */
export function pairedEstimate(differences: readonly number[], bounded: boolean): Estimate {
  const n = differences.length;
  if (n === 0) return { difference: null, standardError: null, interval: null };
  const scale = bounded ? 1 : mean(differences.map(Math.abs));
  const rounded = (value: number) => roundDifference(value, scale);
  const difference = mean(differences);
  const standardError = n > 1 ? rounded(Math.sqrt(sumOfSquares(differences) / (n - 1) / n)) : null;

  let interval: Interval | null = null;
  if (standardError) {
    const halfWidth = tQuantile(1 - ALPHA / 2, n - 1) * standardError;
    interval = [rounded(difference - halfWidth), rounded(difference + halfWidth)];
  } else if (bounded) {
    // Every task had the same difference, so there is no variance. Up to this share of all possible
    // tasks could still differ without appearing in the sample.
    const unseenShare = 1 - (ALPHA / 2) ** (1 / n);
    interval = [
      rounded(difference - unseenShare * (1 + difference)),
      rounded(difference + unseenShare * (1 - difference)),
    ];
  }
  return { difference: rounded(difference), standardError, interval };
}

/** How many tasks must differ, all one way, for the sign-flip test to get below `alpha`. */
export function tasksNeeded(alpha: number): number {
  return Math.floor(Math.log2(2 / alpha)) + 1;
}

/**
 * Roughly the smallest true difference in pass rate that is detected with 80% power, or null if no
 * difference is detectable.
 */
export function detectableDifference(
  { tasks, seeds }: { tasks: number; seeds: number },
  standardError: number | null,
  alpha: number,
) {
  const needed = tasksNeeded(alpha);
  if (tasks < needed) return null;
  const quantiles = tQuantile(1 - alpha / 2, tasks - 1) + tQuantile(POWER, tasks - 1);
  // Arms that hardly differed have a tiny standard error, but enough tasks must still differ,
  // each by at least one seed.
  const floor = betaQuantile(POWER, needed, tasks - needed + 1) / seeds;
  const difference = Math.max(quantiles * (standardError ?? 0), floor);
  return difference <= 1 ? round(difference) : null;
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
