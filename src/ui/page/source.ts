/** Where the page gets its ledger: from the server as it grows, or from inside the file. */
import { inflateSync, strFromU8 } from 'fflate';
import type { BootData, CandidateDiff, RunDetail } from '../server/protocol.js';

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
  loadCandidateDiff(arm: string): Promise<CandidateDiff>;
}

async function fetchJson<Value>(path: string, query: URLSearchParams): Promise<Value> {
  const response = await fetch(`${path}?${query.toString()}`).catch(() => {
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
  loadCandidateDiff: (arm) => fetchJson('candidate', new URLSearchParams({ arm })),
};

function unpackJson(base64: string): string {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
  return strFromU8(inflateSync(bytes));
}

export function createDataSource({ snapshot }: BootData): DataSource {
  if (!snapshot) return liveSource;
  const packs = new Map(snapshot.details);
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
      const pack = packs.get(task);
      const detail =
        pack && new Map(JSON.parse(unpackJson(pack)) as [string, RunDetail][]).get(run);
      return detail
        ? Promise.resolve(detail)
        : Promise.reject(
            new Error(
              'Its checks, transcript and diff are not in this file. `replay view` shows them from the ledger.',
            ),
          );
    },
  };
}
