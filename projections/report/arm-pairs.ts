/** The family of comparisons that share the 5% level. */
import { uniqBy } from 'es-toolkit';
import { withoutAmendments } from '../sweep/amendments.js';
import { comparisonKey, plannedComparisons, type ArmNames } from '../sweep/comparisons.js';
import type { Sweep } from '../sweep/sweep.js';
import type { ArmOutcomes } from './outcomes.js';
import type { ArmPair } from './significance.js';

/**
 * The comparisons that are not among `pairs`, and that stay in the correction because someone may
 * have seen their results before dropping them: by editing the sweep file, by excluding an arm, or by
 * choosing another baseline.
 */
export function droppedComparisons(
  recordedSweep: Sweep,
  pairs: readonly ArmNames[],
  requestedBaseline?: string,
): ArmNames[] {
  // The improvement loop adds and drops arms by rule, and has a correction of its own.
  if (recordedSweep.loop) return [];
  const sweep = withoutAmendments(recordedSweep);
  const everPlanned = [
    ...sweep.earlier.comparisons.values(),
    ...plannedComparisons(sweep, requestedBaseline).pairs,
    ...(sweep.plan.baseline || sweep.plan.comparisons ? plannedComparisons(sweep).pairs : []),
  ];
  const shown = new Set(pairs.map(comparisonKey));
  return uniqBy(everPlanned, comparisonKey).filter((pair) => !shown.has(comparisonKey(pair)));
}

export function armPairsOf(
  pairs: readonly ArmNames[],
  outcomesOfArm: (arm: string) => ArmOutcomes,
): ArmPair[] {
  return pairs.map(([arm, baseline]) => ({
    baseline,
    arm,
    baselineOutcomes: outcomesOfArm(baseline),
    armOutcomes: outcomesOfArm(arm),
  }));
}
