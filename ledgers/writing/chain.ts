/** Turns events into the lines of a chain, and seals each range of those lines. */
import type { Entry } from '../events/events.js';
import { NO_HASH, sha256 } from '../events/line.js';
import { SEAL } from '../events/seal.js';
import { machine } from '../machine.js';

const TRAILER = `,"hash":"${NO_HASH}"}\n`;
const TO_HASH = TRAILER.length - ',"hash":"'.length;

/** The end of a chain that is already stored. */
export interface ChainEnd {
  entries: number;
  head: string;
  /** Where the next line will start. */
  offset: number;
  /** The verified lines of the last range that has any, and the offset of one of those lines. */
  lastRange: { lines: Uint8Array; offset: number };
}

/** The part of a line between its `seq` and its `prev`. */
export function contentOf(ts: string, type: string, run: string | null, dataJson: string): string {
  return `,"ts":"${ts}","type":"${type}","run":${JSON.stringify(run)},"data":${dataJson}`;
}

export class Chain {
  entries = 0;
  head = NO_HASH;
  offset = 0;
  private readonly rangeBytes = machine.rangeBytes;
  private rangeLines: Uint8Array[] = [];
  private rangeEnd = this.rangeBytes;
  private pending: Buffer[] = [];

  constructor(stored?: ChainEnd) {
    if (!stored) return;
    ({ entries: this.entries, head: this.head, offset: this.offset } = stored);
    this.rangeLines = [stored.lastRange.lines];
    this.rangeEnd = this.endOfRangeAt(stored.lastRange.offset);
  }

  /** Whether the next line will be the first of a range, and so should be a seal. */
  get isSealDue(): boolean {
    return this.offset >= this.rangeEnd;
  }

  /** Adds a line, given the part between its `seq` and its `prev`. */
  add(content: string | Buffer): void {
    if (this.isSealDue) [this.rangeLines, this.rangeEnd] = [[], this.endOfRangeAt(this.offset)];
    const [start, end] = [`{"seq":${this.entries++}`, `,"prev":"${this.head}"${TRAILER}`];
    const line =
      typeof content === 'string'
        ? Buffer.from(start + content + end)
        : Buffer.concat([Buffer.from(start), content, Buffer.from(end)]);
    this.head = sha256(line.subarray(0, -TRAILER.length));
    line.write(this.head, line.length - TO_HASH, 'latin1');
    this.offset += line.length;
    this.rangeLines.push(line);
    this.pending.push(line);
  }

  /** Adds a seal of the current range. */
  seal(ts: string): Entry {
    const lines = Buffer.concat(this.rangeLines);
    const [seq, prev] = [this.entries, this.head];
    const data = { bytes: lines.length, head: prev, sha256: sha256(lines) };
    this.add(contentOf(ts, SEAL, null, JSON.stringify(data)));
    return { seq, ts, type: SEAL, run: null, data, prev, hash: this.head };
  }

  /** The lines that were added since the last call. */
  take(): Buffer[] {
    const { pending } = this;
    this.pending = [];
    return pending;
  }

  private endOfRangeAt(offset: number): number {
    return offset - (offset % this.rangeBytes) + this.rangeBytes;
  }
}
