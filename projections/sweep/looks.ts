/** Which of its planned looks a sweep has reached. */
import type { LookRule } from '../../ledgers/events/stopping-fields.js';
import { isSettled, tasksAfterPilot } from './settled-prefix.js';
import type { Sweep } from './sweep.js';

export type { LookRule };

export function plannedSeedsOf({ afterSeeds }: LookRule): number {
  return afterSeeds.at(-1)?.seeds ?? 0;
}

/** The latest look that so many seeds allow, or undefined before the first. */
export function lookAfter({ afterSeeds }: LookRule, seeds: number) {
  return afterSeeds.findLast((look) => look.seeds <= seeds);
}

/**
 * How many seeds, from the first, are settled on every task of the arm. The runs that finish first
 * are a biased sample, so a seed counts only once it is complete.
 */
export function completeSeedsOf(sweep: Sweep, arm: string, scoring: string): number {
  const cellOf = (task: string, seed: number) => sweep.cells.get({ task, arm, seed });
  const tasks = [...sweep.order].filter((task) => cellOf(task, 0));
  if (tasks.length === 0 || tasksAfterPilot(sweep) > 0) return 0;
  const isComplete = (seed: number) =>
    tasks.every((task) => {
      const cell = cellOf(task, seed);
      return cell && isSettled(sweep, cell, scoring);
    });
  let seeds = 0;
  while (isComplete(seeds)) seeds++;
  return seeds;
}

/** Whether a sweep that stopped for this reason has nothing left that its runner was asked to do. */
export function isPlannedStop(reason: string | undefined): boolean {
  return reason === 'finished' || isEarlyStop(reason);
}

/** Whether the stopping rule ended the sweep. */
export function isEarlyStop(reason: string | undefined): boolean {
  return reason === 'decided' || reason === 'futility';
}
