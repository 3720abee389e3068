/** The test of a paired difference, on every seed of every task. */
import normalCdf from '@stdlib/stats-base-dists-normal-cdf';
import {
  signFlip,
  signFlipOnPasses,
  type PassDifference,
  type SignFlipResult,
} from './sign-flip.js';
import { mean, round, sum, sumOfSquares, withoutNoise } from './summary.js';

/** One task's results in the two arms, a value for each seed. */
export interface Samples {
  arm: readonly number[];
  baseline: readonly number[];
  /** If the values are shares of passed trials, how many trials each arm has in all. */
  trials?: readonly [arm: number, baseline: number];
}

const sizesOf = ({ arm, baseline, trials }: Samples) =>
  trials ?? ([arm.length, baseline.length] as const);

/** The variance of a single run, or of a single trial, over both arms. */
function pooledVariance({ arm, baseline, trials }: Samples): number {
  if (!trials) return sumOfSquares([...arm, ...baseline]) / (arm.length + baseline.length - 1);
  const count = sum(trials);
  const share = (mean(arm) * trials[0] + mean(baseline) * trials[1]) / count;
  return (share * (1 - share) * count) / (count - 1);
}

export function differenceOfMeans(arm: number, baseline: number): number {
  return withoutNoise(arm - baseline, baseline);
}

export function differenceOf({ arm, baseline }: Samples): number {
  return differenceOfMeans(mean(arm), mean(baseline));
}

export const isBinary = (value: number) => value === 0 || value === 1;

/** The difference in pass rate as a ratio of integers, which is what the exact test needs. */
function passDifferenceOf({ arm, baseline }: Samples): PassDifference {
  if (arm.length === baseline.length) {
    return { passes: sum(arm) - sum(baseline), seeds: arm.length };
  }
  return {
    passes: sum(arm) * baseline.length - sum(baseline) * arm.length,
    seeds: arm.length * baseline.length,
  };
}

/**
 * The p-value if each task's runs had been dealt to the two arms at random, by the normal
 * approximation. For passes, this is the Cochran-Mantel-Haenszel test with every task weighted alike.
 */
function pByShufflingRuns(tasks: readonly Samples[], differences: readonly number[]): number {
  const variance = sum(
    tasks.map((task) => pooledVariance(task) * sum(sizesOf(task).map((size) => 1 / size))),
  );
  if (variance === 0) return 1;
  return round(2 * normalCdf(-Math.abs(sum(differences)) / Math.sqrt(variance), 0, 1));
}

/**
 * The sign-flip test on each task's difference. It takes that difference to be symmetric about zero
 * when the arms are equal, which is not so where one arm has more seeds. Then the difference must also
 * pass a second test, which makes no such assumption, and the larger p counts.
 */
export function pairedTest(
  tasks: readonly Samples[],
  differences: readonly number[] = tasks.map(differenceOf),
): SignFlipResult {
  const result = tasks.every(({ arm, baseline }) => arm.every(isBinary) && baseline.every(isBinary))
    ? signFlipOnPasses(tasks.map(passDifferenceOf))
    : signFlip(differences);
  if (tasks.map(sizesOf).every(([arm, baseline]) => arm === baseline)) return result;
  return { ...result, p: Math.max(result.p, pByShufflingRuns(tasks, differences)) };
}
