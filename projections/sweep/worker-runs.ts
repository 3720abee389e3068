/** Counts the runs and spend of each fleet worker. */
import { compareText, countOf, groupBy, unique } from '../base/collections.js';
import { sumKnown } from '../statistics/summary.js';
import { agentSpend } from './spend.js';
import type { Sweep } from './sweep.js';

export interface WorkerRuns {
  worker: string;
  runs: number;
  inFlight: number;
  /** Runs during which the worker was stopped or lost its lease. */
  interrupted: number;
  /** The known cost of the agents that the worker ran. */
  usd: number | null;
  /** Present while the worker is set aside from some work. */
  setAside?: { work: string; reason: string }[];
}

export function workerRunsOf({ runs, setAside }: Sweep): WorkerRuns[] {
  const runsByWorker = groupBy(runs.values(), ({ start }) => start.worker ?? '');
  const setAsideByWorker = groupBy(setAside.values(), ({ worker }) => worker);
  const workers = unique([...runsByWorker.keys(), ...setAsideByWorker.keys()]).filter(Boolean);
  return workers.sort(compareText).map((worker) => {
    const workerRuns = runsByWorker.get(worker) ?? [];
    const reasons = setAsideByWorker.get(worker)?.map(({ work, reason }) => ({ work, reason }));
    return {
      worker,
      runs: workerRuns.length,
      inFlight: countOf(workerRuns, ({ end }) => !end),
      interrupted: countOf(workerRuns, ({ end }) => end?.status === 'interrupted'),
      usd: sumKnown(workerRuns.map((run) => agentSpend(run).usd)),
      ...(reasons && { setAside: reasons }),
    };
  });
}
