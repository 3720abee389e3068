/** Helpers for resuming a ledger, or for starting again with a new one. */
import { existsSync } from 'node:fs';
import { ReplayError } from '../../../ledgers/errors.js';
import {
  schedulerProjection,
  type SchedulerState,
} from '../../../projections/schedule/scheduler-state.js';
import { replay } from '../../../replay/replay.js';
import { printNotice, warn } from '../../cli/terminal/output.js';
import { shellQuote } from '../../ui/text/shell-quote.js';
import { cleanUpPreviousRunners } from './context.js';
import { moveAside } from './ledger-file.js';

const FLAGS_NOT_REPEATED = ['--fresh', '--no-checkpoint', '--acknowledge', '--abandon-workers'];

export async function loadState(ledgerPath: string): Promise<SchedulerState> {
  if (!existsSync(ledgerPath)) return schedulerProjection.init(undefined) as SchedulerState;
  return (await replay(ledgerPath, { schedule: schedulerProjection }, { onWarning: warn }))
    .schedule;
}

/**
 * Moves the old ledger aside, and cleans up after its runner. `check` can prevent this by throwing.
 */
export async function startAfresh(
  ledgerPath: string,
  check?: (old: SchedulerState) => void,
): Promise<void> {
  // A damaged ledger is a good reason to start again, so a failure to read it is ignored.
  const old = await loadState(ledgerPath).catch((error: unknown) => {
    if (!(error instanceof ReplayError)) throw error;
  });
  if (old) check?.(old);
  const movedPath = await moveAside(ledgerPath);
  if (movedPath === null) return;
  printNotice(`The old ledger is now ${movedPath}`);
  if (old) await cleanUpPreviousRunners(old);
}

/** Removes the user and password, or the token, from each address in a list of NATS addresses. */
function withoutLogin(addresses: string): string {
  return addresses.replace(/(^--nats=|^|,)(\w+:\/\/)?[^,]*@/g, '$1$2');
}

export function resumeCommand(...extraArgs: string[]): string {
  const given = process.argv
    .slice(2)
    .filter((word) => !FLAGS_NOT_REPEATED.includes(word))
    .map((word, index, all) =>
      word.startsWith('--nats=') || all[index - 1] === '--nats' ? withoutLogin(word) : word,
    );
  return shellQuote(['replay', ...given, ...extraArgs]);
}
