import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { basename } from 'node:path';
import {
  BehaviorSubject,
  firstValueFrom,
  lastValueFrom,
  shareReplay,
  Subject,
  takeUntil,
  tap,
} from 'rxjs';
import { badInput, messageOf, systemCode } from '../../../ledgers/errors.js';
import type { ReportOptions } from '../../../projections/report/report.js';
import { renderPage } from '../../ui/server/html-page.js';
import { watchLedgerState } from '../../ui/server/live-ledger.js';
import { pageServer } from '../../ui/server/server.js';
import { aside } from '../../ui/text/document.js';
import { print, warn } from '../terminal/output.js';
import { exitOnSignals } from '../terminal/signals.js';

export interface ViewFlags extends ReportOptions {
  port?: number;
}

const LOOPBACK = '127.0.0.1';

export async function view(ledger: string, { port = 0, ...options }: ViewFlags): Promise<void> {
  exitOnSignals();
  const stop = new Subject();
  const updates = watchLedgerState(ledger, warn).pipe(takeUntil(stop), shareReplay(1));
  // Wait for the first read, so that a file that is not a ledger is refused before an address is
  // printed.
  const latest = new BehaviorSubject(await firstValueFrom(updates));
  const page = renderPage(
    basename(ledger),
    [aside('Reading the ledger. This page needs JavaScript.')],
    { options },
  );
  const server = pageServer(page, latest);
  try {
    await once(server.listen(port, LOOPBACK), 'listening').catch((error: unknown) => {
      const why = systemCode(error) === 'EADDRINUSE' ? 'it is in use' : messageOf(error);
      throw badInput(
        `cannot listen on port ${port}: ${why}`,
        'Choose another, or leave --port out.',
      );
    });
    await print(`http://${LOOPBACK}:${(server.address() as AddressInfo).port}/\n`);
    await lastValueFrom(updates.pipe(tap((update) => latest.next(update))));
  } finally {
    server.close().closeAllConnections();
    stop.next(null);
  }
}
