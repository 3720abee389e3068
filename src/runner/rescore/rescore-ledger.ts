/** Grades a ledger's stored runs again with a sweep file's graders, launching no agent. */
import { omit } from 'es-toolkit';
import * as z from 'zod/mini';
import { badInput, fileError, ReplayError } from '../../../ledgers/errors.js';
import { name, positive } from '../../../ledgers/events/fields.js';
import { redactor } from '../../../ledgers/events/redact.js';
import { openSource } from '../../../ledgers/reading/source.js';
import { formatList } from '../../../projections/base/format.js';
import { diffScorings, type ScoringDiff } from '../../../projections/report/scoring-diff.js';
import { exclusionOf } from '../../../projections/sweep/amendments.js';
import { callback, checkOptions } from '../../../replay/check-options.js';
import { declaredArm, declaredSecrets } from '../../config/arms.js';
import { judgesOf } from '../../config/asked-agent.js';
import { digestOf, LocalFiles } from '../../config/local-files.js';
import { settingsOf } from '../../config/settings.js';
import { tasksOf } from '../../config/tasks.js';
import { SUITE_FLAG_SCHEMAS, type SuiteFlags } from '../../formats/base/suite.js';
import { openSweep, type SweepInput } from '../../formats/open-sweep.js';
import { loadImportedSuites, suiteDifferences } from '../../formats/suite-compatibility.js';
import { loadGrading } from '../../graders/grading.js';
import { findSandboxProblem } from '../../sandbox/sandbox.js';
import { logOf, type Log, type LogOptions } from '../../system/log.js';
import { Halted } from '../../system/processes/supervisor.js';
import { withRunnerContext, type RunnerHost } from '../context/context.js';
import { RunnerLedger } from '../context/runner-ledger.js';
import { waitForStoppingRunners } from '../context/stopping.js';
import type { LedgerHost } from '../open-ledger.js';
import { addScoring, type RescoreSpec } from './rescore.js';
import { scoringName } from './scoring-name.js';

/** A rescore grades every stored run, so it takes none of the flags that choose what to run. */
const RUN_ONLY_FLAGS = ['seeds', 'arms', 'tasks', 'limit', 'agent', 'out'] as const;

export interface RescoreOptions
  extends Omit<SuiteFlags, (typeof RUN_ONLY_FLAGS)[number]>, LogOptions {
  /** The name of the new scoring. The default is rescore-N. */
  as?: string;
  /** Also take status, tokens and cost from the stored output again. */
  remeasure?: boolean;
  /** Run even the graders that have not changed. */
  force?: boolean;
  concurrency?: number;
  /** Stops the work as Ctrl-C does. The same call finishes it later. */
  signal?: AbortSignal;
}

type CommandOptions = RescoreOptions & Pick<RescoreSpec, 'resume'>;

export interface RescoreOutcome {
  /** The new scoring's name, and the scoring that reports show now. */
  scoring: string;
  currentScoring: string;
  /** What changed, or null if the signal stopped the work. */
  diff: ScoringDiff | null;
  /** Set if some runs could not be graded because their blobs are lost. */
  damage: ReplayError | null;
}

async function prepareRescore(
  local: LocalFiles,
  { state, redact }: RunnerLedger,
  options: CommandOptions,
  { warn }: Log,
): Promise<RescoreSpec> {
  const { file } = local;
  const settings = settingsOf(file);
  const sandboxProblem = findSandboxProblem(local);
  if (sandboxProblem) throw sandboxProblem;
  const tasksWithRuns = new Set(
    [...state.sweep.runs.values()].flatMap(({ cell }) => cell?.task ?? []),
  );
  const tasks: RescoreSpec['tasks'] = new Map();
  for (const task of tasksOf(file).filter(
    ({ id, graders }) => tasksWithRuns.has(id) && graders.length > 0,
  )) {
    tasks.set(task.id, { ...task, grading: await loadGrading(local, task) });
  }
  const tasksWithoutGraders = [...tasksWithRuns].filter(
    (task) => !tasks.has(task) && !exclusionOf(state.sweep, { task }),
  );
  if (tasksWithRuns.size === 0) {
    throw badInput('the ledger has no runs to grade', 'Run the sweep first.');
  }
  if (tasks.size === 0 && !options.remeasure) {
    throw badInput(
      `${file.path} has graders for none of the ledger's tasks`,
      `The ledger's tasks are ${formatList(tasksWithoutGraders)}.`,
    );
  }
  if (tasksWithoutGraders.length > 0) {
    const isAnyGone = tasksWithoutGraders.some(
      (task) => !file.config.tasks.some(({ id }) => id === task),
    );
    warn(
      `${file.path} has no graders for ${formatList(tasksWithoutGraders)}, whose runs keep their verdicts` +
        (isAnyGone ? '; `replay amend --exclude-task` leaves a task out' : ''),
    );
  }
  if (options.as !== undefined && redact(options.as) !== options.as) {
    throw badInput('--as holds what looks like a secret');
  }

  const agents = [...file.config.arms.keys()]
    .map((name) => declaredArm(file, name))
    .filter(({ agent }) => agent.kind === 'command');
  const streams = options.remeasure
    ? new Map(agents.flatMap(({ name, agent: { stream } }) => (stream ? [[name, stream]] : [])))
    : null;
  const graders = new Map([...tasks].map(([id, { grading }]) => [id, grading.digest]));
  const key = digestOf([graders, streams, streams && settings.prices, options.force]);
  const scoring = scoringName(state, key, options.as);
  return {
    scoring,
    from: state.rescores.get(scoring)?.from ?? state.sweep.scoring,
    key,
    settings,
    tasks,
    streams,
    force: options.force,
    resume: options.resume,
    concurrency: options.concurrency ?? settings.grading.concurrency ?? settings.concurrency,
  };
}

async function scoreOpenLedger(
  local: LocalFiles,
  ledger: RunnerLedger,
  options: CommandOptions,
  host: RunnerHost,
): Promise<RescoreOutcome> {
  const spec = await prepareRescore(local, ledger, options, host.log);
  const { from, scoring } = spec;
  const added = await withRunnerContext(local, ledger, host, (context) =>
    addScoring(context, spec).catch((error: unknown) => {
      if (!(error instanceof Halted)) throw fileError(error, `finish scoring ${scoring}`);
      return null;
    }),
  );
  const { sweep } = ledger.state;
  return {
    scoring,
    currentScoring: sweep.scoring,
    diff: added && diffScorings(sweep, from, scoring, ledger.tip, added.reused),
    damage: added?.blobProblems.length
      ? new ReplayError(
          'damage',
          ['some evidence is lost', ...added.blobProblems].join('\n  '),
          'Keep the .blobs folder beside its ledger, and restore these from a copy.',
        )
      : null,
  };
}

/** Like `rescore`, but returns an interruption or lost evidence together with what was done. */
export async function rescoreLedger(
  ledgerPath: string,
  sweep: SweepInput,
  options: CommandOptions,
  host: Omit<LedgerHost, 'onEntry'>,
): Promise<RescoreOutcome> {
  const { log } = host;
  // Open the ledger for reading first, because opening a missing ledger for writing would create
  // it.
  if (ledgerPath !== '-') await (await openSource(ledgerPath)).file.close();
  const { file } = await openSweep(sweep, options, { purpose: 'rescore', warn: log.warn });
  if (file.suite) {
    suiteDifferences(await loadImportedSuites(ledgerPath), {
      ...file.suite,
      facts: { fingerprint: file.suite.facts.fingerprint },
    }).forEach(log.warn);
  }
  const local = new LocalFiles(file, [ledgerPath]);
  local.history.useLedgers(ledgerPath);
  const variables = [
    ...[...file.config.arms.keys()].map((name) => Object.fromEntries(declaredArm(file, name).env)),
    ...judgesOf(file, tasksOf(file)).map(({ env }) => env),
  ];
  const ledger = await RunnerLedger.open(
    ledgerPath,
    redactor(process.env, ...variables, ...declaredSecrets(file, process.env, ...variables)),
    log,
  );
  host.onOpen?.(ledgerPath);
  return scoreOpenLedger(local, ledger, options, host).finally(() => ledger.close());
}

/**
 * Adds a scoring to the ledger, and returns how it differs from the one before. If the signal stops
 * it, it rejects with the signal's reason.
 */
export async function rescore(
  ledger: string,
  sweep: SweepInput,
  options: RescoreOptions = {},
): Promise<ScoringDiff> {
  checkOptions('rescore', options, {
    as: name,
    remeasure: z.boolean(),
    force: z.boolean(),
    concurrency: positive,
    signal: z.instanceof(AbortSignal),
    onNotice: callback,
    onWarning: callback,
    ...omit(SUITE_FLAG_SCHEMAS, RUN_ONLY_FLAGS),
  });
  const { signal } = options;
  await waitForStoppingRunners();
  signal?.throwIfAborted();
  const { diff, damage } = await rescoreLedger(ledger, sweep, options, {
    log: logOf(options),
    signal,
  });
  if (!diff) throw signal?.reason;
  if (damage) throw damage;
  return diff;
}
