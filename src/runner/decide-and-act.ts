/** The main loop of a sweep and of the improvement loop: decide on a step, take it, and repeat. */
import { machine } from '../../ledgers/machine.js';
import { formatDuration } from '../../projections/base/format.js';
import type { RouteProbe } from '../../projections/schedule/blocks.js';
import type { SchedulerStep, SweepStop } from '../../projections/schedule/decide.js';
import type { Runner } from './attempt/run-spec.js';
import type { TaskGroup } from './context/task-group.js';
import { checkFixtures } from './guards/guards.js';

/** The steps that mean the same to every runner. */
type ControlStep = Extract<SchedulerStep, { do: 'reopen' | 'wait' | 'stop' }>;

/** What sets one kind of runner apart from another. */
export interface Decider<Job> {
  /** Picks the next step from the ledger's state and the jobs in progress. */
  decide(): ControlStep | Job;
  /** Starts a job in the group. The next decision waits for a promise that this returns. */
  act(job: Job): Promise<void> | undefined;
}

function isControlStep(step: { do: string }): step is ControlStep {
  return step.do === 'reopen' || step.do === 'wait' || step.do === 'stop';
}

function describeWait({ route, atMs }: RouteProbe): string {
  const wait = formatDuration(Math.max(0, atMs - machine.nowMs()) / 1000);
  return `waiting ${wait} to try route ${route} again, at ${new Date(atMs).toISOString()}`;
}

/** Returns the decider's reason to stop, or null if the supervisor was halted. */
export async function decideAndAct<Job extends { do: string }>(
  { context, experiment }: Runner,
  group: TaskGroup,
  decider: Decider<Job>,
): Promise<SweepStop | null> {
  const { ledger, supervisor, log } = context;
  const announcedProbes = new Map<string, number>();
  while (supervisor.halted === null) {
    const step = decider.decide();
    if (!isControlStep(step)) {
      // Awaiting nothing would let a job's first steps run between two decisions.
      const acting = decider.act(step);
      if (acting) await acting;
    } else if (step.do === 'stop') {
      // Each run is checked only against its own fixture but may have edited another, so check them
      // all before stopping.
      const trips = await checkFixtures(experiment.tasks.values(), ledger.state);
      if (trips.length === 0) return step;
      await ledger.append(...trips);
    } else if (step.do === 'reopen') {
      await ledger
        .append({ type: 'route.reopened', run: null, data: { route: step.route } })
        .catch((error: unknown) => group.fail(error));
    } else {
      const { probe } = step;
      if (probe && announcedProbes.get(probe.route) !== probe.atMs) {
        announcedProbes.set(probe.route, probe.atMs);
        log.notice(describeWait(probe));
      }
      await group.waitForChange();
    }
  }
  await group.finish();
  return null;
}
