/** The runner's main loop: asks the scheduler for the next step, carries it out, and repeats. */
import type { EventData, EventType, NewEvent } from '../../ledgers/events/events.js';
import { machine } from '../../ledgers/machine.js';
import type { RouteProbe } from '../../projections/schedule/blocks.js';
import { decide, type SweepStop } from '../../projections/schedule/decide.js';
import type { Cell, Run } from '../../projections/sweep/sweep.js';
import type { Runner } from './attempt/run-spec.js';
import { TaskGroup } from './context/task-group.js';
import type { Executor, Work } from './executor.js';
import { checkFixtures } from './guards/guards.js';

/** Returns the scheduler's reason to stop, or null if the supervisor was halted. */
export async function runUntilStopped(
  runner: Runner,
  executor: Executor,
  settings: EventData<'runner.started'>,
  onWait: (probe: RouteProbe) => void,
): Promise<SweepStop | null> {
  const { context, experiment } = runner;
  const { ledger, supervisor } = context;
  const busy = { cells: new Set<Cell>(), preflights: new Set<string>(), gradings: new Set<Run>() };
  const group = new TaskGroup(supervisor);
  const record = (event: NewEvent<EventType>) =>
    ledger.append(event).catch((error: unknown) => group.fail(error));
  const startWork = (work: Work, done = () => executor.execute(work)) => {
    if (work.do === 'grade') group.start(busy.gradings, work.run, done);
    else if (work.do === 'run') group.start(busy.cells, work.cell, done);
    else group.start(busy.preflights, work.cell.arm, done);
  };

  for (const { work, done } of executor.inheritedWork()) startWork(work, () => done);
  while (supervisor.halted === null) {
    // Uses the wall clock, which keeps running while the machine sleeps.
    const step = decide(
      ledger.state,
      settings,
      { ...busy, backlog: executor.backlog() },
      machine.nowMs(),
    );
    if (step.do === 'stop') {
      // Each run is checked only against its own fixture but may have edited another, so check them
      // all before stopping.
      const trips = await checkFixtures(experiment.tasks.values(), ledger.state);
      if (trips.length === 0) return step;
      await ledger.append(...trips);
    } else if (step.do === 'run' || step.do === 'preflight' || step.do === 'grade') {
      startWork(step);
    } else if (step.do === 'reopen') {
      await record({ type: 'route.reopened', run: null, data: { route: step.route } });
    } else if (step.do === 'record') {
      await record({ type: 'sweep.decided', run: null, data: step.decision });
    } else {
      if (step.probe) onWait(step.probe);
      await group.waitForChange();
    }
  }
  await group.finish();
  return null;
}
