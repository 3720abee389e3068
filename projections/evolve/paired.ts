/** The report's paired statistics, for arms that have been tallied on the same cells. */
import { comparisonReport } from '../report/comparison.js';
import { weighedOutcomesOf } from '../report/doubts.js';
import { KeptStatistics } from '../report/kept-statistics.js';
import { groupOutcomesByArm } from '../report/outcomes.js';
import { testComparisons } from '../report/significance.js';
import type { Comparison } from '../report/types.js';
import type { Sweep } from '../sweep/sweep.js';
import type { Tally } from './tally.js';

const FIGURES = [
  'tasks',
  'difference',
  'standardError',
  'interval',
  'p',
  'pAdjusted',
  'method',
  'wins',
  'losses',
  'conclusion',
] as const;

export type PairedFigures = Pick<Comparison, (typeof FIGURES)[number]>;

/** The pairs form one family, which gets one correction for multiple comparisons. */
export function pairedFigures(
  sweep: Sweep,
  pairs: readonly (readonly [own: Tally, other: Tally])[],
  scoring: string,
): PairedFigures[] {
  const outcomes = ({ arm, cells }: Tally) =>
    groupOutcomesByArm(
      weighedOutcomesOf(
        sweep,
        cells.flatMap(({ run }) => run?.cell ?? []),
        scoring,
      ),
    )(arm);
  const armPairs = pairs.map(([own, other]) => ({
    arm: own.arm,
    baseline: other.arm,
    armOutcomes: outcomes(own),
    baselineOutcomes: outcomes(other),
  }));
  const context = {
    axes: [],
    process: [],
    tools: [],
    partialScores: false,
    sweep: { decided: null, looks: null },
    kept: new KeptStatistics(),
  };
  return testComparisons(armPairs, { outcome: 'pass', unscored: 'exclude' }).map((judged) => {
    const all = comparisonReport(judged, { ...context, unscored: 'exclude', family: pairs.length });
    return Object.fromEntries(FIGURES.map((name) => [name, all[name]])) as PairedFigures;
  });
}
