/**
 * The resources that running and grading share: the ledger, process supervision and the stored
 * layers.
 */
import { plural } from '../../../projections/base/format.js';
import type { SchedulerState } from '../../../projections/schedule/scheduler-state.js';
import { warn } from '../../cli/terminal/output.js';
import type { LocalFiles } from '../../config/local-files.js';
import { createCapture, type Capture } from '../../system/processes/capture.js';
import {
  cleanUpDeadRunner,
  Supervisor,
  type ProcessControl,
} from '../../system/processes/supervisor.js';
import type { Item } from '../../workspace/item.js';
import { LayerCache } from '../../workspace/layers.js';
import type { JobLedger, RunnerLedger } from './runner-ledger.js';

/** Everything that one run or grading uses, on the runner's machine or on a worker. */
export interface JobContext {
  local: LocalFiles;
  ledger: JobLedger;
  supervisor: ProcessControl;
  layers: LayerCache;
  capture: Capture;
  /** Removes secrets from files that are about to leave the machine. */
  scrub?: (items: readonly Item[]) => Promise<Item[]>;
}

/** The context of the process that writes the ledger. */
export interface RunnerContext extends JobContext {
  ledger: RunnerLedger;
  supervisor: Supervisor;
}

const SIGNAL_EXIT_CODES = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };

export function signalExitCode(haltedBy: string): number | undefined {
  return Object.entries(SIGNAL_EXIT_CODES).find(([name]) => name === haltedBy)?.[1];
}

/**
 * Calls `listener` on SIGHUP, SIGINT and SIGTERM. `times` counts signals from 1. Returns a function
 * that stops listening.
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
  return () => Object.keys(SIGNAL_EXIT_CODES).forEach((name) => process.off(name, onSignal));
}

export async function cleanUpPreviousRunners({ runner, rescores }: SchedulerState): Promise<void> {
  for (const previous of [runner?.data, [...rescores.values()].at(-1)?.worker]) {
    const killed = previous ? await cleanUpDeadRunner(previous) : 0;
    if (killed > 0) {
      warn(`ended ${plural(killed, 'process', 'processes')} that the last runner left behind`);
    }
  }
}

/**
 * Runs `work` with a new context, and closes the context afterwards. A signal halts the work
 * gracefully. A second signal exits at once, and the watchdog cleans up.
 */
export async function withRunnerContext<Result>(
  local: LocalFiles,
  ledger: RunnerLedger,
  work: (context: RunnerContext) => Promise<Result>,
): Promise<Result> {
  await cleanUpPreviousRunners(ledger.state);
  const supervisor = new Supervisor();
  const layers = new LayerCache(ledger.path, supervisor.scratch);
  const stopListening = onSignals((name, times) => {
    if (times > 1) process.exit(signalExitCode(name));
    supervisor.halt(name);
  });
  try {
    return await work({
      local,
      ledger,
      supervisor,
      layers,
      capture: createCapture(supervisor, ledger.redact),
    });
  } finally {
    layers.close();
    await supervisor.close();
    stopListening();
  }
}
