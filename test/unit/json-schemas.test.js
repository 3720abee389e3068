import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { JSON_SCHEMAS } from '../../src/json-schemas.js';
import { parseLines, ROOT, SAMPLE } from '../support/command.js';

const [fitsSweep, fitsLoop, fitsEntry] = ['sweep', 'loop', 'entry'].map((name) =>
  new Ajv({ strict: false }).compile(JSON_SCHEMAS[name]),
);
const read = (path) => readFileSync(join(ROOT, path), 'utf8');

it('accepts every example file', () => {
  const files = readdirSync(join(ROOT, 'examples'), { recursive: true }).filter((name) =>
    name.endsWith('.yaml'),
  );
  expect(files.length).toBeGreaterThan(5);
  for (const name of files) {
    const value = parse(read(`examples/${name}`), { merge: true });
    const fits = value.evolve ? fitsLoop : fitsSweep;
    expect(fits(value) || fits.errors, name).toBe(true);
  }
});

it("accepts a ledger's entries and unknown ones, and no others", () => {
  const entries = parseLines(
    readFileSync(SAMPLE, 'utf8') + read('test/fixtures/every-event/ledger.jsonl'),
  );
  expect(entries.filter((entry) => !fitsEntry(entry))).toEqual([]);
  const verdict = entries.find(({ type }) => type === 'verdict');
  const changes = [
    { type: 'later.event', data: {} },
    { data: { pass: true, later: 1 } },
    { data: { pass: 1 } },
    { hash: 'x' },
  ];
  expect(changes.map((change) => fitsEntry({ ...verdict, ...change }))).toEqual([
    true,
    true,
    false,
    false,
  ]);
});
