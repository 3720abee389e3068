/** Serves one ledger's page, read-only. No path in a request ever names a file. */
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { BehaviorSubject } from 'rxjs';
import { messageOf } from '../../../ledgers/errors.js';
import { PageCursor, type LedgerState } from './live-ledger.js';
import { parseSearchRequest } from './live-search.js';

/**
 * Any other Host header could be a web site's name pointed at this machine (DNS rebinding). Any
 * port is allowed, because a tunnel may change it.
 */
const LOOPBACK_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?$/i;

const HEADERS = {
  'Cache-Control': 'no-store',
  'Content-Security-Policy': "frame-ancestors 'none'",
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Referrer-Policy': 'no-referrer',
  'X-Content-Type-Options': 'nosniff',
};

function respond(
  response: ServerResponse,
  status: number,
  body: string,
  type = 'text/plain',
): void {
  response.writeHead(status, { ...HEADERS, 'Content-Type': `${type}; charset=utf-8` }).end(body);
}

/**
 * Sends nothing more until the response has drained, so a page that reads slowly does not make the
 * server buffer updates.
 */
function streamUpdates(response: ServerResponse, state: BehaviorSubject<LedgerState>): void {
  const cursor = new PageCursor();
  function send(): void {
    while (!response.writableNeedDrain) {
      const update = cursor.next(state.value);
      if (update === null) return;
      response.write(`data: ${update}\n\n`);
    }
  }
  response
    .writeHead(200, { ...HEADERS, 'Content-Type': 'text/event-stream' })
    .write('retry: 1000\n\n');
  const subscription = state.subscribe(send);
  response.on('drain', send).on('close', () => subscription.unsubscribe());
}

async function sendDetail(
  response: ServerResponse,
  state: LedgerState,
  query: URLSearchParams,
): Promise<void> {
  const until = query.get('until') ?? String(Number.MAX_SAFE_INTEGER);
  if (!/^\d+$/.test(until)) {
    respond(response, 400, 'until must be a whole number.');
    return;
  }
  const detail = await state.loadDetail(
    query.get('id') ?? '',
    query.get('scoring') ?? '',
    Number(until),
  );
  if (detail) respond(response, 200, JSON.stringify(detail), 'application/json');
  else respond(response, 404, 'There is no such run.');
}

async function sendCandidateDiff(
  response: ServerResponse,
  state: LedgerState,
  query: URLSearchParams,
): Promise<void> {
  const diff = await state.loadCandidateDiff(query.get('arm') ?? '');
  if (diff) respond(response, 200, JSON.stringify(diff), 'application/json');
  else respond(response, 404, 'There is no such candidate.');
}

async function sendSearch(
  { headers }: IncomingMessage,
  response: ServerResponse,
  state: LedgerState,
  query: URLSearchParams,
): Promise<void> {
  // Another site cannot read the answer, but could learn what matches from how long it takes.
  if (headers['sec-fetch-site']?.includes('-site')) {
    respond(response, 403, 'Only the page itself may search.');
    return;
  }
  const request = parseSearchRequest(query.get('request') ?? '');
  if (!request) {
    respond(response, 400, 'That is not a search.');
    return;
  }
  const closed = new AbortController();
  response.on('close', () => closed.abort());
  const answer = await state.search(request, closed.signal);
  respond(response, 200, JSON.stringify(answer), 'application/json');
}

export function pageServer(page: string, state: BehaviorSubject<LedgerState>): Server {
  async function handleRequest(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, headers, url = '' } = request;
    if (!LOOPBACK_HOST.test(headers.host ?? '')) {
      respond(response, 403, 'This page is served only as localhost or 127.0.0.1.');
      return;
    }
    if (method !== 'GET' && method !== 'HEAD') {
      respond(response.setHeader('Allow', 'GET, HEAD'), 405, 'This server is read-only.');
      return;
    }
    const [path, query] = url.split('?', 2);
    const parameters = new URLSearchParams(query);
    if (path === '/') respond(response, 200, page, 'text/html');
    else if (path === '/run') await sendDetail(response, state.value, parameters);
    else if (path === '/candidate') await sendCandidateDiff(response, state.value, parameters);
    else if (path === '/search') await sendSearch(request, response, state.value, parameters);
    else if (path !== '/events') respond(response, 404, 'There is no such page.');
    else if (method === 'HEAD') respond(response, 200, '', 'text/event-stream');
    else streamUpdates(response, state);
  }

  return createServer((request, response) => {
    handleRequest(request, response).catch((error: unknown) =>
      respond(response, 500, messageOf(error)),
    );
  });
}
