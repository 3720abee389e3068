/** Verifies one block of whole lines in isolation. The reader checks the chain between blocks. */
import { CR, LF, MAX_LINE_BYTES } from '../events/line.js';
import { LineChecker, type CheckedLine } from './line-checker.js';
import { LookupKeyCollector } from './lookup-keys.js';

export interface ScanRequest {
  /** The event types to return. `*` means every type that is not in `except`. */
  types: readonly string[];
  except?: readonly string[];
  /** Stop after the entry with this `seq`. */
  until?: number;
  /** Report the entry whose hash starts with this prefix. */
  find?: string;
  /** Return only the entries of these runs. */
  runs?: ReadonlySet<string>;
  /** Fill in `extents`. */
  notesExtents?: boolean;
  /**
   * Fill in `keys`. Also return every entry but output where no seal matches, so that the reader
   * validates what another program may have written.
   */
  notesKeys?: boolean;
  /** Check the hash of every line, even where a seal matches, and fill in `lines`. */
  thorough?: boolean;
}

/**
 * A position in a block: the number of the block's lines before it, and its byte offset in the
 * ledger.
 */
export interface BlockPosition {
  lines: number;
  offset: number;
}

export interface Scan {
  first: (BlockPosition & { seq: number; prev: string }) | null;
  last: { seq: number; hash: string } | null;
  /** The lines that were asked for. */
  selected: string[];
  /** The position of each. Lists pass between threads much faster than an object for each line. */
  selectedAt: { lines: number[]; offsets: number[] };
  /** The end of the verified part of the block. */
  end: BlockPosition;
  /** Whether the verified bytes end without a line feed. */
  unterminated: boolean;
  /** What is wrong with the line at `end`. */
  fault: string | null;
  tornBytes: number;
  /** The `seq` of the entry that `find` names. */
  found: number | null;
  /** Keyed by run id. */
  extents?: Map<string, Extent>;
  /** The lookup keys of the block's entries. */
  keys?: Int32Array;
  /** The verified entries as a writer stores them, which is the form that a seal covers. */
  lines?: Uint8Array;
}

export interface Extent {
  /** The `seq` of a run's last line of output, or 0. */
  lastOutput: number;
  /**
   * The size of all the run's entries, not only its output, because a prompt, answer or verdict may
   * be larger than the output.
   */
  bytes: number;
}

const LINE_FEED = Buffer.of(LF);
const TOO_LONG = `it is longer than the limit of ${MAX_LINE_BYTES / 2 ** 20} MiB`;
export const WRONG_PREV = 'it does not follow from the entry before it';

export function wrongSeq(expected: number, found: number): string {
  return `entry ${expected} should be here but this is entry ${found}, so lines were lost or moved`;
}

export function addExtent(byRun: Map<string, Extent>, run: string, more: Extent): void {
  const { lastOutput = 0, bytes = 0 } = byRun.get(run) ?? {};
  byRun.set(run, { lastOutput: Math.max(lastOutput, more.lastOutput), bytes: bytes + more.bytes });
}

export function typeFilter({ types, except = [] }: ScanRequest): (type: string) => boolean {
  const takesAll = types.includes('*');
  const named = new Set(takesAll ? except : types);
  return (type) => named.has(type) !== takesAll;
}

/** The scan of no lines at `offset`. */
export function emptyScan(offset: number): Scan {
  return {
    first: null,
    last: null,
    selected: [],
    selectedAt: { lines: [], offsets: [] },
    end: { lines: 0, offset },
    unterminated: false,
    fault: null,
    tornBytes: 0,
    found: null,
  };
}

function isBlank(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) {
    if (bytes[at] !== 0x20 && bytes[at] !== 0x09 && bytes[at] !== CR) return false;
  }
  return true;
}

/**
 * Scans `bytes`, which start a line at `offset`. Only a ledger's last block may end mid-line. If a
 * seal matches the block, all is checked but the hash of each line.
 */
export function scanBlock(
  bytes: Buffer,
  offset: number,
  request: ScanRequest,
  isSealed = false,
): Scan {
  const { until, find, runs } = request;
  const wants = typeFilter(request);
  const wantsOutput = wants('stream.event');
  const scan = emptyScan(offset);
  if (request.notesExtents) scan.extents = new Map();
  const checker = new LineChecker(bytes, isSealed);
  const storedLines: Buffer[] | null = request.thorough ? [] : null;
  const collector = request.notesKeys ? new LookupKeyCollector(bytes) : null;
  let last: CheckedLine | undefined;
  let lines = 0;
  let start = offset === 0 && bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 3 : 0;

  function scanEntry(end: number): string | null {
    const line = checker.check(start, end);
    if (typeof line === 'string') return line;
    if (last === undefined) {
      scan.first = { lines, offset: offset + start, seq: line.seq, prev: checker.prevOf(line) };
    } else if (line.seq !== last.seq + 1) return wrongSeq(last.seq + 1, line.seq);
    else if (!checker.follows(line, last)) return WRONG_PREV;

    last = line;
    storedLines?.push(bytes.subarray(start, end), LINE_FEED);
    if (find !== undefined && checker.hashOf(line).startsWith(find)) scan.found = line.seq;
    const isOutput = line.type === 'stream.event';
    if (scan.extents) {
      const lastOutput = isOutput ? line.seq : 0;
      addExtent(scan.extents, checker.runOf(line), { lastOutput, bytes: end - start });
    }
    const needsParsing = collector && !isOutput && !(collector.add(checker, line) && isSealed);
    const isWanted = isOutput ? wantsOutput : wants(line.type) || needsParsing;
    if (isWanted && (!runs || line.seq === 0 || runs.has(checker.runOf(line)))) {
      scan.selected.push(bytes.toString('utf8', start, end));
      scan.selectedAt.lines.push(lines);
      scan.selectedAt.offsets.push(offset + start);
    }
    return null;
  }

  /**
   * Handles the bytes after the last line feed, which are a whole entry, damage, or a torn tail
   * left by a kill.
   */
  function scanTail(): string | null {
    const end = checker.endOfEntryAt(start);
    if (end < 0) {
      scan.tornBytes = bytes.length - start;
      return null;
    }
    const rest = bytes.subarray(end);
    if (rest.some((byte) => byte !== CR && byte !== 0)) {
      return 'other bytes follow its entry where a line feed should be';
    }
    const fault = scanEntry(end);
    if (fault !== null) return fault;
    scan.unterminated = true;
    scan.tornBytes = rest.includes(0) ? rest.length : 0;
    start = bytes.length - scan.tornBytes;
    return null;
  }

  while (start < bytes.length && (until === undefined || last?.seq !== until)) {
    const lineFeed = bytes.indexOf(LF, start);
    const lineEnd = lineFeed < 0 ? bytes.length : lineFeed;
    if (lineEnd - start > MAX_LINE_BYTES) scan.fault = TOO_LONG;
    else if (isBlank(bytes, start, lineEnd)) scan.unterminated = lineFeed < 0;
    else if (lineFeed < 0) {
      scan.fault = scanTail();
      break;
    } else scan.fault = scanEntry(bytes[lineEnd - 1] === CR ? lineEnd - 1 : lineEnd);
    if (scan.fault !== null) break;
    start = Math.min(lineEnd + 1, bytes.length);
    if (lineFeed >= 0) lines++;
  }
  scan.last = last ? { seq: last.seq, hash: checker.hashOf(last) } : null;
  scan.end = { lines, offset: offset + start };
  if (collector) scan.keys = Int32Array.from(collector.keys);
  if (storedLines) scan.lines = Buffer.concat(storedLines);
  return scan;
}
