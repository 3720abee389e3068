/** Looks inside the compressed files of a workspace, such as git's objects. */
import { constants, gunzipSync, inflateRawSync, inflateSync } from 'node:zlib';
import type { TextFinder } from './text-finder.js';

/** A compressed file, and each part of it, is searched in memory. */
export const MAX_COMPRESSED_BYTES = 64 * 2 ** 20;
const MAX_NESTING = 3;
const LIMITS = { maxOutputLength: MAX_COMPRESSED_BYTES, finishFlush: constants.Z_SYNC_FLUSH };

export type Finding = 'found' | 'absent' | 'unknown';

function* gitPackObjects(pack: Buffer): Generator<Buffer> {
  const [OFFSET_DELTA, NAMED_DELTA, NAME_BYTES] = [6, 7, 20];
  let at = 12;
  const skipNumber = () => {
    while (pack.readUInt8(at++) >= 0x80);
  };
  for (let left = pack.readUInt32BE(8); left > 0; left--) {
    const type = (pack.readUInt8(at) >> 4) & 7;
    skipNumber();
    if (type === OFFSET_DELTA) skipNumber();
    if (type === NAMED_DELTA) at += NAME_BYTES;
    // Node's types leave out what `info` returns.
    const { buffer, engine } = inflateSync(pack.subarray(at), {
      ...LIMITS,
      info: true,
    }) as unknown as { buffer: Buffer; engine: { bytesWritten: number } };
    at += engine.bytesWritten;
    yield buffer;
  }
}

/** Entries that are stored without compression are found in the file's own bytes. */
function* zipEntries(zip: Buffer): Generator<Buffer> {
  const [HEADER, HEADER_BYTES, STORED] = ['PK\x03\x04', 30, 0];
  for (let at = 0; at >= 0; at = zip.indexOf(HEADER, at + 1, 'latin1')) {
    const start = at + HEADER_BYTES + zip.readUInt16LE(at + 26) + zip.readUInt16LE(at + 28);
    if (zip.readUInt16LE(at + 8) !== STORED) yield inflateRawSync(zip.subarray(start), LIMITS);
  }
}

/** Each format by its first bytes, in hex. Those without `open` cannot be searched. */
const FORMATS: { start: RegExp; open?: (file: Buffer) => Iterable<Buffer> }[] = [
  { start: /^1f8b08/, open: (file) => [gunzipSync(file, LIMITS)] },
  { start: /^78(01|9c|da)/, open: (file) => [inflateSync(file, LIMITS)] },
  { start: /^5041434b0000000[23]/, open: gitPackObjects },
  { start: /^504b0304/, open: zipEntries },
  // xz, zstd, bzip2, 7z and lz4.
  { start: /^(fd377a585a00|28b52ffd|425a683.3141|377abcaf271c|04224d18)/ },
];

const formatOf = (start: Buffer) =>
  FORMATS.find((each) => each.start.test(start.toString('hex', 0, 8)));

export function isCompressed(start: Buffer): boolean {
  return formatOf(start) !== undefined;
}

export function searchCompressed(file: Buffer, finder: TextFinder, depth = 1): Finding {
  const open = formatOf(file)?.open;
  if (!open || depth > MAX_NESTING) return 'unknown';
  let finding: Finding = 'absent';
  try {
    for (const part of open(file)) {
      if (finder.find(part.toString('latin1')).length > 0) return 'found';
      const inner = isCompressed(part) ? searchCompressed(part, finder, depth + 1) : 'absent';
      if (inner === 'found') return inner;
      if (inner === 'unknown') finding = inner;
    }
  } catch {
    // The file is damaged, encrypted or too large.
    return 'unknown';
  }
  return finding;
}
