/** The work that the planned cells still need. */
import { sum } from '../statistics/summary.js';
import { givenVerdictOf } from '../sweep/amendments.js';
import { runUnderScoring } from '../sweep/scoring-view.js';
import { isGradable, needsRun, verdictOf, type Cell, type Run } from '../sweep/sweep.js';
import type { SchedulerState } from './scheduler-state.js';
import { queueTree, type SummaryRule } from './summaries.js';
import { add, mergeByKey } from './summary-tree.js';

function isLeft({ sweep }: SchedulerState, cell: Cell): boolean {
  return needsRun(cell.run, sweep.scoring) && !givenVerdictOf(sweep, cell);
}

/** Whether the cell is left, and the latest runner may try it again. */
function isDue(state: SchedulerState, cell: Cell): boolean {
  const { retriesUsed, runner } = state;
  return isLeft(state, cell) && (retriesUsed.get(cell) ?? 0) <= (runner?.data.retries ?? 0);
}

function runAwaitingVerdict({ gradedTasks, sweep }: SchedulerState, cell: Cell): Run | null {
  const run = cell.run && runUnderScoring(cell.run, sweep.scoring);
  const isUngraded = isGradable(run) && !verdictOf(run, sweep.scoring) && !run?.abandoned;
  return isUngraded && gradedTasks.has(cell.task) && !givenVerdictOf(sweep, cell) ? cell.run : null;
}

/** Whether the latest runner may try to grade the run again. */
function mayGrade({ retriesUsed, runner, sweep }: SchedulerState, run: Run): boolean {
  const retries = runner?.data.grading.retries ?? 0;
  return !run.ungradableIn?.has(sweep.scoring) && (retriesUsed.get(run) ?? 0) <= retries;
}

interface QueueSummary {
  /** How many cells each arm has left, if it has any. */
  left: Map<string, number>;
  /** For each arm that has a due cell, the fewest failures of any such cell. */
  fewestFailures: Map<string, number>;
  awaitingVerdict: number;
  hasRunToGrade: boolean;
}

const QUEUE_SUMMARY: SummaryRule<Cell, QueueSummary> = {
  summarise(cells, state) {
    const [left, fewestFailures] = [new Map<string, number>(), new Map<string, number>()];
    for (const cell of cells.filter((each) => isLeft(state, each))) {
      const { arm, failures } = cell;
      left.set(arm, (left.get(arm) ?? 0) + 1);
      if (!isDue(state, cell)) continue;
      fewestFailures.set(arm, Math.min(failures, fewestFailures.get(arm) ?? failures));
    }
    const runs = cells.map((cell) => runAwaitingVerdict(state, cell)).filter((run) => run !== null);
    const hasRunToGrade = runs.some((run) => mayGrade(state, run));
    return { left, fewestFailures, awaitingVerdict: runs.length, hasRunToGrade };
  },
  merge: (parts) => ({
    left: mergeByKey(parts, ({ left }) => left, add),
    fewestFailures: mergeByKey(parts, ({ fewestFailures }) => fewestFailures, Math.min),
    awaitingVerdict: sum(parts.map(({ awaitingVerdict }) => awaitingVerdict)),
    hasRunToGrade: parts.some(({ hasRunToGrade }) => hasRunToGrade),
  }),
};

const treeOf = (state: SchedulerState) => queueTree(state, QUEUE_SUMMARY);

/** The planned cells that still need a run, those in flight included. */
export function cellsLeft(state: SchedulerState): Cell[] {
  return state.queue.filter((cell) => isLeft(state, cell));
}

export function countCellsLeft(state: SchedulerState): number {
  return sum([...treeOf(state).summary.left.values()]);
}

export function someCellLeft(state: SchedulerState, matches: (cell: Cell) => boolean): boolean {
  for (const cell of treeOf(state).search(({ left }) => left.size > 0)) {
    if (isLeft(state, cell) && matches(cell)) return true;
  }
  return false;
}

/** The cells left that the latest runner means to run: all but those of its retired arms. */
export function cellsToRun(state: SchedulerState): Cell[] {
  return cellsLeft(state).filter(({ arm }) => !state.retiredArms.includes(arm));
}

/** How many of those each arm has. */
export function countCellsToRun(state: SchedulerState): Map<string, number> {
  const { left } = treeOf(state).summary;
  return new Map([...left].filter(([arm]) => !state.retiredArms.includes(arm)));
}

/** The arms that have a cell which could start, in the order of the first such cell of each. */
export function armsWithDueCells(state: SchedulerState, busy: ReadonlySet<Cell>): string[] {
  const tree = treeOf(state);
  const unseen = new Set(tree.summary.fewestFailures.keys());
  for (const arm of state.retiredArms) unseen.delete(arm);
  const arms: string[] = [];
  const hasUnseenArm = ({ fewestFailures }: QueueSummary) =>
    [...fewestFailures.keys()].some((arm) => unseen.has(arm));
  for (const cell of tree.search(hasUnseenArm)) {
    if (unseen.has(cell.arm) && !busy.has(cell) && isDue(state, cell)) {
      unseen.delete(cell.arm);
      arms.push(cell.arm);
    }
  }
  return arms;
}

/**
 * The first cell of these arms that could start. With `failedLast`, it is the first among those that
 * have failed least often.
 */
export function nextDueCell(
  state: SchedulerState,
  arms: ReadonlySet<string>,
  busy: ReadonlySet<Cell>,
  failedLast: boolean,
): Cell | undefined {
  let next: Cell | undefined;
  const isBetter = (arm: string, failures: number) =>
    arms.has(arm) && failures < (next?.failures ?? Infinity);
  const hasBetter = ({ fewestFailures }: QueueSummary) =>
    [...fewestFailures].some(([arm, failures]) => isBetter(arm, failures));
  for (const cell of treeOf(state).search(hasBetter)) {
    if (!isBetter(cell.arm, cell.failures) || busy.has(cell) || !isDue(state, cell)) continue;
    next = cell;
    if (!failedLast || cell.failures === 0) break;
  }
  return next;
}

/** The completed runs that still need a verdict. */
export function runsAwaitingVerdict(state: SchedulerState): Run[] {
  return state.queue.map((cell) => runAwaitingVerdict(state, cell)).filter((run) => run !== null);
}

export function countRunsAwaitingVerdict(state: SchedulerState): number {
  return treeOf(state).summary.awaitingVerdict;
}

export function nextRunToGrade(state: SchedulerState, busy: ReadonlySet<Run>): Run | undefined {
  for (const cell of treeOf(state).search(({ hasRunToGrade }) => hasRunToGrade)) {
    const run = runAwaitingVerdict(state, cell);
    if (run && !busy.has(run) && mayGrade(state, run)) return run;
  }
  return undefined;
}
