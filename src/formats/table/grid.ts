/** A table's columns and rows, independent of its file format. */
import type { InputFile } from '../../system/input/input-file.js';
import { isBlank, parseVerdictWord } from './values.js';

export interface Column {
  name: string;
  index: number;
}

export interface Row {
  line: number;
  /** Text from a delimited file, a cell's value from a workbook, or any JSON value. */
  cells: unknown[];
}

export interface Grid {
  file: InputFile;
  columns: Column[];
  rows: Row[];
  /**
   * Whether the delimiter is a semicolon, which spreadsheets use where the comma is the decimal
   * mark.
   */
  semicolons: boolean;
  /** The sheet's name, if other sheets of its workbook hold tables too. */
  sheet?: string;
}

export function valuesIn({ rows }: Grid, { index }: Column): unknown[] {
  return rows.map(({ cells }) => cells[index]).filter((value) => !isBlank(value));
}

/** Like `valuesIn(grid, column).some(fits)`, but it stops at the first value that fits. */
export function someValue(
  { rows }: Grid,
  { index }: Column,
  fits: (value: unknown) => boolean = () => true,
): boolean {
  return rows.some(({ cells }) => !isBlank(cells[index]) && fits(cells[index]));
}

const SUMMARY =
  /^((grand |sub)?totals?|sum|averages?|avg|mean|overall|all|accuracy|(pass|success|solve) rate)($|[:\s(])/i;

function isLabelledSummary({ cells }: Row): boolean {
  const first = cells.find((cell) => !isBlank(cell));
  return typeof first === 'string' && SUMMARY.test(first.trim());
}

/**
 * Drops the totals at the foot of a spreadsheet. A task may well be called "sum", so such a row
 * must also differ from the other rows: it is blank in a column where they never are, or holds
 * neither pass nor fail in a column where they do.
 */
export function withoutSummaryRows(grid: Grid, warnings: Set<string>): Grid {
  const body = grid.rows.slice(0, grid.rows.findLastIndex((row) => !isLabelledSummary(row)) + 1);
  if (body.length === 0 || body.length === grid.rows.length) return grid;
  const differsFromBody = ({ cells }: Row) =>
    grid.columns.some(({ index }) => {
      const values = body.map((row) => row.cells[index]);
      if (isBlank(cells[index])) return !values.some(isBlank);
      const isVerdict = (value: unknown) => isBlank(value) || parseVerdictWord(value) !== undefined;
      return !isVerdict(cells[index]) && values.every(isVerdict);
    });
  const kept = grid.rows.slice(body.length).filter((row) => {
    const skip = differsFromBody(row);
    warnings.add(
      `line ${row.line} ${skip ? 'is a summary, and was skipped' : 'was read as a task; remove it if it is a summary'}`,
    );
    return !skip;
  });
  return { ...grid, rows: [...body, ...kept] };
}
