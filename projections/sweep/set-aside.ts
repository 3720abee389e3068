/** The fleet workers that are set aside, and the failed runs that are put down to them. */
import type { Entry } from '../../ledgers/events/events.js';
import { countOf, groupBy } from '../base/collections.js';
import { cellKey, isFinal, type Run, type Sweep } from './sweep.js';

export const SET_ASIDE_EVENTS = ['worker.set-aside', 'worker.restored'] as const;

/** A worker is set aside from one kind of work: these, or the runs of one arm. */
export const [ALL_WORK, GRADINGS, SETUPS] = ['all work', 'gradings', 'setups'];

export function workOf(jobKind: string, arm = ''): string {
  if (jobKind === 'setup') return SETUPS;
  return jobKind === 'grade' || jobKind === 'premises' ? GRADINGS : `arm ${arm}`;
}

export interface WorkerAndWork {
  worker: string;
  work: string;
}

export function workKey({ worker, work }: WorkerAndWork): string {
  return JSON.stringify([worker, work]);
}

export interface SetAside extends WorkerAndWork {
  reason: string;
  /** Whether the worker itself reported that it cannot do the work. */
  isUnfit: boolean;
  /** One when it is first set aside, and one more whenever it fails again. */
  times: number;
  /** The runs whose agent failed on the worker. */
  runs: Run[];
}

export function describeSetAside({ work, reason }: Pick<SetAside, 'work' | 'reason'>): string {
  return `set aside from ${work}: ${reason}`;
}

export function foldSetAside(sweep: Sweep, entry: Entry<(typeof SET_ASIDE_EVENTS)[number]>): void {
  const key = workKey(entry.data);
  const before = sweep.setAside.get(key);
  if (entry.type === 'worker.restored') {
    if (entry.data.shared) for (const run of before?.runs ?? []) run.isWorkerSuspect = false;
    sweep.setAside.delete(key);
    return;
  }
  const { worker, work, reason, unfit = false, runs: ids = [] } = entry.data;
  const runs = work === GRADINGS ? [] : ids.flatMap((id) => sweep.runs.get(id) ?? []);
  for (const run of runs) {
    run.isWorkerSuspect = true;
    if (run.cell && (run.end?.status === 'dead' || run.end?.status === 'error')) {
      run.cell.failures--;
    }
  }
  sweep.setAside.set(key, {
    ...{ worker, work, reason, isUnfit: unfit },
    times: (before?.times ?? 0) + 1,
    runs: [...(before?.runs ?? []), ...runs],
  });
}

/**
 * Removes the crashes that were a worker's fault. Being set aside does not prove that, since an arm
 * that crashes now and then gets sound workers set aside too. So the worker must have failed
 * repeatedly or never have given a result, in an arm that other workers run without such crashes.
 */
export function withoutWorkerFaults(sweep: Sweep, crashes: Run[]): Run[] {
  if (!crashes.some(({ isWorkerSuspect }) => isWorkerSuspect)) return crashes;
  const runs = [...sweep.runs.values()];
  const results = runs.filter(({ cell, end }) => cell && isFinal(end?.status));
  const others = crashes.filter(({ isWorkerSuspect }) => !isWorkerSuspect);
  const unsteadyArms = new Set(
    others.filter(({ cell }) => isFinal(cell?.run?.end?.status)).map(({ start }) => start.arm),
  );
  const brokenWorkers = new Set<unknown>();
  const suspects = runs.filter(({ isWorkerSuspect }) => isWorkerSuspect);
  for (const [worker, failed] of groupBy(suspects, ({ start }) => start.worker)) {
    const elsewhere = results.filter(({ start }) => start.worker !== worker);
    const armsElsewhere = new Set(elsewhere.map(({ start }) => start.arm));
    const inSteadyArms = countOf(
      failed,
      ({ start: { arm } }) => armsElsewhere.has(arm) && !unsteadyArms.has(arm),
    );
    const isRepeated = failed.length > 1 || elsewhere.length === results.length;
    if (inSteadyArms > 0 && isRepeated) brokenWorkers.add(worker);
  }
  const crashesElsewhere = new Set(others.map(({ start }) => cellKey(start)));
  return crashes.filter(
    ({ start, isWorkerSuspect }) =>
      !isWorkerSuspect || !brokenWorkers.has(start.worker) || crashesElsewhere.has(cellKey(start)),
  );
}
