/** Why each arm's runs failed, and the tasks that every arm passes or fails. */
import { compareText, countOf, groupBy } from './base/collections.js';
import type { ReplayPosition } from './base/projection.js';
import { AnalysisSet, type AnalysisOptions } from './report/analysis-set.js';
import { unscoredKind, type FailedCell } from './report/causes.js';
import { knownValues, resultReader, type CellOutcome } from './report/outcomes.js';
import {
  compareRanks,
  outcomesOf,
  rankCauses,
  referenceOf,
  summaryOf,
  type Cause,
  type CauseInArm,
  type CauseSummary,
} from './report/rank-causes.js';
import { requireValidBasis } from './report/report.js';
import type { Report } from './report/types.js';
import { sweepProjection } from './sweep/fold-sweep.js';
import { progressOf } from './sweep/progress.js';
import { hitLimit } from './sweep/sweep.js';

export type FailuresOptions = Omit<AnalysisOptions, 'outcome'>;

export interface ArmFailures {
  arm: string;
  /** The arm that its causes are ranked against. Null if there is no other. */
  against: string | null;
  /** Cells, as the report counts them. */
  passed: number;
  failed: number;
  unscored: number;
  /** The failed cells for which the ledger shows no cause. */
  unexplained: number;
  /** The causes that the arm has, ranked. A cell can have several. */
  causes: (Cause & Omit<CauseInArm, 'arm'>)[];
  /** The tasks that it passed with one seed and failed with another. */
  seedsDisagree: string[];
}

export interface TaskLists {
  /** Every arm that has the task has failed it or reached a limit, and no run has passed. */
  neverPassed: string[];
  /** Every arm that has the task has passed it, and no run has ended otherwise by its own fault. */
  alwaysPassed: string[];
  /** The tasks whose seeds disagree in any arm. */
  seedsDisagree: string[];
}

type ReportScope = Pick<
  Report,
  'head' | 'name' | 'scoring' | 'outcome' | 'unscored' | 'where' | 'baseline' | 'progress'
>;

export interface Failures extends ReportScope, TaskLists {
  /** All the ledger's scorings. */
  scorings: string[];
  arms: ArmFailures[];
  causes: CauseSummary[];
  /** For how many failed cells the ledger lacks what would show a cause of this kind. */
  unknown: Record<'no-change' | 'broke-tests' | 'false-claim' | 'check', number>;
}

const hasPassed = ({ verdict }: CellOutcome) => verdict?.pass === true;
const hasFailed = ({ verdict }: CellOutcome) => verdict?.pass === false;

function tasksWithMixedSeeds(set: AnalysisSet, arm: string): string[] {
  const read = resultReader({ ...set.basis, outcome: 'pass' });
  return [...set.outcomesByArm()(arm)]
    .filter(([, seeds]) => new Set(knownValues(seeds, read)).size > 1)
    .map(([task]) => task);
}

export function tasksByAgreement(set: AnalysisSet): TaskLists {
  const countsUnscored = set.basis.unscored === 'fail';
  // A refused or ungraded run says nothing of its task.
  const hasResult = ({ verdict, end }: CellOutcome) =>
    verdict !== null || hitLimit(end.status) || countsUnscored;
  const lists: TaskLists = { neverPassed: [], alwaysPassed: [], seedsDisagree: [] };
  for (const [task, cells] of groupBy(set.cells, ({ task }) => task)) {
    const byArm = [...new Set(cells.map(({ arm }) => arm))].map(
      (arm) => set.outcomesByArm()(arm).get(task) ?? [],
    );
    if (!byArm.every((seeds) => seeds.some(hasResult))) continue;
    const results = byArm.flat().filter((each) => hasResult(each) || unscoredKind(each));
    if (results.every(hasPassed)) lists.alwaysPassed.push(task);
    else if (!results.some(hasPassed)) lists.neverPassed.push(task);
  }
  const mixed = new Set(set.arms.flatMap((arm) => tasksWithMixedSeeds(set, arm)));
  return {
    neverPassed: lists.neverPassed.sort(compareText),
    alwaysPassed: lists.alwaysPassed.sort(compareText),
    seedsDisagree: [...mixed].sort(compareText),
  };
}

function armFailures(
  set: AnalysisSet,
  { causes, unexplained }: ReturnType<typeof rankCauses>,
  arm: string,
): ArmFailures {
  const outcomes = outcomesOf(set, arm);
  const own = causes.flatMap(({ kind, label, checks, arms }) =>
    arms
      .filter((each) => each.arm === arm && each.cells)
      .map(({ arm: _, rank, ...figures }) => ({
        rank,
        cause: { kind, label, checks, ...figures },
      })),
  );
  const ranked = own.sort((a, b) => compareRanks(a.rank, b.rank)).map(({ cause }) => cause);
  return {
    arm,
    against: referenceOf(set, arm),
    passed: countOf(outcomes, hasPassed),
    failed: countOf(outcomes, hasFailed),
    unscored: countOf(outcomes, ({ verdict }) => verdict === null),
    unexplained: countOf(unexplained, (outcome) => outcome.arm === arm),
    causes: ranked,
    seedsDisagree: tasksWithMixedSeeds(set, arm),
  };
}

function failuresOf(set: AnalysisSet, { head }: ReplayPosition): Failures {
  const ranking = rankCauses(set);
  const lacking = (key: keyof FailedCell) =>
    countOf(ranking.failures, (failure) => failure[key] === undefined);
  return {
    head,
    name: set.sweep.plan.name ?? null,
    scoring: set.scoring,
    scorings: [...set.sweep.scorings],
    ...set.basis,
    where: [...set.where],
    baseline: set.baseline,
    progress: progressOf(set.cells),
    arms: set.arms.map((arm) => armFailures(set, ranking, arm)),
    causes: ranking.causes.map(summaryOf),
    unknown: {
      'no-change': lacking('changedNothing'),
      'broke-tests': lacking('brokenTests'),
      'false-claim': lacking('claimsSuccess'),
      check: lacking('failedChecks'),
    },
    ...tasksByAgreement(set),
  };
}

export function failures(options: FailuresOptions = {}) {
  requireValidBasis(options);
  return sweepProjection((sweep, position) =>
    failuresOf(new AnalysisSet(sweep, options), position),
  );
}
