/** Picks the score of each sample, and checks the log's own metrics against them. */
import { isObject } from '../../../ledgers/events/events.js';
import { fields, list, text } from '../../../projections/agents/fields.js';
import { groupBy, unique } from '../../../projections/base/collections.js';
import { mean, sumOfSquares } from '../../../projections/statistics/summary.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import type { ReadOptions } from '../base/importer.js';
import { chooseName } from '../base/scores.js';
import { mismatchWarnings } from '../base/totals.js';
import type { Header, Sample } from './log.js';

export interface SampleScores {
  task: string;
  /** The score's value from each scorer. */
  values: Map<string, unknown>;
  /** The scorers whose judge gave no grade, and which recorded a wrong answer all the same. */
  failedJudges: Set<string>;
}

/** Newer versions of Inspect record no score after this explanation. */
const NO_GRADE = /^Grade not found in model output/;

export function sampleScoresOf(task: string, { scores }: Sample): SampleScores {
  const all = Object.entries(scores ?? {});
  const failed = all.filter(
    ([, { value, explanation }]) => value === 'I' && NO_GRADE.test(text(explanation) ?? ''),
  );
  return {
    task,
    values: new Map(all.map(([scorer, { value }]) => [scorer, value])),
    failedJudges: new Set(failed.map(([scorer]) => scorer)),
  };
}

const GRADES = new Map(Object.entries({ C: 1, P: 0.5, I: 0, N: 0 }));
const SCORE_WORDS = new Map(Object.entries({ yes: 1, true: 1, no: 0, false: 0, nan: null }));

function parseScore(file: InputFile, task: string, value: unknown): number | null {
  if (value === null || value === undefined) return null;
  if (typeof value === 'number' || typeof value === 'boolean') return Number(value);
  if (typeof value === 'string') {
    const wordValue = GRADES.get(value) ?? SCORE_WORDS.get(value.toLowerCase());
    if (wordValue !== undefined) return wordValue;
    if (/^\s*-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*$/i.test(value)) return Number(value);
  }
  throw problemAt(
    file,
    undefined,
    `${task} has the score ${JSON.stringify(value).slice(0, 60)}, which is no grade or number`,
    'Choose another with --scorer or --score-key, or import the results as a table.',
  );
}

export function scoresOf(file: InputFile, samples: readonly SampleScores[], options: ReadOptions) {
  const scorers = unique(samples.flatMap(({ values }) => [...values.keys()]));
  const scorer = chooseName(file, scorers, options, { option: 'scorer', what: 'scorers' });
  const rawScores = samples.map(({ values }) => values.get(scorer ?? ''));
  const keys = unique(rawScores.flatMap((value) => Object.keys(fields(value))));
  const key = chooseName(file, keys, options, { option: 'scoreKey', what: 'score keys' });
  const scores = samples.map(({ task }, index) => {
    const value = rawScores[index];
    return parseScore(file, task, isObject(value) ? value[key ?? ''] : value);
  });
  return { scorer, key, scores };
}

export function metricMismatches(
  { results }: Header,
  samples: readonly SampleScores[],
  { scorer, key, scores }: ReturnType<typeof scoresOf>,
): string[] {
  // Compare only with the mean reducer. Another reducer, such as max, states a different quantity.
  const stated = list(results?.scores)
    .map(fields)
    .find(
      (each) =>
        each.name === (key ?? scorer) &&
        (each.scorer ?? scorer) === scorer &&
        (each.reducer ?? 'mean') === 'mean',
    );
  const metric = (name: string) => {
    const { value, params, options } = fields(fields(stated?.metrics)[name]);
    const hasDefaultParameters = Object.values(fields(params ?? options)).every(
      (each) => each === null,
    );
    return hasDefaultParameters && typeof value === 'number' ? value : null;
  };
  const graded = samples.flatMap(({ task }, index) => {
    const score = scores[index];
    return typeof score === 'number' ? { task, score } : [];
  });
  const means = [...groupBy(graded, ({ task }) => task).values()].map((epochs) =>
    mean(epochs.map(({ score }) => score)),
  );
  const n = means.length;
  if (n === 0) return [];
  return mismatchWarnings([
    ['accuracy', metric('accuracy'), mean(means), 1e-6],
    ['the mean', metric('mean'), mean(means), 1e-6],
    ['stderr', metric('stderr'), n > 1 ? Math.sqrt(sumOfSquares(means) / (n - 1) / n) : 0, 1e-6],
  ]);
}
