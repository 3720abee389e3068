/** The report's statistics for one comparison of two arms. */
import { countOf } from '../base/collections.js';
import { levelIfExtended } from '../statistics/look-levels.js';
import { differenceOf } from '../statistics/paired-test.js';
import { ALPHA, concludedEstimate, includingZero, type Estimate } from '../statistics/paired.js';
import { detectableDifference, spreadOf } from '../statistics/power.js';
import { mean, round, roundDifference } from '../statistics/summary.js';
import type { Sweep } from '../sweep/sweep.js';
import { stoppingDecisionFor } from './anytime.js';
import { createMeasureComparer } from './compare-measures.js';
import type { KeptStatistics } from './kept-statistics.js';
import { isEarlyLook } from './looks.js';
import { nextStepOf } from './next-step.js';
import {
  axisReader,
  measureReaders,
  tallyOf,
  type MetricReader,
  type TaskPair,
} from './outcomes.js';
import { namesOfReaders, type ProcessReaders } from './process-measures.js';
import {
  conclusionOfAnalysis,
  isWithinMargin,
  levelOf,
  type Analysis,
  type ArmPair,
  type TestedComparison,
} from './significance.js';
import type { Comparison, DoubtedResult, Measure, OtherResult, UnscoredMode } from './types.js';

function meanOf(pairs: readonly TaskPair[], side: 'arm' | 'baseline'): number | null {
  return pairs.length > 0 ? round(mean(pairs.map((pair) => mean(pair[side])))) : null;
}

export function otherResultOf(
  analysis: Analysis,
  conclusion = conclusionOfAnalysis(analysis),
): OtherResult {
  const { pairs, difference, pAdjusted } = analysis;
  const [baselineRate, armRate] = [meanOf(pairs, 'baseline'), meanOf(pairs, 'arm')];
  return { tasks: pairs.length, baselineRate, armRate, difference, pAdjusted, conclusion };
}

/** The words to put before a ratio of which one side or both are lower bounds. */
export function ratioQualifier({ lowerBounds }: Measure, arm: string): string {
  if (lowerBounds.length === 0) return '';
  if (lowerBounds.length > 1) return 'roughly ';
  return lowerBounds.includes(arm) ? 'at least ' : 'at most ';
}

/** A doubt that moves the difference this far changes the picture, even if the conclusion stays. */
const NOTABLE_SHIFT = 0.05;

function doubtedResults({ chosen, doubted }: TestedComparison): DoubtedResult[] {
  const claim = conclusionOfAnalysis(chosen);
  const weightOf = ({ conclusion, difference }: OtherResult) => {
    if (conclusion !== claim) return 2;
    return Number(
      round(Math.abs((difference ?? Infinity) - (chosen.difference ?? 0))) >= NOTABLE_SHIFT,
    );
  };
  return doubted
    .map((each) => ({ kinds: each.doubts.map(({ kind }) => kind), ...otherResultOf(each) }))
    .map((each) => ({ ...each, changesPicture: weightOf(each) > 0 }))
    .sort((a, b) => weightOf(b) - weightOf(a));
}

const DIRECTIONS = { better: 1, worse: -1, inconclusive: 0 };

export function estimateOf(
  { armPair, chosen, conclusion }: TestedComparison,
  family: number,
): Estimate {
  const { pairs, difference, interval = null } = chosen;
  if (!armPair.anytime) {
    const alpha = levelOf(armPair) / (isEarlyLook(armPair) ? family : 1);
    return concludedEstimate(pairs.map(differenceOf), DIRECTIONS[conclusion], alpha);
  }
  const isOpen = interval && conclusion === 'inconclusive';
  return { difference, standardError: null, interval: isOpen ? includingZero(interval) : interval };
}

export interface ComparisonContext extends ProcessReaders {
  unscored: UnscoredMode;
  axes: readonly string[];
  /** Whether any verdict has a score other than 1 for a pass or 0 for a failure. */
  partialScores: boolean;
  /** The number of comparisons that share the 5% significance level. */
  family: number;
  sweep: Pick<Sweep, 'decided' | 'looks'>;
  kept: KeptStatistics;
}

function measuresOf(armPair: ArmPair, context: ComparisonContext) {
  const { unscored, axes, partialScores, process, tools } = context;
  const readers = measureReaders(unscored);
  const axisReaders = axes.map((axis): [string, MetricReader] => [axis, axisReader(axis)]);
  const compare = createMeasureComparer(armPair, [
    ...(partialScores ? [readers.score] : []),
    readers.usd,
    readers.tokens,
    readers.wallSeconds,
    ...[...axisReaders, ...process, ...tools].map(([, read]) => read),
  ]);
  const compareEach = (named: [string, MetricReader][], bounded: boolean) =>
    Object.fromEntries(named.map(([name, read]) => [name, compare(read, bounded)]));
  return {
    measures: {
      score: partialScores ? compare(readers.score, true) : null,
      usd: compare(readers.usd, false, 'usd'),
      tokens: compare(readers.tokens, false, 'tokens'),
      wallSeconds: compare(readers.wallSeconds, false),
    },
    axes: compareEach(axisReaders, true),
    process: compareEach(process, false),
    tools: compareEach(tools, false),
  };
}

export function comparisonReport(tested: TestedComparison, context: ComparisonContext): Comparison {
  const { unscored, axes, partialScores, family, sweep, kept } = context;
  const { armPair, chosen, doubted, conclusion } = tested;
  const { pairs } = chosen;
  const withLimits =
    doubted.find(({ doubts }) => doubts.every(({ kind }) => kind === 'limits')) ?? chosen;
  const margin = sweep.decided?.margin;
  const futile =
    conclusion === 'inconclusive' && stoppingDecisionFor(sweep, armPair)?.outcome === 'futile';
  const withinMargin = margin && !futile && isWithinMargin(tested, margin) ? margin : null;
  const nextLevel = armPair.look && sweep.looks ? levelIfExtended(sweep.looks) : ALPHA;
  const { arm, baseline, armOutcomes, baselineOutcomes, anytime } = armPair;
  const inputs = {
    outcomes: [armOutcomes, baselineOutcomes],
    settings: [
      unscored,
      axes,
      partialScores,
      namesOfReaders(context),
      anytime && !anytime.waitingFor,
    ],
  };
  const measures = kept.get(['measures', arm, baseline], inputs, () =>
    measuresOf(armPair, context),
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
    baseline,
    arm,
    tasks: pairs.length,
    baselineRate: meanOf(pairs, 'baseline'),
    armRate: meanOf(pairs, 'arm'),
    ...estimateOf(tested, family),
    p: chosen.p,
    pAdjusted: chosen.pAdjusted,
    method: chosen.method,
    anytime: anytime ? { ...anytime, withinMargin } : null,
    ...(armPair.look && { look: { ...armPair.look, withinMargin, futile } }),
    wins: countOf(disagreements, ({ difference }) => difference > 0),
    losses: countOf(disagreements, ({ difference }) => difference < 0),
    conclusion,
    withLimitsAsFailures: {
      difference: withLimits.difference,
      p: withLimits.p,
      pAdjusted: withLimits.pAdjusted,
    },
    doubts: doubtedResults(tested),
    nextStep: withinMargin || futile ? null : nextStepOf(tested, nextLevel / family),
    detectableDifference: isEarlyLook(armPair)
      ? null
      : detectableDifference(spreadOf(pairs), levelOf(armPair) / family),
    ...measures,
    disagreements,
  };
}
