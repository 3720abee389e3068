import { describe, it } from 'vitest';
import {
  atSecond,
  deciding,
  died,
  given,
  passed,
  ran,
  refused,
  routeReopened,
  runnerStarted,
  secondsPass,
  sweepPlanned,
} from '../../../support/schedule.js';

const start = (arms) => [sweepPlanned({ arms }), runnerStarted({ wait: true })];
const refusedAndReopened = (times) => Array(times).fill([refused('t0/a'), routeReopened('main')]);
const waits = (seconds, route = 'main') => ({ waitFor: route, seconds });

describe('a blocked route is tried again', () => {
  it.each([
    [2, 0],
    [4, 1],
    [8, 2],
    [512, 8],
    [600, 9],
    [600, 40],
  ])('after %i s when it has been reopened %i times in vain', (seconds, times) => {
    given(start(), refusedAndReopened(times), refused('t0/a'))
      .when(deciding())
      .thenEquals(waits(seconds));
  });

  it('after an outage as after a refusal', () => {
    given(start(), died('t0/a'), died('t1/a')).when(deciding()).thenEquals(waits(2));
  });

  it.each([0.05, 3600])('at the reset time that the provider gives, in %d s', (seconds) => {
    given(start(), refused('t0/a', atSecond(seconds)))
      .when(deciding())
      .thenEquals(waits(seconds));
  });

  it('later than the provider says, once its reset times have proved wrong', () => {
    given(start(), refusedAndReopened(2), refused('t0/a', atSecond(0.05)))
      .when(deciding())
      .thenEquals(waits(0.5));
  });

  it.each([atSecond(5), 'soon'])(
    'after the usual pause if the reset time is past or unreadable: %s',
    (resetsAt) => {
      given(start(), secondsPass(10), refused('t0/a', resetsAt))
        .when(deciding())
        .thenEquals(waits(2));
    },
  );

  it.each([
    ['completed', passed('t0/a')],
    ['timed out while working', ran('t0/a', 'timeout')],
  ])('after the shortest pause again once a run has %s', (_, served) => {
    given(start(), refusedAndReopened(5), served, refused('t1/a'))
      .when(deciding())
      .thenEquals(waits(2));
  });

  it('before a route whose time comes later', () => {
    given(
      start({ a: 'main', b: 'other' }),
      refused('t0/a', atSecond(90)),
      refused('t0/b', atSecond(30)),
    )
      .when(deciding())
      .thenEquals(waits(30, 'other'));
  });

  it('before the next run of an open route', () => {
    const history = [start({ a: 'main', b: 'other' }), refused('t0/a')];
    given(history).when(deciding()).thenEquals({ run: 't0/b' });
    given(history, secondsPass(2)).when(deciding()).thenEquals({ reopen: 'main' });
  });

  it('only if it has cells left', () => {
    given(
      sweepPlanned({ tasks: 1 }),
      runnerStarted({ wait: true }),
      passed('t0/a'),
      refused('t9/a'),
    )
      .when(deciding())
      .thenEquals({ stop: 'finished', detail: null });
  });
});
