// Made-up files that the manual's examples take for granted.
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { afterAll } from 'vitest';
import { ROOT, SAMPLE } from './command.js';
import { history } from './history.js';

let finishedSweep;
afterAll(() => finishedSweep && rmSync(finishedSweep, { recursive: true }));

/** The sweep takes seconds, so it is run once for all pages. */
function copyFinishedSweep(box, env) {
  if (!box.exists('sweep.yaml')) box.ok('init .');
  if (!finishedSweep) {
    finishedSweep = mkdtempSync(join(tmpdir(), 'replay-test-'));
    box.ok(['run', 'sweep.yaml', '--ledger', join(finishedSweep, 'ledger.jsonl')], { env });
  }
  cpSync(finishedSweep, box.cwd, { recursive: true });
}

function makeRepository(box) {
  const repo = history(box, '.');
  repo.commit('Start', {
    'package.json': JSON.stringify({ type: 'module', scripts: { test: 'node --test' } }),
    'CLAUDE.md': 'Run the tests.\n',
    'double.js': 'export default (n) => n;\n',
  });
  repo.commit('Make double multiply its argument by two', {
    'double.js': 'export default (n) => n * 2;\n',
    'test/double.test.js': `import assert from 'node:assert';
      import { test } from 'node:test';
      import double from '../double.js';
      test('doubles', () => assert.equal(double(1), 2));`,
  });
}

function writeSkill(box) {
  const evals = [{ id: 1, prompt: 'Fill in the form.', expectations: ['It names each field.'] }];
  box.write(
    'skills/pdf/SKILL.md',
    '---\nname: pdf\ndescription: Fills in forms.\n---\nBe exact.\n',
  );
  box.write('skills/pdf/evals/evals.json', JSON.stringify({ skill_name: 'pdf', evals }));
}

const SAMPLE_PATH = relative(ROOT, SAMPLE);
const copyOfSample = (name) => (box) => box.write(name, readFileSync(SAMPLE));

/** Each is made when a block first has its `words`, which by default are its path. */
const FILES = [
  { path: '.git', words: '--from-git .', make: makeRepository },
  { path: 'sweep.yaml', make: (box) => box.ok('init .') },
  { path: 'ledger.jsonl', make: copyFinishedSweep },
  { path: 'monday.jsonl', make: copyOfSample('monday.jsonl') },
  { path: 'tuesday.jsonl', make: copyOfSample('tuesday.jsonl') },
  {
    path: 'results.csv',
    make: (box) => box.write('results.csv', 'task,arm,pass\nparser,old,0\nparser,new,1\n'),
  },
  { path: 'skills/pdf', make: writeSkill },
  { path: SAMPLE_PATH, make: copyOfSample(SAMPLE_PATH) },
  {
    path: 'examples',
    words: 'examples/',
    make: (box) =>
      cpSync(join(ROOT, 'examples'), box.path('examples'), {
        recursive: true,
        filter: (path) => !path.endsWith('/ledgers'),
      }),
  },
];

export function provideFiles(box, commands, env) {
  // Such a block writes its own sweep file.
  if (commands.startsWith('replay init . ')) return;
  for (const { path, words = path, make } of FILES) {
    if (commands.includes(` ${words}`) && !box.exists(path)) make(box, env);
  }
}
