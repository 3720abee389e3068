import { createHash } from 'node:crypto';
import { isType, type Entry } from '../events/events.js';
import { MAX_LINE_BYTES } from '../events/line.js';
import { SEAL } from '../events/seal.js';
import { RANGE_BYTES } from '../machine.js';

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
    // A version that knows no seals moves them into a new chain when it salvages or copies. Such a
    // seal says nothing about its new place.
    if (!isType(entry, SEAL) || entry.data.head !== entry.prev) return null;
    const { seq, data } = entry;
    const isTrue = this.digestBefore(seq, data.bytes) === data.sha256;
    return isTrue ? null : 'it is a seal that does not match the lines before it';
  }

  private digestBefore(seq: number, bytes: number): string | null {
    const start = this.latest.indexOf(`\n{"seq":${seq},`) + 1;
    const before = [...this.earlier, this.latest.subarray(0, start)];
    let skipped = this.earlierBytes + start - bytes;
    if (skipped < 0) return null;
    const digest = createHash('sha256');
    for (const part of before) {
      if (skipped < part.length) digest.update(part.subarray(Math.max(0, skipped)));
      skipped -= part.length;
    }
    return digest.digest('hex');
  }
}
