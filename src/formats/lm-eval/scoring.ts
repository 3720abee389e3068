/** Picks the filter and the metric that give a sample its score. */
import { fields, list, text, type Fields } from '../../../projections/agents/fields.js';
import { getOrSet, unique } from '../../../projections/base/collections.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import type { ReadOptions } from '../base/importer.js';
import type { ParsedLine } from '../base/lines.js';
import { chooseName } from '../base/scores.js';
import { metricsOf, type Sample } from './sample.js';

export const FILTER = { option: 'scorer', what: 'filters' } as const;
export const METRIC = { option: 'scoreKey', what: 'metrics' } as const;

/** For samples that come without their results file, which says the same of each metric. */
const LOWER_IS_BETTER = /perplexity|bits_per_byte|brier|^(ter|wer|cer)$/;
/** `--predict_only` writes this metric in place of the task's own. */
const NO_METRIC = 'bypass';

export interface SamplesFile {
  file: InputFile;
  task: string | undefined;
  results: Fields;
  byFilter: Map<string, ParsedLine<Sample>[]>;
}

/**
 * A document has a line for each filter. Early versions do not name the filter, but write the
 * filters in the order of the task's config.
 */
export function groupByFilter(lines: ParsedLine<Sample>[], config: Fields) {
  const names = list(config.filter_list).map((each) => text(fields(each).name));
  const timesSeen = new Map<unknown, number>();
  const byFilter: SamplesFile['byFilter'] = new Map();
  for (const line of lines) {
    const index = timesSeen.get(line.value.doc_id) ?? 0;
    timesSeen.set(line.value.doc_id, index + 1);
    const filter = line.value.filter ?? names[index] ?? `filter-${index + 1}`;
    getOrSet(byFilter, filter, () => []).push(line);
  }
  return byFilter;
}

/** The metrics that can be a score. */
export function scoreMetricsOf({ file, task, results, byFilter }: SamplesFile): string[] {
  const samples = [...byFilter.values()].flat();
  const all = unique(samples.flatMap(({ value }) => [...metricsOf(value).keys()]));
  const isHigherBetter = fields(fields(results.higher_is_better)[task ?? '']);
  const usable = all.filter(
    (name) => name !== NO_METRIC && (isHigherBetter[name] ?? !LOWER_IS_BETTER.test(name)) === true,
  );
  if (usable.length > 0 || all.every((name) => name === NO_METRIC)) return usable;
  throw problemAt(
    file,
    undefined,
    `lower is better for its metrics (${all.join(', ')}), so none is a score`,
    'Import the samples of the other tasks.',
  );
}

/** The tasks of one evaluation differ in their names, so a flag chooses only where there is a choice. */
export function chooseForTask(
  file: InputFile,
  names: string[],
  options: ReadOptions,
  kind: typeof FILTER | typeof METRIC,
): string | undefined {
  return names.length === 1 ? names[0] : chooseName(file, names, options, kind);
}
