/** Tracks which jobs have failed on which fleet worker, since the runner started. */
import { isType, type Entry, type EventData } from '../../ledgers/events/events.js';
import { getOrSet } from '../base/collections.js';
import { launchesAgent, type FleetState, type Lease } from '../sweep/fleet-state.js';
import type { Health } from '../sweep/health.js';
import { workKey, workOf, type WorkerAndWork } from '../sweep/set-aside.js';
import { cellKey, type Run, type Sweep } from '../sweep/sweep.js';

export interface Failure {
  /** The same for every try of one cell, preflight, grading, setup or check of premises. */
  job: string;
  run: Run | undefined;
  reason: string;
  /** False if the job itself cannot be the cause, as with a refused login. */
  mayBeJobFault: boolean;
  /** Whether this failure alone blocked an arm or a route, or would give up a task. */
  isBlocking: boolean;
  /** Whether the worker lost its lease, which is no failure of the work. */
  isLost?: boolean;
}

/** How one worker has done at one kind of work. */
export interface WorkerRecord extends WorkerAndWork {
  /** The failures since its last success, except those that it was set aside for. */
  failures: Failure[];
  isFailing: boolean;
  hasSucceeded: boolean;
  /** Whether another worker has done a job that this one failed. */
  isOutdone: boolean;
}

export interface WorkerHealth {
  records: Map<string, WorkerRecord>;
  /** The workers that each unfinished job has failed on. */
  failedOn: Map<string, Set<string>>;
}

interface State {
  sweep: Sweep;
  health: Health;
  fleet: FleetState;
  workerHealth: WorkerHealth;
}

export function emptyWorkerHealth(): WorkerHealth {
  return { records: new Map(), failedOn: new Map() };
}

type Result = 'success' | Omit<Failure, 'job' | 'run'> | null;

function resultOfRun({ health }: State, entry: Entry<'run.finished'>): Result {
  const { status, cause, reason } = entry.data;
  if (status === 'completed' || status === 'capped') return 'success';
  if (status === 'timeout' || status === 'interrupted') return null;
  const run = health.runs.get(entry.run ?? '');
  const isRefusal = status === 'quota' || cause === 'login' || cause === 'model';
  return {
    reason: reason ?? status,
    mayBeJobFault: !isRefusal && !run?.start.phase,
    isBlocking: [run?.arm.block, run?.route.block].some((block) => block?.seq === entry.seq),
  };
}

/** What a setup, or a check of premises, found to be wrong with its task. */
export function problemInOutcome(outcome: NonNullable<EventData<'lease.ended'>['outcome']>) {
  return outcome.setup ?? outcome.premises?.[0]?.what ?? outcome.noVerdict;
}

function resultOfTaskJob({ data: { outcome = {} } }: Entry<'lease.ended'>): Result {
  if (outcome.failure) return null;
  const reason = problemInOutcome(outcome);
  return reason ? { reason, mayBeJobFault: true, isBlocking: true } : 'success';
}

function resultOf(state: State, entry: Entry, lease: Lease): Result {
  const failure = (reason: string) => ({ reason, mayBeJobFault: true, isBlocking: false });
  if (isType(entry, 'run.finished')) return resultOfRun(state, entry);
  if (isType(entry, 'verdict')) return 'success';
  if (isType(entry, 'grading.failed')) {
    return entry.data.permanent ? null : failure(entry.data.reason);
  }
  if (isType(entry, 'lease.expired')) return { ...failure(entry.data.reason), isLost: true };
  return isType(entry, 'lease.ended') && lease.run === null ? resultOfTaskJob(entry) : null;
}

function foldResult({ sweep, workerHealth }: State, lease: Lease, result: Result): void {
  if (result === null) return;
  const { records, failedOn } = workerHealth;
  const run = sweep.runs.get(lease.run ?? '');
  const [{ worker }, work] = [lease, workOf(lease.kind, run?.start.arm)];
  const target = run && launchesAgent(lease) ? cellKey(run.start) : (lease.run ?? lease.key);
  const job = `${lease.kind} ${target ?? ''}`;
  const record = getOrSet(records, workKey({ worker, work }), () => ({
    ...{ worker, work, failures: [] },
    ...{ isFailing: false, hasSucceeded: false, isOutdone: false },
  }));
  if (result !== 'success') {
    record.failures.push({ ...result, job, run });
    record.isFailing ||= !result.isLost;
    getOrSet(failedOn, job, () => new Set()).add(worker);
    return;
  }
  for (const other of failedOn.get(job) ?? []) {
    const outdone = records.get(workKey({ worker: other, work }));
    if (outdone) outdone.isOutdone = true;
  }
  failedOn.delete(job);
  // A block outlasts the success of a run that had started before it, and so does its cause.
  const failures = record.failures.filter((each) => each.isBlocking && each.run);
  Object.assign(record, { failures, isFailing: false, hasSucceeded: true, isOutdone: false });
}

/** Must see each entry after the routes' health has, and before its lease is updated. */
export function foldWorkerHealth(state: State, entry: Entry): void {
  const { records } = state.workerHealth;
  if (isType(entry, 'runner.started')) state.workerHealth = emptyWorkerHealth();
  else if (isType(entry, 'worker.set-aside')) {
    const record = records.get(workKey(entry.data));
    if (record && !entry.data.unfit) Object.assign(record, { failures: [], isFailing: true });
  } else if (isType(entry, 'route.reopened')) {
    for (const [arm, route] of state.health.plannedRoutes) {
      for (const [key, record] of records) {
        const isReopened = route === entry.data.route && record.work === workOf('run', arm);
        if (isReopened && !state.sweep.setAside.has(key)) records.delete(key);
      }
    }
  } else if (typeof entry.data.lease === 'string') {
    const lease = state.fleet.leases.get(entry.data.lease);
    if (lease && !lease.isExpired) foldResult(state, lease, resultOf(state, entry, lease));
  }
}
