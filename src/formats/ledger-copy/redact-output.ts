/**
 * Redacts an agent's output. A streamed reply comes a few characters to a line, so a text may be
 * spread over many entries. Each field of a run's JSON lines is therefore also searched as one text,
 * and so are its plain lines.
 */
import { isObject } from '../../../ledgers/events/events.js';
import { inlineForm } from '../../../ledgers/events/output-line.js';
import { getOrSet } from '../../../projections/base/collections.js';
import { copyString } from '../../../projections/base/format.js';
import { asBytes, asText } from '../../system/files/byte-paths.js';
import { mergeMatches, replaceMatches, type Match, type TextFinder } from './text-finder.js';

/** A run's output may have ever new keys, so only the fields that it used last are followed. */
const MAX_FIELDS = 256;

/** A string in a line. `id` is the line's `seq` and the string's position in the line. */
interface Piece {
  id: string;
  bytes: string;
  /** How many bytes of the string come before `bytes`. */
  offset: number;
}

type ChangePiece = (bytes: string, field: string, index: number) => string;

/** Changes each string of a JSON line, or else the whole line. Lines have a byte in each character. */
function changePieces(line: Buffer, change: ChangePiece): string {
  const [{ json }, whole] = [inlineForm(line), line.toString('latin1')];
  if (typeof json !== 'object' || json === null) return change(whole, '', 0);
  let [index, changes] = [0, 0];
  function visit(value: unknown, field: string): unknown {
    if (Array.isArray(value)) return value.map((item) => visit(item, field));
    if (isObject(value)) {
      const fields = Object.entries(value).map(([key, item]) => [
        key,
        visit(item, `${field}.${key}`),
      ]);
      return Object.fromEntries(fields);
    }
    if (typeof value !== 'string') return value;
    const bytes = asBytes(value);
    const changed = change(bytes, field, index++);
    if (changed === bytes) return value;
    changes++;
    return asText(changed);
  }
  const changed = visit(json, '');
  return changes > 0 ? asBytes(JSON.stringify(changed)) : whole;
}

export class OutputRedactor {
  /** The parts of the matches that span several pieces, by piece. */
  private readonly spanning = new Map<string, Match[]>();
  /** For each run, the last pieces of each field. */
  private readonly recent = new Map<string, Map<string, Piece[]>>();

  constructor(private readonly finder: TextFinder) {}

  /** Call this for every line, in order, before `redact`. Returns whether a text ends in the line. */
  search(run: string, seq: number, fd: number, line: Buffer): boolean {
    const fields = getOrSet(this.recent, run, () => new Map<string, Piece[]>());
    let isFound = this.finder.find(line.toString('latin1')).length > 0;
    changePieces(line, (bytes, field, index) => {
      if (bytes === '') return bytes;
      const key = `${fd}${field}`;
      const pieces = [...(fields.get(key) ?? []), { id: `${seq}.${index}`, bytes, offset: 0 }];
      if (this.searchJoined(pieces)) isFound = true;
      fields.delete(key);
      fields.set(key, this.lastOf(pieces));
      const [oldest = ''] = fields.keys();
      if (fields.size > MAX_FIELDS) fields.delete(oldest);
      return bytes;
    });
    return isFound;
  }

  endRun(run: string): void {
    this.recent.delete(run);
  }

  redact(seq: number, line: Buffer): Buffer {
    const { finder, spanning } = this;
    const redacted = changePieces(line, (bytes, _, index) =>
      replaceMatches(
        bytes,
        mergeMatches([...(spanning.get(`${seq}.${index}`) ?? []), ...finder.find(bytes)]),
      ),
    );
    // What is left may be in a key or a number, or span several values.
    return Buffer.from(finder.redactBytes(redacted), 'latin1');
  }

  /** Notes each match that ends in the last piece and starts in an earlier one. */
  private searchJoined(pieces: readonly Piece[]): boolean {
    const joined = pieces.map(({ bytes }) => bytes).join('');
    const lastStart = joined.length - (pieces.at(-1)?.bytes.length ?? 0);
    const matches = this.finder.find(joined).filter(({ end }) => end > lastStart);
    for (const { start, end, replacement } of matches.filter((each) => each.start < lastStart)) {
      let at = 0;
      for (const { id, bytes, offset } of pieces) {
        if (start < at + bytes.length && end > at) {
          getOrSet(this.spanning, id, () => []).push({
            start: offset + Math.max(0, start - at),
            end: offset + Math.min(bytes.length, end - at),
            replacement: start >= at ? replacement : '',
          });
        }
        at += bytes.length;
      }
    }
    return matches.length > 0;
  }

  /** As much of the end of these pieces as a match can span. */
  private lastOf(pieces: readonly Piece[]): Piece[] {
    let left = this.finder.reach;
    const kept: Piece[] = [];
    for (const piece of pieces.toReversed()) {
      if (left <= 0) break;
      const cut = piece.bytes.length - left;
      const { id, bytes, offset } = piece;
      kept.push(
        cut > 0 ? { id, bytes: copyString(bytes.slice(cut)), offset: offset + cut } : piece,
      );
      left -= bytes.length;
    }
    return kept.reverse();
  }
}
