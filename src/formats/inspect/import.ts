/** Imports Inspect AI logs: `.json`, `.eval`, or a folder of them. */
import { relative } from 'node:path';
import { amount, fields, list, type Fields } from '../../../projections/agents/fields.js';
import { compareText, countOf, unique } from '../../../projections/base/collections.js';
import { formatList, plural } from '../../../projections/base/format.js';
import { sumKnown } from '../../../projections/statistics/summary.js';
import { tokensOf } from '../../../projections/sweep/spend.js';
import { hitLimit } from '../../../projections/sweep/sweep.js';
import { plainPathOf } from '../../system/input/decompress.js';
import { readInput, type InputFile } from '../../system/input/input-file.js';
import { anyFileFits, listFiles, withoutText } from '../base/files.js';
import type { ImportedData, ImportedRun, Importer, ReadOptions } from '../base/importer.js';
import { markScoreOnly, ungradedWarning, verdictFromScore } from '../base/scores.js';
import {
  applyArmOption,
  settingsLabel,
  shortDigest,
  withoutUnsetOrSecret,
} from '../base/settings.js';
import { mismatchWarnings } from '../base/totals.js';
import { isLog, openLog, type Header } from './log.js';
import { runOf, spendOf } from './sample.js';
import { metricMismatches, sampleScoresOf, scoresOf, type SampleScores } from './scoring.js';

/**
 * Settings that change how a request is sent, and not what it asks. They often differ between
 * retries, so they do not distinguish arms.
 */
const TRANSPORT_SETTINGS =
  /^(max_connections|adaptive_connections|max_retries|(attempt_)?timeout|batch)$/;

function pickSettings(settings: unknown, isKept: (key: string) => boolean): Fields {
  return withoutUnsetOrSecret(
    Object.fromEntries(Object.entries(fields(settings)).filter(([key]) => isKept(key))),
  );
}

/**
 * The model's settings come first. The remaining settings are scoped to the Inspect task, so they
 * are compared only between logs of that task.
 */
function settingsIn({ eval: spec, plan }: Header): string[] {
  const withoutTransport = (config: unknown) =>
    pickSettings(config, (key) => !TRANSPORT_SETTINGS.test(key));
  return [
    settingsLabel('inspect', {
      ...withoutTransport(spec.model_generate_config),
      model_args: withoutTransport(spec.model_args),
      roles: withoutUnsetOrSecret(
        Object.fromEntries(
          Object.entries(spec.model_roles ?? {}).map(([role, each]) => [role, fields(each).model]),
        ),
      ),
    }),
    settingsLabel(`inspect-${shortDigest(spec.task, 8)}`, {
      ...withoutTransport(plan?.config),
      ...pickSettings(spec.config, (key) => key.endsWith('_limit')),
      ...spec.task_args,
      steps: list(plan?.steps)
        .map(fields)
        .map(({ solver, params }) => [solver, withoutUnsetOrSecret(fields(params))]),
    }),
  ];
}

function warningsOf({ status, results, stats }: Header, runs: readonly ImportedRun[]): string[] {
  const stated = spendOf(stats?.model_usage);
  const tokens = sumKnown(runs.map(({ receipt }) => tokensOf(receipt?.tokens).total));
  const usd = sumKnown(runs.map(({ receipt }) => receipt?.usd));
  const limitedCount = countOf(
    runs,
    ({ end, verdict }) => hitLimit(end.status) && verdict !== null,
  );
  const statedTokens = tokensOf(stated.tokens).total;
  return [
    ...(status === 'success' ? [] : [`the eval did not finish (status ${status ?? 'started'})`]),
    ...(runs.length === 0 ? ['it has no samples, so only its usage is read'] : []),
    ...(runs.length > 0 && tokens === null && statedTokens
      ? [`its ${plural(statedTokens, 'token')} are stated only as a total, so they count in no arm`]
      : []),
    ...(limitedCount > 0
      ? [
          `${plural(limitedCount, 'sample')} hit a limit, which Inspect scores and replay does not; --unscored fail counts them as failures`,
        ]
      : []),
    ...mismatchWarnings([
      ['the number of samples', amount(results?.total_samples), runs.length],
      ['tokens', tokens === null ? null : statedTokens, tokens],
      ['the cost', usd === null ? null : stated.usd, usd],
    ]),
  ];
}

async function readLog(file: InputFile, options: ReadOptions) {
  const { header, samples } = await openLog(file);
  const settings = settingsIn(header);
  const { task, model, task_id, run_id, created } = header.eval;
  const idPrefix = `inspect:${shortDigest([task_id ?? [run_id, created], task, model, settings])}:`;
  const bySlot = new Map<string | undefined, SampleScores & { run: ImportedRun }>();
  for await (const sample of samples) {
    const run = runOf(sample, header, idPrefix);
    bySlot.set(run.slot, { run, ...sampleScoresOf(run.start.task, sample) });
  }
  const sortedSamples = [...bySlot.values()].sort(
    (a, b) => compareText(a.task, b.task) || a.run.start.seed - b.run.start.seed,
  );
  const scoring = scoresOf(file, sortedSamples, options);
  const source = withoutText(file);
  const isUngraded = ({ failedJudges }: SampleScores) => failedJudges.has(scoring.scorer ?? '');
  const ungraded = countOf(sortedSamples, isUngraded);
  const runs = sortedSamples.map((sample, index): ImportedRun => {
    const { run, task } = sample;
    const value = isUngraded(sample) ? null : (scoring.scores[index] ?? null);
    const { pass, score } = verdictFromScore(file, task, value, options);
    return { ...run, settings, file: source, verdict: pass === null ? null : { pass, score } };
  });
  const { usd, tokens } = spendOf(header.stats?.model_usage);
  const total = { id: idPrefix, reserved: null, receipt: { usd, tokens }, isTotal: true };
  return {
    runs,
    charges: runs.length > 0 || tokens ? [total] : [],
    scorer: [scoring.scorer ?? [], scoring.key ?? []].flat().join('.'),
    warnings: [
      ...warningsOf(header, runs),
      ...metricMismatches(header, sortedSamples, scoring),
      ...(ungraded > 0 ? [ungradedWarning(ungraded, 'Inspect')] : []),
    ],
  };
}

/**
 * Inspect starts a log's name with its time, so name order puts a retry after the log that it
 * retries.
 */
const listCandidateFiles = ({ path }: InputFile) => listFiles(path, /\.(eval|json)$/);
const isArchive = (path: string) => plainPathOf(path).endsWith('.eval');

async function readFolder(folder: InputFile, options: ReadOptions) {
  const logs = [];
  for (const path of listCandidateFiles(folder)) {
    const file = await readInput(path);
    if (!isArchive(path) && !isLog(file)) continue;
    const log = await readLog(file, options);
    const name = relative(folder.path, path);
    logs.push({ ...log, warnings: log.warnings.map((warning) => `${name}: ${warning}`) });
  }
  return logs;
}

export const inspect: Importer = {
  kind: 'inspect',
  forms: ['text', 'zip', 'folder'],
  acceptedOptions: ['scorer', 'scoreKey', 'scoreMax', 'passAt'],

  detect(file) {
    if (file.form !== 'folder') return isLog(file);
    const paths = listCandidateFiles(file);
    return paths.some(isArchive) || anyFileFits(paths, isLog);
  },

  async read(file, options): Promise<ImportedData> {
    const logs =
      file.form === 'folder' ? await readFolder(file, options) : [await readLog(file, options)];
    const scorers = unique(logs.map(({ scorer }) => scorer).filter(Boolean));
    const runs = logs.flatMap((log) => log.runs);
    const scoreWarnings = markScoreOnly(runs, options);
    return {
      runs: applyArmOption(file, runs, options.arm),
      charges: logs.flatMap((log) => log.charges),
      reading: `${plural(logs.length, 'log')}, ${scorers.length > 0 ? `scored by ${formatList(scorers)}` : 'with no scores'}`,
      warnings: [...logs.flatMap((log) => log.warnings), ...scoreWarnings],
    };
  },
};
