/**
 * Chooses the tasks that a report compares while a sweep is unfinished, or after it was stopped
 * early as decided.
 */
import { countOf } from '../base/collections.js';
import type { TaskFilter } from '../sweep/selection.js';
import { tasksAfterPilot, type SettledPrefixLookup } from '../sweep/settled-prefix.js';
import { cellName, type StoppingDecision, type Sweep } from '../sweep/sweep.js';
import type { ArmOutcomes } from './outcomes.js';
import type { ArmPair } from './significance.js';

export type DecidedComparison = StoppingDecision['comparisons'][number];

export function restrictToTasks(outcomes: ArmOutcomes, tasks: readonly string[]): ArmOutcomes {
  const kept = new Set(tasks);
  return new Map([...outcomes].filter(([task]) => kept.has(task)));
}

export function stoppingDecisionFor(
  { decided }: Pick<Sweep, 'decided'>,
  { arm, baseline }: Pick<ArmPair, 'arm' | 'baseline'>,
) {
  return decided?.comparisons.find((each) =>
    [arm, baseline].every((name) => name === each.arm || name === each.baseline),
  );
}

/**
 * Restricts a comparison to the settled prefix of the task order. A decided sweep uses only the
 * tasks that decided it, even if more runs finished afterwards.
 */
export function restrictToSettledTasks(
  sweep: Sweep,
  armPair: ArmPair,
  settledPrefix: SettledPrefixLookup,
  decided: DecidedComparison | undefined,
  includes: TaskFilter,
): ArmPair {
  const { tasks, next } = settledPrefix(armPair.baseline, armPair.arm);
  const hasStopped = decided ?? (sweep.decided && !sweep.decided.retired);
  const usedTasks = tasks.slice(0, decided?.settled).filter(includes);
  return {
    ...armPair,
    baselineOutcomes: restrictToTasks(armPair.baselineOutcomes, usedTasks),
    armOutcomes: restrictToTasks(armPair.armOutcomes, usedTasks),
    anytime: {
      settled: usedTasks.length,
      of: countOf(sweep.order, includes) + tasksAfterPilot(sweep),
      waitingFor: next && !hasStopped ? cellName(next) : null,
    },
  };
}
