// Seeded rounds of the improvement loop in which no candidate helps. VERBOSE=1 prints the rate.
import { expect, it } from 'vitest';
import { staircase } from '../../projections/evolve/staircase.js';
import { seeded } from '../support/random.js';

it('often accepts one of four useless candidates', () => {
  const ROUNDS = 2000;
  const random = seeded(7);
  const rounds = Array.from({ length: ROUNDS }, () => {
    const projection = staircase();
    const state = projection.init();
    for (let task = 0; task < 6; task++) {
      const chance = random();
      for (let cell = 0; cell < 10; cell++) {
        const fold = (type, data) => projection.fold(state, { type, run: `${task}.${cell}`, data });
        fold('run.started', { task: `t${task}`, arm: `arm${cell >> 1}`, seed: cell % 2 });
        fold('cost.receipt', { usd: 1 });
        fold('run.finished', { status: 'completed' });
        fold('verdict', { pass: random() < chance });
      }
    }
    return projection.result(state);
  });
  const accepted = rounds.filter((rows) => rows.some(({ winner }) => winner)).length / ROUNDS;
  if (process.env.VERBOSE) console.log({ accepted });
  expect(accepted).toBeGreaterThan(0.55);
  expect(accepted).toBeLessThan(0.7);
});
