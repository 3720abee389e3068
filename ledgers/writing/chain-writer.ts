/** Writes a whole new chain to a file, for a salvage or a copy. */
import type { FileHandle } from 'node:fs/promises';
import { writeAll } from '../durable.js';
import { NO_HASH, sha256 } from '../events/line.js';

const WRITE_BYTES = 2 ** 20;

/** Writes lines in large blocks. Entries before the first change get the hashes that they had. */
export class ChainWriter {
  entries = 0;
  head = NO_HASH;
  private pending: Buffer[] = [];
  private pendingBytes = 0;

  constructor(private readonly file: FileHandle) {}

  /** `content` is the part of a line between its `seq` and its `prev`. */
  async add(content: Buffer): Promise<void> {
    const start = Buffer.from(`{"seq":${this.entries++}`);
    const hashed = Buffer.concat([start, content, Buffer.from(`,"prev":"${this.head}"`)]);
    this.head = sha256(hashed);
    this.pending.push(hashed, Buffer.from(`,"hash":"${this.head}"}\n`));
    this.pendingBytes += hashed.length;
    if (this.pendingBytes >= WRITE_BYTES) await this.flush();
  }

  async flush(): Promise<void> {
    await writeAll(this.file, Buffer.concat(this.pending));
    [this.pending, this.pendingBytes] = [[], 0];
  }
}
