/**
 * What the page's two searches share: the server's, and that of the HTML file. Each runs in a worker
 * of its own, because a regular expression can be stopped only by ending its thread.
 */
import { messageOf, ReplayError } from '../../../ledgers/errors.js';
import { formatDuration } from '../../../projections/base/format.js';
import type { SearchQuery } from '../../../projections/search/query.js';
import type { Hit, SearchSummary } from '../../../projections/search/search.js';

export interface SearchRequest {
  query: SearchQuery;
  until: number | null;
}

export interface SearchResult {
  /** The first hits. `summary` counts every run. */
  hits: Hit[];
  summary: SearchSummary;
  /** What could not be searched, and why. */
  notes: string[];
}

/** A string says why the search failed. */
export type SearchAnswer = SearchResult | string;

/** A worker sends null to show that it is not stuck, and at last its answer. */
export type SearchMessage = SearchAnswer | null;

export const MAX_HITS = 200;
export const MAX_HITS_PER_RUN = 3;

const MAX_SILENCE_MS = 10_000;
const TOO_SLOW =
  `The search was stopped after ${formatDuration(MAX_SILENCE_MS / 1000)} without progress. ` +
  'Nested repeats such as (a+)+, or .* at the start, can make a pattern that slow.';

export async function collectHits(found: AsyncIterable<Hit>, hits: Hit[]): Promise<void> {
  for await (const hit of found) if (hits.length < MAX_HITS) hits.push(hit);
}

export function describeFailure(error: unknown): string {
  const hint = error instanceof ReplayError && error.hint ? ` ${error.hint}` : '';
  return `Cannot search: ${messageOf(error)}.${hint}`;
}

/**
 * Waits for a worker's answer, and ends the worker then, or once it falls silent, or on `signal`.
 * `start` starts the worker, and returns a function that ends it.
 */
export function superviseSearch(
  start: (onMessage: (message: SearchMessage) => void) => () => void,
  signal: AbortSignal,
): Promise<SearchAnswer> {
  const cancelled = 'The search was cancelled.';
  if (signal.aborted) return Promise.resolve(cancelled);
  return new Promise((resolve) => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const end = start(onMessage);
    function onMessage(message: SearchMessage): void {
      clearTimeout(timer);
      if (message === null) {
        timer = setTimeout(() => onMessage(TOO_SLOW), MAX_SILENCE_MS);
        return;
      }
      end();
      resolve(message);
    }
    signal.addEventListener('abort', () => onMessage(cancelled));
  });
}
