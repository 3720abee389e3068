// Seeded sweeps with a known truth, stopped by the product's own rule. VERBOSE=1 prints the rates.
import { describe, expect, it } from 'vitest';
import { seeded } from '../support/random.js';
import { scaled, simulatedSweep, summariseSweeps } from '../support/simulated-stopping.js';

const STOPS = { stopWhenDecided: true };

/** Each gives the function that draws one task's results, by arm. */
const WORLDS = {
  equal: (random) => gainOf([0, 0, 0, 0])(random),
  'varying by task': (random) => {
    const chances = [random(), random()];
    return (arm) => random() < chances[arm];
  },
  'equal scores': (random) => () => random(),
  'crashing in place of failing': (random) => {
    const chance = random();
    return (arm) => random() < chance || (arm === 1 && 'crash');
  },
};

function gainOf(gains) {
  return (random) => {
    const chance = random() * (1 - Math.max(...gains));
    return (arm) => random() < chance + gains[arm];
  };
}

/** A winner counts if the report names one after any of the commands. */
function simulate(name, world, sweeps, commands, options) {
  const results = Array.from({ length: scaled(sweeps) }, (_, index) => {
    // Each task has its own generator, so that every rule and order meets the same results.
    const tasks = [];
    const resultOf = (task, arm) => (tasks[task] ??= world(seeded(1000 * index + task)))(arm);
    const sweep = simulatedSweep(resultOf, options);
    const ends = commands.map(sweep.run);
    const reported = ends.filter((_, index) => commands[index].killAfter === undefined);
    return { ...ends.at(-1), conclusions: reported.flatMap(({ conclusions }) => conclusions) };
  });
  return summariseSweeps(`${name} ${JSON.stringify(commands)}`, results);
}

describe('all looks together name a false winner in at most 5% of sweeps', () => {
  const size = (tasks, seeds, more = STOPS) => ({ tasks, seeds, ...more });
  it.for([
    ['equal', [size(30, 5)]],
    ['equal', [size(40, 1)]],
    ['equal', [size(20, 3)], { arms: 4 }],
    ['varying by task', [size(30, 3)]],
    ['equal scores', [size(20, 2)], { outcome: 'score' }],
    ['crashing in place of failing', [size(20, 3)]],
    ['equal', [size(20, 3), size(20, 3, {}), size(20, 4), size(30, 4)]],
    ['equal', [size(20, 3, { killAfter: 60 }), size(20, 3)]],
  ])('%s: %j', ([name, commands, options]) => {
    expect(simulate(name, WORLDS[name], 250, commands, options).winners).toBeLessThanOrEqual(0.05);
  });
});

describe('spend and power', () => {
  const run = (gains, sweeps, command) =>
    simulate(`gains of ${gains}`, gainOf(gains), sweeps, [command], { arms: gains.length });

  it('a gain of 20 points at 60 × 3 is decided early', () => {
    const { winners, medianSpend } = run([0, 0.2], 50, { tasks: 60, seeds: 3, ...STOPS });
    expect(winners).toBeGreaterThan(0.9);
    expect(medianSpend).toBeLessThan(0.7);
  });

  it('a gain of 10 points at 40 × 3 loses little power', () => {
    const [whole, stopping, futility] = [{}, STOPS, { ...STOPS, stopForFutility: true }].map(
      (settings) => run([0, 0.1], 150, { tasks: 40, seeds: 3, ...settings }).winners,
    );
    expect(whole - stopping).toBeLessThan(0.1);
    expect(whole - futility).toBeLessThan(0.12);
  });

  it('equal arms at 40 × 5 stop for futility', () => {
    const command = { tasks: 40, seeds: 5, ...STOPS, stopForFutility: true };
    expect(run([0, 0], 50, command).medianSpend).toBeLessThanOrEqual(0.8);
  });

  it('retiring arms saves money while another comparison stays open', () => {
    const command = { tasks: 40, seeds: 5, ...STOPS };
    expect(run([0, 0, 0.3, 0.3], 25, command).medianSpend).toBeLessThan(0.8);
  });
});
