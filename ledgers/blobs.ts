/** Large content, gzipped in `<ledger>.blobs/` and named by the SHA-256 of the content itself. */
import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { createFile, makeFolder, writeAll } from './durable.js';
import { messageOf, ReplayError, systemCode } from './errors.js';

const CHUNK_BYTES = 64 * 1024;

/**
 * The folder that holds a ledger's blobs. A gzipped copy of a ledger shares the folder of the plain
 * file.
 */
export async function blobFolder(ledgerPath: string): Promise<string> {
  return `${(await realpath(ledgerPath)).replace(/\.gz$/, '')}.blobs`;
}

export async function blobPath(ledgerPath: string, name: string): Promise<string> {
  return join(await blobFolder(ledgerPath), `${name}.gz`);
}

/**
 * Stores content durably and returns its name. Storing the same content again replaces a corrupted
 * copy.
 */
export async function putBlob(
  ledgerPath: string,
  content: Uint8Array | AsyncIterable<Uint8Array>,
): Promise<string> {
  const folder = await blobFolder(ledgerPath);
  const digest = createHash('sha256');
  async function* hashChunks() {
    for await (const chunk of content instanceof Uint8Array ? [content] : content) {
      digest.update(chunk);
      yield chunk;
    }
  }
  await makeFolder(folder, 0o700);
  const name = await createFile(folder, async (file) => {
    // Use the fastest compression level, because a run waits until its evidence is stored.
    await pipeline(
      hashChunks,
      createGzip({ level: 1, chunkSize: CHUNK_BYTES }),
      async (gzipped: AsyncIterable<Buffer>) => {
        for await (const chunk of gzipped) await writeAll(file, chunk);
      },
    );
    return `${digest.digest('hex')}.gz`;
  });
  return basename(name, '.gz');
}

/** Copies a blob from one ledger to another, and throws as `readBlob` does. */
export async function copyBlob(from: string, to: string, name: string): Promise<void> {
  await putBlob(to, readBlob(from, name));
}

export async function hasBlob(ledgerPath: string, name: string): Promise<boolean> {
  return existsSync(await blobPath(ledgerPath, name));
}

/** Yields a blob's content, then throws unless the content's SHA-256 equals `name`. */
export async function* readBlob(ledgerPath: string, name: string): AsyncGenerator<Buffer> {
  const digest = createHash('sha256');
  let problem: string;
  try {
    const stored = createReadStream(await blobPath(ledgerPath, name));
    const content = createGunzip({ chunkSize: CHUNK_BYTES });
    // An error in either stream is thrown while iterating over the last one.
    pipeline(stored, content).catch(() => undefined);
    for await (const chunk of content as AsyncIterable<Buffer>) {
      digest.update(chunk);
      yield chunk;
    }
    if (digest.digest('hex') === name) return;
    problem = 'has been altered';
  } catch (error) {
    problem = systemCode(error) === 'ENOENT' ? 'is missing' : `is unreadable (${messageOf(error)})`;
  }
  throw new ReplayError(
    'damage',
    `blob ${name} ${problem}`,
    'Keep the .blobs folder beside its ledger, and restore the blob from a copy.',
  );
}

/** Streams a blob's content to `onChunk`, and throws as `readBlob` does. */
export async function checkBlob(
  ledgerPath: string,
  name: string,
  onChunk?: (chunk: Buffer) => void,
): Promise<void> {
  const chunks = readBlob(ledgerPath, name);
  for await (const chunk of chunks) {
    try {
      onChunk?.(chunk);
    } catch (error) {
      // Callers handle one kind of error, so a failure to take a chunk is a failure to read.
      await chunks.throw(error);
    }
  }
}

export async function getBlob(ledgerPath: string, name: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  await checkBlob(ledgerPath, name, (chunk) => chunks.push(chunk));
  return Buffer.concat(chunks);
}
