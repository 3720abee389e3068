/**
 * How far a sweep has progressed through its recorded task order. The runs that finish first are a
 * biased sample, since failures are often quicker. An analysis of an unfinished sweep therefore
 * stops at the first task that is not settled.
 */
import { once } from 'es-toolkit';
import { getOrSet } from '../base/collections.js';
import { subsetsOf } from './copies.js';
import { cellVerdictOf } from './correction-rounds.js';
import {
  hasExhaustedRetries,
  hitLimit,
  isGradable,
  needsRun,
  type Cell,
  type Sweep,
} from './sweep.js';

/** Whether a completed run is still due a verdict in this scoring. */
export function awaitsVerdict(sweep: Sweep, run: Cell['run'], scoring: string): boolean {
  if (!run || run.verdicts.has(scoring) || !isGradable(run)) return false;
  const isScoringOpen =
    scoring === sweep.scoring ||
    sweep.unfinishedWhenRescored.has(scoring) ||
    sweep.activity.unfinishedRescores.has(scoring);
  const isGraded = sweep.tasks.get(run.start.task)?.isGraded ?? false;
  return isScoringOpen && isGraded && !run.abandoned && !run.noVerdict?.has(scoring);
}

/** Whether the cell will get no further run or verdict. */
export function isCellFinished(sweep: Sweep, cell: Cell, scoring: string): boolean {
  return needsRun(cell.run)
    ? hasExhaustedRetries(sweep, cell)
    : !awaitsVerdict(sweep, cell.run, scoring);
}

/**
 * Another harness does not record whether a verdict will follow, so its completed run settles a
 * cell only once grading has been recorded.
 */
export function isSettled(sweep: Sweep, cell: Cell, scoring: string): boolean {
  const { run } = cell;
  const isKnown =
    Boolean(run?.start.runner) ||
    hitLimit(run?.end?.status) ||
    run?.noVerdict?.has(scoring) === true ||
    cellVerdictOf(run, scoring) !== null;
  return isKnown && isCellFinished(sweep, cell, scoring);
}

export interface TaskPrefix {
  /** The tasks at the start of the order in which every cell of these arms is settled. */
  tasks: string[];
  /** The unsettled cell that keeps the next task out of the prefix. */
  next: Cell | null;
}

/** By arm, the tasks that have an unsettled cell. */
function unsettledTasksOf(sweep: Sweep, scoring: string): Map<string, Set<string>> {
  const byArm = new Map<string, Set<string>>();
  for (const cell of sweep.cells.values()) {
    if (!isSettled(sweep, cell, scoring)) getOrSet(byArm, cell.arm, () => new Set()).add(cell.task);
  }
  return byArm;
}

function prefixOf(sweep: Sweep, arm: string, scoring: string, unsettled?: Set<string>): TaskPrefix {
  const tasks: string[] = [];
  // Later seeds do not run task by task, so they are no part of the prefix.
  const seeds = sweep.looks?.afterSeeds[0]?.seeds ?? Infinity;
  for (const task of sweep.order) {
    for (let seed = 0; unsettled?.has(task) && seed < seeds; seed++) {
      const cell = sweep.cells.get({ task, arm, seed });
      if (!cell) break;
      if (!isSettled(sweep, cell, scoring)) return { tasks, next: cell };
    }
    tasks.push(task);
  }
  return { tasks, next: null };
}

export type SettledPrefixLookup = (...arms: [string, ...string[]]) => TaskPrefix;

/**
 * Returns a function that gives the settled prefix common to some arms. Each arm's prefix is
 * computed once, however many comparisons use it.
 */
export function createSettledPrefixLookup(sweep: Sweep, scoring: string): SettledPrefixLookup {
  const cache = new Map<string, TaskPrefix>();
  const unsettled = once(() => unsettledTasksOf(sweep, scoring));
  return (...arms) =>
    arms
      .map((arm) => getOrSet(cache, arm, () => prefixOf(sweep, arm, scoring, unsettled().get(arm))))
      .reduce((shortest, each) => (each.tasks.length < shortest.tasks.length ? each : shortest));
}

/**
 * The arms whose results were all obtained in the recorded order. An arm with imported results is
 * excluded.
 */
export function armsInRecordedOrder({ order, cells, arms }: Sweep): Set<string> {
  const ordered = new Set(order.size > 0 ? arms : []);
  for (const { task, arm, run } of cells.values()) {
    if (run?.start.source || !order.has(task)) ordered.delete(arm);
  }
  return ordered;
}

export function hasRandomOrder(sweep: Sweep): boolean {
  return sweep.order.size > 0 && armsInRecordedOrder(sweep).size === sweep.arms.size;
}

/** How many tasks are to follow a pilot. They have no cells until a later plan gives them some. */
export function tasksAfterPilot({ plan, order }: Sweep): number {
  const pilot = plan.design?.pilot;
  return pilot && order.size <= pilot.tasks ? pilot.of - pilot.tasks : 0;
}

/**
 * Whether the sweep is unfinished or was stopped early. A report on such a sweep may be one of many
 * looks at the data.
 */
export function isUnderWay(sweep: Sweep, scoring: string): boolean {
  return (
    sweep.decided !== null ||
    tasksAfterPilot(sweep) > 0 ||
    // A subset is as unfinished as its source was, until it is resumed.
    subsetsOf(sweep).some(({ underWay, runs }) => underWay && sweep.runs.size <= runs) ||
    sweep.cells.values().some((cell) => !isCellFinished(sweep, cell, scoring))
  );
}
