import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { badInput } from '../../../ledgers/errors.js';
import { isLedgerFile } from '../../../ledgers/reading/is-ledger.js';

const LEDGER_COMPANION_SUFFIX = /\.(lock|bundle|cut-\w+|blobs(\/[^/]*)?)$/;

/**
 * The real path that a write to `path` would go to, following symbolic links, whether or not the
 * file exists yet.
 */
export function resolveWriteTarget(path: string): string {
  const full = resolve(path);
  return existsSync(full)
    ? realpathSync(full)
    : join(resolveWriteTarget(dirname(full)), basename(full));
}

/**
 * Throws if `path` is a ledger, or a ledger's lock, bundle, `.cut-*` file or blobs. `futureLedgerPath`
 * names a ledger that may not exist yet.
 */
export async function requireNotLedgerPath(path: string, futureLedgerPath?: string): Promise<void> {
  const target = resolveWriteTarget(path);
  const isLedger = async (each: string) =>
    (futureLedgerPath !== undefined && each === resolveWriteTarget(futureLedgerPath)) ||
    isLedgerFile(each);
  if (await isLedger(target)) {
    throw badInput(`${path} is a ledger, and would be lost`, 'Name another file.');
  }
  if (await isLedger(target.replace(LEDGER_COMPANION_SUFFIX, ''))) {
    throw badInput(`${path} belongs to a ledger`, 'Name another file.');
  }
}
