/** File operations that survive a power cut once they have returned. */
import { randomUUID } from 'node:crypto';
import { readdir, rm, type FileHandle } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { systemCode } from './errors.js';
import { machine } from './machine.js';

export async function writeAll(file: FileHandle, bytes: Uint8Array): Promise<void> {
  for (let at = 0; at < bytes.length;) at += await machine.disk.write(file, bytes.subarray(at));
}

/** An ancestor folder may be unreadable to us, or on a file system that does not support sync. */
const IGNORED_SYNC_ERRORS = ['EACCES', 'EPERM', 'EINVAL', 'EROFS', 'ENOTSUP'];
const durableFolders = new Set<string>();

/**
 * Creates a folder and syncs its ancestors. They are synced even if the folder exists, because the
 * process that created it may have died before syncing.
 */
export async function makeFolder(path: string, mode?: number): Promise<void> {
  const folder = resolve(path);
  if ((await machine.disk.makeFolder(folder, mode)) !== undefined) durableFolders.delete(folder);
  if (durableFolders.has(folder)) return;
  for (let inner = folder; inner !== dirname(inner); inner = dirname(inner)) {
    await machine.disk.syncFolder(dirname(inner)).catch((error: unknown) => {
      if (!IGNORED_SYNC_ERRORS.includes(systemCode(error) ?? '')) throw error;
    });
  }
  durableFolders.add(folder);
}

/**
 * Atomically creates a file that only its owner can read. `write` fills the file and returns its
 * name, which may depend on the content.
 */
export async function createFile(
  folder: string,
  write: (file: FileHandle) => Promise<string>,
): Promise<string> {
  const tempPath = join(folder, `.${randomUUID()}.partial`);
  const { disk } = machine;
  const file = await disk.open(tempPath, 'wx', 0o600);
  try {
    const name = await write(file);
    await disk.sync(file);
    await disk.rename(tempPath, join(folder, name));
    await disk.syncFolder(folder);
    return name;
  } finally {
    await file.close();
    await rm(tempPath, { force: true });
  }
}

/**
 * Removes the temporary files left by a `createFile` that was killed. The caller must hold the
 * ledger's lock.
 */
export async function removePartialFiles(folder: string): Promise<void> {
  for (const name of await readdir(folder).catch(() => [])) {
    if (/^\.[\w-]{36}\.partial$/.test(name)) await rm(join(folder, name), { force: true });
  }
}
