/** The server's thread for one search. It reads the ledger just as `replay search` does. */
import { parentPort, workerData } from 'node:worker_threads';
import { plural } from '../../../projections/base/format.js';
import type { Hit } from '../../../projections/search/search.js';
import { searchLedger } from '../../search/search-ledger.js';
import {
  collectHits,
  describeFailure,
  MAX_HITS_PER_RUN,
  type SearchMessage,
  type SearchRequest,
  type SearchResult,
} from './page-search.js';

export interface SearchJob extends SearchRequest {
  ledger: string;
}

const HEARTBEAT_MS = 1000;

const send = (message: SearchMessage) => parentPort?.postMessage(message);

async function search({ ledger, query, until }: SearchJob): Promise<SearchResult> {
  const [hits, damagedRuns] = [[] as Hit[], new Set<string>()];
  const summary = await searchLedger(
    ledger,
    { ...query, maxCount: MAX_HITS_PER_RUN },
    {
      until: until ?? undefined,
      // The page shows the ledger's warnings already.
      warn: () => undefined,
      onRun(found) {
        send(null);
        return collectHits(found, hits);
      },
      onLostBlob: ({ id }) => damagedRuns.add(id),
    },
  );
  const note = `Blobs of ${plural(damagedRuns.size, 'run')} are missing or altered. \`replay verify\` names them.`;
  return { hits, summary, notes: damagedRuns.size > 0 ? [note] : [] };
}

// One large run may take long to read, which is no reason to stop.
setInterval(() => send(null), HEARTBEAT_MS);
void search(workerData as SearchJob)
  .catch(describeFailure)
  .then(send);
