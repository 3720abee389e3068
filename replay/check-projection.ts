/** Gives a projection that someone else wrote the same clear errors in the library and the command. */
import { identity } from 'rxjs';
import { badInput, messageOf, ReplayError } from '../ledgers/errors.js';
import { isObject, type Entry } from '../ledgers/events/events.js';
import type { Projection } from '../projections/base/projection.js';
import type { Projections } from './pipeline.js';
import { snapshot } from './snapshot.js';

interface CheckOptions {
  /** What messages call the projection: its file, or its name. */
  name: string;
  /** What to do about a projection of the wrong shape. */
  hint: string;
  /** Copies each emitted row, because the fold may go on changing the original. */
  copyRow?: (row: unknown) => unknown;
  /** Converts the result. A failure here is reported as a failure of `result`. */
  convertResult?: (result: unknown) => unknown;
  /**
   * Allows what `replay` and `follow` have always allowed, and a program may rely on: a state that
   * becomes undefined, an async result, and catching an error of the program's own class.
   */
  isLenient?: boolean;
}

export const EXAMPLE_PROJECTION =
  "{ reads: ['verdict'], init: () => 0, fold: (n, entry) => n + 1 }";

/** ` (file:line)` if the error was thrown in the projection's own file. */
function placeOf(error: unknown, name: string): string {
  const stack = error instanceof Error ? (error.stack ?? '') : '';
  const frame = /[^/\s(]+:\d+(?=:\d+\)?$)/m.exec(stack)?.[0];
  return frame !== undefined && name.endsWith(frame.replace(/:\d+$/, '')) ? ` (${frame})` : '';
}

/** A slip in a projection throws one of JavaScript's own errors. Anything else was thrown on purpose. */
function isDeliberate(error: unknown): boolean {
  return !(error instanceof Error) || !(error.constructor.name in globalThis);
}

function requireShape(given: unknown, { name, hint }: CheckOptions): asserts given is Projection {
  const parts = isObject(given) ? given : {};
  const { reads } = parts;
  if (!Array.isArray(reads) || !reads.every((type) => typeof type === 'string')) {
    throw badInput(`${name} does not say which event types it reads`, hint);
  }
  const missing = ['init', 'fold', ...(parts.result === undefined ? [] : ['result'])].find(
    (method) => typeof parts[method] !== 'function',
  );
  if (missing) throw badInput(`${name}: ${missing} must be a function`, hint);
}

/** Checks a projection's shape, and returns one whose failures name it and the entry. */
export function checkProjection(given: unknown, options: CheckOptions): Projection {
  requireShape(given, options);
  const {
    name,
    hint,
    isLenient,
    copyRow = identity<unknown>,
    convertResult = identity<unknown>,
  } = options;
  const call = <Value>(method: string, work: () => Value, entry?: Entry): Value => {
    try {
      const value = work();
      if (!(value instanceof Promise) || (isLenient && method === 'result')) return value;
      value.catch(() => undefined);
      throw new Error('a projection cannot be async');
    } catch (error) {
      // A built-in projection explains itself, such as when an option names no arm.
      if (error instanceof ReplayError || (isLenient && isDeliberate(error))) throw error;
      const where = entry ? `${method}, at entry ${entry.seq}` : method;
      const message = `${name} failed in ${where}: ${messageOf(error)}${placeOf(error, name)}`;
      throw new ReplayError('bad-input', message, undefined, { cause: error });
    }
  };
  let hasReturnedState = false;
  const fold: Projection['fold'] = (state, entry, emit) => {
    const next = given.fold(state, entry, (row) => emit(copyRow(row)));
    hasReturnedState ||= next !== undefined;
    const mayBeMeant = isLenient && (hasReturnedState || state === null || given.fold.length > 2);
    if (next === undefined && state !== undefined && !mayBeMeant) {
      throw new Error('it must return the next state');
    }
    return next;
  };
  const hasResult = typeof given.result === 'function';
  return {
    reads: given.reads,
    prepare: given.prepare ? checkProjection(given.prepare, { name, hint, isLenient }) : undefined,
    init: (prepared) => call('init', () => given.init(prepared)),
    fold: (state, entry, emit) => call('fold', () => fold(state, entry, emit), entry),
    result(state, position) {
      const result = hasResult ? call('result', () => given.result(state, position)) : state;
      return call('result', () => convertResult(result));
    },
  };
}

/** Checks a projection that a program has handed to the library. */
export function checkLibraryProjection<Given>(
  given: Given,
  name: string,
  isLenient = false,
): Given {
  const hint =
    typeof given === 'function'
      ? 'Call the function, as in report(), and pass what it returns.'
      : `Pass an object such as ${EXAMPLE_PROJECTION}.`;
  return checkProjection(given, { name, hint, isLenient, copyRow: snapshot }) as Given;
}

export function checkProjections<Named extends Projections>(projections: Named): Named {
  const given: unknown = projections;
  if (typeof given !== 'object' || given === null || Array.isArray(projections.reads)) {
    throw badInput('each projection needs a name', 'Pass them as in { paired: report() }.');
  }
  const checked = Object.entries(projections).map(([name, projection]) => [
    name,
    checkLibraryProjection(projection, `projection "${name}"`, true),
  ]);
  return Object.fromEntries(checked) as Named;
}
