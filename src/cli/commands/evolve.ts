/** `replay evolve` and `replay certify`. */
import { existsSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { badInput } from '../../../ledgers/errors.js';
import { plural } from '../../../projections/base/format.js';
import { certificationsOf, type Certification } from '../../../projections/evolve/certification.js';
import { staircaseRows } from '../../../projections/evolve/staircase.js';
import type { SchedulerState } from '../../../projections/schedule/scheduler-state.js';
import { HOLDOUT, type Loop } from '../../../projections/sweep/loop-state.js';
import { sweepUnderScoring } from '../../../projections/sweep/scoring-view.js';
import { LocalFiles } from '../../config/local-files.js';
import { readLoopFile, type LoopFile } from '../../config/loop-file.js';
import { settingsOf } from '../../config/settings.js';
import { loopPlanDocument, summariseLoopPlan } from '../../evolve/dry-run.js';
import { certify, planTrial } from '../../evolve/holdout.js';
import { requirePublicSmoke, requireSameLoop, splitTasks } from '../../evolve/planning.js';
import {
  loadBriefing,
  prepareSeats,
  redactorFor,
  resolveBase,
  type LoopInputs,
} from '../../evolve/prepare.js';
import { recoveryHints, withdrawCandidates } from '../../evolve/recovery.js';
import { bundlePathOf, search } from '../../evolve/search.js';
import type { RunnerContext } from '../../runner/context/context.js';
import { requireUnlocked } from '../../runner/context/ledger-file.js';
import { loadState, resumeCommand, startAfresh } from '../../runner/context/resume.js';
import { RunnerLedger } from '../../runner/context/runner-ledger.js';
import { findMissingProgram } from '../../runner/planning/startup-checks.js';
import { RolloutFile } from '../../runner/rollout/rollout-file.js';
import { requireRolloutTarget } from '../../runner/rollout/rollout-target.js';
import { withSession, type RunnerOptions, type SweepEnding } from '../../runner/session.js';
import type { Block } from '../../ui/text/document.js';
import { shellQuote } from '../../ui/text/shell-quote.js';
import { certificationSentence, view } from '../../ui/views/staircase.js';
import { printNotice, printResult, type ResultFormat } from '../terminal/output.js';
import { applyExitCode, ignoreClosedOutput, printResumeHint } from './conclude.js';
import { printView } from './show-view.js';

interface SharedFlags {
  ledger?: string;
  rollout?: string;
  concurrency?: number;
  wait?: boolean;
  acknowledge?: boolean;
  format?: ResultFormat;
}

export interface EvolveFlags extends SharedFlags {
  generations?: number;
  preflight: boolean;
  fresh?: boolean;
  dryRun?: boolean;
  withdraw?: string[];
}

export interface CertifyFlags extends SharedFlags {
  candidate?: string;
  seeds?: number;
}

const GATE_NOT_MET = 4;

function isStuck({ reason }: SweepEnding): boolean {
  return reason === 'quota' || reason === 'blocked' || reason === 'failures';
}

function resolvePaths(file: LoopFile, flags: SharedFlags) {
  const settings = settingsOf(file.sweep);
  const ledger = flags.ledger ?? settings.defaultLedger;
  const local = new LocalFiles(file.sweep, [
    ledger,
    settings.defaultLedger,
    flags.rollout ?? ledger,
  ]);
  return { settings, ledger, local };
}

function checkedLoop({ sweep }: SchedulerState, file: LoopFile, ledger: string): Loop | null {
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
  ledgerPath: string,
  { file, local, settings, seats }: Omit<LoopInputs, 'base' | 'briefing'>,
  flags: SharedFlags & { preflight?: boolean },
  work: (
    context: RunnerContext,
    options: RunnerOptions,
    loop: Loop | null,
  ) => Promise<SweepEnding | null>,
) {
  const { concurrency = settings.concurrency, wait, acknowledge } = flags;
  const preflight = Boolean(flags.preflight) && settings.preflight;
  const options = { concurrency, preflight, wait, acknowledge, resume: resumeCommand() };
  const ledger = await RunnerLedger.open(ledgerPath, redactorFor(file, seats.values()));
  const rollout = flags.rollout ? new RolloutFile(flags.rollout, ledgerPath) : null;
  try {
    const loop = checkedLoop(ledger.state, file, ledgerPath);
    await rollout?.start();
    const ending = await withSession(local, ledger, (context) => work(context, options, loop));
    return { ending, resume: options.resume, ...sweepUnderScoring(ledger.state.sweep, {}) };
  } finally {
    await rollout?.close();
    await ledger.close();
  }
}

async function requireWritableTargets(ledger: string, { rollout }: SharedFlags): Promise<void> {
  await requireUnlocked(ledger);
  if (rollout) await requireRolloutTarget(rollout, ledger, true);
}

export async function evolve(path: string, flags: EvolveFlags): Promise<void> {
  const file = await readLoopFile(path);
  file.evolve.generations = flags.generations ?? file.evolve.generations;
  const { settings, ledger, local } = resolvePaths(file, flags);
  if (!flags.dryRun) await requireWritableTargets(ledger, flags);
  requirePublicSmoke(file, splitTasks(file));
  const [seats, briefing] = [await prepareSeats(file, local), await loadBriefing(file, local)];
  const inputs = { file, local, settings, seats, briefing };
  const loadStart = async (loop: Loop | null) => ({
    ...inputs,
    base: await resolveBase(file, local, loop),
  });
  if (flags.dryRun) {
    const state = await loadState(flags.fresh ? '' : ledger);
    const start = await loadStart(checkedLoop(state, file, ledger));
    return printResult(summariseLoopPlan(start, state, ledger), loopPlanDocument, flags.format);
  }
  if (flags.fresh || !existsSync(ledger)) {
    // Checked here too, so that an improvement loop that cannot start neither creates a ledger nor
    // moves one aside.
    await loadStart(null);
    const missing = findMissingProgram({ local, tasks: new Map() }, [...seats.values()]);
    if (missing) throw missing;
  }
  if (flags.fresh) {
    await startAfresh(ledger);
    rmSync(bundlePathOf(ledger), { force: true });
  }

  const { ending, resume, sweep, scoring } = await withLoopSession(
    ledger,
    inputs,
    flags,
    async (context, options, loop) => {
      const start = await loadStart(loop);
      await withdrawCandidates(context.ledger, flags.withdraw ?? []);
      return search(context, start, options);
    },
  );
  const rows = staircaseRows(sweep, scoring);
  if (applyExitCode(ending)) await ignoreClosedOutput(printView(view, rows, flags.format));
  const winner = rows.find((row) => row.winner);
  if (winner && existsSync(bundlePathOf(ledger)) && ending.reason === 'finished') {
    const fetchCommand = [
      'git',
      '-C',
      local.absolute(file.evolve.repo),
      'fetch',
      resolve(bundlePathOf(ledger)),
      winner.candidate,
    ];
    const flag = flags.ledger === undefined ? [] : ['--ledger', flags.ledger];
    printNotice(
      `Nothing has been shipped. To bring that commit into your repository: ${shellQuote(fetchCommand)}`,
    );
    printNotice(
      `To test it on tasks with the tag ${HOLDOUT}: ${shellQuote(['replay', 'certify', path, ...flag])}`,
    );
  }
  const generationsLeft =
    (sweep.loop?.plan.generations ?? 0) - (sweep.loop?.generations.length ?? 0);
  if (ending.reason !== 'finished') {
    printResumeHint(ending, resume);
    if (sweep.loop && isStuck(ending)) recoveryHints(sweep, ledger).forEach(printNotice);
  } else if (generationsLeft > 0) {
    printNotice(
      `Every task is resolved, so ${plural(generationsLeft, 'generation')} could have gained nothing and did not run.`,
    );
  }
}

function certificationDocument(certification: Certification): Block[] {
  const { candidate, commit, baseCommit, resolved, baselineResolved, seeds, trial, comparison } =
    certification;
  const count = (tasks: number) =>
    comparison ? `, resolves ${plural(tasks, 'task')} on all of ${plural(seeds, 'seed')}` : '';
  const items = [
    `${candidate}: commit ${commit}${count(resolved)}`,
    `baseline: commit ${baseCommit}${count(baselineResolved)}`,
    ...(trial > 1
      ? [`This is trial ${trial} on the holdout, so p is multiplied by ${trial}.`]
      : []),
  ];
  return [
    { kind: 'answer', text: certificationSentence(certification) },
    { kind: 'list', items },
  ];
}

export async function certifyCommand(path: string, flags: CertifyFlags): Promise<void> {
  const file = await readLoopFile(path);
  const { settings, ledger, local } = resolvePaths(file, flags);
  await requireWritableTargets(ledger, flags);
  const noLoopError = badInput(
    `${ledger} holds no loop`,
    'Run `replay evolve` first, or name its ledger with --ledger.',
  );
  if (!existsSync(ledger)) throw noLoopError;
  const inputs = { file, local, settings, seats: new Map(), briefing: '' };

  let trialIndex = -1;
  const { ending, resume, sweep, scoring } = await withLoopSession(
    ledger,
    inputs,
    flags,
    (context, options, loop) => {
      if (!loop) throw noLoopError;
      const before = sweepUnderScoring(context.ledger.state.sweep, {}).sweep;
      const chosen = planTrial(before, loop, file, flags.candidate, flags.seeds);
      trialIndex = chosen.place;
      return certify(context, { ...inputs, base: loop.plan.base }, chosen, options);
    },
  );
  const certification = certificationsOf(sweep, scoring)[trialIndex];
  if (applyExitCode(ending) && certification) {
    await ignoreClosedOutput(printResult(certification, certificationDocument, flags.format));
  }
  if (ending.reason !== 'finished') printResumeHint(ending, resume);
  else if (!certification?.certified) process.exitCode = GATE_NOT_MET;
}
