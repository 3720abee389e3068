/**
 * Reads the cells of an .xlsx workbook. This is built as a separate file and imports its libraries
 * when it is called, because they would otherwise slow the start of every command.
 */
import type { Workbook } from '@borgar/xlsx-convert';
import type * as Numfmt from 'numfmt';

type Worksheet = Workbook['sheets'][number];
type Cell = Worksheet['cells'][string];

export interface SheetRow {
  line: number;
  cells: (string | number | boolean | undefined)[];
  /** The address of a formula in this row whose result the file does not hold. */
  uncalculated?: string;
}

export interface Sheet {
  name: string;
  isHidden: boolean;
  /** The rows that hold anything, from the top. */
  rows: SheetRow[];
  /** The first column of each range of merged cells, and the lines that it spans. */
  merges: { index: number; top: number; bottom: number }[];
  hiddenLines: Set<number>;
}

/** Days from the start of the usual calendar of a workbook to that of the one that starts in 1904. */
const DAYS_TO_1904 = 1462;

/** In a number format: a sign, a code in quotes, or the name in `[$CHF-807]`. */
const CURRENCY = /[€£¥₹]|(?<=" ?)[A-Z]{3}(?= ?")|(?<=\[\$)[^\]-]+/;

function positionOf(address: string): { line: number; index: number } {
  const digits = address.search(/\d/);
  let column = 0;
  for (let at = 0; at < digits; at++) column = column * 26 + parseInt(address.charAt(at), 36) - 9;
  return { line: Number(address.slice(digits)), index: column - 1 };
}

/**
 * A cell's format may say what its number means: 0.8 may be 80%, and 0.5 twelve hours. Such numbers
 * become the text that a CSV file would have, but are not rounded as the sheet shows them.
 */
function numberReader(numfmt: typeof Numfmt, workbook: Workbook, pattern = 'General') {
  if (numfmt.isPercentFormat(pattern)) {
    return (value: number) => `${Number((value * 100).toPrecision(15))}%`;
  }
  if (numfmt.isDateFormat(pattern)) {
    const { year, day, hours, minutes, seconds } = numfmt.getFormatDateInfo(pattern);
    if (!year && !day && (hours || minutes || seconds)) {
      const isClock = /AM\/PM/i.test(pattern);
      return (value: number) => numfmt.format(isClock ? 'hh:mm:ss' : '[h]:mm:ss.000', value);
    }
    const shift = workbook.calculationProperties?.epoch === 1904 ? DAYS_TO_1904 : 0;
    return (value: number) =>
      numfmt.format(value % 1 === 0 ? 'yyyy-mm-dd' : 'yyyy-mm-dd hh:mm:ss', value + shift);
  }
  const currency = CURRENCY.exec(pattern)?.[0];
  return (value: number) =>
    currency && !/^((US)?\$|USD)$/.test(currency) ? `${currency}${value}` : value;
}

/** Libraries that write workbooks calculate nothing. They store no result, or 0 and a note to recalculate. */
function isUncalculated({ f, v }: Cell, { calculationProperties }: Workbook): boolean {
  if (f === undefined) return false;
  return v === undefined || (v === 0 && calculationProperties?.fullCalcOnLoad === true);
}

export async function readSheets(bytes: Buffer): Promise<Sheet[]> {
  const [{ convertBinary }, numfmt] = await Promise.all([
    import('@borgar/xlsx-convert'),
    import('numfmt'),
  ]);
  const workbook = await convertBinary(bytes, 'workbook.xlsx', { reportUnsupported: false });
  const numberReaders = (workbook.styles ?? []).map(({ numberFormat }) =>
    numberReader(numfmt, workbook, numberFormat),
  );

  return workbook.sheets.map(({ name, hidden, cells, merges = [], rows: heights = [] }) => {
    const rows = new Map<number, SheetRow>();
    for (const [address, cell] of Object.entries(cells)) {
      const [value, uncalculated] = [cell.v ?? '', isUncalculated(cell, workbook)];
      if (value === '' && !uncalculated) continue;
      const { line, index } = positionOf(address);
      const row = rows.get(line) ?? { line, cells: [] };
      rows.set(line, row);
      if (uncalculated) {
        row.uncalculated ??= address;
        row.cells[index] = '=';
      } else if (typeof value !== 'number') row.cells[index] = value;
      else row.cells[index] = numberReaders[cell.s ?? 0]?.(value) ?? value;
    }
    return {
      name,
      isHidden: !!hidden,
      rows: [...rows.values()].sort((a, b) => a.line - b.line),
      merges: merges.flatMap((range) => {
        const [first, last] = range.split(':').map(positionOf);
        return first && last ? { index: first.index, top: first.line, bottom: last.line } : [];
      }),
      hiddenLines: new Set(
        heights.flatMap(({ start, end, size }) =>
          size === 0 ? Array.from({ length: end - start + 1 }, (_, at) => start + at) : [],
        ),
      ),
    };
  });
}
