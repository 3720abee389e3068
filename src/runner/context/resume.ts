/** Helpers for resuming a ledger, or for starting again with a new one. */
import { existsSync } from 'node:fs';
import { ReplayError } from '../../../ledgers/errors.js';
import {
  schedulerProjection,
  type SchedulerState,
} from '../../../projections/schedule/scheduler-state.js';
import { replayUnchecked } from '../../../replay/replay.js';
import type { Log } from '../../system/log.js';
import { cleanUpPreviousRunners } from './context.js';
import { moveAside } from './ledger-file.js';

/** The state that a runner would start from. It is empty if there is no ledger. */
export async function loadState(ledgerPath: string | null, { warn }: Log): Promise<SchedulerState> {
  if (ledgerPath === null || !existsSync(ledgerPath)) {
    return schedulerProjection.init(undefined) as SchedulerState;
  }
  return (await replayUnchecked(ledgerPath, { schedule: schedulerProjection }, { onWarning: warn }))
    .schedule;
}

/**
 * Moves the old ledger aside, and cleans up after its runner. `check` can prevent this by throwing.
 */
export async function startAfresh(
  ledgerPath: string,
  log: Log,
  check?: (old: SchedulerState) => void,
): Promise<void> {
  // A damaged ledger is a good reason to start again, so a failure to read it is ignored.
  const old = await loadState(ledgerPath, log).catch((error: unknown) => {
    if (!(error instanceof ReplayError)) throw error;
  });
  if (old) check?.(old);
  const movedPath = await moveAside(ledgerPath);
  if (movedPath === null) return;
  log.notice(`The old ledger is now ${movedPath}`);
  if (old) await cleanUpPreviousRunners({ ...old, open: new Set() }, log);
}
