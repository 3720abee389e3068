import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { report as reportProjection } from '../../../../projections/report/report.js';
import { differenceOf, pairedTest } from '../../../../projections/statistics/paired-test.js';
import { pairedEstimate } from '../../../../projections/statistics/paired.js';
import { ROOT } from '../../../support/command.js';
import { event, finished, results, started } from '../../../support/results.js';
import { fold, ledgerWith } from '../../../support/source.js';

const vectors = JSON.parse(readFileSync(join(ROOT, 'test/fixtures/scipy/vectors.json')));

const reportOn = async (lines, options) => (await ledgerWith(lines)).report(options);

/** The events of a scored result, for sweeps that are too large to append quickly. */
function eventsOf({ id, task, arm, seed, pass }) {
  return [
    started(id, task, arm, { seed }),
    finished(id, 'completed'),
    event('verdict', id, { pass }),
  ];
}

/** The same shape, with every number matched to nine places. */
function close(expected) {
  if (typeof expected === 'number') return expect.closeTo(expected, 9);
  if (Array.isArray(expected)) return expected.map(close);
  return Object.fromEntries(Object.entries(expected).map(([key, value]) => [key, close(value)]));
}

/** The scored seeds of each task that has some in both arms. */
function samplesOf(pictures) {
  const [baseline, arm] = [pictures.baseline, pictures.arm].map((picture) =>
    picture.split(' ').map((seeds) => (seeds.match(/[01]/g) ?? []).map(Number)),
  );
  return baseline
    .map((seeds, task) => ({ baseline: seeds, arm: arm[task] }))
    .filter((task) => task.baseline.length > 0 && task.arm.length > 0);
}

const noteCodes = ({ notes }) => notes.map(({ code }) => code);

describe(`agreement with SciPy ${vectors.scipy}`, () => {
  it.each(vectors.sweeps)('pass and fail, sweep %#', ({ pictures, comparison, baseline }) => {
    const { arms, comparisons } = fold(reportProjection(), results(pictures).flatMap(eventsOf));
    const { interval, p, ...estimate } = comparison;
    expect(comparisons[0]).toMatchObject({ ...close(estimate), method: 'exact' });

    // The report starts from SciPy's t interval, and then makes it agree with the conclusion.
    const samples = samplesOf(pictures);
    expect(pairedEstimate(samples.map(differenceOf), true).interval).toEqual(close(interval));
    const [low, high] = comparisons[0].interval;
    const { conclusion } = comparisons[0];
    expect(low).toBeLessThanOrEqual(Math.max(interval[0], conclusion === 'better' ? 0 : -9) + 1e-9);
    expect(high).toBeGreaterThanOrEqual(
      Math.min(interval[1], conclusion === 'worse' ? 0 : 9) - 1e-9,
    );

    // SciPy was given the same number of seeds from each arm.
    const even = samples.map(({ arm, baseline }) => ({
      arm: arm.slice(0, baseline.length),
      baseline: baseline.slice(0, arm.length),
    }));
    expect(pairedTest(even).p / p).toBeCloseTo(1, 8);
    expect(comparisons[0].p).toBe(pairedTest(samples).p);
    expect(arms[0]).toMatchObject(close(baseline));
  });

  it.each(vectors.costs)('cost, sweep %#', async ({ baseline, arm, median, p, ...estimate }) => {
    const costs = { baseline, arm };
    const picture = '1 '.repeat(arm.length);
    const lines = results({ baseline: picture, arm: picture }, (run) => ({
      usd: costs[run.arm][run.task.slice(1)],
    }));
    const { arms, comparisons } = await reportOn(lines);
    const { usd } = comparisons[0].measures;
    expect(usd).toMatchObject({ ...close(estimate), method: 'monte-carlo', exploratory: true });
    expect(Math.abs(usd.p - p)).toBeLessThan(4 * Math.sqrt((p * (1 - p)) / 9999) + 2e-4);
    expect(arms[1].medians.usd).toBeCloseTo(median, 9);
  });
});

it('with unequal seeds, p is the larger of the sign-flip test and the test that shuffles runs', () => {
  // Only 2 of the 2^8 signs are as extreme. Each task's variance is (1/3)(1/1 + 1/2) = 1/2, so z = 2.
  const skewed = Array(8).fill({ arm: [1], baseline: [1, 0] });
  expect(pairedTest(skewed).p).toBeCloseTo(0.0455, 4);
  // Here z = √8 and the shuffling test gives 0.0047, which is below the 2/16 of the signs.
  expect(pairedTest(Array(4).fill({ arm: [1], baseline: [0, 0] })).p).toBe(0.125);
});

describe('the task is the unit', () => {
  it('so many seeds on few tasks decide nothing, and the report says why', async () => {
    const report = await reportOn(
      results({ a: '0000000000 '.repeat(4), b: '1111111111 1111111110 '.repeat(2) }),
    );
    expect(report.comparisons[0]).toMatchObject({
      p: 0.125,
      conclusion: 'inconclusive',
      detectableDifference: null,
    });
    expect(noteCodes(report)).toEqual(['too-few-tasks']);
    expect(report.comparisons[0].interval[0]).toBeLessThanOrEqual(0);
  });

  it('so a task with many seeds weighs no more than one with few', async () => {
    expect((await reportOn(results({ a: '1111111111 0' }))).arms[0]).toMatchObject({
      passRate: 0.5,
      passed: 10,
      scored: 11,
    });
  });

  it('and only tasks scored in both arms are compared', async () => {
    const { comparisons } = await reportOn(results({ a: '1 0 Q 0', b: '1 1 1 .' }));
    expect(comparisons[0]).toMatchObject({ tasks: 2, difference: 0.5, wins: 1, losses: 0 });
  });
});

it.each([
  ['one task', { a: '0', b: '1' }],
  ['equal arms', { a: '1 0 1', b: '1 0 1' }],
  ['the same gain on every task', { a: '100 110 000', b: '110 111 100' }],
])('%s gives an interval of some width around the difference', async (_, arms) => {
  const { difference, interval } = (await reportOn(results(arms))).comparisons[0];
  expect(interval[1] - interval[0]).toBeGreaterThan(1);
  expect(difference).toSatisfy((value) => interval[0] <= value && value <= interval[1]);
});

it('a pass rate of 0% or 100% is not certain', async () => {
  const { arms } = await reportOn(results({ never: '000 '.repeat(10), always: '111 '.repeat(10) }));
  expect(arms.map(({ interval }) => interval)).toEqual([
    [0, expect.closeTo(0.2775, 4)],
    [expect.closeTo(0.7225, 4), 1],
  ]);
});

it("adjusts by Holm's method over the comparisons", async () => {
  const wins = (count) => '1 '.repeat(count) + '0 '.repeat(9 - count);
  const { comparisons } = await reportOn(
    results({ base: wins(0), six: wins(6), nine: wins(9), three: wins(3) }),
  );
  expect(comparisons.map(({ p, pAdjusted, conclusion }) => [p, pAdjusted, conclusion])).toEqual([
    [2 / 64, (2 * 2) / 64, 'inconclusive'],
    [2 / 512, (3 * 2) / 512, 'better'],
    [2 / 8, 2 / 8, 'inconclusive'],
  ]);
});

it('an arm cannot win by timing out where it would have failed', async () => {
  const report = await reportOn(
    results({ a: '10 '.repeat(24), b: '1T '.repeat(12) + 'T1 '.repeat(12) }).map((run) =>
      run.arm === 'a' ? { ...run, seed: 1 - run.seed } : run,
    ),
  );
  expect(report.comparisons[0]).toMatchObject({
    conclusion: 'inconclusive',
    withLimitsAsFailures: { difference: 0, p: 1 },
  });
  expect(report.comparisons[0].p).toBeLessThan(0.001);
  expect(noteCodes(report)).toContain('limits');
});

it('names the denominator, and warns when the other would change a conclusion', async () => {
  const lines = results({ a: '1 '.repeat(10), b: '1 1 ? ? ? ? Q Q Q .' });
  const excluded = await reportOn(lines, { unscored: 'exclude' });
  const failed = await reportOn(lines, { unscored: 'fail' });
  expect(excluded).toMatchObject({
    unscored: 'exclude',
    arms: [{}, { passRate: 1, tasks: 2, unscored: 7 }],
  });
  expect(failed).toMatchObject({
    unscored: 'fail',
    arms: [{}, { tasks: 9 }],
    comparisons: [{ conclusion: 'worse' }],
  });
  for (const report of [excluded, failed]) expect(noteCodes(report)).toContain('denominator');
});

it('compares cost with timeouts in, quota retries out, and never a lower bound as known', async () => {
  const cell = { task: 't0', arm: 'b', seed: 0 };
  const usd = { 'a/0/0': 1, 'a/1/0': 1, 'a/2/0': 1, 'b/0/0': 2, 'b/1/0': 4 };
  const lines = [
    { id: 'refused', ...cell, status: 'quota', usd: 50 },
    ...results({ a: '1 1 1', b: '1 T 1' }, ({ id }) => ({ usd: usd[id] })),
  ];
  const { arms, comparisons } = await reportOn(lines, { baseline: 'a' });
  expect(comparisons[0].measures).toMatchObject({
    usd: { arm: 3, ratio: 3, tasks: 2, tasksLeftOut: 1 },
    tokens: null,
  });
  expect(arms[0]).toMatchObject({ arm: 'b', usd: 56, usdComplete: false });
});

it('compares partial scores and axes apart from passing', async () => {
  const grade = ({ arm, task }) => ({
    score: arm === 'a' ? 0.25 : 0.5,
    axes: { tidy: arm === 'a' ? 1 : Number(task === 't0') },
  });
  const { measures, axes, difference } = (
    await reportOn(results({ a: '0 0 0 0', b: '0 0 0 0' }, grade))
  ).comparisons[0];
  expect([difference, measures.score.difference, axes.tidy.difference]).toEqual([0, 0.25, -0.75]);
});

it('does not depend on the order in which runs finished', async () => {
  const lines = results(vectors.sweeps.at(-1).pictures, ({ id }) => ({
    usd: id.length / 7,
    wallSeconds: id.charCodeAt(5) / 3,
  }));
  const forward = await reportOn(lines, { baseline: 'baseline' });
  const backward = await reportOn(lines.toReversed(), { baseline: 'baseline' });
  expect(backward.comparisons).toEqual(forward.comparisons);
  expect(backward.arms.toReversed()).toEqual(forward.arms);
});
