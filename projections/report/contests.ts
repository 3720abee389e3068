/** Which arms are compared. */
import { NotInLedgerError } from '../selection.js';
import type { Sweep } from '../sweep.js';
import { formatList } from '../words.js';
import type { ArmPair } from './judge.js';
import type { ArmOutcomes } from './outcomes.js';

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
