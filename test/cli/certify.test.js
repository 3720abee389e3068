import { expect, it } from 'vitest';
import { holdout, loop, TASKS } from '../support/loop.js';

it('certifies a real gain on tasks that the loop never ran, and pays for it once', () => {
  const box = loop(
    { a: 'skill a t0 t1 $(seq -f h%g 0 9)' },
    {},
    { tasks: [...TASKS, ...holdout(6)] },
  );
  box.finish();
  expect(box.launches().join()).not.toMatch(/h\d/);
  for (let times = 0; times < 2; times++) {
    const { status, stdout } = box.certify('--format json');
    expect({ status, ...JSON.parse(stdout) }).toMatchObject({
      status: 0,
      candidate: 'g1-a',
      certified: true,
      trial: 1,
      resolved: 6,
      baselineResolved: 0,
      comparison: { p: 0.03125, difference: 1 },
    });
  }
  expect(box.launches().filter((cell) => cell.startsWith('h'))).toHaveLength(24);
  expect(box.rows()).toMatchObject([{ resolved: 2, tasks: 4, holdout: { certified: true } }]);
});
