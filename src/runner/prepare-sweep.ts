/** Loads a sweep, and checks all that can be checked before anything is written or spent. */
import { existsSync } from 'node:fs';
import { withDecidedArmsRetired } from '../../projections/schedule/early-stopping.js';
import { estimateRemainingWork, NO_LIMIT } from '../../projections/schedule/remaining-work.js';
import { applyPlan } from '../../projections/schedule/scheduler-state.js';
import { requireComparable } from '../../projections/schedule/sizing.js';
import { extensionWarnings } from '../../projections/schedule/stopping-warnings.js';
import { LocalFiles } from '../config/local-files.js';
import { settingsOf } from '../config/settings.js';
import { loadRunsToAdopt, simulateAdoption } from '../formats/adopt.js';
import { outLedgerPath } from '../formats/harness-kit/out-folder.js';
import type { LoadedFile } from '../formats/importing/file.js';
import { openSweep, type SweepInput } from '../formats/open-sweep.js';
import type { Log } from '../system/log.js';
import { dryRunOf, type SweepPlan } from '../ui/views/dry-run.js';
import { sizeWarnings } from '../ui/views/sizing.js';
import { requireUnlocked } from './context/ledger-file.js';
import { loadState } from './context/resume.js';
import { amendmentWarnings } from './planning/amendment-warnings.js';
import { findPlacebosWithoutFiles } from './planning/arm-files.js';
import { checkCopiedLedger } from './planning/copied-ledger.js';
import { loadExperiment, type Experiment } from './planning/experiment.js';
import { planOf, requireSameExperiment } from './planning/plan.js';
import { renamedSweepWarnings } from './planning/renamed-sweep.js';
import {
  experimentWarnings,
  findMissingProgram,
  requireDecidable,
  withoutExcluded,
} from './planning/startup-checks.js';
import { requireRolloutTarget } from './rollout/rollout-target.js';
import type { SweepOptions } from './sweep-options.js';

export interface PreparedSweep {
  experiment: Experiment;
  /** Where the sweep is recorded, unless it uses a temporary ledger. */
  ledgerPath: string;
  /** The ledger whose results count, or null if the sweep starts from nothing. */
  resumedPath: string | null;
  /** Runs that another harness made in the `out` folder, and that the ledger has yet to import. */
  foreignRuns: LoadedFile | null;
}

export async function prepareSweep(
  input: SweepInput,
  options: SweepOptions & { dryRun?: boolean },
  log: Log,
): Promise<PreparedSweep> {
  const { out, adopt, rollout, fresh, dryRun, checkpoint = true } = options;
  // A limit of 0 means all tasks.
  const selection = { ...options, limit: options.limit || undefined };
  const { file } = await openSweep(input, selection, {
    purpose: dryRun ? 'look' : 'run',
    folder: options.folder,
    warn: log.warn,
  });
  const settings = settingsOf(file);
  const ledgerPath =
    out === undefined ? (options.ledger ?? settings.defaultLedger) : outLedgerPath(out);
  if (checkpoint && !dryRun) await requireUnlocked(ledgerPath);
  if (rollout) await requireRolloutTarget(rollout, ledgerPath, checkpoint);
  const resumedPath = checkpoint && !fresh && existsSync(ledgerPath) ? ledgerPath : null;
  const placebosWithoutFiles = await findPlacebosWithoutFiles(file, () =>
    loadState(resumedPath, log),
  );
  const runsOnFleet = options.nats !== undefined;
  const local = new LocalFiles({ ...file, runsOnFleet, placebosWithoutFiles }, [
    ledgerPath,
    settings.defaultLedger,
    rollout ?? ledgerPath,
  ]);
  local.history.useLedgers(resumedPath);
  const recorded = options.pilot ? (await loadState(resumedPath, log)).sweep : undefined;
  const experiment = await loadExperiment(local, settings, { ...selection, recorded });
  if (checkpoint && !fresh && resumedPath === null && (out ?? options.ledger) === undefined) {
    (await renamedSweepWarnings(experiment)).forEach(log.warn);
  }

  const { suite } = file;
  const foreignRuns =
    suite && (out !== undefined || adopt)
      ? await loadRunsToAdopt(
          { suite, ledger: resumedPath, out, adopt, redact: experiment.redact, log },
          (await loadState(resumedPath, log)).sweep,
        )
      : null;
  return { experiment, ledgerPath, resumedPath, foreignRuns };
}

/** Workers have their own programs, so this machine's are not checked for a fleet. */
function findMissingLocalProgram(experiment: Experiment, { nats }: SweepOptions) {
  return nats === undefined ? findMissingProgram(experiment, [...experiment.arms.values()]) : null;
}

/**
 * The runner makes these checks too. Making them first means that a new sweep which cannot start
 * neither creates a ledger nor moves one aside.
 */
export async function requireStartable(
  { experiment, resumedPath }: PreparedSweep,
  options: SweepOptions,
  log: Log,
): Promise<void> {
  if (resumedPath !== null) return;
  const missing = findMissingLocalProgram(experiment, options);
  if (missing) throw missing;
  const empty = await loadState(null, log);
  const plan = planOf(experiment, empty, options);
  if (options.stopWhenDecided) requireDecidable(applyPlan(empty, plan), options);
}

export function concurrencyOf(
  { local, settings }: Experiment,
  { concurrency, nats }: SweepOptions,
): number {
  const isUnlimited = nats !== undefined && local.file.config.concurrency === undefined;
  return concurrency ?? (isUnlimited ? NO_LIMIT : settings.concurrency);
}

/** What a run with these options would do. Launches and writes nothing. */
export async function planSweep(
  { experiment, ledgerPath, resumedPath, foreignRuns }: PreparedSweep,
  options: SweepOptions,
  log: Log,
): Promise<SweepPlan> {
  const state = await loadState(resumedPath, log);
  if (foreignRuns) simulateAdoption(foreignRuns, state.sweep, experiment.redact);
  requireSameExperiment(experiment, state, ledgerPath, options.adopt);
  checkCopiedLedger(experiment, state, ledgerPath, options).forEach(log.warn);
  amendmentWarnings(experiment, state, ledgerPath, options).forEach(log.warn);
  const included = withoutExcluded(experiment, state);
  const missing = findMissingLocalProgram(included, options);
  (await experimentWarnings(included, state)).forEach(log.warn);
  if (missing) log.warn(missing.message);
  const plan = planOf(experiment, state, options);
  extensionWarnings(state.sweep.looks, plan.looks).forEach(log.warn);
  const planned = withDecidedArmsRetired(applyPlan(state, plan), options);
  if (options.stopWhenDecided) requireDecidable(planned, options).forEach(log.warn);
  requireComparable(planned, options.detect);
  sizeWarnings(planned).forEach(log.warn);
  return dryRunOf(
    planned,
    options.checkpoint === false ? 'a temporary one' : ledgerPath,
    estimateRemainingWork(planned, concurrencyOf(experiment, options), options.nats !== undefined),
    options.detect,
  );
}
