// An improvement loop in memory. The real agenda and `decideLoop` choose each job, and a job only
// adds the events that the runner would record, so no process is started.
import { holdoutAgenda, searchAgenda, withCandidates } from '../../projections/evolve/agenda.js';
import { certificationsOf } from '../../projections/evolve/certification.js';
import { decideLoop } from '../../projections/evolve/decide.js';
import { jobKey } from '../../projections/evolve/jobs.js';
import { staircase } from '../../projections/evolve/staircase.js';
import { DEFAULT_COST_GUARD } from '../../projections/evolve/verdicts.js';
import { schedulerProjection } from '../../projections/schedule/scheduler-state.js';
import { parseLoopFile } from '../../src/config/loop-file.js';
import { settingsOf } from '../../src/config/settings.js';
import { parseYaml } from '../../src/config/yaml.js';
import { planTrial } from '../../src/evolve/holdout.js';
import { splitTasks } from '../../src/evolve/planning.js';
import { withdrawCandidates } from '../../src/evolve/recovery.js';
import { loopText } from './loop.js';
import { fold } from './source.js';
import { cellOf } from './sweep.js';

/** The ways that a run can go wrong. */
export const CRASH = { status: 'error', cause: 'crash', reason: 'exit code 1' };
export const SILENCE = { status: 'dead', reason: 'it exited without an answer or a change' };
export const QUOTA = { status: 'quota', reason: 'limit' };
export const LOST_LOGIN = { status: 'error', cause: 'login', reason: 'not logged in' };
export const TIMEOUT = { status: 'timeout', reason: 'still working after 1 s' };

const ROUTE = 'command/sh';
const MAX_STEPS = 10_000;

/**
 * Each seat is the change that it proposes, or a function from the generation to a change or null.
 * A change has the tasks that it `passes` and `fails`, the `usd` of a run, and whether its
 * predicate `fires`. A candidate inherits the rest from its parent. The baseline passes `passes`.
 *
 * Set `trouble` to a function from a run's start to one of the endings above, if it goes wrong. Set
 * `graderTrouble` to a function from a run's start to whether grading it fails.
 */
export function simulatedLoop(seats, { evolve, config, passes = [] } = {}) {
  const scripts = Object.fromEntries(Object.keys(seats).map((name) => [name, 'true']));
  const file = parseLoopFile(
    'loop.json',
    parseYaml(loopText(scripts, evolve, config), 'loop.json'),
  );
  const settings = settingsOf(file.sweep);
  const state = schedulerProjection.init();
  const entries = [];
  const harnesses = new Map([['baseline', { passes, usd: 0.01 }]]);
  let nowMs = Date.parse('2026-12-25T10:00:00Z');

  function append(type, run, data) {
    const entry = { seq: entries.length + 1, ts: new Date(nowMs).toISOString(), type, run, data };
    entries.push(entry);
    if (schedulerProjection.reads.includes(type)) schedulerProjection.fold(state, entry);
  }

  function planOf(tasks, arms, seeds) {
    return {
      tasks: tasks.map(({ id }) => ({ id, graders: 'graders' })),
      arms: arms.map((name) => ({ name, route: ROUTE })),
      baseline: 'baseline',
      failFast: settings.failFast,
      seeds,
    };
  }

  function launch({ runKey, stage }, runner) {
    const run = `run-${entries.length}`;
    const { phase, ...cell } = runKey;
    const harness = harnesses.get(cell.arm);
    const route = harness ? ROUTE : 'command/seat.sh';
    append('run.started', run, {
      ...cell,
      stage,
      route,
      runner,
      ...(phase !== 'run' && { phase }),
    });
    const ending = (harness && loop.trouble(runKey)) || { status: 'completed' };
    return () => {
      if (ending === QUOTA) append('quota.error', run, { message: ending.reason, route });
      append('cost.receipt', run, { usd: harness?.usd ?? 0.05, complete: true });
      append('run.finished', run, ending);
    };
  }

  function grade({ run: { id, start } }) {
    const scoring = 'original';
    if (loop.graderTrouble({ phase: 'run', ...start })) {
      append('grading.failed', id, { scoring, reason: 'grader command: exit code 125' });
    } else {
      const pass = harnesses.get(start.arm).passes.includes(start.task);
      append('verdict', id, { scoring, pass, score: Number(pass) });
    }
  }

  function check({ run, generation: { generation, parent }, seat }) {
    const change = typeof seats[seat] === 'function' ? seats[seat](generation) : seats[seat];
    const shot = { generation, seat, isLast: true };
    if (!change) {
      const problems = [{ stage: 'empty', reason: 'it changes no file' }];
      return append('shot.checked', run.id, { ...shot, problems });
    }
    const arm = `g${generation}-${seat}`;
    const inherited = harnesses.get(parent);
    const { passes = [], fails = [], usd = inherited.usd, fires = true } = change;
    harnesses.set(arm, {
      passes: [...inherited.passes, ...passes].filter((task) => !fails.includes(task)),
      usd,
      fires,
    });
    const predicate = { kind: 'grep', description: 'd', pattern: arm };
    const proposal = { commit: arm, key: arm, files: [], violations: [], predicate, blobs: {} };
    append('shot.checked', run.id, { ...shot, problems: [], proposal });
  }

  const finishers = {
    grade,
    check,
    open: ({ opening }) => append('generation.opened', null, opening),
    record: ({ event }) => append(event.type, event.run, event.data),
    activate({ candidate: { arm }, on }) {
      const fired = on.includes(arm) && harnesses.get(arm).fires;
      append('activation.checked', null, { arm, on, fired, evidence: [], warnings: [] });
    },
  };

  /** One runner, from its start to its stop. Jobs end in the order that they started. */
  function work(agenda, onWait) {
    const { concurrency, retries } = settings;
    const runner = {
      mark: `runner-${entries.length}`,
      wait: onWait !== undefined,
      concurrency,
      retries,
      grading: { concurrency, retries: settings.grading.retries },
    };
    append('runner.started', null, runner);
    const busy = new Map();
    const pending = [];
    for (let steps = 0; steps < MAX_STEPS; steps++) {
      const input = { state, settings: runner, busy, judgeUsd: () => 0, nowMs };
      const step = decideLoop(input, agenda(state));
      if (step.do === 'stop') {
        const stop = { reason: step.reason, detail: step.detail };
        append('sweep.stopped', null, stop);
        return stop;
      }
      if (step.do === 'reopen') append('route.reopened', null, { route: step.route });
      else if (step.do !== 'wait') {
        const finish = step.do === 'launch' ? launch(step, runner.mark) : finishers[step.do];
        busy.set(jobKey(step), step);
        pending.push([step, finish]);
      } else if (pending.length > 0) {
        const [job, finish] = pending.shift();
        finish(job);
        busy.delete(jobKey(job));
      } else {
        onWait();
        nowMs = step.probe.atMs;
      }
    }
    throw new Error(`the loop has not stopped after ${MAX_STEPS} steps`);
  }

  append('loop.planned', null, {
    ...splitTasks(file),
    base: { ref: 'HEAD', commit: 'base' },
    seeds: settings.seeds,
    generations: file.evolve.generations ?? 1,
    shots: file.evolve.shots,
    seats: Object.keys(seats).map((name) => ({ name, agent: { kind: 'command' } })),
    smoke: file.evolve.smoke ?? {},
    costGuard: DEFAULT_COST_GUARD,
  });

  const loop = {
    state,
    entries,
    trouble: () => null,
    graderTrouble: () => false,
    /** Starts or resumes the search, and returns why it stopped. `onWait` turns waiting on. */
    evolve({ onWait } = {}) {
      const plan = planOf(file.tasks, ['baseline'], settings.seeds);
      append('sweep.planned', null, withCandidates(plan, state.sweep.loop));
      return work(searchAgenda, onWait);
    },
    /** Starts or resumes a holdout trial. Returns its certification, and why it `stopped`. */
    certify({ candidate, seeds } = {}) {
      const { sweep } = state;
      const { trial, place } = planTrial(sweep, sweep.loop, file, candidate, seeds);
      if (place === sweep.loop.holdouts.length) append('holdout.opened', null, trial);
      append('sweep.planned', null, planOf(file.holdout, ['baseline', trial.arm], trial.seeds));
      const { reason } = work(holdoutAgenda);
      return { stopped: reason, ...certificationsOf(sweep, sweep.scoring)[place] };
    },
    withdraw: (arm) =>
      withdrawCandidates({ state, append: ({ type, data }) => append(type, null, data) }, [arm]),
    /** The cell of every run of this phase, in starting order. */
    launches: (phase = 'run') =>
      [...state.sweep.runs.values()]
        .filter(({ start }) => (start.phase ?? 'run') === phase)
        .map(({ start }) => cellOf(start)),
    rows: () => fold(staircase(), entries),
    verdicts: () =>
      Object.fromEntries(loop.rows().map(({ candidate, verdict }) => [candidate, verdict])),
  };
  return loop;
}
