/** Finds every entry in a damaged file that matches its own hash, wherever it lies. */
import { readSync } from 'node:fs';
import { isType, type Entry } from '../events/events.js';
import { LF, MAX_LINE_BYTES } from '../events/line.js';
import { LineChecker } from '../reading/line-checker.js';
import { parseEntry } from '../reading/parse-entry.js';
import { requireSupported } from '../reading/reader.js';
import type { Source } from '../reading/source.js';
import { byteCorrector } from './correct-byte.js';

/** An entry that matches its own hash. That alone does not show that it belongs to the ledger. */
export interface FoundEntry extends Pick<Entry, 'seq' | 'type' | 'run' | 'prev' | 'hash'> {
  /** The line of its file, from 1. */
  line: number;
  /** False if it breaks its schema. It then still links its neighbours. */
  isValid: boolean;
  isCorrected: boolean;
  /** The mark of the runner that it starts or names. */
  runner?: string;
  /** Its line, without the line feed. */
  read: () => Buffer;
}

/** The bytes between two entries, if they are more than white space. */
export interface Unreadable {
  line: number;
  /** Both ends of each of its lines, where an entry has its type and its hashes. */
  text: string;
}

export type Found = FoundEntry | Unreadable;

export function isEntry(found: Found | undefined): found is FoundEntry {
  return found !== undefined && 'hash' in found;
}

export function parsed({ read }: FoundEntry): Entry {
  return JSON.parse(read().toString()) as Entry;
}

const CHUNK_BYTES = 2 ** 20;
const END_BYTES = 400;
const ENTRY_START = '{"seq":';
/** An output line may hold a whole entry of some other ledger, as the value of this key. */
const EMBEDDED = '"json":';

function readAt({ file }: Source, offset: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(file.fd, bytes, 0, length, offset));
}

/** Each line and its offset. One that is too long to hold two entries comes in pieces. */
function* linesOf(source: Source): Generator<[Buffer, number]> {
  for (let offset = 0, length = CHUNK_BYTES; offset < source.size;) {
    const chunk = readAt(source, offset, length);
    const isWhole = chunk.length < length || length > 2 * MAX_LINE_BYTES;
    const end = chunk.lastIndexOf(LF) + 1 || (isWhole ? chunk.length : 0);
    if (chunk.length === 0) return;
    for (let start = 0; start < end;) {
      const next = chunk.indexOf(LF, start) + 1 || end;
      yield [chunk.subarray(start, next), offset + start];
      start = next;
    }
    [offset, length] = [offset + end, end === 0 ? length * 2 : CHUNK_BYTES];
  }
}

/** The [start, end] of each entry in a line. A damaged line feed leaves two in one line. */
function* entriesIn(line: Buffer): Generator<[number, number]> {
  const checker = new LineChecker(line);
  for (let start = line.indexOf(ENTRY_START); start >= 0;) {
    const isEmbedded = line.toString('latin1', start - EMBEDDED.length, start) === EMBEDDED;
    const end = isEmbedded ? -1 : checker.endOfEntryAt(start);
    if (end >= 0) yield [start, end];
    start = line.indexOf(ENTRY_START, Math.max(end, start + 1));
  }
}

function runnerOf(entry: Entry): string | undefined {
  if (isType(entry, 'runner.started')) return entry.data.mark;
  return isType(entry, 'run.started') ? entry.data.runner : undefined;
}

function describeEntry(bytes: Buffer, name: string) {
  const checker = new LineChecker(bytes);
  const checked = checker.check(0, bytes.length);
  if (typeof checked === 'string') return null;
  const entry = parseEntry(bytes.toString(), name);
  const isValid = typeof entry !== 'string';
  if (isValid) requireSupported(entry);
  return {
    ...{ seq: checked.seq, type: checked.type, isValid },
    ...{ prev: checker.prevOf(checked), hash: checker.hashOf(checked) },
    ...(isValid ? { run: entry.run, runner: runnerOf(entry) } : { run: null }),
  };
}

function endsOf(line: string): string {
  return line.length > 2 * END_BYTES ? line.slice(0, END_BYTES) + line.slice(-END_BYTES) : line;
}

/** All that a file holds, in its order. `firstLine` is the number that its first line gets. */
export function findEntries(source: Source, firstLine = 1): Found[] {
  const found: Found[] = [];
  const correct = byteCorrector();
  let line = firstLine;
  let afterEntry = { offset: 0, line };

  function addCorrected(bytes: Buffer, at: number): boolean {
    const original = correct(bytes);
    const entry = original && describeEntry(original, source.name);
    if (entry) found.push({ ...entry, line: at, isCorrected: true, read: () => original });
    return entry !== null;
  }

  function addBytesUpTo(end: number): void {
    const length = Math.min(end - afterEntry.offset, 2 * MAX_LINE_BYTES);
    if (length <= 0 || (length === 1 && line > afterEntry.line)) return;
    const all = readAt(source, afterEntry.offset, length).toString('latin1');
    const space = /^(\xef\xbb\xbf)?[ \t\r\n]*/.exec(all)?.[0] ?? '';
    if (space === all) return;
    const first = afterEntry.line + space.split('\n').length - 1;
    const lines = all.slice(space.length).split(/\r?\n/);
    // The changed byte may have become a line feed, which splits an entry in two.
    const joined = all.replace(/^(\xef\xbb\xbf|\r?\n)|\r?\n$/g, '');
    const isSplit = joined.split('\n').length === 2 && joined.split(',"prev":"').length <= 2;
    if (isSplit && addCorrected(Buffer.from(joined, 'latin1'), first)) return;
    for (const [index, text] of lines.entries()) {
      if (text === '' || addCorrected(Buffer.from(text, 'latin1'), first + index)) continue;
      const last = found.at(-1);
      if (last && !isEntry(last)) last.text += `\n${endsOf(text)}`;
      else found.push({ line: first + index, text: endsOf(text) });
    }
  }

  for (const [bytes, lineOffset] of linesOf(source)) {
    for (const [start, end] of entriesIn(bytes)) {
      const entry = describeEntry(bytes.subarray(start, end), source.name);
      if (!entry) continue;
      const offset = lineOffset + start;
      addBytesUpTo(offset);
      const read = () => readAt(source, offset, end - start);
      found.push({ ...entry, line, isCorrected: false, read });
      afterEntry = { offset: lineOffset + end, line };
    }
    if (bytes.at(-1) === LF) line++;
  }
  addBytesUpTo(source.size);
  return found;
}
