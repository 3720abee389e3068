// What stopping early would have saved on published results. VERBOSE=1 prints it.
import { readFileSync } from 'node:fs';
import { groupBy } from 'es-toolkit';
import { describe, expect, it } from 'vitest';
import { seeded } from '../support/random.js';
import { scaled, simulatedSweep, summariseSweeps } from '../support/simulated-stopping.js';
import { shared } from './shared.js';

const SAMPLES = scaled(150);
const ORDERS = scaled(10);
const read = (name) => JSON.parse(readFileSync(shared(`public-data/swe-bench/${name}.json`)));
const [opus, gemini, gpt5] = read('published')
  .slice(0, 3)
  .map(({ folder }) => read(folder));

const shuffled = (items, random) =>
  items
    .map((item) => [random(), item])
    .sort(([a], [b]) => a - b)
    .map(([, item]) => item);

function overOrders(name, baseline, arm) {
  const random = seeded(1);
  const tasks = Object.keys(arm).map((id) => [baseline[id].resolved, arm[id].resolved]);
  const results = Array.from({ length: ORDERS }, () => {
    const order = shuffled(tasks, random);
    const sweep = simulatedSweep((task, index) => order[task][index]);
    return sweep.run({ tasks: tasks.length, seeds: 1, stopWhenDecided: true });
  });
  return summariseSweeps(name, results);
}

it.each([
  ['Opus 4.5', opus],
  ['Gemini 3 Pro', gemini],
])('%s is found better than GPT-5 on a fraction of the 500 tasks', (name, arm) => {
  const { winners, worse, medianSpend } = overOrders(`${name} against GPT-5`, gpt5, arm);
  expect([winners, worse]).toEqual([1, 0]);
  expect(medianSpend).toBeLessThan(0.5);
});

it('Opus 4.5 against Gemini 3 Pro, one task apart, is hardly ever decided', () => {
  expect(overOrders('Opus 4.5 against Gemini 3 Pro', gemini, opus).winners).toBeLessThanOrEqual(
    0.05,
  );
});

describe('on 40 tasks × 5 seeds of Terminal-Bench', () => {
  const rows = readFileSync(
    shared('public-data/multi-trial/terminal-bench-orchestrator.csv'),
    'utf8',
  )
    .trim()
    .split(/\r?\n/)
    .slice(1)
    .map((line) => line.split(','));

  /** Each sweep draws its tasks, and the order of each task's five trials. */
  function overSamples(unresolved) {
    const arms = ['qwen-3-coder-480B', 'claude-4.1-opus'];
    const random = seeded(1);
    const tasks = Object.values(groupBy(rows, ([task]) => task)).map((own) =>
      arms.map((name) =>
        own.filter(([, arm]) => arm === name).map((row) => (row[3] ? row[3] === '1' : unresolved)),
      ),
    );
    const results = Array.from({ length: SAMPLES }, () => {
      const sample = shuffled(tasks, random).map((task) =>
        task.map((trials) => shuffled(trials, random)),
      );
      const sweep = simulatedSweep((task, arm, seed) => sample[task][arm][seed]);
      return sweep.run({ tasks: 40, seeds: 5, stopWhenDecided: true });
    });
    return summariseSweeps(`${arms.join(' and ')}, no result as ${unresolved}`, results);
  }

  // The published figures count a trial without a result as a failure.
  it('Opus against Qwen is decided for a median of at most half the runs', () => {
    const { winners, worse, medianSpend } = overSamples(false);
    expect(winners).toBeGreaterThan(0.9);
    expect(worse).toBe(0);
    expect(medianSpend).toBeLessThanOrEqual(0.5);
  });

  it('but later if trials without a result are crashes, which raise a doubt', () => {
    const { winners, medianSpend } = overSamples('crash');
    expect(winners).toBeGreaterThan(0.9);
    expect(medianSpend).toBeLessThanOrEqual(0.8);
  });
});
