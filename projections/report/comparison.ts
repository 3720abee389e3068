/** The report's statistics for one comparison of two arms. */
import { countOf } from '../base/collections.js';
import { ALPHA, detectableDifference, pairedEstimate } from '../statistics/paired.js';
import { signFlip } from '../statistics/sign-flip.js';
import { mean, round, roundDifference, withoutNoise } from '../statistics/summary.js';
import {
  axisReader,
  equaliseSeeds,
  measureReaders,
  tallyOf,
  taskPairsOf,
  type MetricReader,
  type TaskPair,
} from './outcomes.js';
import type { ProcessReaders } from './process-measures.js';
import {
  differenceOf,
  isWithinMargin,
  type ArmPair,
  type TestedComparison,
} from './significance.js';
import type { Comparison, Measure, UnscoredMode } from './types.js';

function meanOf(pairs: readonly TaskPair[], side: 'arm' | 'baseline'): number {
  return round(mean(pairs.map((pair) => mean(pair[side]))));
}

function denoisedDifference(pair: TaskPair): number {
  const baseline = mean(pair.baseline);
  return withoutNoise(mean(pair.arm) - baseline, baseline);
}

function compareMeasure(armPair: ArmPair, read: MetricReader, bounded: boolean): Measure | null {
  const { pairs, leftOut } = taskPairsOf(armPair.baselineOutcomes, armPair.armOutcomes, read);
  if (pairs.length === 0) return null;
  const means = pairs.map((pair) => ({ baseline: mean(pair.baseline), arm: mean(pair.arm) }));
  const baseline = round(mean(means.map((each) => each.baseline)));
  const arm = round(mean(means.map((each) => each.arm)));
  const differences = means.map((each) => withoutNoise(each.arm - each.baseline, each.baseline));
  const estimate = pairedEstimate(differences, bounded);
  return {
    exploratory: true,
    tasks: pairs.length,
    tasksLeftOut: leftOut,
    baseline,
    arm,
    ratio: baseline > 0 ? round(arm / baseline) : null,
    ...estimate,
    ...(armPair.anytime
      ? { standardError: null, interval: null, p: null, method: null }
      : signFlip(pairs.map(equaliseSeeds).map(denoisedDifference))),
  };
}

/** Power is a property of the test, so it is computed from the same seeds that the test uses. */
function detectableDifferenceOf(tested: readonly TaskPair[], alpha: number): number | null {
  const { standardError } = pairedEstimate(tested.map(differenceOf), true);
  const seeds = mean(tested.map(({ arm }) => arm.length));
  return detectableDifference({ tasks: tested.length, seeds }, standardError, alpha);
}

export interface ComparisonContext extends ProcessReaders {
  unscored: UnscoredMode;
  axes: readonly string[];
  /** Whether any verdict has a score other than 1 for a pass or 0 for a failure. */
  partialScores: boolean;
  /** The number of comparisons that share the 5% significance level. */
  family: number;
  margin: number | null | undefined;
}

export function comparisonReport(
  testedComparison: TestedComparison,
  { unscored, axes, partialScores, family, margin, process, tools }: ComparisonContext,
): Comparison {
  const { armPair, chosen, strict, conclusion } = testedComparison;
  const { pairs, difference, interval = null } = chosen;
  const estimate = armPair.anytime
    ? { difference, standardError: null, interval }
    : pairedEstimate(pairs.map(differenceOf), true);
  const readers = measureReaders(unscored);
  const compareCounts = (namedReaders: [string, MetricReader][]) =>
    Object.fromEntries(
      namedReaders.map(([name, read]) => [name, compareMeasure(armPair, read, false)]),
    );
  const disagreements = pairs
    .map((pair) => ({
      task: pair.task,
      baseline: tallyOf(pair.baseline),
      arm: tallyOf(pair.arm),
      difference: roundDifference(differenceOf(pair)),
    }))
    .filter(({ difference }) => difference !== 0)
    .sort((a, b) => Math.abs(b.difference) - Math.abs(a.difference));
  return {
    baseline: armPair.baseline,
    arm: armPair.arm,
    tasks: pairs.length,
    baselineRate: pairs.length > 0 ? meanOf(pairs, 'baseline') : null,
    armRate: pairs.length > 0 ? meanOf(pairs, 'arm') : null,
    ...estimate,
    p: chosen.p,
    pAdjusted: chosen.pAdjusted,
    method: chosen.method,
    anytime: armPair.anytime
      ? {
          ...armPair.anytime,
          withinMargin: margin && isWithinMargin(testedComparison, margin) ? margin : null,
        }
      : null,
    wins: countOf(disagreements, ({ difference }) => difference > 0),
    losses: countOf(disagreements, ({ difference }) => difference < 0),
    conclusion,
    withLimitsAsFailures: {
      difference: strict.difference,
      p: strict.p,
      pAdjusted: strict.pAdjusted,
    },
    detectableDifference: armPair.anytime
      ? null
      : detectableDifferenceOf(pairs.map(equaliseSeeds), ALPHA / family),
    measures: {
      score: partialScores ? compareMeasure(armPair, readers.score, true) : null,
      usd: compareMeasure(armPair, readers.usd, false),
      tokens: compareMeasure(armPair, readers.tokens, false),
      wallSeconds: compareMeasure(armPair, readers.wallSeconds, false),
    },
    axes: Object.fromEntries(
      axes.map((axis) => [axis, compareMeasure(armPair, axisReader(axis), true)]),
    ),
    process: compareCounts(process),
    tools: compareCounts(tools),
    disagreements,
  };
}
