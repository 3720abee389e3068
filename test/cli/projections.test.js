import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parseLines, ROOT, SAMPLE, sandbox } from '../support/command.js';
import { event, finished, planned, results, started } from '../support/results.js';

function given(events) {
  const box = sandbox();
  box.append(events);
  return box;
}

const ran = (run, task, status, { start, ...end } = {}) => [
  started(run, task, 'a', start),
  finished(run, status, end),
];

describe('checkpoint', () => {
  it('has done only the cells that resuming would not run again', () => {
    const statuses = ['completed', 'timeout', 'capped', 'quota', 'dead', 'error', 'interrupted'];
    const checkpoint = given([
      planned([...statuses, 'orphan', 'flying', 'untouched'], ['a'], 1),
      ...statuses.flatMap((status) => ran(status, status, status)),
      started('orphan', 'orphan', 'a'),
      event('orphan.reconciled', 'orphan'),
      started('flying', 'flying', 'a'),
      ...ran('probe', 'hello', 'completed', { start: { phase: 'preflight' } }),
    ]).json('--project checkpoint');
    expect(checkpoint).toMatchObject({ planned: 10, done: 3, pending: 6, inFlight: 1 });
    expect(
      checkpoint.cells.filter(({ state }) => state === 'done').map(({ task }) => task),
    ).toEqual(statuses.slice(0, 3));
  });

  it('counts a cell by its highest attempt, and a run by its first terminal entry', () => {
    const box = given([
      started('first', 't', 'a', { attempt: 1 }),
      event('orphan.reconciled', 'first'),
      ...ran('second', 't', 'quota', { start: { attempt: 2 } }),
      finished('first', 'completed'),
      event('verdict', 'first', { pass: true }),
    ]);
    expect(box.json('--project checkpoint').cells).toMatchObject([
      { state: 'pending', run: 'second', runs: 2 },
    ]);
    expect(box.lines('runs')[0]).toMatchObject({ status: 'interrupted', pass: null });
  });
});

describe('dead-route', () => {
  const after = (...steps) =>
    given(
      steps.flatMap((step, index) =>
        typeof step === 'string' ? ran(`r${index}`, `t${index}`, step) : step,
      ),
    ).json('--project dead-route').routes[0];

  it.each([
    [['dead'], 1, false],
    [['dead', 'error'], 2, true],
    [['dead', 'completed', 'dead'], 1, false],
    [['dead', 'timeout', 'interrupted', 'dead'], 2, true],
    [['quota'], 0, true],
    [['quota', 'completed'], 0, false],
    [[planned([], ['a'], 1, { failFast: 3 }), 'dead', 'dead'], 2, false],
    [['dead', ran('s', 's', 'error', { cause: 'setup' })], 1, false],
    [['dead', 'dead', event('route.reopened', null, { route: 'a' })], 0, false],
  ])('history %#', (steps, streak, blocked) => {
    expect(after(...steps)).toMatchObject({
      streak,
      blocked,
      reason: blocked ? expect.any(String) : null,
    });
  });

  it('stays blocked when a run that was already under way finishes', () => {
    const refusal = [
      started('late', 'u', 'a'),
      event('quota.error', 'late', { message: 'weekly limit' }),
    ];
    expect(
      after(started('early', 't', 'a'), refusal, finished('early', 'completed')),
    ).toMatchObject({ blocked: true, reason: 'quota: weekly limit' });
  });

  it('keeps routes apart', () => {
    const on = (route, run, status) => ran(run, run, status, { start: { route } });
    const { routes } = given([
      ...on('x', 'r1', 'dead'),
      ...on('y', 'r2', 'completed'),
      ...on('x', 'r3', 'dead'),
    ]).json('--project dead-route');
    expect(routes.map(({ route, blocked }) => [route, blocked])).toEqual([
      ['x', true],
      ['y', false],
    ]);
  });
});

describe('cost', () => {
  it('counts every run, the last receipt of each charge, and an unknown charge as its reservation', () => {
    const cost = given([
      ...ran('r1', 't', 'quota'),
      event('cost.receipt', 'r1', { usd: 9 }),
      event('cost.receipt', 'r1', { usd: 0.1, tokens: { input: 1, output: 2 } }),
      ...ran('r2', 't', 'completed'),
      event('cost.receipt', 'r2', { usd: 0.2 }),
      event('cost.receipt', 'r2', { phase: 'grade', usd: 0.4 }),
      started('r3', 't', 'b'),
      event('cost.reserved', 'r3', { usd: 5 }),
    ]).json('--project cost');
    expect(cost).toMatchObject({
      usd: 0.7,
      complete: false,
      committedUsd: 5.7,
      tokens: { total: 3, cacheRead: null },
      tokensComplete: false,
      byArm: [
        { arm: 'a', usd: 0.7, complete: true },
        { arm: 'b', usd: null, complete: false },
      ],
      byRoute: [{ route: 'a' }, { route: 'b' }],
      byPhase: [
        { phase: 'run', usd: 0.3 },
        { phase: 'grade', usd: 0.4, complete: true },
      ],
    });
  });

  it('gives no parts of tokens that would not add up to their total', () => {
    const box = given(
      results({ a: '1 0' }, ({ pass }) => ({ tokens: pass ? 1000 : { input: 10, output: 5 } })),
    );
    expect(box.json('--project cost').tokens).toMatchObject({
      input: null,
      output: null,
      total: 1015,
    });
  });

  it('is unknown, not 0, when nobody recorded it, and a lower bound when some did', () => {
    const box = given(results({ a: '1 0' }));
    expect(box.json('--project cost')).toMatchObject({ usd: null, complete: false });
    box.append([{ id: 'paid', task: 'x', arm: 'a', pass: true, usd: 2 }]);
    expect(box.ok('l.jsonl --project cost').stdout).toMatch(/^Spent at least \$2\.00/);
  });
});

describe('scorings', () => {
  it('default to the newest finished one, and leave the earlier ones as they were', () => {
    const box = given([...ran('r', 't', 'completed'), event('verdict', 'r', { pass: false })]);
    const before = box.json();
    box.append([
      event('scoring.started', null, { scoring: 'fixed' }),
      event('verdict', 'r', { scoring: 'fixed', pass: true }),
    ]);
    expect(box.json().scoring).toBe('original');
    box.append([
      event('scoring.finished', null, { scoring: 'fixed' }),
      ...results({ a: '1' }),
      ...ran('raw', 'u', 'completed'),
      event('verdict', 'raw', { pass: true }),
    ]);
    expect(box.json()).toMatchObject({ scoring: 'fixed', arms: [{ passed: 3 }] });
    expect(box.json('--scoring original').arms[0]).toMatchObject({
      passed: 0,
      passRate: before.arms[0].passRate,
    });
  });
});

describe('tags', () => {
  const tags = ({ task }) => ({
    tags: task === 't8' ? [] : task < 't6' ? ['level=easy', 'io'] : ['level=hard'],
  });
  const lines = results({ a: '0 0 0 0 0 0 1 1 1', b: '1 1 1 1 1 1 1 1 0' }, tags);

  it('select tasks with --where', () => {
    const box = given(lines);
    const tasks = (where) => box.json(where).comparisons[0].tasks;
    expect(
      ['--where io', '--where !io', '--where level=hard', '--where level!=hard --where !io'].map(
        tasks,
      ),
    ).toEqual([6, 3, 2, 1]);
    expect(box.json('--where io').comparisons[0].conclusion).toBe('better');
    expect(box.json('--project checkpoint --where io').planned).toBe(12);
  });

  it('group tasks with --by, under one correction for all the groups', () => {
    const box = given(lines);
    expect(box.json('--by level').groups).toMatchObject([
      {
        group: 'level=easy',
        comparisons: [{ tasks: 6, p: 1 / 32, pAdjusted: 3 / 32, conclusion: 'inconclusive' }],
      },
      { group: 'level=hard', arms: [{ passRate: 1 }, { passRate: 1 }] },
      { group: 'no level', comparisons: [{ difference: -1 }] },
    ]);
    expect(
      box.json('--project cost --by tag').groups.map(({ group, runs }) => [group, runs]),
    ).toEqual([
      ['io', 12],
      ['level=easy', 12],
      ['level=hard', 4],
      ['no tag', 2],
    ]);
  });
});

it.each([
  ['--where kind=bugfx', /no task has the tag.*\n.*kind=bugfix/],
  ['--where kind=bugfix --where kind=feature', /no task meets/],
  ['--by colour', /no task has the tag/],
  ['--baseline vanila', /no arm "vanila".*\n.*vanilla/],
  ['--scoring new', /no scoring "new".*\n.*original/],
  ['--project reprot', /no projection "reprot".*\n.*report/],
  ['--project cost --baseline rules', /--baseline does not apply/],
  ['--project rollout --format csv', /no csv format/],
  ['--until -1', /whole number/],
  ['--formt json', /Did you mean --format/],
  ['extra', /one ledger or a command/],
])('%s is refused, with what would be right', (flags, message) => {
  const { status, stdout, stderr } = sandbox().run([SAMPLE, ...flags.split(' ')]);
  expect([status, stdout]).toEqual([1, '']);
  expect(stderr).toMatch(message);
});

describe("a user's own projection", () => {
  function own(source, flags = '') {
    const box = given(results({ a: '1 0 1' }));
    box.write('mine.mjs', source);
    return box.run(`l.jsonl --project ./mine.mjs ${flags}`);
  }

  it('sees only the types that it names', () => {
    const { stdout } = own(
      "export default { reads: ['verdict'], init: () => new Map(), fold: (seen, { type }) => seen.set(type, (seen.get(type) ?? 0) + 1) }",
    );
    expect(JSON.parse(stdout)).toEqual({ verdict: 3 });
  });

  it('may emit rows, as JSON Lines or CSV', () => {
    const source =
      "export default { reads: ['verdict'], init: () => 0, fold: (n, { data }, emit) => (emit({ n, ...data }), n + 1) }";
    expect(parseLines(own(source).stdout).at(-1)).toEqual({ n: 2, pass: true });
    expect(own(source, '--format csv').stdout).toBe('n,pass\n0,true\n1,false\n2,true\n');
  });

  it('has each row printed as it was when emitted, and nothing printed for none', () => {
    const emitting = (type) =>
      `export default { reads: ['${type}'], init: () => new Set(), fold: (seen, { seq }, emit) => (emit({ seen: seen.add(BigInt(seq)) }), seen) }`;
    expect(parseLines(own(emitting('verdict')).stdout)[0]).toEqual({ seen: ['2'] });
    expect(own(emitting('nothing')).stdout).toBe('');
  });

  it("may be a function of the command's options", () => {
    expect(
      own(
        'export default ({ baseline }) => ({ reads: [], init: () => baseline, fold: (state) => state })',
        '--baseline a',
      ).stdout,
    ).toBe('"a"\n');
  });

  it.each([
    ['export default {', /cannot load/],
    [
      'export default { reads: [], init: () => ({}), fold: (s) => s, result: (s) => (s.me = s) }',
      /in result: .*circular/,
    ],
    ['export default { fold() {} }', /which event types/],
    ["export default { reads: ['verdict'], init: () => 0 }", /fold must be a function/],
    [
      "export default { reads: ['verdict'], init: () => 0, fold() {} }",
      /must return the next state/,
    ],
    ["export default { reads: ['verdict'], init: () => 0, fold: async () => 1 }", /async/],
    [
      "export default { reads: ['verdict'], init: () => 0,\nfold: (n, e) => e.no.such }",
      /at entry 2: .*\(mine\.mjs:2\)/,
    ],
  ])('is told what is wrong with it: %s', (source, message) => {
    const { status, stderr } = own(source);
    expect(status).toBe(1);
    expect(stderr).toMatch(message);
  });

  it('in examples/ works', () => {
    const { stdout } = sandbox().ok([SAMPLE, '--project', join(ROOT, 'examples/slowest-tasks.js')]);
    const seconds = JSON.parse(stdout).map((row) => row.seconds);
    expect(seconds).toHaveLength(5);
    expect(seconds).toEqual(seconds.toSorted((a, b) => b - a));
  });
});
