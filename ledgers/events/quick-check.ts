/**
 * A fast way to accept a valid event. Zod visits every field of a schema, and compiling a schema costs
 * as much as checking thousands of entries. This visits only the few fields that a value has.
 *
 * It never rejects: false means only that Zod must decide, and say what is wrong. So it may give up on
 * any value, and on any kind of schema that it does not know.
 */
import type * as z from 'zod/mini';

export type QuickCheck = (value: unknown) => boolean;

const UNKNOWN: QuickCheck = () => false;

function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && value.constructor === Object;
}

/** One of the rules that `.check()` adds to a schema, for a value that has the schema's type. */
function ruleCheck(rule: z.core.$ZodCheck): QuickCheck {
  const { def } = (rule as z.core.$ZodChecks | z.core.$ZodCustom)._zod;
  if (def.check === 'min_length' && def.minimum === 1) return (text) => (text as string).length > 0;
  if (def.check === 'custom') return (value) => def.fn(value) === true;
  if (def.check === 'string_format' && def.format === 'regex' && !def.pattern?.global) {
    return (text) => def.pattern?.test(text as string) === true;
  }
  if (def.check !== 'greater_than' && def.check !== 'less_than') return UNKNOWN;
  const [sign, bound] = [def.check === 'greater_than' ? 1 : -1, Number(def.value)];
  return def.inclusive
    ? (number) => sign * ((number as number) - bound) >= 0
    : (number) => sign * ((number as number) - bound) > 0;
}

function objectCheck(shape: z.core.$ZodShape): QuickCheck {
  const fields = new Map(
    Object.entries(shape).map(([key, schema]) => [
      key,
      { check: quickCheckOf(schema), isRequired: schema._zod.def.type !== 'optional' },
    ]),
  );
  const required = [...fields.values()].filter(({ isRequired }) => isRequired).length;
  return (value) => {
    if (!isPlainObject(value)) return false;
    let missing = required;
    for (const key in value) {
      const field = fields.get(key);
      if (field && !field.check(value[key])) return false;
      if (field?.isRequired) missing--;
    }
    return missing === 0;
  };
}

/** `findIndex` visits the holes of a sparse array, which `every` skips. */
function allPass(items: unknown[], check: QuickCheck): boolean {
  return items.findIndex((item) => !check(item)) < 0;
}

function typeCheck({ _zod: { def } }: z.core.$ZodTypes): QuickCheck {
  switch (def.type) {
    case 'unknown':
      return () => true;
    case 'boolean':
      return (value) => typeof value === 'boolean';
    case 'string':
      return 'format' in def ? UNKNOWN : (value) => typeof value === 'string';
    case 'number':
      if (!('format' in def)) return Number.isFinite;
      return def.format === 'safeint' ? Number.isSafeInteger : UNKNOWN;
    case 'enum': {
      const allowed = new Set<unknown>(Object.values(def.entries));
      return (value) => allowed.has(value);
    }
    case 'optional':
    case 'nullable': {
      const [absent, check] = [
        def.type === 'optional' ? undefined : null,
        quickCheckOf(def.innerType),
      ];
      return (value) => value === absent || check(value);
    }
    case 'array': {
      const check = quickCheckOf(def.element);
      return (value) => Array.isArray(value) && allPass(value, check);
    }
    case 'record': {
      const [checkKey, check] = [quickCheckOf(def.keyType), quickCheckOf(def.valueType)];
      if (def.keyType._zod.def.type !== 'string') return UNKNOWN;
      return (value) =>
        isPlainObject(value) &&
        Reflect.ownKeys(value).every((key) => checkKey(key) && check(value[key as string]));
    }
    case 'object':
      return def.catchall ? UNKNOWN : objectCheck(def.shape);
    default:
      return UNKNOWN;
  }
}

/** Returns a function that is true only of values that the schema accepts. */
export function quickCheckOf(schema: z.core.$ZodType): QuickCheck {
  return (schema._zod.def.checks ?? [])
    .map(ruleCheck)
    .reduce(
      (first, second) => (value) => first(value) && second(value),
      typeCheck(schema as z.core.$ZodTypes),
    );
}
