/**
 * Verifies lines in place in a block of bytes, without copying or parsing them. This is the hot
 * path of every replay.
 */
import { createHash, hash } from 'node:crypto';

/**
 * A fixed string of 8 to 16 bytes, stored as its first and last eight bytes so that it can be
 * matched with two comparisons.
 */
interface Marker {
  length: number;
  first: number;
  last: number;
}

function marker(text: string): Marker {
  const bytes = Buffer.from(text);
  // ASCII text never reads as a NaN or a zero, so these doubles are equal only if their bytes are
  // equal.
  return {
    length: bytes.length,
    first: bytes.readDoubleLE(0),
    last: bytes.readDoubleLE(bytes.length - 8),
  };
}

/** Like `marker`, for a string of 4 to 8 bytes. */
function shortMarker(text: string): Marker {
  const bytes = Buffer.from(text);
  const { length } = bytes;
  return { length, first: bytes.readInt32LE(0), last: bytes.readInt32LE(length - 4) };
}

const TYPE_KEY = marker('","type":"');
const STREAM_EVENT = marker('stream.event"');
const PREV_KEY = marker(',"prev":"');
const HASH_KEY = marker('","hash":"');
const SEQ_KEY = shortMarker('{"seq":');
const TS_KEY = shortMarker(',"ts":"');
/** The two hex digits of each byte, as one number. */
const HEX = Uint16Array.from({ length: 256 }, (_, byte) =>
  Buffer.from(byte.toString(16).padStart(2, '0')).readUInt16LE(),
);
const QUOTE = 0x22;
const BRACE = 0x7d;
const ISO_TIME_BYTES = 24;

// Distances back from the end of a line.
export const TO_HASH = 64 + '"}'.length;
export const TO_HASH_KEY = TO_HASH + HASH_KEY.length;
const TO_HASHED_END = TO_HASH_KEY - 1;
export const TO_PREV = TO_HASH_KEY + 64;
export const TO_PREV_KEY = TO_PREV + PREV_KEY.length;

const NOT_AN_ENTRY = 'it is not a whole entry';

export interface CheckedLine {
  seq: number;
  type: string;
  typeStart: number;
  end: number;
}

/**
 * Compares bytes in JavaScript, because for so few bytes a call into C++ costs more than the
 * comparison.
 */
export class LineChecker {
  private readonly view: DataView;
  private readonly memory: ArrayBufferLike;
  private readonly base: number;

  /** `isSealed` says that a seal matches these bytes, so that no line needs a hash of its own. */
  constructor(
    private readonly bytes: Buffer,
    private readonly isSealed = false,
  ) {
    [this.memory, this.base] = [bytes.buffer, bytes.byteOffset];
    this.view = new DataView(this.memory, this.base, bytes.length);
  }

  /**
   * Checks one line's envelope and its own hash, but not its link to the previous line. Returns the
   * checked line, or a description of the problem.
   */
  check(start: number, end: number): CheckedLine | string {
    const { bytes } = this;
    if (end - start <= TO_PREV_KEY || !this.hasTrailerAt(end)) return NOT_AN_ENTRY;
    if (!this.isSealed && !this.hasOwnHash(start, end)) return 'its bytes do not match its hash';

    if (!this.matchesShortAt(start, SEQ_KEY)) return NOT_AN_ENTRY;
    let at = start + SEQ_KEY.length;
    let seq = 0;
    for (let byte = bytes[at] ?? 0; byte >= 0x30 && byte <= 0x39; byte = bytes[++at] ?? 0) {
      seq = seq * 10 + byte - 0x30;
    }
    if (at === start + SEQ_KEY.length || !this.matchesShortAt(at, TS_KEY)) return NOT_AN_ENTRY;
    at += TS_KEY.length;
    at = this.matchesAt(at + ISO_TIME_BYTES, TYPE_KEY)
      ? at + ISO_TIME_BYTES
      : bytes.indexOf(QUOTE, at);
    if (at + TO_PREV_KEY > end || !this.matchesAt(at, TYPE_KEY)) return NOT_AN_ENTRY;
    at += TYPE_KEY.length;

    const type = this.matchesAt(at, STREAM_EVENT)
      ? 'stream.event'
      : bytes.toString('latin1', at, bytes.indexOf(QUOTE, at));
    return { seq, type, typeStart: at, end };
  }

  /**
   * Whether an unchecked line is output. False also for output whose `seq` has another number of
   * digits, or whose time has another form.
   */
  isPlainOutput(start: number, end: number, seqDigits: number): boolean {
    const at = start + SEQ_KEY.length + seqDigits + TS_KEY.length + ISO_TIME_BYTES;
    return (
      at + TO_PREV_KEY < end &&
      this.matchesAt(at + TYPE_KEY.length, STREAM_EVENT) &&
      this.matchesAt(at, TYPE_KEY)
    );
  }

  /** The line's run id. For an entry without a run, returns text that is not a valid id. */
  runOf({ type, typeStart }: CheckedLine): string {
    const start = typeStart + type.length + '","run":"'.length;
    return this.bytes.toString('latin1', start, this.bytes.indexOf(QUOTE, start));
  }

  /** The text of the line's `data`. Neither a type nor a run id has a brace, so the first starts it. */
  dataOf({ typeStart, end }: CheckedLine): string {
    return this.bytes.toString('utf8', this.bytes.indexOf(0x7b, typeStart), end - TO_PREV_KEY);
  }

  prevOf({ end }: CheckedLine): string {
    return this.bytes.toString('latin1', end - TO_PREV, end - TO_HASH_KEY);
  }

  hashOf({ end }: CheckedLine): string {
    return this.bytes.toString('latin1', end - TO_HASH, end - TO_HASH + 64);
  }

  /** Whether the line's `prev` is the hash of `before`, a line of the same block. */
  follows(line: CheckedLine, before: CheckedLine): boolean {
    const prev = line.end - TO_PREV;
    const previousHash = before.end - TO_HASH;
    for (let i = 0; i < 64; i += 8) {
      if (this.view.getFloat64(prev + i, true) !== this.view.getFloat64(previousHash + i, true)) {
        return false;
      }
    }
    return true;
  }

  /**
   * Returns the end offset of a valid entry that starts at `start`, ignoring any bytes after it, or
   * -1 if there is no such entry.
   */
  endOfEntryAt(start: number): number {
    const { bytes } = this;
    // Use one running hash, so that a line with many false endings cannot make this loop quadratic.
    const running = createHash('sha256');
    let hashedTo = start;
    for (let key = start; (key = bytes.indexOf('","hash":"', key + 1)) >= 0;) {
      const end = key + TO_HASH_KEY;
      if (end - start <= TO_PREV_KEY || end > bytes.length || !this.hasTrailerAt(end)) continue;
      running.update(bytes.subarray(hashedTo, end - TO_HASHED_END));
      hashedTo = end - TO_HASHED_END;
      if (this.hashMatches(end, running.copy().digest('binary'))) return end;
    }
    return -1;
  }

  private hasOwnHash(start: number, end: number): boolean {
    const hashed = new Uint8Array(this.memory, this.base + start, end - TO_HASHED_END - start);
    return this.hashMatches(end, hash('sha256', hashed, 'binary'));
  }

  private matchesAt(at: number, { length, first, last }: Marker): boolean {
    return (
      this.view.getFloat64(at, true) === first &&
      this.view.getFloat64(at + length - 8, true) === last
    );
  }

  private matchesShortAt(at: number, { length, first, last }: Marker): boolean {
    return (
      this.view.getInt32(at, true) === first && this.view.getInt32(at + length - 4, true) === last
    );
  }

  private hasTrailerAt(end: number): boolean {
    const closed = this.bytes[end - 2] === QUOTE && this.bytes[end - 1] === BRACE;
    return (
      closed &&
      this.matchesAt(end - TO_PREV_KEY, PREV_KEY) &&
      this.matchesAt(end - TO_HASH_KEY, HASH_KEY)
    );
  }

  /**
   * Whether the line's `hash` field equals `digest`, a binary string with one character per byte.
   */
  private hashMatches(end: number, digest: string): boolean {
    const { view } = this;
    const at = end - TO_HASH;
    let differs = 0;
    for (let i = 0; i < 32; i += 2) {
      const digits =
        (HEX[digest.charCodeAt(i)] ?? 0) | ((HEX[digest.charCodeAt(i + 1)] ?? 0) << 16);
      differs |= view.getInt32(at + 2 * i, true) ^ digits;
    }
    return differs === 0;
  }
}
