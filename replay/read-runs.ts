/** Reads the entries of many runs in a chosen order, keeping only one batch of runs in memory. */
import type { Entry } from '../ledgers/events/events.js';
import type { Source } from '../ledgers/reading/source.js';
import type { Run, Sweep } from '../projections/sweep/sweep.js';
import { readEntriesOfRuns, type RunRanges } from './run-entries.js';

/** A ledger that has been read once, so the location of each run is known. */
export interface IndexedLedger {
  ledger: string;
  source: Source;
  sweep: Sweep;
  ranges: RunRanges;
  /** The last entry to read. */
  until: number;
}

/**
 * A parsed batch takes about four times this much memory. Batches of a gzipped ledger are larger,
 * because each is read from the start of the file.
 */
const BATCH_BYTES = { plain: 8e6, gzipped: 32e6 };

function* batchesOf({ source, ranges }: IndexedLedger, runs: readonly Run[]): Generator<Run[]> {
  const limit = source.gzipped ? BATCH_BYTES.gzipped : BATCH_BYTES.plain;
  let [batch, bytes] = [[] as Run[], 0];
  for (const run of runs) {
    const runBytes = ranges.bytesOf(run.id);
    if (batch.length > 0 && bytes + runBytes > limit) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(run);
    bytes += runBytes;
  }
  if (batch.length > 0) yield batch;
}

async function readBatch({ source, ranges, until }: IndexedLedger, runs: readonly Run[]) {
  const byRun = new Map<string | null, Entry[]>(runs.map(({ id }) => [id, []]));
  const ids = runs.map(({ id }) => id);
  const spans = ranges.spans(ids, until);
  for (const span of source.gzipped ? spans.slice(-1) : spans) {
    for await (const entry of readEntriesOfRuns(source, ids, span)) {
      if (entry.seq >= (ranges.rangeOf(entry.run ?? '').since ?? 0)) {
        byRun.get(entry.run)?.push(entry);
      }
    }
  }
  return byRun;
}

/** Can be iterated only once. */
export type RunEntries = Iterable<Entry> | AsyncIterable<Entry>;

/**
 * Yields each run with its entries. Small runs are read in batches, because their entries are
 * interleaved. A large run is streamed.
 */
export async function* readRunEntries(
  indexed: IndexedLedger,
  runs: readonly Run[],
): AsyncGenerator<[Run, RunEntries]> {
  const { source, ranges, until } = indexed;
  for (const batch of batchesOf(indexed, runs)) {
    const byRun = batch.length > 1 ? await readBatch(indexed, batch) : null;
    for (const run of batch) {
      yield [
        run,
        byRun?.get(run.id) ?? readEntriesOfRuns(source, [run.id], ranges.rangeOf(run.id, until)),
      ];
    }
  }
}
