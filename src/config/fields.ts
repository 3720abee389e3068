/**
 * Schemas for the field types of a sweep file. Scalars arrive as the text that was written, so that
 * `1.10` stays a version and `007` an id, and each schema converts its own value. Mappings arrive
 * as Maps.
 */
import { closest, distance } from 'fastest-levenshtein';
import * as z from 'zod/mini';
import { formatList } from '../../projections/base/format.js';

/**
 * Maps a field that has a shorthand to the schema of that shorthand, for the published JSON Schema.
 */
export const SHORT_FORMS = new WeakMap<object, z.ZodMiniType>();

export function preprocess<Schema extends z.ZodMiniType>(
  convert: (value: unknown) => unknown,
  schema: Schema,
  short?: z.ZodMiniType,
) {
  const field = z.pipe(z.transform(convert), schema);
  if (short) SHORT_FORMS.set(field, short);
  return field;
}

/** The hint for an unknown name: the closest known name, or else a list of the known names. */
export function suggestion(name: string, known: readonly string[]): string {
  const normalized = name.toLowerCase().replace(/[_-]/g, '');
  const normalizedKnown = known.map((each) => each.toLowerCase().replace(/[_-]/g, ''));
  const nearest = normalizedKnown.length > 0 ? closest(normalized, normalizedKnown) : '';
  return normalizedKnown.length > 0 &&
    distance(normalized, nearest) <= Math.max(2, normalized.length / 3)
    ? `did you mean "${known[normalizedKnown.indexOf(nearest)] ?? ''}"?`
    : `the known ones are ${formatList(known, 40)}`;
}

/**
 * Converts a Map to an object. A key with an empty (null) value is dropped, unless `keepsNull`
 * accepts the key.
 */
export function asObject(value: unknown, keepsNull: (key: string) => boolean = () => false) {
  if (!(value instanceof Map)) return value;
  const entries = [...(value as Map<string, unknown>)];
  return Object.fromEntries(entries.filter(([key, item]) => item !== null || keepsNull(key)));
}

export function strictObject<Shape extends Record<string, z.ZodMiniType>>(shape: Shape) {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `unknown key; ${suggestion(issue.keys[0] ?? '', Object.keys(shape))}`
        : 'expected keys and values',
  });
}

export function strictMapping<Shape extends Record<string, z.ZodMiniType>>(shape: Shape) {
  const keepsNull = (key: string) => shape[key]?.safeParse(null).success === true;
  return preprocess((value) => asObject(value, keepsNull), strictObject(shape));
}

/** A mapping that allows unknown keys, for another tool's files. */
export function looseMapping<Shape extends Record<string, z.ZodMiniType>>(shape: Shape) {
  return preprocess((value) => asObject(value), z.object(shape, 'expected keys and values'));
}

export function mapOf<Schema extends z.ZodMiniType>(value: Schema, key: z.ZodMiniString = label) {
  return z.map(key, value, 'expected names, each with its value');
}

/** A list, or a single item as shorthand for a list of one. */
export function oneOrMany<Schema extends z.ZodMiniType>(item: Schema) {
  const asList = (value: unknown) => (Array.isArray(value) || value === null ? value : [value]);
  return preprocess(asList, z.array(item, 'expected a list'), item);
}

export const anyText = z.string('expected text; quote it if it starts with { or [, or holds ": "');
export const label = anyText.check(z.regex(/\S/, 'is empty'));
/** Text that can go into an argument, a path or an environment variable. */
export const word = anyText.check(z.regex(/^[^\0]*$/, 'holds a NUL character'));
export const path = word.check(z.minLength(1, 'is empty'));
export const words = z.array(word, 'expected a list, with one argument in each item');
export const argv = words.check(z.refine(([program]) => Boolean(program), 'names no program'));
/** A line for the shell, or a program and its arguments. */
export const command = z.union([path, argv], 'expected a command');
/** Null or an empty list turns off an inherited `wrap`. */
export const wrap = preprocess((value) => value ?? [], words, z.null());

export const regex = anyText.check(
  z.superRefine((source, context) => {
    try {
      compileRegex(source);
    } catch (error) {
      context.addIssue(`it does not compile (${String(error).split(': ').at(-1) ?? ''})`);
    }
  }),
);

/**
 * Compiles a pattern in JavaScript's syntax. Flags may be given in front, as in other languages:
 * `(?i)`.
 */
export function compileRegex(source: string, ignoreCase = false): RegExp {
  const [start = '', flags = ''] = /^\(\?([imsu]+)\)/.exec(source) ?? [];
  return new RegExp(
    source.slice(start.length),
    ignoreCase && !flags.includes('i') ? `${flags}i` : flags,
  );
}

export function oneOf<const Values extends readonly string[]>(values: Values) {
  return z.enum(values, {
    error: ({ input }) =>
      `is unknown; ${suggestion(typeof input === 'string' ? input : '', values)}`,
  });
}

export const flag = preprocess((value) => {
  if (typeof value !== 'string' || !/^(true|false|yes|no|on|off)$/i.test(value)) return value;
  return /^(true|yes|on)$/i.test(value);
}, z.boolean('expected true or false'));

function toNumber(value: unknown): unknown {
  const isNumber = typeof value === 'string' && /^-?(\d[\d_]*)?\.?\d+(e[+-]?\d+)?$/i.test(value);
  return isNumber ? Number(value.replaceAll('_', '')) : value;
}

function integerFrom(minimum: number) {
  const expected = `expected a whole number from ${minimum}`;
  return preprocess(toNumber, z.int(expected).check(z.gte(minimum, expected)));
}

function positiveNumber(convert: (value: unknown) => unknown, expected: string) {
  return preprocess(convert, z.number(expected).check(z.positive(expected)));
}

export const count = integerFrom(0);
export const positiveInteger = integerFrom(1);
export const amount = positiveNumber(toNumber, 'expected a number above 0, with no unit');
export const price = preprocess(
  toNumber,
  z.number('expected a number').check(z.nonnegative('is negative')),
);

function unitParser(units: Partial<Record<string, number>>) {
  return (value: unknown): unknown => {
    if (typeof value !== 'string' || !/^([\d.]+ ?[a-z]+ ?){1,4}$/i.test(value)) {
      return toNumber(value);
    }
    const parts = [...value.toLowerCase().matchAll(/([\d.]+) ?([a-z]+)/g)];
    return parts.reduce((sum, [, size, unit = '']) => sum + Number(size) * (units[unit] ?? NaN), 0);
  };
}

export const seconds = positiveNumber(
  unitParser({ ms: 0.001, s: 1, sec: 1, m: 60, min: 60, h: 3600 }),
  'expected a time above 0, such as 90s, 10m or 1h',
);
export const bytes = positiveNumber(
  unitParser({ b: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 }),
  'expected a size above 0, such as 500MB or 2GB',
);

/** A relative path within the workspace, normalised. */
export const workspacePath = z.pipe(
  path.check(
    z.refine(
      (value) => !value.startsWith('/') && !value.split('/').includes('..') && /[^./]/.test(value),
      'expected a path within the workspace',
    ),
  ),
  z.transform((value) =>
    value
      .split('/')
      .filter((part) => part !== '' && part !== '.')
      .join('/'),
  ),
);

export const textSource = z.union([path, strictMapping({ text: anyText })]);
/** Files to lay over a workspace: each path with its source, or with null to delete the path. */
export const overlay = z.map(
  workspacePath,
  z.nullable(textSource),
  'expected paths, each with its source',
);

function mapsToObjects(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(mapsToObjects);
  if (!(value instanceof Map)) return value;
  return Object.fromEntries(
    [...(value as Map<string, unknown>)].map(([key, item]) => [key, mapsToObjects(item)]),
  );
}

export const anyJson = preprocess(mapsToObjects, z.unknown());
