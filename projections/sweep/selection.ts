/**
 * Options that select the tasks and the scoring of a projection. A tag is `name` or `key=value`.
 */
import { ReplayError } from '../../ledgers/errors.js';
import { compareText, unique } from '../base/collections.js';
import { formatList } from '../base/format.js';
import type { Sweep } from './sweep.js';

export interface SelectionOptions {
  /** Keep the tasks that meet every condition: `tag`, `key=value`, `!tag` or `key!=value`. */
  where?: readonly string[];
}

export interface GroupingOptions {
  /** Also give figures for each value of this key; `tag` groups by every tag. */
  by?: string;
}

export interface ScoringOptions {
  /** Defaults to the newest finished scoring. */
  scoring?: string;
}

export type TaskFilter = (task: string) => boolean;

/**
 * The ledger does not have the requested arm, tag or scoring. A ledger that is still growing may
 * get it later.
 */
export class NotInLedgerError extends ReplayError {
  constructor(message: string, hint: string) {
    super('bad-input', message, hint);
  }
}

export function resolveScoring(sweep: Sweep, { scoring = sweep.scoring }: ScoringOptions): string {
  if (sweep.scorings.has(scoring)) return scoring;
  throw new NotInLedgerError(
    `there is no scoring "${scoring}"`,
    `The ledger has ${formatList([...sweep.scorings])}.`,
  );
}

/** Checks the arm that an option names, if it names one. */
export function requireArm(arms: ReadonlySet<string>, arm: string | undefined): void {
  if (arm === undefined || arms.has(arm)) return;
  throw new NotInLedgerError(
    `there is no arm "${arm}"`,
    `The ledger has ${formatList([...arms])}.`,
  );
}

function allTags(sweep: Sweep): string[] {
  return unique([...sweep.tasks.values()].flatMap(({ tags }) => [...tags])).sort(compareText);
}

function unknownTagError(sweep: Sweep, tag: string): Error {
  const tags = allTags(sweep);
  return new NotInLedgerError(
    `no task has the tag "${tag}"`,
    tags.length > 0
      ? `The tags are ${formatList(tags)}.`
      : [...sweep.runs.values()].some(({ start }) => start.runner)
        ? 'This ledger has no tags. Give tasks a `tags` list in the sweep file.'
        : 'This ledger has no tags. Import with --tag COLUMN, or give results a "tags" list.',
  );
}

function hasTag(sweep: Sweep, tag: string): TaskFilter {
  return (task) => sweep.tasks.get(task)?.tags.has(tag) ?? false;
}

export function taskFilter(sweep: Sweep, { where = [] }: SelectionOptions): TaskFilter {
  if (where.length === 0) return () => true;
  const knownTags = new Set(allTags(sweep));
  const conditions = where.map((condition): TaskFilter => {
    if (knownTags.has(condition)) return hasTag(sweep, condition);
    const tag = condition.startsWith('!') ? condition.slice(1) : condition.replace('!=', '=');
    // Otherwise a misspelt tag would silently select nothing, or everything.
    if (!knownTags.has(tag)) throw unknownTagError(sweep, tag);
    return (task) => !hasTag(sweep, tag)(task);
  });
  const isSelected: TaskFilter = (task) => conditions.every((meets) => meets(task));
  if (![...sweep.tasks.keys()].some(isSelected)) {
    throw new NotInLedgerError(
      `no task meets ${where.join(' and ')}`,
      'A task must meet every --where.',
    );
  }
  return isSelected;
}

/**
 * Groups the selected tasks by tag, in order of name. Tasks with no matching tag form a final
 * group.
 */
export function taskGroups(sweep: Sweep, by: string, isSelected: TaskFilter) {
  const knownTags = allTags(sweep);
  let tags = knownTags.filter((tag) => tag === by || tag.startsWith(`${by}=`));
  if (tags.length === 0 && (by === 'tag' || by === 'tags')) tags = knownTags;
  if (tags.length === 0) throw unknownTagError(sweep, by);

  const filters = tags.map((tag) => ({ group: tag, has: hasTag(sweep, tag) }));
  const rest = { group: `no ${by}`, has: (task: string) => !filters.some(({ has }) => has(task)) };
  const tasks = [...sweep.tasks.keys()].filter(isSelected);
  return [...filters, rest].flatMap(({ group, has }) => {
    const members = new Set(tasks.filter(has));
    const includes: TaskFilter = (task) => members.has(task);
    return members.size > 0 ? [{ group, includes }] : [];
  });
}
