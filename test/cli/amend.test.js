import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT, sandbox } from '../support/command.js';
import { sweep, tasks } from '../support/sweep.js';

const fixture = (name) => readFileSync(join(ROOT, 'test/fixtures', name, 'ledger.jsonl'), 'utf8');

it('amends a sweep, and says so in a dry run, the audit and the run', () => {
  const box = sweep({ arms: { a: {}, b: {} }, tasks: tasks(2) });
  const { env } = box;
  box.ok('run sweep.json --ledger l.jsonl --tasks t0', { env });
  expect(box.run('amend l.jsonl --exclude-arm a').stderr).toContain('--reason');
  expect(box.ok('amend l.jsonl --exclude-arm a --fail t0/b/0 --reason wrong').stdout).toMatch(
    /^Amended: arm a is excluded; t0\/b\/0 counts as a failure\.\s+The baseline is now b\./,
  );
  expect(box.ok('run sweep.json --ledger l.jsonl --dry-run', { env }).stdout).toContain(
    '2 tasks × 1 arm × 1 seed = 2 cells, 1 done and 1 left',
  );
  expect(box.ok('audit l.jsonl').stdout).toContain('Amended: arm a is excluded: wrong');
  expect(box.ok('show l.jsonl t0/a/0').stdout).toContain('Amended: arm a is excluded: wrong');
});

// The fixture stands for what users have stored. If this fails, mend the code, and not the fixture.
it('still reads a stored ledger with amendments', () => {
  const box = sandbox();
  box.write('l.jsonl', fixture('amended'));
  expect(JSON.parse(box.ok('verify l.jsonl --format json').stdout).lacking).toEqual([]);
  expect(box.json().arms).toMatchObject([
    { arm: 'a', passed: 1, scored: 2, usd: 3 },
    { arm: 'b', passed: 1, scored: 2, usd: 3 },
  ]);
});

it('refuses the ledger of a loop', () => {
  const box = sandbox();
  // The last entry requires a feature that no version has.
  box.write('l.jsonl', fixture('every-event').replace(/.*\n$/, ''));
  expect(box.run('amend l.jsonl --exclude-task t0 --reason broken')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('improvement loop cannot be amended'),
  });
});
