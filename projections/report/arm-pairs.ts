/** Which arms are compared. */
import { formatList } from '../base/format.js';
import { NotInLedgerError } from '../sweep/selection.js';
import type { Sweep } from '../sweep/sweep.js';
import type { ArmOutcomes } from './outcomes.js';
import type { ArmPair } from './significance.js';

export function plannedComparisons(sweep: Sweep, requestedBaseline?: string) {
  const arms = [...sweep.arms];
  if (requestedBaseline !== undefined && !sweep.arms.has(requestedBaseline)) {
    throw new NotInLedgerError(
      `there is no arm "${requestedBaseline}"`,
      `The ledger has ${formatList(arms)}.`,
    );
  }
  const baseline = requestedBaseline ?? sweep.plan.baseline ?? arms[0];
  if (baseline === undefined) return { baseline: null, pairs: [] };
  const pairs =
    (requestedBaseline === undefined ? sweep.plan.comparisons : undefined) ??
    arms.filter((arm) => arm !== baseline).map((arm) => [arm, baseline] as const);
  return { baseline, pairs };
}

export function armPairsOf(
  pairs: readonly (readonly [arm: string, baseline: string])[],
  outcomesOfArm: (arm: string) => ArmOutcomes,
): ArmPair[] {
  return pairs.map(([arm, baseline]) => ({
    baseline,
    arm,
    baselineOutcomes: outcomesOfArm(baseline),
    armOutcomes: outcomesOfArm(arm),
  }));
}
