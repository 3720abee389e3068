/** Reads a ledger: every line is verified, and only the wanted types are parsed. */
import { ReplayError } from '../errors.js';
import { isType, lackingFeature, type Entry } from '../events/events.js';
import { NO_HASH, OPENING_LINE } from '../events/line.js';
import { shellQuote } from '../shell-quote.js';
import { dataJsonOf, parseEntry, restoreRawText, runOf } from './parse-entry.js';
import { WRONG_PREV, wrongSeq, type BlockPosition, type Scan, type ScanRequest } from './scan.js';
import { SealChecker } from './seal-checker.js';
import { scanSource, type Source } from './source.js';

/** How far a ledger has been verified. */
export interface Position {
  entries: number;
  /** The hash of the last entry. */
  head: string;
  /** The number of line feeds before `offset`. */
  lines: number;
  offset: number;
  unterminated: boolean;
}

export const START: Position = {
  entries: 0,
  head: NO_HASH,
  lines: 0,
  offset: 0,
  unterminated: false,
};

export interface Batch extends Pick<Scan, 'extents' | 'keys'> {
  entries: Entry[];
  position: Position;
  /** The size of the torn tail. Nonzero only in the last batch. */
  tornBytes: number;
  found: number | null;
}

/**
 * When `runs` is set, output lines that are stored as JSON also get their original `text`. A
 * `thorough` read must start at the first entry, and also checks the seals among its `types`.
 */
export interface ReadOptions extends ScanRequest {
  threads?: number;
  from?: Position;
  /** Gives output lines that `text` too, and every entry the text of its data as `dataJson`. */
  verbatim?: boolean;
}

export class DamageError extends ReplayError {
  /** Counted from 1. */
  readonly line: number;

  constructor(
    source: Source,
    /** The verified part before the damaged line. */
    readonly intact: Position,
    problem: string,
  ) {
    const last = intact.entries - 1;
    const path = shellQuote([source.path]);
    const intactHint = `Entries 0 to ${last} verify, and \`replay ${path} --until ${last}\` reports on them. `;
    const salvage =
      source.gzipped || source.piped
        ? 'save it as a plain file and run `replay repair FILE --salvage`'
        : `run \`replay repair ${path} --salvage\``;
    super(
      'damage',
      `${source.name} is damaged at line ${intact.lines + 1}: ${problem}`,
      `${intact.entries > 0 ? intactHint : ''}Restore a copy, or ${salvage} to keep every entry that can still be trusted.`,
    );
    this.line = intact.lines + 1;
  }
}

/** Refuses to fold or extend a ledger that depends on something this version cannot do. */
export function requireSupported(entry: Entry): void {
  const feature = lackingFeature(entry);
  if (feature === null) return;
  throw new ReplayError(
    'unsupported',
    `entry ${entry.seq} requires the feature "${feature}", which this version lacks`,
    'Upgrade sweep-ledger. `replay verify` still checks this ledger.',
  );
}

/**
 * Yields verified batches in order. On damage, yields the entries before the damage and then throws
 * a DamageError.
 */
export async function* readLedger(source: Source, options: ReadOptions): AsyncGenerator<Batch> {
  const {
    types,
    except,
    until,
    find,
    runs,
    notesExtents,
    notesKeys,
    thorough,
    from = START,
  } = options;
  const request = {
    types: [...types, 'ledger.opened'],
    ...{ except, until, find, runs, notesExtents, notesKeys, thorough },
  };
  const seals = thorough ? new SealChecker() : null;
  let position = from;

  for await (const scan of scanSource(source, from.offset, request, options.threads)) {
    const linkError = linkProblem(position, scan);
    if (scan.first && linkError) {
      throw new DamageError(source, advance(position, scan.first, null), linkError);
    }

    if (scan.lines) seals?.add(scan.lines);
    const { entries, invalid } = parseLines(scan.selected, source.name, options, seals);
    const problem = invalid?.problem ?? scan.fault;
    position = invalid
      ? advance(position, positionOf(scan, invalid.text), entryBefore(invalid.text))
      : advance(position, scan.end, scan.last, scan.unterminated);
    const { found, extents, keys } = scan;
    yield { entries, position, tornBytes: problem ? 0 : scan.tornBytes, found, extents, keys };
    if (problem) throw new DamageError(source, position, problem);
    if (until !== undefined && position.entries > until) return;
    // The line was unfinished when it was read, so any bytes after it were written since.
    if (scan.tornBytes > 0 || scan.unterminated) return;
  }
}

/** The position of `to`, which lies in the block that starts at `before`, after the entry `last`. */
function advance(
  before: Position,
  to: BlockPosition,
  last: Scan['last'],
  unterminated = false,
): Position {
  return {
    entries: last ? last.seq + 1 : before.entries,
    head: last?.hash ?? before.head,
    lines: before.lines + to.lines,
    offset: to.offset,
    unterminated,
  };
}

/** Parses the wanted entries of verified lines, up to the first line that is invalid. */
function parseLines(
  lines: readonly string[],
  name: string,
  { types, runs, verbatim }: ReadOptions,
  seals: SealChecker | null,
): { entries: Entry[]; invalid?: { text: string; problem: string } } {
  const wantsOpening = types.includes('ledger.opened') || types.includes('*');
  const entries: Entry[] = [];
  for (const text of lines) {
    if (runs && !runs.has(runOf(text))) continue;
    const entry = parseEntry(text, name);
    if (typeof entry === 'string') return { entries, invalid: { text, problem: entry } };
    const problem = seals?.problemOf(entry);
    if (problem) return { entries, invalid: { text, problem } };
    if ((runs ?? verbatim) && isType(entry, 'stream.event')) restoreRawText(entry.data, text);
    if (verbatim) Object.assign(entry, { dataJson: dataJsonOf(text) });
    // A scan selects only the wanted types, and the opening, whose format is always checked.
    if (wantsOpening || entry.type !== 'ledger.opened') entries.push(entry);
  }
  return { entries };
}

/** Each line has its own `seq`, so its text is enough to find it. */
function positionOf({ selected, selectedAt }: Scan, text: string): BlockPosition {
  const index = selected.indexOf(text);
  return { lines: selectedAt.lines[index] ?? 0, offset: selectedAt.offsets[index] ?? 0 };
}

function linkProblem(before: Position, { first, selected }: Scan): string | null {
  if (first === null) return null;
  if (first.seq !== before.entries) return wrongSeq(before.entries, first.seq);
  if (first.prev !== before.head) return WRONG_PREV;
  if (first.seq > 0 || OPENING_LINE.test(selected[0] ?? '')) return null;
  return 'a ledger starts with ledger.opened';
}

/** The predecessor of a line whose envelope verified but whose content cannot be parsed. */
function entryBefore(text: string): { seq: number; hash: string } {
  const seq = parseInt(text.slice('{"seq":'.length));
  return { seq: seq - 1, hash: text.slice(text.lastIndexOf(',"prev":"')).slice(9, 73) };
}
