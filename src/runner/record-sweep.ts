/** Runs a prepared sweep into its ledger. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { badInput } from '../../ledgers/errors.js';
import { shellQuote } from '../../ledgers/shell-quote.js';
import { plural } from '../../projections/base/format.js';
import type { ReplayPosition } from '../../projections/base/projection.js';
import { runsAwaitingVerdict } from '../../projections/schedule/queue.js';
import { applyPlan, type SchedulerState } from '../../projections/schedule/scheduler-state.js';
import { activeLeases } from '../../projections/sweep/fleet-state.js';
import { adoptRuns } from '../formats/adopt.js';
import { updateOutFolder } from '../formats/harness-kit/out-folder.js';
import type { Log } from '../system/log.js';
import { loadState, startAfresh } from './context/resume.js';
import { withOpenLedger, type LedgerHost } from './open-ledger.js';
import { amendmentWarnings } from './planning/amendment-warnings.js';
import { checkCopiedLedger } from './planning/copied-ledger.js';
import type { Experiment } from './planning/experiment.js';
import { isPlanned, planOf, requireSameExperiment } from './planning/plan.js';
import { requireDecidable } from './planning/startup-checks.js';
import { concurrencyOf, type PreparedSweep } from './prepare-sweep.js';
import type { SweepEnding } from './session.js';
import type { SweepOptions } from './sweep-options.js';
import { continueSweep, type ConnectFleet } from './sweep.js';

/** How a sweep stopped. */
export interface SweepStopped extends Pick<SweepEnding, 'reason' | 'detail'>, ReplayPosition {
  /** The ledger's path. A temporary ledger is gone if the sweep finished. */
  ledger: string;
}

/**
 * Refuses to continue without workers that still hold jobs, because their runs would be paid for
 * twice.
 */
function requireNoWorkersLeft({ fleet }: SchedulerState, options: SweepOptions): void {
  const held = activeLeases(fleet).length;
  if (held === 0 || (options.nats !== undefined && !options.fresh) || options.abandonWorkers) {
    return;
  }
  throw badInput(
    `workers still hold ${plural(held, 'job')} of this sweep`,
    `Resume with --nats${options.fresh ? ' and without --fresh' : ''} to collect them, or give them up with --abandon-workers.`,
  );
}

/** Throws if the sweep could never stop early. Does not modify `state`. */
async function stoppingWarnings(
  experiment: Experiment,
  state: SchedulerState,
  ledgerPath: string,
  options: SweepOptions,
  log: Log,
): Promise<string[]> {
  const plan = planOf(experiment, state, options);
  const planned = isPlanned(plan, state, experiment)
    ? state
    : applyPlan(await loadState(ledgerPath, log), plan);
  return requireDecidable(planned, options);
}

export async function recordSweep(
  { experiment, ledgerPath, foreignRuns }: PreparedSweep,
  options: SweepOptions,
  host: LedgerHost,
  connect?: ConnectFleet,
): Promise<{ stopped: SweepStopped; isRolloutBehind: boolean }> {
  const { wait, adopt, acknowledge, stopWhenDecided, margin, rollout, resumeCommand } = options;
  const { redact, settings } = experiment;
  const { log } = host;
  if (options.fresh) {
    await startAfresh(ledgerPath, log, (old) => requireNoWorkersLeft(old, options));
  }
  if (foreignRuns) await adoptRuns(foreignRuns, ledgerPath, redact, log);

  const isTemporary = options.checkpoint === false;
  const path = isTemporary
    ? join(mkdtempSync(join(tmpdir(), 'replay-ledger-')), 'ledger.jsonl')
    : ledgerPath;
  async function check(state: SchedulerState): Promise<void> {
    requireSameExperiment(experiment, state, path, adopt);
    checkCopiedLedger(experiment, state, path, options).forEach(log.warn);
    requireNoWorkersLeft(state, options);
    amendmentWarnings(experiment, state, path, options).forEach(log.warn);
    if (stopWhenDecided) {
      (await stoppingWarnings(experiment, state, path, options, log)).forEach(log.warn);
    }
  }
  const runnerOptions = {
    ...{ wait, adopt, acknowledge, stopWhenDecided, margin },
    stopForFutility: options.stopForFutility,
    concurrency: concurrencyOf(experiment, options),
    preflight: options.preflight !== false && settings.preflight,
    resume:
      resumeCommand && isTemporary
        ? `${resumeCommand} ${shellQuote(['--ledger', path])}`
        : resumeCommand,
  };
  const { ending, state, tip, isRolloutBehind } = await withOpenLedger(
    { path, redact, rollout, check },
    host,
    (ledger) => continueSweep(ledger, experiment, runnerOptions, host, connect),
  );
  if (options.out !== undefined) await updateOutFolder(options.out, log);

  // A temporary ledger is kept if the sweep stopped early, because it holds work that was paid for.
  const isComplete = ending.reason === 'finished' && runsAwaitingVerdict(state).length === 0;
  if (isTemporary && isComplete && !isRolloutBehind) rmSync(dirname(path), { recursive: true });
  const { reason, detail } = ending;
  return { stopped: { reason, detail, ...tip, ledger: path }, isRolloutBehind };
}
