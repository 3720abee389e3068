/**
 * Undoes the change of a single byte in a line, by trying other bytes until the line matches its
 * hash. A match is the line as it was written, because no other content has that SHA-256.
 */
import { createHash } from 'node:crypto';
import { sha256 } from '../events/line.js';

const HASH_KEY = ',"hash":"';
const TRAILER_BYTES = HASH_KEY.length + 64 + '"}'.length;
/** How much hashing one file may take, which is some ten seconds of it. */
const MAX_HASHED_BYTES = 8e9;
/** Starting a hash takes about as long as hashing this many bytes. */
const OVERHEAD_BYTES = 3000;

const BITS = [1, 2, 4, 8, 16, 32, 64, 128];
const PRINTABLE = Array.from({ length: 95 }, (_, index) => 0x20 + index);
/** What a byte may have been. The likelier and cheaper search comes first. */
const SEARCHES = [(byte: number) => BITS.map((bit) => byte ^ bit), () => PRINTABLE];

/** Changes `hashed` in place. Returns whether one of the alternatives gave it the hash `wanted`. */
function search(hashed: Buffer, wanted: string, alternativesTo: (byte: number) => number[]) {
  const before = createHash('sha256');
  for (const [at, found] of hashed.entries()) {
    const rest = hashed.subarray(at);
    for (const byte of alternativesTo(found)) {
      hashed[at] = byte;
      if (before.copy().update(rest).digest('hex') === wanted) return true;
    }
    hashed[at] = found;
    before.update(hashed.subarray(at, at + 1));
  }
  return false;
}

/** Returns a function that gives the original of a damaged line, or null if it cannot be found. */
export function byteCorrector(): (line: Buffer) => Buffer | null {
  let bytesLeft = MAX_HASHED_BYTES;
  return (line) => {
    if (line.length <= TRAILER_BYTES) return null;
    const hashed = Buffer.from(line.subarray(0, -TRAILER_BYTES));
    const trailer = line.subarray(-TRAILER_BYTES);
    const rightTrailer = Buffer.from(`${HASH_KEY}${sha256(hashed)}"}`);
    if (trailer.filter((byte, at) => byte !== rightTrailer[at]).length === 1) {
      return Buffer.concat([hashed, rightTrailer]);
    }
    const wanted = /^,"hash":"([0-9a-f]{64})"\}$/.exec(trailer.toString('latin1'))?.[1];
    if (wanted === undefined) return null;
    for (const alternativesTo of SEARCHES) {
      const cost = alternativesTo(0).length * hashed.length * (hashed.length / 2 + OVERHEAD_BYTES);
      if (cost > bytesLeft) return null;
      bytesLeft -= cost;
      if (search(hashed, wanted, alternativesTo)) return Buffer.concat([hashed, trailer]);
    }
    return null;
  };
}
