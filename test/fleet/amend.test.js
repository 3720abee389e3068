import { expect, it } from 'vitest';
import { fleet } from '../support/fleet.js';
import { tasks } from '../support/sweep.js';

it('hands out no cell that is excluded or was given a verdict', async () => {
  const config = { arms: { a: {}, b: {} }, tasks: tasks(3), retries: 0 };
  const box = await fleet(config, '[ "$CELL" = t0/a/0 ] && exit 1; echo done');
  box.worker('w1');
  await box.coordinate('--tasks t0').exited;
  box.ok('amend l.jsonl --fail t0/a/0 --exclude-arm b --exclude-task t2 --reason broken');
  await box.complete();
  expect(box.launches().sort()).toEqual(['t0/a/0', 't0/b/0', 't1/a/0']);
});
