/** Checks before a subset or a redacted copy is resumed, since it lacks some of what was paid for. */
import { badInput } from '../../../ledgers/errors.js';
import { unique } from '../../../projections/base/collections.js';
import { formatList } from '../../../projections/base/format.js';
import type { SchedulerState } from '../../../projections/schedule/scheduler-state.js';
import { isWithheld, subsetsOf } from '../../../projections/sweep/copies.js';
import type { Experiment } from './experiment.js';

const MAX_NAMED = 8;

const hasRedactedName = (names: Iterable<string>) =>
  [...names].some((name) => /redacted:\d/.test(name));

/**
 * A copy does not name what it left out or renamed, so any task or arm that it lacks may have been
 * paid for. Throws unless `selection` asks for those by name. Returns warnings.
 */
export function checkCopiedLedger(
  experiment: Experiment,
  { sweep, identities }: SchedulerState,
  ledgerPath: string,
  selection: { tasks?: unknown; arms?: unknown },
): string[] {
  const isRedacted = sweep.copies.some(({ redacted }) => redacted);
  const mayLack = {
    tasks: subsetsOf(sweep).length > 0 || (isRedacted && hasRedactedName(sweep.tasks.keys())),
    arms: isRedacted && hasRedactedName(sweep.arms),
  };
  const warnings = (['tasks', 'arms'] as const).flatMap((kind) => {
    const lacking = [...experiment[kind].keys()].filter((name) => !sweep[kind].has(name));
    if (!mayLack[kind] || lacking.length === 0) return [];
    const problem = `${ledgerPath} is a copy with some ${kind} left out or renamed, so running ${formatList(lacking, MAX_NAMED)} may pay for the same runs again`;
    if (selection[kind] !== undefined) return problem;
    throw badInput(
      problem,
      `Take those ${kind} out of the sweep file, resume the source instead, or name the ${kind} to run with --${kind}.`,
    );
  });

  const unchecked = unique(
    [...identities.tasks.values(), ...identities.arms.values()].flatMap((identity) =>
      Object.entries(identity).flatMap(([field, digest]) => (isWithheld(digest) ? field : [])),
    ),
  );
  if (unchecked.length > 0) {
    warnings.push(
      `${ledgerPath} is a redacted copy without the digests of ${formatList(unchecked, MAX_NAMED)}, so a change to those since its runs goes unnoticed`,
    );
  }
  return warnings;
}
