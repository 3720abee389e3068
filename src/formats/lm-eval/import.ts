/**
 * Imports what lm-evaluation-harness writes with `--log_samples`: a samples file, a results file
 * with its samples beside it, or a folder of those.
 */
import { basename } from 'node:path';
import { amount, fields, text, type Fields } from '../../../projections/agents/fields.js';
import { unique } from '../../../projections/base/collections.js';
import { formatList, plural } from '../../../projections/base/format.js';
import { mean } from '../../../projections/statistics/summary.js';
import { recordOf } from '../../record/result.js';
import { nameFromPath, readInput, type InputFile } from '../../system/input/input-file.js';
import { anyFileFits, withoutText } from '../base/files.js';
import type { ImportedRun, Importer, ReadOptions } from '../base/importer.js';
import { parseLines } from '../base/lines.js';
import { axesOf, chooseName, markScoreOnly, verdictFromScore } from '../base/scores.js';
import { numberRepeats } from '../base/seeds.js';
import { applyArmOption, settingsLabel, shortDigest } from '../base/settings.js';
import { mismatchWarnings } from '../base/totals.js';
import {
  isSamples,
  listSamples,
  modelFromFolder,
  resultsBeside,
  resultsIn,
  samplesBeside,
  taskOf,
  timeOf,
} from './files.js';
import { answerOf, metricsOf, promptOf, sampleSchema } from './sample.js';
import {
  chooseForTask,
  FILTER,
  groupByFilter,
  METRIC,
  scoreMetricsOf,
  type SamplesFile,
} from './scoring.js';

/** Arguments that change how fast the model is run, and not what it answers. */
const SPEED_ARGUMENT =
  /^(device(_map)?|(max_)?batch_size|num_concurrent|max_retries|timeout|parallelize|gpu_memory_utilization|\w+_parallel_size)$/;

/** The harness keeps arguments as an object, or as the user typed them: `a=1,b=2`. */
function argumentsIn(value: unknown): Fields {
  const pairs =
    text(value)
      ?.split(',')
      .map((pair) => [pair.split('=', 1).join().trim(), pair] as const) ??
    Object.entries(fields(value));
  return Object.fromEntries(pairs.filter(([key]) => !SPEED_ARGUMENT.test(key)));
}

function settingsOf({ task = '', results }: SamplesFile): string[] | undefined {
  if (!results.config) return undefined;
  const { model_args, gen_kwargs } = fields(results.config);
  return [
    settingsLabel('lm-eval', {
      model_args: argumentsIn(model_args),
      gen_kwargs: argumentsIn(gen_kwargs),
      template: results.chat_template_sha,
      system: results.system_instruction_sha,
    }),
    settingsLabel(`lm-eval-${shortDigest(task, 8)}`, { shots: fields(results['n-shot'])[task] }),
  ];
}

function readSamples(file: InputFile, warnings: string[]): SamplesFile {
  const [task, results] = [taskOf(file.path), resultsBeside(file)];
  const lines = parseLines(file, sampleSchema, warnings);
  const byFilter = groupByFilter(lines, fields(fields(results.configs)[task ?? '']));
  return { file: withoutText(file), task, results, byFilter };
}

function importSamples(input: InputFile, options: ReadOptions & { arm?: string }) {
  const warnings: string[] = [];
  const samples = readSamples(input, warnings);
  const { file, task, results, byFilter } = samples;
  const [filters, metrics] = [[...byFilter.keys()], scoreMetricsOf(samples)];
  const filter = chooseForTask(file, filters, options, FILTER) ?? '';
  const metric = chooseForTask(file, metrics, options, METRIC) ?? '';
  const model = text(results.model_name);
  const arm =
    model ?? options.arm ?? (task ? modelFromFolder(file.path) : nameFromPath(file, '--arm'));
  const [settings, evaluation] = [settingsOf(samples), timeOf(file.path) ?? file.sha256];
  const lines = byFilter.get(filter) ?? [];
  const scoredBy = metric && (/^(none|filter-1)$/.test(filter) ? metric : `${metric} (${filter})`);

  const runs = lines.map(({ line, value: sample }): ImportedRun => {
    const name = task ? `${task}/${sample.doc_id}` : String(sample.doc_id);
    const { [metric]: score = null, ...others } = Object.fromEntries(metricsOf(sample));
    const record = recordOf({
      task: name,
      arm,
      model,
      tags: task ? [`eval=${task}`] : [],
      prompt: promptOf(sample),
      answer: answerOf(sample, metric),
      ...verdictFromScore(file, name, score, options),
      axes: axesOf(
        Object.fromEntries(Object.entries(others).filter(([key]) => metrics.includes(key))),
      ),
    });
    return {
      ...record,
      ...{ file, line, settings },
      id: `lm-eval:${shortDigest([evaluation, model, name])}`,
      // Scores by different metrics or filters cannot be compared.
      content: `lm-eval${sample.doc_hash ? '' : '-unhashed'}:${shortDigest([sample.doc_hash, scoredBy])}`,
    };
  });
  const distinct = [...new Map(runs.map((run) => [run.id, run])).values()];
  if (distinct.length < runs.length) {
    warnings.push(
      `${plural(runs.length - distinct.length, 'line')} repeat a document; the last line of each counts`,
    );
  }
  if (!metric) warnings.push('no metric scores each sample, so its runs are unscored');
  const scores = lines.flatMap(({ value }) => metricsOf(value).get(metric) ?? []);
  const stated = amount(fields(fields(results.results)[task ?? ''])[`${metric},${filter}`]);
  warnings.push(...mismatchWarnings([[metric, stated, mean(scores), 1e-6]]));
  return { file, runs: distinct, filters, metrics, scoredBy, warnings };
}

async function importAll(input: InputFile, options: ReadOptions & { arm?: string }) {
  const isFolder = input.form === 'folder';
  if (!isFolder && !resultsIn(input)) return [importSamples(input, options)];
  const all = [];
  for (const path of isFolder ? listSamples(input.path) : samplesBeside(input)) {
    const { warnings, ...rest } = importSamples(await readInput(path), options);
    all.push({ ...rest, warnings: warnings.map((warning) => `${basename(path)}: ${warning}`) });
  }
  return all;
}

export const lmEval: Importer = {
  kind: 'lm-eval',
  forms: ['text', 'folder'],
  acceptedOptions: ['seed', 'scorer', 'scoreKey', 'scoreMax', 'passAt'],
  isAlsoTable: true,

  detect: (file) =>
    file.form === 'folder'
      ? anyFileFits(listSamples(file.path), isSamples)
      : isSamples(file) || resultsIn(file) !== null,

  async read(file, options) {
    const all = await importAll(file, options);
    // Refuse a name that no task has.
    for (const [kind, names] of [
      [FILTER, all.flatMap(({ filters }) => filters)],
      [METRIC, all.flatMap(({ metrics }) => metrics)],
    ] as const) {
      if (names.length > 0 && options[kind.option]) chooseName(file, unique(names), options, kind);
    }
    const runs = all.flatMap((each) => each.runs);
    const scoredBy = unique(all.map((each) => each.scoredBy).filter(Boolean));
    return {
      runs: numberRepeats(applyArmOption(file, runs, options.arm), options.seed),
      reading: `${plural(runs.length, 'sample')}, ${scoredBy.length > 0 ? `scored by ${formatList(scoredBy)}` : 'with no scores'}`,
      warnings: [...all.flatMap((each) => each.warnings), ...markScoreOnly(runs, options)],
    };
  },
};
