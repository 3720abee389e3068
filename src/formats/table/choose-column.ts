/**
 * Picks the column for a field, and refuses to guess between columns that would give different
 * results.
 */
import { groupBy } from '../../../projections/base/collections.js';
import { formatList } from '../../../projections/base/format.js';
import { problemAt } from '../../system/input/input-file.js';
import { someValue, valuesIn, type Column, type Grid } from './grid.js';
import { mapFlag } from './hints.js';
import { meaningOf, normaliseName, type Field } from './names.js';
import {
  isNumber,
  isOutcome,
  numberInterpretations,
  parseDurationSeconds,
  parseVerdictWord,
  textOf,
} from './values.js';

/** A column, and the part of its name that says what it holds. */
export interface ColumnCandidate extends Column {
  label: string;
}

const IDENTITY_FIELDS: Field[] = ['task', 'arm', 'seed'];
const TEXT_FIELDS: Field[] = ['task', 'arm', 'status', 'reason', 'answer', 'tags'];
/** A number of seconds this large is a Unix timestamp, and not a duration. */
const MIN_TIMESTAMP_SECONDS = 1e9;

export function quoteColumnNames(columns: readonly Column[]): string {
  return formatList(
    columns.map(({ name }) => `"${name}"`),
    20,
  );
}

export function columnByName(grid: Grid, name: string): Column {
  const exact = grid.columns.filter((column) => column.name === name);
  const [column, second] =
    exact.length > 0
      ? exact
      : grid.columns.filter((each) => normaliseName(each.name) === normaliseName(name));
  if (column && !second) return column;
  const problem = column ? `two columns are called "${name}"` : `there is no column "${name}"`;
  throw problemAt(
    grid.file,
    undefined,
    problem,
    `The columns are ${quoteColumnNames(grid.columns)}.`,
  );
}

/**
 * A vague column name counts only if the values fit the field: `result` may hold prose, and `time`
 * may hold dates.
 */
function valuesFitField(grid: Grid, column: Column, field: Field, rank: number): boolean {
  if (TEXT_FIELDS.includes(field) || (rank === 0 && field !== 'wallSeconds')) return true;
  if (!['seed', 'pass', 'wallSeconds'].includes(field)) {
    return someValue(grid, column, (value) => isNumber(value) || isOutcome(value));
  }
  const values = valuesIn(grid, column);
  if (field === 'seed') {
    return values.length > 0 && values.every((value) => /^\d+$/.test(textOf(value)));
  }
  if (field === 'pass') return values.filter(isOutcome).length * 2 > values.length;
  const isClock = (value: unknown) => /^(?!00?:)\d\d?:\d\d:\d\d$/.test(textOf(value));
  if (normaliseName(column.name) === 'time' && values.length > 0 && values.every(isClock)) {
    return false;
  }
  const isDate = (value: unknown) =>
    /^\d{1,4}[-/.]\d\d?[-/.]\d/.test(textOf(value)) &&
    !isNumber(value) &&
    parseDurationSeconds(value) === undefined;
  return (
    values.length === 0 ||
    !values.every(
      (value) => isDate(value) || (numberInterpretations(value)['.'] ?? 0) >= MIN_TIMESTAMP_SECONDS,
    )
  );
}

/**
 * Whether the value in `finer` determines the value in `coarser`, so that using `finer` loses
 * nothing.
 */
function determines({ rows }: Grid, finer: Column, coarser: Column): boolean {
  const groups = groupBy(rows, ({ cells }) => textOf(cells[finer.index]));
  return [...groups.values()].every(
    (group) => new Set(group.map(({ cells }) => textOf(cells[coarser.index]))).size === 1,
  );
}

function columnsAgree({ rows }: Grid, a: Column, b: Column): boolean {
  const meaning = (value: unknown) => parseVerdictWord(value) ?? textOf(value);
  return rows.every(({ cells }) => meaning(cells[a.index]) === meaning(cells[b.index]));
}

export function chooseColumn(
  grid: Grid,
  field: Field,
  candidates: readonly ColumnCandidate[],
): Column | undefined {
  const ranked = candidates.flatMap((column) => {
    const meaning = meaningOf(column.label);
    return meaning?.field === field && valuesFitField(grid, column, field, meaning.rank)
      ? [{ ...column, rank: meaning.rank }]
      : [];
  });
  const bestRanked = ranked.filter(
    ({ rank }) => rank === Math.min(...ranked.map((each) => each.rank)),
  );
  const nonEmpty = bestRanked.filter((column) => someValue(grid, column));
  const contenders = nonEmpty.length > 0 ? nonEmpty : bestRanked.slice(0, 1);
  if (contenders.length <= 1 || field === 'reason' || field === 'answer') return contenders[0];

  const covers = IDENTITY_FIELDS.includes(field) ? determines : columnsAgree;
  // If several columns would do for now, prefer the one that is more likely to vary as the file
  // grows.
  const isLikelyConstant = ({ name }: Column) =>
    Number(/^(agent|agentname|system|seed)$/.test(normaliseName(name)));
  const chosen = contenders
    .toSorted((a, b) => isLikelyConstant(a) - isLikelyConstant(b))
    .find((column) => contenders.every((other) => covers(grid, column, other)));
  // A row number determines every other column, but it is not a task name.
  const distinct = (column: Column) => new Set(valuesIn(grid, column).map(textOf)).size;
  const isRowNumber = (column: Column) =>
    field === 'task' &&
    distinct(column) === grid.rows.length &&
    contenders.some((other) => distinct(other) < grid.rows.length);
  if (chosen && !isRowNumber(chosen)) return chosen;
  const joinHint =
    IDENTITY_FIELDS.includes(field) && field !== 'seed'
      ? `, or both with ${mapFlag(field, ...contenders)}`
      : '';
  throw problemAt(
    grid.file,
    undefined,
    `${quoteColumnNames(contenders)} could each be the ${field} column, and they differ`,
    new Set(contenders.map(({ name }) => name)).size < contenders.length
      ? `Give each its own name. If they belong to arms, start it with the arm's: old_${field}.`
      : `Choose with --map ${field}=COLUMN${joinHint}.`,
  );
}
