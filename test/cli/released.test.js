// The two promises: released code keeps working, and stored data keeps opening. The fixtures stand
// for what users have stored, so if a test here fails, mend the code and not the fixture.
import { cpSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { BIN, ROOT, sandbox } from '../support/command.js';
import { digestOutput } from '../support/released.js';
import { PATH } from '../support/sweep.js';

const FIXTURES = join(ROOT, 'test/fixtures');
const outputs = JSON.parse(readFileSync(join(FIXTURES, 'released/outputs.json')));

it.concurrent.for(Object.keys(outputs))('gives the released bytes for replay %s', async (args) => {
  expect(await digestOutput(BIN, args)).toBe(outputs[args]);
});

it('resumes a sweep that the released version stored until it was killed, paying for no run again', () => {
  const box = sandbox();
  cpSync(join(FIXTURES, 'killed'), box.cwd, { recursive: true });
  mkdirSync(box.path('out'));
  const stored = box.read('ledger.jsonl');
  const logged = (name) => box.read(`out/${name}`).trim().split('\n').sort();

  const resume = 'run sweep.yaml --ledger ledger.jsonl --format json';
  const { stdout } = box.ok(resume, { env: { PATH, OUT: box.path('out') } });

  // Of its eight cells, six were graded, one was being graded, and one was cut off in its run.
  expect(logged('run')).toEqual(['two/rules/1']);
  expect(logged('graded')).toEqual(['two/plain/0', 'two/rules/1']);
  expect(JSON.parse(stdout).arms).toMatchObject([
    { arm: 'plain', scored: 4, passed: 2 },
    { arm: 'rules', scored: 4, passed: 4 },
  ]);
  expect(box.read('ledger.jsonl').startsWith(stored)).toBe(true);
  expect(box.ok('verify ledger.jsonl').stdout).toMatch(/^OK/);
});
