/**
 * Lists the jobs that the improvement loop could start now. A stage of the agenda waits until the
 * stages before it have no jobs left.
 */
import type { Plan, SchedulerState } from '../schedule/scheduler-state.js';
import { PREFLIGHT } from '../sweep/health.js';
import {
  ANALYSIS,
  ANALYST,
  armOfSeat,
  BASELINE,
  candidatesOf,
  isMeasured,
  PROPOSAL,
  taskOfGeneration,
  type Generation,
  type Loop,
} from '../sweep/loop-state.js';
import { baselineNeverFinished } from '../sweep/loop-timeouts.js';
import { isFinal } from '../sweep/sweep.js';
import { frontierOf } from './frontier.js';
import {
  countedRun,
  holdoutControlTask,
  nextJobFor,
  nextJobForCandidate,
  type LoopJob,
} from './jobs.js';
import { chooseSmokeTask, nextInPrefilter } from './prefilter.js';
import { staircaseOf } from './verdicts.js';

type AgendaStage = (state: SchedulerState, loop: Loop) => LoopJob[];

const orEmpty = (job: LoopJob | null) => job ?? [];

/** Each arm gets one preflight, which a resume does not repeat. */
const preflightJobs: AgendaStage = (state, { plan, generations }) => {
  if (!state.runner?.data.preflight) return [];
  const armsWithResults = new Set(
    [...state.sweep.runs.values()]
      .filter(({ end, start }) => isFinal(end?.status) && !start.source)
      .map(({ start }) => start.arm),
  );
  // A command seat may be an optimiser, which cannot handle a small test prompt.
  const seats = [...plan.seats, ...(plan.analyst ? [plan.analyst] : [])]
    .filter(({ agent }) => agent.kind !== 'command' && generations.length < plan.generations)
    .map(({ name }) => ({ arm: armOfSeat(name), task: taskOfGeneration(0) }));
  const baseline = state.queue.find(({ arm, run }) => arm === BASELINE && !run);
  return [...(baseline ? [baseline] : []), ...seats]
    .filter(({ arm }) => !armsWithResults.has(arm))
    .map(({ arm, task }) => ({
      do: 'launch',
      runKey: { phase: PREFLIGHT, task, arm, seed: 0 },
      stage: 'search.preflight',
    }));
};

const measurementJobs: AgendaStage = (state) =>
  state.queue.flatMap(({ task, arm, seed }) => {
    const runKey = { phase: 'run', task, arm, seed };
    return arm === BASELINE
      ? orEmpty(nextJobFor(state, runKey, 'search.baseline'))
      : orEmpty(nextJobForCandidate(state, runKey, 'search.candidate'));
  });

const activationJobs: AgendaStage = (state, loop) =>
  candidatesOf(loop)
    .filter(
      ({ arm, proposal, activation }) =>
        state.sweep.arms.has(arm) && proposal.predicate && !activation,
    )
    .map((candidate) => ({ do: 'activate', candidate, on: [candidate.arm] }));

/** The seats that are still in the loop file and have not had their last shot. */
function activeSeats({ plan }: Loop, { seats, shots }: Generation): string[] {
  return seats.filter(
    (seat) => plan.seats.some(({ name }) => name === seat) && !shots.get(seat)?.at(-1)?.isLast,
  );
}

export function analysisRunKey({ generation }: Generation) {
  return { phase: ANALYSIS, task: taskOfGeneration(generation), arm: armOfSeat(ANALYST), seed: 0 };
}

const analysisJobs: AgendaStage = (state, loop) => {
  const last = loop.generations.at(-1);
  if (!last || !loop.plan.analyst || last.shots.size > 0) return [];
  if (activeSeats(loop, last).length === 0) return [];
  return [orEmpty(nextJobFor(state, analysisRunKey(last), 'search.analysis', false))].flat();
};

const proposalJobs: AgendaStage = (state, loop) =>
  loop.generations.slice(-1).flatMap((generation) =>
    activeSeats(loop, generation).flatMap((seat): LoopJob | LoopJob[] => {
      const runKey = {
        phase: PROPOSAL,
        task: taskOfGeneration(generation.generation),
        arm: armOfSeat(seat),
        seed: generation.shots.get(seat)?.length ?? 0,
      };
      const [next, run] = [
        nextJobFor(state, runKey, 'search.proposal', false),
        countedRun(state, runKey),
      ];
      return next ?? (run ? { do: 'check', run, generation, seat } : []);
    }),
  );

const prefilterJobs: AgendaStage = (state, loop) =>
  candidatesOf(loop).flatMap((candidate) => orEmpty(nextInPrefilter(state, loop, candidate)));

/** The baseline's plan, with an arm added for every candidate that has passed the prefilter. */
export function withCandidates(plan: Plan, loop: Loop | null): Plan {
  const [baseline] = plan.arms;
  if (!loop || !baseline) return plan;
  const arms = candidatesOf(loop)
    .filter(isMeasured)
    .map(({ arm, proposal }) => ({
      ...baseline,
      name: arm,
      identity: proposal.identity,
      injectedChars: undefined,
    }));
  return { ...plan, arms: [baseline, ...arms] };
}

const planUpdateJobs: AgendaStage = ({ plan }, loop) => {
  const data = plan && withCandidates(plan, loop);
  return data && data.arms.length > plan.arms.length
    ? [{ do: 'record', event: { type: 'sweep.planned', run: null, data } }]
    : [];
};

const nextGenerationJobs: AgendaStage = ({ sweep }, loop) => {
  const { seats, generations, costGuard } = loop.plan;
  if (loop.generations.length >= generations) return [];
  if (baselineNeverFinished(sweep)) {
    const why =
      'every run of the baseline timed out, so any candidate would beat it; rule out an outage or raise timeout, and start again with --fresh';
    return [{ do: 'refuse', why }];
  }
  const staircase = staircaseOf(sweep, sweep.scoring);
  const { incumbent, extent } = staircase;
  // The incumbent resolves every task, so no candidate could be accepted.
  if (incumbent.resolved.length === extent.tasks.length) return [];
  const frontier = frontierOf(loop, staircase).map(({ name }) => name);
  const data = {
    generation: loop.generations.length + 1,
    parent: incumbent.arm,
    frontier,
    seats: seats.filter(({ merge }) => !merge || frontier.length > 1).map(({ name }) => name),
    smoke: chooseSmokeTask(loop, incumbent),
    costGuard,
  };
  return [{ do: 'open', opening: data }];
};

const SEARCH_STAGES = [
  preflightJobs,
  measurementJobs,
  activationJobs,
  analysisJobs,
  proposalJobs,
  prefilterJobs,
  planUpdateJobs,
  nextGenerationJobs,
];

/** Empty when the loop has finished. */
export function searchAgenda(state: SchedulerState): LoopJob[] {
  const { loop } = state.sweep;
  if (!loop) return [];
  for (const agendaStage of SEARCH_STAGES) {
    const jobs = agendaStage(state, loop);
    if (jobs.length > 0) return jobs;
  }
  return [];
}

/**
 * A cell that keeps failing while its controls succeed is abandoned, so that the trial ends. While a
 * cell lacks a verdict, nothing is certified.
 */
export function holdoutAgenda(state: SchedulerState): LoopJob[] {
  return state.queue.flatMap(({ task, arm, seed }) => {
    const stage = arm === BASELINE ? 'holdout.baseline' : 'holdout.candidate';
    const runKey = { phase: 'run', task, arm, seed };
    const controlTask = holdoutControlTask(state, runKey);
    return orEmpty(
      controlTask === undefined
        ? nextJobFor(state, runKey, stage)
        : nextJobForCandidate(state, runKey, stage, {
            task: controlTask,
            stage: 'holdout.control',
          }),
    );
  });
}
