// Seeded sweeps with a known truth, looked at after every task. VERBOSE=1 prints the rates.
import { expect, it } from 'vitest';
import { firstDecision, summarise } from '../support/peeking.js';
import { seeded } from '../support/random.js';

const WORLDS = {
  'identical arms': (random) => Array(2).fill(random()),
  'four identical arms': (random) => Array(4).fill(random()),
  'an effect that varies by task around 0': (random) => [random(), random()],
  'a gain on most tasks that a rare loss cancels': (random) =>
    random() < 0.1 ? [0.9, 0] : [0.4, 0.5],
  'a gain of 0.2': (random) => [0.8 * random()].flatMap((chance) => [chance, chance + 0.2]),
};

function simulate(name, sweeps, tasks, seeds, { hangs = 0, ...options } = {}) {
  const random = seeded(tasks * 10 + seeds);
  const outcome = (chance, arm) =>
    random() < chance || (arm === 1 && random() < hangs && 'timeout');
  const task = () =>
    WORLDS[name](random).map((chance, arm) =>
      Array.from({ length: seeds }, () => outcome(chance, arm)),
    );
  return summarise(
    `${name}, ${tasks} × ${seeds} ${JSON.stringify({ hangs, ...options })}`,
    Array.from({ length: sweeps }, () =>
      firstDecision(Array.from({ length: tasks }, task), options),
    ),
  );
}

it.each([
  ['identical arms', 1],
  ['identical arms', 1, { hangs: 0.4 }],
  ['four identical arms', 1],
  ['an effect that varies by task around 0', 3],
  ['a gain on most tasks that a rare loss cancels', 3],
])('%s, %i seeds: looking after every task decides at most 5% early', (name, seeds, options) => {
  expect(simulate(name, 500, 100, seeds, options).early).toBeLessThanOrEqual(0.05);
});

it('where the same looks at an ordinary test decide far more', () => {
  expect(simulate('identical arms', 500, 100, 1, { isOrdered: false }).early).toBeGreaterThan(0.1);
});

it.each([
  [200, 3, 0.25],
  [500, 1, 0.25],
])('a gain of 20 points is decided early in %i tasks × %i seeds', (tasks, seeds, share) => {
  const { early, worse, medianShare } = simulate('a gain of 0.2', 60, tasks, seeds);
  expect(early).toBeGreaterThan(0.95);
  expect(worse).toBe(0);
  expect(medianShare).toBeLessThan(share);
});

it('but seldom in 30 tasks, where the finished sweep still gets the ordinary test', () => {
  const { early, decided } = simulate('a gain of 0.2', 300, 30, 3);
  expect(early).toBeLessThan(0.4);
  expect(decided).toBeGreaterThan(0.7);
});
