/** The ratio of two arms' mean cost, or of any other amount that is paired by task. */
import tQuantile from '@stdlib/stats-base-dists-t-quantile';
import { ALPHA } from './paired.js';
import { round, sumOfSquares, withoutNoise, type Interval } from './summary.js';

/** A task drives a ratio if leaving it out changes the ratio by this factor, or by the smaller one and across 1. */
const DRIVING_FACTOR = { any: 1.5, acrossOne: 1.1 };

export interface RatioEstimate {
  /** Null if the baseline's mean is 0. */
  ratio: number | null;
  /** The 95% interval. Null with one task, or if one task holds all of an arm's amount. */
  ratioInterval: Interval | null;
  /** The one task without which the ratio would tell another story, if there is such a task. */
  drivenBy: { task: string; ratioWithout: number } | null;
}

/**
 * The interval is the jackknife's, on the logarithm of the ratio. Leaving out each task in turn makes
 * it wide when one expensive task decides the ratio, where the usual formula stays narrow.
 * It takes each task's amount in the two arms, and their sums.
 */
export function ratioEstimate(
  amounts: { arm: readonly number[]; baseline: readonly number[] },
  { arm, baseline }: { arm: number; baseline: number },
  taskAt: (index: number) => string,
): RatioEstimate {
  const n = amounts.arm.length;
  if (baseline <= 0) return { ratio: null, ratioInterval: null, drivenBy: null };
  const ratio = arm / baseline;
  if (n > 1 && arm === 0) return { ratio: 0, ratioInterval: [0, 0], drivenBy: null };
  const without = amounts.arm.map(
    (own, at) => (arm - own) / (baseline - (amounts.baseline[at] ?? 0)),
  );
  const shifts = without.map((each) => withoutNoise(Math.log(each / ratio), 1));
  if (!shifts.every(Number.isFinite)) {
    return { ratio: round(ratio), ratioInterval: null, drivenBy: null };
  }

  const halfWidth =
    tQuantile(1 - ALPHA / 2, n - 1) * Math.sqrt((sumOfSquares(shifts) * (n - 1)) / n);
  const sizes = shifts.map(Math.abs);
  const largest = sizes.reduce((a, b) => Math.max(a, b));
  const index = sizes.indexOf(largest);
  const [task, ratioWithout = ratio] = [taskAt(index), without[index]];
  const factor =
    (ratio - 1) * (ratioWithout - 1) < 0 ? DRIVING_FACTOR.acrossOne : DRIVING_FACTOR.any;
  return {
    ratio: round(ratio),
    ratioInterval: [round(ratio * Math.exp(-halfWidth)), round(ratio * Math.exp(halfWidth))],
    // Of two tasks, either would count.
    drivenBy:
      n > 2 && largest >= Math.log(factor) ? { task, ratioWithout: round(ratioWithout) } : null,
  };
}
