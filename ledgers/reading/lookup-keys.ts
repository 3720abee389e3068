/**
 * Keys that find entries again without a second pass. While a block is verified, a key is noted for
 * each run, cell and `appendId` in it. A key is a 32-bit hash, so a block with the key may still not
 * hold what is looked for, but a block without it never does. Output lines have no keys.
 */
import type { NewEvent } from '../events/events.js';
import type { CheckedLine, LineChecker } from './line-checker.js';

function fnv1a(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash | 0;
}

/** The run id of an appended result is this much of a digest of its id, and then one of its content. */
export const RESULT_PREFIX_LENGTH = 'r-'.length + 10;
export const RESULT_RUN_ID = /^r-[0-9a-f]{16}$/;

/** The runs of all the results that were sent with one id share a key, which is that of their prefix. */
export function runLookupKey(run: string): number {
  return fnv1a(RESULT_RUN_ID.test(run) ? run.slice(0, RESULT_PREFIX_LENGTH) : run);
}

export function idLookupKey(appendId: string): number {
  return fnv1a(`id ${appendId}`);
}

export function cellLookupKey({ task, arm, seed }: Record<string, unknown>): number {
  return fnv1a(`cell ${String(seed)} ${String(arm)} ${String(task)}`);
}

function dataKeysOf({ type, data }: Omit<NewEvent, 'run'>): number[] {
  const keys = type === 'run.started' ? [cellLookupKey(data)] : [];
  if (typeof data.appendId === 'string') keys.push(idLookupKey(data.appendId));
  return keys;
}

export function lookupKeysOf(event: NewEvent): number[] {
  return [...(event.run === null ? [] : [runLookupKey(event.run)]), ...dataKeysOf(event)];
}

/** Returns a test of whether `text` occurs between two offsets. The offsets must never go back. */
function searchFor(bytes: Buffer, text: string): (start: number, end: number) => boolean {
  let next = -1;
  return (start, end) => {
    if (next < start) {
      const found = bytes.indexOf(text, start);
      next = found < 0 ? Infinity : found;
    }
    return next < end;
  };
}

/** Collects the keys of a block's lines, and parses only the lines that have a key in their data. */
export class LookupKeyCollector {
  readonly keys: number[] = [];
  private readonly mayHaveId: ReturnType<typeof searchFor>[];

  constructor(bytes: Buffer) {
    // A search is fastest from a rare letter. JSON may also spell any letter as an escape.
    this.mayHaveId = [searchFor(bytes, 'Id"'), searchFor(bytes, '\\u00')];
  }

  /** Returns false if the line's data had to be parsed, and is not a JSON object. */
  add(checker: LineChecker, line: CheckedLine): boolean {
    const { type, typeStart: start, end } = line;
    this.keys.push(runLookupKey(checker.runOf(line)));
    if (type !== 'run.started' && !this.mayHaveId.some((occurs) => occurs(start, end))) return true;
    try {
      const data = JSON.parse(checker.dataOf(line)) as NewEvent['data'];
      this.keys.push(...dataKeysOf({ type, data }));
      return true;
    } catch {
      return false;
    }
  }
}
