/** Where a ledger's bytes come from: a file, a pipe or standard input, gzipped or not. */
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { open, unlink, type FileHandle } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { badInput, fileError, messageOf, ReplayError } from '../errors.js';
import { LF, MAX_LINE_BYTES, startsLikeALedger } from '../events/line.js';
import { machine, RANGE_BYTES } from '../machine.js';
import { shellQuote } from '../shell-quote.js';
import { scanFile, threadsFor } from './scan-file.js';
import { scanBlock, type Scan, type ScanRequest } from './scan.js';

export interface Source {
  /** The ledger's name in messages. */
  name: string;
  /** As the caller gave it. The ledger's blobs lie beside this path. */
  path: string;
  file: FileHandle;
  /** Fixed when opened, so that every pass sees the same bytes while a writer appends. */
  size: number;
  gzipped: boolean;
  /** True if the ledger came through a pipe, in which case its blobs are unavailable. */
  piped?: boolean;
}

const SNIFF_BYTES = 4096;

/**
 * Refuses the path of a ledger's lock file. Shell completion offers that path, and the file is
 * empty, so it would pass for a new ledger.
 */
export function requireNotLockFile(path: string): void {
  const ledger = path.replace(/\.lock$/, '');
  if (ledger === path || !existsSync(ledger)) return;
  throw badInput(`${path} is the lock of a ledger`, `Name ${ledger}.`);
}

/** Opens a ledger for reading; `-` is standard input. The caller closes `file`. */
export async function openSource(path: string): Promise<Source> {
  requireNotLockFile(path);
  let file: FileHandle | undefined;
  try {
    file = path === '-' ? await spool(process.stdin) : await open(path, 'r');
    const isPipe = !(await file.stat()).isFile();
    if (isPipe) file = await spool(file.createReadStream());
    const source = await describeSource(path === '-' ? 'standard input' : path, file, 'read');
    return { ...source, path, piped: isPipe || path === '-' || path === '/dev/stdin' };
  } catch (error) {
    await file?.close();
    throw fileError(error, `read ${path}`);
  }
}

/**
 * Copies a pipe to an unlinked temporary file, because a pipe can be read only once and a
 * projection may need two passes.
 */
async function spool(input: AsyncIterable<Buffer>): Promise<FileHandle> {
  const path = join(tmpdir(), `replay-${randomUUID()}`);
  const file = await open(path, 'ax+', 0o600);
  try {
    await unlink(path);
    for await (const chunk of input) await file.appendFile(chunk);
    return file;
  } catch (error) {
    await file.close();
    throw error;
  }
}

export function isGzip(start: Buffer): boolean {
  return start[0] === 0x1f && start[1] === 0x8b;
}

export async function describeSource(
  name: string,
  file: FileHandle,
  purpose: 'read' | 'write' = 'write',
): Promise<Source> {
  const { size } = await file.stat();
  const { buffer, bytesRead } = await file.read(Buffer.alloc(SNIFF_BYTES), 0, SNIFF_BYTES, 0);
  const gzipped = isGzip(buffer);
  if (!gzipped) requireLedger(name, buffer.subarray(0, bytesRead), purpose);
  return { name, path: name, file, size, gzipped };
}

function requireLedger(name: string, start: Buffer, purpose: 'read' | 'write'): void {
  if (startsLikeALedger(start.subarray(0, SNIFF_BYTES))) return;
  if (start.includes(Buffer.from('"seq":0', 'utf16le'))) {
    throw badInput(`${name} was saved as UTF-16`, 'Convert it back: iconv -f UTF-16 -t UTF-8');
  }
  if (/\.ya?ml$/i.test(name) || /^\s*"?(arms|evolve)"?:\s*($|\{)/m.test(start.toString())) {
    throw badInput(
      `${name} is not a ledger, and looks like a sweep file`,
      `\`replay run ${shellQuote([name])}\` runs it and names its ledger, which is in ledgers/ beside it by default. A command that takes both takes the ledger first.`,
    );
  }
  // Workbooks and archives, which start with PK, are the only binary files that can be imported.
  const mayHoldResults = !start.includes('\0\0') || start.includes('PK\x03\x04');
  throw badInput(
    `${name} is not a ledger`,
    purpose === 'write'
      ? 'Name another file. This one was left as it is.'
      : mayHoldResults
        ? `If it holds results, import it first: replay import ${shellQuote([name])} --into ledger.jsonl`
        : 'Name the .jsonl file that `replay run` or `replay import` wrote.',
  );
}

/** Scans a source from the line at `from`, in order. */
export function scanSource(
  source: Source,
  from: number,
  request: ScanRequest,
  threads = threadsFor(source.size - from),
): AsyncGenerator<Scan> {
  if (source.gzipped) return scanGzip(source, request);
  const { rangeBytes } = machine;
  return scanFile({ fd: source.file.fd, from, size: source.size, rangeBytes, request }, threads);
}

async function* scanGzip(source: Source, request: ScanRequest): AsyncGenerator<Scan> {
  let offset = 0;
  let pending: Buffer[] = [];
  let pendingBytes = 0;
  const scanPending = (): Scan => {
    const block = Buffer.concat(pending);
    if (offset === 0) requireLedger(source.name, block, 'read');
    const scan = scanBlock(block, offset, request);
    offset += block.length;
    return scan;
  };

  for await (const chunk of gunzip(source)) {
    const wholeLines = chunk.lastIndexOf(LF) + 1;
    pendingBytes += chunk.length;
    if (wholeLines === 0 && pendingBytes <= MAX_LINE_BYTES) {
      pending.push(chunk);
      continue;
    }
    const taken = wholeLines || chunk.length;
    pending.push(chunk.subarray(0, taken));
    yield scanPending();
    pending = [chunk.subarray(taken)];
    pendingBytes = chunk.length - taken;
  }
  if (pendingBytes > 0) yield scanPending();
}

async function* gunzip({ name, file, size }: Source): AsyncGenerator<Buffer> {
  const [{ createGunzip }, { pipeline }] = await Promise.all([
    import('node:zlib'),
    import('node:stream'),
  ]);
  async function* readCompressed(): AsyncGenerator<Buffer> {
    for (let at = 0; at < size;) {
      const { buffer, bytesRead } = await file.read(Buffer.alloc(RANGE_BYTES), 0, RANGE_BYTES, at);
      if (bytesRead === 0) return;
      at += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }
  try {
    // An error in any stage of the pipeline reaches the last stream, and is thrown while iterating
    // over that stream.
    const plain = pipeline(
      readCompressed,
      createGunzip({ chunkSize: RANGE_BYTES }),
      () => undefined,
    );
    yield* plain as AsyncIterable<Buffer>;
  } catch (error) {
    throw new ReplayError(
      'damage',
      `the gzip data of ${name} is damaged: ${messageOf(error)}`,
      'Copy it again, or save what is left with `gzip -dc` and verify that.',
    );
  }
}
