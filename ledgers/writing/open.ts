/**
 * Opens a ledger for writing: locks it, verifies it, and recovers from a crash of the previous
 * writer.
 */
import { createHash } from 'node:crypto';
import { realpath, type FileHandle } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { createFile, makeFolder, writeAll } from '../durable.js';
import { badInput, fileError } from '../errors.js';
import {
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
  type Position,
} from '../reading/reader.js';
import type { ScanRequest } from '../reading/scan.js';
import { describeSource, requireNotLockFile, type Source } from '../reading/source.js';
import { lockLedger } from './lock.js';
import { encodeEvent, Writer } from './writer.js';

export interface OpenOptions extends Pick<ScanRequest, 'types' | 'except'> {
  /**
   * Called with each verified batch of stored entries of the requested types, and a position before
   * that batch.
   */
  onEntries?: (entries: Entry[], before: Position) => unknown;
  waitSeconds?: number;
  /** Truncate the ledger at the first damage. Without this, a damaged ledger is refused. */
  repair?: boolean;
}

export interface Truncation extends EventData<'ledger.repaired'> {
  /** The number of whole lines removed. */
  lines: number;
  /** The file in which the removed bytes were saved. */
  path: string;
}

export async function openWriter(
  path: string,
  options: OpenOptions,
): Promise<{ writer: Writer; cut: Truncation | null }> {
  if (path === '-') throw badInput('standard input cannot be written to', 'Name a ledger file.');
  if (path.endsWith('.gz')) throw gzipIsReadOnlyError(path);
  let file: FileHandle | undefined;
  let lock: FileHandle | undefined;
  try {
    if (!options.repair) await makeFolder(dirname(path));
    else await realpath(path);
    file = await machine.disk.open(path, 'a+');
    // Checked before the lock too, so that no lock file appears beside some other file.
    await requireWritableSource(path, file);
    const realPath = await realpath(path);
    lock = await lockLedger(realPath, file, options.waitSeconds ?? 0);

    const source = await requireWritableSource(path, file);
    const { position, damaged, importing } = await verifyForWriting(source, options);
    const kind = damaged ? 'damage' : 'torn-tail';
    const cut =
      position.offset < source.size ? await saveAndTruncate(realPath, file, position, kind) : null;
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
    const writer = new Writer(realPath, file, lock, position);
    const { entries, synced } = writer.append(
      events.map((event) => encodeEvent(event, (text) => text)),
    );
    await synced;
    await options.onEntries?.(entries, position);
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

async function verifyForWriting(source: Source, { types, except, onEntries, repair }: OpenOptions) {
  let position = START;
  let importing = false;
  const request = { types: [...types, ...IMPORT_EVENTS, 'ledger.requires'], except };
  try {
    for await (const batch of readLedger(source, request)) {
      for (const entry of batch.entries) {
        requireSupported(entry);
        if (IMPORT_EVENTS.includes(entry.type)) importing = entry.type === 'import.started';
      }
      await onEntries?.(batch.entries, position);
      position = batch.position;
    }
    return { position, importing, damaged: false };
  } catch (error) {
    if (!repair || !(error instanceof DamageError)) throw error;
    return { position: error.intact, importing, damaged: true };
  }
}

/** Saves everything after `keep` beside the ledger, and only then truncates. */
async function saveAndTruncate(
  path: string,
  file: FileHandle,
  keep: Position,
  kind: string,
): Promise<Truncation> {
  const digest = createHash('sha256');
  let sha256 = '';
  let [bytes, lines] = [0, 0];
  const name = await createFile(dirname(path), async (copy) => {
    const chunk = Buffer.alloc(1024 * 1024);
    for (;;) {
      const { bytesRead } = await file.read(chunk, 0, chunk.length, keep.offset + bytes);
      if (bytesRead === 0) break;
      digest.update(chunk.subarray(0, bytesRead));
      await writeAll(copy, chunk.subarray(0, bytesRead));
      bytes += bytesRead;
      lines += chunk.toString('latin1', 0, bytesRead).split('\n').length - 1;
    }
    sha256 = digest.digest('hex');
    return `${basename(path)}.cut-${sha256.slice(0, 12)}`;
  });
  await machine.disk.truncate(file, keep.offset);
  return {
    kind,
    file: name,
    sha256,
    bytes,
    lines,
    line: keep.lines + 1,
    path: join(dirname(path), name),
  };
}
