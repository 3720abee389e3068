import { describe, expect, it } from 'vitest';
import { sizeSweep } from '../../../../projections/schedule/sizing.js';
import { describeSize, sizeWarnings } from '../../../../src/ui/views/sizing.js';
import { event } from '../../../support/results.js';
import { crashed, failed, given, passed, sweepPlanned } from '../../../support/schedule.js';

const arms = { a: 'main', b: 'main' };
const planned = (more) => sweepPlanned({ tasks: 40, arms, ...more });
const size = (detect) => (state) => sizeSweep(state, detect);
function answerOf(question, ...history) {
  let answer;
  given(...history).when((state) => (answer = question(state)));
  return answer;
}
const powerOf = (detect, ...history) => answerOf(size(detect), ...history).power;

/** The first tasks, at $1 a run in arm a and $2 in b. The arms disagree on `disagreeing` of them. */
const pilot = (tasks, disagreeing = 0) =>
  Array.from({ length: tasks }, (_, index) => [
    (index < disagreeing && index % 2 ? failed : passed)(`t${index}/a`, { usd: 1 }),
    (index < disagreeing && !(index % 2) ? failed : passed)(`t${index}/b`, { usd: 2 }),
  ]);

describe('what a design can detect', () => {
  it('shrinks with more tasks or seeds, and grows with more comparisons', () => {
    const detectable = (more) => powerOf(undefined, planned(more)).detectableDifference;
    expect(detectable({ tasks: 160 })).toBeLessThan(detectable() * 0.6);
    expect(detectable({ seeds: 3 })).toBeLessThan(detectable());
    expect(detectable({ arms: { ...arms, c: 'main' } })).toBeGreaterThan(detectable());
  });

  it('is what the stated number of tasks was asked to find', () => {
    const { tasksNeeded } = powerOf(0.1, planned({ seeds: 3 }));
    const detectable = (tasks) => powerOf(0.1, planned({ tasks, seeds: 3 })).detectableDifference;
    expect(detectable(tasksNeeded)).toBeLessThanOrEqual(0.1);
    expect(detectable(tasksNeeded - 3)).toBeGreaterThan(0.1);
  });

  it('follows a pilot, and does not take a few agreeing tasks for no noise', () => {
    const needed = (...results) => powerOf(0.1, planned(), ...results).tasksNeeded;
    expect(needed(pilot(20, 10))).toBeGreaterThan(2 * needed(pilot(20)));
    expect(needed(pilot(3))).toBeGreaterThan(1.5 * needed(pilot(20)));
    expect(powerOf(0.1, planned(), pilot(20)).measuredTasks).toBe(20);
  });

  it('needs six whole tasks to differ, also if one arm won all of the pilot', () => {
    const won = [0, 1, 2, 3, 4, 5, 6, 7].map((task) => [
      failed(`t${task}/a`),
      passed(`t${task}/b`),
    ]);
    const { detectableDifference } = powerOf(undefined, planned({ tasks: 12 }), won);
    expect(detectableDifference).toBeGreaterThan(6 / 12);
  });

  it.for([{ arms: { a: 'main' } }, { graded: false }])('is unknown for %j', (more) => {
    given(planned(more))
      .when(size())
      .thenMatches({ power: { comparisons: 0, detectableDifference: null } });
  });
});

describe('what it costs', () => {
  it('is unknown until a run has shown it', () => {
    given(planned())
      .when(size(0.1))
      .thenMatches({ power: { usd: null, usdNeeded: null }, affordable: null });
  });

  it("counts each arm at its own rate, also for tasks that aren't written yet", () => {
    const { usd, usdNeeded, tasksNeeded } = powerOf(0.1, planned(), pilot(4));
    expect([usd, usdNeeded]).toEqual([36 * 3, (tasksNeeded - 4) * 3]);
  });

  it('includes judges and crashed attempts', () => {
    const judged = event('cost.receipt', 't0/b', { id: 'judge', phase: 'grading', usd: 0.5 });
    const history = [planned({ tasks: 2 }), crashed('t0/a', { usd: 4 }), pilot(1), judged];
    expect(powerOf(undefined, ...history).usd).toBe(7.5);
  });
});

describe('what the budget buys', () => {
  it.for([
    [42, 10 + 4, 20],
    [1e9 + 2, 333_333_334, 666_666_660],
  ])('with $%d is %i tasks', ([usd, tasks, runs]) => {
    given(planned({ budget: { usd } }), pilot(4))
      .when(size())
      .thenMatches({ affordable: { basis: 'runs', left: usd - 12, tasks, runs } });
  });

  it('leaves room for the last reservation', () => {
    given(planned({ budget: { usd: 42, usdPerRun: 6 } }), pilot(4))
      .when(size())
      .thenMatches({ affordable: { tasks: 12 } });
  });

  it('is said with what so few tasks can detect', () => {
    const words = describeSize(answerOf(size(), planned({ budget: { usd: 42 } }), pilot(4)));
    expect(words.at(-1)).toMatch(
      /\$30\.00 left .* 20 runs: only 14 tasks in all, which can detect/,
    );
  });
});

describe('a warning before spending', () => {
  it.for([
    [
      { tasks: 5, seeds: 50 },
      /with 5 graded tasks, no difference can ever be .* at least 6 tasks$/,
    ],
    [{ tasks: 6, arms: { ...arms, c: 'main' } }, /at least 7 tasks for 2 comparisons/],
    [{ budget: { usd: 10, usdPerRun: 1 } }, /may not finish .* pays for 10 of 80 runs/],
  ])('is given for %j', ([more, warning]) => {
    given(planned(more))
      .when(sizeWarnings)
      .thenEquals([expect.stringMatching(warning)]);
  });

  it.for([
    { tasks: 6 },
    { tasks: 2, arms: { a: 'main' } },
    { budget: { usd: 80, usdPerRun: 1 } },
    { budget: { usd: 1 } },
  ])('is not given for %j', (more) => {
    given(planned(more)).when(sizeWarnings).thenEquals([]);
  });

  it('goes by the measured cost, and not the cap, once there is one', () => {
    const warnings = (usd) =>
      answerOf(sizeWarnings, planned({ budget: { usd, usdPerRun: 5 } }), pilot(4));
    expect(warnings(130)).toEqual([]);
    expect(warnings(60)).toEqual([expect.stringMatching(/cannot finish .* of 72 runs/)]);
  });

  it('covers a budget of tokens', () => {
    const first = passed('t0/a', { tokens: { input: 100, output: 1 } });
    given(planned({ budget: { tokens: 1000 } }), first)
      .when(sizeWarnings)
      .thenEquals([expect.stringMatching(/9 of 79 runs; raise budget\.tokens/)]);
  });
});
