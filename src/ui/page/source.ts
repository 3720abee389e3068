/** Where the page gets its ledger: from the server as it grows, or from inside the file. */
import { messageOf } from '../../../ledgers/errors.js';
import {
  describeFailure,
  superviseSearch,
  type SearchAnswer,
  type SearchMessage,
  type SearchRequest,
} from '../server/page-search.js';
import type { BootData, CandidateDiff, RunDetail } from '../server/protocol.js';
import type { FileSearchJob } from './search-worker.js';
import { startWorker } from './start-worker.js';
import { detailLookup, unpackJson } from './unpack.js';

export interface DetailRequest {
  run: string;
  task: string;
  scoring: string;
  until: number | null;
}

export interface DataSource {
  isLive: boolean;
  open(onUpdate: (json: string) => void, onConnection: (isConnected: boolean) => void): void;
  loadDetail(request: DetailRequest): Promise<RunDetail>;
  search(request: SearchRequest, signal: AbortSignal): Promise<SearchAnswer>;
  loadCandidateDiff(arm: string): Promise<CandidateDiff>;
}

async function fetchJson<Value>(
  path: string,
  query: URLSearchParams,
  signal?: AbortSignal,
): Promise<Value> {
  const response = await fetch(`${path}?${query.toString()}`, { signal }).catch(() => {
    throw new Error('The server is not answering.');
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as Value;
}

const liveSource: DataSource = {
  isLive: true,
  open(onUpdate, onConnection) {
    const events = new EventSource('events');
    events.addEventListener('message', ({ data }: MessageEvent<string>) => onUpdate(data));
    events.addEventListener('open', () => onConnection(true));
    events.addEventListener('error', () => onConnection(false));
  },
  loadDetail({ run, scoring, until }) {
    const query = new URLSearchParams({
      id: run,
      scoring,
      ...(until !== null && { until: String(until) }),
    });
    return fetchJson('run', query);
  },
  search(request, signal) {
    const query = new URLSearchParams({ request: JSON.stringify(request) });
    return fetchJson<SearchAnswer>('search', query, signal).catch(messageOf);
  },
  loadCandidateDiff: (arm) => fetchJson('candidate', new URLSearchParams({ arm })),
};

export function createDataSource({ snapshot }: BootData): DataSource {
  if (!snapshot) return liveSource;
  const detailOf = detailLookup(snapshot);
  return {
    isLive: false,
    open: (onUpdate) => onUpdate(unpackJson(snapshot.update)),
    loadCandidateDiff(arm) {
      const pack = new Map(snapshot.candidateDiffs).get(arm);
      return pack
        ? Promise.resolve(JSON.parse(unpackJson(pack)) as CandidateDiff)
        : Promise.reject(
            new Error('Its diff is not in this file. `replay view` shows it from the ledger.'),
          );
    },
    loadDetail({ run, task }) {
      const detail = detailOf(task, run);
      return detail
        ? Promise.resolve(detail)
        : Promise.reject(
            new Error(
              'Its checks, transcript and diff are not in this file. `replay view` shows them from the ledger.',
            ),
          );
    },
    search: (request, signal) =>
      superviseSearch((onMessage) => {
        const worker = startWorker('search');
        worker.addEventListener('message', ({ data }: MessageEvent<SearchMessage>) =>
          onMessage(data),
        );
        worker.addEventListener('error', ({ message }) => onMessage(describeFailure(message)));
        worker.postMessage({ ...request, snapshot } satisfies FileSearchJob);
        return () => worker.terminate();
      }, signal),
  };
}
