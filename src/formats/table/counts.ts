/** Tables whose outcome is a count: passes out of trials, or points out of a maximum. */
import { unique } from '../../../projections/base/collections.js';
import { problemAt } from '../../system/input/input-file.js';
import { quoteColumnNames, type ColumnCandidate } from './choose-column.js';
import { someValue, valuesIn, type Column, type Grid } from './grid.js';
import { normaliseName } from './names.js';
import { isNumber, numberInterpretations, parseStatusWord, textOf } from './values.js';

const COUNT_OF = '(n|num|numberof|total)?';
const TRIALS = new RegExp(`^(${COUNT_OF}trials|trialcount|outof)$`);
/** Next to a pass of 0 or 1 these may mean something else, such as the attempts that a run took. */
const LIKELY_TRIALS = new RegExp(
  `^(n|k|total|count|${COUNT_OF}(runs|attempts|tries|samples|seeds|reps|repeats|epochs|tests|cases|questions)|(tests|runs)total)$`,
);
const MAXIMUM = /^(max(imum)?(score|points)?|scoremax|outof|possible)$/;
const PASSES = new RegExp(
  `^(${COUNT_OF}(tests)?(pass|passed|passes|success|successes|correct|solved|resolved|wins)(tests|count)?)$`,
);
const FAILURES = new RegExp(
  `^${COUNT_OF}(tests)?(fail|failed|fails|failures|incorrect|wrong|losses)(tests|count)?$`,
);
const RATE = /^(pass|success|solve|resolve|resolved|win)rate$/;

/** A column's distinct whole numbers, or undefined if it holds anything but those and statuses. */
function countsIn(grid: Grid, column: Column): number[] | undefined {
  const counts = unique(valuesIn(grid, column))
    .filter((value) => parseStatusWord(value) === undefined)
    .map((value) => (textOf(value).endsWith('%') ? NaN : parseCount(value)));
  return counts.length > 0 && counts.every(Number.isInteger) ? counts : undefined;
}

function parseCount(value: unknown): number {
  return Object.values(numberInterpretations(value)).find(Number.isInteger) ?? NaN;
}

const named = (pattern: RegExp, columns: readonly ColumnCandidate[]) =>
  columns.filter(({ label }) => pattern.test(normaliseName(label)));

/** Whether a column's name, or the part of it after an arm's name, says that it counts passes. */
export const isPassCountName = (name: string) => PASSES.test(normaliseName(name));

export const isRateName = (name: string) => RATE.test(normaliseName(name));

export const isDenominatorName = (name: string) =>
  [TRIALS, LIKELY_TRIALS, MAXIMUM, FAILURES].some((pattern) => pattern.test(normaliseName(name)));

/** The outcome of a table that has no column with a usual name for one. */
export function findCountOrRate(columns: readonly ColumnCandidate[]) {
  const [counts, rates] = [named(PASSES, columns), named(RATE, columns)];
  if (rates.length === 1) return { score: rates[0] };
  return counts.length === 1 ? { pass: counts[0] } : {};
}

/** The columns that hold counts no greater than the row's trials, if a column is named for trials. */
export function findCountColumns(grid: Grid, columns: readonly Column[]): Column[] {
  const trials = columns.find(({ name }) => TRIALS.test(normaliseName(name)));
  if (!trials) return [];
  return columns.filter(
    (column) =>
      !isDenominatorName(column.name) &&
      countsIn(grid, column) &&
      !grid.rows.some(
        ({ cells }) => parseCount(cells[column.index]) > parseCount(cells[trials.index]),
      ),
  );
}

/** What an outcome is counted out of: a column of trials, or one of failures to add to the passes. */
export interface Denominator {
  column: Column;
  holdsFailures?: boolean;
}

/** The names that the outcome's denominator may have, most certain first. */
function denominatorNames(
  grid: Grid,
  outcome: Column,
  isPass: boolean,
  hasRepeats: boolean,
): RegExp[] {
  // Scores from 0 to 1, and percentages, have already been divided by their maximum.
  const exceedsOne = unique(valuesIn(grid, outcome)).some(
    (value) =>
      !textOf(value).endsWith('%') &&
      isNumber(value) &&
      Object.values(numberInterpretations(value)).every((reading) => (reading ?? Infinity) > 1),
  );
  if (!isPass) return exceedsOne ? [MAXIMUM] : [];
  if (!countsIn(grid, outcome)) return [];
  if (exceedsOne) return [TRIALS, LIKELY_TRIALS, MAXIMUM, FAILURES];
  // Where a task has several rows of 0 and 1 for an arm, each row is one trial.
  return hasRepeats ? [] : [TRIALS];
}

export function findDenominator(
  grid: Grid,
  { pass, score }: { pass?: Column; score?: Column },
  candidates: readonly ColumnCandidate[],
  hasRepeats: boolean,
): Denominator | undefined {
  const outcome = pass ?? score;
  if (!outcome) return undefined;
  for (const pattern of denominatorNames(grid, outcome, outcome === pass, hasRepeats)) {
    const found = named(pattern, candidates).filter((column) => someValue(grid, column, isNumber));
    if (found.length > 1) {
      throw problemAt(
        grid.file,
        undefined,
        `${quoteColumnNames(found)} could each be what "${outcome.name}" is out of`,
        'Choose with --map trials=COLUMN.',
      );
    }
    if (found[0]) return { column: found[0], holdsFailures: pattern === FAILURES };
  }
  return undefined;
}
