/** Unpacks an input that is compressed with gzip or zstd. */
import { constants } from 'node:buffer';
import { gunzipSync } from 'node:zlib';
import type { ZSTDDecoder } from 'zstddec/stream';
import { badInput, messageOf } from '../../../ledgers/errors.js';
import { isGzip } from '../../../ledgers/reading/source.js';

export const COMPRESSED_SUFFIXES = ['.gz', '.zst'];

/** The path that a compressed file had before it was compressed. Any other path stays as it is. */
export function plainPathOf(path: string): string {
  const suffix = COMPRESSED_SUFFIXES.find((each) => path.endsWith(each));
  return suffix ? path.slice(0, -suffix.length) : path;
}

/** A frame of data, or one to skip, with which pzstd starts. */
const ZSTD_START = /^(28b52ffd|5.2a4d18)/;
/** A sound file yields an empty chunk at most for a frame's header or checksum. */
const MAX_EMPTY_CHUNKS = 1000;

let zstd: ZSTDDecoder | undefined;

export const isZstd = (bytes: Buffer) => ZSTD_START.test(bytes.toString('hex', 0, 4));

/** The decoder is WebAssembly, so it must be loaded before `decompress` meets zstd. */
export async function loadZstd(): Promise<ZSTDDecoder> {
  if (zstd) return zstd;
  const decoder = new (await import('zstddec/stream')).ZSTDDecoder();
  await decoder.init();
  return (zstd = decoder);
}

function unpackZstd(decoder: ZSTDDecoder, packed: Buffer): Buffer {
  const chunks: Uint8Array[] = [];
  let [size, emptyChunks] = [0, 0];
  for (const chunk of decoder.decodeStreaming([packed])) {
    chunks.push(chunk);
    size += chunk.length;
    // The decoder does not stop at damage, but yields empty chunks for ever.
    emptyChunks = chunk.length > 0 ? 0 : emptyChunks + 1;
    if (emptyChunks > MAX_EMPTY_CHUNKS) throw new Error('no progress');
    if (size > constants.MAX_STRING_LENGTH) throw new RangeError('too large');
  }
  return Buffer.concat(chunks);
}

/** Any other bytes are returned as they are. `name` is the file's name in messages. */
export function decompress(bytes: Buffer, name: string): Buffer {
  try {
    if (zstd && isZstd(bytes)) return unpackZstd(zstd, bytes);
    return isGzip(bytes)
      ? gunzipSync(bytes, { maxOutputLength: constants.MAX_STRING_LENGTH })
      : bytes;
  } catch (error) {
    if (error instanceof RangeError) {
      throw badInput(`${name} is larger than 512 MiB, or unpacks to more`, 'Split it.');
    }
    if (!isZstd(bytes)) throw badInput(`cannot read ${name}: ${messageOf(error)}`);
    throw badInput(
      `cannot read ${name}: its zstd data is damaged, or was packed with --long`,
      'Unpack it with zstd -d, which tells the two apart.',
    );
  }
}
