import { expect, it } from 'vitest';
import { simulatedLoop } from '../../../support/simulated-loop.js';

it('makes only an accepted candidate a parent, and guards cost against that parent', () => {
  const passes = ['t0', 't1', 't2'];
  const loop = simulatedLoop(
    {
      dear: (generation) => (generation === 1 ? { passes, usd: 0.02 } : null),
      quiet: (generation) => (generation === 1 ? { passes, fires: false } : null),
      modest: (generation) => ({ passes: [`t${generation}`], usd: [0.012, 0.014][generation - 1] }),
    },
    { evolve: { generations: 2 } },
  );
  expect(loop.evolve().reason).toBe('finished');
  expect(loop.rows()).toMatchObject([
    { verdict: 'rejected-cost', resolved: 3 },
    { verdict: 'quarantined-inactive', resolved: 3 },
    { verdict: 'accepted', resolved: 1, cost: { ratio: 1.2 } },
    { verdict: 'accepted', parent: 'g1-modest', cost: { toBaseline: 1.4 } },
  ]);
});
