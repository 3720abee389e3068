import { stringify } from 'csv-stringify/sync';
import { isObject } from '../../../ledgers/events/events.js';
import { unique } from '../../../projections/base/collections.js';

/** Nested fields become columns of their own, such as `tokens.input`. */
function flatten(row: object, prefix = ''): [string, unknown][] {
  return Object.entries(row).flatMap(([key, value]: [string, unknown]) =>
    isObject(value)
      ? flatten(value, `${prefix}${key}.`)
      : [[prefix + key, value] as [string, unknown]],
  );
}

/**
 * An unknown value becomes an empty field. Text that a spreadsheet would run as a formula is
 * escaped.
 */
export function toCsv(rows: readonly object[]): string {
  if (rows.length === 0) return '';
  const flat = rows.map((row) => new Map(flatten(row)));
  const columns = unique(flat.flatMap((row) => [...row.keys()]));
  return stringify([columns, ...flat.map((row) => columns.map((column) => row.get(column)))], {
    escape_formulas: true,
    cast: { boolean: String },
  });
}
