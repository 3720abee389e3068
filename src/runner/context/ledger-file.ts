/** Operations on a ledger as a whole file, done under its lock. */
import { existsSync } from 'node:fs';
import { open, realpath } from 'node:fs/promises';
import { dirname } from 'node:path';
import { fileError, ReplayError } from '../../../ledgers/errors.js';
import { machine } from '../../../ledgers/machine.js';
import { describeSource } from '../../../ledgers/reading/source.js';
import { shellQuote } from '../../../ledgers/shell-quote.js';
import { lockLedger } from '../../../ledgers/writing/lock.js';

/**
 * Awaits `opening`. If another writer holds the lock, adds a hint to the error about how to see
 * that writer's progress.
 */
export async function withLockedHint<Result>(
  path: string,
  opening: Promise<Result>,
): Promise<Result> {
  try {
    return await opening;
  } catch (error) {
    if (!(error instanceof ReplayError) || error.code !== 'locked') throw error;
    const hint = `Let it finish, or stop it. To see how far it is: ${shellQuote(['replay', 'audit', path])}`;
    throw new ReplayError('locked', error.message, hint);
  }
}

async function withLock<Result>(
  path: string,
  work: (realPath: string) => Promise<Result>,
): Promise<Result | null> {
  if (!existsSync(path)) return null;
  try {
    const [file, realPath] = [await open(path, 'r+'), await realpath(path)];
    try {
      await describeSource(path, file);
      const lock = await withLockedHint(path, lockLedger(realPath, file, 0));
      return await work(realPath).finally(() => lock.close());
    } finally {
      await file.close();
    }
  } catch (error) {
    throw fileError(error, `write to ${path}`);
  }
}

/**
 * Throws if another runner holds the ledger. Called early, so that a second runner is refused
 * before it reads any fixture.
 */
export async function requireUnlocked(path: string): Promise<void> {
  await withLock(path, () => Promise.resolve());
}

/**
 * Renames the ledger and its blobs with a timestamp. Returns the new path, or null if there is no
 * ledger.
 */
export function moveAside(path: string): Promise<string | null> {
  return withLock(path, async (realPath) => {
    const stamp = new Date().toISOString().replace(/[-:.]/g, '');
    const newPath = realPath.replace(/(\.jsonl)?$/, `.${stamp}$1`);
    await machine.disk.rename(realPath, newPath);
    if (existsSync(`${realPath}.blobs`)) {
      await machine.disk.rename(`${realPath}.blobs`, `${newPath}.blobs`);
    }
    await machine.disk.syncFolder(dirname(realPath));
    return newPath;
  });
}
