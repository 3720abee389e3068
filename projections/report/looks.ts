/** Restricts a comparison to the results that one of the sweep's planned looks may use. */
import { lookAfter, plannedSeedsOf, type LookRule } from '../sweep/looks.js';
import type { ArmOutcomes } from './outcomes.js';
import type { ArmPair } from './significance.js';
import type { Look } from './types.js';

export function restrictToSeeds(outcomes: ArmOutcomes, seeds: number): ArmOutcomes {
  const kept = [...outcomes].map(
    ([task, cells]) => [task, cells.filter(({ seed }) => seed < seeds)] as const,
  );
  return new Map(kept.filter(([, cells]) => cells.length > 0));
}

/** The comparison at the latest look that `completeSeeds` allow. With too few, that is `eachTask`. */
export function restrictToLook(armPair: ArmPair, rule: LookRule, completeSeeds: number): ArmPair {
  const { seeds, level } = lookAfter(rule, completeSeeds) ?? {
    seeds: rule.afterSeeds[0]?.seeds ?? 0,
    level: rule.eachTask.level,
  };
  return {
    ...armPair,
    baselineOutcomes: restrictToSeeds(armPair.baselineOutcomes, seeds),
    armOutcomes: restrictToSeeds(armPair.armOutcomes, seeds),
    look: { seeds, of: plannedSeedsOf(rule), level },
  };
}

/** Whether a comparison uses only some of the tasks or seeds that are planned. */
export function isEarlyLook(comparison: {
  anytime?: object | null;
  look?: Pick<Look, 'seeds' | 'of'>;
}): boolean {
  const { anytime, look } = comparison;
  return Boolean(anytime) || (look !== undefined && look.seeds < look.of);
}
