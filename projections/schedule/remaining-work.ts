/**
 * Counts the remaining work of a sweep, and estimates its cost and duration from the runs so far.
 */
import { ORIGINAL_SCORING } from '../../ledgers/events/events.js';
import { getOrSet, groupBy } from '../base/collections.js';
import { mean, round, sum, sumKnown } from '../statistics/summary.js';
import { isFinal, isOwnCharge, type Charge, type Run, type Sweep } from '../sweep/sweep.js';
import { BUDGET_UNITS } from './budget-usage.js';
import { cellsToRun, countCellsToRun, countRunsAwaitingVerdict } from './queue.js';
import type { SchedulerState } from './scheduler-state.js';
import { runTree, type SummaryRule } from './summaries.js';
import { mergeByKey } from './summary-tree.js';

export interface RemainingWork {
  /** Cells still to run, including those in flight. */
  run: number;
  /** Finished runs that need only their verdict. */
  grade: number;
  /** The estimates are null until a finished run gives a value to extrapolate from. */
  usd: number | null;
  seconds: number | null;
}

/** What a cell of an arm is expected to take, or null while no finished run has shown that. */
export type CellEstimate = (arm: string) => number | null;

/** Expects of each arm the mean of its finished cells, or else the mean of all arms. */
function meanOfFinished({ cells }: Sweep, read: (run: Run) => number | null): CellEstimate {
  const meanOf = (runs: readonly Run[] = []) => {
    const known = runs.map(read).filter((value) => value !== null);
    return known.length > 0 ? mean(known) : null;
  };
  const done = cells.values().flatMap(({ run }) => (run && isFinal(run.end?.status) ? run : []));
  const [overallMean, runsByArm] = [meanOf(done), groupBy(done, ({ start }) => start.arm)];
  const means = new Map<string, number | null>();
  return (arm) => getOrSet(means, arm, () => meanOf(runsByArm.get(arm)) ?? overallMean);
}

/** What a cell is billed: its correction rounds, its judges and the attempts that failed too. */
export function estimateCellCost(
  sweep: Sweep,
  billed: (charge: Charge) => number | null,
): CellEstimate {
  const runsByCell = groupBy([...sweep.runs.values()], ({ cell }) => cell);
  // An interruption says nothing about the cells to come, and nor does the judge of another scoring.
  const recurringCharges = (run: Run) =>
    [...run.charges.values()].filter((charge) =>
      isOwnCharge(run, charge)
        ? run.end?.status !== 'interrupted'
        : (charge.scoring ?? ORIGINAL_SCORING) === sweep.scoring,
    );
  return meanOfFinished(sweep, (last) =>
    [...last.charges.values()].some(
      (charge) => isOwnCharge(last, charge) && billed(charge) !== null,
    )
      ? sumKnown((runsByCell.get(last.cell) ?? []).flatMap(recurringCharges).map(billed))
      : null,
  );
}

export function estimateTotal(cells: readonly { arm: string }[], estimate: CellEstimate) {
  const amounts = cells.map(({ arm }) => estimate(arm));
  return amounts.every((amount) => amount !== null) ? round(sum(amounts)) : null;
}

/** The concurrency of a runner for which only its workers limit how many runs go at once. */
export const NO_LIMIT = 1_000_000;

/** How many runs go at once on a fleet: the most that it has had, or else its limit, if it has one. */
function fleetParallelism({ fleet }: SchedulerState, concurrency: number): number | null {
  const runs = Math.min(fleet.peak || NO_LIMIT, concurrency);
  return runs < NO_LIMIT ? runs : null;
}

/** The wall seconds of the runs that finished their cells, by arm. */
const WALL_SECONDS: SummaryRule<Run, Map<string, { total: number; count: number }>> = {
  summarise(runs, { sweep }) {
    const timed = runs.filter(
      (run) =>
        isFinal(run.end?.status) &&
        typeof run.end?.wallSeconds === 'number' &&
        sweep.cells.get(run.start)?.run === run,
    );
    return new Map(
      [...groupBy(timed, ({ start }) => start.arm)].map(([arm, own]) => [
        arm,
        { total: sum(own.map(({ end }) => end?.wallSeconds ?? 0)), count: own.length },
      ]),
    );
  },
  merge: (parts) =>
    mergeByKey(
      parts,
      (part) => part,
      (a, b) => ({ total: a.total + b.total, count: a.count + b.count }),
    ),
};

/** Expects of each arm the mean of its finished cells, or else the mean of all arms. */
function estimateSeconds(state: SchedulerState, left: ReadonlyMap<string, number>): number | null {
  const byArm = runTree(state, WALL_SECONDS).summary;
  if (byArm.size === 0 && left.size > 0) return null;
  const overall = {
    total: sum([...byArm.values()].map(({ total }) => total)),
    count: sum([...byArm.values()].map(({ count }) => count)),
  };
  const seconds = [...left].map(([arm, cells]) => {
    const { total, count } = byArm.get(arm) ?? overall;
    return cells * (total / count);
  });
  return round(sum(seconds));
}

/** Cheap enough for every line of progress. `left` has the number of cells to run in each arm. */
export function estimateRemainingTime(
  state: SchedulerState,
  concurrency: number,
  isOnFleet = Boolean(state.runner?.data.fleet),
  left = countCellsToRun(state),
): Omit<RemainingWork, 'usd'> {
  const [run, seconds] = [sum([...left.values()]), estimateSeconds(state, left)];
  const parallelism = isOnFleet ? fleetParallelism(state, concurrency) : concurrency;
  return {
    run,
    grade: countRunsAwaitingVerdict(state),
    seconds: seconds && parallelism && round(seconds / Math.min(parallelism, run)),
  };
}

export function estimateRemainingWork(
  state: SchedulerState,
  concurrency: number,
  isOnFleet?: boolean,
  left = cellsToRun(state),
): RemainingWork {
  const byArm = groupBy(left, ({ arm }) => arm);
  const counts = new Map([...byArm].map(([arm, cells]) => [arm, cells.length]));
  const { run, grade, seconds } = estimateRemainingTime(state, concurrency, isOnFleet, counts);
  const usd = estimateTotal(left, estimateCellCost(state.sweep, BUDGET_UNITS.usd.billed));
  return { run, grade, usd, seconds };
}
