/** Counts the runs and spend of each fleet worker. */
import { compareText, countOf, groupBy } from '../base/collections.js';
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
}

export function workerRunsOf({ runs }: Sweep): WorkerRuns[] {
  return [...groupBy(runs.values(), ({ start }) => start.worker)]
    .flatMap(([worker, workerRuns]) =>
      worker
        ? {
            worker,
            runs: workerRuns.length,
            inFlight: countOf(workerRuns, ({ end }) => !end),
            interrupted: countOf(workerRuns, ({ end }) => end?.status === 'interrupted'),
            usd: sumKnown(workerRuns.map((run) => agentSpend(run).usd)),
          }
        : [],
    )
    .sort((a, b) => compareText(a.worker, b.worker));
}
