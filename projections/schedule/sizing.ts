/** What a planned sweep can detect, what it will cost, and how much of it the budget pays for. */
import { maxBy, minBy, range } from 'es-toolkit';
import { badInput } from '../../ledgers/errors.js';
import { groupBy, unique } from '../base/collections.js';
import { AnalysisSet } from '../report/analysis-set.js';
import { armPairsOf } from '../report/arm-pairs.js';
import { resultReader, taskPairsOf } from '../report/outcomes.js';
import { ALPHA, tasksNeeded } from '../statistics/paired.js';
import {
  assumedSpread,
  detectableDifference,
  expectedSpread,
  tasksToDetect,
  type TaskSpread,
} from '../statistics/power.js';
import { round } from '../statistics/summary.js';
import { tasksAfterPilot } from '../sweep/settled-prefix.js';
import { needsRun, type Cell } from '../sweep/sweep.js';
import { BUDGET_UNITS, budgetUsageOf, type Reservation } from './budget-usage.js';
import { estimateCellCost, estimateTotal, type CellEstimate } from './remaining-work.js';
import { cellsToRun } from './queue.js';
import type { SchedulerState } from './scheduler-state.js';

/** One task has no spread to measure. */
const MIN_MEASURED_TASKS = 2;

export interface Power {
  /** The graded tasks of the whole sweep, also those that follow a pilot. */
  tasks: number;
  seeds: number;
  comparisons: number;
  /** With fewer tasks than this, no result is significant. */
  minimumTasks: number;
  /** The tasks whose results show the noise. With 0, typical noise is assumed. */
  measuredTasks: number;
  /** The smallest true difference that every comparison finds 80% of the time. */
  detectableDifference: number | null;
  /** What the whole sweep still costs. */
  usd: number | null;
  /** The difference that was asked about, the tasks in all that find it, and what those still cost. */
  detect: number | null;
  tasksNeeded: number | null;
  usdNeeded: number | null;
}

/** What is left of the budget that runs out first. */
export interface Affordable {
  unit: keyof Reservation;
  left: number;
  /** `cap` if no run has shown its cost, so that each is counted at `budget.usdPerRun`. */
  basis: 'runs' | 'cap';
  /** The further runs that it pays for. */
  runs: number;
  /** The whole tasks that it pays for, with those that are done. It may be more than are planned. */
  tasks: number;
  /** The seeds that those tasks get. It is fewer than planned if the sweep runs seed by seed. */
  seeds: number;
  detectableDifference: number | null;
}

export interface Size {
  power: Power;
  affordable: Affordable | null;
}

type PlannedCell = Pick<Cell, 'arm' | 'seed'>;

/** The work that a sweep has left, task by task, and the cells that one more task would have. */
interface Workload {
  tasksDone: number;
  tasksLeft: PlannedCell[][];
  newTask: PlannedCell[];
}

function workloadOf({ cells, sweep }: AnalysisSet, seeds: number): Workload {
  const byTask = groupBy(cells, ({ task }) => task);
  const left = unique([...sweep.order, ...byTask.keys()])
    .filter((task) => byTask.has(task))
    .map((task) => byTask.get(task)?.filter(({ run }) => needsRun(run, sweep.scoring)) ?? []);
  const tasksLeft = left.filter((each) => each.length > 0);
  return {
    tasksDone: left.length - tasksLeft.length,
    tasksLeft,
    newTask: [...sweep.arms].flatMap((arm) => range(seeds).map((seed) => ({ arm, seed }))),
  };
}

/** What it still costs to have this many tasks done. */
function costOfTasks(count: number, work: Workload, estimate: CellEstimate): number | null {
  const more = Math.max(0, count - work.tasksDone);
  const planned = estimateTotal(work.tasksLeft.slice(0, more).flat(), estimate);
  const added = Math.max(0, more - work.tasksLeft.length);
  const perTask = added === 0 ? 0 : estimateTotal(work.newTask, estimate);
  return planned === null || perTask === null ? null : round(planned + added * perTask);
}

/** Null if the budget has no such limit, or if nothing says what a run takes of it. */
function affordableIn(state: SchedulerState, work: Workload, unit: keyof Reservation) {
  const limit = state.plan?.budget?.[unit];
  if (typeof limit !== 'number') return null;
  const { committed, expected } = budgetUsageOf(state, BUDGET_UNITS[unit]);
  const measured = estimateCellCost(state.sweep, BUDGET_UNITS[unit].billed);
  const estimate = (arm: string) => measured(arm) ?? expected(arm);
  const perTask = estimateTotal(work.newTask, estimate);
  if (!perTask) return null;

  const left = Math.max(0, round(limit - committed));
  let [rest, runs, tasks] = [left, 0, work.tasksDone];
  // A run starts only if its reservation fits, which is usually more than it then costs.
  const paysFor = ({ arm }: { arm: string }) => {
    if (rest <= 0 || rest < (expected(arm) ?? 0)) return false;
    rest = round(rest - (estimate(arm) ?? 0));
    runs++;
    return true;
  };
  const paysForTask = (cells: readonly { arm: string }[]) => cells.every(paysFor) && ++tasks > 0;
  if (work.tasksLeft.every(paysForTask)) {
    // Most further tasks are counted at once, since a large budget may pay for millions.
    const reserve = Math.max(...unique(work.newTask.map(({ arm }) => expected(arm) ?? 0)));
    const certain = Math.max(0, Math.floor((rest - reserve) / perTask));
    [rest, tasks] = [round(rest - certain * perTask), tasks + certain];
    runs += certain * work.newTask.length;
    while (paysForTask(work.newTask));
  }
  const basis = estimateTotal(work.newTask, measured) === null ? 'cap' : 'runs';
  return { unit, left, basis, runs, tasks } as const;
}

/** What the budget that runs out first pays for. */
function affordableOf(state: SchedulerState, work: Workload) {
  return minBy(
    (['usd', 'tokens'] as const).flatMap((unit) => affordableIn(state, work, unit) ?? []),
    ({ runs }) => runs,
  );
}

/**
 * A sweep that runs seed by seed spreads its budget over all tasks. Returns how far it gets, with
 * the level of the last look that it reaches, or undefined if the sweep runs otherwise or finishes.
 */
function affordableSeeds(state: SchedulerState, work: Workload, later: number) {
  const looks = state.sweep.looks?.afterSeeds ?? [];
  if (looks.length < 2) return undefined;
  const tasks = [
    ...range(work.tasksDone).map(() => []),
    ...work.tasksLeft,
    ...range(later).map(() => work.newTask),
  ];
  const steps = looks.flatMap(({ seeds }, index) => {
    const first = looks[index - 1]?.seeds ?? 0;
    return tasks.map((cells) => cells.filter(({ seed }) => seed >= first && seed < seeds));
  });
  const paid = affordableOf(state, { ...work, tasksDone: 0, tasksLeft: steps });
  if (!paid || paid.tasks >= steps.length) return undefined;
  const look = looks[Math.floor(paid.tasks / tasks.length) - 1];
  const seeds = (look ?? looks[0])?.seeds ?? 1;
  return { ...paid, tasks: Math.min(paid.tasks, tasks.length), seeds, level: look?.level };
}

/** The spread of each comparison, from its results so far. */
function spreadsOf(set: AnalysisSet, seeds: number): TaskSpread[] {
  return armPairsOf(set.pairs, set.outcomesByArm()).map(({ baselineOutcomes, armOutcomes }) => {
    const pairs = taskPairsOf(baselineOutcomes, armOutcomes, resultReader(set.basis));
    return pairs.length < MIN_MEASURED_TASKS ? assumedSpread(seeds) : expectedSpread(pairs, seeds);
  });
}

/** `state` has the plan applied. `detect` is a difference to find the number of tasks for. */
export function sizeSweep(state: SchedulerState, detect?: number): Size {
  const set = new AnalysisSet(state.sweep, {});
  const { sweep, cells, family } = set;
  const seeds = state.plan?.seeds ?? 1;
  const work = workloadOf(set, seeds);
  const isScored = ({ task, run }: Cell) => sweep.tasks.get(task)?.isGraded || run?.verdicts.size;
  const graded = unique(cells.filter(isScored).map(({ task }) => task)).length;
  const later = tasksAfterPilot(sweep);

  const lastLevel = sweep.looks?.afterSeeds.at(-1)?.level ?? ALPHA;
  const alphaOf = (level: number) => level / Math.max(1, family);
  const alpha = alphaOf(lastLevel);
  const spreadsWith = (count: number) => (graded > 0 ? spreadsOf(set, count) : []);
  const spreads = spreadsWith(seeds);
  const detectableWith = (tasks: number, ofTasks = spreads, level = lastLevel) =>
    maxBy(
      ofTasks.map((spread) => detectableDifference({ ...spread, tasks }, alphaOf(level))),
      (difference) => difference ?? Infinity,
    ) ?? null;
  const needed =
    detect === undefined || spreads.length === 0
      ? null
      : Math.max(...spreads.map((spread) => tasksToDetect(spread, detect, alpha)));
  const cellUsd = estimateCellCost(state.sweep, BUDGET_UNITS.usd.billed);

  function affordable(): Affordable | null {
    const bySeed = affordableSeeds(state, work, later);
    if (bySeed) {
      const { level, ...paid } = bySeed;
      const detectable = level ? detectableWith(paid.tasks, spreadsWith(paid.seeds), level) : null;
      return { ...paid, detectableDifference: detectable };
    }
    const paid = affordableOf(state, work);
    return paid ? { ...paid, seeds, detectableDifference: detectableWith(paid.tasks) } : null;
  }
  return {
    power: {
      tasks: graded + later,
      seeds,
      comparisons: spreads.length > 0 ? family : 0,
      minimumTasks: tasksNeeded(alpha),
      measuredTasks: minBy(spreads, ({ tasks }) => tasks)?.tasks ?? 0,
      detectableDifference: detectableWith(graded + later),
      usd: costOfTasks(work.tasksDone + work.tasksLeft.length + later, work, cellUsd),
      detect: detect ?? null,
      tasksNeeded: needed,
      usdNeeded: needed === null ? null : costOfTasks(needed, work, cellUsd),
    },
    affordable: affordable(),
  };
}

/** How many of the runs that this command has left the budget pays for, unless it pays for all. */
export function budgetShortfall(state: SchedulerState) {
  const cells = cellsToRun(state);
  const paid = affordableOf(state, { tasksDone: 0, tasksLeft: [cells], newTask: cells });
  return paid && paid.runs < cells.length ? { ...paid, of: cells.length } : null;
}

export function requireComparable(state: SchedulerState, detect: number | undefined): void {
  if (detect === undefined || sizeSweep(state).power.comparisons > 0) return;
  throw badInput(
    '--detect sizes a comparison, and this sweep has none',
    'It needs two arms, and tasks with graders.',
  );
}
