/** Writes a whole new chain to a file, for a salvage or a copy. */
import type { FileHandle } from 'node:fs/promises';
import { writeAll } from '../durable.js';
import type { Entry } from '../events/events.js';
import { SEAL } from '../events/seal.js';
import { Chain } from './chain.js';

const WRITE_BYTES = 2 ** 20;
const TS_START = ',"ts":"'.length;

/**
 * Writes lines in large blocks. Entries before the first change get the hashes that they had, so
 * that part has seals only where the source had them. After it, the source's seals give way to new
 * ones.
 */
export class ChainWriter {
  private readonly chain = new Chain();
  private written = 0;

  constructor(private readonly file: FileHandle) {}

  get entries(): number {
    return this.chain.entries;
  }

  get head(): string {
    return this.chain.head;
  }

  /**
   * `content` is the part of a line between its `seq` and its `prev`. `original` is the source's
   * entry that it comes from.
   */
  async add(content: Buffer, original?: Pick<Entry, 'type' | 'prev'>): Promise<void> {
    const { chain } = this;
    // A seal takes the time of an entry, so that the same source gives the same bytes.
    const ts = () => content.toString('utf8', TS_START, content.indexOf('","type":"'));
    const isInPlace = original?.prev === chain.head;
    if (original?.type !== SEAL) {
      while (!isInPlace && chain.isSealDue) chain.seal(ts());
      chain.add(content);
    } else if (isInPlace) chain.add(content);
    if (chain.offset - this.written >= WRITE_BYTES) await this.flush();
  }

  async flush(): Promise<void> {
    this.written = this.chain.offset;
    await writeAll(this.file, this.chain.take());
  }
}
