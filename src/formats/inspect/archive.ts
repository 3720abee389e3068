/** Reads a ZIP archive a member at a time, and refuses one that would unpack without bound. */
import { constants } from 'node:buffer';
import { crc32, inflateRawSync } from 'node:zlib';
import type { Entry } from 'yauzl';
import { messageOf, ReplayError } from '../../../ledgers/errors.js';
import { formatBytes, formatInteger } from '../../../projections/base/format.js';
import { loadZstd } from '../../system/input/decompress.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';

const MAX_MEMBERS = 500_000;
const MAX_MEMBER_BYTES = constants.MAX_STRING_LENGTH;
/** An archive may unpack to at most ALLOWANCE_BYTES plus MAX_RATIO times its own size. */
const ALLOWANCE_BYTES = 64 * 2 ** 20;
const MAX_RATIO = 500;
const LOCAL_HEADER_BYTES = 30;
const [STORED, DEFLATE, ZSTD] = [0, 8, 93];
const CONVERT_HINT = 'If it is a real log, convert it with `inspect log convert --to json`.';
const COPY_AGAIN_HINT = 'Copy it again, or wait until it has been written.';

interface Member extends Pick<Entry, 'compressionMethod' | 'uncompressedSize' | 'crc32'> {
  packed: Buffer;
}

export interface Archive {
  names: string[];
  read(name: string): Promise<Buffer>;
}

/**
 * Checks the limits against the archive's directory, without unpacking. `unpackMember` then limits
 * each member to the size stated there.
 */
async function readMembers(file: InputFile): Promise<Map<string, Member>> {
  const { fromBufferPromise } = await import('yauzl');
  const zip = await fromBufferPromise(file.bytes);
  const refuse = (problem: string, hint = CONVERT_HINT) =>
    problemAt(file, undefined, problem, hint);
  if (zip.entryCount > MAX_MEMBERS) {
    throw refuse(`it has more than ${formatInteger(MAX_MEMBERS)} members`);
  }

  const limit = ALLOWANCE_BYTES + MAX_RATIO * file.bytes.length;
  const members = new Map<string, Member>();
  let [packedBytes, unpackedBytes] = [0, 0];
  for await (const entry of zip.eachEntry()) {
    const { fileName, compressionMethod, compressedSize, uncompressedSize } = entry;
    packedBytes += LOCAL_HEADER_BYTES + compressedSize;
    unpackedBytes += uncompressedSize;
    if (packedBytes > file.bytes.length) throw refuse('its members overlap', COPY_AGAIN_HINT);
    if (uncompressedSize > MAX_MEMBER_BYTES) {
      throw refuse(`${fileName} unpacks to more than 512 MiB`, 'Log less of that sample.');
    }
    if (unpackedBytes > limit) {
      throw refuse(
        `its ${formatBytes(file.bytes.length)} unpack to more than ${formatBytes(limit)}`,
      );
    }
    if (entry.isEncrypted() || ![STORED, DEFLATE, ZSTD].includes(compressionMethod)) {
      throw refuse(`${fileName} is encrypted, or packed with neither deflate nor zstd`);
    }
    const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
    const packed = file.bytes.subarray(fileDataStart, fileDataStart + compressedSize);
    // Where a name repeats, the last counts.
    members.set(fileName, { compressionMethod, uncompressedSize, crc32: entry.crc32, packed });
  }
  return members;
}

/** Returns null if the member exceeds its stated size or cannot be decoded. */
async function unpackMember({ compressionMethod, packed, uncompressedSize }: Member) {
  // Both decoders treat 0 as no limit.
  const maxBytes = Math.max(1, uncompressedSize);
  if (compressionMethod === STORED) return packed;
  if (compressionMethod === DEFLATE) {
    try {
      return inflateRawSync(packed, { maxOutputLength: maxBytes });
    } catch {
      return null;
    }
  }
  // This decoder writes every frame straight into a buffer of `maxBytes`, so a frame's window size
  // uses no extra memory.
  const bytes = (await loadZstd()).decode(packed, maxBytes);
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

export async function openArchive(file: InputFile): Promise<Archive> {
  const members = await readMembers(file).catch((error: unknown) => {
    if (error instanceof ReplayError) throw error;
    const [cause] = messageOf(error).split('. ');
    throw problemAt(file, undefined, `the archive is damaged (${cause ?? ''})`, COPY_AGAIN_HINT);
  });
  return {
    names: [...members.keys()],
    async read(name) {
      const member = members.get(name);
      const bytes = member && (await unpackMember(member));
      if (bytes && bytes.length === member.uncompressedSize && crc32(bytes) === member.crc32) {
        return bytes;
      }
      const problem = `${name} does not unpack to its stated size and checksum`;
      throw problemAt(file, undefined, problem, COPY_AGAIN_HINT);
    },
  };
}
