/** Plans, runs and certifies the improvement loop of a loop file. */
import { existsSync, rmSync } from 'node:fs';
import { badInput } from '../../ledgers/errors.js';
import { certificationsOf } from '../../projections/evolve/certification.js';
import type { SchedulerState } from '../../projections/schedule/scheduler-state.js';
import { requireWholeLedger } from '../../projections/sweep/copies.js';
import type { Loop } from '../../projections/sweep/loop-state.js';
import { sweepUnderScoring } from '../../projections/sweep/scoring-view.js';
import { LocalFiles } from '../config/local-files.js';
import { readLoopFile, type LoopFile } from '../config/loop-file.js';
import { settingsOf } from '../config/settings.js';
import type { RunnerContext } from '../runner/context/context.js';
import { requireUnlocked } from '../runner/context/ledger-file.js';
import { loadState, startAfresh } from '../runner/context/resume.js';
import { withOpenLedger, type LedgerHost } from '../runner/open-ledger.js';
import { findMissingProgram } from '../runner/planning/startup-checks.js';
import { requireRolloutTarget } from '../runner/rollout/rollout-target.js';
import { withSession, type RunnerOptions, type SweepEnding } from '../runner/session.js';
import type { Log } from '../system/log.js';
import { summariseLoopPlan } from './dry-run.js';
import { certify, planTrial } from './holdout.js';
import { requirePublicSmoke, requireSameLoop, splitTasks } from './planning.js';
import {
  loadBriefing,
  prepareSeats,
  redactorFor,
  resolveBase,
  type LoopInputs,
} from './prepare.js';
import { withdrawCandidates } from './recovery.js';
import { bundlePathOf, search } from './search.js';

interface SharedOptions {
  ledger?: string;
  rollout?: string;
  concurrency?: number;
  wait?: boolean;
  acknowledge?: boolean;
  /** The command that resumes this work, which is recorded. */
  resumeCommand?: string;
}

export interface EvolveOptions extends SharedOptions {
  generations?: number;
  preflight: boolean;
  fresh?: boolean;
  withdraw?: string[];
}

export interface CertifyOptions extends SharedOptions {
  candidate?: string;
  seeds?: number;
}

function resolvePaths(file: LoopFile, options: SharedOptions) {
  const settings = settingsOf(file.sweep);
  const ledger = options.ledger ?? settings.defaultLedger;
  const local = new LocalFiles(file.sweep, [
    ledger,
    settings.defaultLedger,
    options.rollout ?? ledger,
  ]);
  return { settings, ledger, local };
}

function checkedLoop({ sweep }: SchedulerState, file: LoopFile, ledger: string): Loop | null {
  requireWholeLedger(sweep, ledger);
  if (sweep.loop) requireSameLoop(file, sweep.loop, ledger);
  else if (sweep.cells.size > 0) {
    throw badInput(
      `${ledger} holds a sweep, and no loop`,
      'Name another with --ledger. To reuse its results, name it in evolve.baselineFrom.',
    );
  }
  return sweep.loop;
}

async function withLoopSession(
  path: string,
  { file, local, settings, seats }: Omit<LoopInputs, 'base' | 'briefing'>,
  options: SharedOptions & { preflight?: boolean },
  host: LedgerHost,
  work: (
    context: RunnerContext,
    options: RunnerOptions,
    loop: Loop | null,
  ) => Promise<SweepEnding | null>,
) {
  const { concurrency = settings.concurrency, wait, acknowledge, rollout } = options;
  const preflight = Boolean(options.preflight) && settings.preflight;
  const runnerOptions = {
    concurrency,
    preflight,
    wait,
    acknowledge,
    resume: options.resumeCommand,
  };
  const redact = redactorFor(file, seats.values());
  const { ending, state, isRolloutBehind } = await withOpenLedger(
    { path, redact, rollout, check: (stored) => checkedLoop(stored, file, path) },
    host,
    (ledger) =>
      withSession(local, ledger, host, (context) =>
        work(context, runnerOptions, ledger.state.sweep.loop),
      ),
  );
  return { ending, isRolloutBehind, ...sweepUnderScoring(state.sweep, {}) };
}

async function requireWritableTargets(ledger: string, { rollout }: SharedOptions): Promise<void> {
  await requireUnlocked(ledger);
  if (rollout) await requireRolloutTarget(rollout, ledger, true);
}

async function loadLoop(path: string, options: EvolveOptions, log: Log, { isDryRun = false } = {}) {
  const file = await readLoopFile(path);
  file.evolve.generations = options.generations ?? file.evolve.generations;
  const { settings, ledger, local } = resolvePaths(file, options);
  if (!isDryRun) await requireWritableTargets(ledger, options);
  requirePublicSmoke(file, splitTasks(file));
  const { baselineFrom = [], seedFrom = [] } = file.evolve;
  const earlierLedgers = [baselineFrom, seedFrom].flat().map((each) => local.absolute(each));
  local.history.useLedgers(options.fresh ? null : ledger, earlierLedgers);
  const [seats, briefing] = [await prepareSeats(file, local), await loadBriefing(file, local)];
  const inputs = { file, local, settings, seats, briefing };
  const withBase = async (loop: Loop | null) => ({
    ...inputs,
    base: await resolveBase(file, local, loop, log),
  });
  return { ...inputs, ledger, withBase };
}

/** What `runLoop` would do. Launches and writes nothing. */
export async function planLoop(path: string, options: EvolveOptions, log: Log) {
  const { file, ledger, withBase } = await loadLoop(path, options, log, { isDryRun: true });
  const state = await loadState(options.fresh ? null : ledger, log);
  return summariseLoopPlan(await withBase(checkedLoop(state, file, ledger)), state, ledger);
}

export async function runLoop(path: string, options: EvolveOptions, host: LedgerHost) {
  const { ledger, withBase, ...inputs } = await loadLoop(path, options, host.log);
  const { file, local, seats } = inputs;
  if (options.fresh || !existsSync(ledger)) {
    // Checked here too, so that an improvement loop that cannot start neither creates a ledger nor
    // moves one aside.
    await withBase(null);
    const missing = findMissingProgram({ local, tasks: new Map() }, [...seats.values()]);
    if (missing) throw missing;
  }
  if (options.fresh) {
    await startAfresh(ledger, host.log);
    rmSync(bundlePathOf(ledger), { force: true });
  }

  const outcome = await withLoopSession(
    ledger,
    inputs,
    options,
    host,
    async (context, runnerOptions, loop) => {
      const start = await withBase(loop);
      await withdrawCandidates(context.ledger, options.withdraw ?? []);
      return search(context, start, runnerOptions);
    },
  );
  return { ...outcome, ledger, repository: local.absolute(file.evolve.repo) };
}

export async function certifyLoop(path: string, options: CertifyOptions, host: LedgerHost) {
  const file = await readLoopFile(path);
  const { settings, ledger, local } = resolvePaths(file, options);
  await requireWritableTargets(ledger, options);
  const noLoopError = badInput(
    `${ledger} holds no loop`,
    'Run `replay evolve` first, or name its ledger with --ledger.',
  );
  if (!existsSync(ledger)) throw noLoopError;
  local.history.useLedgers(ledger);
  const inputs = { file, local, settings, seats: new Map(), briefing: '' };

  let trialIndex = -1;
  const { sweep, scoring, ...outcome } = await withLoopSession(
    ledger,
    inputs,
    options,
    host,
    (context, runnerOptions, loop) => {
      if (!loop) throw noLoopError;
      const before = sweepUnderScoring(context.ledger.state.sweep, {}).sweep;
      const chosen = planTrial(before, loop, file, options.candidate, options.seeds);
      trialIndex = chosen.place;
      return certify(context, { ...inputs, base: loop.plan.base }, chosen, runnerOptions);
    },
  );
  const certification = certificationsOf(sweep, scoring)[trialIndex];
  return { ...outcome, certification };
}
