/** The audit of a sweep: how it ended, what it cost, and what a resume would do. */
import type { Status } from '../ledgers/events/events.js';
import { countOf, unique } from './base/collections.js';
import { plural } from './base/format.js';
import { routeHealthSummary } from './dead-route.js';
import { searchAgenda } from './evolve/agenda.js';
import { checkBudget } from './schedule/budget.js';
import { estimateRemainingWork } from './schedule/remaining-work.js';
import { cellsToRun } from './schedule/queue.js';
import type { SchedulerState } from './schedule/scheduler-state.js';
import { round, sumKnown } from './statistics/summary.js';
import { ledgerStatus } from './status.js';
import { amendmentsOf } from './sweep/amendments.js';
import { cellVerdictOf } from './sweep/correction-rounds.js';
import { runsOnWorkers } from './sweep/fleet-state.js';
import { attemptsFor, runKeyOf } from './sweep/loop-run-tracker.js';
import { CONTROL } from './sweep/loop-state.js';
import { progressOf } from './sweep/progress.js';
import { repairSummary } from './sweep/repairs.js';
import { sweepUnderScoring } from './sweep/scoring-view.js';
import {
  agentSpend,
  allCharges,
  chargesOf,
  committedUsd,
  hasKnownCost,
  usdOf,
} from './sweep/spend.js';
import { liveProgressOf, type Observed } from './sweep/sweep-status.js';
import {
  isFinal,
  isGradable,
  needsRun,
  phaseOf,
  reasonUnscored,
  verdictOf,
  type Run,
  type Taint,
} from './sweep/sweep.js';
import { workerRunsOf } from './sweep/worker-runs.js';

export interface UnscoredRun {
  run: string;
  task: string;
  arm: string;
  seed: number;
  phase: string;
  /** Null while in flight. */
  status: Status | null;
  reason: string | null;
  /**
   * What a resume does with this run. `superseded` means that its cell has a later run. `collect`
   * means that a worker is still running it, so a resume waits for the result. `store` means that
   * its agent has ended and its workspace was kept.
   */
  next: 'run again' | 'grade' | 'superseded' | 'nothing' | 'collect' | 'store';
  worker: string | null;
  taints?: Taint[];
}

function unscoredRun(
  { sweep, gradedTasks, runTracker }: SchedulerState,
  run: Run,
  nextIfOpen: 'collect' | 'store' | null,
): UnscoredRun {
  const { task, arm, seed } = run.start;
  const status = run.end?.status ?? null;
  const nextIfFinal =
    isGradable(run) && gradedTasks.has(task) && !run.abandoned ? 'grade' : 'nothing';
  const lastAttempt =
    run.cell?.run ??
    (run.start.phase === CONTROL ? null : attemptsFor(runTracker, runKeyOf(run)).at(-1));
  const next = lastAttempt !== run ? 'superseded' : needsRun(run) ? 'run again' : nextIfFinal;
  const defaultReason =
    status === 'completed'
      ? gradedTasks.has(task)
        ? 'not graded yet'
        : 'it has no verdict'
      : null;
  return {
    run: run.id,
    task,
    arm,
    seed,
    phase: phaseOf(run.start),
    status,
    reason: reasonUnscored(run, sweep.scoring) ?? defaultReason,
    next: nextIfOpen && !status ? nextIfOpen : next,
    worker: run.start.worker ?? null,
    ...(run.end?.taints && { taints: run.end.taints }),
  };
}

function spendSummary({ sweep, plan }: SchedulerState) {
  const charges = allCharges(sweep);
  const failed = [...sweep.runs.values()].filter(
    ({ end, givenVerdict }) => end && !isFinal(end.status) && !end.taints && !givenVerdict,
  );
  const lost = usdOf(failed.flatMap(chargesOf));
  return {
    ...usdOf(charges),
    bases: unique(charges.flatMap(({ receipt }) => receipt?.basis ?? [])),
    /** Spend on runs that gave no result and must be repeated. */
    lost: { ...lost, runs: failed.length },
    unknownCharges: countOf(charges, (charge) => !hasKnownCost(charge)),
    budgetUsd: plan?.budget?.usd ?? null,
  };
}

function describeRemainingLoopWork(state: SchedulerState): string | null {
  const { loop } = state.sweep;
  const isSearching = state.queue.some(({ task }) => loop?.plan.public.includes(task));
  if (!loop || !isSearching || searchAgenda(state).length === 0) return null;
  const [begun, planned] = [loop.generations.length, loop.plan.generations];
  const rest = planned > begun ? [`run ${plural(planned - begun, 'more generation')}`] : [];
  const isBetweenGenerations = searchAgenda(state).every((job) => job.do === 'open');
  return (
    [...(begun > 0 && !isBetweenGenerations ? [`finish generation ${begun}`] : []), ...rest].join(
      ' and ',
    ) || null
  );
}

function resumeForecast(
  state: SchedulerState,
  kept: ReadonlySet<string>,
  { resumeCommands }: Observed,
) {
  const { runner, open } = state;
  if (!runner) return null;
  const left = cellsToRun(state).filter(({ run }) => !run || !kept.has(run.id));
  const workerRunIds = runsOnWorkers(state.fleet);
  const collect = countOf(open, ({ id }) => workerRunIds.has(id));
  const arms = unique(left.map(({ arm }) => arm));
  // Check the budget as it will be once the resume has closed the open runs.
  const budgetCheck =
    arms[0] === undefined ? null : checkBudget({ ...state, open: new Set() }, arms[0]);
  const estimate = estimateRemainingWork(state, runner.data.concurrency, undefined, left);
  const preflights = runner.data.preflight && !state.sweep.loop ? arms : [];
  const finishedNonCellRuns = [...state.sweep.runs.values()].filter(
    ({ cell, end }) => !cell && isFinal(end?.status),
  );
  const lastPreflightUsd = (arm: string) =>
    finishedNonCellRuns
      .filter(({ start }) => start.arm === arm)
      .map((run) => agentSpend(run).usd)
      .at(-1);
  return {
    command: (resumeCommands ? resumeCommands[runner.seq] : runner.data.resume) ?? null,
    reconcile: open.size - collect - kept.size,
    /** Runs that are finished from their kept workspaces. They are not counted in `run`. */
    ...(kept.size > 0 && { store: kept.size }),
    /** Runs that are still going on workers. They are not counted in `run`. */
    collect,
    preflight: preflights.length,
    ...estimate,
    run: estimate.run - countOf(left, ({ run }) => run?.end === null && workerRunIds.has(run.id)),
    usd:
      estimate.usd === null
        ? null
        : round(estimate.usd + (sumKnown(preflights.map(lastPreflightUsd)) ?? 0)),
    /** The improvement loop's remaining work, apart from its cells. */
    loop: describeRemainingLoopWork(state),
    /** Why the last recorded budget allows no run to start, or null if a run fits. */
    overBudget: budgetCheck?.fits === false ? budgetCheck.why : null,
  };
}

function workerSummaries({ sweep, fleet }: SchedulerState) {
  const runsByWorker = new Map(workerRunsOf(sweep).map((each) => [each.worker, each]));
  return unique([...runsByWorker.keys(), ...fleet.workers.keys()]).map((worker) => ({
    ...{ worker, runs: 0, inFlight: 0, interrupted: 0, usd: null, ...runsByWorker.get(worker) },
    ...{ gradings: 0, expired: 0, fenced: 0, ...fleet.workers.get(worker) },
  }));
}

/** `kept` has the ids of the open runs whose workspaces wait to be stored. */
export function auditOf(
  recordedState: SchedulerState,
  observed: Observed = {},
  kept: ReadonlySet<string> = new Set(),
) {
  const state = { ...recordedState, sweep: sweepUnderScoring(recordedState.sweep, {}).sweep };
  const { sweep, stop, runner, health } = state;
  const cells = sweep.cells.values();
  const unscored = [...sweep.runs.values()].filter((run) =>
    run.cell ? !verdictOf(run, sweep.scoring) : !run.exclusion && !isFinal(run.end?.status),
  );
  const workerRunIds = runsOnWorkers(state.fleet);
  const nextIfOpen = ({ id }: Run) =>
    workerRunIds.has(id) ? 'collect' : kept.has(id) ? 'store' : null;
  const { routes, blockedArms } = routeHealthSummary(health);
  return {
    name: sweep.plan.name ?? null,
    /** The newest work first, and then any earlier work that has not ended. */
    status: ledgerStatus(sweep, sweep.scoring, observed),
    startedAt: runner?.ts ?? null,
    stopped: stop && { reason: stop.data.reason, detail: stop.data.detail ?? null, at: stop.ts },
    cells: {
      ...progressOf(cells),
      /** Those of `inFlight` whose runner is gone. */
      cutOff: liveProgressOf(sweep, cells, observed).cutOff,
      scored: countOf(cells, ({ run }) => cellVerdictOf(run, sweep.scoring) !== null),
    },
    unscored: unscored.map((run) => unscoredRun(state, run, nextIfOpen(run))),
    money: {
      ...spendSummary(state),
      committedUsd: sumKnown(allCharges(recordedState.sweep).map(committedUsd)) ?? 0,
    },
    blockedRoutes: routes
      .filter(({ blocked }) => blocked)
      .map(({ route, reason, resetsAt }) => ({ route, reason, resetsAt })),
    blockedArms,
    /** Scorings that a rescore began and has not finished. */
    unfinishedScorings: [...sweep.activity.unfinishedRescores.keys()],
    tripped: state.trippedGuards.map(({ kind, detail }) => ({ kind, detail })),
    ...(sweep.amendments.length > 0 && { amendments: amendmentsOf(sweep) }),
    ...(sweep.decided?.retired && { retiredArms: sweep.decided.retired }),
    ...(sweep.repairs.length > 0 && { repairs: sweep.repairs.map(repairSummary) }),
    workers: workerSummaries(state),
    resume: resumeForecast(recordedState, kept, observed),
  };
}

export type SweepAudit = ReturnType<typeof auditOf>;
