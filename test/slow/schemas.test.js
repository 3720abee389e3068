import { createRequire } from 'node:module';
import Ajv from 'ajv';
import { expect, it } from 'vitest';
import { JSON_SCHEMAS } from '../../src/json-schemas.js';
import { sweep } from '../support/sweep.js';

const published = (name) => createRequire(import.meta.url)(`sweep-ledger/schemas/${name}.json`);
const fitsSweep = new Ajv({ strict: false }).compile(published('sweep'));

it.each(['sweep', 'loop', 'entry'])(
  'the package holds the %s schema that the source generates',
  (name) => {
    expect(published(name)).toEqual(JSON_SCHEMAS[name]);
  },
);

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
  [false, { agent: 'no-such-agent' }],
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
