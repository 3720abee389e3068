/**
 * Parses CSV, TSV and similar formats, detecting the delimiter and the header row from the content.
 */
import { CsvError, parse } from 'csv-parse/sync';
import { plural } from '../../../projections/base/format.js';
import { sum } from '../../../projections/statistics/summary.js';
import { problemAt, requireNoNul, type InputFile } from '../../system/input/input-file.js';
import type { Grid, Row } from './grid.js';
import { findHeader, HEADER_LINES, namedColumns } from './header.js';
import type { TableOptions } from './layout.js';
import { textOf } from './values.js';

const DELIMITERS = [',', '\t', ';', '|'];
/** R's write.table quotes every name in the header, and by default puts spaces between them. */
const R_HEADER = /^"[^"]+"(?:([ \t,;])"[^"]+")+$/;

function fieldsOf(line: string, delimiter: string): string[] {
  try {
    return parse(line, { delimiter, relax_quotes: true })[0] ?? [];
  } catch {
    return [];
  }
}

/** Each of the first lines, split by each delimiter that it may have. */
function headerCandidates(lines: string[]) {
  const declared = /^"?sep=(.)"?$/i.exec(lines[0] ?? '')?.[1];
  return lines.flatMap((line, index) => {
    const delimiter = declared ?? R_HEADER.exec(line)?.[1];
    return (delimiter ? [delimiter] : DELIMITERS).map((delimiter) => ({
      index,
      delimiter,
      fields: fieldsOf(line, delimiter),
    }));
  });
}

/**
 * Whether this is a table from R's write.table, which starts each row with its number in quotes, and
 * has no name for that column in the header.
 */
function hasRowNumbers([headerLine = '', firstLine = '']: string[], rows: Row[], width: number) {
  if (!R_HEADER.test(headerLine) || !/^"\d+"/.test(firstLine)) return false;
  const filled = rows.filter(({ cells }) => cells.some(Boolean));
  return (
    filled.every(({ cells }) => cells.length === width + 1 && /^\d+$/.test(String(cells[0]))) &&
    filled.some(({ cells }) => cells[width] !== '') &&
    new Set(filled.map(({ cells }) => cells[0])).size === filled.length
  );
}

function widthError(file: InputFile, { line, cells }: Row, width: number, rows: Row[]): Error {
  const quoteHint = 'Put quotes around a field that holds the delimiter.';
  const lacksOneName = rows.every(
    (row) => row.cells.length === width + 1 || !row.cells.some(Boolean),
  );
  return problemAt(
    file,
    line,
    `it has ${plural(cells.length, 'field')}, and the header has ${width}`,
    cells.length < width
      ? 'Complete or remove the line. An unknown value is an empty field.'
      : lacksOneName
        ? `${quoteHint} If a column has no name, such as R's row names, add one to the header.`
        : quoteHint,
  );
}

/** A row takes one line, and one more for each line break inside its quoted fields. */
function lineCountOf(cells: readonly string[]): number {
  return cells.reduce((count, cell) => count + (cell.match(/\n/g)?.length ?? 0), 1);
}

function parseRows(file: InputFile, text: string, delimiter: string, skippedLines: number): Row[] {
  const options = {
    delimiter,
    record_delimiter: '\n',
    relax_column_count: true,
    // Trimming would swallow empty fields if the delimiter is itself white space.
    trim: delimiter.trim() !== '',
    relax_quotes: true,
  };
  // The parser can give each row's line, but then takes twice as long over a narrow table.
  let nextLine = skippedLines + 1;
  try {
    let above: string[] = [];
    return parse(text, options).map((cells) => {
      const line = nextLine;
      nextLine += lineCountOf(cells);
      // Many cells repeat the one above, and sharing its string saves much of a table's memory.
      above = cells.map((cell, at) => (cell === above[at] ? above[at] : cell));
      return { line, cells: above };
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const goodRows = Number(error.records);
    if (goodRows > 0) nextLine += sum(parse(text, { ...options, to: goodRows }).map(lineCountOf));
    const problem =
      error.code === 'CSV_QUOTE_NOT_CLOSED'
        ? 'a quote is never closed'
        : 'text follows a closing quote';
    throw problemAt(
      file,
      nextLine,
      problem,
      'Put the whole field in quotes, and double any quote inside it.',
    );
  }
}

export function delimitedGrid(file: InputFile, options: TableOptions): Grid {
  const top = file.text.split('\n', HEADER_LINES);
  requireNoNul(file);
  const found = findHeader(headerCandidates(top), options);
  if (!found) {
    throw problemAt(
      file,
      undefined,
      'it is not a table, SWE-bench results or agent output',
      'A table starts with a header such as task,arm,seed,pass, separated by commas, tabs or semicolons.',
    );
  }
  const offset = top.slice(0, found.index).reduce((length, line) => length + line.length + 1, 0);
  const [header, ...rest] = parseRows(file, file.text.slice(offset), found.delimiter, found.index);
  const names = (header?.cells ?? []).map((name) => String(name).trim());
  const nameCount = names.findLastIndex(Boolean) + 1;
  if (hasRowNumbers(top.slice(found.index), rest, nameCount)) names.unshift('');
  const width = names.findLastIndex(Boolean) + 1;

  const rows = rest.filter((row) => {
    const { cells } = row;
    const first = textOf(cells[0]);
    const isRule = cells.every((cell) => /^(:?-{3,}:?)?$/.test(textOf(cell)));
    const isComment = /^#(\s|$)/.test(first)
      ? cells.length !== width
      : cells.length === 1 && first.startsWith('#');
    // Files joined with `cat` repeat their header.
    const repeatsHeader = names.every(
      (name, at) => at < cells.length && name === textOf(cells[at]),
    );
    if (isRule || isComment || repeatsHeader) return false;
    if (cells.length >= width && !cells.slice(width).some(textOf)) return true;
    throw widthError(file, row, width, rest);
  });
  return { file, columns: namedColumns(names), rows, semicolons: found.delimiter === ';' };
}
