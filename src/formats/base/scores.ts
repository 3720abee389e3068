/** Turns another tool's score into a verdict. */
import { formatList, plural } from '../../../projections/base/format.js';
import { round } from '../../../projections/statistics/summary.js';
import { isPartialScore } from '../../../projections/sweep/sweep.js';
import type { RunRecord } from '../../record/result.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import type { ReadOptions } from './importer.js';
import { flagOf } from './unused-options.js';

/**
 * The name that the user chose with `option`, or else the `usual` or only name. Throws if the choice
 * is unknown, or is needed and missing.
 */
export function chooseName(
  file: InputFile,
  names: readonly string[],
  options: ReadOptions,
  { option, what, usual }: { option: 'scorer' | 'scoreKey'; what: string; usual?: string },
): string | undefined {
  if (names.length === 0) return undefined;
  const choice = options[option] ?? names.find((name) => name === usual);
  if (choice === undefined ? names.length === 1 : names.includes(choice)) return choice ?? names[0];
  const problem =
    choice === undefined ? `it has several ${what}` : `"${choice}" is none of its ${what}`;
  throw problemAt(
    file,
    undefined,
    problem,
    `Choose among ${formatList(names)} with ${flagOf(option)} NAME.`,
  );
}

export function verdictFromScore(
  file: InputFile,
  runName: string,
  value: number | null,
  options: ReadOptions,
): { pass: boolean | null; score?: number } {
  if (value === null) return { pass: null };
  const { scoreMax = 1, passAt = scoreMax } = options;
  if (passAt > scoreMax) {
    const problem = `scores are out of ${scoreMax}, so nothing could reach ${passAt}`;
    throw problemAt(file, undefined, problem, 'Lower --pass-at, or give --score-max.');
  }
  if (value < 0 || value > scoreMax) {
    throw problemAt(
      file,
      undefined,
      `${runName} has the score ${value}, which is outside 0 to ${scoreMax}`,
      value < 0 ? 'Choose a score that starts at 0.' : 'Give full marks with --score-max N.',
    );
  }
  return { pass: value >= passAt, score: round(value / scoreMax) };
}

/**
 * Takes the runs of a source that states no pass. If any score is partial and the user gave no
 * threshold, marks all their verdicts as `scoreOnly`. Returns the warnings.
 */
export function markScoreOnly(runs: readonly RunRecord[], options: ReadOptions): string[] {
  const verdicts = runs.flatMap(({ verdict }) => verdict ?? []);
  const hasPartialScore = verdicts.some(({ score }) => isPartialScore(score));
  if (!hasPartialScore || options.passAt !== undefined) return [];
  for (const verdict of verdicts) verdict.scoreOnly = true;
  return [
    'it has partial scores and no pass, so arms are compared on the score; --pass-at sets a score that passes',
  ];
}

export function ungradedWarning(count: number, tool: string): string {
  return `a judge gave no verdict on ${plural(count, 'answer')}; ${tool} counts that as a failure, and replay as unscored`;
}

/** A run's additional scores as axes. Only scores from 0 to 1 are kept. */
export function axesOf(scores: Record<string, unknown>): Record<string, number> | undefined {
  const fractions = Object.entries(scores).filter(
    (entry): entry is [string, number] =>
      typeof entry[1] === 'number' && entry[1] >= 0 && entry[1] <= 1,
  );
  return fractions.length > 0 ? Object.fromEntries(fractions) : undefined;
}
