import { expect, it } from 'vitest';
import { parseLines } from '../support/command.js';
import { sweep, tasks } from '../support/sweep.js';

const FLAG = '--rollout r.jsonl';

it('writes the lines that a replay gives', () => {
  const box = sweep({ tasks: tasks(2) });
  box.finish(FLAG);
  expect(parseLines(box.read('r.jsonl'))).toHaveLength(2);
  expect(box.read('r.jsonl')).toBe(box.ok('l.jsonl --project rollout').stdout);
});

it('refuses a ledger as its file, and writes no file in a dry run', () => {
  const box = sweep();
  expect(box.go('--rollout l.jsonl')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('is a ledger'),
  });
  expect(box.go(`${FLAG} --dry-run`).status).toBe(0);
  expect([box.launches(), box.exists('r.jsonl')]).toEqual([[], false]);
});
