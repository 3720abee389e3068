/** A user's own projection, from a JavaScript file. */
import { existsSync } from 'node:fs';
import { badInput, messageOf } from '../../../ledgers/errors.js';
import { isObject } from '../../../ledgers/events/events.js';
import type { Projection } from '../../../projections/base/projection.js';
import type { ReportOptions } from '../../../projections/report/report.js';
import { importFile } from '../../system/files/import-file.js';
import type { Flag, View } from './index.js';

const SHAPE_HINT =
  "Export a default such as { reads: ['verdict'], init: () => 0, fold: (n, entry) => n + 1 }.";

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

/** Checks a projection's shape, and makes its failures name the file and the entry. */
function wrapProjection(
  path: string,
  given: unknown,
  present: (value: unknown) => unknown,
): Projection {
  const parts = isObject(given) ? given : {};
  const { reads, prepare } = parts;
  if (!Array.isArray(reads) || !reads.every((type) => typeof type === 'string')) {
    throw badInput(`${path} does not say which event types it reads`, SHAPE_HINT);
  }
  const hasResult = parts.result !== undefined;
  const missing = ['init', 'fold', ...(hasResult ? ['result'] : [])].find(
    (name) => typeof parts[name] !== 'function',
  );
  if (missing) throw badInput(`${path}: ${missing} must be a function`, SHAPE_HINT);

  const projection = given as Projection;
  const callUserCode = <Value>(where: string, call: () => Value): Value => {
    try {
      const value = call();
      if (value instanceof Promise) throw new Error('a projection cannot be async');
      return value;
    } catch (error) {
      const frame =
        error instanceof Error
          ? /[^/\s(]+:\d+(?=:\d+\)?$)/m.exec(error.stack ?? '')?.[0]
          : undefined;
      const isInUserFile = frame !== undefined && path.endsWith(frame.replace(/:\d+$/, ''));
      throw badInput(
        `${path} failed in ${where}: ${messageOf(error)}${isInUserFile ? ` (${frame})` : ''}`,
      );
    }
  };
  return {
    reads: projection.reads,
    prepare: prepare === undefined ? undefined : wrapProjection(path, prepare, (value) => value),
    init: (prepared) => callUserCode('init', () => projection.init(prepared)),
    fold: (state, entry, emit) =>
      callUserCode(`fold, at entry ${entry.seq}`, () => {
        const next = projection.fold(state, entry, (row) => emit(present(row)));
        if (next === undefined && state !== undefined) {
          throw new Error('it must return the next state');
        }
        return next;
      }),
    result: (state, replayed) =>
      callUserCode('result', () => present(hasResult ? projection.result(state, replayed) : state)),
  };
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
  const projection = wrapProjection(path, exported, asJson);
  // A fold that declares an `emit` parameter produces rows instead of a result, even if it emits
  // none.
  const emits = (exported as Projection).fold.length > 2;
  return { flags, projection: () => projection, rows, emits };
}
