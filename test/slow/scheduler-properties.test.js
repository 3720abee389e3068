// The scheduler keeps summaries up to date. At every step of random sweeps, they must give what a pass
// over the whole state gives. SEED and CASES choose other sweeps, and more.
import { deepStrictEqual, ok } from 'node:assert';
import { expect, it } from 'vitest';
import { BUDGET_UNITS, budgetUsageOf } from '../../projections/schedule/budget-usage.js';
import { decide } from '../../projections/schedule/decide.js';
import * as queue from '../../projections/schedule/queue.js';
import { estimateRemainingTime } from '../../projections/schedule/remaining-work.js';
import { spendSoFar } from '../../projections/schedule/spend-so-far.js';
import { allCharges, usdOf } from '../../projections/sweep/spend.js';
import { plainBudgetUsage, plainQueue, plainSeconds } from '../support/plain-schedule.js';
import { runRandomSweep } from '../support/random-sweep.js';

const FIRST_SEED = 1000 * Number(process.env.SEED ?? 0);
const SWEEPS = Math.ceil(6 * Number(process.env.CASES ?? 1));

/** Sums in another order differ in their last digits. */
function assertClose(actual, expected) {
  const isClose = actual !== null && Math.abs(actual - expected) <= 1e-10 * expected;
  ok(expected === null ? actual === null : isClose, `${actual} is not ${expected}`);
}

function checkQueue(state, active) {
  const dueArms = queue.armsWithDueCells(state, active.cells);
  const nextCell = (failedLast) =>
    queue.nextDueCell(state, new Set(dueArms), active.cells, failedLast);
  const summarised = {
    left: queue.countCellsLeft(state),
    dueArms,
    first: nextCell(false),
    leastFailed: nextCell(true),
    ungraded: queue.countRunsAwaitingVerdict(state),
    toGrade: queue.nextRunToGrade(state, active.gradings),
  };
  deepStrictEqual(summarised, plainQueue(state, active));
}

function checkTotals(state) {
  for (const unit of Object.values(BUDGET_UNITS)) {
    const [usage, plain] = [budgetUsageOf(state, unit), plainBudgetUsage(state, unit)];
    assertClose(usage.committed, plain.committed);
    deepStrictEqual([...state.sweep.arms].map(usage.expected), plain.expected);
    deepStrictEqual([...usage.armsWithoutUsage], plain.armsWithoutUsage);
  }
  const [spend, plain] = [spendSoFar(state), usdOf(allCharges(state.sweep))];
  assertClose(spend.usd, plain.usd);
  deepStrictEqual(spend.complete, plain.complete);
  assertClose(
    estimateRemainingTime(state, 1).seconds,
    plainSeconds(state, queue.cellsToRun(state)),
  );
}

it('decides at every step as it would from the whole state', () => {
  const seen = new Set();
  for (let seed = FIRST_SEED; seed < FIRST_SEED + SWEEPS; seed++) {
    let count = 0;
    runRandomSweep(seed, (state, active, step, nowMs) => {
      // Without summaries, the stopping rule tests every comparison again.
      const afresh = decide({ ...state, summaries: null }, state.runner.data, active, nowMs);
      deepStrictEqual({ seed, step }, { seed, step: afresh });
      checkQueue(state, active);
      if (count++ % 5 === 0) checkTotals(state);
      seen.add(step.reason ?? step.do);
    });
  }
  expect([...seen]).toEqual(
    expect.arrayContaining(['run', 'grade', 'reopen', 'record', 'budget', 'decided', 'finished']),
  );
});
