/** Scans a block whose seal matches, without hashing each of its lines. */
import { LF, MAX_LINE_BYTES, sha256 } from '../events/line.js';
import { LineChecker } from './line-checker.js';
import { emptyScan, scanBlock, typeFilter, type Scan, type ScanRequest } from './scan.js';

/** Matches only a seal that `verify` checks, which is one whose `head` is its own `prev`. */
const SEAL_LINE =
  /^\{"seq":\d+,"ts":"[^"]*","type":"ledger\.sealed","run":null,"data":\{"bytes":(\d+),"head":"(\w+)",(?:"output":\[([\d,[\]]*)\],)?"sha256":"(\w+)"\},"prev":"\2","hash":"\w+"\}$/;
const STRETCH = /\[(\d+),([1-9]\d*),(\d+)\]/g;
const TYPE = /^\{"seq":\d+,"ts":"[^"]*","type":"([^"]*)"/;

/** The stretches of output that a seal lists, by their start. */
type Stretches = Map<number, { bytes: number; lines: number }>;

/** Returns null unless `following` starts with an intact seal that matches `bytes`. */
function readSeal(bytes: Buffer, following: Buffer): Stretches | null {
  const end = following.indexOf(LF);
  const [, length, , output = '', digest] =
    SEAL_LINE.exec(following.toString('latin1', 0, end)) ?? [];
  if (Number(length) !== bytes.length || bytes.at(-1) !== LF) return null;
  if (typeof new LineChecker(following).check(0, end) === 'string' || sha256(bytes) !== digest) {
    return null;
  }
  return new Map(
    [...output.matchAll(STRETCH)].map(([, start, size, lines]) => [
      Number(start),
      { bytes: Number(size), lines: Number(lines) },
    ]),
  );
}

/**
 * Selects from all lines but output, which is only counted. `firstSeq` is that of the first line.
 * Returns the number of lines, or null if one is no entry.
 */
function selectLines(
  bytes: Buffer,
  stretches: Stretches,
  firstSeq: number,
  wants: (type: string) => boolean,
  to: Scan,
) {
  const checker = new LineChecker(bytes);
  const seqDigits = String(firstSeq).length;
  let lines = 0;
  for (let start = 0, end; start < bytes.length; start = end + 1, lines++) {
    const stretch = stretches.get(start);
    if (stretch) {
      end = start + stretch.bytes - 1;
      lines += stretch.lines - 1;
      continue;
    }
    end = bytes.indexOf(LF, start);
    if (checker.isPlainOutput(start, end, seqDigits)) continue;
    const text = bytes.toString('utf8', start, end);
    const type = TYPE.exec(text)?.[1];
    if (type === undefined) return null;
    if (!wants(type)) continue;
    to.selected.push(text);
    to.selectedAt.lines.push(lines);
    to.selectedAt.offsets.push(to.end.offset + start);
  }
  return lines;
}

/** Checks only the first and the last line, which join the block to the chain. */
function scanWithoutOutput(
  bytes: Buffer,
  stretches: Stretches,
  offset: number,
  request: ScanRequest,
): Scan | null {
  const checker = new LineChecker(bytes);
  const lastStart = bytes.lastIndexOf(LF, -2) + 1;
  if (bytes.length - lastStart > MAX_LINE_BYTES) return null;
  const first = checker.check(0, bytes.indexOf(LF));
  const last = checker.check(lastStart, bytes.length - 1);
  if (typeof first === 'string' || typeof last === 'string') return null;
  const scan = emptyScan(offset);
  const lines = selectLines(bytes, stretches, first.seq, typeFilter(request), scan);
  if (lines !== last.seq - first.seq + 1) return null;
  scan.first = { lines: 0, offset, seq: first.seq, prev: checker.prevOf(first) };
  scan.last = { seq: last.seq, hash: checker.hashOf(last) };
  scan.end = { lines, offset: offset + bytes.length };
  return scan;
}

/**
 * Scans `bytes` on the word of the seal that starts `following`. Returns null if there is no such
 * seal or it cannot be relied on, and the block must be read line by line.
 */
export function scanSealed(
  bytes: Buffer,
  following: Buffer,
  offset: number,
  request: ScanRequest,
): Scan | null {
  const { types, except, until = Infinity, thorough, ...otherOptions } = request;
  const stretches = !thorough && request.find === undefined && readSeal(bytes, following);
  if (!stretches) return null;
  // The quick scan only selects by type, so any other option needs the full scan.
  const needsEachLine =
    Object.values(otherOptions).some(Boolean) || typeFilter({ types, except })('stream.event');
  const scan = needsEachLine
    ? scanBlock(bytes, offset, request, true)
    : scanWithoutOutput(bytes, stretches, offset, request);
  // A read that ends in this block gives a head that does not commit to the seal after it, so a
  // line and the seal could have been changed together.
  return scan?.last && scan.fault === null && scan.last.seq < until ? scan : null;
}
