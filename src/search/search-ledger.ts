/** Searches a ledger file: one pass to fold it, and one over the runs that were selected. */
import type { ReplayError } from '../../ledgers/errors.js';
import { openSource } from '../../ledgers/reading/source.js';
import {
  OUTPUT_PLACES,
  placesOf,
  regexOf,
  type SearchQuery,
} from '../../projections/search/query.js';
import { Search, type Hit, type SearchSummary } from '../../projections/search/search.js';
import { wholeSweep } from '../../projections/sweep/fold-sweep.js';
import type { Run } from '../../projections/sweep/sweep.js';
import { indexRuns } from '../../replay/index-runs.js';
import { readRunEntries, type RunEntries } from '../../replay/read-runs.js';
import type { Log } from '../system/log.js';
import { StoredTexts } from './stored-texts.js';

export interface SearchOptions {
  until?: number;
  warn: Log['warn'];
  /** Is given each run's hits in turn, and must read them all. The search waits for it. */
  onRun: (hits: AsyncIterable<Hit>) => Promise<void>;
  onLostBlob: (run: Run, error: ReplayError) => void;
}

export async function searchLedger(
  ledger: string,
  query: SearchQuery,
  { until, warn, onRun, onLostBlob }: SearchOptions,
): Promise<SearchSummary & { head: string }> {
  // Refuse a bad query before a long read.
  regexOf(query);
  const readsOutput = placesOf(query).some((place) => OUTPUT_PLACES.includes(place));
  const source = await openSource(ledger);
  try {
    const { fold, ranges } = await indexRuns(source, { wholeSweep }, until);
    fold.warnings(source, until).forEach(warn);
    const { head, entries: entryCount } = fold.position;
    const search = new Search(fold.results().wholeSweep, query);
    const { sweep, runs } = search;
    const runsWithEntries = readsOutput
      ? readRunEntries({ ledger, source, sweep, ranges, until: entryCount - 1 }, runs)
      : runs.map((run): [Run, RunEntries] => [run, []]);
    const texts = new StoredTexts(ledger, search, onLostBlob);
    try {
      for await (const [run, entries] of runsWithEntries) {
        await onRun(search.hitsIn(run, texts.of(run, entries)));
      }
    } finally {
      texts.close();
    }
    return { head, ...search.summary() };
  } finally {
    await source.file.close();
  }
}
