/**
 * A sweep as seen under one scoring, with any measurements that the scoring took again in place of
 * the recorded ones.
 */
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
    charges: new Map(run.charges).set(AGENT_CHARGE, charge),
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
  if (!baseSweep.remeasuredScorings.has(scoring)) return { sweep: baseSweep, scoring };
  const runs = new Map(
    [...baseSweep.runs].map(([id, run]) => [id, { ...runUnderScoring(run, scoring) }]),
  );
  const copyOf = (run: Run | null | undefined) => runs.get(run?.id ?? '');
  const cells = new Map(
    [...baseSweep.cells.values()].map((cell) => [cell, { ...cell, run: copyOf(cell.run) ?? null }]),
  );
  for (const run of runs.values()) {
    run.cell &&= cells.get(run.cell) ?? run.cell;
    run.follows = copyOf(run.follows);
  }
  const byKey = [...baseSweep.cells].map(([key, cell]) => [key, cells.get(cell) ?? cell] as const);
  return { sweep: { ...baseSweep, runs, cells: new Map(byKey) }, scoring };
}
