// All results here are made up.
import { describe, expect, it } from 'vitest';
import {
  dashboardOf,
  emptyDashboard,
  foldDashboard,
} from '../../../projections/dashboard/dashboard.js';
import { taskListsOf } from '../../../projections/dashboard/task-lists.js';
import { failures } from '../../../projections/failures.js';
import { amendLedger } from '../../../src/record/amend.js';
import { toMarkdown } from '../../../src/ui/text/markdown.js';
import { view } from '../../../src/ui/views/failures.js';
import { view as reportView } from '../../../src/ui/views/report.js';
import { event, finished, planned, results, started } from '../../support/results.js';
import { errorOf, fold, ledgerWith, textOf } from '../../support/source.js';

const check = (name, pass = false) => ({ name, pass });

/** The events of a run on task `task`. It passes unless some checks have `failed`. */
function run(task, arm, { failed = [], files = 1, answer, seed = 0, id, start, ...end } = {}) {
  id ??= `${task}.${arm}.${seed}`;
  const { status = 'completed', taints } = end;
  const checks = [...failed.map((name) => check(name)), check('builds', true)];
  return [
    started(id, task, arm, { seed, ...start }),
    finished(id, status, { answer, measures: { filesChanged: files }, ...end }),
    ...(status === 'completed' && !taints
      ? [event('verdict', id, { pass: failed.length === 0, checks })]
      : []),
  ];
}

/** Each pair is what the arms `old` and `new` did on one task. */
const pairs = (...rows) =>
  rows.flatMap(([old, changed], index) => [
    ...run(`t${index}`, 'old', old),
    ...run(`t${index}`, 'new', changed),
  ]);
const times = (count, row) => Array(count).fill(row);
const PASSES = {};
const failuresIn = (events, options) => fold(failures(options), events);
const labelsIn = (events, options) => failuresIn(events, options).causes.map(({ label }) => label);
const countsIn = (events, options) =>
  Object.fromEntries(
    failuresIn(events, options).causes.map(({ kind, arms }) => [
      kind,
      arms.map(({ cells }) => cells),
    ]),
  );
const checked = (task, sets) =>
  event('premises.checked', null, {
    key: 'k',
    task,
    tests: [{ failToPass: [], passToPass: [], flaky: [], failing: [], ...sets }],
  });

describe('the ranking', () => {
  it('puts what sets the arms apart before what they share', () => {
    const shared = { failed: ['hard'] };
    const events = pairs(...times(5, [shared, shared]), [PASSES, { failed: ['style'] }]);
    expect(labelsIn(events)).toEqual(['failed "style"', 'failed "hard"']);
  });

  it("puts the losing arm's causes before a larger one of the winner", () => {
    const events = pairs(
      ...times(3, [{ failed: ['a'] }, PASSES]),
      ...times(2, [PASSES, { failed: ['b'] }]),
      ...times(2, [PASSES, { status: 'timeout' }]),
    );
    expect(labelsIn(events)).toEqual(['timed out', 'failed "b"', 'failed "a"']);
  });

  it('puts a check that fails in every failed run after the reasons for that', () => {
    const events = pairs(
      ...times(3, [PASSES, { failed: ['works'], files: 0 }]),
      ...times(2, [PASSES, { failed: ['works', 'dates'] }]),
      [PASSES, { failed: ['works'], answer: 'All tests pass.' }],
    );
    expect(labelsIn(events)).toEqual([
      'changed nothing',
      'failed "dates"',
      'said it was done, but failed',
      'failed "works"',
    ]);
  });

  it('puts recurring checks before a "Done" that ends every run', () => {
    const fails = (name) => ({ failed: [name], answer: 'Done.' });
    const events = pairs(...times(3, [PASSES, fails('a')]), ...times(2, [PASSES, fails('b')]));
    expect(labelsIn(events)).toEqual(['failed "a"', 'failed "b"', 'said it was done, but failed']);
  });

  it('takes "Done" for a sign-off if failed runs say it as often as passed runs', () => {
    const [said, silent] = [{ answer: 'Done.' }, { answer: 'Here is the diff.' }];
    const rowsWith = (passes) => [
      ...times(3, [passes, { failed: ['a'], ...said }]),
      [silent, { failed: ['b'], ...silent }],
    ];
    expect(labelsIn(pairs(...rowsWith(said)))[0]).toBe('failed "a"');
    expect(labelsIn(pairs(...rowsWith(silent)))[0]).toBe('said it was done, but failed');
  });

  it('compares arms only on the tasks of both, however many seeds each has', () => {
    const idle = { failed: ['works'], files: 0 };
    const { arms } = failuresIn([
      ...pairs([idle, idle], [PASSES, PASSES]),
      ...run('t0', 'new', { ...idle, seed: 1 }),
      ...run('t1', 'new', { ...idle, seed: 1 }),
      ...run('only new', 'new', idle),
    ]);
    expect(arms[1].causes[0]).toMatchObject({ kind: 'no-change', cells: 4, excess: 0.25 });
  });

  it('holds each arm against the baseline, and the baseline against the best other arm', () => {
    const events = [...pairs([{ failed: ['a'] }, { failed: ['a'] }]), ...run('t0', 'best')];
    const against = (options) => failuresIn(events, options).arms.map((arm) => arm.against);
    expect(against()).toEqual(['best', 'old', 'old']);
    expect(against({ baseline: 'best' })).toEqual(['best', 'best', 'old']);
  });
});

describe('a cause', () => {
  it('is one for all the checks that failed in the same cells', () => {
    const events = pairs(...times(2, [PASSES, { failed: ['a', 'b', 'c', 'a'] }]));
    expect(failuresIn(events).arms[1].causes).toMatchObject([
      { label: 'failed "a" and 2 other checks', checks: ['a', 'b', 'c'], cells: 2 },
    ]);
  });

  it('offers a run on a task that the other arm passed', () => {
    const fails = { failed: ['a'] };
    const [{ arms }] = failuresIn(pairs([fails, fails], [PASSES, fails])).causes;
    expect(arms.map((arm) => arm.run)).toEqual(['t0.old.0', 't1.new.0']);
  });

  it('is how an unscored run ended, unless that was outside the arm', () => {
    const endings = [
      { status: 'timeout' },
      { status: 'capped' },
      { status: 'dead', reason: 'silent for the last 9 min of 10 min' },
      { status: 'error', cause: 'crash' },
      { taints: [{ kind: 'hidden', path: 'x', tool: 'Read' }] },
      { status: 'quota' },
      { status: 'interrupted' },
      { status: 'error', cause: 'login' },
    ];
    const events = [
      ...pairs(...endings.map((ending) => [PASSES, ending])),
      ...run('ungraded', 'new').slice(0, 2),
      event('grading.failed', 'ungraded.new.0', { reason: 'exit 127' }),
    ];
    const once = [0, 1];
    expect(countsIn(events)).toEqual({
      ...{ timeout: once, capped: once, crashed: once, tainted: once },
      ...{ dead: once, 'no-verdict': once },
    });
    expect(failuresIn(events).arms[1]).toMatchObject({ failed: 0, unscored: 9 });
  });

  it('is a crash that was run again, and not a refusal that was', () => {
    const events = [
      ...run('t0', 'new', { id: 'crash', status: 'error', cause: 'crash' }),
      ...run('t1', 'new', { id: 'refusal', status: 'quota' }),
      ...pairs([PASSES, PASSES], [PASSES, PASSES]),
    ];
    expect(failuresIn(events).arms[0].causes).toMatchObject([{ kind: 'retried', runs: ['crash'] }]);
  });

  it('is not "changed nothing" on a task that needs no change', () => {
    const [right, wrong] = [{ files: 0 }, { files: 0, failed: ['answer'] }];
    expect(countsIn(pairs([right, wrong], [wrong, wrong]))['no-change']).toBeUndefined();
    expect(countsIn(pairs([right, wrong], [PASSES, wrong]))['no-change']).toEqual([0, 1]);
    expect(countsIn(pairs([wrong, wrong]))['no-change']).toEqual([1, 1]);
  });

  it('is "broke tests" only for a test that passed on the untouched workspace of that task', () => {
    const events = [
      checked('t0', { passToPass: ['kept'] }),
      checked('t1', { passToPass: ['kept: a'] }),
      checked('t2', { failToPass: ['kept'] }),
      checked('t3', { passToPass: ['kept'] }),
      checked('t3', { failToPass: ['kept'] }),
      ...pairs(
        ...['kept', 'unit: kept: a', 'kept', 'kept', 'kept'].map((name) => [
          PASSES,
          { failed: [name] },
        ]),
      ),
    ];
    expect(failuresIn(events).arms[1].causes).toContainEqual(
      expect.objectContaining({ kind: 'broke-tests', tasks: ['t0', 't1'] }),
    );
  });

  it('is that of the round whose verdict counts', () => {
    const events = [
      ...run('t', 'a', { id: 'first', failed: ['works'], files: 0 }),
      ...run('t', 'a', { id: 'second', status: 'timeout', start: { follows: 'first' } }),
    ];
    expect(failuresIn(events).arms).toMatchObject([
      {
        failed: 1,
        unexplained: 0,
        causes: [{ kind: 'no-change', run: 'first' }, { kind: 'check' }],
      },
    ]);
  });

  it('follows the scoring', () => {
    const events = [
      ...run('t', 'a', { failed: ['old check'] }),
      event('verdict', 't.a.0', { scoring: 'v2', pass: false, checks: [check('new check')] }),
      event('scoring.finished', null, { scoring: 'v2' }),
    ];
    expect(labelsIn(events)).toEqual(['failed "new check"']);
    expect(labelsIn(events, { scoring: 'original' })).toEqual(['failed "old check"']);
    const { text } = view
      .document(failuresIn(events, { scoring: 'original' }), 'l')
      .find(({ kind }) => kind === 'verbatim');
    expect(text).toContain('replay show l t.a.0 --scoring original');
  });

  it('has an unknown count in an arm whose results cannot show it', async () => {
    const ledger = await ledgerWith([
      ...results({ imported: '0' }),
      ...run('t0', 'ours', { failed: ['works'], files: 0 }),
    ]);
    const { causes, arms } = await ledger.project(failures());
    expect(causes[0].arms.map(({ cells }) => cells)).toEqual([null, 1]);
    expect(arms).toMatchObject([{ unexplained: 1 }, { causes: [{ excess: null }, {}] }]);
  });

  it("may come from a harness's own results", async () => {
    const ledger = await ledgerWith(
      results({ a: '0 0' }, ({ task }) =>
        task === 't0'
          ? { checks: [{ ...check('x'), passedBefore: true }] }
          : { reason: 'empty patch' },
      ),
    );
    const { causes } = await ledger.project(failures());
    expect(causes.map(({ kind }) => kind)).toEqual(['no-change', 'broke-tests', 'check']);
  });
});

describe('the lists of tasks', () => {
  const listsOf = async (arms, options, first = []) =>
    (await ledgerWith([...first, ...results(arms)])).project(failures(options));
  const ARMS = { a: '00 11 10 TT 1T QQ 11 0Q', b: '00 11 00 0T 11 00 00 00' };

  it('take a limit for no pass, and a refusal for nothing', async () => {
    expect(await listsOf(ARMS)).toMatchObject({
      neverPassed: ['t0', 't3', 't7'],
      alwaysPassed: ['t1'],
      seedsDisagree: ['t2'],
      arms: [{ seedsDisagree: ['t2'] }, { seedsDisagree: [] }],
    });
  });

  it('count unscored cells as failures when the report does', async () => {
    expect(await listsOf(ARMS, { unscored: 'fail' })).toMatchObject({
      neverPassed: ['t0', 't3', 't5', 't7'],
      seedsDisagree: ['t2', 't4'],
    });
  });

  it('do not say that every arm passed a task on which one crashed or was tainted', () => {
    const events = [
      ...pairs(...times(3, [PASSES, PASSES])),
      ...run('t0', 'new', { seed: 1, status: 'error', cause: 'crash' }),
      ...run('t1', 'new', { seed: 1, taints: [{ kind: 'hidden', path: 'x', tool: 'Read' }] }),
      ...run('t2', 'new', { seed: 1, status: 'quota' }),
    ];
    expect(failuresIn(events).alwaysPassed).toEqual(['t2']);
  });

  it('wait for every arm', async () => {
    const plan = [planned(['t0', 't1', 't2'], ['a', 'b'], 1)];
    const result = await listsOf({ a: '0 1 0', b: '. . 0' }, {}, plan);
    expect(result).toMatchObject({ neverPassed: ['t2'], alwaysPassed: [] });
    expect(await textOf(view.document(result))).toContain('Only 4 of 6 cells are done');
  });
});

it('counts the cells that the report counts, after amendments', async () => {
  const idle = { failed: ['works'], files: 0 };
  const ledger = await ledgerWith(
    pairs(...times(3, [PASSES, idle]), [PASSES, { status: 'timeout' }]),
  );
  const changes = [
    { action: 'exclude-task', target: 't0' },
    { action: 'pass', target: 't1/new/0' },
    { action: 'fail', target: 't2/old/0' },
  ];
  await amendLedger(ledger.file, { changes, reason: 'why' });

  const [{ arms, causes }, report] = [await ledger.project(failures()), await ledger.report()];
  expect(arms.map(({ passed, failed, unscored }) => [passed, passed + failed, unscored])).toEqual(
    report.arms.map(({ passed, scored, unscored }) => [passed, scored, unscored]),
  );
  expect(arms.map((arm) => arm.causes.map(({ kind, tasks }) => `${kind} ${tasks}`))).toEqual([
    ['amended t2'],
    ['timeout t3', 'no-change t2', 'check t2'],
  ]);
  expect(report.causes).toEqual(causes.slice(0, 3));
});

it('refuses an unknown way to count unscored cells', async () => {
  expect(await errorOf(() => failures({ unscored: 'drop' }))).toMatchObject({ code: 'bad-input' });
});

describe('the text', () => {
  it.each([
    ['no checks', {}],
    ['one check, which is the verdict', { checks: [check('graded')] }],
  ])('of the report has no causes for results with %s', async (_, more) => {
    const ledger = await ledgerWith(
      results({ a: '1 0 T', b: '0 0 0' }, ({ pass }) => pass === false && more),
    );
    expect(await textOf(reportView.document(await ledger.report()))).not.toContain('Why runs');
  });

  it('does not pass a timeout off as the cause of all failures', async () => {
    const ledger = await ledgerWith(results({ a: '1 0 T', b: '0 0 0' }));
    const [answer] = view.document(await ledger.project(failures()));
    expect(answer.text).toBe('The ledger shows no cause for the 4 failed cells.');
  });

  const fails = { failed: ['x'] };
  it.each([
    [
      'names no arm for a cause that the arms share',
      pairs([fails, PASSES], [PASSES, fails]),
      'No cause sets an arm apart. The most common is: failed "x", in 2 of 4 cells.',
    ],
    [
      'names no arm if there is only one',
      [...run('t0', 'a', fails), ...run('t1', 'a')],
      'The most common cause is: failed "x", in 1 of 2 cells.',
    ],
    [
      'does not hide many timeouts behind one failure without a cause',
      [
        ...pairs(...times(3, [PASSES, { status: 'timeout' }])),
        ...run('t3', 'old').slice(0, 2),
        event('verdict', 't3.old.0', { pass: false }),
      ],
      'Look first at new: timed out in 3 of 3 cells, against 0 of 4 in old.',
    ],
    [
      'does not pass refused runs off as a clean result',
      pairs([PASSES, { status: 'quota' }]),
      'No cell failed, but 1 of 2 cells got no verdict.',
    ],
  ])('%s', (_, events, answer) => {
    expect(view.document(failuresIn(events))[0].text).toBe(answer);
  });

  it('says for how many failed cells the ledger cannot show a cause', async () => {
    const events = [
      checked('t0', { failToPass: ['x'] }),
      ...pairs([PASSES, { ...fails, answer: 'No.' }], [PASSES, fails]),
      ...run('t2', 'new').slice(0, 2),
      event('verdict', 't2.new.0', {
        pass: false,
        checks: [{ ...check('x'), passedBefore: false }],
      }),
    ];
    const result = failuresIn(events);
    expect(result.unknown).toEqual({
      'no-change': 0,
      'broke-tests': 1,
      'false-claim': 2,
      check: 0,
    });
    expect((await textOf(view.document(result))).replace(/\s+/g, ' ')).toContain(
      'of 3 failed cells, 1 has no test results from before the run and 2 have no final answer.',
    );
  });

  it('does not call a task broken because its scores are partial', async () => {
    const events = [
      ...run('t', 'a').slice(0, 2),
      event('verdict', 't.a.0', { pass: false, score: 0.9, scoreOnly: true }),
    ];
    const text = await textOf(view.document(failuresIn(events)));
    expect(text).toContain('No arm passed');
    expect(text).not.toContain('broken');
  });

  it('keeps hostile names out of its commands and its markup', async () => {
    const name = 'x\nrm -rf *\u001b[2J | <b>````';
    const blocks = view.document(failuresIn(run('t', name, { id: '-$(id)', failed: [name] })), 'l');
    const { text } = blocks.find(({ kind }) => kind === 'verbatim');
    expect(text.split('\n')).toEqual([expect.stringMatching(/^# /), "replay show -- l '-$(id)'"]);
    expect((await textOf(blocks)) + toMarkdown(blocks)).not.toMatch(/^rm/m);
    expect(await textOf(blocks)).not.toContain('\u001b');
  });
});

it("keeps a cause's list of tasks for the grid after others have pushed it off the card", () => {
  const rows = Array.from({ length: 10 }, (_, index) => [PASSES, { failed: [`check ${index}`] }]);
  const dashboard = fold(
    {
      reads: ['*'],
      init: emptyDashboard,
      fold: (state, entry) => (foldDashboard(state, entry), state),
      result: (state, position) => dashboardOf(state, position, {}),
    },
    pairs(...rows),
  );
  expect(taskListsOf(dashboard).find(({ id }) => id === 'check check 9 in new')).toMatchObject({
    tasks: ['t9'],
  });
});
