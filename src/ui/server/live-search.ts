/** Runs the page's searches off the server's main thread. */
import { Worker } from 'node:worker_threads';
import * as z from 'zod/mini';
import {
  describeFailure,
  superviseSearch,
  type SearchAnswer,
  type SearchRequest,
} from './page-search.js';
import type { SearchJob } from './search-thread.js';

const names = z.optional(z.array(z.string()));
const flag = z.optional(z.boolean());

const requestSchema = z.object({
  query: z.object({
    pattern: z.string(),
    ignoreCase: flag,
    failed: flag,
    in: names,
    arm: names,
    where: names,
    scoring: z.optional(z.string()),
    outcome: z.optional(z.enum(['pass', 'score'])),
    unscored: z.optional(z.enum(['exclude', 'fail'])),
  }),
  until: z.nullable(z.int().check(z.nonnegative())),
});

/** Returns null unless `json` is a request. */
export function parseSearchRequest(json: string): SearchRequest | null {
  try {
    return requestSchema.parse(JSON.parse(json));
  } catch {
    return null;
  }
}

/** Returns a function that searches. Searches take turns, so that they use one core at most. */
export function searchQueue() {
  let last: Promise<unknown> = Promise.resolve();
  return (job: SearchJob, signal: AbortSignal): Promise<SearchAnswer> => {
    const search = () =>
      superviseSearch((onMessage) => {
        const thread = new Worker(new URL('./search-thread.cjs', import.meta.url), {
          workerData: job,
          execArgv: [],
        })
          .on('message', onMessage)
          .on('error', (error) => onMessage(describeFailure(error)));
        return () => void thread.terminate();
      }, signal);
    const answer = last.then(search).catch(describeFailure);
    last = answer;
    return answer;
  };
}
