/**
 * Closes orphans, which are runs that no process will finish, and records the cost that their
 * stored output shows.
 */
import { priceFor, receiptOf } from '../../../projections/agents/receipt.js';
import { activeLeases, runsOnWorkers } from '../../../projections/sweep/fleet-state.js';
import { isOwnCharge, streamOf, type Run } from '../../../projections/sweep/sweep.js';
import type { RunnerLedger } from '../context/runner-ledger.js';
import { readStoredOutput } from '../context/stored-output.js';
import { checkEscapes } from '../guards/guards.js';
import type { Experiment } from '../planning/experiment.js';

export async function reconcileOrphan(
  ledger: RunnerLedger,
  experiment: Experiment,
  run: Run,
  reason: string,
): Promise<void> {
  const { agent, arm, worker } = run.start;
  const { reading, startedMs } = await readStoredOutput(ledger, run, streamOf(run), true);
  const { prices } = experiment.settings;
  const price = priceFor(prices, reading.model, agent?.model, arm);
  const receipt = receiptOf(reading, { price, prices, login: agent?.login, orphan: true });
  const isBilled = [...run.charges.values()].some(
    (charge) => isOwnCharge(run, charge) && charge.receipt?.usd,
  );
  await ledger.append(
    // A worker's paths are on another machine, so they cannot be checked here.
    ...(worker ? [] : checkEscapes(experiment, ledger, run, reading, startedMs).trips),
    ...(isBilled ? [] : [{ type: 'cost.receipt', run: run.id, data: receipt } as const]),
    { type: 'orphan.reconciled', run: run.id, data: { reason } },
  );
}

export async function reconcileOrphans(
  ledger: RunnerLedger,
  experiment: Experiment,
  reason: string,
): Promise<void> {
  const onWorkers = runsOnWorkers(ledger.state.fleet);
  for (const run of [...ledger.state.open].filter(({ id }) => !onWorkers.has(id))) {
    const { worker } = run.start;
    await reconcileOrphan(
      ledger,
      experiment,
      run,
      worker ? `worker ${worker} lost its lease` : reason,
    );
  }
}

/** Expires every held lease, for a runner that continues without an earlier runner's workers. */
export function abandonWorkers(ledger: RunnerLedger): Promise<void> {
  const reason = 'the sweep went on without its workers';
  return ledger.append(
    ...activeLeases(ledger.state.fleet).map(
      ({ lease, run }) => ({ type: 'lease.expired', run, data: { lease, reason } }) as const,
    ),
  );
}
