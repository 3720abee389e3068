import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import Ajv from 'ajv';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { parseLines, ROOT, SAMPLE } from '../support/command.js';
import { sweep } from '../support/sweep.js';

const require = createRequire(import.meta.url);
const checker = (name) =>
  new Ajv({ strict: false }).compile(require(`sweep-ledger/schemas/${name}.json`));
const [fitsSweep, fitsLoop, fitsEntry] = ['sweep', 'loop', 'entry'].map(checker);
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

it.for([
  [true, { timeout: '1h 30m', preflight: 'no', seeds: '3', 'x-notes': [1], $schema: 'x' }],
  [
    true,
    {
      arms: { a: null, b: { instructions: { text: 'Hi.' }, rounds: 2, env: { A: 1.1, B: null } } },
    },
  ],
  [
    true,
    {
      defaults: { setup: ['true'], tags: 7, graders: { kind: 'command', run: 'true', wrap: null } },
    },
  ],
  [true, { budget: null, agent: 'claude' }],
  [false, { seed: 3 }],
  [false, { seeds: 0 }],
  [false, { seeds: 'many' }],
  [false, { agent: 'gemini' }],
  [false, { arms: { a: { instruction: 'x' } } }],
  [false, { tasks: [{ prompt: 'No id.' }] }],
  [false, { defaults: { graders: [{ kind: 'command' }] } }],
  [false, { defaults: { graders: [{ kind: 'answer', contain: 'x' }] } }],
])('says %s of %j, as the command does', ([isValid, config]) => {
  const box = sweep(config);
  expect([fitsSweep(JSON.parse(box.read('sweep.json'))), box.go('--dry-run').status === 0]).toEqual(
    [isValid, isValid],
  );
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
