// Runs a made-up sweep in memory by the product's own decisions, with every kind of mishap at random.
import { range } from 'es-toolkit';
import { decide, reservationIfAllowed } from '../../projections/schedule/decide.js';
import { lookRuleFor } from '../../projections/schedule/plan-looks.js';
import { schedulerProjection } from '../../projections/schedule/scheduler-state.js';
import { seeded } from './random.js';

/** Calls `check(state, active, step, nowMs)` after each decision, and returns the steps. */
export function runRandomSweep(seed, check) {
  const random = seeded(seed);
  const chance = (probability) => random() < probability;
  const pick = (items) => items[Math.floor(random() * items.length)];
  const sometimes = (value, probability = 0.5) => (chance(probability) ? value : undefined);

  const state = schedulerProjection.init();
  const clock = { seq: 0, ms: 0 };
  function append(type, run, data) {
    const ts = new Date((clock.ms += 1000)).toISOString();
    schedulerProjection.fold(state, { seq: clock.seq++, ts, type, run, data });
  }

  const [tasks, seeds] = pick([
    [110, 1],
    [60, 1],
    [105, 2],
    [14, 8],
  ]);
  const passRates = range(pick([2, 2, 3])).map(() => pick([0.05, 0.5, 0.95, 0.95]));
  const arms = passRates.map((_, index) => ({ name: `${index}`, route: pick(['r', 's']) }));
  const mishaps = pick([0, 0.01, 0.1]);
  const scoreKinds = pick([[], [], [true], [true, true, true, true, false]]);
  const upgradeAt = sometimes(random() * 1000, 0.3) ?? Infinity;
  const stopping = sometimes(
    { stopWhenDecided: true, margin: sometimes(0.3), stopForFutility: chance(0.4) },
    0.7,
  );
  const plansLooks = Boolean(stopping) && chance(0.8);
  const active = { cells: new Set(), preflights: new Set(), gradings: new Set() };
  const backlog = { cells: new Set(), isFull: { runs: false, gradings: false } };
  /** Each job does the next part of its work whenever it is picked. */
  let jobs = [];

  function changeRecord() {
    const run = pick([...state.sweep.runs.values()].filter(({ end }) => end));
    if (!run) return;
    const amend = (action, target) =>
      append('sweep.amended', null, { changes: [{ action, target }], reason: 'made up' });
    if (chance(0.3)) amend(pick(['pass', 'fail']), run.id);
    if (chance(0.3)) amend('exclude-task', pick([...state.sweep.order]));
    if (!chance(0.2)) return;
    const scoring = `s${clock.seq}`;
    append('scoring.started', null, { scoring });
    append('run.remeasured', run.id, { scoring, end: { status: 'timeout' }, receipt: { usd: 9 } });
    append('scoring.finished', null, { scoring });
  }

  function startRunner() {
    jobs = [];
    for (const busy of Object.values(active)) busy.clear();
    changeRecord();
    const order = range(tasks).map(String);
    const budget = { usd: sometimes(pick([60, 1000])), usdPerRun: sometimes(0.7) };
    const plan = {
      ...{ tasks: order.map((id) => ({ id, graders: 'digest' })), arms, seeds, order },
      ...{ baseline: '0', budget: { ...budget, tokens: sometimes(1e6) }, failFast: pick([0, 3]) },
    };
    append('sweep.planned', null, { ...plan, looks: lookRuleFor(state.sweep, plan, plansLooks) });
    append('runner.started', null, {
      ...{ concurrency: pick([1, 4, 40]), retries: pick([0, 1, 2]), wait: true, ...stopping },
      grading: { concurrency: pick([1, 3]), retries: pick([0, 1]) },
    });
    for (const { id } of [...state.open]) append('orphan.reconciled', id, {});
  }

  function* attempt(cell) {
    const reserved = reservationIfAllowed(state, cell);
    if (!reserved) return;
    const [{ task, arm, seed }, id] = [cell, `run-${clock.seq}`];
    const agent = { version: clock.seq > upgradeAt ? '2' : '1' };
    const follows = cell.run?.correction && cell.run.id;
    append('run.started', id, { task, arm, seed, agent, follows, runner: 'made up' });
    append('cost.reserved', id, reserved);
    yield;
    if (chance(mishaps)) append('lease.expired', id, { reason: 'silent' });
    const status = chance(mishaps * 2) ? pick(['error', 'dead', 'timeout', 'quota']) : 'completed';
    const usd = random() * (status === 'completed' ? 1 : 2);
    const receipt = { usd, tokens: { input: Math.ceil(usd * 999) }, complete: !chance(mishaps) };
    append('cost.receipt', id, chance(mishaps) ? {} : receipt);
    append('run.finished', id, { status, wallSeconds: sometimes(random() * 60, 0.9) });
    if (status === 'error' && chance(0.1)) {
      append('worker.set-aside', null, { worker: 'w', work: `arm ${arm}`, runs: [id] });
    }
    yield;
  }

  function* grade({ id, start }) {
    yield;
    const { scoring } = state.sweep;
    if (chance(mishaps)) append('cost.receipt', pick([id, null]), { phase: 'judge', usd: 0.1 });
    if (chance(mishaps)) {
      return append('grading.failed', id, { scoring, reason: 'made up', permanent: chance(0.3) });
    }
    const rate = passRates[start.arm];
    const isPartial = scoreKinds.length > 0 && clock.seq > 300 && chance(0.5);
    const verdict = isPartial
      ? { pass: false, score: (rate + random()) / 2, scoreOnly: pick(scoreKinds) }
      : { pass: chance(rate) };
    append('verdict', id, { ...verdict, scoring, rounds: sometimes('again', mishaps) });
  }

  function start(busy, key, work) {
    busy.add(key);
    jobs.push({ work, end: () => busy.delete(key) });
  }

  function advanceJob() {
    const job = pick(jobs);
    if (!job?.work.next().done) return;
    job.end();
    jobs = jobs.filter((each) => each !== job);
  }

  const steps = [];
  for (let runners = 0; runners < 3; runners++) {
    startRunner();
    for (let step; step?.do !== 'stop' && (runners === 2 || !chance(0.002));) {
      step = decide(state, state.runner.data, { ...active, backlog }, clock.ms);
      check(state, { ...active, backlog }, step, clock.ms);
      steps.push(step);
      if (step.do === 'run') start(active.cells, step.cell, attempt(step.cell));
      else if (step.do === 'grade') start(active.gradings, step.run, grade(step.run));
      else if (step.do === 'reopen') append('route.reopened', null, { route: step.route });
      else if (step.do === 'record') {
        append(step.decision.retired ? 'arms.retired' : 'sweep.decided', null, step.decision);
      } else if (jobs.length === 0) clock.ms = step.probe?.atMs ?? clock.ms;
      else for (let count = pick([1, 3, 6]); count > 0; count--) advanceJob();
    }
  }
  return steps;
}
