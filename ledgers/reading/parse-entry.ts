/** Turns a line whose hash has been verified into an entry. */
import { messageOf, ReplayError } from '../errors.js';
import {
  eventProblem,
  FORMAT,
  internType,
  isType,
  type Entry,
  type EventData,
} from '../events/events.js';
import { IDENTIFIER } from '../events/line.js';
import { isTooDeep } from '../events/values.js';
import { TO_HASH, TO_HASH_KEY, TO_PREV, TO_PREV_KEY } from './line-checker.js';

const NAME = IDENTIFIER.source.slice(1, -1);
const ENVELOPE = new RegExp(
  `^\\{"seq":\\d+,"ts":"[^"]*","type":"${NAME}","run":(null|"${NAME}"),"data":`,
);

export function runOf(line: string): string {
  return ENVELOPE.exec(line)?.[1]?.slice(1, -1) ?? '';
}

export function dataJsonOf(line: string): string {
  return line.slice(ENVELOPE.exec(line)?.[0].length, line.lastIndexOf(',"prev":"'));
}

/**
 * Sets `data.text` to the line's original JSON text, because parsing loses whitespace and the
 * digits of long numbers.
 */
export function restoreRawText(data: EventData<'stream.event'>, line: string): void {
  if (data.json === undefined) return;
  const before = `"fd":${data.fd},"json":`;
  const [start, end] = [line.indexOf(before), line.lastIndexOf(`,"n":${data.n}},"prev":"`)];
  const hasStandardLayout = start >= 0 && end > start;
  data.text = hasStandardLayout
    ? line.slice(start + before.length, end)
    : JSON.stringify(data.json);
}

/** Matches only an envelope that is valid JSON, and in which no character is escaped. */
const PLAIN_ENVELOPE = new RegExp(
  `^\\{"seq":(0|[1-9]\\d*),"ts":"([\\w:.-]*)","type":"(${NAME})","run":(null|"${NAME}"),"data":`,
);
const MAX_SHORT_LINE = 1024;
const BLANK_ENTRY: Entry = { seq: 0, ts: '', type: '', run: null, data: {}, prev: '', hash: '' };

/**
 * Much of the time of parsing a short line goes to its envelope, so this parses only the data and
 * slices out the rest. A long line would gain little, and would stay in memory as long as any slice
 * of it. Returns null if the line must be parsed whole.
 */
function parseShortLine(line: string): Entry | null {
  const parts = line.length <= MAX_SHORT_LINE && PLAIN_ENVELOPE.exec(line);
  if (!parts) return null;
  // V8 may decide that all objects of one literal live long, which doubles the time spent on garbage.
  const entry = { ...BLANK_ENTRY };
  try {
    entry.data = JSON.parse(line.slice(parts[0].length, -TO_PREV_KEY)) as Entry['data'];
  } catch {
    return null;
  }
  entry.seq = Number(parts[1]);
  entry.ts = parts[2] ?? '';
  entry.type = parts[3] ?? '';
  // Run ids are kept, so each needs a string of its own.
  entry.run = JSON.parse(parts[4] ?? '') as Entry['run'];
  entry.prev = line.slice(-TO_PREV, -TO_HASH_KEY);
  entry.hash = line.slice(-TO_HASH, -'"}'.length);
  return entry;
}

/** Returns the entry, or the reason why it is invalid. */
export function parseEntry(text: string, name: string): Entry | string {
  let entry = parseShortLine(text);
  if (!entry && !ENVELOPE.test(text)) return 'its envelope is not that of format 1';
  try {
    entry ??= JSON.parse(text) as Entry;
  } catch (error) {
    return `it is not JSON (${messageOf(error)})`;
  }
  // A shorter line cannot be nested deeply enough to overflow the stack of code that recurses over
  // it.
  if (text.length > 2048 && isTooDeep(entry.data, 256)) return 'its data is nested too deep';
  entry.type = internType(entry.type);
  const problem = eventProblem(entry);
  if (problem !== null) return `it is not a valid ${entry.type} (${problem})`;
  if (isType(entry, 'ledger.opened') && entry.data.format > FORMAT) {
    throw new ReplayError(
      'unsupported',
      `${name} is in format ${entry.data.format}, and this version reads format ${FORMAT}`,
      'Upgrade sweep-ledger.',
    );
  }
  return entry;
}
