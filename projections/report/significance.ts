/** Tests a family of comparisons for a difference in pass rate or score, and draws a conclusion for each. */
import { zip } from 'es-toolkit';
import { getOrSet } from '../base/collections.js';
import { anytimeInterval, anytimeP } from '../statistics/betting.js';
import { differenceOf, pairedTest, type Samples } from '../statistics/paired-test.js';
import { ALPHA, concludedEstimate, holm } from '../statistics/paired.js';
import { mean, round, roundDifference, sum, type Interval } from '../statistics/summary.js';
import { DOUBT_COMBINATIONS, doubtsAbout, isDoubted, underDoubts, type Doubt } from './doubts.js';
import { KeptStatistics } from './kept-statistics.js';
import { isEarlyLook } from './looks.js';
import {
  listOutcomes,
  resultReader,
  taskPairsOf,
  type ArmOutcomes,
  type Basis,
  type CellOutcome,
  type MetricReader,
  type TaskPair,
} from './outcomes.js';
import type { AnytimeScope, Comparison, Conclusion, Look } from './types.js';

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
  /** Present if the outcomes are those of a planned look, which has only a part of the 5% level. */
  look?: Pick<Look, 'seeds' | 'of' | 'level'>;
}

export interface Analysis {
  pairs: TaskPair[];
  difference: number | null;
  p: number | null;
  pAdjusted: number | null;
  method: Comparison['method'];
  /** Set only at an early look: the differences that it cannot rule out. */
  interval?: Interval;
}

export interface DoubtedAnalysis extends Analysis {
  doubts: readonly Doubt[];
}

export interface TestedComparison {
  armPair: ArmPair;
  /** The analysis that was asked for. */
  chosen: Analysis;
  /** The same analysis under each combination of doubts that bears on these arms. */
  doubted: DoubtedAnalysis[];
  conclusion: Conclusion;
}

/** The outcomes of both arms, or those of them that match. */
export function outcomesIn(
  { armOutcomes, baselineOutcomes }: ArmPair,
  matches?: (outcome: CellOutcome) => unknown,
): CellOutcome[] {
  return listOutcomes(armOutcomes, matches).concat(listOutcomes(baselineOutcomes, matches));
}

/** One trial against twenty is as lopsided as one seed against twenty, so the test has to know. */
function withTrials(pair: TaskPair, { armOutcomes, baselineOutcomes }: ArmPair): Samples {
  const [arm = [], baseline = []] = [armOutcomes.get(pair.task), baselineOutcomes.get(pair.task)];
  const hasTrials = ({ verdict }: CellOutcome) => verdict?.scoreOnly && verdict.trials;
  if (!arm.some(hasTrials) && !baseline.some(hasTrials)) return pair;
  const trialsOf = (cells: CellOutcome[]) => sum(cells.map(({ verdict }) => verdict?.trials ?? 1));
  return { ...pair, trials: [trialsOf(arm), trialsOf(baseline)] };
}

/** The chance of a false winner that the whole family may take at this look. */
export function levelOf({ look }: ArmPair): number {
  return look?.level ?? ALPHA;
}

/**
 * A look's p-value is scaled by its part of the 5% level, so that every p is compared with 0.05. At an
 * early look each comparison in the family gets an equal share, so that its decision does not depend
 * on comparisons that go on.
 */
function analyse(armPair: ArmPair, read: MetricReader, family: number): Analysis {
  const pairs = taskPairsOf(armPair.baselineOutcomes, armPair.armOutcomes, read);
  if (pairs.length === 0) {
    const method = armPair.anytime ? 'anytime-valid' : 'exact';
    return { pairs, difference: null, p: null, pAdjusted: null, method };
  }
  const differences = pairs.map(differenceOf);
  const difference = roundDifference(mean(differences));
  const { p: ownP, method } = armPair.anytime
    ? { p: anytimeP(differences), method: 'anytime-valid' as const }
    : pairedTest(
        pairs.map((pair) => withTrials(pair, armPair)),
        differences,
      );
  const level = levelOf(armPair);
  const p = armPair.look ? round(Math.min(1, (ownP * ALPHA) / level)) : ownP;
  if (!isEarlyLook(armPair)) return { pairs, difference, pAdjusted: null, p, method };
  const interval = armPair.anytime
    ? anytimeInterval(differences, level / family)
    : (concludedEstimate(differences, 0, level / family).interval ?? undefined);
  return { pairs, difference, p, pAdjusted: round(Math.min(1, p * family)), method, interval };
}

function withHolmCorrection(family: readonly Analysis[]): Analysis[] {
  const adjusted = holm(family.map(({ p }) => p));
  return family.map((each, index) => ({
    ...each,
    pAdjusted: each.pAdjusted ?? adjusted[index] ?? null,
  }));
}

/** What this analysis alone would conclude. */
export function conclusionOfAnalysis({ pAdjusted, difference }: Analysis): Conclusion {
  if (pAdjusted === null || pAdjusted >= ALPHA || !difference) return 'inconclusive';
  return difference > 0 ? 'better' : 'worse';
}

/** Analyses a pair of arms under any doubts. Doubts that change none of its cells cost no work. */
function analyserFor(armPair: ArmPair, read: MetricReader, family: number) {
  const relevant = doubtsAbout(outcomesIn(armPair, isDoubted), read);
  const analyses = new Map<string, Analysis>();
  return {
    bearsOn: (doubts: readonly Doubt[]) => doubts.every((doubt) => relevant.has(doubt)),
    analyse(given: readonly Doubt[]): Analysis {
      const doubts = given.filter((doubt) => relevant.has(doubt));
      return getOrSet(analyses, doubts.map(({ kind }) => kind).join(), () =>
        analyse(armPair, doubts.length > 0 ? underDoubts(read, doubts) : read, family),
      );
    },
  };
}

/** Comparisons at an early look can be tested apart from the rest of their family, given its size. */
export function testComparisons(
  armPairs: readonly ArmPair[],
  basis: Basis,
  { familySize = armPairs.length, kept = new KeptStatistics() } = {},
): TestedComparison[] {
  const analysers = armPairs.map((each) =>
    kept.get(
      ['test', each.arm, each.baseline, basis.unscored],
      {
        outcomes: [each.armOutcomes, each.baselineOutcomes],
        settings: [basis.outcome, familySize, Boolean(each.anytime), each.look],
      },
      () => analyserFor(each, resultReader(basis), familySize),
    ),
  );
  const analyseFamily = (doubts: readonly Doubt[]) =>
    withHolmCorrection(analysers.map((each) => each.analyse(doubts)));
  const underEach = DOUBT_COMBINATIONS.map((doubts) => ({ doubts, family: analyseFamily(doubts) }));

  return zip(armPairs, analysers, analyseFamily([])).map(
    ([armPair, { bearsOn }, chosen], index) => {
      const claim = conclusionOfAnalysis(chosen);
      const all = underEach.flatMap(({ doubts, family }) => {
        const analysis = family[index];
        return analysis ? { ...analysis, doubts } : [];
      });
      // A doubt about other arms can undo a conclusion too, through the correction that they share.
      const undoing =
        claim === 'inconclusive'
          ? undefined
          : all.find((each) => conclusionOfAnalysis(each) !== claim);
      const doubted = all.filter((each) => each === undoing || bearsOn(each.doubts));
      return { armPair, chosen, doubted, conclusion: undoing ? 'inconclusive' : claim };
    },
  );
}

/** Whether an early look's interval lies within ±`margin`, also under every doubt. */
export function isWithinMargin({ chosen, doubted }: TestedComparison, margin: number): boolean {
  return [chosen, ...doubted].every(({ interval }) =>
    interval?.every((end) => Math.abs(end) <= margin),
  );
}
