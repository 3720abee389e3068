// What graders print is evidence like any other.
import { rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { jsonLines } from '../support/command.js';
import { sweep, tasks } from '../support/sweep.js';

const KEY = 'a-secret-value-of-some-length';
const numbers = Array.from({ length: 3000 }, (_, index) => `${index + 1}\n`).join('');

function graded(exit) {
  const graders = [
    { kind: 'command', name: 'short', run: 'echo brief' },
    { kind: 'command', name: 'long', run: `echo "FAILED $API_KEY"; seq 3000; exit ${exit}` },
  ];
  const box = sweep({ tasks: tasks(1, { graders }) });
  box.go('', { API_KEY: KEY });
  return { ...box, output: (ledger) => box.ok(`show ${ledger} t0/a/0 --grader-output`).stdout };
}

it.for([
  ['a verdict', 1],
  ['no verdict', 125],
])('keeps the whole output behind %s, for show, verify and a merge', ([, exit]) => {
  const box = graded(exit);
  const whole = box.output('l.jsonl');
  expect(whole).toMatch(/^==> short <==\nbrief\n==> long <==\nFAILED \S+/);
  expect([whole.endsWith(numbers), whole.includes(KEY)]).toEqual([true, false]);
  expect(box.ok('show l.jsonl t0/a/0').stdout).toContain('--grader-output');

  box.ok('import l.jsonl --into merged.jsonl');
  box.ok('verify merged.jsonl');
  expect(box.output('merged.jsonl')).toBe(whole);

  const [, { blob }] = JSON.parse(box.ok('show l.jsonl t0/a/0 --format json').stdout).graderOutputs;
  rmSync(box.path(`l.jsonl.blobs/${blob}.gz`));
  expect(box.run('verify l.jsonl').status).toBe(3);
  expect(box.run('show l.jsonl t0/a/0 --grader-output').status).toBe(3);
  expect(box.ok('import l.jsonl --into third.jsonl').stderr).toContain('1 blob is missing');
  box.ok('verify third.jsonl');
});

it('keeps it through a rescore and an amendment, and copies it with a verdict that came later', () => {
  const box = graded('$(cat $OUT/exit || echo 125)');
  box.ok('import l.jsonl --into merged.jsonl');
  box.configure({ tasks: tasks(1, { graders: [{ kind: 'command', run: 'seq 3000' }] }) });
  for (let times = 0; times < 2; times++) box.ok('rescore l.jsonl sweep.json', { env: box.env });
  box.ok('import l.jsonl --into merged.jsonl');
  box.ok('verify merged.jsonl');
  box.ok('amend l.jsonl --fail t0/a/0 --reason wrong');
  expect([box.output('l.jsonl'), box.output('merged.jsonl')]).toEqual([numbers, numbers]);
});

it('refuses an appended verdict that names a blob', () => {
  const box = graded(0);
  const graderOutputs = [{ grader: 'g', bytes: 1, blob: 'a'.repeat(64) }];
  const event = {
    type: 'verdict',
    run: box.runs()[0].run,
    data: { scoring: 'x', pass: true, graderOutputs },
  };
  const { status, stdout, stderr } = box.run('append l.jsonl', { input: jsonLines([event]) });
  expect([status, stdout + stderr]).toEqual([1, expect.stringContaining('append cannot store')]);
});
