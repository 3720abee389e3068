import { expect, it } from 'vitest';
import { simulatedLoop } from '../../../support/simulated-loop.js';

it('can ask the smoke run to pass, and takes the cheapest public task that the parent passes', () => {
  const loop = simulatedLoop(
    { a: { passes: ['t0'], fails: ['t2'] } },
    { evolve: { smoke: { mustPass: true } }, passes: ['t2'] },
  );
  expect(loop.evolve().reason).toBe('finished');
  expect(loop.rows()).toMatchObject([
    { verdict: 'rejected-prefilter', reason: 'smoke: on t2, it did not pass' },
  ]);
});
