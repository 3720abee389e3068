import { join } from 'node:path';
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { eventSchemas } from '../../../../ledgers/events/events.js';
import { quickCheckOf } from '../../../../ledgers/events/quick-check.js';
import { check } from '../../../support/arbitraries.js';
import { parseLines, ROOT } from '../../../support/command.js';

const ODD = [
  undefined,
  null,
  true,
  0,
  -0,
  -1,
  0.5,
  1,
  1.5,
  2 ** 53,
  NaN,
  Infinity,
  '',
  'x',
  [],
  [''],
  new Array(1),
  {},
  { x: -1 },
  new Date(0),
];

const entries = parseLines(
  readFileSync(join(ROOT, 'test/fixtures/every-event/ledger.jsonl'), 'utf8'),
).filter(({ type }) => type in eventSchemas);
const oneOfEachType = [...new Map(entries.map((entry) => [entry.type, entry])).values()];

/** Every value that differs in one place: a part is replaced by an odd value, or is left out. */
function* variantsOf(value) {
  yield* ODD;
  if (typeof value !== 'object' || value === null) return;
  for (const key of Object.keys(value)) {
    const copy = () => (Array.isArray(value) ? [...value] : { ...value });
    const without = copy();
    delete without[key];
    yield without;
    for (const part of variantsOf(value[key])) yield Object.assign(copy(), { [key]: part });
  }
}

it.each(oneOfEachType)('accepts no $type that the schema refuses', ({ type, data }) => {
  const schema = eventSchemas[type];
  const withEachField = Object.keys(schema.shape).flatMap((key) =>
    ODD.map((odd) => ({ ...data, [key]: odd })),
  );
  const accepted = [...variantsOf(data), ...withEachField].filter(quickCheckOf(schema));
  expect(accepted.filter((each) => !z.validate(schema, each))).toEqual([]);
});

it('accepts the entries that every run has, so that they are fast', () => {
  const ofRuns = entries.filter(({ type }) => /^(run\.|cost\.|verdict|stream\.)/.test(type));
  expect(ofRuns.length).toBeGreaterThan(20);
  expect(ofRuns.filter(({ type, data }) => !quickCheckOf(eventSchemas[type])(data))).toEqual([]);
});

it('accepts nothing that a schema refuses, also of kinds that no event has', () => {
  const leaves = [
    z.unknown(),
    z.boolean(),
    z.string(),
    z.email(),
    z.string().check(z.minLength(2)),
    z.string().check(z.maxLength(0)),
    z.string().check(z.regex(/^x$/)),
    z.int(),
    z.int32(),
    z.number().check(z.gt(0), z.lte(1)),
    z.number().check(z.gte(0), z.lt(1)),
    z.enum(['x']),
    z.literal(1),
    z.number().check(z.refine((n) => n !== 1)),
  ];
  const wrappers = [
    z.optional,
    z.nullable,
    z.array,
    (x) => z.object({ x }),
    (x) => z.strictObject({ y: z.optional(x) }),
    (x) => z.record(z.string(), x),
    (x) => z.record(z.enum(['x', 'y']), x),
    (x) => z.tuple([x]),
  ];
  const values = [...variantsOf({ x: { x: [1] } }), ...variantsOf([{ x: 'x' }])];
  check(
    fc.property(
      fc.constantFrom(...leaves),
      fc.array(fc.constantFrom(...wrappers), { maxLength: 3 }),
      (leaf, wraps) => {
        const schema = wraps.reduce((inner, wrap) => wrap(inner), leaf);
        const accepted = values.filter(quickCheckOf(schema));
        expect(accepted.filter((each) => !z.validate(schema, each))).toEqual([]);
      },
    ),
    500,
  );
});
