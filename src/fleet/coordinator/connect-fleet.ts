/** Checks a sweep, packs its files and creates its streams, before any job is sent to the fleet. */
import { randomBytes } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { badInput } from '../../../ledgers/errors.js';
import { cellsLeft } from '../../../projections/schedule/queue.js';
import { activeLeases } from '../../../projections/sweep/fleet-state.js';
import type { Runner } from '../../runner/attempt/run-spec.js';
import { SetupFailed } from '../../runner/attempt/starting-point.js';
import type { RunnerContext } from '../../runner/context/context.js';
import type { FleetConnection } from '../../runner/executor.js';
import { getRequired, type Experiment } from '../../runner/planning/experiment.js';
import { callNats, ignoreNatsFailure, NatsFailure, type NatsLink } from '../nats-link.js';
import { natsNames, type WorkerRequest } from '../protocol.js';
import { Coordinator } from './coordinator.js';
import { FileBundle } from './file-bundle.js';
import { FleetExecutor } from './fleet-executor.js';
import { callRoll } from './roll-call.js';
import { SweepStreams } from './streams.js';

const HELLO_MS = 1000;
const CLUSTER_RECOVERY_MS = 180_000;

/** The ledger's lock does not stop another coordinator from running a copy of the ledger. */
async function requireNoOtherCoordinator(
  { nats }: NatsLink,
  sweep: string,
  ledgerPath: string,
): Promise<void> {
  const hello: WorkerRequest = { ask: 'hello' };
  const answer = await callNats(() =>
    nats.request(natsNames.requests(sweep), JSON.stringify(hello), { timeout: HELLO_MS }),
  ).catch(ignoreNatsFailure);
  if (!answer) return;
  throw badInput(
    `a copy of ${ledgerPath} is being run on this server`,
    'Stop that one, or start again with --fresh.',
  );
}

async function requireNoSecretsInFixtures(
  { context, experiment, startingPoints }: Runner,
  fileBundle: FileBundle,
): Promise<void> {
  for (const id of new Set(cellsLeft(context.ledger.state).map(({ task }) => task))) {
    context.supervisor.throwIfHalted();
    const layer = await startingPoints
      .storeWorkspace(getRequired(experiment.tasks, id))
      .catch((error: unknown) => {
        // The task's cells will record this failure when they are run.
        if (!(error instanceof SetupFailed)) throw error;
      });
    if (layer) await fileBundle.requireNoSecret(layer, id);
  }
}

/**
 * Expires gradings whose graders have changed. Their verdicts would be mixed with those of the
 * current graders.
 */
async function expireOutdatedGradings({ context: { ledger }, experiment }: Runner): Promise<void> {
  const { fleet, sweep } = ledger.state;
  for (const { kind, key, lease, run } of activeLeases(fleet)) {
    const task = experiment.tasks.get(sweep.runs.get(run ?? '')?.start.task ?? '');
    if (kind !== 'grade' || !task || task.grading.digest === key) continue;
    await ledger.append({
      type: 'lease.expired',
      run,
      data: { lease, reason: 'its graders have changed' },
    });
  }
}

/** A cluster that has just lost a node leaves requests unanswered for a while, so those are repeated. */
async function createStreams(
  link: NatsLink,
  streams: SweepStreams,
  { supervisor }: RunnerContext,
): Promise<void> {
  const untilMs = performance.now() + CLUSTER_RECOVERY_MS;
  for (;;) {
    supervisor.throwIfHalted();
    try {
      await streams.ensure({ setsLease: true });
      return;
    } catch (error) {
      if (!(error instanceof NatsFailure)) throw error;
      const mayPass = link.nats.info?.cluster && error.isUnavailable;
      if (!mayPass || performance.now() > untilMs) {
        throw badInput(
          `cannot make the sweep's streams on NATS: ${error.message}`,
          mayPass
            ? "Start the cluster's nodes that are down."
            : "Check the account's JetStream limits and permissions, which docs/guides/fleet.md lists.",
        );
      }
      link.reportFailing(error);
      await setTimeout(HELLO_MS);
    }
  }
}

export async function connectFleet(
  link: NatsLink,
  context: RunnerContext,
  experiment: Experiment,
  {
    queue,
    lease: leaseSeconds,
    allowUnsent = false,
  }: { queue: string; lease: number; allowUnsent?: boolean },
): Promise<FleetConnection> {
  const { ledger } = context;
  const id = ledger.state.fleet.id ?? randomBytes(8).toString('hex');
  await requireNoOtherCoordinator(link, id, ledger.path);
  const fileBundle = await FileBundle.create(context, experiment, allowUnsent);
  const streams = new SweepStreams(link, id, queue, leaseSeconds * 1000, async () => {
    const alive = await callRoll(link, queue);
    return activeLeases(ledger.state.fleet).every(({ worker }) => alive.includes(worker));
  });
  await createStreams(link, streams, context);
  return {
    fleet: { id, queue, leaseSeconds },
    async open(runner) {
      await requireNoSecretsInFixtures(runner, fileBundle);
      await expireOutdatedGradings(runner);
      return new FleetExecutor(
        runner,
        fileBundle,
        await Coordinator.open(runner, link, streams, fileBundle.store),
      );
    },
  };
}
