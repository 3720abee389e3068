import { describe, it } from 'vitest';
import { reservationIfAllowed } from '../../../../projections/schedule/decide.js';
import { event } from '../../../support/results.js';
import {
  costReserved,
  crashed,
  deciding,
  died,
  failed,
  given,
  gradingFailed,
  guardTripped,
  orphanReconciled,
  passed,
  preflightRan,
  preflightStarted,
  ran,
  refused,
  routeReopened,
  runGraded,
  runnerStarted,
  runStarted,
  secondsPass,
  sweepPlanned,
} from '../../../support/schedule.js';

const FINISHED = { stop: 'finished', detail: null };
const ONE_ROUTE = { a: 'main', b: 'main' };
const TWO_ROUTES = { a: 'main', b: 'other' };

describe('the next run', () => {
  it('is the first cell of the recorded order', () => {
    given(sweepPlanned({ order: ['t2', 't0', 't1'] }), runnerStarted())
      .when(deciding())
      .thenEquals({ run: 't2/a' });
  });

  it("is the task's other arm before the next task", () => {
    given(sweepPlanned({ arms: ONE_ROUTE }), runnerStarted(), passed('t0/a'))
      .when(deciding())
      .thenEquals({ run: 't0/b' });
  });

  it('is not a cell that is running or being prepared', () => {
    given(sweepPlanned(), runnerStarted({ concurrency: 3 }), runStarted('t0/a'))
      .when(deciding({ preparing: ['t1/a'] }))
      .thenEquals({ run: 't2/a' });
  });

  it('waits while as many are in progress as the concurrency allows', () => {
    given(sweepPlanned(), runnerStarted({ concurrency: 2 }), runStarted('t0/a'))
      .when(deciding({ preparing: ['t1/a'] }))
      .thenEquals('wait');
  });

  it("waits while the workers' queue is full", () => {
    given(sweepPlanned(), runnerStarted({ concurrency: 9 }))
      .when(deciding({ queued: ['t0/a'], isFull: { runs: true } }))
      .thenEquals('wait');
  });

  it('is the same cell again when its verdict asks for a correction round', () => {
    given(
      sweepPlanned(),
      runnerStarted(),
      ran('t0/a', 'completed'),
      runGraded('t0/a', false, { rounds: 'again' }),
    )
      .when(deciding())
      .thenEquals({ run: 't0/a' });
  });
});

describe('a resume', () => {
  it.each([
    ['passed', passed('t0/a')],
    ['failed', failed('t0/a')],
    ['timed out', ran('t0/a', 'timeout')],
    ['was capped', ran('t0/a', 'capped')],
  ])('does not pay again for a run that %s', (_, run) => {
    given(sweepPlanned({ tasks: 1 }), runnerStarted(), run, runnerStarted())
      .when(deciding())
      .thenEquals(FINISHED);
  });

  it.each([
    ['died', died('t0/a')],
    ['crashed', crashed('t0/a')],
    ['was refused', refused('t0/a')],
    ['was interrupted', ran('t0/a', 'interrupted')],
    ['was orphaned', [runStarted('t0/a'), orphanReconciled('t0/a')]],
  ])('repeats a run that %s', (_, run) => {
    given(
      sweepPlanned({ tasks: 1 }),
      runnerStarted({ retries: 0 }),
      run,
      runnerStarted({ retries: 0 }),
    )
      .when(deciding())
      .thenEquals({ run: 't0/a' });
  });

  it('grades a completed run that has no verdict, and does not repeat it', () => {
    given(sweepPlanned({ tasks: 1 }), runnerStarted(), ran('t0/a', 'completed'), runnerStarted())
      .when(deciding())
      .thenEquals({ grade: 't0/a' });
  });

  it('runs only the cells that a later plan adds', () => {
    given(
      sweepPlanned({ tasks: 1 }),
      runnerStarted(),
      passed('t0/a'),
      sweepPlanned({ tasks: 2 }),
      runnerStarted(),
    )
      .when(deciding())
      .thenEquals({ run: 't1/a' });
  });

  it('leaves out the cells that the latest plan does not have', () => {
    given(
      sweepPlanned({ tasks: 3 }),
      runnerStarted(),
      passed('t0/a'),
      sweepPlanned({ tasks: 1 }),
      runnerStarted(),
    )
      .when(deciding())
      .thenEquals(FINISHED);
  });
});

describe('a retry', () => {
  const plan = (tasks) => sweepPlanned({ tasks, failFast: 0 });

  it('comes after the cells that have not failed', () => {
    given(plan(2), runnerStarted(), crashed('t0/a')).when(deciding()).thenEquals({ run: 't1/a' });
  });

  it('goes to the cell that has failed least often', () => {
    given(plan(2), runnerStarted({ retries: 3 }), crashed('t0/a'), crashed('t0/a'), crashed('t1/a'))
      .when(deciding())
      .thenEquals({ run: 't1/a' });
  });

  it('keeps its place with early stopping, which needs every earlier cell', () => {
    given(plan(2), runnerStarted({ stopWhenDecided: true }), crashed('t0/a'))
      .when(deciding())
      .thenEquals({ run: 't0/a' });
  });

  it.each([0, 1, 3])('is made %i times when `retries` says so, and no more', (retries) => {
    const history = [plan(1), runnerStarted({ retries }), Array(retries).fill(crashed('t0/a'))];
    given(history).when(deciding()).thenEquals({ run: 't0/a' });
    given(history, died('t0/a'))
      .when(deciding())
      .thenEquals({ stop: 'failures', detail: '1 cell failed on every try: silent' });
  });

  it('is not made after a failed setup, which would fail in the same way', () => {
    given(
      plan(1),
      runnerStarted({ retries: 3 }),
      ran('t0/a', 'error', { cause: 'setup', reason: 'no network' }),
    )
      .when(deciding())
      .thenEquals({ stop: 'failures', detail: '1 cell failed on every try: no network' });
  });

  it('is not used up by a refusal', () => {
    given(plan(1), runnerStarted({ retries: 0 }), refused('t0/a'), routeReopened('main'))
      .when(deciding())
      .thenEquals({ run: 't0/a' });
  });

  it('is used up by an expired lease, so that a run which kills its workers ends', () => {
    given(
      plan(1),
      runnerStarted({ retries: 0 }),
      runStarted('t0/a'),
      event('lease.expired', 't0/a', { lease: 'l1', reason: 'no heartbeat' }),
      orphanReconciled('t0/a'),
    )
      .when(deciding())
      .thenMatches({ stop: 'failures' });
  });
});

describe('grading', () => {
  const completed = [sweepPlanned(), runnerStarted(), ran('t0/a', 'completed')];

  it('comes before the next run', () => {
    given(completed).when(deciding()).thenEquals({ grade: 't0/a' });
  });

  it('starts although no run can', () => {
    given(completed, runStarted('t1/a')).when(deciding()).thenEquals({ grade: 't0/a' });
  });

  it('does not hold up the next run', () => {
    given(completed)
      .when(deciding({ grading: ['t0/a'] }))
      .thenEquals({ run: 't1/a' });
  });

  it.each([
    [1, { run: 't2/a' }],
    [2, { grade: 't1/a' }],
  ])('has a concurrency of its own: %i', (concurrency, step) => {
    given(
      sweepPlanned(),
      runnerStarted({ grading: { concurrency, retries: 1 } }),
      ran('t0/a', 'completed'),
      ran('t1/a', 'completed'),
    )
      .when(deciding({ grading: ['t0/a'] }))
      .thenEquals(step);
  });

  it("is put off while the workers' queue of gradings is full", () => {
    given(completed)
      .when(deciding({ isFull: { gradings: true } }))
      .thenEquals({ run: 't1/a' });
  });

  it('is skipped for a task without graders', () => {
    given(sweepPlanned({ tasks: 1, graded: false }), runnerStarted(), ran('t0/a', 'completed'))
      .when(deciding())
      .thenEquals(FINISHED);
  });

  it('is tried again after it gave no verdict, until its retries are used up', () => {
    given(completed, gradingFailed('t0/a')).when(deciding()).thenEquals({ grade: 't0/a' });
    given(completed, gradingFailed('t0/a'), gradingFailed('t0/a'))
      .when(deciding())
      .thenEquals({ run: 't1/a' });
  });

  it('gets new retries from a resume', () => {
    given(completed, gradingFailed('t0/a'), gradingFailed('t0/a'), runnerStarted())
      .when(deciding())
      .thenEquals({ grade: 't0/a' });
  });

  it('must end before the sweep finishes', () => {
    given(sweepPlanned({ tasks: 1 }), runnerStarted(), ran('t0/a', 'completed'))
      .when(deciding({ grading: ['t0/a'] }))
      .thenEquals('wait');
  });
});

describe('a preflight', () => {
  const start = (arms) => [
    sweepPlanned({ arms }),
    runnerStarted({ preflight: true, concurrency: 4 }),
  ];

  it('is passed by every arm before any cell runs', () => {
    given(start(ONE_ROUTE)).when(deciding()).thenEquals({ preflight: 'a' });
    given(start(ONE_ROUTE), preflightRan('a', 'completed'))
      .when(deciding())
      .thenEquals({ preflight: 'b' });
    given(start(ONE_ROUTE), preflightRan('a', 'completed'), preflightRan('b', 'completed'))
      .when(deciding())
      .thenEquals({ run: 't0/a' });
  });

  it('waits for another on the same route', () => {
    given(start(ONE_ROUTE), preflightStarted('a')).when(deciding()).thenEquals('wait');
  });

  it('does not wait for one on another route', () => {
    given(start(TWO_ROUTES), preflightStarted('a')).when(deciding()).thenEquals({ preflight: 'b' });
  });

  it('that fails keeps only its own arm from running', () => {
    given(
      start(ONE_ROUTE),
      preflightRan('a', 'error', { cause: 'crash' }),
      preflightRan('b', 'completed'),
    )
      .when(deciding())
      .thenEquals({ run: 't0/b' });
  });

  it('is repeated by a resume, but only for arms with cells left', () => {
    given(
      sweepPlanned({ tasks: 1, arms: ONE_ROUTE }),
      runnerStarted({ preflight: true }),
      preflightRan('a', 'completed'),
      preflightRan('b', 'completed'),
      passed('t0/a'),
      runnerStarted({ preflight: true }),
    )
      .when(deciding())
      .thenEquals({ preflight: 'b' });
  });
});

describe('a blocked route', () => {
  const loginFails = ran('t0/a', 'error', { cause: 'login', reason: 'bad key' });

  it('does not hold up the arms on other routes', () => {
    given(sweepPlanned({ arms: TWO_ROUTES }), runnerStarted(), refused('t0/a'))
      .when(deciding())
      .thenEquals({ run: 't0/b' });
  });

  it('stops the sweep once nothing else can run', () => {
    given(sweepPlanned({ arms: ONE_ROUTE }), runnerStarted(), refused('t0/a'))
      .when(deciding())
      .thenEquals({ stop: 'quota', detail: 'route main: quota: Plan is spent' });
  });

  it('lets the runs in progress end first', () => {
    given(sweepPlanned(), runnerStarted({ concurrency: 2 }), runStarted('t0/a'), refused('t1/a'))
      .when(deciding())
      .thenEquals('wait');
  });

  it('is waited for with `wait`, and reopened when its time comes', () => {
    const history = [sweepPlanned(), runnerStarted({ wait: true }), refused('t0/a')];
    given(history, secondsPass(1.5)).when(deciding()).thenEquals({ waitFor: 'main', seconds: 0.5 });
    given(history, secondsPass(2)).when(deciding()).thenEquals({ reopen: 'main' });
  });

  it('is not waited for when only the user can clear it', () => {
    given(sweepPlanned(), runnerStarted({ wait: true }), loginFails)
      .when(deciding())
      .thenEquals({ stop: 'blocked', detail: 'route main: login: bad key' });
  });

  it.each([
    ['it was reopened', routeReopened('main')],
    ['a resume', runnerStarted({ concurrency: 4 })],
  ])('gets one run at a time after %s, until a run is served', (_, reopened) => {
    const history = [sweepPlanned(), runnerStarted({ concurrency: 4 }), refused('t0/a'), reopened];
    given(history, runStarted('t0/a')).when(deciding()).thenEquals('wait');
    given(history, passed('t0/a'), runStarted('t1/a')).when(deciding()).thenEquals({ run: 't2/a' });
  });

  it('is named in the stop beside the cells that failed for another reason', () => {
    given(
      sweepPlanned({ tasks: 1, arms: TWO_ROUTES }),
      runnerStarted({ retries: 0 }),
      loginFails,
      crashed('t0/b'),
    )
      .when(deciding())
      .thenEquals({
        stop: 'blocked',
        detail: 'route main: login: bad key; 1 cell failed on every try: exit code 1',
      });
  });
});

describe('a budget', () => {
  const start = [
    sweepPlanned({ budget: { usd: 1, usdPerRun: 0.6 } }),
    runnerStarted({ concurrency: 2 }),
  ];

  it('stops the sweep when the next run does not fit', () => {
    given(start, passed('t0/a', { usd: 0.5 }))
      .when(deciding())
      .thenEquals({
        stop: 'budget',
        detail:
          '$0.50 of $1.00 is spent or reserved, and the next run needs $0.60; raise budget.usd to go on',
      });
  });

  it('waits for a run in progress, which may cost less than it reserved', () => {
    given(start, runStarted('t0/a'), costReserved('t0/a', { usd: 0.6 }))
      .when(deciding())
      .thenEquals('wait');
    given(start, passed('t0/a', { usd: 0.4 }))
      .when(deciding())
      .thenEquals({ run: 't1/a' });
  });

  it('counts a cell that is being prepared and has reserved nothing yet', () => {
    given(start)
      .when(deciding({ preparing: ['t0/a'] }))
      .thenEquals('wait');
  });
});

describe('a tripped guard', () => {
  const start = [sweepPlanned(), runnerStarted({ concurrency: 2 })];
  const STOPPED = { stop: 'guard', detail: 'wrote /x' };

  it('stops the sweep, and is named once', () => {
    given(start, guardTripped('wrote /x'), guardTripped('wrote /x'))
      .when(deciding())
      .thenEquals(STOPPED);
  });

  it('lets the runs that are paid for end and be graded', () => {
    given(start, runStarted('t0/a'), guardTripped('wrote /x')).when(deciding()).thenEquals('wait');
    given(start, ran('t0/a', 'completed'), guardTripped('wrote /x'))
      .when(deciding())
      .thenEquals({ grade: 't0/a' });
  });

  it('stops a resume too, unless the resume acknowledges it', () => {
    given(start, guardTripped('wrote /x'), runnerStarted()).when(deciding()).thenEquals(STOPPED);
    given(start, guardTripped('wrote /x'), runnerStarted({ acknowledge: true }))
      .when(deciding())
      .thenEquals({ run: 't0/a' });
  });
});

describe('a cell whose workspace is ready', () => {
  const start = [sweepPlanned({ budget: { usd: 1, usdPerRun: 0.6 } }), runnerStarted()];
  const launching = (state) => reservationIfAllowed(state, state.queue[1]);

  it('reserves the cost of a run', () => {
    given(start).when(launching).thenEquals({ usd: 0.6, tokens: null });
  });

  it.each([
    ['the budget was spent', passed('t0/a', { usd: 0.5 })],
    ['its route was blocked', refused('t0/a')],
    ['a guard tripped', guardTripped('wrote /x')],
    [
      'the sweep was decided',
      event('sweep.decided', null, { scoring: 'original', comparisons: [] }),
    ],
  ])('does not start if %s meanwhile', (_, change) => {
    given(start, change).when(launching).thenEquals(null);
  });
});
