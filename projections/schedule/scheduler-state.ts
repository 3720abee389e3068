/**
 * The state that a runner schedules from. A runner folds each entry into it as it appends, and a
 * resumed runner first folds the stored entries.
 */
import {
  ORIGINAL_SCORING,
  type Entry,
  type EventData,
  type NewEvent,
} from '../../ledgers/events/events.js';
import type { CheckedTests } from '../../ledgers/events/fields.js';
import { defineProjection } from '../base/projection.js';
import { exclusionOf } from '../sweep/amendments.js';
import { emptyFleet, FLEET_EVENTS, foldFleet, type FleetState } from '../sweep/fleet-state.js';
import { emptySweep, foldIntoSweep, SWEEP_EVENTS } from '../sweep/fold-sweep.js';
import { emptyHealth, foldHealth, HEALTH_EVENTS, type Health } from '../sweep/health.js';
import { emptyRunTracker, foldRunTracker, type RunTracker } from '../sweep/loop-run-tracker.js';
import { isEarlyStop } from '../sweep/looks.js';
import { GRADINGS } from '../sweep/set-aside.js';
import { isFinal, type Cell, type Run, type Sweep } from '../sweep/sweep.js';
import { cellsInOrder } from './run-order.js';
import { markChanges, type Summaries } from './summaries.js';
import { emptyWorkerHealth, foldWorkerHealth, type WorkerHealth } from './worker-health.js';

export type Plan = EventData<'sweep.planned'>;
export type Identity = Record<string, string>;

export interface SchedulerState {
  sweep: Sweep;
  health: Health;
  /** The latest plan, and its cells in run order, less the excluded ones. */
  plan: Plan | null;
  queue: Cell[];
  identities: { tasks: Map<string, Identity>; arms: Map<string, Identity> };
  /** The tasks that have graders. */
  gradedTasks: Set<string>;
  runner: Entry<'runner.started'> | null;
  /** How the latest runner stopped. Null if it is still running or was killed. */
  stop: Entry<'sweep.stopped'> | null;
  /** The blob of each stored layer, keyed by a digest of the layer's inputs. */
  layers: Map<string, string>;
  /** Runs that have started and not ended. */
  open: Set<Run>;
  /** Runs that were imported or recorded by another harness, and that no runner has adopted. */
  foreignRuns: Set<Run>;
  /** For each arm, the model and agent version behind its results so far. */
  servedBy: Map<string, { model: string | null; version: string | null }>;
  /** Whether the latest runner has decided the sweep, and so starts no more runs. */
  isDecided: boolean;
  /** The arms that the latest runner has retired, and so starts no more runs in. */
  retiredArms: readonly string[];
  /** Retries used under the latest runner, by each cell and by the grading of each run. */
  retriesUsed: Map<Cell | Run, number>;
  /**
   * Cached findings of graders that run a program, keyed by a digest of the grader and the
   * evidence.
   */
  findings: Map<string, EventData<'grader.finished'>>;
  premises: Set<string>;
  /** The latest check of each `tests` grader against its task's solution, by its `key`. */
  expectedTests: Map<string, CheckedTests>;
  /** Tripped guards. No run starts until the user acknowledges them. */
  trippedGuards: EventData<'guard.tripped'>[];
  /** The latest `scoring.started` of each scoring, with the most recent last. */
  rescores: Map<string, EventData<'scoring.started'>>;
  /** When the first runner started. */
  firstStartedAt: string | null;
  runTracker: RunTracker;
  fleet: FleetState;
  workerHealth: WorkerHealth;
  summaries: Summaries | null;
}

const SCHEDULER_EVENTS = [
  ...SWEEP_EVENTS,
  ...HEALTH_EVENTS,
  ...FLEET_EVENTS,
  'workspace.stored',
  'grader.finished',
  'guard.tripped',
] as const;
type SchedulerEntry = Entry<(typeof SCHEDULER_EVENTS)[number]>;

function queueOf({ plan, sweep }: SchedulerState): Cell[] {
  return [...(plan ? cellsInOrder(plan) : [])]
    .filter((cell) => !exclusionOf(sweep, cell))
    .flatMap((cell) => sweep.cells.get(cell) ?? []);
}

function foldPlan(state: SchedulerState, data: Plan): void {
  [state.plan, state.retiredArms] = [data, []];
  state.queue = queueOf(state);
  state.gradedTasks = new Set(data.tasks.filter(({ graders }) => graders).map(({ id }) => id));
  for (const { id, identity } of data.tasks) if (identity) state.identities.tasks.set(id, identity);
  for (const { name, identity } of data.arms) {
    if (identity) state.identities.arms.set(name, identity);
  }
}

function foldStop(state: SchedulerState, entry: Entry<'sweep.stopped'>): void {
  state.stop = entry;
  // The same command has nothing more to run, so what is left is for one that retires no arm.
  if (isEarlyStop(entry.data.reason)) state.retiredArms = [];
}

function foldPremisesChecked(state: SchedulerState, data: EventData<'premises.checked'>): void {
  state.premises.add(data.key);
  for (const tests of data.tests ?? []) state.expectedTests.set(tests.key, tests);
}

function increment<Key>(counts: Map<Key, number>, key: Key, amount = 1): void {
  counts.set(key, (counts.get(key) ?? 0) + amount);
}

function foldRunEnded(state: SchedulerState, { cell, end, start }: Run): void {
  if (!cell || !end) return;
  if (isFinal(end.status) && start.runner) {
    const model = end.model ?? state.servedBy.get(cell.arm)?.model ?? null;
    state.servedBy.set(cell.arm, { model, version: start.agent?.version ?? null });
  } else if (end.status === 'dead' || end.status === 'error') {
    // A setup runs only once, so a retry would repeat the same failure. Use up all the retries.
    increment(state.retriesUsed, cell, end.cause === 'setup' ? Infinity : 1);
  }
}

/**
 * An expired lease uses up a retry, so that a run which kills its workers is not dispatched for
 * ever.
 */
function foldLeaseExpired(state: SchedulerState, { end, start }: Run): void {
  const cell = state.sweep.cells.get(start);
  if (!end && cell) increment(state.retriesUsed, cell);
}

function refundRetries(
  state: SchedulerState,
  { work, runs = [] }: EventData<'worker.set-aside'>,
): void {
  for (const run of runs.flatMap((id) => state.sweep.runs.get(id) ?? [])) {
    // A refused run used no retry.
    const key = work === GRADINGS ? run : run.end?.status !== 'quota' && run.cell;
    if (key && state.retriesUsed.get(key)) increment(state.retriesUsed, key, -1);
  }
}

function foldEntry(state: SchedulerState, entry: SchedulerEntry): void {
  foldIntoSweep(state.sweep, entry);
  if (HEALTH_EVENTS.some((type) => type === entry.type)) {
    foldHealth(state.health, entry as Entry<(typeof HEALTH_EVENTS)[number]>);
  }
  if (state.sweep.loop) foldRunTracker(state.runTracker, state.sweep, entry);
  foldWorkerHealth(state, entry);
  foldFleet(state.fleet, entry);
  const run = state.sweep.runs.get(entry.run ?? '');
  if (entry.type === 'sweep.planned') foldPlan(state, entry.data);
  else if (entry.type === 'sweep.amended') state.queue = queueOf(state);
  else if (entry.type === 'worker.set-aside') refundRetries(state, entry.data);
  else if (entry.type === 'sweep.stopped') foldStop(state, entry);
  else if (entry.type === 'sweep.decided') state.isDecided = true;
  else if (entry.type === 'arms.retired') state.retiredArms = entry.data.retired;
  else if (entry.type === 'workspace.stored') state.layers.set(entry.data.key, entry.data.blob);
  else if (entry.type === 'grader.finished') state.findings.set(entry.data.key, entry.data);
  else if (entry.type === 'premises.checked') foldPremisesChecked(state, entry.data);
  else if (entry.type === 'guard.tripped') state.trippedGuards.push(entry.data);
  else if (entry.type === 'scoring.started') {
    state.rescores.delete(entry.data.scoring);
    state.rescores.set(entry.data.scoring, entry.data);
  } else if (entry.type === 'runner.started') {
    state.firstStartedAt ??= entry.ts;
    if (entry.data.acknowledge) state.trippedGuards = [];
    [state.runner, state.stop, state.isDecided, state.retiredArms] = [entry, null, false, []];
    state.retriesUsed.clear();
    if (entry.data.adopt) state.foreignRuns.clear();
  } else if (!run) return;
  else if (entry.type === 'run.started' && !run.end) {
    state.open.add(run);
    if (!run.start.runner || run.start.source) state.foreignRuns.add(run);
  } else if (entry.type === 'grading.failed') {
    if ((entry.data.scoring ?? ORIGINAL_SCORING) === state.sweep.scoring) {
      increment(state.retriesUsed, run);
    }
  } else if (entry.type === 'lease.expired') foldLeaseExpired(state, run);
  else if (run.end && state.open.delete(run)) foldRunEnded(state, run);
}

function fold(state: SchedulerState, entry: SchedulerEntry): SchedulerState {
  markChanges(state, entry);
  foldEntry(state, entry);
  markChanges(state, entry);
  return state;
}

export const schedulerProjection = defineProjection({
  reads: SCHEDULER_EVENTS,
  init: (): SchedulerState => ({
    sweep: emptySweep(),
    health: emptyHealth(),
    plan: null,
    queue: [],
    identities: { tasks: new Map(), arms: new Map() },
    gradedTasks: new Set(),
    runner: null,
    stop: null,
    layers: new Map(),
    open: new Set(),
    foreignRuns: new Set(),
    servedBy: new Map(),
    isDecided: false,
    retiredArms: [],
    retriesUsed: new Map(),
    findings: new Map(),
    premises: new Set(),
    expectedTests: new Map(),
    trippedGuards: [],
    rescores: new Map(),
    firstStartedAt: null,
    runTracker: emptyRunTracker(),
    fleet: emptyFleet(),
    workerHealth: emptyWorkerHealth(),
    summaries: null,
  }),
  fold,
});

/**
 * Folds events into the state as if they had been appended. Changes the state in place, and returns
 * it.
 */
export function applyEvents(state: SchedulerState, events: readonly NewEvent[]): SchedulerState {
  for (const event of events) {
    fold(state, { seq: 0, ts: '', prev: '', hash: '', ...event } as SchedulerEntry);
  }
  return state;
}

export function applyPlan(state: SchedulerState, data: Plan): SchedulerState {
  return applyEvents(state, [{ type: 'sweep.planned', run: null, data }]);
}
