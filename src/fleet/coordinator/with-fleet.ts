/** What `--nats` adds to `replay run`. The NATS client is loaded only if the flag is given. */
import * as z from 'zod/mini';
import { badInput } from '../../../ledgers/errors.js';
import { name, positive } from '../../../ledgers/events/fields.js';
import type { OptionSchemas } from '../../../replay/check-options.js';
import type { Experiment } from '../../runner/planning/experiment.js';
import type { SweepOptions } from '../../runner/sweep-options.js';
import type { ConnectFleet } from '../../runner/sweep.js';
import type { Log } from '../../system/log.js';
import { DEFAULT_LEASE_SECONDS, DEFAULT_QUEUE, QUEUE_NAME, type NatsFlags } from '../options.js';

export interface FleetFlags extends NatsFlags {
  /** How long a worker may be silent, in seconds. */
  lease?: number;
  /** Go on, although a script names files that workers are not sent. */
  allowUnsent?: boolean;
}

export const FLEET_FLAG_SCHEMAS: OptionSchemas<FleetFlags> = {
  nats: name,
  natsCreds: name,
  natsNkey: name,
  natsCa: name,
  natsCert: name,
  natsKey: name,
  queue: z.string().check(z.regex(QUEUE_NAME)),
  lease: positive,
  allowUnsent: z.boolean(),
};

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

export function requireNatsIfNeeded(flags: FleetFlags & SweepOptions): void {
  if (flags.abandonWorkers && flags.nats !== undefined && !flags.fresh) {
    throw badInput('--abandon-workers goes on without workers', 'Leave out either it or --nats.');
  }
  const needsNats = FLAGS_NEEDING_NATS.find((flag) => flags[flag] !== undefined);
  if (flags.nats !== undefined || needsNats === undefined) return;
  throw badInput(
    `--${needsNats.replace(/[A-Z]/g, '-$&').toLowerCase()} is for a sweep on workers`,
    'Add --nats URL.',
  );
}

/**
 * Connects before calling `work`, so that a wrong address neither creates a ledger nor moves one
 * aside.
 */
export async function withFleet<Result>(
  flags: FleetFlags,
  experiment: Experiment,
  log: Log,
  work: (connect?: ConnectFleet) => Promise<Result>,
): Promise<Result> {
  const { nats, queue = DEFAULT_QUEUE, lease = DEFAULT_LEASE_SECONDS } = flags;
  if (nats === undefined) return work();
  const [{ NatsLink }, { connectFleet }] = await Promise.all([
    import('../nats-link.js'),
    import('./connect-fleet.js'),
  ]);
  const link = await NatsLink.open(
    { ...flags, nats },
    `replay run ${experiment.settings.name}`,
    log,
  );
  try {
    return await work((context) =>
      connectFleet(link, context, experiment, { ...flags, queue, lease }),
    );
  } finally {
    await link.close();
  }
}
