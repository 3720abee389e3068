import tQuantile from '@stdlib/stats-base-dists-t-quantile';
import { expect, it } from 'vitest';
import { report } from 'sweep-ledger';
import { seeded } from '../support/random.js';

// The arm gains a little on most tasks, and a rare loss makes it worse by just over the margin.
it.each([20, 50, 150])(
  'no-worse lets through at most 5% of arms that are worse, on %i tasks, where the t bound lets more',
  (count) => {
    const [random, SWEEPS] = [seeded(count), 1000];
    const passed = { gate: 0, t: 0 };
    for (let index = 0; index < SWEEPS; index++) {
      const projection = report({ gate: ['no-worse=0.05'] });
      const state = projection.init();
      for (let task = 0; task < count; task++) {
        const chances = random() < 0.07 ? [1, 0] : [0.97, 0.99];
        for (let cell = 0; cell < 6; cell++) {
          const [run, arm] = [`${task}.${cell}`, cell % 2];
          projection.fold(state, {
            type: 'run.started',
            run,
            data: { task: `t${task}`, arm: 'ab'[arm], seed: cell >> 1 },
          });
          projection.fold(state, { type: 'run.finished', run, data: { status: 'completed' } });
          projection.fold(state, { type: 'verdict', run, data: { pass: random() < chances[arm] } });
        }
      }
      const { gates, comparisons } = projection.result(state, { head: '', entries: 0 });
      passed.gate += Number(gates[0].met) / SWEEPS;
      const { difference, standardError, interval } = comparisons[0];
      const halfWidth = tQuantile(0.975, count - 1) * standardError;
      passed.t += Number((halfWidth ? difference - halfWidth : interval[0]) >= -0.05) / SWEEPS;
    }
    if (process.env.VERBOSE) console.log(count, passed);
    expect(passed.gate).toBeLessThanOrEqual(0.05);
    expect(passed.t).toBeGreaterThan(passed.gate);
  },
);
