// Runs a sweep in memory by the product's own plan, order, stopping rule and test. No agent starts.
import { sum } from 'es-toolkit';
import { AnalysisSet } from '../../projections/report/analysis-set.js';
import { newDecisionOf } from '../../projections/schedule/early-stopping.js';
import { lookRuleFor } from '../../projections/schedule/plan-looks.js';
import { cellsToRun } from '../../projections/schedule/queue.js';
import {
  applyEvents,
  applyPlan,
  schedulerProjection,
} from '../../projections/schedule/scheduler-state.js';

/** The manual's figures are from CASES=2, which simulates twice as many sweeps. */
export const scaled = (sweeps) => Math.ceil(sweeps * Number(process.env.CASES ?? 1));

/** The events of one run. A `result` is a pass, a score, or 'crash' for a run without a verdict. */
function eventsOf({ task, arm, seed }, result) {
  const run = `${task}/${arm}/${seed}`;
  const started = { type: 'run.started', run, data: { task, arm, seed, runner: 'runner' } };
  if (result === 'crash') {
    return [started, { type: 'run.finished', run, data: { status: 'error', cause: 'crash' } }];
  }
  const verdict = typeof result === 'number' ? { pass: false, score: result } : { pass: result };
  return [
    started,
    { type: 'run.finished', run, data: { status: 'completed' } },
    { type: 'verdict', run, data: verdict },
  ];
}

/** Whether any arm is over two standard errors from the baseline. The anytime-valid test needs more. */
function isFarFromZero(totalsByTask) {
  return totalsByTask[0]?.some((_, arm) => {
    const differences = totalsByTask.map((totals) => totals[arm] - totals[0]);
    return sum(differences) ** 2 > 4 * sum(differences.map((each) => each ** 2));
  });
}

/** `resultOf(task, arm, seed)` takes three indices, and is asked once for each cell that runs. */
export function simulatedSweep(resultOf, { arms = 2, outcome } = {}) {
  const state = schedulerProjection.init();
  const record = (type, data) => applyEvents(state, [{ type, run: null, data }]);
  const test = () => new AnalysisSet(state.sweep, {}).test();
  const totals = [];
  let runs = 0;

  /** One command. It is killed once the sweep has made `killAfter` runs. */
  function run({ tasks, seeds, killAfter = Infinity, ...settings }) {
    const order = Array.from({ length: tasks }, (_, index) => String(index));
    const plan = {
      tasks: order.map((id) => ({ id, graders: 'digest' })),
      arms: Array.from({ length: arms }, (_, index) => ({ name: String(index) })),
      ...{ seeds, order, outcome, baseline: '0' },
    };
    const looks = lookRuleFor(state.sweep, plan, Boolean(settings.stopWhenDecided));
    applyPlan(state, { ...plan, looks });
    record('runner.started', { retries: 0, ...settings });

    let previous;
    for (const cell of cellsToRun(state)) {
      // To save time, the rule is asked only where it can have something new to decide.
      const isByTask = looks?.eachTask.stops && cell.seed < looks.afterSeeds[0].seeds;
      const isDue = isByTask
        ? cell.task !== previous?.task && (settings.stopForFutility || isFarFromZero(totals))
        : cell.seed !== previous?.seed;
      if (settings.stopWhenDecided && isDue) {
        const decision = newDecisionOf(state, settings);
        if (decision) record(decision.retired ? 'arms.retired' : 'sweep.decided', decision);
      }
      previous = cell;
      if (state.isDecided || runs >= killAfter) break;
      if (state.retiredArms.includes(cell.arm)) continue;
      const [task, arm] = [Number(cell.task), Number(cell.arm)];
      const result = resultOf(task, arm, cell.seed);
      applyEvents(state, eventsOf(cell, result));
      (totals[task] ??= Array(arms).fill(0))[arm] += Number(result) || 0;
      runs++;
    }
    const conclusions = test().map(({ conclusion }) => conclusion);
    return { conclusions, spend: runs / state.queue.length };
  }
  return { run };
}

/** How often a winner was named, and the median share of the runs made. VERBOSE=1 prints both. */
export function summariseSweeps(name, results) {
  const rate = (holds) => results.filter(holds).length / results.length;
  const summary = {
    winners: rate(({ conclusions }) => conclusions.some((each) => each !== 'inconclusive')),
    worse: rate(({ conclusions }) => conclusions.includes('worse')),
    medianSpend: results.map(({ spend }) => spend).sort((a, b) => a - b)[results.length >> 1],
  };
  if (process.env.VERBOSE) console.log(name, JSON.stringify(summary));
  return summary;
}
