/** Stops caused by a failure of the runner itself, such as a full disk. */
import { existsSync } from 'node:fs';
import { rm, rmdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { blobFolder, blobPath, putBlob } from '../../../ledgers/blobs.js';
import { badInput, fileError, ReplayError, systemCode } from '../../../ledgers/errors.js';
import type { EventData } from '../../../ledgers/events/events.js';
import { machine } from '../../../ledgers/machine.js';
import type { RunnerLedger } from './runner-ledger.js';

/**
 * After a stop for a full disk, refuses to resume until there is more free space. Otherwise each
 * resume would pay for a run and lose it in the same way.
 */
export function assertDiskSpace({ state, path }: RunnerLedger): void {
  const freeBytesAtStop = state.stop?.data.freeBytes;
  if (typeof freeBytesAtStop !== 'number' || machine.disk.freeBytes(path) > freeBytesAtStop) return;
  throw badInput(
    `the disk of ${path} was too full to store a run, and has no more room now`,
    'Make room, or move the ledger and its blobs, and repeat the command.',
  );
}

/** Stores a blob and removes it again, so that no run is paid for whose changes cannot be stored. */
export async function requireWritableBlobs({ path }: RunnerLedger): Promise<void> {
  const folder = await blobFolder(path);
  const isNew = !existsSync(folder);
  try {
    await rm(await blobPath(path, await putBlob(path, Buffer.from('A test of this folder.\n'))));
  } catch (thrown) {
    const error = fileError(thrown, `store blobs in ${folder}`);
    if (!(error instanceof ReplayError)) throw error;
    const hint = 'Nothing was launched. Make that a writable folder, and repeat the command.';
    throw new ReplayError('write-failed', error.message, hint);
  }
  if (isNew) await rmdir(folder).catch(() => undefined);
}

/**
 * Turns a file error or other expected error into the data of a `sweep.stopped` event. Anything
 * else is a bug, and is rethrown.
 */
export function stopForFailure(thrown: unknown, ledgerPath: string): EventData<'sweep.stopped'> {
  const { path } = Object(thrown) as { path?: string };
  // A failed write does not name its file. The file is on the ledger's disk or the temporary
  // folder's, so blame the one with less free space.
  const isFull = systemCode(thrown) === 'ENOSPC';
  const isLedgerFull =
    isFull && machine.disk.freeBytes(ledgerPath) <= machine.disk.freeBytes(tmpdir());
  const error = fileError(
    thrown,
    isFull
      ? `write to ${isLedgerFull ? `${ledgerPath}.blobs` : tmpdir()}`
      : `use ${path ?? 'a file'}`,
  );
  if (!(error instanceof ReplayError)) throw error;
  return {
    reason: 'failed',
    detail: [error.message, error.code !== 'write-failed' && error.hint].filter(Boolean).join('. '),
    freeBytes: isLedgerFull ? machine.disk.freeBytes(ledgerPath) : undefined,
  };
}
