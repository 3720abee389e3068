/** Whether a candidate beats the baseline on tasks that played no part in choosing it. */
import { formatList, formatPValue, plural } from '../base/format.js';
import { ALPHA } from '../statistics/paired.js';
import { round } from '../statistics/summary.js';
import { BASELINE, commitOf, type Loop } from '../sweep/loop-state.js';
import { cellName, verdictOf, type Sweep } from '../sweep/sweep.js';
import { pairedFigures, type PairedFigures } from './paired.js';
import { cellGridOf, tallyOf } from './tally.js';

export interface Certification {
  candidate: string;
  commit: string;
  baseCommit: string;
  /** The number of this holdout trial, from 1. `pAdjusted` is `p` multiplied by this number. */
  trial: number;
  certified: boolean;
  reason: string;
  tasks: number;
  seeds: number;
  resolved: number;
  baselineResolved: number;
  /** The cells, on either side, that have no verdict. */
  inconclusive: string[];
  /** Null until every cell has a verdict, since looking at partial results would bias the test. */
  comparison: PairedFigures | null;
}

function reasonFor(inconclusive: readonly string[], figures: PairedFigures | undefined): string {
  if (!figures) {
    return `${plural(inconclusive.length, 'cell has', 'cells have')} no verdict: ${formatList(inconclusive, 3)}`;
  }
  const test = `it wins ${plural(figures.wins, 'task')} and loses ${figures.losses}, adjusted p = ${formatPValue(figures.pAdjusted ?? 1)}`;
  return figures.conclusion === 'inconclusive' ? `${test}, which may be noise` : test;
}

function buildCertification(
  sweep: Sweep,
  scoring: string,
  loop: Loop,
  { arm, tasks, seeds }: Loop['holdouts'][number],
  trial: number,
): Certification {
  const grid = cellGridOf(tasks, seeds);
  const [candidateTally, baseline] = [
    tallyOf(sweep, scoring, arm, grid),
    tallyOf(sweep, scoring, BASELINE, grid),
  ];
  const inconclusive = [candidateTally, baseline].flatMap((side) =>
    side.cells
      .filter(({ run }) => !verdictOf(run, scoring))
      .map((cell) => cellName({ ...cell, arm: side.arm })),
  );
  const [figures] =
    inconclusive.length === 0 ? pairedFigures(sweep, [[candidateTally, baseline]], scoring) : [];
  if (figures) {
    figures.pAdjusted = round(Math.min(1, (figures.p ?? 1) * trial));
    if (figures.pAdjusted >= ALPHA) figures.conclusion = 'inconclusive';
  }
  return {
    candidate: arm,
    commit: commitOf(loop, arm),
    baseCommit: loop.plan.base.commit,
    trial,
    certified: figures?.conclusion === 'better',
    reason: reasonFor(inconclusive, figures),
    tasks: tasks.length,
    seeds,
    resolved: candidateTally.resolved.length,
    baselineResolved: baseline.resolved.length,
    inconclusive,
    comparison: figures ?? null,
  };
}

export function certificationsOf(sweep: Sweep, scoring: string): Certification[] {
  const { loop } = sweep;
  return (
    loop?.holdouts.map((each, index) =>
      buildCertification(sweep, scoring, loop, each, index + 1),
    ) ?? []
  );
}
