/**
 * Splits a file into byte ranges that any thread can scan. Each line belongs to the range in which
 * it starts.
 */
import { readSync } from 'node:fs';
import { LF, MAX_LINE_BYTES } from '../events/line.js';
import { MAX_SEAL_BYTES } from '../events/seal.js';
import { scanSealed } from './scan-sealed.js';
import { scanBlock, type Scan, type ScanRequest } from './scan.js';

export interface RangeJob {
  fd: number;
  /** Where reading starts, at the start of a line. */
  from: number;
  size: number;
  rangeBytes: number;
  request: ScanRequest;
}

/**
 * Extra bytes read past a range's end in the same call, usually enough to complete the range's last
 * line and the seal after it.
 */
const OVERLAP_BYTES = 16 * 1024;
/**
 * Extra bytes read before a range's start. One would show whether a line starts exactly on the
 * boundary. But AMD processors copy four times slower when the target lies 1 to 31 bytes further
 * into its page than the source, and a large buffer starts 16 bytes into a page.
 */
const LEAD_BYTES = 256;

/** Ranges are counted from the one that holds `from`, but lie where they do for any reader. */
export function rangeCount({ from, size, rangeBytes }: RangeJob): number {
  return from < size ? Math.ceil(size / rangeBytes) - Math.floor(from / rangeBytes) : 0;
}

/**
 * Returns a function that scans one range. That function returns null if no line starts in the
 * range.
 */
export function rangeScanner(job: RangeJob): (index: number) => Scan | null {
  const { rangeBytes, request } = job;
  let buffer = Buffer.allocUnsafeSlow(
    Math.min(LEAD_BYTES + rangeBytes + OVERLAP_BYTES, job.size - job.from),
  );

  /**
   * Reads more of the file, from offset `base`, until the buffer has `wanted` bytes or the file
   * ends. Returns the number of bytes buffered.
   */
  function fill(base: number, buffered: number, wanted: number): number {
    const target = Math.min(wanted, job.size - base);
    if (target > buffer.length) {
      const larger = Buffer.allocUnsafeSlow(target);
      buffer.copy(larger, 0, 0, buffered);
      buffer = larger;
    }
    while (buffered < target) {
      const read = readSync(job.fd, buffer, buffered, target - buffered, base + buffered);
      if (read === 0) break;
      buffered += read;
    }
    return buffered;
  }

  return (index) => {
    const rangeStart = (Math.floor(job.from / rangeBytes) + index) * rangeBytes;
    const base = index === 0 ? job.from : rangeStart - LEAD_BYTES;
    const boundary = rangeStart + rangeBytes - base;
    let buffered = fill(base, 0, boundary + OVERLAP_BYTES);

    const start = index === 0 ? 0 : buffer.subarray(0, buffered).indexOf(LF, LEAD_BYTES - 1) + 1;
    if (index > 0 && (start === 0 || start >= Math.min(boundary, buffered))) return null;

    let lineFeed = buffer.subarray(0, buffered).indexOf(LF, boundary - 1);
    while (lineFeed < 0 && buffered <= boundary + MAX_LINE_BYTES) {
      const searched = buffered;
      const overlap = Math.min(4 * Math.max(buffered - boundary, 1), MAX_LINE_BYTES + 1);
      buffered = fill(base, buffered, boundary + overlap);
      if (buffered === searched) break;
      lineFeed = buffer.subarray(0, buffered).indexOf(LF, searched);
    }
    const end = lineFeed < 0 ? buffered : lineFeed + 1;
    buffered = fill(base, buffered, end + MAX_SEAL_BYTES);
    const lines = buffer.subarray(start, end);
    const following = buffer.subarray(end, Math.min(buffered, end + MAX_SEAL_BYTES));
    const offset = base + start;
    return scanSealed(lines, following, offset, request) ?? scanBlock(lines, offset, request);
  };
}

/** Threads take ranges from a shared counter, and stay within a window of the consumer. */
export class RangeQueue {
  private static readonly NEXT = 0;
  private static readonly LIMIT = 1;
  private readonly slots: Int32Array;

  constructor(readonly memory = new SharedArrayBuffer(8)) {
    this.slots = new Int32Array(memory);
  }

  /** Lets ranges below `limit` be taken. */
  allowUpTo(limit: number): void {
    Atomics.store(this.slots, RangeQueue.LIMIT, limit);
    Atomics.notify(this.slots, RangeQueue.LIMIT);
  }

  /** Claims the next range, or returns null if no more ranges are allowed yet. */
  take(): number | null {
    for (;;) {
      const next = Atomics.load(this.slots, RangeQueue.NEXT);
      if (next >= Atomics.load(this.slots, RangeQueue.LIMIT)) return null;
      if (Atomics.compareExchange(this.slots, RangeQueue.NEXT, next, next + 1) === next) {
        return next;
      }
    }
  }

  /** Blocks the thread until a range can be taken. */
  takeOrWait(): number {
    for (;;) {
      const limit = Atomics.load(this.slots, RangeQueue.LIMIT);
      const index = this.take();
      if (index !== null) return index;
      Atomics.wait(this.slots, RangeQueue.LIMIT, limit);
    }
  }
}
