/** Takes the table out of one sheet of an .xlsx workbook. */
import { messageOf } from '../../../ledgers/errors.js';
import { sha256 } from '../../../ledgers/events/line.js';
import { countOf } from '../../../projections/base/collections.js';
import { formatBytes, formatList, plural } from '../../../projections/base/format.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import { withoutSummaryRows, type Grid } from './grid.js';
import { findHeader, HEADER_LINES, namedColumns } from './header.js';
import type { TableOptions } from './layout.js';
import { fieldForName } from './names.js';
import { isNumber, isOutcome, textOf } from './values.js';
import type { Sheet } from './xlsx.js';

/** The library holds a whole workbook in memory, at about 50 times the size of its XML. */
const MAX_UNPACKED_BYTES = 32 * 2 ** 20;

interface TableSheet extends Sheet {
  header: { index: number; fields: string[] };
}

export function isWorkbook({ form, bytes }: InputFile): boolean {
  return form === 'zip' && /xl\/workbook\d*\.xml/.test(bytes.toString('latin1'));
}

async function loadSheets(file: InputFile): Promise<Sheet[]> {
  const [{ unzipSync }, { readSheets }] = await Promise.all([
    import('fflate'),
    import('./xlsx.js'),
  ]);
  let unpackedBytes = 0;
  try {
    // The filter sees each member's size, and lets none be unpacked.
    unzipSync(file.bytes, {
      filter({ name, originalSize }) {
        if (name.endsWith('.xml')) unpackedBytes += originalSize;
        return false;
      },
    });
    if (unpackedBytes <= MAX_UNPACKED_BYTES) return await readSheets(file.bytes);
  } catch (error) {
    const problem = `the workbook cannot be read (${messageOf(error)})`;
    throw problemAt(file, undefined, problem, 'Copy it again, or save the results as CSV.');
  }
  const problem = `the workbook unpacks to more than ${formatBytes(MAX_UNPACKED_BYTES)}`;
  throw problemAt(file, undefined, problem, 'Save the results as CSV, and import that.');
}

function chooseSheet(
  file: InputFile,
  sheets: TableSheet[],
  choice: string | undefined,
): TableSheet {
  const [sheet, second] = sheets.filter(({ name, isHidden }) =>
    choice === undefined ? !isHidden : name === choice,
  );
  if (sheet && !second) return sheet;
  if (sheets.length === 0) {
    const hint = 'A table starts with a row of column names, such as task, arm, seed and pass.';
    throw problemAt(file, undefined, 'it holds no table', hint);
  }
  const names = sheets.map(({ name, isHidden }) => `"${name}"${isHidden ? ' (hidden)' : ''}`);
  throw problemAt(
    file,
    undefined,
    choice === undefined
      ? `${second ? 'several' : 'only hidden'} sheets hold a table`
      : `it has no sheet "${choice}" with a table`,
    `Choose among ${formatList(names, 20)} with --sheet NAME.`,
  );
}

function headerOf({ rows }: Sheet, options: TableOptions) {
  const candidates = rows
    .slice(0, HEADER_LINES)
    .map(({ cells }, index) => ({ index, fields: Array.from(cells, textOf) }));
  return findHeader(candidates, options);
}

/**
 * A name in cells that are merged downwards belongs to each of their rows. A result or an amount
 * stays in the first, since it would otherwise count several times.
 */
function fillMergedCells(file: InputFile, { rows, merges, header }: TableSheet): void {
  const byLine = new Map(rows.slice(header.index).map((row) => [row.line, row]));
  for (const { index, top, bottom } of merges) {
    const value = byLine.get(top)?.cells[index];
    const isName = /^(task|arm|seed)$/.test(fieldForName(header.fields[index] ?? '') ?? '');
    if (value === undefined || (!isName && (isNumber(value) || isOutcome(value)))) continue;
    for (let line = top + 1; line <= bottom; line++) {
      const row = byLine.get(line);
      if (row && top === rows[header.index]?.line) {
        const hint = 'Join them into one, with names such as old_pass and old_cost.';
        throw problemAt(file, top, 'the header takes two rows', hint);
      }
      if (row) row.cells[index] = value;
    }
  }
}

function gridOf(file: InputFile, sheet: TableSheet): Grid {
  const { header } = sheet;
  fillMergedCells(file, sheet);
  const columns = namedColumns(header.fields);
  const rows = sheet.rows.slice(header.index + 1).filter(({ cells, uncalculated }) => {
    const repeatsHeader = columns.every(({ name, index }) => textOf(cells[index]) === name);
    const isEmpty = columns.every(({ index }) => textOf(cells[index]) === '');
    return uncalculated !== undefined || !(repeatsHeader || isEmpty);
  });
  const grid = { file, columns, rows, semicolons: false };

  const results = new Set(withoutSummaryRows(grid, new Set()).rows);
  const row = rows.find((each) => each.uncalculated !== undefined && results.has(each));
  if (!row) return grid;
  throw problemAt(
    file,
    row.line,
    `the formula in ${row.uncalculated ?? ''} has not been calculated`,
    'Open the workbook in a spreadsheet program, recalculate it and save it.',
  );
}

export async function workbookGrid(
  file: InputFile,
  options: TableOptions,
  warnings: Set<string>,
): Promise<Grid> {
  const sheets = (await loadSheets(file)).flatMap((sheet) => {
    const header = headerOf(sheet, options);
    return header ? { ...sheet, header } : [];
  });
  const sheet = chooseSheet(file, sheets, options.sheet);
  const passedOver = options.sheet === undefined ? sheets.filter((each) => each !== sheet) : [];
  for (const { name } of passedOver) {
    warnings.add(`the sheet "${name}" is hidden, and was not read`);
  }
  const hiddenCount = countOf(sheet.rows.slice(sheet.header.index + 1), ({ line }) =>
    sheet.hiddenLines.has(line),
  );
  if (hiddenCount > 0) {
    warnings.add(`the results include ${plural(hiddenCount, 'hidden row')}`);
  }
  if (sheets.length === 1) return gridOf(file, sheet);
  // Like a member of an archive, each sheet has its own digest, so that importing a second sheet is
  // not taken for importing the same file twice.
  const name = `${file.name}, sheet "${sheet.name}"`;
  const member = { ...file, name, sha256: sha256(JSON.stringify([sheet.name, sheet.rows])) };
  return { ...gridOf(member, sheet), sheet: sheet.name };
}
