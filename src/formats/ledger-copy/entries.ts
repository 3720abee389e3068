/** The entries of a ledger as a copy reads, changes and writes them. */
import stableStringify from 'fast-json-stable-stringify';
import { IMPORT_EVENTS, type Entry, type NewEvent } from '../../../ledgers/events/events.js';
import { SEAL } from '../../../ledgers/events/seal.js';
import { readLedger } from '../../../ledgers/reading/reader.js';
import type { Source } from '../../../ledgers/reading/source.js';

/** `dataJson` is the text of `data` in the source. An entry whose data is changed has none. */
export type CopiedEntry = Entry & { dataJson?: string };

export async function* entriesOf(source: Source, until?: number): AsyncGenerator<CopiedEntry> {
  // A copy gives each line a new hash, so it must not take a line on the word of a seal.
  const options = { types: ['*'], until, verbatim: true, thorough: true };
  for await (const { entries } of readLedger(source, options)) yield* entries;
}

/** A seal's digest could confirm a guess at what a subset or a redaction leaves out. */
export async function* withoutSeals(
  entries: AsyncIterable<CopiedEntry>,
): AsyncGenerator<CopiedEntry> {
  for await (const entry of entries) if (entry.type !== SEAL) yield entry;
}

export function withData(entry: Entry, data: object): CopiedEntry {
  return { ...entry, data: { ...data }, dataJson: undefined };
}

/** The part of a line between its `seq` and its `prev`. */
export function contentOf(event: NewEvent & Pick<CopiedEntry, 'ts' | 'dataJson'>): Buffer {
  const { ts, type, run, data, dataJson = stableStringify(data) } = event;
  return Buffer.from(
    `,"ts":${JSON.stringify(ts)},"type":"${type}","run":${JSON.stringify(run)},"data":${dataJson}`,
  );
}

/** Leaves out the imports that never finished, which no reader counts. */
export async function* withoutUnfinishedImports(
  entries: AsyncIterable<CopiedEntry>,
  finished: ReadonlySet<number>,
): AsyncGenerator<CopiedEntry> {
  let isSkipping = false;
  for await (const entry of entries) {
    if (entry.type === 'import.started') isSkipping = !finished.has(entry.seq);
    if (!isSkipping) yield entry;
    if (IMPORT_EVENTS.includes(entry.type) && entry.type !== 'import.started') isSkipping = false;
  }
}
