/**
 * Decides which fleet workers to set aside and which to restore. A failure is first put down to its
 * worker, for as long as another worker is left to try. Once none is, the failure stands.
 */
import type { NewEvent } from '../../ledgers/events/events.js';
import { countOf } from '../base/collections.js';
import { ALL_WORK, GRADINGS, workKey, workOf, type SetAside } from '../sweep/set-aside.js';
import { blockOf } from './blocks.js';
import type { SchedulerState } from './scheduler-state.js';
import type { Failure, WorkerRecord } from './worker-health.js';

/** A job that has failed on this many workers is itself at fault, however many others there are. */
const MAX_WORKERS_PER_JOB = 3;

export function isSetAside({ sweep }: SchedulerState, worker: string, work: string): boolean {
  return [work, ALL_WORK].some((each) => sweep.setAside.has(workKey({ worker, work: each })));
}

function workersThatFailed({ workerHealth }: SchedulerState, failure: Failure): Set<string> {
  return (failure.mayBeJobFault ? workerHealth.failedOn.get(failure.job) : null) ?? new Set();
}

/** A lost lease is the worker's fault only if the worker has reported a fault of its own. */
function failuresOf(state: SchedulerState, { worker, failures }: WorkerRecord): Failure[] {
  return failures.filter(
    (failure) =>
      (!failure.isLost || isSetAside(state, worker, ALL_WORK)) &&
      workersThatFailed(state, failure).size < MAX_WORKERS_PER_JOB,
  );
}

function usedLastRetry({ runner, retriesUsed }: SchedulerState, work: string, { run }: Failure) {
  const [key, retries = 0] =
    work === GRADINGS ? [run, runner?.data.grading.retries] : [run?.cell, runner?.data.retries];
  return key ? (retriesUsed.get(key) ?? 0) > retries : false;
}

/** `canOthersTry` says whether some other worker could take over from a record's failures. */
function recordsToSetAside(
  state: SchedulerState,
  canOthersTry: (record: WorkerRecord) => boolean,
): WorkerRecord[] {
  const { health, sweep, workerHealth } = state;
  const failing = [...workerHealth.records.values()]
    .filter(({ failures }) => failures.length > 0)
    .map((record) => ({ ...record, failures: failuresOf(state, record) }))
    .filter(({ failures }) => failures.length > 0)
    .filter((record) => isSetAside(state, record.worker, record.work) || canOthersTry(record));
  return failing.filter(({ worker, work, failures, hasSucceeded }) => {
    const streak =
      failing.flatMap((each) => (each.worker === worker ? each.failures : [])).length +
      countOf(sweep.setAside.values(), (each) => each.worker === worker && !each.isUnfit);
    return (
      isSetAside(state, worker, work) ||
      (health.failFast > 0 && streak >= health.failFast) ||
      failures.some(
        (each) => each.isBlocking || (!hasSucceeded && usedLastRetry(state, work, each)),
      )
    );
  });
}

/** Whether a worker would be set aside if there were another to take over. */
export function hasSuspectWorker(state: SchedulerState): boolean {
  return recordsToSetAside(state, () => true).length > 0;
}

export function workersToSetAside(
  state: SchedulerState,
  liveWorkers: readonly string[],
): NewEvent<'worker.set-aside'>[] {
  const canOthersTry = ({ worker, work, failures }: WorkerRecord) =>
    liveWorkers.some(
      (other) =>
        other !== worker &&
        !isSetAside(state, other, work) &&
        !state.workerHealth.records.get(workKey({ worker: other, work }))?.isFailing &&
        failures.some((failure) => !workersThatFailed(state, failure).has(other)),
    );
  return recordsToSetAside(state, canOthersTry).map(({ worker, work, failures }) => ({
    type: 'worker.set-aside',
    run: null,
    data: {
      ...{ worker, work, reason: failures.at(-1)?.reason || 'it failed' },
      runs: failures.flatMap(({ run }) => run?.id ?? []),
    },
  }));
}

/** Whether the other workers have failed at the same work, or there are none. */
function isFaultShared(
  state: SchedulerState,
  { worker, work }: SetAside,
  liveWorkers: readonly string[],
): boolean {
  const isBlocked = state.health.currentArms.some(
    (arm) => workOf('run', arm) === work && blockOf(state, arm),
  );
  const isGivenUp = (failure: Failure) =>
    (failure.isBlocking || usedLastRetry(state, work, failure)) &&
    workersThatFailed(state, failure).has(worker);
  return (
    isBlocked ||
    (liveWorkers.length > 0 && liveWorkers.every((each) => isSetAside(state, each, work))) ||
    [...state.workerHealth.records.values()].some(
      (record) => record.work === work && record.failures.some(isGivenUp),
    )
  );
}

/** Call this only once `workersToSetAside` has nothing left to do. */
export function workersToRestore(
  state: SchedulerState,
  liveWorkers: readonly string[],
): NewEvent<'worker.restored'>[] {
  return [...state.sweep.setAside].flatMap(([key, setAside]) => {
    const { worker, work, isUnfit } = setAside;
    const record = state.workerHealth.records.get(key);
    if (isUnfit || !record || isSetAside(state, worker, ALL_WORK)) return [];
    const shared = record.isFailing;
    if (shared && (record.isOutdone || !isFaultShared(state, setAside, liveWorkers))) return [];
    return { type: 'worker.restored', run: null, data: { worker, work, shared } } as const;
  });
}
