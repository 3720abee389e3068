import { describe, it } from 'vitest';
import { blockOf, describeBlock } from '../../../../projections/schedule/blocks.js';
import { event } from '../../../support/results.js';
import {
  atSecond,
  crashed,
  died,
  failed,
  given,
  orphanReconciled,
  passed,
  preflightRan,
  ran,
  refused,
  routeReopened,
  runFinished,
  runnerStarted,
  runStarted,
  sweepPlanned,
} from '../../../support/schedule.js';

/** Arms a and b share a route, and c has its own. */
const start = (failFast) => [
  sweepPlanned({ arms: { a: 'main', b: 'main', c: 'other' }, failFast }),
  runnerStarted(),
];

/** The block of each arm that has one. */
const listingBlocks = (state) =>
  Object.fromEntries(
    ['a', 'b', 'c'].flatMap((arm) => {
      const block = blockOf(state, arm);
      return block ? [[arm, `${block.kind}, ${describeBlock(state, arm, block)}`]] : [];
    }),
  );
const onMainRoute = (block) => ({ a: block, b: block });
const QUOTA = onMainRoute('quota, route main: quota: Plan is spent');
const OUTAGE = onMainRoute('outage, route main: 2 dead or failed runs in a row: silent');

describe('a route', () => {
  it.each([undefined, 0])('is blocked by one refusal, with failFast %s', (failFast) => {
    given(start(failFast), refused('t0/a')).when(listingBlocks).thenEquals(QUOTA);
  });

  it('is blocked by a refusal that names it and belongs to no run', () => {
    given(start(), event('quota.error', null, { route: 'other' }))
      .when(listingBlocks)
      .thenEquals({ c: 'quota, route other: quota' });
  });

  it('keeps its reset time when a later refusal gives none', () => {
    given(start(), refused('t0/a', atSecond(60)), refused('t0/b'))
      .when(listingBlocks)
      .thenEquals(onMainRoute(`${QUOTA.a} (resets at ${atSecond(60)})`));
  });

  it.each(['login', 'model'])('is blocked for good by one %s failure', (cause) => {
    given(start(5), ran('t0/a', 'error', { cause, reason: 'no' }))
      .when(listingBlocks)
      .thenEquals(onMainRoute(`lasting, route main: ${cause}: no`));
  });

  it('is blocked by two dead runs in a row, of any of its arms', () => {
    given(start(), died('t0/a')).when(listingBlocks).thenEquals({});
    given(start(), died('t0/a'), died('t0/b')).when(listingBlocks).thenEquals(OUTAGE);
  });

  it.each([
    [1, onMainRoute('outage, route main: 1 dead or failed run in a row: silent')],
    [3, onMainRoute('outage, route main: 3 dead or failed runs in a row: silent')],
    [4, {}],
    [0, {}],
  ])('with failFast %i, after three dead runs', (failFast, blocks) => {
    given(start(failFast), died('t0/a'), died('t1/a'), died('t2/a'))
      .when(listingBlocks)
      .thenEquals(blocks);
  });

  it.each([
    ['a pass', passed('t1/a')],
    ['a wrong answer', failed('t1/a')],
    ['a capped run', ran('t1/a', 'capped')],
    ['a resume', runnerStarted()],
  ])('counts its failures from zero after %s', (_, between) => {
    given(start(), died('t0/a'), between, died('t2/a')).when(listingBlocks).thenEquals({});
  });

  it.each([
    ['a timeout', ran('t1/a', 'timeout')],
    ['an interrupted run', ran('t1/a', 'interrupted')],
    ['an orphan', [runStarted('t1/a'), orphanReconciled('t1/a')]],
    ['a failed setup', ran('t1/a', 'error', { cause: 'setup' })],
    ['a pass on another route', passed('t1/c')],
    ['a dead run on another route', died('t1/c')],
  ])('counts %s neither for nor against it', (_, between) => {
    given(start(), died('t0/a'), between).when(listingBlocks).thenEquals({});
    given(start(), died('t0/a'), between, died('t2/a')).when(listingBlocks).thenEquals(OUTAGE);
  });

  it('ignores the end of a run that was already closed as an orphan', () => {
    given(start(1), runStarted('t0/a'), orphanReconciled('t0/a'), runFinished('t0/a', 'dead'))
      .when(listingBlocks)
      .thenEquals({});
  });

  it('stays blocked when a run that started before the block completes', () => {
    given(start(), runStarted('t0/a'), refused('t0/b'), runFinished('t0/a', 'completed'))
      .when(listingBlocks)
      .thenEquals(QUOTA);
  });

  it.each([
    ['a run that started after the block completes', passed('t0/a')],
    ['it is reopened', routeReopened('main')],
    ['the sweep is resumed', runnerStarted()],
  ])('is open again when %s', (_, later) => {
    given(start(), refused('t0/b'), later).when(listingBlocks).thenEquals({});
  });

  it('is blocked by crashes only when all its arms crash', () => {
    given(start(), crashed('t0/a'), crashed('t0/b'))
      .when(listingBlocks)
      .thenEquals(onMainRoute('lasting, route main: 2 dead or failed runs in a row: exit code 1'));
  });

  it('names the worker on which a run failed', () => {
    given(
      start(),
      runStarted('t0/c', { worker: 'w1' }),
      runFinished('t0/c', 'error', { cause: 'login', reason: 'no' }),
    )
      .when(listingBlocks)
      .thenEquals({ c: 'lasting, route other: login: no (on worker w1)' });
  });
});

describe('an arm', () => {
  const CRASHES = { a: 'lasting, arm a: 2 crashes in a row: exit code 1' };

  it('is blocked alone by its own crashes', () => {
    given(start(), crashed('t0/a'), crashed('t1/a')).when(listingBlocks).thenEquals(CRASHES);
  });

  it("counts its crashes through another arm's passes, but not through its own", () => {
    given(start(), crashed('t0/a'), passed('t0/b'), crashed('t1/a'))
      .when(listingBlocks)
      .thenEquals(CRASHES);
    given(start(), crashed('t0/a'), passed('t1/a'), crashed('t2/a'))
      .when(listingBlocks)
      .thenEquals({});
  });

  it('is blocked at once when it cannot run at all', () => {
    given(start(0), ran('t0/a', 'error', { cause: 'arm', reason: 'its file changed' }))
      .when(listingBlocks)
      .thenEquals({ a: 'lasting, arm a: its file changed' });
  });

  it('shows its own lasting block before the block of its route', () => {
    given(start(), crashed('t0/a'), crashed('t1/a'), refused('t0/b'))
      .when(listingBlocks)
      .thenEquals({ ...QUOTA, ...CRASHES });
  });

  it('stays blocked for its crashes when its route is reopened, but not after a resume', () => {
    const history = [start(), crashed('t0/a'), crashed('t1/a')];
    given(history, routeReopened('main')).when(listingBlocks).thenEquals(CRASHES);
    given(history, runnerStarted()).when(listingBlocks).thenEquals({});
  });

  it.each(['crash', 'arm', 'unloaded'])(
    'is blocked for good by a preflight that fails with the cause %s',
    (cause) => {
      given(start(), preflightRan('a', 'error', { cause, reason: 'no' }), routeReopened('main'))
        .when(listingBlocks)
        .thenEquals({ a: 'lasting, arm a: the preflight failed: no' });
    },
  );

  it('is blocked by a dead preflight only until its route is reopened', () => {
    const history = [start(), preflightRan('a', 'dead')];
    given(history).when(listingBlocks).thenEquals({ a: 'outage, arm a: the preflight failed' });
    given(history, routeReopened('main')).when(listingBlocks).thenEquals({});
  });

  it.each([
    ['an outage', [died('t0/a'), died('t1/a')], false],
    ['a refusal', refused('t0/a'), true],
  ])('needs a new preflight only after an outage: %s', (_, failure, stillPassed) => {
    given(start(), preflightRan('a', 'completed'), failure, routeReopened('main'))
      .when(({ health }) => health.arms.get('a').passedPreflight)
      .thenEquals(stillPassed);
  });
});
