import { range } from 'es-toolkit';
import { describe, expect, it } from 'vitest';
import { reportOf } from '../../../../projections/report/report.js';
import { lookRuleFor } from '../../../../projections/schedule/plan-looks.js';
import { sizeSweep } from '../../../../projections/schedule/sizing.js';
import { earlyStoppingWarnings } from '../../../../projections/schedule/stopping-warnings.js';
import { newLookRule } from '../../../../projections/statistics/look-levels.js';
import { sum } from '../../../../projections/statistics/summary.js';
import { cellName } from '../../../../projections/sweep/sweep.js';
import { answerSentences } from '../../../../src/ui/views/answer.js';
import { describeSize, sizeWarnings } from '../../../../src/ui/views/sizing.js';
import { event } from '../../../support/results.js';
import {
  deciding,
  given,
  runFinished,
  runGraded,
  runnerStarted,
  runStarted,
  sweepPlanned,
} from '../../../support/schedule.js';

const TASKS = 16;
const TWO = { a: 'main', b: 'main' };
const THREE = { ...TWO, c: 'main' };
const planned = (more) => sweepPlanned({ tasks: TASKS, arms: TWO, seeds: 4, failFast: 0, ...more });
const stopping = (more) =>
  runnerStarted({ stopWhenDecided: true, concurrency: 4, retries: 0, ...more });
const start = (plan, settings) => [
  planned({ looks: newLookRule(TASKS, plan?.seeds ?? 4, 1), ...plan }),
  stopping(settings),
];

/** One seed of some tasks. Each arm's result is a pass, a status, or a function of the task. */
const inSeed = (seed, results, tasks = range(TASKS)) =>
  tasks.flatMap((task) =>
    Object.entries(results).map(([arm, given]) => {
      const [cell, result] = [`t${task}/${arm}`, given.call ? given(task) : given];
      return typeof result === 'string'
        ? [runStarted(cell, { seed }), runFinished(cell, result)]
        : [runStarted(cell, { seed }), runFinished(cell, 'completed'), runGraded(cell, result)];
    }),
  );
const inSeeds = (count, results) => range(count).map((seed) => inSeed(seed, results));
const B_WINS = { a: false, b: true };
const TIES = { a: true, b: true };
const GOES_ON = { run: expect.any(String) };
const reporting =
  (options = {}) =>
  ({ sweep }) =>
    reportOf(sweep, { head: '' }, options);

/** The history, followed by the decision that the runner takes on it. */
function withDecision(...history) {
  let decision;
  given(history).when((...args) => (decision = deciding()(...args).record));
  return [history, event(decision.retired ? 'arms.retired' : 'sweep.decided', null, decision)];
}

describe('a sweep with several seeds', () => {
  it('runs seed by seed, and a sweep without looks task by task', () => {
    const seeds = ({ queue }) => queue.map(({ seed }) => seed).join('');
    const small = { tasks: 2, seeds: 3 };
    given(start(small)).when(seeds).thenEquals('000011112222');
    given(planned(small)).when(seeds).thenEquals('001122001122');
  });

  it('is decided once a seed is complete, and not by the runs that finish first', () => {
    const allButOne = [start(), inSeed(0, B_WINS, range(1, TASKS)), inSeed(0, { a: false }, [0])];
    given(allButOne).when(deciding()).thenEquals({ run: 't0/b' });
    given(start(), inSeed(0, B_WINS, range(TASKS - 1)))
      .when(deciding())
      .thenEquals(GOES_ON);
    given(allButOne, inSeed(0, { b: true }, [0]))
      .when(deciding())
      .thenMatches({ record: { comparisons: [{ outcome: 'better', seeds: 1, settled: TASKS }] } });
  });

  it('starts no run of the next seed before the look, unless it will not stop', () => {
    const rest = [inSeed(0, B_WINS, range(1, TASKS)), runStarted('t0/a'), runStarted('t0/b')];
    given(start(), rest).when(deciding()).thenEquals('wait');
    given(start({}, { stopWhenDecided: false }), rest)
      .when(deciding())
      .thenEquals(GOES_ON);
  });

  // The look's level is 0.00165. Eleven tasks that differ give p = 0.00098, and ten 0.00195.
  it("needs a p below the look's own level", () => {
    const winning = (count) => [start(), inSeed(0, { a: false, b: (task) => task < count })];
    given(winning(10)).when(deciding()).thenEquals(GOES_ON);
    given(winning(10))
      .when(reporting())
      .thenMatches({
        comparisons: [{ conclusion: 'inconclusive', interval: [0, expect.any(Number)] }],
      });
    given(winning(11))
      .when(reporting())
      .thenMatches({ comparisons: [{ conclusion: 'better', p: expect.closeTo(0.0296, 4) }] });
  });

  it('is not stopped for a winner that a doubt would undo', () => {
    const hangs = { a: (task) => task >= 11, b: (task) => task < 11 || 'timeout' };
    given(start(), inSeed(0, hangs)).when(deciding()).thenEquals(GOES_ON);
    given(start(), inSeed(0, hangs))
      .when(reporting())
      .thenMatches({ comparisons: [{ p: expect.closeTo(0.0296, 4), conclusion: 'inconclusive' }] });
  });

  it('is decided within a margin, and then meets the gate of that margin', () => {
    given(withDecision(start({}, { margin: 0.5 }), inSeed(0, TIES)))
      .when(reporting({ gate: ['no-worse=0.5'] }))
      .thenMatches({ comparisons: [{ look: { withinMargin: 0.5 } }], gates: [{ met: true }] });
  });
});

describe('the last look', () => {
  // Ten wins and two losses give p = 0.039.
  const close = { a: (task) => task >= 10 && task < 12, b: (task) => task < 10 };

  it.each([1, 4])('has only a part of the level, with %i seeds, also without the flag', (seeds) => {
    const results = inSeeds(seeds, close);
    given(planned({ seeds }), runnerStarted(), results)
      .when(reporting())
      .thenMatches({ comparisons: [{ conclusion: 'better', p: expect.closeTo(0.0386, 4) }] });
    given(start({ seeds }), runnerStarted(), results)
      .when(reporting())
      .thenMatches({
        comparisons: [{ conclusion: 'inconclusive', p: expect.closeTo(0.0603, 4) }],
        notes: [{ code: 'looks' }],
      });
  });
});

describe('an arm is retired', () => {
  const results = { ...B_WINS, c: false };
  const retired = withDecision(start({ arms: THREE }), inSeed(0, results));
  const finished = [retired, range(1, 4).map((seed) => inSeed(seed, { a: false, c: false }))];

  it('once its comparisons are decided, while the baseline goes on for the others', () => {
    expect(retired.at(-1).data).toMatchObject({ retired: ['b'], comparisons: [{ arm: 'b' }] });
    given(retired, inSeed(1, { a: false, c: false }, [0]))
      .when(deciding())
      .thenEquals({ run: expect.stringMatching(/^t1\/[ac]$/) });
    given(finished)
      .when(deciding())
      .thenEquals({ stop: 'decided', detail: expect.stringContaining('saved 48 of 192 runs') });
  });

  it('and is compared on the seeds that both arms ran', () => {
    given(retired, inSeed(1, { a: true, c: true }))
      .when(reporting({ gate: ['better:b', 'no-worse=0.01:b', 'no-worse=0.9:c'] }))
      .thenMatches({
        comparisons: [
          { arm: 'b', difference: 1, conclusion: 'better', look: { seeds: 1, of: 4 } },
          { arm: 'c', look: { seeds: 2 } },
        ],
        gates: [{ met: true }, { met: true }, { met: false }],
      });
  });

  it('again by a resume that stops early, and runs on under any other', () => {
    given(finished, stopping())
      .when(deciding())
      .thenMatches({ record: { retired: ['b'] } });
    given(finished, runnerStarted()).when(deciding()).thenEquals({ run: 't0/b' });
  });

  it('only while the results bear that out', () => {
    const amended = event('sweep.amended', null, {
      changes: range(8).map((task) => ({ action: 'exclude-task', target: `t${task}` })),
      reason: 'flaky',
    });
    given(finished, amended, stopping()).when(deciding()).thenEquals({ run: 't8/b' });
  });

  it('but never in a sweep that began without looks', () => {
    given(planned({ arms: THREE, seeds: 1, tasks: 20 }), stopping(), inSeed(0, results))
      .when(deciding())
      .thenEquals(GOES_ON);
  });
});

describe('stopping for futility', () => {
  const futility = { stopForFutility: true };

  it('is only on request, and not before half the seeds', () => {
    given(start(), inSeeds(2, TIES)).when(deciding()).thenEquals(GOES_ON);
    given(start({}, futility), inSeeds(1, TIES)).when(deciding()).thenEquals(GOES_ON);
  });

  it('ends as inconclusive, says so, and meets no gate', () => {
    const stopped = withDecision(start({}, futility), inSeeds(2, TIES));
    given(stopped).when(deciding()).thenMatches({ stop: 'futility' });
    given(stopped)
      .when(reporting({ gate: ['no-worse=0.9'] }))
      .thenMatches({ comparisons: [{ conclusion: 'inconclusive' }], gates: [{ met: false }] });
    given(stopped)
      .when((state) => answerSentences(reporting()(state)))
      .thenEquals([expect.stringContaining('is inconclusive, and was stopped for futility')]);
  });

  it('with one seed, goes by half the tasks however many have settled since', () => {
    given(start({ seeds: 1 }, futility), inSeed(0, TIES, range(7)))
      .when(deciding())
      .thenEquals(GOES_ON);
    given(start({ seeds: 1 }, futility), inSeed(0, TIES, range(11)))
      .when(deciding())
      .thenMatches({ record: { comparisons: [{ outcome: 'futile', settled: 8 }] } });
  });
});

describe('the looks that a plan records', () => {
  const planning =
    (more, stopsEarly = true) =>
    ({ sweep }) =>
      lookRuleFor(sweep, planned(more).data, stopsEarly);
  const seedsOfLooks = (more) => (state) =>
    planning(more)(state)?.afterSeeds.map(({ seeds }) => seeds);
  const begun = inSeed(0, TIES, [0]);
  const totalOf = ({ eachTask, afterSeeds, reserve }) =>
    eachTask.level + reserve + sum(afterSeeds.map(({ level }) => level));

  it('have levels that add up to at most 5%', () => {
    for (const seeds of range(1, 30)) {
      for (const tasks of [20, 200]) {
        expect(totalOf(newLookRule(tasks, seeds, 1))).toBeLessThanOrEqual(0.05 + 1e-12);
      }
    }
  });

  it('are after each seed for a new sweep, and after a pilot', () => {
    const design = { tasks: ['t0'], arms: ['a', 'b'], seeds: 4, pilot: { tasks: 1, of: TASKS } };
    given().when(seedsOfLooks()).thenEquals([1, 2, 3, 4]);
    given(planned({ tasks: 1, design }), begun)
      .when(seedsOfLooks())
      .thenEquals([1, 2, 3, 4]);
  });

  it('keep the order of a sweep that is under way', () => {
    const order = (looks) => {
      let names;
      given(planned({ looks })).when(({ queue }) => (names = queue.map(cellName)));
      return names;
    };
    given(planned(), runnerStarted(), begun)
      .when((state) => order(planning()(state)))
      .thenEquals(order(undefined));
  });

  it('are none unless asked for, or for a sweep that is finished or has an earlier rule', () => {
    given().when(planning({}, false)).thenEquals(undefined);
    given(planned(), runnerStarted(), inSeeds(4, TIES)).when(planning()).thenEquals(undefined);
    given(planned(), stopping(), begun).when(planning()).thenEquals(undefined);
  });

  it('stay as they are for a resume without the flag', () => {
    given(start(), inSeeds(2, TIES))
      .when(planning({}, false))
      .thenEquals(newLookRule(TASKS, 4, 1));
  });

  it('give added seeds or tasks only the level that is left', () => {
    const { afterSeeds } = newLookRule(TASKS, 4, 1);
    given(start(), inSeeds(4, TIES))
      .when(planning({ seeds: 5 }))
      .thenMatches({ afterSeeds: [...afterSeeds, { seeds: 5, level: 0.0007 }] });
    given(start(), inSeeds(2, TIES))
      .when(
        (state) =>
          totalOf(planning({ tasks: 20 })(state)) + afterSeeds[0].level + afterSeeds[1].level,
      )
      .thenEquals(expect.toSatisfy((total) => total > 0.049 && total <= 0.05));
  });
});

const designOf = (pilot) => ({
  tasks: range(TASKS).map((task) => `t${task}`),
  arms: ['a', 'b'],
  seeds: 4,
  pilot: pilot && { tasks: pilot, of: TASKS },
});

describe('a plan that adds no task', () => {
  const eight = range(4).map((seed) => inSeed(seed, B_WINS, range(8)));

  it.for([
    ['a smaller pilot', designOf(2)],
    ['--tasks', designOf()],
  ])('such as %s does not end a pilot', ([, design]) => {
    given(start({ tasks: 8, design: designOf(8) }), eight, planned({ tasks: 2, design }))
      .when(reporting({ gate: ['better'] }))
      .thenMatches({
        comparisons: [{ conclusion: 'inconclusive', anytime: { settled: 8, of: TASKS } }],
        gates: [{ met: false }],
      });
  });

  it('makes no pilot of a sweep that has taken its looks', () => {
    given(
      start({ tasks: 8, design: designOf() }),
      eight,
      planned({ tasks: 8, design: designOf(8) }),
    )
      .when(({ sweep }) => lookRuleFor(sweep, planned().data, true).afterSeeds.at(-1).level)
      .thenEquals(0.0007);
  });
});

describe('a budget that ends in a sweep with looks', () => {
  const withBudget = (usd, more) => start({ budget: { usd, usdPerRun: 1 }, ...more });

  it('pays for some seeds of every task, at the level of that look', () => {
    given(withBudget(70))
      .when((state) => describeSize(sizeSweep(state)).at(-1))
      .thenEquals(expect.stringMatching(/70 runs: only 2 seeds of the 16 tasks, which can detect/));
  });

  it('also counts the tasks that follow a pilot', () => {
    given(withBudget(100, { tasks: 3, design: designOf(3) }))
      .when(sizeSweep)
      .thenMatches({ affordable: { runs: 100, tasks: TASKS, seeds: 3 } });
  });

  it('detects nothing before the first look', () => {
    given(withBudget(25))
      .when(sizeSweep)
      .thenMatches({ affordable: { tasks: 12, seeds: 1, detectableDifference: null } });
  });
});

it('warns that tasks which the plan leaves out keep a comparison from its later seeds', () => {
  const pilot = [
    planned({ tasks: 12, seeds: 1, design: designOf(12) }),
    inSeed(0, TIES, range(12)),
  ];
  const [{ data }] = start({ design: designOf() });
  const fewer = { ...data, order: data.order.slice(2), tasks: data.tasks.slice(2) };
  given(pilot, event('sweep.planned', null, fewer))
    .when(sizeWarnings)
    .thenEquals([expect.stringMatching(/^t0 and t1 have .* only the seeds that every task has/)]);
  given(pilot, start()).when(sizeWarnings).thenEquals([]);
});

it('does not repeat a decision that an amendment has undone', () => {
  const stopped = event('sweep.stopped', null, { reason: 'decided', detail: 'b is better' });
  const amended = event('sweep.amended', null, {
    changes: range(12).map((task) => ({ action: 'exclude-task', target: `t${task}` })),
    reason: 'flaky',
  });
  given(withDecision(start(), inSeed(0, B_WINS)), stopped, amended)
    .when((state) => reporting()(state).notes[0].message)
    .thenEquals(expect.stringMatching(/in flight\. It stopped early on other results\. Resume to/));
});

it('keeps the rule of an earlier version, also after a pilot', () => {
  const earlier = [planned({ tasks: 8, design: designOf() }), stopping(), inSeed(0, TIES, [0])];
  given(earlier, planned({ tasks: 10, design: designOf(10) }))
    .when(({ sweep }) => lookRuleFor(sweep, planned().data, true))
    .thenEquals(undefined);
});

it("warns that looks on some of the file's seeds leave little for the rest", () => {
  const warnings = ({ sweep }) => earlyStoppingWarnings(sweep);
  given(start({ seeds: 2, design: designOf() }))
    .when(warnings)
    .thenEquals([expect.stringMatching(/planned for 2 of the file's 4 seeds.* p below 0\.0007/)]);
  given(start({ seeds: 2, tasks: 8, design: designOf(8) }))
    .when(warnings)
    .thenEquals([]);
});
