import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { badInput } from '../../../ledgers/errors.js';
import {
  applyPlan,
  runsAwaitingVerdict,
  type SchedulerState,
} from '../../../projections/schedule/scheduler-state.js';
import { LocalFiles } from '../../config/local-files.js';
import { settingsOf } from '../../config/settings.js';
import { adoptRuns, loadRunsToAdopt, simulateAdoption } from '../../formats/adopt.js';
import type { SuiteFlags } from '../../formats/base/suite.js';
import { outLedgerPath, updateOutFolder } from '../../formats/harness-kit/out-folder.js';
import type { LoadedFile } from '../../formats/importing/file.js';
import { openSweep } from '../../formats/open-sweep.js';
import { requireUnlocked } from '../../runner/context/ledger-file.js';
import { loadState, resumeCommand, startAfresh } from '../../runner/context/resume.js';
import { RunnerLedger } from '../../runner/context/runner-ledger.js';
import {
  loadExperiment,
  type Experiment,
  type ExperimentSelection,
} from '../../runner/planning/experiment.js';
import { isPlanned, planOf, requireSameExperiment } from '../../runner/planning/plan.js';
import {
  experimentWarnings,
  findMissingProgram,
  requireDecidable,
} from '../../runner/planning/startup-checks.js';
import { RolloutFile } from '../../runner/rollout/rollout-file.js';
import { requireRolloutTarget } from '../../runner/rollout/rollout-target.js';
import type { SweepEnding } from '../../runner/session.js';
import { runSweep, type ConnectFleet } from '../../runner/sweep.js';
import { shellQuote } from '../../ui/text/shell-quote.js';
import { dryRunDocument, dryRunOf } from '../../ui/views/dry-run.js';
import { printResult, warn, type ResultFormat } from '../terminal/output.js';
import { conclude } from './conclude.js';
import {
  NO_LIMIT,
  requireNatsIfNeeded,
  requireNoWorkersLeft,
  withFleet,
  type FleetFlags,
} from './coordinate.js';

export interface RunFlags extends ExperimentSelection, SuiteFlags, FleetFlags {
  suite?: string;
  reps?: number;
  mode?: 'live' | 'dry-run';
  rescore?: string;
  ledger?: string;
  rollout?: string;
  concurrency?: number;
  dryRun?: boolean;
  fresh?: boolean;
  checkpoint: boolean;
  preflight: boolean;
  wait?: boolean;
  adopt?: boolean;
  acknowledge?: boolean;
  stopWhenDecided?: boolean;
  margin?: number;
  format?: ResultFormat;
}

async function loadHarnessResults(
  { local, redact }: Experiment,
  ledger: string,
  { out, adopt }: RunFlags,
): Promise<LoadedFile | null> {
  const { suite } = local.file;
  if (!suite || (out === undefined && !adopt)) return null;
  return loadRunsToAdopt({ suite, ledger, out, adopt, redact }, (await loadState(ledger)).sweep);
}

function findMissingLocalProgram(experiment: Experiment, { nats }: RunFlags) {
  return nats === undefined ? findMissingProgram(experiment, [...experiment.arms.values()]) : null;
}

function concurrencyOf({ local, settings }: Experiment, { concurrency, nats }: RunFlags): number {
  const isUnlimited = nats !== undefined && local.file.config.concurrency === undefined;
  return concurrency ?? (isUnlimited ? NO_LIMIT : settings.concurrency);
}

/** Throws if the sweep could never stop early as requested. Does not modify `state`. */
async function stoppingWarnings(
  experiment: Experiment,
  state: SchedulerState,
  ledger: string,
  { stopWhenDecided, margin }: RunFlags,
): Promise<string[]> {
  if (!stopWhenDecided) return [];
  const plan = planOf(experiment, state);
  const isResume = isPlanned(plan, state, experiment);
  return requireDecidable(isResume ? state : applyPlan(await loadState(ledger), plan), margin);
}

async function dryRun(
  experiment: Experiment,
  ledger: string,
  flags: RunFlags,
  harnessResults: LoadedFile | null,
): Promise<void> {
  const state = await loadState(flags.fresh || !flags.checkpoint ? '' : ledger);
  if (harnessResults) simulateAdoption(harnessResults, state.sweep, experiment.redact);
  requireSameExperiment(experiment, state, ledger, flags.adopt);
  const missing = findMissingLocalProgram(experiment, flags);
  [...experimentWarnings(experiment, state), ...(missing ? [missing.message] : [])].forEach(warn);
  const planned = applyPlan(state, planOf(experiment, state));
  if (flags.stopWhenDecided) requireDecidable(planned, flags.margin).forEach(warn);
  await printResult(
    dryRunOf(
      planned,
      flags.checkpoint ? ledger : 'a temporary one',
      flags.concurrency ?? experiment.settings.concurrency,
    ),
    dryRunDocument,
    flags.format,
  );
}

/**
 * Checks combinations of flags, and translates the other harnesses' flags into their equivalents
 * here.
 */
function normalizeFlags(given: RunFlags, path: string | undefined): RunFlags {
  requireNatsIfNeeded(given);
  if (given.margin !== undefined && !given.stopWhenDecided) {
    throw badInput('--margin says when to stop early', 'Add --stop-when-decided.');
  }
  if (given.suite !== undefined && path !== undefined) {
    throw badInput(`both ${path} and --suite are given`, 'Name one.');
  }
  if (given.rescore !== undefined) {
    const [ledger, suite] = [outLedgerPath(given.rescore), given.suite ?? path ?? 'SUITE'];
    const importing = existsSync(ledger)
      ? ''
      : `${shellQuote(['replay', 'import', given.rescore, '--into', ledger])} && `;
    throw badInput(
      'rescoring is a command of its own',
      importing +
        shellQuote(['replay', 'rescore', ledger, suite, '--target', given.target ?? 'DIR']),
    );
  }
  return {
    ...given,
    seeds: given.seeds ?? given.reps,
    limit: given.limit || undefined,
    dryRun: given.dryRun ?? given.mode === 'dry-run',
  };
}

export async function run(path: string | undefined, given: RunFlags): Promise<void> {
  const flags = normalizeFlags(given, path);
  const { file } = await openSweep(path ?? flags.suite, flags, flags.dryRun ? 'look' : 'run');
  const settings = settingsOf(file);
  const persistentPath =
    flags.out === undefined ? (flags.ledger ?? settings.defaultLedger) : outLedgerPath(flags.out);
  if (flags.checkpoint && !flags.dryRun) await requireUnlocked(persistentPath);
  if (flags.rollout) await requireRolloutTarget(flags.rollout, persistentPath, flags.checkpoint);
  const experiment = await loadExperiment(
    new LocalFiles({ ...file, runsOnFleet: flags.nats !== undefined }, [
      persistentPath,
      settings.defaultLedger,
      flags.rollout ?? persistentPath,
    ]),
    settings,
    flags,
  );
  const harnessResults = await loadHarnessResults(
    experiment,
    flags.fresh || !flags.checkpoint ? '' : persistentPath,
    flags,
  );
  if (flags.dryRun) return dryRun(experiment, persistentPath, flags, harnessResults);

  const isNew = !flags.checkpoint || flags.fresh || !existsSync(persistentPath);
  // Checked here too, so that a sweep that cannot start neither creates a ledger nor moves one
  // aside.
  const missing = isNew ? findMissingLocalProgram(experiment, flags) : null;
  if (missing) throw missing;
  if (isNew) {
    const empty = await loadState('');
    planOf(experiment, empty);
    await stoppingWarnings(experiment, empty, '', flags);
  }
  await withFleet(flags, experiment, (connect) =>
    runInto(persistentPath, experiment, flags, harnessResults, connect),
  );
}

async function runInto(
  persistentPath: string,
  experiment: Experiment,
  flags: RunFlags,
  harnessResults: LoadedFile | null,
  connect?: ConnectFleet,
): Promise<void> {
  if (flags.fresh) await startAfresh(persistentPath, (old) => requireNoWorkersLeft(old, flags));
  if (harnessResults) await adoptRuns(harnessResults, persistentPath, experiment.redact);

  const ledgerPath = flags.checkpoint
    ? persistentPath
    : join(mkdtempSync(join(tmpdir(), 'replay-ledger-')), 'ledger.jsonl');
  const resume = resumeCommand(...(flags.checkpoint ? [] : ['--ledger', ledgerPath]));
  const ledger = await RunnerLedger.open(ledgerPath, experiment.redact);
  const rollout = flags.rollout ? new RolloutFile(flags.rollout, ledgerPath) : null;
  let ending: SweepEnding;
  try {
    requireSameExperiment(experiment, ledger.state, ledgerPath, flags.adopt);
    requireNoWorkersLeft(ledger.state, flags);
    (await stoppingWarnings(experiment, ledger.state, ledgerPath, flags)).forEach(warn);
    await rollout?.start();
    const { wait, adopt, acknowledge, stopWhenDecided, margin } = flags;
    ending = await runSweep(
      ledger,
      experiment,
      {
        concurrency: concurrencyOf(experiment, flags),
        preflight: flags.preflight && experiment.settings.preflight,
        wait,
        adopt,
        acknowledge,
        stopWhenDecided,
        margin,
        resume,
      },
      connect,
    );
  } finally {
    await rollout?.close();
    await ledger.close();
  }
  if (flags.out !== undefined) await updateOutFolder(flags.out);
  await conclude(ledger, ending, resume, flags);
  // A temporary ledger is kept if the sweep stopped early, because it holds work that has been paid
  // for.
  const isComplete = ending.reason === 'finished' && runsAwaitingVerdict(ledger.state).length === 0;
  if (!flags.checkpoint && isComplete && !rollout?.isBehind) {
    rmSync(dirname(ledgerPath), { recursive: true });
  }
}
