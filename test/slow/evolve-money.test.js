import { statSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { isCleanedUp } from '../support/killed-storing.js';
import { parseLines } from '../support/command.js';
import { holdout, loop, seat, TASKS } from '../support/loop.js';
import { seeded } from '../support/random.js';
import { cellOf, git, printJson, until } from '../support/sweep.js';

const PHASES = ['preflight', 'run', 'analysis', 'proposal', 'smoke', 'control'];
const JUDGE = {
  kind: 'command',
  json: true,
  reserveUsd: 0.004,
  run: printJson({ pass: true, usd: 0.002 }),
};
const judged = { defaults: { graders: [{ kind: 'answer', contains: 'done' }, JUDGE] } };

it('ends with the same staircase after SIGKILL at 25 seeded points, with nothing paid twice', async () => {
  const make = () =>
    loop(
      {
        a: '[ $REPLAY_SEED = 0 ] && touch skills/broken || rm skills/broken; skill a$G t$G',
        b: seat('skill b$G t$((3 - G)); ask 1 t1; ask 2 t2', { evaluations: 2 }),
        c: `if [ $G = 1 ]; then echo x >> README; else hook c '[ $REPLAY_TASK != t3 ] || exit 1'; fi`,
        d: 'skill d$G t0; [ $G = 1 ] && claim never || claim end',
      },
      { generations: 2, shots: 2, verify: '! ls skills/broken', analyst: seat('true') },
      { seeds: 2, preflight: true, budget: { usd: 100, usdPerRun: 0.1 } },
    );
  const [unbroken, box] = [make(), make()];
  box.configure({ repo: unbroken.repo });
  unbroken.finish();
  const random = seeded(2);
  const size = (each) => statSync(each.path('l.jsonl'), { throwIfNoEntry: false })?.size ?? 0;
  const launches = () =>
    PHASES.flatMap((phase) => box.logged(phase).map((cell) => `${phase} ${cell}`));
  const timesOf = (runKey) => launches().filter((each) => each === runKey).length;
  /** How often each run had been launched when the ledger first showed it as finished. */
  const finished = new Map();

  for (let kill = 0; kill < 25; kill++) {
    const point = size(box) + (random() * size(unbroken)) / 17;
    const earlier = box.scratch();
    const { child, exited } = box.begin();
    await until(() => size(box) >= point || child.exitCode !== null);
    await setTimeout(random() * 10);
    child.kill('SIGKILL');
    await exited;
    await until(() => isCleanedUp(box, earlier));
    const runs = box
      .lines('runs')
      .filter(({ status, phase }) => status === 'completed' && phase !== 'control');
    for (const runKey of runs.map((run) => `${run.phase} ${cellOf(run)}`)) {
      if (!finished.has(runKey)) finished.set(runKey, timesOf(runKey));
    }
  }
  box.finish();

  const staircase = (each) =>
    each.rows().map(({ activation, ...row }) => ({ ...row, fired: activation?.fired }));
  expect(staircase(box)).toEqual(staircase(unbroken));
  expect(new Set(Object.values(box.verdicts())).size).toBe(6);
  expect(new Set([...finished.keys()].map((runKey) => runKey.split(' ')[0])).size).toBe(5);
  expect([...finished].filter(([runKey, times]) => timesOf(runKey) > times)).toEqual([]);
  expect(box.data('orphan.reconciled').length).toBeGreaterThan(5);
  expect(launches().length).toBeLessThanOrEqual(box.data('run.started').length);
  expect(box.json('--project cost').complete).toBe(false);
  expect(box.ok('verify l.jsonl').stdout).toMatch(/^OK/);
}, 600_000);

it('reserves and books all spend by channel and phase, and stops at its one ceiling at every stage', () => {
  const box = loop(
    {
      a: seat(
        `hook a '[ $REPLAY_TASK != t3 ] || ! mkdir $OUT/once || exit 1'; seq -f h%g 0 5 > skills/a; echo t0 >> skills/a; ask 1 t1`,
        { evaluations: 1, usdPerShot: 0.06 },
      ),
    },
    { analyst: seat('true', { usdPerShot: 0.06 }) },
    { ...judged, preflight: true, tasks: [...TASKS, ...holdout(6)] },
  );
  const committed = () => box.json('--project cost').committedUsd;
  const within = (go, usd) => {
    box.configure({}, { budget: { usd, usdPerRun: 0.02 } });
    const { status, stderr } = go();
    expect(committed()).toBeLessThanOrEqual(usd);
    if (status !== 0) expect(stderr).toContain('raise budget.usd');
    return status;
  };
  for (const usd of [0.06, 0.1, 0.15, 0.21, 0.24]) expect(within(box.go, usd)).toBe(2);
  expect(within(box.go, 0.35)).toBe(0);
  expect(within(box.certify, 0.35)).toBe(2);
  expect(within(box.certify, 1)).toBe(0);

  const cells = ['baseline', 'evaluation', 'prefilter', 'candidate'].map(
    (name) => `search.${name}`,
  );
  expect(
    box
      .summary()
      .spend.map(({ phase, channel }) => `${phase} ${channel}`)
      .sort(),
  ).toEqual(
    [
      ...[...cells, 'holdout.baseline', 'holdout.candidate'].flatMap((phase) => [
        `${phase} agent`,
        `${phase} judge`,
      ]),
      ...[
        'search.preflight probe',
        'search.control probe',
        'search.control judge',
        'search.analysis analyst',
        'search.proposal driver',
      ],
    ].sort(),
  );
  const reserved = new Set();
  for (const { type, run, data } of box.entries()) {
    if (type === 'cost.reserved' && data.usd > 0) reserved.add(`${run} ${data.charge}`);
    if (type === 'cost.receipt') expect(reserved).toContain(`${run} ${data.charge}`);
  }
  const calls = parseLines(box.ok('export l.jsonl --to tangle-cost --out -').stdout);
  expect(new Set(calls.map(({ record }) => record.channel))).toEqual(
    new Set(['probe', 'agent', 'judge', 'analyst', 'driver']),
  );
}, 300_000);

it('evaluates for an optimiser: public tasks, in the space, once each, and within its limits', () => {
  const script =
    'ask 1 t1; skill a t1; ask 2 t1; ask 3 t1; touch outside; ask 4 t1; rm outside; ask 5 t2; ask 6 t2';
  const box = loop({ a: seat(script, { evaluations: 5 }) });
  box.finish();
  expect(parseLines(box.read('out/replies'))).toMatchObject([
    { task: 't1', status: 'completed', pass: false, usd: 0.01, checks: [{ pass: false }] },
    { pass: true, answer: 'done\nend of t1' },
    { pass: true },
    { error: expect.stringContaining('outside the change space') },
    { task: 't2', pass: false },
    { error: expect.stringContaining('may ask for 5') },
  ]);
  expect(box.logged('smoke').filter((cell) => cell.includes('trial-'))).toHaveLength(3);

  const poor = loop(
    { a: seat('ask 1 t1', { evaluations: 1 }) },
    {},
    { budget: { usd: 0.2, usdPerRun: 0.1 } },
  );
  poor.finish();
  expect(parseLines(poor.read('out/replies'))).toEqual([{ error: 'the budget allows no more' }]);
});

describe('earlier ledgers', () => {
  function earlier(config) {
    const box = loop({ a: 'skill a t1', b: 'skill b t2 t3' }, {}, config);
    box.finish();
    return box;
  }
  const after = (first, evolve, config) =>
    loop(
      { c: 'skill c t0', merger: seat('true', { merge: true }) },
      { repo: first.repo, ...evolve },
      config,
    );

  it('reuses a baseline whose identity matches, off the budget, and the winner once it is merged', () => {
    const budget = { usd: 0.12, usdPerRun: 0.02 };
    const first = earlier({ budget: { ...budget, usd: 1 } });
    const box = after(first, { baselineFrom: first.path('l.jsonl') }, { budget });
    box.finish();
    expect(box.launches().join()).not.toContain('baseline');
    expect(box.rows()).toMatchObject([
      { verdict: 'accepted', parentResolved: 0, cost: { ratio: 1 } },
    ]);
    expect(box.ok('show l.jsonl t1/baseline/0 --raw').stdout).toContain('end of t1');

    git(first.repo, 'pull', '-q', '--ff-only', first.path('l.jsonl.bundle'), 'g1-b');
    const next = after(first, { baselineFrom: first.path('l.jsonl') }, { budget });
    next.finish();
    expect(next.launches().join()).not.toContain('baseline');
    expect(next.rows()).toMatchObject([{ resolved: 3, parentResolved: 2 }]);
  });

  it('names what differs in a baseline that does not match', () => {
    const first = earlier();
    for (const [config, message] of [
      [{ env: { KNOB: '1' } }, 'differs in env.KNOB'],
      [{ timeout: 9 }, 'task t0 differs in timeout'],
      [{ seeds: 2 }, 'no result for t0/baseline/1'],
      [{ defaults: { graders: [{ kind: 'answer', contains: 'end' }] } }, 'other graders scored'],
    ]) {
      const box = after(first, { baselineFrom: first.path('l.jsonl') }, config);
      expect(box.go()).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
      expect(box.launches()).toEqual([]);
    }
    const other = loop(
      { c: 'true' },
      { baselineFrom: first.path('l.jsonl') },
      {},
      { README: 'Another.' },
    );
    expect(other.go().stderr).toContain('differs in candidate');
  });

  it('seeds the frontier, unless that would show a private task', () => {
    const first = earlier();
    const box = after(first, { seedFrom: first.path('l.jsonl') });
    box.finish();
    expect(box.summary().generations).toMatchObject([
      {
        parent: 'baseline',
        frontier: [expect.stringMatching(/^g1-a@/), expect.stringMatching(/^g1-b@/)],
      },
    ]);
    expect(box.prompt(1, 'merger')).toMatch(
      /is a merge[^]*resolves: t1\.[^]*skills\/a[^]*resolves: t2\./,
    );
    const leaky = after(first, { seedFrom: first.path('l.jsonl'), public: 1 });
    expect(leaky.go()).toMatchObject({ status: 1, stderr: expect.stringContaining('hidden here') });
  });
});

it("holds a premise's judge to the ceiling, and knows the cost of one that fails a run", () => {
  const run = `echo '{"type":"replay.usage","usd":0.4}'; exit 1`;
  const graders = [{ kind: 'command', run, reserveUsd: 0.4 }];
  const tasks = TASKS.map((task) => ({
    ...task,
    graders: [{ ...graders[0], run: `${run} # ${task.id}` }],
  }));
  const box = loop({ a: 'true' }, {}, { tasks, guards: {}, budget: { usd: 1, usdPerRun: 0.5 } });
  expect(box.go().status).toBe(2);
  expect(box.summary().spend).toMatchObject([{ phase: 'premises', usd: 0.8, complete: true }]);
});
