import type { Entry } from '../events/events.js';
import { MAX_LINE_BYTES } from '../events/line.js';
import { RANGE_BYTES } from '../machine.js';
import { isFalseSeal } from './seal-data.js';

/** A range's last line may start at the range's last byte. */
const MAX_SEALED_BYTES = RANGE_BYTES + MAX_LINE_BYTES;

/** Keeps the latest lines of a ledger, to tell whether each seal among them is true. */
export class SealChecker {
  private readonly earlier: Uint8Array[] = [];
  private earlierBytes = 0;
  private latest: Buffer = Buffer.alloc(0);

  /** Takes the next lines, as a writer stores them. */
  add(lines: Uint8Array): void {
    this.earlier.push(this.latest);
    this.earlierBytes += this.latest.length;
    while (this.earlierBytes - (this.earlier[0]?.length ?? 0) > MAX_SEALED_BYTES) {
      this.earlierBytes -= this.earlier.shift()?.length ?? 0;
    }
    this.latest = Buffer.from(lines.buffer, lines.byteOffset, lines.length);
  }

  /** What is wrong with an entry among the lines that were added last, if it is a false seal. */
  problemOf(entry: Entry): string | null {
    return isFalseSeal(entry, (bytes) => this.linesBefore(entry.seq, bytes))
      ? 'it is a seal that does not match the lines before it'
      : null;
  }

  private linesBefore(seq: number, bytes: number): Buffer {
    const start = this.latest.indexOf(`\n{"seq":${seq},`) + 1;
    let skipped = this.earlierBytes + start - bytes;
    const parts = [...this.earlier, this.latest.subarray(0, start)].map((part) => {
      const from = Math.max(0, skipped);
      skipped -= part.length;
      return part.subarray(from);
    });
    return Buffer.concat(parts);
  }
}
