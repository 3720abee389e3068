import { copySweep } from '../sweep/copy-sweep.js';
import { awaitsVerdict } from '../sweep/settled-prefix.js';
import { dependsOnRunner, isRunnerGone, type Observed } from '../sweep/sweep-status.js';
import type { Run, Sweep } from '../sweep/sweep.js';

/**
 * The sweep as it is to be drawn. Once its runner is gone, no run of that runner is in flight or
 * being graded, although the ledger will say so only when the sweep is resumed.
 */
export function withRunsCutOff(sweep: Sweep, observed: Observed): Sweep {
  const { scoring } = sweep;
  const isCutOff = (run: Run) =>
    dependsOnRunner(run) && (!run.end || awaitsVerdict(sweep, run, scoring));
  if (!isRunnerGone(sweep, observed) || ![...sweep.runs.values()].some(isCutOff)) return sweep;
  function changeRun(run: Run): Run {
    if (!isCutOff(run)) return run;
    if (!run.end) return { ...run, end: { status: 'interrupted', reason: 'its runner is gone' } };
    const reason = 'its runner went before grading it; a resume grades it';
    return { ...run, noVerdict: new Map(run.noVerdict).set(scoring, reason) };
  }
  return copySweep(sweep, { changeRun });
}
