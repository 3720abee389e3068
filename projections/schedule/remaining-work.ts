/**
 * Counts the remaining work of a sweep, and estimates its cost and duration from the runs so far.
 */
import { groupBy } from '../base/collections.js';
import { mean, round } from '../statistics/summary.js';
import { agentSpend } from '../sweep/spend.js';
import { isFinal, type Cell, type Run } from '../sweep/sweep.js';
import { cellsLeft, runsAwaitingVerdict, type SchedulerState } from './scheduler-state.js';

export interface RemainingWork {
  /** Cells still to run, including those in flight. */
  run: number;
  /** Finished runs that need only their verdict. */
  grade: number;
  /** The estimates are null until a finished run gives a value to extrapolate from. */
  usd: number | null;
  seconds: number | null;
}

/**
 * Counts each remaining cell at its arm's mean, or at the mean of all arms if its arm has no data.
 */
function estimateTotal(
  left: readonly Cell[],
  done: readonly Run[],
  read: (run: Run) => number | null,
) {
  const meanOf = (runs: readonly Run[] = []) => {
    const known = runs.map(read).filter((value) => value !== null);
    return known.length > 0 ? mean(known) : null;
  };
  const [overallMean, runsByArm] = [meanOf(done), groupBy(done, ({ start }) => start.arm)];
  if (overallMean === null) return left.length === 0 ? 0 : null;
  let total = 0;
  for (const [arm, cells] of groupBy(left, (cell) => cell.arm)) {
    total += cells.length * (meanOf(runsByArm.get(arm)) ?? overallMean);
  }
  return round(total);
}

export function estimateRemainingWork(state: SchedulerState, concurrency: number): RemainingWork {
  const left = cellsLeft(state);
  const done = [...state.sweep.cells.values()].flatMap(({ run }) =>
    run && isFinal(run.end?.status) ? run : [],
  );
  const seconds = estimateTotal(left, done, ({ end }) => end?.wallSeconds ?? null);
  const parallelism = state.runner?.data.fleet ? state.fleet.peak || 1 : concurrency;
  return {
    run: left.length,
    grade: runsAwaitingVerdict(state).length,
    usd: estimateTotal(left, done, (run) => agentSpend(run).usd),
    seconds: seconds && round(seconds / Math.min(parallelism, left.length)),
  };
}
