import { describe, expect, it } from 'vitest';
import { weighedOutcomesOf } from '../../../../projections/report/doubts.js';
import { blockOf } from '../../../../projections/schedule/blocks.js';
import {
  workersToRestore,
  workersToSetAside,
} from '../../../../projections/schedule/review-workers.js';
import { schedulerProjection } from '../../../../projections/schedule/scheduler-state.js';

const OK = { status: 'completed' };
const CRASH = { status: 'error', cause: 'crash', reason: 'exit code 1' };
const QUOTA = { status: 'quota', reason: 'spent' };

/** A sweep of arms a and b, whose workers are reviewed after each run as a coordinator does. */
function fleet(workers = ['w1', 'w2', 'w3']) {
  const state = schedulerProjection.init();
  let seq = 0;
  const apply = (...events) => {
    for (const event of events) {
      schedulerProjection.fold(state, { run: null, ...event, seq: seq++ });
    }
  };
  const tasks = Array.from({ length: 9 }, (_, id) => ({ id: `t${id}` }));
  const arms = ['a', 'b'].map((name) => ({ name, route: 'r' }));
  apply(
    { type: 'sweep.planned', data: { tasks, arms, seeds: 1 } },
    { type: 'runner.started', data: { retries: 2, grading: { retries: 1 } } },
  );
  const cells = () => [...state.sweep.cells.values()];
  return {
    state,
    run(worker, cell, end, agent) {
      const [[task, arm], run] = [cell.split('/'), `r${seq}`];
      apply(
        { type: 'run.started', run, data: { task, arm, seed: 0, worker, runner: 'm', agent } },
        { type: 'lease.granted', run, data: { lease: run, kind: 'run', worker } },
        { type: 'run.finished', run, data: { ...end, lease: run } },
        ...(end === OK ? [{ type: 'verdict', run, data: { pass: true } }] : []),
        { type: 'lease.ended', run, data: { lease: run } },
      );
      apply(...workersToSetAside(state, workers));
      apply(...workersToRestore(state, workers));
    },
    setAside: () =>
      [...state.sweep.setAside.values()].map((each) => `${each.worker}: ${each.work}`),
    retriesUsed: () => cells().reduce((sum, cell) => sum + (state.retriesUsed.get(cell) ?? 0), 0),
    outcomes: () => weighedOutcomesOf(state.sweep, cells(), 'original'),
    crashes() {
      return this.outcomes().flatMap(({ crashes }) => crashes.map(({ start }) => start.worker));
    },
  };
}

describe('setting workers aside', () => {
  it('takes two crashes in a row, and then lifts the block and refunds the retries', () => {
    const sweep = fleet();
    sweep.run('w1', 't0/a', CRASH);
    expect([sweep.setAside(), sweep.retriesUsed()]).toEqual([[], 1]);
    sweep.run('w1', 't1/a', CRASH);
    expect([sweep.setAside(), sweep.retriesUsed()]).toEqual([['w1: arm a'], 0]);
    expect(blockOf(sweep.state, 'a')).toBeNull();
  });

  it('sets two broken workers of three aside', () => {
    const sweep = fleet();
    for (const worker of ['w1', 'w2', 'w1']) sweep.run(worker, 't0/a', CRASH);
    expect(sweep.setAside().sort()).toEqual(['w1: arm a', 'w2: arm a']);
    expect(blockOf(sweep.state, 'a')).toBeNull();
  });

  it('lets a refusal stand once every worker has had it, and blames none', () => {
    const sweep = fleet();
    for (const worker of ['w1', 'w2']) sweep.run(worker, 't0/a', QUOTA);
    expect(blockOf(sweep.state, 'a')).toBeNull();
    sweep.run('w3', 't0/a', QUOTA);
    expect([blockOf(sweep.state, 'a').kind, sweep.setAside()]).toEqual(['quota', []]);
  });

  it('does not send a cell that always crashes round a large fleet', () => {
    const workers = Array.from({ length: 20 }, (_, id) => `w${id}`);
    const sweep = fleet(workers);
    let tries = 0;
    while (sweep.retriesUsed() <= 2 && !blockOf(sweep.state, 'a')) {
      sweep.run(workers[tries++], 't0/a', CRASH);
    }
    expect([tries, sweep.setAside()]).toEqual([4, []]);
  });

  it('never sets the only worker aside', () => {
    const sweep = fleet(['w1']);
    for (const cell of ['t0/a', 't1/a']) sweep.run('w1', cell, CRASH);
    expect([blockOf(sweep.state, 'a').kind, sweep.setAside()]).toEqual(['lasting', []]);
  });
});

describe('the report', () => {
  function withBrokenWorker() {
    const sweep = fleet();
    for (const cell of ['t0/a', 't1/a']) sweep.run('w1', cell, CRASH);
    for (const cell of ['t0/a', 't1/a']) sweep.run('w2', cell, OK);
    return sweep;
  }

  it("does not count a broken worker's crashes as the arm's, and counts a cell's own", () => {
    const sweep = withBrokenWorker();
    sweep.run('w2', 't2/a', CRASH);
    expect(sweep.crashes()).toEqual(['w2']);
  });

  it('counts them all in an arm that also crashes now and then on sound workers', () => {
    const sweep = withBrokenWorker();
    sweep.run('w2', 't2/a', CRASH);
    sweep.run('w2', 't2/a', OK);
    expect(sweep.crashes()).toEqual(['w1', 'w1', 'w2']);
  });

  it("doubts the cells of an arm's rarer version, and not an arm with a version of its own", () => {
    const sweep = fleet();
    for (const [task, version] of ['1.1', '1.0', '1.0'].entries()) {
      sweep.run(undefined, `t${task}/a`, OK, { version });
      sweep.run(undefined, `t${task}/b`, OK, { version: '2.0' });
    }
    expect(sweep.outcomes().filter((each) => each.hasOtherVersion)).toMatchObject([
      { task: 't0', arm: 'a' },
    ]);
  });
});
