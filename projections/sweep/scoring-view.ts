/**
 * A sweep as seen under one scoring, with any measurements that the scoring took again in place of
 * the recorded ones, and with its amendments applied.
 */
import { SmallMap } from '../base/small-map.js';
import { applyAmendments } from './apply-amendments.js';
import { copySweep } from './copy-sweep.js';
import { resolveScoring, type ScoringOptions } from './selection.js';
import { AGENT_CHARGE, isFinal, type Run, type Sweep } from './sweep.js';

/**
 * A copy of the run with this scoring's measurements, or the run itself if the scoring did not
 * remeasure it.
 */
export function runUnderScoring(run: Run, scoring: string): Run {
  const remeasurement = run.remeasured?.get(scoring);
  if (!remeasurement || !run.end) return run;
  const charge = {
    phase: undefined,
    reservedUsd: null,
    ...run.charges.get(AGENT_CHARGE),
    receipt: remeasurement.receipt,
  };
  return {
    ...run,
    start: { ...run.start, agent: { ...run.start.agent, stream: remeasurement.stream } },
    end: { ...run.end, ...remeasurement.end },
    charges: SmallMap.from(run.charges).set(AGENT_CHARGE, charge),
    wasFinal: isFinal(run.end.status),
  };
}

/**
 * Resolves the requested scoring, and returns the sweep as seen under it. The recorded sweep is not
 * changed.
 */
export function sweepUnderScoring(
  recordedSweep: Sweep,
  options: ScoringOptions,
): { sweep: Sweep; scoring: string } {
  const scoring = resolveScoring(recordedSweep, options);
  const decided = recordedSweep.unfinishedWhenRescored.get(scoring);
  const baseSweep = decided === undefined ? recordedSweep : { ...recordedSweep, decided };
  const measured = baseSweep.remeasuredScorings.has(scoring)
    ? copySweep(baseSweep, { changeRun: (run) => runUnderScoring(run, scoring) })
    : baseSweep;
  return { sweep: applyAmendments(measured), scoring };
}
