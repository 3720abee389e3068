// All results here are made up.
import { describe, expect, it } from 'vitest';
import { checkpoint } from '../../../projections/checkpoint.js';
import {
  dashboardOf,
  emptyDashboard,
  foldDashboard,
} from '../../../projections/dashboard/dashboard.js';
import { amendmentsOf, withoutAmendments } from '../../../projections/sweep/amendments.js';
import { wholeSweep } from '../../../projections/sweep/fold-sweep.js';
import { sweepUnderScoring } from '../../../projections/sweep/scoring-view.js';
import { statusesOf } from '../../../projections/sweep/sweep-status.js';
import { amendLedger } from '../../../src/record/amend.js';
import { ledgerBeside } from '../../support/formats.js';
import { event, finished, planned, started } from '../../support/results.js';
import { librarySweep } from '../../support/runner.js';
import { errorOf, fold } from '../../support/source.js';
import { tasks } from '../../support/sweep.js';

/** Each change is written as `action target`. */
const changesOf = (lines) =>
  lines.map((line) => line.split(' ')).map(([action, target]) => ({ action, target }));
const amend = ({ file }, ...lines) =>
  amendLedger(file, { changes: changesOf(lines), reason: 'why' });
const undo = ({ file }, ...lines) =>
  amendLedger(file, { changes: changesOf(lines), reason: 'why not', undo: true });
const inForce = async (ledger) =>
  amendmentsOf(await ledger.project(wholeSweep)).map(
    ({ action, cell, target }) => `${action} ${cell ?? target}`,
  );
const tallies = async (ledger) =>
  (await ledger.report()).arms.map(({ arm, passed, scored }) => `${arm} ${passed}/${scored}`);

/** Arm a passes t0 and t1. Arm b fails t0 and times out on t1. Each run costs $1. */
async function twoArms(more = []) {
  const ledger = ledgerBeside();
  await ledger.append(
    [
      { task: 't0', arm: 'a', pass: true, usd: 1 },
      { task: 't1', arm: 'a', pass: true, usd: 1 },
      { task: 't0', arm: 'b', pass: false, usd: 1 },
      { task: 't1', arm: 'b', status: 'timeout', usd: 1 },
      ...more,
    ].map((value, id) => ({ id, ...value })),
  );
  return ledger;
}

describe('an amendment', () => {
  it('leaves a task out of the results, and keeps its runs and their spend', async () => {
    const ledger = await twoArms();
    await amend(ledger, 'exclude-task t0');
    expect(await tallies(ledger)).toEqual(['a 1/1', 'b 0/0']);
    expect((await ledger.report()).arms.map(({ usd }) => usd)).toEqual([2, 2]);
    expect(await ledger.cost()).toMatchObject({ usd: 4 });
    expect(await ledger.project(checkpoint())).toMatchObject({ planned: 2 });
    expect((await ledger.runs()).slice(0, 2)).toMatchObject([
      { counts: false, pass: true, amendment: 'task t0 is excluded: why' },
      { counts: true, amendment: null },
    ]);
    expect((await ledger.rollout()).map(({ task }) => task.instance_id)).toEqual(['t1', 't1']);
    expect(await ledger.exported('junit')).not.toContain('t0 [seed');
    const { sweep } = sweepUnderScoring(withoutAmendments(await ledger.project(wholeSweep)), {});
    expect(sweep.cells.size).toBe(4);
  });

  it('moves the baseline and drops the comparisons of an excluded arm', async () => {
    const plan = planned([], ['a', 'b', 'c'], 1, { baseline: 'a', comparisons: [['b', 'a']] });
    const ledger = await twoArms([plan, { task: 't0', arm: 'c', pass: true }]);
    await amend(ledger, 'exclude-arm a');
    expect(await ledger.report()).toMatchObject({ comparisons: [{ arm: 'c', baseline: 'b' }] });
  });

  it('scores a run however it ended, and outlasts a later run of its cell', async () => {
    const ledger = await twoArms();
    await amend(ledger, 'pass t1/b/0', 'fail t0/a/0');
    const [{ warning }] = await ledger.append([{ id: 'late', task: 't1', arm: 'b', pass: false }]);
    expect(warning).toContain('does not count');
    expect(await tallies(ledger)).toEqual(['a 1/2', 'b 1/2']);
    expect((await ledger.runs())[3]).toMatchObject({ status: 'timeout', pass: true, counts: true });
  });

  it('is undone by name, or one command at a time', async () => {
    const ledger = await twoArms();
    await amend(ledger, 'pass t0/b/0');
    await amend(ledger, 'exclude-task t1');
    await amend(ledger, 'fail t0/b/0', 'fail t0/a/0');
    expect(await inForce(ledger)).toEqual(['exclude-task t1', 'fail t0/b/0', 'fail t0/a/0']);
    await undo(ledger, 'exclude-task t1');
    await undo(ledger);
    expect(await inForce(ledger)).toEqual(['pass t0/b/0']);
    await undo(ledger);
    expect(await tallies(ledger)).toEqual(['a 2/2', 'b 0/1']);
  });

  it('is written once, after the entry that older versions refuse', async () => {
    const ledger = await twoArms();
    for (let times = 0; times < 2; times++) await amend(ledger, 'exclude-task t0');
    expect(ledger.entries().slice(-2)).toMatchObject([
      { type: 'ledger.requires', data: { feature: 'amendments' } },
      { type: 'sweep.amended' },
    ]);
  });

  it('is refused, with nothing written, where it cannot be right', async () => {
    const ledger = await twoArms([
      started('first', 't2', 'a'),
      finished('first', 'error'),
      started('open', 't2', 'a'),
      started('probe', 't0', 'a', { phase: 'preflight' }),
    ]);
    const before = ledger.read('l.jsonl');
    for (const [lines, message] of [
      [[], 'nothing to amend'],
      [['exclude-task t0', 'exclude-task t9'], 'no task "t9"'],
      [['exclude-arm c'], 'no arm "c"'],
      [['exclude-arm a', 'exclude-arm b'], 'every cell'],
      [['pass t9/a/0'], 'no run'],
      [['pass first'], 'run open gives t2/a/0 its result'],
      [['pass open'], 'has not ended'],
      [['pass probe'], 'is a preflight'],
      [['pass t0/a/0', 'fail t0/a/0'], 'both'],
      [['exclude-task t0', 'pass t0/b/0'], 'task t0 is excluded'],
    ]) {
      expect((await errorOf(amend(ledger, ...lines))).message).toContain(message);
    }
    expect((await errorOf(undo(ledger))).message).toContain('no amendment to undo');
    const raw = event('sweep.amended', null, { changes: [], reason: 'why' });
    expect((await errorOf(ledger.append([raw]))).message).toContain('only by replay amend');
    expect(ledger.read('l.jsonl')).toBe(before);
    await errorOf(amend({ file: ledger.path('missing.jsonl') }, 'exclude-arm a'));
    expect(ledger.exists('missing.jsonl')).toBe(false);
  });

  it('changes the grid from its entry on', async () => {
    const ledger = await twoArms();
    await amend(ledger, 'exclude-task t0', 'pass t1/b/0');
    const marksOf = (entries) => {
      const state = emptyDashboard();
      for (const entry of entries) foldDashboard(state, entry);
      const { rows } = dashboardOf(state, { head: '', entries: 0 }, {}).grid;
      return rows.map(({ cells }) => cells.map(([{ mark }]) => mark).join(' '));
    };
    expect(marksOf(ledger.entries())).toEqual(['pass pass']);
    expect(marksOf(ledger.entries().slice(0, -1))).toEqual(['pass fail', 'pass limit']);
  });

  const amended = (line, more) =>
    event('sweep.amended', null, { changes: changesOf([line]), reason: 'why', ...more });

  it('sets aside a decision to stop early that was taken on other results', () => {
    const [plan, decided] = [planned(['t0', 't1'], ['a'], 1), event('sweep.decided', null, {})];
    const isDecided = (...events) =>
      sweepUnderScoring(fold(wholeSweep, [plan, ...events]), {}).sweep.decided !== null;
    const [made, undone] = [amended('exclude-task t0'), amended('exclude-task t0', { undo: true })];
    expect([isDecided(decided, made), isDecided(made, decided, undone)]).toEqual([false, false]);
    expect([isDecided(made, decided), isDecided(decided, made, undone)]).toEqual([true, true]);
  });

  it('ends the wait for a sweep whose only pending cells are excluded', () => {
    const ran = [started('r', 't0', 'a'), finished('r', 'timeout')];
    const events = [planned(['t0', 't1'], ['a'], 1), ...ran, amended('exclude-task t1')];
    const { sweep, scoring } = sweepUnderScoring(fold(wholeSweep, events), {});
    expect(statusesOf(sweep, scoring)).toMatchObject([{ state: 'finished' }]);
  });
});

describe('an amended ledger', () => {
  it('brings its amendments and undos into another, once each', async () => {
    const [from, into] = [await twoArms([{ task: 't0', arm: 'c', pass: true }]), ledgerBeside()];
    const importAgain = () =>
      into.importWarnings(into.put('from.jsonl', from.read('l.jsonl')), { renameArm: { c: 'd' } });
    await amend(from, 'exclude-arm c', 'pass t1/b/0');
    expect(await importAgain()).toContain('arm d is excluded; t1/b/0 counts as a pass');
    expect(await tallies(into)).toEqual(['a 2/2', 'b 1/2']);

    await undo(into, 'exclude-arm d');
    await importAgain();
    expect(await inForce(into)).toEqual(['pass t1/b/0']);
    await undo(from, 'pass t1/b/0');
    await importAgain();
    expect(await tallies(into)).toEqual(['a 2/2', 'b 0/1', 'd 1/1']);
  });

  it.for(['atif', 'ab-bench-v2', 'rollout'])('keeps its results through %s', async (kind) => {
    const ledger = await twoArms([{ task: 't2', arm: 'a', pass: true }]);
    await amend(ledger, 'exclude-task t2', 'pass t1/b/0', 'fail t0/a/0');
    const copy = ledgerBeside();
    if (kind === 'rollout') {
      copy.put('out', (await ledger.rollout()).map((line) => `${JSON.stringify(line)}\n`).join(''));
    } else await ledger.export(kind, 'unused', { out: copy.path('out') });
    await copy.import('out');
    expect(await tallies(copy)).toEqual(['a 1/2', 'b 1/2']);

    // An imported result is not exported as its file had it once it is amended.
    await amend(copy, 'pass t0/b/0', 'exclude-task t1');
    const again = ledgerBeside({ out: await copy.exported('ab-bench-v2') });
    await again.import('out');
    expect(await tallies(again)).toEqual(['a 0/1', 'b 1/1']);
  });
});

describe('a resume', () => {
  it('runs neither what is excluded nor what was given a verdict, until an undo', async () => {
    const config = { arms: { a: {}, b: {} }, tasks: tasks(3), retries: 0 };
    const sweep = librarySweep(config, '[ "$CELL" = t0/a/0 ] && exit 1; echo done');
    await sweep.go({ tasks: ['t0'] });
    await amend(sweep, 'fail t0/a/0', 'exclude-arm b', 'exclude-task t2');
    await sweep.finish();
    expect(sweep.launches().sort()).toEqual(['t0/a/0', 't0/b/0', 't1/a/0']);
    expect(await sweep.audit()).toMatchObject({
      cells: { planned: 2, done: 2, scored: 2 },
      unscored: [],
      resume: { run: 0, grade: 0 },
    });
    await undo(sweep, 'exclude-arm b');
    await sweep.finish();
    expect(sweep.launches().slice(3)).toEqual(['t1/b/0']);
  });

  it('keeps amendments through a rescore, and grades an excluded run after an undo', async () => {
    const sweep = librarySweep({ tasks: tasks(3) });
    await sweep.finish();
    await amend(sweep, 'exclude-task t0', 'pass t1/a/0');
    sweep.configure({ defaults: { graders: [{ kind: 'answer', contains: 'other' }] } });
    expect((await sweep.rescore()).flips).toMatchObject([{ task: 't2' }]);
    await sweep.finish();
    expect((await sweep.runs()).find(({ task }) => task === 't0').pass).toBe(null);
    await undo(sweep, 'exclude-task t0');
    await sweep.finish();
    expect([await tallies(sweep), sweep.launches().length]).toEqual([['a 1/3'], 3]);
  });

  it('names the command while a task or arm with results is gone from the file', async () => {
    const sweep = librarySweep({ arms: { a: {}, b: {} }, tasks: tasks(2) });
    await sweep.finish();
    await sweep.finish({ tasks: ['t0'], arms: ['a'] });
    expect(sweep.warnings).toEqual([]);
    sweep.configure({ arms: { a: {} }, tasks: tasks(1) });
    await sweep.finish();
    expect(sweep.warnings.splice(0)).toEqual([
      expect.stringContaining(`replay amend ${sweep.file} --exclude-task t1 --reason`),
      expect.stringContaining(`replay amend ${sweep.file} --exclude-arm b --reason`),
    ]);
    await amend(sweep, 'exclude-task t1', 'exclude-arm b');
    await sweep.finish();
    expect(sweep.warnings).toEqual([]);
  });
});
