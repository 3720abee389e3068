/**
 * Splits a stream into lines and then redacts them, so that a secret that spans two chunks is still
 * found.
 */
import { isUtf8 } from 'node:buffer';
import { LF } from '../../../ledgers/events/line.js';
import { redactBytes } from '../../../ledgers/events/output-line.js';
import { lineRedactor, type Redact } from '../../../ledgers/events/redact.js';

export interface RedactedLine {
  /** A Buffer only if the line is not valid UTF-8. */
  content: string | Buffer;
  /** False for a piece of an overlong line, and for a last line with no line feed. */
  eol: boolean;
}

const LONGEST_LINE_BYTES = 32 * 2 ** 20;
/** Longer than any secret. */
const MARGIN_BYTES = 20_000;

export class LineSplitter {
  private pending: Buffer[] = [];
  private pendingBytes = 0;
  private readonly redactLine: Redact;

  constructor(private readonly redact: Redact) {
    this.redactLine = lineRedactor(redact);
  }

  push(chunk: Buffer): RedactedLine[] {
    const end = chunk.lastIndexOf(LF);
    if (end < 0) {
      this.addPending(chunk);
      return this.pendingBytes > LONGEST_LINE_BYTES ? [this.splitLongLine()] : [];
    }
    const block = this.takePending(chunk.subarray(0, end));
    this.addPending(chunk.subarray(end + 1));
    if (isUtf8(block)) {
      return block
        .toString()
        .split('\n')
        .map((text) => ({ content: this.redactLine(text), eol: true }));
    }
    return block
      .toString('latin1')
      .split('\n')
      .map((text) => this.toLine(Buffer.from(text, 'latin1'), true));
  }

  end(): RedactedLine[] {
    return this.pendingBytes > 0 ? [this.toLine(this.takePending(), false)] : [];
  }

  private addPending(bytes: Buffer): void {
    this.pending.push(bytes);
    this.pendingBytes += bytes.length;
  }

  private takePending(...more: Buffer[]): Buffer {
    const bytes = Buffer.concat([...this.pending, ...more]);
    [this.pending, this.pendingBytes] = [[], 0];
    return bytes;
  }

  private toLine(bytes: Buffer, eol: boolean): RedactedLine {
    const content = isUtf8(bytes)
      ? this.redactLine(bytes.toString())
      : redactBytes(bytes, this.redactLine);
    return { content, eol };
  }

  /**
   * Returns the first piece of an overlong line, cut where it splits neither a character nor a
   * secret.
   */
  private splitLongLine(): RedactedLine {
    const bytes = this.takePending();
    const redacted = (from: number, to: number) => this.redact(bytes.toString('latin1', from, to));
    let cut = bytes.length;
    for (let tries = 0; tries < 16; tries++) {
      cut -= MARGIN_BYTES + tries;
      for (let back = 0; back < 3 && ((bytes[cut] ?? 0) & 0xc0) === 0x80; back++) cut--;
      const [from, to] = [cut - MARGIN_BYTES, cut + MARGIN_BYTES];
      if (redacted(from, cut) + redacted(cut, to) === redacted(from, to)) break;
    }
    this.addPending(Buffer.from(bytes.subarray(cut)));
    return this.toLine(bytes.subarray(0, cut), false);
  }
}
