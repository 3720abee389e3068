/**
 * ab-bench-v2's tests, computed as that tool computes them: each seed counts as an independent
 * pair.
 */
import normalCdf from '@stdlib/stats-base-dists-normal-cdf';
import { countOf, groupBy } from '../../base/collections.js';
import { signFlipOnPasses } from '../../statistics/sign-flip.js';
import type { AbBenchResult } from './results.js';

const ZERO_TOLERANCE = 1e-9;

/** Rounds as Python does: a value that lies exactly half way goes to the even digit. */
export function roundHalfEven(value: number, places = 4): number {
  const isTie = Math.abs((value * 2 ** (places + 1)) % 2) === 1;
  const scale = 10 ** places;
  return isTie ? (2 * Math.round((value * scale) / 2)) / scale : Number(value.toFixed(places));
}

export function meanOrZero(values: readonly number[]): number {
  return values.length > 0 ? values.reduce((a, b) => a + b) / values.length : 0;
}

type Pairs = readonly (readonly [treatment: AbBenchResult, baseline: AbBenchResult])[];

export function mcNemar(pairs: Pairs) {
  const passes = pairs.map(
    ([treatment, baseline]) => Number(treatment.capability_pass) - Number(baseline.capability_pass),
  );
  const [treatment = 0, baseline = 0] = ([0, 1] as const).map((side) =>
    meanOrZero(pairs.map((pair) => Number(pair[side].capability_pass))),
  );
  return {
    rate_treatment: roundHalfEven(treatment),
    rate_baseline: roundHalfEven(baseline),
    discordant_b_only_treatment: countOf(passes, (each) => each > 0),
    discordant_c_only_baseline: countOf(passes, (each) => each < 0),
    mcnemar_p: roundHalfEven(
      signFlipOnPasses(passes.map((each) => ({ passes: each, seeds: 1 }))).p,
    ),
    cohens_h: roundHalfEven(
      2 * Math.asin(Math.sqrt(treatment)) - 2 * Math.asin(Math.sqrt(baseline)),
    ),
  };
}

/** The Wilcoxon signed-rank test, by the normal approximation and with no correction for ties. */
export function wilcoxon(pairs: Pairs) {
  const differences = pairs.map(
    ([treatment, baseline]) => treatment.discipline_score - baseline.discipline_score,
  );
  const nonZero = differences.filter((each) => Math.abs(each) > ZERO_TOLERANCE);
  let [n, positiveRankSum] = [0, 0];
  for (const [, tied] of [...groupBy(nonZero, Math.abs)].sort(([a], [b]) => a - b)) {
    positiveRankSum += countOf(tied, (each) => each > 0) * (n + (tied.length + 1) / 2);
    n += tied.length;
  }
  const total = (n * (n + 1)) / 2;
  const z =
    (Math.min(positiveRankSum, total - positiveRankSum) - total / 2 + 0.5) /
    Math.sqrt((total * (2 * n + 1)) / 12);
  const meanScore = (side: 0 | 1) =>
    roundHalfEven(meanOrZero(pairs.map((pair) => pair[side].discipline_score)));
  return {
    mean_treatment: meanScore(0),
    mean_baseline: meanScore(1),
    mean_delta: roundHalfEven(meanOrZero(differences)),
    wilcoxon_p: n > 0 ? roundHalfEven(Math.min(1, 2 * normalCdf(z, 0, 1))) : 1,
    rank_biserial: n > 0 ? roundHalfEven((2 * positiveRankSum - total) / total) : 0,
    n_nonzero: n,
  };
}
