/**
 * Reads a table's numbers. A value such as 1,234 is ambiguous, so the decimal mark is inferred from
 * the table's other numbers.
 */
import { problemAt } from '../../system/input/input-file.js';
import type { Column, Grid, Row } from './grid.js';
import type { TableOptions } from './layout.js';
import { isBlank, isNumber, numberInterpretations, textOf, type DecimalMark } from './values.js';

export function badCellError(
  { file }: Grid,
  row: Row,
  column: Column,
  problem: string,
  hint?: string,
): Error {
  const value = textOf(row.cells[column.index]);
  const shown = value.length > 60 ? `${value.slice(0, 60)}…` : value;
  return problemAt(
    file,
    row.line,
    `${column.name} is ${value === '' ? '' : `"${shown}", which is `}${problem}`,
    hint,
  );
}

export class NumberReader {
  private observedMarks: Set<DecimalMark> | undefined;

  constructor(
    private readonly grid: Grid,
    private readonly columns: readonly Column[],
    private readonly options: TableOptions,
  ) {}

  /** The decimal marks of the numbers that can be read in only one way. */
  private findMarks(): Set<DecimalMark> {
    const marks = new Set<DecimalMark>();
    for (const { cells } of this.grid.rows) {
      for (const { index } of this.columns) {
        const readings = numberInterpretations(cells[index]);
        if (readings['.'] !== undefined && readings[','] === undefined) marks.add('.');
        if (readings[','] !== undefined && readings['.'] === undefined) marks.add(',');
      }
    }
    return marks;
  }

  /** `fits` rules out interpretations that the field cannot have, such as a fraction of a token. */
  read(
    row: Row,
    column: Column | undefined,
    fits: (value: number) => boolean = () => true,
  ): number | null {
    const value = column && row.cells[column.index];
    if (!column || isBlank(value)) return null;
    const readings = numberInterpretations(value);
    const chosenMark = typeof value === 'string' ? this.options.decimal : undefined;
    if (readings['.'] !== undefined && readings['.'] === readings[',']) return readings['.'];
    const marks = chosenMark ? [chosenMark] : (['.', ','] as const);
    const possible = marks.flatMap((mark) => readings[mark] ?? []);
    const [first, second] = new Set(possible.some(fits) ? possible.filter(fits) : possible);
    if (first === undefined) {
      throw badCellError(
        this.grid,
        row,
        column,
        chosenMark && isNumber(value)
          ? `not a number with --decimal ${chosenMark}`
          : 'not a number of 0 or more',
        'Correct it, or leave it empty if it is unknown.',
      );
    }
    if (second === undefined) return first;

    const usual = this.grid.semicolons || textOf(value).includes(',') ? [] : ['.' as const];
    this.observedMarks ??= this.findMarks();
    const [mark, otherMark] = this.observedMarks.size > 0 ? this.observedMarks : usual;
    if (mark && !otherMark) return readings[mark] ?? first;
    throw badCellError(
      this.grid,
      row,
      column,
      `either ${first} or ${second}`,
      'Give the decimal mark: --decimal . or --decimal ,',
    );
  }

  count(row: Row, column: Column | undefined): number | null {
    const count = this.read(row, column, Number.isSafeInteger);
    if (column && count !== null && !Number.isSafeInteger(count)) {
      throw badCellError(this.grid, row, column, 'not a whole number');
    }
    return count;
  }
}
