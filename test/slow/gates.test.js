import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import tQuantile from '@stdlib/stats-base-dists-t-quantile';
import { expect, it } from 'vitest';
import { report } from 'sweep-ledger';
import { BIN, ROOT, sandbox } from '../support/command.js';
import { seeded } from '../support/random.js';
import { git, PATH } from '../support/sweep.js';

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

it("the pull-request example pays only for the proposed arm, unless the main branch's ledger is of other rules", () => {
  const box = sandbox();
  const filter = (path) => !/\/ledgers$|main-rules/.test(path);
  for (const name of ['sweep', 'pull-request']) {
    cpSync(join(ROOT, 'examples', name), box.path(name), { recursive: true, filter });
  }
  chmodSync(box.write('bin/replay', `#!/bin/sh\nexec node "${BIN}" "$@"\n`), 0o755);
  box.write(
    'pull-request/sweep.yaml',
    box.read('pull-request/sweep.yaml').replace('seeds: 3', 'seeds: 2'),
  );
  const gate = (base) =>
    spawnSync('sh', ['pull-request/gate.sh', base], {
      cwd: box.cwd,
      env: { PATH: `${box.path('bin')}:${PATH}` },
      encoding: 'utf8',
    });
  const commit = (rules) => {
    box.write('pull-request/rules.md', rules);
    git(box.cwd, 'add', 'pull-request/rules.md');
    git(box.cwd, 'commit', '-m', rules);
    return git(box.cwd, 'rev-parse', 'HEAD');
  };
  git(box.cwd, 'init', '-b', 'main');
  const first = commit('Be brief.');
  expect(gate('main').status).toBe(0);

  const second = commit('Always run the code.');
  const better = gate(first);
  expect(better.stderr).toContain('16 of 32 cells to run');
  expect([better.status, better.stdout]).toEqual([
    0,
    expect.stringMatching(/no-worse=0.5 \| proposed against main \| met/),
  ]);
  expect(gate(first).stderr).not.toContain('cells to run');

  commit('Guess.');
  const worse = gate(second);
  expect(worse.stderr).toMatch(/arm main: instructions changed[^]*32 of 32 cells to run/);
  expect(worse.status).toBe(4);
  expect(
    readdirSync(box.path('pull-request/ledgers')).filter((name) => name.endsWith('.jsonl')),
  ).toHaveLength(3);
});
