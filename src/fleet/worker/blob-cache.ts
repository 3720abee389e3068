/** A worker's blobs, kept on its disk from one sweep to the next. */
import { mkdirSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { blobPath, checkBlob, hasBlob } from '../../../ledgers/blobs.js';
import { fileError } from '../../../ledgers/errors.js';
import { RETENTION_MS } from '../protocol.js';

export function defaultCacheFolder(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'sweep-ledger');
}

export class BlobCache {
  /** The file that the blobs are kept beside, as a ledger's blobs are kept beside the ledger. */
  readonly store: string;
  private readonly verified = new Set<string>();

  constructor(folder: string) {
    this.store = join(folder, 'worker');
    try {
      mkdirSync(`${this.store}.blobs`, { recursive: true, mode: 0o700 });
      writeFileSync(this.store, '');
    } catch (error) {
      throw fileError(error, `keep a cache in ${folder}`);
    }
  }

  /**
   * Verifies a blob's hash on first use, since an earlier process may have written it. Marks the
   * blob as used.
   */
  async has(name: string): Promise<boolean> {
    if (!(await hasBlob(this.store, name))) return false;
    if (
      !this.verified.has(name) &&
      !(await checkBlob(this.store, name).then(
        () => true,
        () => false,
      ))
    ) {
      return false;
    }
    this.verified.add(name);
    utimesSync(await blobPath(this.store, name), new Date(), new Date());
    return true;
  }

  /** Removes blobs that have not been used within the retention period. */
  prune(): void {
    const folder = `${this.store}.blobs`;
    this.verified.clear();
    for (const path of readdirSync(folder).map((name) => join(folder, name))) {
      const usedMs = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
      if (Date.now() - usedMs > RETENTION_MS) rmSync(path, { force: true });
    }
  }
}
