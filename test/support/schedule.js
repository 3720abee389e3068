// Histories for the scheduler: `given(events).when(question).thenEquals(answer)`, all in memory.
// A cell is named `task/arm`, and an event about a cell refers to that cell's latest run.
import { expect } from 'vitest';
import { eventProblem } from '../../ledgers/events/events.js';
import { decide } from '../../projections/schedule/decide.js';
import { schedulerProjection } from '../../projections/schedule/scheduler-state.js';
import { event, finished, started } from './results.js';
import { fold } from './source.js';

const START_MS = Date.parse('2026-12-25T10:00:00.000Z');
/** With this seed, arm a runs before arm b in each of the tasks t0 to t3. */
const ORDER_SEED = 25;

/** The time, so many seconds after the start of a history. */
export const atSecond = (seconds) => new Date(START_MS + seconds * 1000).toISOString();
export const secondsPass = (seconds) => ({ seconds });

/** The tasks t0, t1 and so on, in that order. `arms` gives each arm's route. */
export function sweepPlanned({ tasks = 3, arms = { a: 'main' }, graded = true, ...more } = {}) {
  const order = Array.from({ length: tasks }, (_, index) => `t${index}`);
  return event('sweep.planned', null, {
    tasks: order.map((id) => ({ id, graders: graded ? 'digest' : undefined })),
    arms: Object.entries(arms).map(([name, route]) => ({ name, route })),
    seeds: 1,
    order,
    orderSeed: ORDER_SEED,
    ...more,
  });
}

export const runnerStarted = (settings) =>
  event('runner.started', null, {
    mark: 'runner',
    concurrency: 1,
    retries: 1,
    grading: { concurrency: 1, retries: 1 },
    ...settings,
  });

export const runStarted = (cell, more) =>
  started(cell, ...cell.split('/'), { runner: 'runner', ...more });
export const preflightStarted = (arm) => runStarted(`preflight/${arm}`, { phase: 'preflight' });
export const costReserved = (cell, amounts) => event('cost.reserved', cell, amounts);
export const costBilled = (cell, receipt) => event('cost.receipt', cell, receipt);
export const runGraded = (cell, pass, more) => event('verdict', cell, { pass, ...more });
export const gradingFailed = (cell) => event('grading.failed', cell, { reason: 'exit code 125' });
export const orphanReconciled = (cell) => event('orphan.reconciled', cell);
export const routeReopened = (route) => event('route.reopened', null, { route });
export const guardTripped = (detail) => event('guard.tripped', null, { kind: 'write', detail });
export { finished as runFinished };

// The rest are whole runs, from start to end.
export const ran = (cell, status, { usd, tokens, ...end } = {}) => [
  runStarted(cell),
  costBilled(cell, { usd, tokens }),
  finished(cell, status, end),
];
export const passed = (cell, more) => [ran(cell, 'completed', more), runGraded(cell, true)];
export const failed = (cell, more) => [ran(cell, 'completed', more), runGraded(cell, false)];
export const died = (cell, more) => ran(cell, 'dead', { reason: 'silent', ...more });
export const crashed = (cell, more) =>
  ran(cell, 'error', { cause: 'crash', reason: 'exit code 1', ...more });
export const refused = (cell, resetsAt) => [
  runStarted(cell),
  event('quota.error', cell, { message: 'Plan is spent', resetsAt }),
  costBilled(cell, { usd: 0 }),
  finished(cell, 'quota', { reason: 'Plan is spent' }),
];
export const preflightRan = (arm, status, end) => [
  preflightStarted(arm),
  finished(`preflight/${arm}`, status, end),
];

/** Gives each run an id and each event a time, and refuses an event that no ledger would take. */
function replayHistory(history) {
  const runIds = new Map();
  const events = [];
  let seconds = 0;
  for (const step of history.flat(Infinity)) {
    seconds += step.seconds ?? 0;
    if (!step.type) continue;
    if (step.type === 'run.started') runIds.set(step.run, `run-${events.length}`);
    if (step.run !== null && !runIds.has(step.run)) throw new Error(`${step.run} has not started`);
    const problem = eventProblem(step);
    if (problem !== null) throw new Error(`${step.type}: ${problem}`);
    events.push({ ...step, run: runIds.get(step.run) ?? null, ts: atSecond(seconds) });
  }
  return [fold(schedulerProjection, events), START_MS + seconds * 1000];
}

/** A question is a function of the scheduler's state and the time at the end of the history. */
export function given(...history) {
  return {
    when(question) {
      const answer = question(...replayHistory(history));
      return {
        thenEquals: (expected) => expect(answer).toEqual(expected),
        thenMatches: (expected) => expect(answer).toMatchObject(expected),
      };
    },
  };
}

const nameOf = ({ task, arm }) => `${task}/${arm}`;

/**
 * Asks `decide` for the next step. Runs that have started and not ended are in progress. The
 * options add what no ledger shows: the cells whose workspace is being prepared, that are being
 * graded or that are queued for workers, and which of the workers' queues are full.
 */
export function deciding({ preparing = [], grading = [], queued = [], isFull = {} } = {}) {
  return (state, nowMs) => {
    const cells = (names) => state.queue.filter((cell) => names.includes(nameOf(cell)));
    const open = [...state.open];
    const active = {
      cells: new Set([
        ...open.flatMap(({ cell }) => cell ?? []),
        ...cells([...preparing, ...queued]),
      ]),
      preflights: new Set(open.filter(({ cell }) => !cell).map(({ start }) => start.arm)),
      gradings: new Set(cells(grading).map(({ run }) => run)),
      backlog: {
        cells: new Set(cells(queued)),
        isFull: { runs: false, gradings: false, ...isFull },
      },
    };
    const step = decide(state, state.runner.data, active, nowMs);
    if (step.do === 'run') return { run: nameOf(step.cell) };
    if (step.do === 'preflight') return { preflight: step.cell.arm };
    if (step.do === 'grade') return { grade: nameOf(step.run.cell) };
    if (step.do === 'reopen') return { reopen: step.route };
    if (step.do === 'record') return { record: step.decision };
    if (step.do === 'stop') return { stop: step.reason, detail: step.detail };
    const { probe } = step;
    return probe ? { waitFor: probe.route, seconds: (probe.atMs - nowMs) / 1000 } : 'wait';
  };
}
