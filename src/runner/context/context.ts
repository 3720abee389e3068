/**
 * The resources that running and grading share: the ledger, process supervision and the stored
 * layers.
 */
import { plural } from '../../../projections/base/format.js';
import type { SchedulerState } from '../../../projections/schedule/scheduler-state.js';
import type { LocalFiles } from '../../config/local-files.js';
import type { Log } from '../../system/log.js';
import { createCapture, type Capture } from '../../system/processes/capture.js';
import {
  cleanUpDeadRunner,
  Supervisor,
  type ProcessControl,
} from '../../system/processes/supervisor.js';
import type { Item } from '../../workspace/item.js';
import { LayerCache } from '../../workspace/layers.js';
import { WorkspacePool } from '../../workspace/pool.js';
import type { JobLedger, RunnerLedger } from './runner-ledger.js';

/** Everything that one run or grading uses, on the runner's machine or on a worker. */
export interface JobContext {
  local: LocalFiles;
  ledger: JobLedger;
  supervisor: ProcessControl;
  layers: LayerCache;
  workspaces: WorkspacePool;
  capture: Capture;
  log: Log;
  /** Removes secrets from files that are about to leave the machine. */
  scrub?: (items: readonly Item[]) => Promise<Item[]>;
}

/** The context of the process that writes the ledger. */
export interface RunnerContext extends JobContext {
  ledger: RunnerLedger;
  supervisor: Supervisor;
}

/** What a runner needs from the program that started it. */
export interface RunnerHost {
  log: Log;
  /** Stops the runner in good order. A reason that is a string is recorded as what stopped it. */
  signal?: AbortSignal;
}

export async function cleanUpPreviousRunners(
  { runner, rescores, open }: SchedulerState,
  { warn }: Log,
): Promise<void> {
  const openRuns = new Set([...open].map(({ id }) => id));
  for (const previous of [runner?.data, [...rescores.values()].at(-1)?.worker]) {
    const killed = previous ? await cleanUpDeadRunner(previous, openRuns) : 0;
    if (killed > 0) {
      warn(`ended ${plural(killed, 'process', 'processes')} that the last runner left behind`);
    }
  }
}

/** Runs `work` with a new context, and closes the context afterwards. */
export async function withRunnerContext<Result>(
  local: LocalFiles,
  ledger: RunnerLedger,
  { log, signal }: RunnerHost,
  work: (context: RunnerContext) => Promise<Result>,
): Promise<Result> {
  await cleanUpPreviousRunners(ledger.state, log);
  const supervisor = new Supervisor();
  const layers = new LayerCache(ledger.path, supervisor.scratch);
  const halt = () =>
    supervisor.halt(typeof signal?.reason === 'string' ? signal.reason : 'the calling program');
  if (signal?.aborted) halt();
  signal?.addEventListener('abort', halt);
  try {
    const capture = createCapture(supervisor, ledger.redact);
    const workspaces = new WorkspacePool(supervisor);
    return await work({ local, ledger, supervisor, layers, workspaces, capture, log });
  } finally {
    signal?.removeEventListener('abort', halt);
    layers.close();
    await supervisor.close();
  }
}
