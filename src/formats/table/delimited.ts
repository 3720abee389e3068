/**
 * Parses CSV, TSV and similar formats, detecting the delimiter and the header row from the content.
 */
import { CsvError, parse, type Info } from 'csv-parse/sync';
import { plural } from '../../../projections/base/format.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import type { Grid, Row } from './grid.js';
import type { TableOptions } from './layout.js';
import { fieldForName, normaliseName } from './names.js';

const DELIMITERS = [',', '\t', ';', '|'];
/** How many lines are searched for the header, since a title and notes may come before it. */
const HEADER_LINES = 30;

function fieldsOf(line: string, delimiter: string): string[] {
  try {
    return parse(line, { delimiter, relax_quotes: true })[0] ?? [];
  } catch {
    return [];
  }
}

/**
 * Finds the header's line and delimiter. Prefers the most known column names, and then the most
 * columns.
 */
function findHeader(lines: string[], { map = {}, armColumns = [] }: TableOptions) {
  const wanted = new Set([...Object.values(map), ...armColumns].filter(Boolean).map(normaliseName));
  const isKnown = (name: string) =>
    wanted.has(normaliseName(name)) || fieldForName(name) !== undefined;
  const declared = /^"?sep=(.)"?$/i.exec(lines[0] ?? '')?.[1];
  const candidates = lines.flatMap((line, index) =>
    (declared ? [declared] : DELIMITERS).map((delimiter) => {
      const names = fieldsOf(line, delimiter).filter((name) => name.trim() !== '');
      const namesTask = names.some(
        (name) => wanted.has(normaliseName(name)) || fieldForName(name) === 'task',
      );
      // Only a line with a task column can outrank an earlier line, because a data row may also say
      // "pass" many times.
      const known = namesTask ? new Set(names.filter(isKnown).map(normaliseName)).size : 0;
      return { index, delimiter, width: names.length, known };
    }),
  );
  const plausible = candidates.filter(({ width }) => width >= 2);
  const widest = Math.max(...plausible.map(({ width }) => width));
  const likelyHeaders = plausible.filter(
    ({ known, width }) => known > 0 && (known > 1 || width * 2 >= widest),
  );
  const first = likelyHeaders[0] ?? plausible[0];
  return plausible
    .filter(({ index }) => index === first?.index)
    .sort((a, b) => b.known - a.known || b.width - a.width)[0];
}

function parseRows(file: InputFile, text: string, delimiter: string, skippedLines: number): Row[] {
  const rows: Row[] = [];
  let nextLine = skippedLines + 1;
  try {
    parse(text, {
      delimiter,
      record_delimiter: '\n',
      relax_column_count: true,
      // Trimming would swallow the empty fields of a tab-separated row.
      trim: delimiter !== '\t',
      relax_quotes: true,
      on_record: (cells: string[], { lines }: Info) => {
        rows.push({ line: nextLine, cells });
        nextLine = skippedLines + lines + 1;
        return null;
      },
    });
    return rows;
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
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
  if (file.text.includes('\0')) {
    const line = file.text.slice(0, file.text.indexOf('\0')).split('\n').length;
    throw problemAt(
      file,
      line,
      'it holds a NUL byte, so it is damaged or is not text',
      'If it is UTF-16 without a byte order mark, save it as UTF-8.',
    );
  }
  const found = findHeader(top, options);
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
  const width = names.findLastIndex(Boolean) + 1;

  const rows = rest.filter(({ line, cells }) => {
    const texts = cells.map((cell) => String(cell).trim());
    const isRule = texts.every((text) => /^(:?-{3,}:?)?$/.test(text));
    const isComment = /^#(\s|$)/.test(texts[0] ?? '')
      ? texts.length !== width
      : texts.length === 1 && texts[0]?.startsWith('#');
    // Files joined with `cat` repeat their header.
    if (isRule || isComment || names.every((name, index) => name === texts[index])) return false;
    if (texts.length >= width && !texts.slice(width).some(Boolean)) return true;
    throw problemAt(
      file,
      line,
      `it has ${plural(texts.length, 'field')}, and the header has ${width}`,
      texts.length < width
        ? 'Complete or remove the line. An unknown value is an empty field.'
        : 'Put quotes around a field that holds the delimiter.',
    );
  });
  const columns = names.map((name, index) => ({ name, index })).filter(({ name }) => name !== '');
  return { file, columns, rows, semicolons: found.delimiter === ';' };
}
