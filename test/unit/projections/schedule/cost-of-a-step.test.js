// The work of a step is counted as the reads of any cell's run and of any run's charges.
import { range } from 'es-toolkit';
import { expect, it } from 'vitest';
import { decide, reservationIfAllowed } from '../../../../projections/schedule/decide.js';
import { lookRuleFor } from '../../../../projections/schedule/plan-looks.js';
import { estimateRemainingTime } from '../../../../projections/schedule/remaining-work.js';
import {
  applyEvents,
  applyPlan,
  schedulerProjection,
} from '../../../../projections/schedule/scheduler-state.js';
import { spendSoFar } from '../../../../projections/schedule/spend-so-far.js';

const RUNS = 32;

function eventsOf({ task, arm, seed, runs }, status = 'completed') {
  const run = `${task}/${arm}/${seed}/${runs}`;
  return [
    { type: 'run.started', run, data: { task, arm, seed, runner: 'runner' } },
    { type: 'cost.receipt', run, data: { usd: 0.5 } },
    { type: 'run.finished', run, data: { status, wallSeconds: 1 } },
  ];
}

const passOf = ({ id }) => ({ type: 'verdict', run: id, data: { pass: true } });

function sweepOf(cells, { tasks = cells / 2, done = 0, failEvery = 0, budget, stopWhenDecided }) {
  const state = schedulerProjection.init();
  const order = range(tasks).map(String);
  const plan = {
    ...{ tasks: order.map((id) => ({ id, graders: 'digest' })), order, budget, failFast: 0 },
    ...{ arms: [{ name: 'a' }, { name: 'b' }], seeds: cells / 2 / tasks },
  };
  applyPlan(state, { ...plan, looks: lookRuleFor(state.sweep, plan, stopWhenDecided) });
  const settings = { concurrency: 1, retries: 1, grading: { concurrency: 1, retries: 1 } };
  applyEvents(state, [{ type: 'runner.started', data: { ...settings, stopWhenDecided } }]);
  for (const [index, cell] of state.queue.slice(0, done * cells).entries()) {
    const hasFailed = index % failEvery === 0;
    applyEvents(state, eventsOf(cell, hasFailed ? 'error' : 'completed'));
    if (!hasFailed) applyEvents(state, [passOf(cell.run)]);
  }
  return state;
}

/** What a runner that shows its progress asks for one run and its grading. */
function makeRun(state) {
  const backlog = { cells: new Set(), isFull: {} };
  const active = { cells: new Set(), preflights: new Set(), gradings: new Set(), backlog };
  const next = () => decide(state, state.runner.data, active, 0);
  const { cell } = next();
  reservationIfAllowed(state, cell);
  applyEvents(state, eventsOf(cell));
  applyEvents(state, [passOf(next().run)]);
  estimateRemainingTime(state, 1);
  spendSoFar(state);
}

function readsPerRun(state) {
  let reads = 0;
  function countReads(object, key) {
    let value = object[key];
    Object.defineProperty(object, key, {
      get() {
        reads++;
        return value;
      },
      set(next) {
        value = next;
      },
    });
  }
  // The first step builds the summaries.
  makeRun(state);
  for (const cell of state.sweep.cells.values()) countReads(cell, 'run');
  for (const run of state.sweep.runs.values()) countReads(run, 'charges');
  range(RUNS).forEach(() => makeRun(state));
  return reads / RUNS;
}

it.each([
  ['at the start', {}],
  ['with many seeds', { tasks: 4, done: 0.75 }],
  ['with a budget', { done: 0.75, budget: { usd: 1e9, tokens: 1e9 } }],
  ['with retries waiting', { done: 0.75, failEvery: 3 }],
  ['with a look after each task', { done: 0.75, stopWhenDecided: true }],
  ['between the looks at whole seeds', { tasks: 64, done: 0.75, stopWhenDecided: true }],
])('does no more work for a run in a sweep ten times the size: %s', (_, options) => {
  const [small, large] = [512, 5120].map((cells) => readsPerRun(sweepOf(cells, options)));
  expect(small).toBeGreaterThan(0);
  expect(large / small).toBeLessThan(1.1);
});
