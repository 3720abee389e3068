/**
 * An executor does a sweep's work, either in this process or on workers. The scheduler decides what
 * the work is.
 */
import type { EventData } from '../../ledgers/events/events.js';
import type { Backlog } from '../../projections/schedule/decide.js';
import type { Cell, Run } from '../../projections/sweep/sweep.js';
import { Attempt } from './attempt/attempt.js';
import { runSpecForCell, type Runner } from './attempt/run-spec.js';
import type { TaskCheck } from './grading/check-solution.js';
import { gradeInCurrentScoring } from './grading/grade.js';
import { gradeUntouched } from './grading/untouched-workspace.js';
import type { ReadyTask } from './planning/experiment.js';

export type Work =
  { do: 'run'; cell: Cell } | { do: 'preflight'; cell: Cell } | { do: 'grade'; run: Run };

export interface Executor {
  /**
   * Resolves once every event that the work produced is in the ledger. The work may produce none.
   */
  execute(work: Work): Promise<void>;
  /** Tries the task's graders without a run and on its solution. Identical checks have the same `key`. */
  checkUntouched(task: ReadyTask, key: string): Promise<TaskCheck>;
  /** Work that an earlier runner handed out and that is still in progress. */
  inheritedWork(): { work: Work; done: Promise<void> }[];
  backlog(): Backlog;
  close(): Promise<void>;
}

/** A connection to a fleet that has not been given any work yet. */
export interface FleetConnection {
  fleet: EventData<'runner.started'>['fleet'];
  open(runner: Runner): Promise<Executor>;
}

export function localExecutor(runner: Runner): Executor {
  const backlog = { cells: new Set<Cell>(), isFull: { runs: false, gradings: false } };
  return {
    execute: (work) =>
      work.do === 'grade'
        ? gradeInCurrentScoring(runner, work.run)
        : new Attempt(runner, runSpecForCell(runner, work.cell, work.do === 'preflight')).execute(),
    checkUntouched: (task) => gradeUntouched(runner, task),
    inheritedWork: () => [],
    backlog: () => backlog,
    close: () => Promise.resolve(),
  };
}
