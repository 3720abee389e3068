// All results here are made up.
import { describe, expect, it } from 'vitest';
import { amendLedger } from '../../../../src/record/amend.js';
import { answerSentences } from '../../../../src/ui/views/answer.js';
import { view } from '../../../../src/ui/views/report.js';
import { event, finished, results, started } from '../../../support/results.js';
import { librarySweep } from '../../../support/runner.js';
import { ledgerWith, textOf } from '../../../support/source.js';
import { tasks } from '../../../support/sweep.js';

const [PASSES, FAILS] = ['1 '.repeat(8), '0 '.repeat(8)];
const reportOn = async (lines, options) => (await ledgerWith(lines)).report(options);
const codesOf = ({ notes }) => notes.map(({ code }) => code);
const noteOf = ({ notes }, code) => notes.find((note) => note.code === code)?.message;

/** An earlier attempt at each of an arm's cells. */
const attempts = (arm, fields) =>
  results({ [arm]: PASSES }).map(({ id, task, seed }) => ({
    ...{ id: `first ${id}`, task, arm, seed },
    ...fields,
  }));

describe('an attempt that was made again', () => {
  const after = (fields, arm = 'new', gate = ['better']) =>
    reportOn(
      [...attempts(arm, fields), ...results({ old: FAILS, new: PASSES }, () => ({ usd: 1 }))],
      {
        gate,
      },
    );

  it.each([{ status: 'error' }, { status: 'dead' }])('is a doubt, and costs: %j', async (end) => {
    expect(await after({ ...end, usd: 2 })).toMatchObject({
      comparisons: [{ conclusion: 'inconclusive', measures: { usd: { ratio: 3 } } }],
      gates: [{ met: false }],
    });
  });

  it.each([{ status: 'quota' }, { status: 'interrupted' }])('is neither: %j', async (end) => {
    expect(await after({ ...end, usd: 2 })).toMatchObject({
      comparisons: [{ conclusion: 'better', measures: { usd: { ratio: 1 } } }],
      gates: [{ met: true }],
    });
  });

  it("at an unknown cost keeps the arm from a cost gate, unless it was the baseline's", async () => {
    const gate = async (arm) => (await after({ status: 'error' }, arm, ['cost=1.5'])).gates[0];
    expect(await gate('new')).toMatchObject({ met: false, value: 1 });
    expect(await gate('old')).toMatchObject({
      met: true,
      reason: expect.stringContaining('at most 1'),
    });
  });
});

it('a completed run that got no verdict is a doubt', async () => {
  const report = await reportOn(
    results({ old: FAILS + PASSES, new: `${PASSES}${'? '.repeat(8)}` }),
  );
  expect(report.comparisons).toMatchObject([
    { difference: 1, conclusion: 'inconclusive', doubts: [{ kinds: ['crashes'], difference: 0 }] },
  ]);
});

it('a conclusion must hold under doubts together, and not only under each', async () => {
  const wins = (ends) => results({ old: `${FAILS}1 1`, new: PASSES + ends });
  const conclusions = await Promise.all(
    ['T 1', '? 1', 'T ?'].map(
      async (ends) => (await reportOn(wins(ends))).comparisons[0].conclusion,
    ),
  );
  expect(conclusions).toEqual(['better', 'better', 'inconclusive']);
});

describe('a choice that is made afterwards', () => {
  const lines = results(
    { base: FAILS + PASSES, b: PASSES + FAILS, c: FAILS + FAILS },
    ({ task }) => ({
      tags: [Number(task.slice(1)) < 8 ? 'early' : 'late'],
    }),
  );

  it('is no note where there was none', async () => {
    expect(codesOf(await reportOn(lines))).toEqual([]);
  });

  it('of a baseline is named', async () => {
    expect(noteOf(await reportOn(lines, { baseline: 'c' }), 'baseline-chosen')).toMatch(
      /^c was chosen as the baseline afterwards.* in place of base/,
    );
  });

  it('of a subgroup is named, and the first sentence gives the whole too', async () => {
    const report = await reportOn(lines, { where: ['early'] });
    expect(noteOf(report, 'subgroup')).toContain('early');
    expect(answerSentences(report)[0]).toMatch(
      /^On the tasks with early, b is better than base .* but on all tasks it is inconclusive, at 0.0 points/,
    );
  });

  it('of an outcome is named', async () => {
    expect(noteOf(await reportOn(lines, { outcome: 'score' }), 'outcome-chosen')).toContain(
      'score',
    );
  });
});

it('a pilot is a subset, the rest of its file is no extension, and a new task is one', async () => {
  const sweep = librarySweep({ arms: { a: {}, b: {} }, tasks: tasks(3) });
  await sweep.finish({ limit: 1 });
  expect(noteOf(await sweep.report(), 'subset')).toMatch(
    /1 of the sweep file's 3 tasks. --limit 1/,
  );
  await sweep.finish();
  expect(codesOf(await sweep.report())).toEqual(['too-few-tasks']);
  sweep.configure({ tasks: tasks(4) });
  await sweep.finish();
  expect(noteOf(await sweep.report(), 'extended')).toContain('by task t3');
});

describe('an amended report', () => {
  async function amended(lines, changes, options) {
    const ledger = await ledgerWith(lines);
    await amendLedger(ledger.file, { changes, reason: 'why' });
    return ledger.report(options);
  }
  const exclude = (...targets) => targets.map((target) => ({ action: 'exclude-task', target }));

  it('says that its conclusion and its gate depend on the amendments', async () => {
    const lines = results({ old: `${FAILS}1 1`, new: `${PASSES}0 0` });
    const report = await amended(lines, exclude('t8', 't9'), { gate: ['better'] });
    expect(report.amendments).toHaveLength(2);
    expect(answerSentences(report)[0]).toMatch(
      /^new is better .* but without the amendments it is inconclusive/,
    );
    expect(codesOf(report)).toEqual(['amended', 'amended']);
  });

  it('says nothing of the kind where they change neither', async () => {
    const lines = results({ old: `${FAILS}1`, new: `${PASSES}1` });
    expect(codesOf(await amended(lines, exclude('t8'), { gate: ['better'] }))).toEqual([]);
  });

  it('says when the excluded cells have no verdict to compare with', async () => {
    const lines = results({ old: `${FAILS}1 1`, new: `${PASSES}? ?` });
    const { notes } = await amended(lines, exclude('t8', 't9'));
    expect(notes.at(-1).message).toMatch(/^2 excluded cells have no verdict/);
  });

  it('keeps an excluded arm in the correction', async () => {
    const [wins, losses] = ['1 '.repeat(6), '0 '.repeat(6)];
    const lines = results({ base: losses, b: wins, c: losses });
    expect(await amended(lines, [{ action: 'exclude-arm', target: 'c' }])).toMatchObject({
      comparisons: [{ arm: 'b', pAdjusted: 0.0625, conclusion: 'inconclusive' }],
    });
  });
});

it('the first sentence names the leader of several arms, and a small sweep has a short report', async () => {
  const arms = { base: '0 0', b: '1 0', c: '0 1', d: '1 1', e: '1 0', f: '0 0', g: '0 1' };
  const spend = ({ id }) => ({
    usd: id.charCodeAt(0) / 100,
    tokens: id.charCodeAt(0),
    wallSeconds: 9,
  });
  const report = await reportOn(results(arms, spend));
  expect(answerSentences(report)[0]).toContain('d has the highest pass rate of the 7 arms');
  expect(codesOf(report)).toEqual(['too-few-tasks']);
  expect((await textOf(view.document(report))).split('\n').length).toBeLessThan(70);
});

it.each([
  [
    { base: '1 0 0 0', x: '1 T T T', y: '1 1 1 0' },
    'y has the highest pass rate of the 3 arms, with timeouts and capped runs as failures.',
  ],
  [
    { base: '1 0 0 0', x: '1 . . .', y: '0 1 1 1' },
    'base and x share the highest pass rate of the 3 arms, on the 1 task scored in all.',
  ],
])('the leader of %j leads on the same tasks, and under the doubts', async (arms, clause) => {
  expect(answerSentences(await reportOn(results(arms)))[0]).toContain(clause);
});

it('a given verdict is not taken for that of another grader', async () => {
  const sweep = librarySweep({ arms: { a: {}, b: {} } });
  await sweep.finish();
  await amendLedger(sweep.file, { changes: [{ action: 'fail', target: 't0/b/0' }], reason: 'why' });
  expect(codesOf(await sweep.report())).not.toContain('mixed-graders');
});

it("a winner in a ledger that has no record of claude's models says how to read them", async () => {
  const eventsOf = (end) =>
    results({ old: FAILS, new: PASSES }).flatMap(({ task, arm, pass }) => [
      started(arm + task, task, arm, { runner: 'r', agent: { stream: 'claude' } }),
      finished(arm + task, 'completed', { model: 'model-a', ...end }),
      event('verdict', arm + task, { pass }),
    ]);
  expect(noteOf(await reportOn(eventsOf({})), 'models-unknown')).toContain('--remeasure');
  expect(codesOf(await reportOn(eventsOf({ models: ['model-a'] })))).toEqual([]);
});

it('a doubt is said once, and a tiny difference does not read as none', async () => {
  const report = await reportOn(results({ old: '01 '.repeat(9), new: 'T1 '.repeat(9) }));
  expect((await textOf(view.document(report))).match(/capped\s+runs\s+as/g)).toHaveLength(1);
  const tiny = results({ old: FAILS, new: FAILS }, ({ arm }) => ({
    pass: undefined,
    score: arm === 'new' ? 0.5002 : 0.5,
  }));
  expect(answerSentences(await reportOn(tiny))[0]).toContain('by 0.02 points');
});

it('the CSV has a row for each gate and note', async () => {
  const rows = view.rows(await reportOn(results({ old: '0', new: '1' }), { gate: ['better'] }));
  expect(rows.slice(3)).toMatchObject([
    { kind: 'gate', gate: 'better', met: false, message: expect.stringContaining('inconclusive') },
    { kind: 'note', code: 'too-few-tasks' },
  ]);
});
