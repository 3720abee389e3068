/** Tests a family of comparisons for a difference in pass rate, and draws a conclusion for each. */
import { anytimeInterval, anytimeP } from '../statistics/betting.js';
import { ALPHA, holm } from '../statistics/paired.js';
import { signFlipOnPasses } from '../statistics/sign-flip.js';
import { mean, round, roundDifference, sum, type Interval } from '../statistics/summary.js';
import { hitLimit } from '../sweep/sweep.js';
import {
  equaliseSeeds,
  passReader,
  taskPairsOf,
  type ArmOutcomes,
  type CellOutcome,
  type TaskPair,
  type UnscoredPolicy,
} from './outcomes.js';
import type { AnytimeScope, Comparison, Conclusion, UnscoredMode } from './types.js';

/** Two arms to compare, with the outcomes of each. */
export interface ArmPair {
  baseline: string;
  arm: string;
  baselineOutcomes: ArmOutcomes;
  armOutcomes: ArmOutcomes;
  /**
   * Present if the outcomes are restricted to a settled prefix, which calls for the anytime-valid
   * test.
   */
  anytime?: Omit<AnytimeScope, 'withinMargin'>;
}

export interface Analysis {
  pairs: TaskPair[];
  difference: number | null;
  /**
   * The sign of the difference on the equalised seeds, which are the seeds that `p` is computed
   * from.
   */
  testedSign: number;
  /** The number of tasks on which the arms differ, on the equalised seeds. */
  differing: number;
  p: number | null;
  pAdjusted: number | null;
  method: Comparison['method'];
  /** Set only by the anytime-valid test, whose interval agrees with its p-value. */
  interval?: Interval;
}

export interface TestedComparison {
  armPair: ArmPair;
  /** The analysis under the requested treatment of unscored cells. */
  chosen: Analysis;
  /**
   * The analysis with runs that hit a limit counted as failures, so that an arm cannot win by
   * hanging instead of failing.
   */
  strict: Analysis;
  /**
   * For an anytime-valid test, the analysis with every unscored cell counted as a failure, so that
   * an arm's crashes cannot stop a sweep early. Otherwise the same as `strict`.
   */
  strictest: Analysis;
  conclusion: Conclusion;
}

export function differenceOf({ arm, baseline }: TaskPair): number {
  return mean(arm) - mean(baseline);
}

/**
 * The betting test is about the mean, so the arms need not have equal numbers of seeds. Each
 * comparison in the family gets an equal share of the 5% level.
 */
function analyseAnytime(pairs: TaskPair[], family: number): Analysis {
  const differences = pairs.map(differenceOf);
  const p = pairs.length > 0 ? anytimeP(differences) : null;
  const difference = pairs.length > 0 ? roundDifference(mean(differences)) : null;
  return {
    pairs,
    difference,
    testedSign: Math.sign(difference ?? 0),
    differing: differences.filter(Boolean).length,
    p,
    pAdjusted: p === null ? null : round(Math.min(1, p * family)),
    method: 'anytime-valid',
    interval: p === null ? undefined : anytimeInterval(differences, ALPHA / family),
  };
}

function analyse(armPair: ArmPair, denominator: UnscoredPolicy, family: number): Analysis {
  const { pairs } = taskPairsOf(
    armPair.baselineOutcomes,
    armPair.armOutcomes,
    passReader(denominator),
  );
  if (armPair.anytime) return analyseAnytime(pairs, family);
  const tested = pairs.map(equaliseSeeds).map(({ arm, baseline }) => ({
    passes: sum(arm) - sum(baseline),
    seeds: arm.length,
  }));
  const { p, method } = signFlipOnPasses(tested);
  return {
    pairs,
    difference: pairs.length > 0 ? roundDifference(mean(pairs.map(differenceOf))) : null,
    testedSign: Math.sign(roundDifference(sum(tested.map(({ passes, seeds }) => passes / seeds)))),
    differing: tested.filter(({ passes }) => passes !== 0).length,
    p: pairs.length > 0 ? p : null,
    pAdjusted: null,
    method,
  };
}

function applyHolmCorrection(family: readonly Analysis[]): void {
  const adjusted = holm(family.map(({ p }) => p));
  family.forEach((analysis, index) => (analysis.pAdjusted ??= adjusted[index] ?? null));
}

/**
 * 1 or -1 if the analysis is significant and its estimate has the same sign as the tested
 * difference. Otherwise 0.
 */
export function significantDirection({ pAdjusted, difference, testedSign }: Analysis): number {
  const significant = pAdjusted !== null && pAdjusted < ALPHA;
  return significant && Math.sign(difference ?? 0) === testedSign ? testedSign : 0;
}

function hasOutcome(
  { baselineOutcomes, armOutcomes }: ArmPair,
  matches: (outcome: CellOutcome) => boolean,
): boolean {
  return [...baselineOutcomes.values(), ...armOutcomes.values()].some((seeds) =>
    seeds.some(matches),
  );
}

export function testComparisons(
  armPairs: readonly ArmPair[],
  unscored: UnscoredMode,
): TestedComparison[] {
  const family = armPairs.map((armPair) => {
    const chosen = analyse(armPair, unscored, armPairs.length);
    const analyseAsFailures = (
      denominator: UnscoredPolicy,
      matches: (outcome: CellOutcome) => boolean,
    ) =>
      unscored === 'exclude' && hasOutcome(armPair, matches)
        ? analyse(armPair, denominator, armPairs.length)
        : { ...chosen };
    const strict = analyseAsFailures('limits-fail', ({ end }) => hitLimit(end.status));
    return {
      armPair,
      chosen,
      strict,
      strictest: armPair.anytime ? analyseAsFailures('fail', ({ verdict }) => !verdict) : strict,
    };
  });
  applyHolmCorrection(family.map(({ chosen }) => chosen));
  applyHolmCorrection(family.map(({ strict }) => strict));
  return family.map((result) => {
    const direction = significantDirection(result.chosen);
    const holds =
      direction !== 0 &&
      [result.strict, result.strictest].every((each) => significantDirection(each) === direction);
    return { ...result, conclusion: holds ? (direction > 0 ? 'better' : 'worse') : 'inconclusive' };
  });
}

/**
 * Whether the interval lies within ±`margin`. Like a win, this must also hold with unscored cells
 * counted as failures.
 */
export function isWithinMargin({ chosen, strict, strictest }: TestedComparison, margin: number) {
  return [chosen, strict, strictest].every(({ interval }) =>
    interval?.every((end) => Math.abs(end) <= margin),
  );
}
