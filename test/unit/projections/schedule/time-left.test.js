import { expect, it } from 'vitest';
import {
  applyEvents,
  schedulerProjection,
} from '../../../../projections/schedule/scheduler-state.js';
import { TimeLeft } from '../../../../projections/schedule/time-left.js';

const TASKS = 40;

/** The entries of a sweep in which each step takes a fixed number of seconds, with their times. */
function entriesOf({ copy, agent, store, grade, runs, gradings }) {
  const tasks = Array.from({ length: TASKS }, (_, index) => ({ id: `t${index}`, graders: 'g' }));
  const settings = {
    concurrency: runs,
    retries: 0,
    grading: { concurrency: gradings, retries: 0 },
  };
  const entries = [
    [0, 'sweep.planned', null, { tasks, arms: [{ name: 'a' }], seeds: 1 }],
    [0, 'runner.started', null, { mark: 'm', ...settings }],
    // The setup is made once, and must not count for every run.
    [300, 'workspace.stored', null, { key: 'k', blob: 'b' }],
  ];
  const gradedAt = [];
  tasks.forEach(({ id }, index) => {
    const started = 300 + Math.floor(index / runs) * (copy + agent + store) + copy;
    const finished = started + agent + store;
    gradedAt.push(Math.max(finished, gradedAt[index - gradings] ?? 0) + grade);
    entries.push(
      [started, 'run.started', id, { task: id, arm: 'a', seed: 0, runner: 'm' }],
      [finished, 'run.finished', id, { status: 'completed', wallSeconds: agent }],
      [gradedAt[index], 'verdict', id, { pass: true }],
    );
  });
  return entries.sort(([a], [b]) => a - b);
}

it.for([
  { copy: 9, agent: 1, store: 2, grade: 1, runs: 1, gradings: 1 },
  { copy: 9, agent: 1, store: 2, grade: 1, runs: 4, gradings: 4 },
  { copy: 0, agent: 1, store: 0, grade: 20, runs: 2, gradings: 2 },
  { copy: 1, agent: 10, store: 1, grade: 10, runs: 4, gradings: 1 },
  { copy: 0, agent: 30, store: 0, grade: 10, runs: 2, gradings: 2 },
])('is within a fifth of the time that is really left, with %j', (steps) => {
  const entries = entriesOf(steps);
  const [state, timeLeft] = [schedulerProjection.init(), new TimeLeft()];
  const verdicts = entries.filter(([, type]) => type === 'verdict');
  const ratios = [];
  for (const entry of entries) {
    const [seconds, type, run, data] = entry;
    applyEvents(state, [{ type, run, data }]);
    timeLeft.record(state, { type, run, ts: new Date(seconds * 1000).toISOString() });
    if (verdicts.slice(0, TASKS / 2).includes(entry)) {
      ratios.push(timeLeft.estimate(state) / (entries.at(-1)[0] - seconds));
    }
  }
  expect(Math.min(...ratios)).toBeGreaterThan(0.8);
  expect(Math.max(...ratios)).toBeLessThan(1.2);
  expect(timeLeft.estimate(state)).toBe(0);
});
