/** A user's own projection, from a JavaScript file. */
import { existsSync } from 'node:fs';
import { badInput, messageOf } from '../../../ledgers/errors.js';
import { isObject } from '../../../ledgers/events/events.js';
import type { Projection } from '../../../projections/base/projection.js';
import type { ReportOptions } from '../../../projections/report/report.js';
import { checkProjection, EXAMPLE_PROJECTION } from '../../../replay/check-projection.js';
import { importFile } from '../../system/files/import-file.js';
import type { Flag, View } from './index.js';

/** Converts a Map or a Set in a fold's state, which JSON would otherwise print as {}. */
function jsonReplacer(_: string, value: unknown): unknown {
  if (value instanceof Map) return Object.fromEntries(value) as unknown;
  if (value instanceof Set) return [...value] as unknown[];
  return typeof value === 'bigint' ? String(value) : value;
}

/**
 * A deep copy of the value as it will be printed, so that later changes to the state do not affect
 * it.
 */
function asJson(value: unknown): unknown {
  return value === undefined ? undefined : JSON.parse(JSON.stringify(value, jsonReplacer));
}

/**
 * Loads the file at `path`. Its default export is a projection, or a function that takes the
 * command's options and returns a projection.
 */
export async function loadCustomView(path: string, options: ReportOptions): Promise<View> {
  if (!existsSync(path)) throw badInput(`cannot load ${path}: no such file`, 'Check the path.');
  let exported: unknown;
  let takesOptions: boolean;
  try {
    const module = (await importFile(path)) as Record<string, unknown>;
    exported = module.default ?? { ...module };
    takesOptions = typeof exported === 'function';
    if (takesOptions) exported = (exported as (given: ReportOptions) => unknown)(options);
  } catch (error) {
    throw badInput(`cannot load ${path}: ${messageOf(error)}`);
  }
  const rows = (result: unknown): object[] => {
    const list: unknown[] = Array.isArray(result) ? result : [result];
    if (list.every(isObject)) return list;
    throw badInput(
      `CSV needs a result that is an object or a list of objects, and that of ${path} is not`,
    );
  };
  const flags = takesOptions ? (Object.keys(options) as Flag[]) : [];
  const projection = checkProjection(exported, {
    name: path,
    hint: `Export a default such as ${EXAMPLE_PROJECTION}.`,
    copyRow: asJson,
    convertResult: asJson,
  });
  // A fold that declares an `emit` parameter produces rows instead of a result, even if it emits
  // none.
  const emits = (exported as Projection).fold.length > 2;
  return { flags, projection: () => projection, rows, emits };
}
