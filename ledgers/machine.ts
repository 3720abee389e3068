/**
 * Every disk operation that a writer performs, and the clock. The interface is narrow so that the
 * simulator can replace it and make any single operation fail.
 */
import { statfsSync } from 'node:fs';
import { mkdir, open, rename, type FileHandle } from 'node:fs/promises';

const realDisk = {
  /** Both flags create the file if it is missing, and all writes go to the end of the file. */
  open: (path: string, flags: 'a+' | 'wx', mode?: number) => open(path, flags, mode),
  /** Returns the number of bytes written, which may be fewer than were given. */
  write: async (file: FileHandle, bytes: Uint8Array) => (await file.write(bytes)).bytesWritten,
  truncate: (file: FileHandle, size: number) => file.truncate(size),
  sync: (file: FileHandle) => file.datasync(),
  rename: (from: string, to: string) => rename(from, to),
  makeFolder: (path: string, mode?: number) => mkdir(path, { recursive: true, mode }),
  /** A new name is durable only once its folder is synced. */
  async syncFolder(path: string): Promise<void> {
    const folder = await open(path, 'r');
    await folder.sync().finally(() => folder.close());
  },
  freeBytes(path: string): number {
    const { bavail, bsize } = statfsSync(path);
    return bavail * bsize;
  },
};

/**
 * How much of a file is read, verified and sealed at a time. It is small enough to stay in the
 * processor's cache between the read and the hash.
 */
export const RANGE_BYTES = 1024 * 1024;

export const machine = {
  disk: realDisk,
  nowMs: () => Date.now(),
  /** Tests lower this, so that a short ledger has seals. It must exceed the length of a seal. */
  rangeBytes: RANGE_BYTES,
};
