/**
 * Checks the file that `--rollout` names. It may be overwritten only if the ledger can reproduce
 * every line in it.
 */
import { createReadStream, existsSync, statSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { badInput, fileError } from '../../../ledgers/errors.js';
import { isObject } from '../../../ledgers/events/events.js';
import { readLedger } from '../../../ledgers/reading/reader.js';
import { openSource } from '../../../ledgers/reading/source.js';
import { ledgerIdOf } from '../../../projections/rollout/line.js';
import { requireNotLedgerPath } from '../../formats/exporting/protect-ledger.js';

const ROLLOUT_LINE_PREFIX = '{"schema":"tangle.rollout.v1","rollout_id":';

export async function readLedgerId(ledgerPath: string): Promise<string | null> {
  const source = await openSource(ledgerPath);
  try {
    const first = { types: ['ledger.opened'], until: 0, threads: 1 };
    for await (const { entries } of readLedger(source, first)) {
      if (entries[0]) return ledgerIdOf(entries[0]);
    }
    return null;
  } finally {
    await source.file.close();
  }
}

function isLineOfLedger(ledgerId: string | null, line: string): boolean {
  try {
    const value: unknown = JSON.parse(line);
    return isObject(value) && line.startsWith(ROLLOUT_LINE_PREFIX) && value.run_id === ledgerId;
  } catch {
    // A truncated line, such as an interrupted `replay … > FILE` leaves.
    return ledgerId !== null && line.startsWith(ROLLOUT_LINE_PREFIX);
  }
}

export async function requireOnlyRolloutLines(
  path: string,
  ledgerId: string | null,
): Promise<void> {
  if (!existsSync(path)) return;
  const input = createReadStream(path);
  try {
    let number = 0;
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      number++;
      if (line.trim() === '' || isLineOfLedger(ledgerId, line)) continue;
      throw badInput(
        `${path}, line ${number}: it is no rollout line of this ledger, and would be lost`,
        'Give --rollout another file, or move this one away.',
      );
    }
  } catch (error) {
    throw fileError(error, `read ${path}`);
  } finally {
    input.destroy();
  }
}

/**
 * Call this before anything is written. `isResumed` is false if the sweep will not use the ledger
 * at `ledgerPath`.
 */
export async function requireRolloutTarget(path: string, ledgerPath: string, isResumed: boolean) {
  if (path === '-' || (existsSync(path) && !statSync(path).isFile())) {
    throw badInput(
      `--rollout needs a file, and ${path} is not one`,
      'For a stream of lines, use: replay tail LEDGER --project rollout',
    );
  }
  await requireNotLedgerPath(path, ledgerPath);
  const hasLedger = isResumed && existsSync(ledgerPath) && existsSync(path);
  await requireOnlyRolloutLines(path, hasLedger ? await readLedgerId(ledgerPath) : null);
}
