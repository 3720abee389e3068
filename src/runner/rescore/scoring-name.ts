import { badInput } from '../../../ledgers/errors.js';
import { ORIGINAL_SCORING } from '../../../ledgers/events/events.js';
import type { SchedulerState } from '../../../projections/schedule/scheduler-state.js';

/**
 * Chooses the name of the scoring to write: a scoring that was started with the same `key`, or else
 * a new one.
 */
export function scoringName(
  { sweep, rescores }: SchedulerState,
  key: string,
  wanted: string | undefined,
): string {
  if (wanted !== undefined) {
    if (
      !sweep.scorings.has(wanted) ||
      (wanted !== ORIGINAL_SCORING && rescores.get(wanted)?.key === key)
    ) {
      return wanted;
    }
    throw badInput(
      `there is already a scoring "${wanted}", made with other graders or flags, and a scoring never changes`,
      'Choose another name with --as.',
    );
  }
  const resumable = [...sweep.activity.unfinishedRescores.keys()].findLast(
    (name) => rescores.get(name)?.key === key,
  );
  let number = 1;
  while (sweep.scorings.has(`rescore-${number}`)) number++;
  return resumable ?? `rescore-${number}`;
}
