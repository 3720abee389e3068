import { describe, expect, it } from 'vitest';
import { earlyStoppingWarnings } from '../../../../projections/schedule/stopping-warnings.js';
import { newLookRule } from '../../../../projections/statistics/look-levels.js';
import { event } from '../../../support/results.js';
import {
  crashed,
  deciding,
  failed,
  given,
  gradingFailed,
  passed,
  ran,
  runGraded,
  runnerStarted,
  runStarted,
  sweepPlanned,
} from '../../../support/schedule.js';

const ARMS = { a: 'main', b: 'main' };
const start = (settings, plan) => [
  sweepPlanned({ tasks: 30, arms: ARMS, failFast: 0, ...plan }),
  runnerStarted({ stopWhenDecided: true, concurrency: 2, retries: 0, ...settings }),
];
/** The runs of tasks `from` up to but not including `to`. `arms` gives each arm's kind of run. */
const inTasks = (from, to, arms) =>
  Array.from({ length: to - from }, (_, index) =>
    Object.entries(arms).map(([arm, run]) => run(`t${from + index}/${arm}`, { usd: 0.5 })),
  );
const B_WINS = { a: failed, b: passed };
const records = (comparison) => ({
  record: { comparisons: [{ arm: 'b', baseline: 'a', ...comparison }] },
});
const GOES_ON = { run: expect.any(String) };

describe('a sweep is decided', () => {
  // A bet on b is worth 15.9 after 7 wins and 28.8 after 8, and must reach 1 / 0.05.
  it('at the first task after which the evidence is enough', () => {
    given(start(), inTasks(0, 7, B_WINS))
      .when(deciding())
      .thenEquals(GOES_ON);
    given(start(), inTasks(0, 8, B_WINS))
      .when(deciding())
      .thenMatches(records({ outcome: 'better', settled: 8 }));
  });

  it('for an arm that is worse too', () => {
    given(start(), inTasks(0, 12, { a: passed, b: failed }))
      .when(deciding())
      .thenMatches(records({ outcome: 'worse', settled: 12 }));
  });

  it('for equal arms only within a margin that their interval fits', () => {
    const ties = inTasks(0, 20, { a: passed, b: passed });
    given(start(), ties).when(deciding()).thenEquals(GOES_ON);
    given(start({ margin: 0.01 }), ties)
      .when(deciding())
      .thenEquals(GOES_ON);
    given(start({ margin: 0.4 }), ties)
      .when(deciding())
      .thenMatches(records({ outcome: 'within-margin' }));
  });

  it('although one cell failed on every try', () => {
    given(start(), crashed('t0/a'), passed('t0/b'), inTasks(1, 15, B_WINS))
      .when(deciding())
      .thenMatches(records({ outcome: 'better', settled: 15 }));
  });

  it('while the last cells are only queued for workers', () => {
    given(start({ concurrency: 9 }), inTasks(0, 29, B_WINS))
      .when(deciding({ queued: ['t29/a', 't29/b'] }))
      .thenMatches(records({ settled: 29 }));
  });
});

describe('a sweep is not decided', () => {
  it('unless the runner was told to stop early', () => {
    given(start({ stopWhenDecided: false }), inTasks(0, 20, B_WINS))
      .when(deciding())
      .thenEquals(GOES_ON);
  });

  it('by the tasks that finished first, while an earlier one is running', () => {
    given(start(), runStarted('t0/a'), passed('t0/b'), inTasks(1, 20, B_WINS))
      .when(deciding())
      .thenEquals(GOES_ON);
  });

  it('while an earlier run is being graded, or graded again', () => {
    const history = [start(), ran('t0/a', 'completed'), passed('t0/b'), inTasks(1, 20, B_WINS)];
    const grading = deciding({ grading: ['t0/a'] });
    given(history).when(grading).thenEquals(GOES_ON);
    given(history, gradingFailed('t0/a')).when(grading).thenEquals(GOES_ON);
    given(history, runGraded('t0/a', false))
      .when(deciding())
      .thenMatches(records({ settled: 20 }));
  });

  it('while one of its comparisons is open', () => {
    given(start({}, { arms: { ...ARMS, c: 'main' } }), inTasks(0, 20, { ...B_WINS, c: failed }))
      .when(deciding())
      .thenEquals(GOES_ON);
  });

  it('for an arm that crashes where it would fail', () => {
    given(start(), inTasks(0, 15, { a: passed, b: crashed }), inTasks(15, 27, B_WINS))
      .when(deciding())
      .thenEquals(GOES_ON);
  });

  it('without a recorded order', () => {
    given(start({}, { order: undefined }), inTasks(0, 20, B_WINS))
      .when(deciding())
      .thenEquals(GOES_ON);
  });

  it('when every cell has started, since nothing would be saved', () => {
    given(
      start({ concurrency: 9 }),
      inTasks(0, 29, B_WINS),
      runStarted('t29/a'),
      runStarted('t29/b'),
    )
      .when(deciding())
      .thenEquals('wait');
  });
});

describe('a decided sweep', () => {
  const comparison = {
    arm: 'b',
    baseline: 'a',
    settled: 12,
    interval: [0.2, 1],
    outcome: 'better',
  };
  const decided = event('sweep.decided', null, { scoring: 'original', comparisons: [comparison] });
  const wins = [start(), inTasks(0, 12, B_WINS)];

  it('lets the runs in progress end', () => {
    given(wins, runStarted('t12/a'), decided).when(deciding()).thenEquals('wait');
  });

  it('stops, and says what that saved', () => {
    given(wins, decided)
      .when(deciding())
      .thenEquals({
        stop: 'decided',
        detail: expect.stringContaining('That saved 36 of 60 runs (60.0%), about $18.00'),
      });
  });

  it('is decided again by a resume that stops early, and run to its end by any other', () => {
    given(wins, decided, runnerStarted({ stopWhenDecided: true }))
      .when(deciding())
      .thenMatches(records({ settled: 12 }));
    given(wins, decided, runnerStarted()).when(deciding()).thenEquals(GOES_ON);
  });
});

describe('early stopping warns', () => {
  const warning =
    (margin) =>
    ({ sweep }) =>
      earlyStoppingWarnings(sweep, margin);

  it('of a sweep with fewer than 100 tasks', () => {
    given(start({}, { tasks: 99 }))
      .when(warning())
      .thenEquals([expect.stringContaining('with 99 tasks, stopping early is unlikely to pay')]);
    given(start({}, { tasks: 100 }))
      .when(warning())
      .thenEquals([]);
  });

  it('with several seeds, only of too few tasks for any early look', () => {
    const seeded = (tasks) => start({}, { tasks, seeds: 3, looks: newLookRule(tasks, 3, 1) });
    given(seeded(7))
      .when(warning())
      .thenEquals([expect.stringContaining('no look before the last can name a winner')]);
    given(seeded(8)).when(warning()).thenEquals([]);
  });

  it('of more tasks when there are more comparisons', () => {
    given(start({}, { tasks: 100, arms: { ...ARMS, c: 'main' } }))
      .when(warning())
      .thenEquals([expect.stringContaining('below about 119')]);
  });

  it('of a margin that even equal arms cannot reach', () => {
    given(start({}, { tasks: 100 }))
      .when(warning(0.01))
      .thenEquals([expect.stringContaining('--margin 0.01 cannot be reached')]);
    given(start({}, { tasks: 100 }))
      .when(warning(0.1))
      .thenEquals([]);
  });
});
