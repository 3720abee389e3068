import { expect, it } from 'vitest';
import {
  dashboardOf,
  emptyDashboard,
  foldDashboard,
} from '../../../../projections/dashboard/dashboard.js';

it("opens a block's first failure, or else its first run, and says which", () => {
  const state = emptyDashboard();
  let seq = 0;
  const add = (second, type, run, data) =>
    foldDashboard(state, {
      seq: seq++,
      ts: new Date(1000 * second).toISOString(),
      type,
      run,
      data,
    });
  // Short runs share blocks, since the last run takes up most of the chart.
  for (let index = 0; index <= 1200; index++) {
    const run = `r${index}`;
    add(index, 'run.started', run, { task: `t${index}`, arm: 'a', seed: 0 });
    add(index === 1200 ? 12_000 : index + 1, 'run.finished', run, { status: 'completed' });
    add(index + 1, 'verdict', run, { pass: index !== 3 && index !== 5 });
  }
  const { bars } = dashboardOf(state, { head: '', entries: seq }, {}).timeline;
  expect(bars.slice(0, 2).map(({ cell, label }) => [cell?.run, label])).toEqual([
    ['r3', '10 runs, of which 8 passed; opens t3/a/0'],
    ['r10', '10 runs, of which 10 passed; opens t10/a/0'],
  ]);
});
