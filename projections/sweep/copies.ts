/** What it means for a sweep that its ledger is a subset or a redacted copy of another. */
import { badInput } from '../../ledgers/errors.js';
import type { EventData } from '../../ledgers/events/events.js';
import { formatInteger, formatList, plural } from '../base/format.js';
import type { Run, Sweep } from './sweep.js';

export type Copy = EventData<'ledger.copied'>;
export type Subset = NonNullable<Copy['subset']>;
/** The parts of a run that graders read. */
export type EvidencePart = 'prompt' | 'output' | 'answer' | 'workspace';

/** Stands in a redacted copy for a digest against which a guess of the text could be tested. */
export const WITHHELD = 'withheld:';

export function isWithheld(digest: string): boolean {
  return digest.startsWith(WITHHELD);
}

export function subsetsOf({ copies }: Sweep): Subset[] {
  return copies.flatMap(({ subset }) => subset ?? []);
}

/** A loop builds on its commits, digests and earlier results, which such a copy may have lost. */
export function requireWholeLedger({ copies }: Sweep, name: string): void {
  if (!copies.some(({ subset, redacted }) => subset ?? redacted)) return;
  throw badInput(
    `${name} is a subset or a redacted copy, which a loop cannot build on`,
    'Name its source, or start a new loop.',
  );
}

/** Without this check, such a subset would read as a loop that has proposed nothing. */
export function requireProposals(sweep: Sweep): void {
  if (!subsetsOf(sweep).some(({ withoutProposals }) => withoutProposals)) return;
  throw badInput(
    "this ledger is a subset without its loop's proposals",
    'Read its report, or name its source.',
  );
}

/** A correction round builds on the rounds before it, so their redactions count too. */
export function isRedacted(run: Run | undefined, part?: EvidencePart): boolean {
  if (!run) return false;
  const { redacted } = run.start;
  const isOwn = redacted !== undefined && (part ? redacted.includes(part) : redacted.length > 0);
  return isOwn || isRedacted(run.follows, part);
}

export function describeSubset({ tags, tasks, of, withoutProposals }: Subset): string {
  const how = tags.length > 0 ? `--where ${tags.join(' and ')}` : '--where';
  return (
    `This ledger is a subset, with ${formatInteger(tasks)} of its source's ${plural(of, 'task')}. It was chosen afterwards, with ${how}, ` +
    'and p is not corrected for the others that could have been chosen. The tasks that are left out cannot be rescored here.' +
    (withoutProposals ? " The loop's proposals are left out too." : '')
  );
}

/** Null if none of these runs lost any evidence. */
export function describeRedactedRuns(runs: readonly Run[]): string | null {
  const altered = runs.filter((run) => run.cell && isRedacted(run));
  if (altered.length === 0) return null;
  const parts = (['prompt', 'output', 'answer', 'workspace'] as const).filter((part) =>
    altered.some((run) => isRedacted(run, part)),
  );
  return (
    `Text was redacted from the ${formatList(parts)} of ${plural(altered.length, 'run')}. ` +
    'Such a run can no longer be rescored on what was changed: it keeps its verdict, and is unscored if a new grader reads that part.'
  );
}
