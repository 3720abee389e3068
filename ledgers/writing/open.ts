/**
 * Opens a ledger for writing: locks it, verifies it, and recovers from a crash of the previous
 * writer.
 */
import { createHash } from 'node:crypto';
import { realpath, stat, type FileHandle } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { sortBy } from 'es-toolkit';
import { createFile, makeFolder, writeAll } from '../durable.js';
import { badInput, fileError } from '../errors.js';
import {
  DAMAGE_CUT,
  FORMAT,
  IMPORT_EVENTS,
  type Entry,
  type EventData,
  type EventType,
  type NewEvent,
} from '../events/events.js';
import { machine } from '../machine.js';
import {
  DamageError,
  readLedger,
  requireSupported,
  START,
  type Batch,
  type Position,
} from '../reading/reader.js';
import { scanBlock, type ScanRequest } from '../reading/scan.js';
import { describeSource, requireNotLockFile, type Source } from '../reading/source.js';
import { lockLedger } from './lock.js';
import { requireWritingPlatform } from './platform.js';
import { encodeEvent, Writer } from './writer.js';

export interface OpenOptions extends Pick<
  ScanRequest,
  'types' | 'except' | 'thorough' | 'notesKeys'
> {
  /**
   * Called with each verified batch of stored entries of the requested types, and a position before
   * that batch. `batch` is missing for the entries that opening the ledger has appended.
   */
  onEntries?: (entries: Entry[], before: Position, batch?: Batch) => unknown;
  waitSeconds?: number;
  /** Truncate the ledger at the first damage. Without this, a damaged ledger is refused. */
  repair?: boolean;
  /** Called before a cut at damage. What it returns is recorded with the cut. */
  countCutWork?: (source: Source, keptEntries: number) => Partial<EventData<'ledger.repaired'>>;
}

export interface Truncation extends EventData<'ledger.repaired'> {
  /** The number of whole lines removed. */
  lines: number;
  /** The file in which the removed bytes were saved. */
  path: string;
}

/** Opens a ledger's file and takes its lock. The caller closes both. `source.path` is the real path. */
export async function openLocked(
  path: string,
  waitSeconds: number,
): Promise<{ source: Source; lock: FileHandle }> {
  const file = await machine.disk.open(path, 'a+');
  let lock: FileHandle | undefined;
  try {
    // Checked before the lock too, so that no lock file appears beside some other file.
    await requireWritableSource(path, file);
    const realPath = await realpath(path);
    lock = await lockLedger(realPath, file, waitSeconds);
    if ((await file.stat()).ino === (await stat(realPath)).ino) {
      return { source: { ...(await requireWritableSource(path, file)), path: realPath }, lock };
    }
  } catch (error) {
    await file.close();
    await lock?.close();
    throw error;
  }
  // A salvage replaced the file while this process waited for the lock.
  await file.close();
  await lock.close();
  return openLocked(path, waitSeconds);
}

export async function requireWritablePath(path: string): Promise<void> {
  await requireWritingPlatform();
  if (path === '-') throw badInput('standard input cannot be written to', 'Name a ledger file.');
  if (path.endsWith('.gz')) throw gzipIsReadOnlyError(path);
}

export async function openWriter(
  path: string,
  options: OpenOptions,
): Promise<{ writer: Writer; cut: Truncation | null }> {
  await requireWritablePath(path);
  let file: FileHandle | undefined;
  let lock: FileHandle | undefined;
  try {
    if (!options.repair) await makeFolder(dirname(path));
    else await realpath(path);
    const locked = await openLocked(path, options.waitSeconds ?? 0);
    const { source } = locked;
    const realPath = source.path;
    [file, lock] = [source.file, locked.lock];

    const { position, rangeStart, damaged, importing } = await verifyForWriting(source, options);
    const lastRange = await readLastRange(source, rangeStart, position);
    let cut: Truncation | null = null;
    if (position.offset < source.size) {
      const work = damaged ? options.countCutWork?.(source, position.entries) : {};
      const saved = await saveCopy(realPath, file, position.offset, 'cut');
      cut = {
        ...work,
        ...saved,
        kind: damaged ? DAMAGE_CUT : 'torn-tail',
        line: position.lines + 1,
      };
      await machine.disk.truncate(file, position.offset);
    }
    // A killed writer may have left unsynced entries. New entries will chain onto them, so sync
    // them first.
    await machine.disk.sync(file);
    await machine.disk.syncFolder(dirname(realPath));

    const events: NewEvent<EventType>[] = [];
    if (position.entries === 0) {
      events.push({ type: 'ledger.opened', run: null, data: { format: FORMAT } });
    }
    if (importing) events.push({ type: 'import.abandoned', run: null, data: {} });
    if (cut) {
      const { path: _, lines, ...data } = cut;
      events.push({ type: 'ledger.repaired', run: null, data });
    }
    const writer = new Writer(realPath, file, lock, position, lastRange);
    const { entries, seals, synced } = writer.append(
      events.map((event) => encodeEvent(event, (text) => text)),
    );
    await synced;
    await options.onEntries?.(sortBy([...entries, ...seals], ['seq']), position);
    return { writer, cut };
  } catch (error) {
    await file?.close();
    await lock?.close();
    throw fileError(error, `write to ${path}`);
  }
}

function gzipIsReadOnlyError(path: string): Error {
  return badInput(`${path} is gzipped, so it can only be read`, 'Write to the plain .jsonl file.');
}

async function requireWritableSource(path: string, file: FileHandle): Promise<Source> {
  if (!(await file.stat()).isFile()) throw badInput(`${path} is not a file`, 'Name a ledger file.');
  requireNotLockFile(path);
  const source = await describeSource(path, file);
  if (source.gzipped) throw gzipIsReadOnlyError(path);
  return source;
}

async function verifyForWriting(source: Source, options: OpenOptions) {
  const { types, except, thorough, notesKeys, onEntries, repair } = options;
  let position = START;
  let rangeStart = 0;
  let importing = false;
  const request = {
    types: [...types, ...IMPORT_EVENTS, 'ledger.requires'],
    except,
    thorough,
    notesKeys,
  };
  try {
    for await (const batch of readLedger(source, request)) {
      for (const entry of batch.entries) {
        requireSupported(entry);
        if (IMPORT_EVENTS.includes(entry.type)) importing = entry.type === 'import.started';
      }
      await onEntries?.(batch.entries, position, batch);
      // Each batch is one range.
      if (batch.position.entries > position.entries) rangeStart = position.offset;
      position = batch.position;
    }
    return { position, rangeStart, importing, damaged: false };
  } catch (error) {
    if (!repair || !(error instanceof DamageError)) throw error;
    return { position: error.intact, rangeStart, importing, damaged: true };
  }
}

/**
 * Reads the lines that the next seal will cover. They are verified again, because the lock does not
 * stop another program from changing the file between two reads.
 */
async function readLastRange({ name, file }: Source, offset: number, end: Position) {
  const bytes = Buffer.alloc(end.offset - offset);
  await file.read(bytes, 0, bytes.length, offset);
  const { lines, last, fault, tornBytes } = scanBlock(bytes, offset, { types: [], thorough: true });
  if (!lines || fault !== null || tornBytes > 0 || (last?.hash ?? START.head) !== end.head) {
    throw badInput(`${name} was changed while it was being read`, 'Try again.');
  }
  return { lines, offset };
}

/** Durably copies the ledger from `offset` on to a file beside it, named by `label` and its hash. */
export async function saveCopy(path: string, file: FileHandle, offset: number, label: string) {
  const digest = createHash('sha256');
  let sha256 = '';
  let [bytes, lines] = [0, 0];
  const name = await createFile(dirname(path), async (copy) => {
    const chunk = Buffer.alloc(1024 * 1024);
    for (;;) {
      const { bytesRead } = await file.read(chunk, 0, chunk.length, offset + bytes);
      if (bytesRead === 0) break;
      digest.update(chunk.subarray(0, bytesRead));
      await writeAll(copy, chunk.subarray(0, bytesRead));
      bytes += bytesRead;
      lines += chunk.toString('latin1', 0, bytesRead).split('\n').length - 1;
    }
    sha256 = digest.digest('hex');
    return `${basename(path)}.${label}-${sha256.slice(0, 12)}`;
  });
  return { file: name, sha256, bytes, lines, path: join(dirname(path), name) };
}
