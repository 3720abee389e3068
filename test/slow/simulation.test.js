// Seeded sweeps with a known truth, folded by the built report. VERBOSE=1 prints the rates.
import { report } from 'sweep-ledger';
import { expect, it } from 'vitest';
import { seeded } from '../support/random.js';

const SWEEPS = 2000;

/** Each gives one task's chance of passing in the baseline and in the arm; the baseline's mean is `rate`. */
const WORLDS = {
  'identical arms': { rate: 0.5, draw: (random) => Array(2).fill(random()) },
  'an effect that varies by task around 0': {
    rate: 0.5,
    draw: (random) => [random(), random()],
  },
  'mostly easy tasks': { rate: 0.8, draw: (random) => Array(2).fill(1 - random() ** 4) },
  'a true gain of 0.2': {
    rate: 0.4,
    gain: 0.2,
    draw: (random) => [0.8 * random()].flatMap((chance) => [chance, chance + 0.2]),
  },
};

function simulate(random, { draw }, tasks, seeds, hangs = 0) {
  const projection = report();
  const state = projection.init();
  const fold = (type, run, data) => projection.fold(state, { type, run, data });
  for (let task = 0; task < tasks; task++) {
    draw(random).forEach((chance, arm) => {
      for (let seed = 0; seed < seeds[arm]; seed++) {
        const run = `${task}/${arm}/${seed}`;
        const pass = random() < chance;
        fold('run.started', run, { task: `t${task}`, arm: `arm${arm}`, seed });
        fold('run.finished', run, {
          status: arm === 1 && !pass && random() < hangs ? 'timeout' : 'completed',
        });
        fold('verdict', run, { pass });
      }
    });
  }
  return projection.result(state, { head: '', entries: 0 });
}

function rates(name, tasks, seeds, { hangs, world = WORLDS[name] } = {}) {
  const random = seeded(tasks * 100 + seeds[0]);
  const holds = ([low, high], truth) => low <= truth && truth <= high;
  const total = { decided: 0, differenceCovered: 0, rateCovered: 0, detectable: 0 };
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const { arms, comparisons } = simulate(random, world, tasks, seeds, hangs);
    total.decided += comparisons[0].conclusion !== 'inconclusive';
    total.differenceCovered += holds(comparisons[0].interval, world.gain ?? 0);
    total.rateCovered += holds(arms[0].interval, world.rate);
    total.detectable += comparisons[0].detectableDifference;
  }
  const shares = Object.fromEntries(
    Object.entries(total).map(([key, count]) => [key, count / SWEEPS]),
  );
  if (process.env.VERBOSE) {
    console.log(name, tasks, seeds.join('/'), hangs ?? '', JSON.stringify(shares));
  }
  return shares;
}

const SIZES = [
  [12, [5, 5]],
  [30, [5, 5]],
  [100, [1, 1]],
  [30, [1, 10]],
];

it.each(Object.keys(WORLDS).flatMap((name) => SIZES.map((size) => [name, ...size])))(
  '%s, %i tasks, %j seeds: few false positives, and sound intervals',
  (name, tasks, seeds) => {
    const { decided, differenceCovered, rateCovered } = rates(name, tasks, seeds);
    if (!WORLDS[name].gain) expect(decided).toBeLessThanOrEqual(0.05);
    expect(Math.min(differenceCovered, rateCovered)).toBeGreaterThan(0.93);
    expect(rateCovered).toBeLessThan(0.985);
    // Few tasks leave much room for unseen ones, so their interval is wide on purpose.
    expect(differenceCovered).toBeLessThan(tasks < 30 ? 0.995 : 0.985);
  },
);

it('an equal arm that hangs on 40% of its failures does not win', () => {
  expect(rates('identical arms', 100, [1, 1], { hangs: 0.4 }).decided).toBeLessThanOrEqual(0.05);
});

it('a difference as large as the stated detectable one is found at least 80% of the time', () => {
  const world = (gain) => ({
    gain,
    draw: (random) => [0.2 + 0.4 * random()].flatMap((chance) => [chance, chance + gain]),
  });
  const { detectable } = rates('no gain', 40, [3, 3], { world: world(0) });
  const { decided } = rates('the detectable gain', 40, [3, 3], { world: world(detectable) });
  expect(decided).toBeGreaterThan(0.8);
  // The figure allows for whole tasks that break, and an even gain is found sooner.
  expect(decided).toBeLessThan(0.97);
});
