import { badInput, fileError, ReplayError } from '../../../ledgers/errors.js';
import { redactor } from '../../../ledgers/events/redact.js';
import { openSource } from '../../../ledgers/reading/source.js';
import { unique } from '../../../projections/base/collections.js';
import { formatList, plural } from '../../../projections/base/format.js';
import { diffScorings } from '../../../projections/report/scoring-diff.js';
import { declaredArm, declaredSecrets } from '../../config/arms.js';
import { digestOf, LocalFiles } from '../../config/local-files.js';
import { settingsOf } from '../../config/settings.js';
import { tasksOf } from '../../config/tasks.js';
import type { SuiteFlags } from '../../formats/base/suite.js';
import { openSweep } from '../../formats/open-sweep.js';
import { loadImportedSuites, suiteDifferences } from '../../formats/suite-compatibility.js';
import { loadGrading } from '../../graders/grading.js';
import { signalExitCode, withRunnerContext } from '../../runner/context/context.js';
import { RunnerLedger } from '../../runner/context/runner-ledger.js';
import { addScoring, type RescoreSpec } from '../../runner/rescore/rescore.js';
import { scoringName } from '../../runner/rescore/scoring-name.js';
import { Halted } from '../../system/processes/supervisor.js';
import { shellQuote } from '../../ui/text/shell-quote.js';
import { rescoringDocument } from '../../ui/views/rescoring.js';
import { printNotice, printResult, warn, type ResultFormat } from '../terminal/output.js';

export interface RescoreFlags extends SuiteFlags {
  as?: string;
  remeasure?: boolean;
  force?: boolean;
  concurrency?: number;
  format?: ResultFormat;
}

async function prepareRescore(
  local: LocalFiles,
  { state, redact }: RunnerLedger,
  flags: RescoreFlags,
): Promise<RescoreSpec> {
  const { file } = local;
  const settings = settingsOf(file);
  const tasksWithRuns = new Set(
    [...state.sweep.runs.values()].flatMap(({ cell }) => cell?.task ?? []),
  );
  const tasks: RescoreSpec['tasks'] = new Map();
  for (const task of tasksOf(file).filter(
    ({ id, graders }) => tasksWithRuns.has(id) && graders.length > 0,
  )) {
    tasks.set(task.id, { ...task, grading: await loadGrading(local, task) });
  }
  const tasksWithoutGraders = [...tasksWithRuns].filter((id) => !tasks.has(id));
  if (tasksWithRuns.size === 0)
    throw badInput('the ledger has no runs to grade', 'Run the sweep first.');
  if (tasks.size === 0 && !flags.remeasure) {
    throw badInput(
      `${file.path} has graders for none of the ledger's tasks`,
      `Those are ${formatList(tasksWithoutGraders)}.`,
    );
  }
  if (tasksWithoutGraders.length > 0) {
    warn(
      `${file.path} has no graders for ${formatList(tasksWithoutGraders)}, whose runs keep their verdicts`,
    );
  }
  if (flags.as !== undefined && redact(flags.as) !== flags.as) {
    throw badInput('--as holds what looks like a secret');
  }

  const agents = [...file.config.arms.keys()]
    .map((name) => declaredArm(file, name))
    .filter(({ agent }) => agent.kind === 'command');
  const streams = flags.remeasure
    ? new Map(agents.flatMap(({ name, agent: { stream } }) => (stream ? [[name, stream]] : [])))
    : null;
  const graders = new Map([...tasks].map(([id, { grading }]) => [id, grading.digest]));
  const key = digestOf([graders, streams, streams && settings.prices, flags.force]);
  const scoring = scoringName(state, key, flags.as);
  return {
    scoring,
    from: state.rescores.get(scoring)?.from ?? state.sweep.scoring,
    key,
    settings,
    tasks,
    streams,
    force: flags.force,
    concurrency: flags.concurrency ?? settings.grading.concurrency ?? settings.concurrency,
  };
}

async function runRescore(
  local: LocalFiles,
  ledger: RunnerLedger,
  flags: RescoreFlags,
): Promise<void> {
  const rescore = await prepareRescore(local, ledger, flags);
  const retryCommand = shellQuote([
    'replay',
    ...process.argv.slice(2),
    ...(flags.as === undefined ? ['--as', rescore.scoring] : []),
  ]);
  const blobProblems = await withRunnerContext(local, ledger, (context) =>
    addScoring(context, rescore).catch((error: unknown) => {
      if (!(error instanceof Halted)) throw fileError(error, `finish scoring ${rescore.scoring}`);
      process.exitCode = signalExitCode(context.supervisor.halted ?? '');
      printNotice(
        `Stopped early. Reports show ${ledger.state.sweep.scoring} until it is finished: ${retryCommand}`,
      );
    }),
  );
  if (!blobProblems) return;

  const result = diffScorings(ledger.state.sweep, rescore.from, rescore.scoring, ledger.tip);
  await printResult(result, rescoringDocument, flags.format);
  const { noVerdict } = result;
  if (noVerdict.length > 0) {
    warn(
      `${plural(noVerdict.length, 'run has', 'runs have')} no verdict: ${formatList(unique(noVerdict.map(({ reason }) => reason?.slice(0, 400) ?? 'not graded')), 3)}`,
    );
    printNotice(`To try those again: ${retryCommand}`);
  }
  if (blobProblems.length > 0) {
    throw new ReplayError(
      'damage',
      ['some evidence is lost', ...blobProblems].join('\n  '),
      'Keep the .blobs folder beside its ledger, and restore these from a copy.',
    );
  }
}

export async function rescore(
  ledgerPath: string,
  path: string | undefined,
  flags: RescoreFlags,
): Promise<void> {
  // Open the ledger for reading first, because opening a missing ledger for writing would create
  // it.
  if (ledgerPath !== '-') await (await openSource(ledgerPath)).file.close();
  const { file } = await openSweep(path, flags, 'rescore');
  if (file.suite) {
    suiteDifferences(await loadImportedSuites(ledgerPath), {
      ...file.suite,
      facts: { fingerprint: file.suite.facts.fingerprint },
    }).forEach(warn);
  }
  const local = new LocalFiles(file, [ledgerPath]);
  const variables = [...file.config.arms.keys()].map((name) =>
    Object.fromEntries(declaredArm(file, name).env),
  );
  const ledger = await RunnerLedger.open(
    ledgerPath,
    redactor(process.env, ...variables, ...declaredSecrets(file, process.env, ...variables)),
  );
  await runRescore(local, ledger, flags).finally(() => ledger.close());
}
