/**
 * A person's corrections to the record. The fold only lists them, so that the recorded sweep stays
 * whole and any of them can be undone. `applyAmendments` gives them their effect.
 */
import type { Entry } from '../../ledgers/events/events.js';
import { cellName, type Amendment, type Sweep } from './sweep.js';

export type { Amendment };
export type Change = Pick<Amendment, 'action' | 'target'>;

export function isSameChange(a: Change, b: Change): boolean {
  return a.action === b.action && a.target === b.target;
}

export function givesVerdict({ action }: Pick<Change, 'action'>): boolean {
  return action === 'pass' || action === 'fail';
}

export function foldAmended(sweep: Sweep, { seq, ts, data }: Entry<'sweep.amended'>): void {
  const { changes, reason, undo } = data;
  const kept = sweep.amendments.filter((old) => !changes.some((each) => isSameChange(old, each)));
  const made = (undo ? [] : changes).map(({ action, target }): Amendment => {
    const run = givesVerdict({ action }) ? sweep.runs.get(target) : undefined;
    return { action, target, cell: run ? cellName(run.start) : null, reason, seq, at: ts };
  });
  sweep.amendments = [...kept, ...made];
}

/** The amendments in force, oldest first. Of two verdicts on one run, only the later is. */
export function amendmentsOf({ amendments }: Sweep): Amendment[] {
  const latest = new Map(amendments.filter(givesVerdict).map((each) => [each.target, each]));
  return amendments.filter((each) => !givesVerdict(each) || latest.get(each.target) === each);
}

/** The recorded sweep as it would be had nobody amended it. */
export function withoutAmendments(sweep: Sweep): Sweep {
  return { ...sweep, amendments: [] };
}

/** The amendment that excludes this task or this arm, if there is one. */
export function exclusionOf(
  { amendments }: Sweep,
  { task, arm }: { task?: string; arm?: string },
): Amendment | undefined {
  return amendments.find(
    ({ action, target }) =>
      (action === 'exclude-task' && target === task) ||
      (action === 'exclude-arm' && target === arm),
  );
}

/** The amendment that passes or fails a run of this cell, if there is one. */
export function givenVerdictOf(
  { amendments, runs }: Sweep,
  { task, arm, seed }: { task: string; arm: string; seed: number },
): Amendment | undefined {
  return amendments.findLast((each) => {
    const cell = givesVerdict(each) ? runs.get(each.target)?.cell : null;
    return cell?.task === task && cell.arm === arm && cell.seed === seed;
  });
}

export function describeChange({
  action,
  target,
  cell,
}: Change & { cell?: string | null }): string {
  if (action === 'exclude-task') return `task ${target} is excluded`;
  if (action === 'exclude-arm') return `arm ${target} is excluded`;
  return `${cell ?? `run ${target}`} counts as a ${action === 'pass' ? 'pass' : 'failure'}`;
}

export function describeAmendment(amendment: Amendment): string {
  return `${describeChange(amendment)}: ${amendment.reason}`;
}
