/** What `--nats` adds to `replay run`. The NATS client is loaded only if the flag is given. */
import { badInput } from '../../../ledgers/errors.js';
import { plural } from '../../../projections/base/format.js';
import type { SchedulerState } from '../../../projections/schedule/scheduler-state.js';
import { activeLeases } from '../../../projections/sweep/fleet-state.js';
import { DEFAULT_LEASE_SECONDS, DEFAULT_QUEUE, type NatsFlags } from '../../fleet/options.js';
import type { Experiment } from '../../runner/planning/experiment.js';
import type { ConnectFleet } from '../../runner/sweep.js';

export interface FleetFlags extends NatsFlags {
  lease?: number;
  allowUnsent?: boolean;
  fresh?: boolean;
  abandonWorkers?: boolean;
}

/** The concurrency to use when only the workers limit how many runs go at once. */
export const NO_LIMIT = 1_000_000;

const FLAGS_NEEDING_NATS = [
  'lease',
  'allowUnsent',
  'queue',
  'natsCreds',
  'natsNkey',
  'natsCa',
  'natsCert',
  'natsKey',
] as const;

export function requireNatsIfNeeded(flags: FleetFlags): void {
  if (flags.abandonWorkers && flags.nats !== undefined && !flags.fresh) {
    throw badInput('--abandon-workers goes on without workers', 'Leave out either it or --nats.');
  }
  const stray = FLAGS_NEEDING_NATS.find((flag) => flags[flag] !== undefined);
  if (flags.nats !== undefined || stray === undefined) return;
  throw badInput(
    `--${stray.replace(/[A-Z]/g, '-$&').toLowerCase()} is for a sweep on workers`,
    'Add --nats URL.',
  );
}

/**
 * Refuses to continue without workers that still hold jobs, because their runs would be paid for
 * twice.
 */
export function requireNoWorkersLeft({ fleet }: SchedulerState, flags: FleetFlags): void {
  const held = activeLeases(fleet).length;
  if (held === 0 || (flags.nats !== undefined && !flags.fresh) || flags.abandonWorkers) return;
  throw badInput(
    `workers still hold ${plural(held, 'job')} of this sweep`,
    `Resume with --nats${flags.fresh ? ' and without --fresh' : ''} to collect them, or give them up with --abandon-workers.`,
  );
}

/**
 * Connects before calling `work`, so that a wrong address neither creates a ledger nor moves one
 * aside.
 */
export async function withFleet<Result>(
  flags: FleetFlags,
  experiment: Experiment,
  work: (connect?: ConnectFleet) => Promise<Result>,
): Promise<Result> {
  const { nats, queue = DEFAULT_QUEUE, lease = DEFAULT_LEASE_SECONDS } = flags;
  if (nats === undefined) return work();
  const [{ NatsLink }, { connectFleet }] = await Promise.all([
    import('../../fleet/nats-link.js'),
    import('../../fleet/coordinator/connect-fleet.js'),
  ]);
  const link = await NatsLink.open({ ...flags, nats }, `replay run ${experiment.settings.name}`);
  try {
    return await work((context) =>
      connectFleet(link, context, experiment, { ...flags, queue, lease }),
    );
  } finally {
    await link.close();
  }
}
