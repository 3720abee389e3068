/** The terminal as a runner's host: it shows progress, and stops the runner on a signal. */
import type { LedgerHost } from '../../runner/open-ledger.js';
import { ProgressPrinter } from './progress.js';
import { onSignals, signalExitCode } from './signals.js';

/**
 * The first signal stops the runner in good order. A second exits at once, and the watchdog cleans
 * up. Until the ledger is open there is nothing to clean up, and a signal ends the process as usual.
 */
export async function withTerminalHost<Result>(
  work: (host: Required<Omit<LedgerHost, 'output'>>, progress: ProgressPrinter) => Promise<Result>,
): Promise<Result> {
  const progress = new ProgressPrinter();
  const stop = new AbortController();
  let stopListening: (() => void) | undefined;
  function onOpen(): void {
    progress.start();
    stopListening = onSignals((name, times) => {
      if (times > 1) process.exit(signalExitCode(name));
      stop.abort(name);
    });
  }
  try {
    return await work(
      {
        log: progress,
        signal: stop.signal,
        onEntry: progress.onEntry,
        onState: progress.onState,
        onOpen,
      },
      progress,
    );
  } finally {
    progress.close();
    stopListening?.();
  }
}
