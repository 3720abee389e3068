import { open, type FileHandle } from 'node:fs/promises';
import { setTimeout } from 'node:timers/promises';
import { ReplayError } from '../errors.js';
import { requireWritingPlatform } from './platform.js';

const RETRY_MS = 25;

/**
 * Takes the writer's lock on a ledger; closing the returned handle releases it. This is a kernel
 * lock, so it is released when the process dies and never expires while the process is paused. The
 * lock file is never deleted, because a second writer could then lock a new file of the same name.
 */
export async function lockLedger(
  realPath: string,
  ledger: FileHandle,
  waitSeconds: number,
): Promise<FileHandle> {
  const { tryLock } = await requireWritingPlatform();
  const lock = await open(`${realPath}.lock`, 'a+');
  try {
    const deadline = performance.now() + waitSeconds * 1000;
    // Lock the ledger file too, because a hard link to the ledger would have a different lock file.
    while (!tryLock(lock.fd) || !tryLock(ledger.fd)) {
      if (performance.now() >= deadline) {
        throw new ReplayError(
          'locked',
          `another process is writing to ${realPath}`,
          'Let it finish, or queue behind it with --wait SECONDS. Reading needs no lock.',
        );
      }
      await setTimeout(RETRY_MS);
    }
    return lock;
  } catch (error) {
    await lock.close();
    throw error;
  }
}
