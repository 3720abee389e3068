/** Turns events into the lines of a chain, and seals each range of those lines. */
import type { Entry } from '../events/events.js';
import { NO_HASH, sha256 } from '../events/line.js';
import { SEAL } from '../events/seal.js';
import { machine } from '../machine.js';
import { sealDataOf } from '../reading/seal-data.js';

/** More than the bytes of a line's `seq`, `prev` and `hash`. */
const CHAIN_FIELDS_BYTES = 200;
/** Room for a range's last line, which usually reaches into the next range. */
const OVERLAP_BYTES = 64 * 1024;

/** The end of a chain that is already stored. */
export interface ChainEnd {
  entries: number;
  head: string;
  /** Where the next line will start. */
  offset: number;
  /** The verified lines of the last range that has any, and the offset of the first. */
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
  /** The offset at which the current range ends. */
  private rangeEnd = this.rangeBytes;
  /** Its first `used` bytes are the current range's lines. They are hashed and written from here. */
  private buffer = Buffer.alloc(0);
  private used = 0;
  /** How many of those bytes are in `pending`, or have been taken. */
  private handedOver = 0;
  private pending: Buffer[] = [];

  constructor(stored?: ChainEnd) {
    if (!stored) return;
    const { lines, offset } = stored.lastRange;
    ({ entries: this.entries, head: this.head, offset: this.offset } = stored);
    this.rangeEnd = this.endOfRangeAt(offset);
    this.buffer = Buffer.from(lines);
    this.used = this.handedOver = lines.length;
  }

  /** Whether the next line will be the first of a range, and so should be a seal. */
  get isSealDue(): boolean {
    return this.offset >= this.rangeEnd;
  }

  /** Adds a line, given the part between its `seq` and its `prev`. */
  add(content: string | Buffer): void {
    if (this.isSealDue) this.startRange();
    const buffer = this.bufferWithRoomFor(content);
    const start = this.used;
    const [seq, prev] = [`{"seq":${this.entries++}`, `,"prev":"${this.head}"`];
    let end = start;
    if (typeof content === 'string') end += buffer.write(seq + content + prev, end);
    else {
      for (const part of [Buffer.from(seq), content, Buffer.from(prev)]) {
        end += part.copy(buffer, end);
      }
    }
    this.head = sha256(buffer.subarray(start, end));
    this.used = end + buffer.write(`,"hash":"${this.head}"}\n`, end, 'latin1');
    this.offset += this.used - start;
  }

  /** Adds a seal of the current range. */
  seal(ts: string): Entry {
    const [seq, prev] = [this.entries, this.head];
    const data = sealDataOf(this.buffer.subarray(0, this.used), prev);
    this.add(contentOf(ts, SEAL, null, JSON.stringify(data)));
    return { seq, ts, type: SEAL, run: null, data, prev, hash: this.head };
  }

  /** The lines that were added since the last call. They stay valid as more are added. */
  take(): Buffer {
    this.handOver();
    const pieces = this.pending.splice(0);
    return pieces.length === 1 && pieces[0] ? pieces[0] : Buffer.concat(pieces);
  }

  private handOver(): void {
    if (this.used > this.handedOver) {
      this.pending.push(this.buffer.subarray(this.handedOver, this.used));
    }
    this.handedOver = this.used;
  }

  private startRange(): void {
    this.handOver();
    this.buffer = Buffer.alloc(0);
    this.used = this.handedOver = 0;
    this.rangeEnd = this.endOfRangeAt(this.offset);
  }

  private bufferWithRoomFor(content: string | Buffer): Buffer {
    const room = this.buffer.length - this.used - CHAIN_FIELDS_BYTES;
    // A character takes at most three bytes, so most lines fit without being measured.
    if (3 * content.length <= room || Buffer.byteLength(content) <= room) return this.buffer;
    const needed = this.used + CHAIN_FIELDS_BYTES + Buffer.byteLength(content);
    const larger = Buffer.allocUnsafe(Math.max(needed, this.rangeBytes + OVERLAP_BYTES));
    this.buffer.copy(larger, 0, 0, this.used);
    return (this.buffer = larger);
  }

  private endOfRangeAt(offset: number): number {
    return offset - (offset % this.rangeBytes) + this.rangeBytes;
  }
}
