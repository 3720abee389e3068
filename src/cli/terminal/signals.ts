import { pauseLaunched } from '../../system/processes/pause.js';

/**
 * Exits at once on SIGINT or SIGTERM, for commands that wait. Every acknowledged entry is already
 * synced, so there is nothing to flush.
 */
export function exitOnSignals(): void {
  process.once('SIGINT', () => process.exit(130));
  process.once('SIGTERM', () => process.exit(143));
}

const SIGNAL_EXIT_CODES = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };

export function signalExitCode(haltedBy: string): number | undefined {
  return Object.entries(SIGNAL_EXIT_CODES).find(([name]) => name === haltedBy)?.[1];
}

/** Makes Ctrl-Z stop agents and graders with this process. Returns a function that undoes that. */
function pauseOnSuspend(): () => void {
  let resume: (() => void) | undefined;
  function onSuspend(): void {
    resume ??= pauseLaunched();
    process.kill(process.pid, 'SIGSTOP');
  }
  function onContinue(): void {
    resume?.();
    resume = undefined;
  }
  process.on('SIGTSTP', onSuspend).on('SIGCONT', onContinue);
  return () => process.off('SIGTSTP', onSuspend).off('SIGCONT', onContinue);
}

/**
 * Calls `listener` on SIGHUP, SIGINT and SIGTERM. `times` counts signals from 1. Also passes
 * Ctrl-Z on to all that this process launches. Returns a function that stops listening.
 */
export function onSignals(listener: (name: string, times: number) => void): () => void {
  let [times, lastMs] = [0, -Infinity];
  const onSignal = (name: string) => {
    // Under npx or npm, one Ctrl-C arrives twice.
    if (performance.now() - lastMs <= 500) return;
    lastMs = performance.now();
    listener(name, ++times);
  };
  for (const name of Object.keys(SIGNAL_EXIT_CODES)) process.on(name, onSignal);
  const stopPausing = pauseOnSuspend();
  return () => {
    for (const name of Object.keys(SIGNAL_EXIT_CODES)) process.off(name, onSignal);
    stopPausing();
  };
}
