/**
 * Replaces a damaged ledger with a new chain of the entries that can be vouched for. The old file is
 * copied first, and one rename puts the new one in its place, so a kill leaves one or the other.
 */
import { realpath, stat, type FileHandle } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import stableStringify from 'fast-json-stable-stringify';
import { createFile } from '../durable.js';
import { fileError } from '../errors.js';
import { FORMAT, IMPORT_EVENTS, isType, SALVAGE, type EventData } from '../events/events.js';
import { LF, NO_HASH } from '../events/line.js';
import { FORMER_HASH_KEY_LENGTH } from '../events/repair-fields.js';
import { SEAL } from '../events/seal.js';
import { machine } from '../machine.js';
import { TO_PREV_KEY } from '../reading/line-checker.js';
import { DamageError, readLedger, START } from '../reading/reader.js';
import { isFalseSeal } from '../reading/seal-data.js';
import type { Source } from '../reading/source.js';
import { ChainWriter } from '../writing/chain-writer.js';
import { openLocked, requireWritablePath, saveCopy } from '../writing/open.js';
import { parsed, type FoundEntry } from './find-entries.js';
import { HistoryReader, type History } from './history.js';

export interface Salvaged {
  /** What the new chain records of the salvage. Null if there was nothing to do. */
  record: EventData<'ledger.repaired'> | null;
  /** Why what an earlier repair cut off could not be restored. */
  problems: string[];
  entries: number;
  head: string;
}

/** These keep the record of a salvage within the limit for a line. */
const [MAX_LISTED_LOSSES, MAX_FORMER_HASHES] = [10_000, 300_000];
const KNOWN_BY_HASH = ['run.started', 'sweep.amended'];

/** The part of a line between its `seq` and its `prev`, which a new chain keeps byte for byte. */
function contentOf({ read }: FoundEntry): Buffer {
  const line = read();
  return line.subarray(line.indexOf(','), -TO_PREV_KEY);
}

function newContent(type: string, data: object, ts = new Date(machine.nowMs()).toISOString()) {
  return Buffer.from(`,"ts":"${ts}","type":"${type}","run":null,"data":${stableStringify(data)}`);
}

function startsRunOfImport(found: FoundEntry, start: FoundEntry): boolean {
  const entry = found.type === 'run.started' ? parsed(found) : null;
  if (!entry || !isType(entry, 'run.started')) return false;
  return entry.data.source?.sha256 === parsed(start).data.sha256;
}

/**
 * The entries after which an import must be closed, because its end is among what was lost. Readers
 * would otherwise take all later entries for a part of an unfinished import, and ignore them.
 */
function lostImportEnds(entries: readonly FoundEntry[]): Set<FoundEntry> {
  const ends = new Set<FoundEntry>();
  let openImport: { start: FoundEntry; beforeGap?: FoundEntry } | null = null;
  for (const [index, entry] of entries.entries()) {
    if (IMPORT_EVENTS.includes(entry.type)) {
      const isStart = entry.type === 'import.started';
      if (isStart && openImport?.beforeGap) ends.add(openImport.beforeGap);
      openImport = isStart ? { start: entry } : null;
    }
    // The import goes on after the gap, so its end was not there.
    if (openImport?.beforeGap && startsRunOfImport(entry, openImport.start)) {
      openImport.beforeGap = undefined;
    }
    const next = entries[index + 1];
    if (openImport && next && next.prev !== entry.hash) openImport.beforeGap ??= entry;
  }
  if (openImport?.beforeGap) ends.add(openImport.beforeGap);
  return ends;
}

/** The whole lines before `index` that make up at least `bytes`, or all of them. */
function linesBefore(entries: readonly FoundEntry[], index: number, bytes: number): Buffer {
  const lines: Buffer[] = [];
  for (let [at, missing] = [index - 1, bytes]; missing > 0; at--) {
    const line = entries[at]?.read();
    if (!line) break;
    lines.push(Buffer.of(LF), line);
    missing -= line.length + 1;
  }
  return Buffer.concat(lines.reverse());
}

async function writeChain(file: FileHandle, entries: readonly FoundEntry[], record: object) {
  const chain = new ChainWriter(file);
  const [first] = entries;
  if (first?.type !== 'ledger.opened') {
    await chain.add(newContent('ledger.opened', { format: FORMAT }, first && parsed(first).ts));
  }
  const importEnds = lostImportEnds(entries);
  const changed: [key: string, formerHash: string][] = [];
  let isImporting = false;
  for (const [index, entry] of entries.entries()) {
    const isDropped =
      entry.type === SEAL &&
      isFalseSeal(parsed(entry), (bytes) => linesBefore(entries, index, bytes));
    if (!isDropped) await chain.add(contentOf(entry), entry);
    if (KNOWN_BY_HASH.includes(entry.type) && chain.head !== entry.hash) {
      changed.push([chain.head.slice(0, FORMER_HASH_KEY_LENGTH), entry.hash]);
    }
    if (IMPORT_EVENTS.includes(entry.type)) isImporting = entry.type === 'import.started';
    if (!importEnds.has(entry)) continue;
    await chain.add(newContent('import.finished', {}, parsed(entry).ts));
    isImporting = false;
  }
  if (isImporting) await chain.add(newContent('import.abandoned', {}));
  const formerHashes = Object.fromEntries(changed.slice(0, MAX_FORMER_HASHES));
  await chain.add(newContent('ledger.repaired', { ...record, formerHashes }));
  await chain.flush();
  return { entries: chain.entries, head: chain.head };
}

async function findDamage(source: Source) {
  let position = START;
  try {
    for await (const batch of readLedger(source, { types: ['*'], thorough: true })) {
      position = batch.position;
    }
    return { position, damagedLine: null };
  } catch (error) {
    if (!(error instanceof DamageError)) throw error;
    return { position: error.intact, damagedLine: error.line };
  }
}

async function replaceLedger(source: Source, history: History, line: number, oldHead: string) {
  const { path } = source;
  const { entries, lost, restored } = history;
  const { file, sha256: digest, bytes } = await saveCopy(path, source.file, 0, 'before-salvage');
  const record = {
    ...{ kind: SALVAGE, file, sha256: digest, bytes, line, head: oldHead, restored },
    kept: entries.length,
    corrected: entries.filter(({ isCorrected }) => isCorrected).map((entry) => entry.line),
    lost: lost.slice(0, MAX_LISTED_LOSSES),
  };
  const { mode } = await stat(path);
  let tip = { entries: 0, head: NO_HASH };
  await createFile(dirname(path), async (replacement) => {
    await replacement.chmod(mode);
    tip = await writeChain(replacement, entries, record);
    return basename(path);
  });
  return { record, ...tip };
}

export async function salvageLedger(path: string, waitSeconds = 0): Promise<Salvaged> {
  await requireWritablePath(path);
  try {
    await realpath(path);
    const { source, lock } = await openLocked(path, waitSeconds);
    const reader = new HistoryReader(source);
    try {
      const { position, damagedLine } = await findDamage(source);
      const history = await reader.read();
      const { problems } = history;
      if (damagedLine === null && history.restored.length === 0) {
        return { record: null, problems, entries: position.entries, head: position.head };
      }
      const line = damagedLine ?? history.lost[0]?.line ?? 0;
      const oldHead = damagedLine === null ? position.head : reader.lastHash;
      return { ...(await replaceLedger(source, history, line, oldHead)), problems };
    } finally {
      await reader.close();
      await source.file.close();
      await lock.close();
    }
  } catch (error) {
    throw fileError(error, `salvage ${path}`);
  }
}
