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

export const machine = { disk: realDisk, nowMs: () => Date.now() };
