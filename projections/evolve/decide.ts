/**
 * Decides which job on the improvement loop's agenda starts next. The time and the jobs in progress
 * are passed in as data.
 */
import { countOf, unique } from '../base/collections.js';
import {
  backoffMs,
  blockOf,
  describeBlock,
  nextProbe,
  reopenCountOf,
  routeNameOf,
  type RouteProbe,
} from '../schedule/blocks.js';
import type { Reservation } from '../schedule/budget-usage.js';
import { checkBudget, checkJudgeBudget } from '../schedule/budget.js';
import type { SchedulerSettings, SweepStop } from '../schedule/decide.js';
import type { SchedulerState } from '../schedule/scheduler-state.js';
import { sum } from '../statistics/summary.js';
import { attemptsFor, isHoldoutStage, runKeyOf, type RunKey } from '../sweep/loop-run-tracker.js';
import {
  armOfSeat,
  BASELINE,
  CONTROL,
  EVALUATION_ARM_PREFIX,
  type SeatPlan,
} from '../sweep/loop-state.js';
import { cellName, isGradable, reasonUnscored, type Run } from '../sweep/sweep.js';
import { countedRun, holdoutControlTask, jobKey, type LoopJob } from './jobs.js';

export type LoopStep =
  | LoopJob
  | { do: 'reopen'; route: string }
  | { do: 'wait'; probe?: RouteProbe }
  | ({ do: 'stop' } & SweepStop);

export interface DecisionInput {
  state: SchedulerState;
  settings: SchedulerSettings;
  /** The jobs under way, by key. */
  busy: ReadonlyMap<string, LoopJob>;
  /** What the graders of a task reserve for one run. */
  judgeUsd: (task: string) => number;
  nowMs: number;
}

/** A reason why a job cannot start. `until` says when the obstacle may clear by itself. */
type Obstacle = SweepStop & { until?: RouteProbe };

function seatOf({ sweep: { loop } }: SchedulerState, arm: string): SeatPlan | undefined {
  const { seats = [], analyst } = loop?.plan ?? {};
  return [...seats, analyst].find((seat) => seat && armOfSeat(seat.name) === arm);
}

/**
 * Money set aside for the gradings in progress, since a judge records its reservation only after
 * its grading has started.
 */
function heldUsd({ busy, judgeUsd }: DecisionInput): number {
  return sum(
    [...busy.values()].map((job) => (job.do === 'grade' ? judgeUsd(job.run.start.task) : 0)),
  );
}

/** Whether control runs, and not the retry limit, decide when to give up on this run. */
function isControlled(state: SchedulerState, runKey: RunKey, stage = ''): boolean {
  const { arm, phase } = runKey;
  if (phase === CONTROL) return true;
  if (isHoldoutStage(stage)) {
    const awaitsVerdict = isGradable(countedRun(state, runKey));
    return !awaitsVerdict && holdoutControlTask(state, runKey) !== undefined;
  }
  const isCandidate = arm !== BASELINE && Boolean(state.sweep.loop?.candidates.has(arm));
  return stage.startsWith('search.') && isCandidate;
}

function outageObstacle(
  { state, settings, nowMs }: DecisionInput,
  { phase }: RunKey,
): Obstacle | null {
  const { outage } = state.runTracker;
  if (!outage) return null;
  const detail = `a parent failed as its candidate had, so no candidate is blamed: ${outage.reason}`;
  const atMs = Date.parse(outage.ts) + backoffMs(outage.controls - 1);
  const mayTry = settings.wait ? atMs <= nowMs : outage.controls <= settings.retries;
  if (phase === CONTROL && mayTry) return null;
  const until = phase === CONTROL ? { route: routeNameOf(state, BASELINE), atMs } : undefined;
  return { reason: 'blocked', detail, until };
}

function routeObstacle(input: DecisionInput, runKey: RunKey, stage?: string): Obstacle | null {
  const { state } = input;
  // A candidate shares the baseline's route. Only a quota on that route blocks it, since the
  // candidate itself may have caused any other block.
  const controlled = isControlled(state, runKey, stage);
  const arm = controlled || runKey.arm.startsWith(EVALUATION_ARM_PREFIX) ? BASELINE : runKey.arm;
  const route = state.health.routes.get(routeNameOf(state, arm))?.block;
  const block =
    arm === runKey.arm && !controlled
      ? blockOf(state, arm)
      : route?.kind === 'quota'
        ? route
        : null;
  if (!block) return controlled ? outageObstacle(input, runKey) : null;
  return {
    reason: block.kind === 'quota' ? 'quota' : 'blocked',
    detail: describeBlock(state, arm, block),
    until: nextProbe(state, [arm]),
  };
}

/** Returns what a run may reserve now, or the obstacle that keeps it from starting. */
export function reservationOrObstacle(
  input: DecisionInput,
  runKey: RunKey,
  stage: string,
): Reservation | Obstacle {
  const { state } = input;
  if (state.trippedGuards.length > 0) {
    return {
      reason: 'guard',
      detail: unique(state.trippedGuards.map(({ detail }) => detail)).join('; '),
    };
  }
  const need = { usd: seatOf(state, runKey.arm)?.usdPerShot, heldUsd: heldUsd(input) };
  const funding = checkBudget(state, runKey.arm, [], need);
  return (
    routeObstacle(input, runKey, stage) ??
    (funding.fits ? funding.reserve : { reason: 'budget', detail: funding.why })
  );
}

function failureObstacle(runKey: RunKey, run: Run | undefined, scoring: string): Obstacle {
  const what = runKey.phase === 'run' ? cellName(runKey) : `the ${runKey.phase} of ${runKey.arm}`;
  const why = (run && reasonUnscored(run, scoring)) ?? 'no reason given';
  return { reason: 'failures', detail: `${what} failed on every try: ${why}` };
}

export function obstacleTo(input: DecisionInput, job: LoopJob): Obstacle | null {
  const { state, settings, judgeUsd } = input;
  const { scoring } = state.sweep;
  if (job.do === 'refuse') return { reason: 'failures', detail: job.why };
  if (job.do === 'grade') {
    const runKey = runKeyOf(job.run);
    const isOutOfRetries = (state.retriesUsed.get(job.run) ?? 0) > settings.grading.retries;
    const retryObstacle = isOutOfRetries ? failureObstacle(runKey, job.run, scoring) : null;
    const detail = checkJudgeBudget(state, judgeUsd(runKey.task), heldUsd(input));
    return (
      (isControlled(state, runKey, job.run.start.stage)
        ? outageObstacle(input, runKey)
        : retryObstacle) ?? (detail === null ? null : { reason: 'budget', detail })
    );
  }
  if (job.do !== 'launch') return null;
  const admitted = reservationOrObstacle(input, job.runKey, job.stage);
  if ('reason' in admitted) return admitted;
  const failed = attemptsFor(state.runTracker, job.runKey).filter(
    ({ start, end }) =>
      start.runner === settings.mark && (end?.status === 'dead' || end?.status === 'error'),
  );
  // A setup runs once, so a retry would only repeat its failure.
  const isOutOfRetries = failed.length > settings.retries || failed.at(-1)?.end?.cause === 'setup';
  return isOutOfRetries && !isControlled(state, job.runKey, job.stage)
    ? failureObstacle(job.runKey, failed.at(-1), scoring)
    : null;
}

/** Seats run concurrently, whatever the concurrency limit for runs. */
function hasFreeSlot({ state, settings, busy }: DecisionInput, job: LoopJob): boolean {
  const others = [...busy.values()];
  if (job.do === 'open' || job.do === 'record') return busy.size === 0 || job.do === 'record';
  if (job.do !== 'launch') {
    return countOf(others, (each) => each.do !== 'launch') < settings.grading.concurrency;
  }
  if (seatOf(state, job.runKey.arm)) return true;
  // A route that may be down is tested by one run at a time.
  const mayBeDown = state.runTracker.outage !== null || reopenCountOf(state, BASELINE) > 0;
  return countOf(others, (each) => each.do === 'launch') < (mayBeDown ? 1 : settings.concurrency);
}

const STOP_REASON_PRIORITY: SweepStop['reason'][] = [
  'guard',
  'budget',
  'quota',
  'blocked',
  'failures',
];

function stopFor(obstacles: readonly Obstacle[]): SweepStop {
  const reason = STOP_REASON_PRIORITY.find((each) =>
    obstacles.some((obstacle) => obstacle.reason === each),
  );
  const details = obstacles.filter((each) => each.reason === reason).map(({ detail }) => detail);
  return {
    reason: reason ?? 'finished',
    detail: reason ? unique(details).slice(0, 3).join('; ') : null,
  };
}

/**
 * A control is launched before other runs, since an outage would waste any run started before it. A
 * cell that has failed goes last, so that a cell that always fails does not delay the others.
 */
function sortByPriority({ sweep }: SchedulerState, agenda: readonly LoopJob[]): LoopJob[] {
  const rankOf = (job: LoopJob) => {
    if (job.do !== 'launch') return 0;
    if (job.runKey.phase === CONTROL) return 1;
    return 2 + (job.runKey.phase === 'run' ? (sweep.cells.get(job.runKey)?.failures ?? 0) : 0);
  };
  return agenda
    .map((job) => ({ job, place: rankOf(job) }))
    .sort((a, b) => a.place - b.place)
    .map(({ job }) => job);
}

export function decideLoop(input: DecisionInput, agenda: readonly LoopJob[]): LoopStep {
  const { state, settings, busy, nowMs } = input;
  const obstacles: Obstacle[] = [];
  for (const job of sortByPriority(state, agenda)) {
    if (busy.has(jobKey(job)) || !hasFreeSlot(input, job)) continue;
    const obstacle = obstacleTo(input, job);
    if (!obstacle) return job;
    obstacles.push(obstacle);
  }
  const probes = settings.wait ? obstacles.flatMap(({ until }) => until ?? []) : [];
  const [probe] = probes.sort((a, b) => a.atMs - b.atMs);
  const isWaitingUseless =
    state.trippedGuards.length > 0 || obstacles.some(({ reason }) => reason === 'budget');
  if (probe && probe.atMs <= nowMs) return { do: 'reopen', route: probe.route };
  if (busy.size > 0 || (probe && !isWaitingUseless)) return { do: 'wait', probe };
  return { do: 'stop', ...stopFor(obstacles) };
}
