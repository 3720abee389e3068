// Seeded sweeps of the kinds that mislead a simple analysis. VERBOSE=1 prints the rates.
import { describe, expect, it } from 'vitest';
import {
  assumedSpread,
  expectedSpread,
  tasksToDetect,
} from '../../projections/statistics/power.js';
import { mean } from '../../projections/statistics/summary.js';
import { seeded } from '../support/random.js';
import { simulatedReport } from '../support/simulated-report.js';

const SWEEPS = 1000;

const times = (count, draw) => Array.from({ length: count }, draw);
const passes = (random, chance, seeds) => times(seeds, () => random() < chance);
/**
 * Most tasks nearly always pass or nearly always fail. The mean is 1/2, and the variance between runs
 * of one task is 0.09, as in Terminal-Bench's published results.
 */
const difficulty = (random) => {
  const [a, b] = [random() ** 4, random() ** 4];
  return a / (a + b);
};

/** The share of sweeps for which each of the conditions holds, or the mean of each figure. */
function rates(name, tasks, drawTask, measures, { sweeps = SWEEPS, ...options } = {}) {
  const random = seeded([...name].reduce((seed, letter) => seed + letter.charCodeAt(0), tasks));
  const totals = Object.fromEntries(Object.keys(measures).map((key) => [key, 0]));
  for (let sweep = 0; sweep < sweeps; sweep++) {
    const report = simulatedReport(tasks, () => drawTask(random), options);
    const [{ conclusion, interval }] = report.comparisons;
    const [low, high] = interval;
    expect(
      { better: low >= 0, worse: high <= 0, inconclusive: low <= 0 && 0 <= high }[conclusion],
    ).toBe(true);
    for (const [key, measure] of Object.entries(measures)) {
      totals[key] += measure(report.comparisons[0], report);
    }
  }
  const shares = Object.fromEntries(
    Object.entries(totals).map(([key, total]) => [key, total / sweeps]),
  );
  if (process.env.VERBOSE) console.log(name, tasks, JSON.stringify(shares));
  return shares;
}

const decided = ({ conclusion }) => conclusion !== 'inconclusive';
const covers =
  (truth) =>
  ({ interval: [low, high] }) =>
    low <= truth && truth <= high;

/** Each gives the results of one task. `truth` is the mean difference on a first try. */
const WORLDS = {
  'an equal arm crashes in place of failing, and is tried again twice': {
    truth: 0,
    draw(random) {
      const chance = difficulty(random);
      const tries = (left) =>
        random() < chance ? [true] : ['error', ...(left > 0 ? tries(left - 1) : [])];
      return [passes(random, chance, 3), times(3, () => tries(2))];
    },
  },
  'an equal arm crashes in place of half its failures, until it gives a result': {
    truth: 0,
    draw(random) {
      const chance = random();
      const tries = () =>
        random() < chance ? [true] : random() < 0.5 ? [false] : ['error', ...tries()];
      return [passes(random, chance, 1), [tries()]];
    },
  },
  'an arm breaks 5% of the tasks of an easy suite': {
    truth: -0.05 * 0.97,
    draw: (random) => [passes(random, 0.97, 5), passes(random, random() < 0.05 ? 0 : 0.97, 5)],
  },
  'an arm breaks 15% of the tasks': {
    truth: -0.15 / 2,
    draw(random) {
      const chance = difficulty(random);
      return [passes(random, chance, 3), passes(random, random() < 0.15 ? 0 : chance, 3)];
    },
  },
  'equal arms have 1 seed against 5': {
    truth: 0,
    draw: (random) =>
      [difficulty(random)].flatMap((chance) =>
        [1, 5].map((seeds) => passes(random, chance, seeds)),
      ),
  },
  'equal arms have 1 seed against 10 on an easy suite': {
    truth: 0,
    draw: (random) => [passes(random, 0.92, 1), passes(random, 0.92, 10)],
  },
  'equal arms have 1 to 5 seeds on each task': {
    truth: 0,
    draw(random) {
      const chance = difficulty(random);
      return times(2, () => passes(random, chance, 1 + Math.floor(5 * random())));
    },
  },
  'equal arms have skewed continuous scores': {
    truth: 0,
    draw(random) {
      const ceiling = random();
      return times(2, () => times(2, () => ceiling * (1 - random() ** 4)));
    },
  },
  'equal arms have skewed continuous scores, with 1 seed against 5': {
    truth: 0,
    draw: (random) => [1, 5].map((seeds) => times(seeds, () => 1 - random() ** 4)),
  },
  'an arm gains 0.1 in a continuous score': {
    truth: 0.1,
    draw(random) {
      const level = 0.4 * random();
      return [0, 0.1].map((gain) => [level + gain + 0.5 * random()]);
    },
  },
};

describe.for([12, 40])('on %i tasks', (tasks) => {
  it.for(Object.keys(WORLDS))('%s', (name) => {
    const { truth, draw } = WORLDS[name];
    const isWrong = ({ conclusion }) =>
      ({ better: truth <= 0, worse: truth >= 0 })[conclusion] ?? false;
    const measured = rates(name, tasks, draw, {
      falseWinner: isWrong,
      covered: covers(truth),
      decided,
    });
    expect(measured.falseWinner).toBeLessThanOrEqual(0.05);
    expect(measured.covered).toBeGreaterThanOrEqual(0.93);
  });
});

/** Each takes a true difference, and gives the results of one task. */
const CHANGES = {
  'whole tasks break, in arms that otherwise agree': (loss) => (random) => {
    const isSolved = random() < 0.7;
    return [isSolved, isSolved && random() >= loss / 0.7].map((pass) => Array(5).fill(pass));
  },
  'whole tasks break, among noisy ones': (loss) => (random) => {
    const chance = difficulty(random);
    return [passes(random, chance, 3), passes(random, random() < 2 * loss ? 0 : chance, 3)];
  },
  'every task gains a little': (gain) => (random) => {
    const chance = 0.1 + 0.4 * random();
    return [passes(random, chance, 3), passes(random, chance + gain, 3)];
  },
  'one seed decides each task': (gain) => (random) => {
    const chance = difficulty(random);
    return [passes(random, chance, 1), passes(random, random() < 2 * gain ? 1 : chance, 1)];
  },
  'a continuous score falls to 0 on some tasks': (loss) => (random) => {
    const score = () => 0.7 + 0.2 * random();
    return [[score()], [random() < loss / 0.8 ? 0 : score()]];
  },
};

describe.for([20, 50])('the stated detectable difference of %i tasks is found', (tasks) => {
  it.for(Object.keys(CHANGES))('when %s', (name) => {
    const { detectable } = rates(
      `no change: ${name}`,
      tasks,
      CHANGES[name](0),
      {
        detectable: ({ detectableDifference }) => detectableDifference,
      },
      { sweeps: 100 },
    );
    expect(
      rates(name, tasks, CHANGES[name](detectable), { decided }, { sweeps: 500 }).decided,
    ).toBeGreaterThanOrEqual(0.75);
  });
});

describe('a sweep that is sized for 20 points finds them', () => {
  const samplesOf = (draw, tasks) =>
    times(tasks, draw).map(([baseline, arm]) => ({
      baseline: baseline.map(Number),
      arm: arm.map(Number),
    }));
  /** The share of sweeps that find the change, when `spread` sizes each one anew. */
  function found(name, spread) {
    const random = seeded(name.length);
    const draw = () => CHANGES[name](0.2)(random);
    const share = mean(
      times(300, () => {
        const tasks = tasksToDetect(spread(draw), 0.2, 0.05);
        return Number(decided(simulatedReport(tasks, draw).comparisons[0]));
      }),
    );
    if (process.env.VERBOSE) console.log(name, share);
    return share;
  }

  it.for(Object.keys(CHANGES))('after a pilot of 5 tasks, when %s', (name) => {
    const spread = (draw) => expectedSpread(samplesOf(draw, 5), draw()[0].length);
    expect(found(name, spread)).toBeGreaterThanOrEqual(0.75);
  });

  it.for(Object.keys(CHANGES))('without a pilot, when %s', (name) => {
    expect(found(name, (draw) => assumedSpread(draw()[0].length))).toBeGreaterThanOrEqual(0.75);
  });
});

it.for([
  [50, 0.1, 0.5],
  [20, 0.2, 0.6],
])('equal arms of %i tasks × 3 seeds meet no-worse=%d often enough', ([tasks, margin, share]) => {
  const met = { met: (_, { gates }) => gates[0].met };
  const equal = CHANGES['whole tasks break, among noisy ones'](0);
  expect(
    rates('equal arms', tasks, equal, met, { gate: [`no-worse=${margin}`], sweeps: 2000 }).met,
  ).toBeGreaterThanOrEqual(share);
  const worse = CHANGES['whole tasks break, among noisy ones'](margin + 0.001);
  expect(
    rates('just too much worse', tasks, worse, met, { gate: [`no-worse=${margin}`] }).met,
  ).toBeLessThanOrEqual(0.05);
});
