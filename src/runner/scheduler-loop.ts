/** A sweep's side of the main loop: the scheduler decides, and an executor does the work. */
import { machine } from '../../ledgers/machine.js';
import {
  decide,
  type SchedulerSettings,
  type SchedulerStep,
  type SweepStop,
} from '../../projections/schedule/decide.js';
import type { Cell, Run } from '../../projections/sweep/sweep.js';
import type { Runner } from './attempt/run-spec.js';
import { TaskGroup } from './context/task-group.js';
import { decideAndAct } from './decide-and-act.js';
import type { Executor, Work } from './executor.js';

/** Returns the scheduler's reason to stop, or null if the supervisor was halted. */
export function runUntilStopped(
  runner: Runner,
  executor: Executor,
  settings: SchedulerSettings,
): Promise<SweepStop | null> {
  const { ledger, supervisor } = runner.context;
  const busy = { cells: new Set<Cell>(), preflights: new Set<string>(), gradings: new Set<Run>() };
  const group = new TaskGroup(supervisor);
  const startWork = (work: Work, done = () => executor.execute(work)) => {
    if (work.do === 'grade') group.start(busy.gradings, work.run, done);
    else if (work.do === 'run') group.start(busy.cells, work.cell, done);
    else group.start(busy.preflights, work.cell.arm, done);
  };

  for (const { work, done } of executor.inheritedWork()) startWork(work, () => done);
  return decideAndAct<Work | Extract<SchedulerStep, { do: 'record' }>>(runner, group, {
    // Uses the wall clock, which keeps running while the machine sleeps.
    decide: () =>
      decide(ledger.state, settings, { ...busy, backlog: executor.backlog() }, machine.nowMs()),
    act(step) {
      if (step.do !== 'record') {
        startWork(step);
        return undefined;
      }
      const { retired, ...data } = step.decision;
      return ledger
        .append(
          retired
            ? { type: 'arms.retired', run: null, data: { ...data, retired } }
            : { type: 'sweep.decided', run: null, data },
        )
        .catch((error: unknown) => group.fail(error));
    },
  });
}
