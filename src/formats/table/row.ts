/** Turns the cells of a row into a result. */
import { memoize } from 'es-toolkit';
import { round } from '../../../projections/statistics/summary.js';
import type { Result } from '../../record/result.js';
import type { Column, Grid, Row } from './grid.js';
import { mapFlag } from './hints.js';
import type { Layout, Series, TableOptions } from './layout.js';
import { normaliseName, secondsPerUnit } from './names.js';
import { badCellError, NumberReader } from './numbers.js';
import { OutcomeReader, type Outcome } from './outcome.js';
import { isBlank, isNumber, parseDurationSeconds, textOf } from './values.js';

const FORMULA_ERROR = /^#(REF!|NAME\?|DIV\/0!|VALUE!|NUM!|NULL!|SPILL!|N\/A)$/;
const IN_PROGRESS = /^(pending|queued|running|started|in.?progress|todo)$/i;

export class RowReader {
  private readonly numbers: NumberReader;
  private readonly outcomes: OutcomeReader;
  private readonly secondsPerUnit = memoize(secondsPerUnit);

  constructor(
    private readonly grid: Grid,
    { series }: Layout,
    options: TableOptions,
    readonly warnings: Set<string>,
  ) {
    const numeric = series.flatMap(({ columns: { status, reason, answer, ...rest } }) =>
      Object.values(rest),
    );
    this.numbers = new NumberReader(grid, numeric, options);
    this.outcomes = new OutcomeReader(grid, series, this.numbers, options, warnings);
  }

  /** A task's or an arm's name. "None" and "null" are names like any other. */
  name(row: Row, column: Column): string {
    const value = row.cells[column.index];
    const name = textOf(value).normalize();
    if (name === '') {
      throw badCellError(this.grid, row, column, 'empty', 'Fill it in on every row.');
    }
    if (FORMULA_ERROR.test(name)) {
      throw badCellError(this.grid, row, column, "a formula's error", 'Correct the formula.');
    }
    if (typeof value === 'object') throw badCellError(this.grid, row, column, 'not a name');
    if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
      throw badCellError(
        this.grid,
        row,
        column,
        'too large a number to be exact',
        'Write it as a string.',
      );
    }
    return name;
  }

  seed(row: Row, column: Column): number {
    const seed = isNumber(row.cells[column.index]) ? this.numbers.count(row, column) : null;
    if (seed !== null) return seed;
    const problem = textOf(row.cells[column.index]) === '' ? 'empty' : 'not a whole number from 0';
    throw badCellError(
      this.grid,
      row,
      column,
      problem,
      'Correct it, or number repetitions in file order with --map seed=',
    );
  }

  tags(row: Row, columns: readonly Column[]): string[] {
    return columns.flatMap(({ name, index }) => {
      const value = row.cells[index];
      const isList = ['tag', 'tags'].includes(normaliseName(name));
      const items = Array.isArray(value) ? value : isList ? textOf(value).split(/[,;|]/) : [value];
      const tags = items.filter((item) => !isBlank(item)).map(textOf);
      return isList
        ? tags.map((tag) => tag.replace(/^[['"]+|[\]'"]+$/g, '')).filter(Boolean)
        : tags.map((tag) => `${name.toLowerCase()}=${tag}`);
    });
  }

  /** A run that has not ended has no result yet, so its row is left for a later import. */
  isInProgress(row: Row, { columns: { status, pass, score } }: Series): boolean {
    const cell = (column: Column | undefined) => textOf(column && row.cells[column.index]);
    const outcome = cell(pass ?? score);
    const inProgress =
      IN_PROGRESS.test(outcome) || (isBlank(outcome) && IN_PROGRESS.test(cell(status)));
    if (inProgress) {
      this.warnings.add('rows that are still pending or running were left for a later import');
    }
    return inProgress;
  }

  result(row: Row, series: Series): Omit<Result, 'id' | 'task' | 'arm'> & Outcome {
    const { columns } = series;
    const text = (column: Column | undefined) =>
      column && !isBlank(row.cells[column.index]) ? textOf(row.cells[column.index]) : undefined;
    const { pass, score, status, uncountedScore, trials } = this.outcomes.read(row, series);
    return {
      pass,
      score,
      status,
      uncountedScore,
      trials,
      reason: text(columns.reason),
      usd: this.numbers.read(row, columns.usd),
      tokens: this.tokens(row, columns),
      wallSeconds: this.seconds(row, columns.wallSeconds),
      toolCalls: columns.toolCalls && this.toolCalls(row, columns.toolCalls),
      answer: text(columns.answer),
    };
  }

  private tokens(row: Row, columns: Series['columns']): Result['tokens'] {
    const count = (field: keyof Series['columns']) => this.numbers.count(row, columns[field]);
    const [input, cached] = [count('input'), count('cached')];
    if (columns.cached && cached !== null && input !== null && cached > input) {
      throw badCellError(
        this.grid,
        row,
        columns.cached,
        'more than the input that it is a part of',
        `If it is counted apart, add ${mapFlag('cacheRead', columns.cached)}`,
      );
    }
    const tokens = {
      input: input === null ? null : input - (cached ?? 0),
      cacheRead: count('cacheRead') ?? cached,
      cacheWrite: count('cacheWrite'),
      output: count('output'),
      reasoning: count('reasoning'),
      total: count('tokens'),
    };
    return Object.values(tokens).some((part) => part !== null) ? tokens : null;
  }

  private toolCalls(row: Row, column: Column): number | null {
    const value = row.cells[column.index];
    return Array.isArray(value) ? value.length : this.numbers.count(row, column);
  }

  private seconds(row: Row, column: Column | undefined): number | null {
    if (!column) return null;
    const duration = parseDurationSeconds(row.cells[column.index]);
    if (duration !== undefined) return round(duration);
    if (/^\d+:\d\d$/.test(textOf(row.cells[column.index]))) {
      throw badCellError(
        this.grid,
        row,
        column,
        'either minutes or hours',
        'Write it as h:mm:ss, or in seconds.',
      );
    }
    const amount = this.numbers.read(row, column);
    return amount === null ? null : round(amount * this.secondsPerUnit(column.name));
  }
}
