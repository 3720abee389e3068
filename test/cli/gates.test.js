import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { report } from 'sweep-ledger';
import { describe, expect, it } from 'vitest';
import { BIN, ROOT, sandbox } from '../support/command.js';
import { seeded } from '../support/random.js';
import { planned, results } from '../support/results.js';
import { git, PATH, sweep, tasks } from '../support/sweep.js';

const [PASSES, FAILS] = ['1 '.repeat(12), '0 '.repeat(12)];

function gated(arms, flags, more = () => ({ usd: 1 })) {
  const box = sandbox();
  box.append(results(arms, more));
  const { status, stdout, stderr } = box.run(`l.jsonl --format json ${flags}`);
  return { status, stderr, gates: stdout && JSON.parse(stdout).gates, box };
}

describe('--gate', () => {
  it('better needs every comparison, or those of the arm that it names', () => {
    const arms = { a: FAILS, b: PASSES, c: FAILS };
    const { status, stderr, gates, box } = gated(arms, '--gate better');
    expect([status, stderr]).toEqual([
      4,
      'Gate better is not met: c against a: it is inconclusive, at 0.0 points\n',
    ]);
    expect(gates).toMatchObject([
      { arm: 'b', met: true, value: 1 },
      { arm: 'c', met: false },
    ]);
    expect(box.run('l.jsonl --gate better:b').status).toBe(0);
    expect(box.run('l.jsonl --gate better:a').stderr).toContain('there is no comparison to judge');
    for (const format of ['text', 'markdown', 'html']) {
      expect(box.run(`l.jsonl --gate better --format ${format}`)).toMatchObject({
        status: 4,
        stdout: expect.stringContaining('NOT MET'),
      });
    }
    expect(
      spawnSync(
        'sh',
        [
          '-c',
          `("$0" "$1" l.jsonl --gate better --format html; echo $? >code) | true`,
          process.execPath,
          BIN,
        ],
        { cwd: box.cwd },
      ).status,
    ).toBe(0);
    expect(box.read('code')).toBe('4\n');
  });

  it.each([
    ['1 cell is still to run', `Q ${PASSES}`],
    ['1 cell has no verdict', `? ${PASSES}`],
    ['only one of them ran 1 task', `. ${PASSES}`],
  ])('fails closed where %s, whatever --unscored says', (why, b) => {
    const { status, gates } = gated(
      { a: `0 ${FAILS}`, b },
      '--gate better --gate no-worse=0.9 --gate cost=9 --unscored fail',
    );
    expect(status).toBe(4);
    expect(gates.map(({ reason }) => reason)).toEqual(
      Array(3).fill(`coverage is incomplete: ${why}`),
    );
  });

  it('fails closed on planned cells that have not run, and on a lone arm', () => {
    const { box } = gated({ a: FAILS, b: PASSES }, '');
    box.append([{ id: 'plan', ...planned(['more'], ['a', 'b'], 1) }]);
    expect(box.run('l.jsonl --gate better').stderr).toContain('2 cells are still to run');
    expect(gated({ a: PASSES }, '--gate cost=2').status).toBe(4);
  });

  it('takes a sweep that was stopped as decided for complete', () => {
    const box = sweep(
      { arms: { a: {}, b: {} }, tasks: tasks(30) },
      '[ $REPLAY_ARM = b ] && echo done || echo no',
    );
    box.finish('--stop-when-decided');
    expect(box.run('l.jsonl --gate better').status).toBe(0);
  });

  it('no-worse wants enough tasks, and counts timeouts as failures', () => {
    const few = gated({ a: '1 1 1', b: '1 1 1' }, '--gate no-worse=0.1');
    expect(few.stderr).toContain('on 3 tasks, even equal results would show only');
    const many = '1 '.repeat(60);
    expect(gated({ a: many, b: many }, '--gate no-worse=0.1').status).toBe(0);
    expect(
      gated({ a: `${many}${PASSES}`, b: `${many}${'T '.repeat(12)}` }, '--gate no-worse=0.1')
        .status,
    ).toBe(4);
  });

  it('holds each ratio to its ceiling, which an unknown figure never meets', () => {
    const arms = { a: '1 1', b: '1 T' };
    const figures = ({ arm }) =>
      arm === 'a'
        ? { usd: 0.1, tokens: 100, wallSeconds: 0 }
        : { usd: 0.12, tokens: 121, wallSeconds: 1 };
    expect(
      gated(arms, '--gate cost=1.2 --gate tokens=1.2 --gate time=5', figures).gates,
    ).toMatchObject([
      { met: true, value: 1.2 },
      { met: false, value: 1.21 },
      { met: false, value: null },
    ]);
    const { status, stderr } = gated(arms, '--gate cost=9', ({ status }) =>
      status ? {} : { usd: 1 },
    );
    expect([status, stderr]).toEqual([
      4,
      expect.stringContaining('for want of full figures on 1 task'),
    ]);
  });

  it.each([
    ['--gate best', 'there is no gate "best"'],
    ['--gate cost', 'cost=RATIO'],
    ['--gate no-worse=5', 'such as 0.05'],
    ['--gate better:z', 'there is no arm "z"'],
    ['--gate better --project cost', 'does not apply'],
  ])('refuses %s', (flags, message) => {
    expect(gated({ a: '1', b: '1' }, flags)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(message),
    });
  });
});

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
      passed.t += Number(comparisons[0].interval[0] >= -0.05) / SWEEPS;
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
