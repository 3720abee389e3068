/** The names under which another ledger's tasks and arms are stored. */
import { badInput } from '../../../ledgers/errors.js';
import { sha256 } from '../../../ledgers/events/line.js';
import { shellQuote } from '../../../ledgers/shell-quote.js';
import { getOrSet } from '../../../projections/base/collections.js';
import { formatList } from '../../../projections/base/format.js';
import type { ImportOptions } from '../importing/import-plan.js';
import type { Origins } from './origins.js';
import type { OtherLedger } from './read.js';

const schemeOf = (content: string) => content.slice(0, content.indexOf(':'));

/** A task whose content differs from the stored task of that name gets the name NAME@DIGEST. */
export function taskNames(other: OtherLedger, stored: Origins): Map<string, string> {
  const names = [...other.sweep.tasks.keys()].map((task) => {
    const content = other.origins.tasks.get(task);
    if (content === undefined) return [task, task] as const;
    const first = getOrSet(stored.tasks, task, () => content);
    const hasOtherContent = first !== content && schemeOf(first) === schemeOf(content);
    return [task, hasOtherContent ? `${task}@${sha256(content).slice(0, 8)}` : task] as const;
  });
  return new Map(names);
}

/**
 * Refuses an arm that is set up differently from the stored arm of that name, because the two would
 * be averaged. Naming the arm with --arm or --rename-arm skips the check.
 */
export function armNames(
  other: OtherLedger,
  stored: Origins,
  { arm: onlyArm, renameArm = {} }: ImportOptions,
): Map<string, string> {
  const { sweep, source } = other;
  if (onlyArm !== undefined && sweep.arms.size > 1) {
    throw badInput(
      `${source.name}: --arm names one arm, but this has ${formatList([...sweep.arms])}`,
      'Rename each with --rename-arm OLD=NEW.',
    );
  }
  const renames = new Map(Object.entries(renameArm));
  const names = [...sweep.arms].map((arm) => {
    const [name, digest] = [onlyArm ?? renames.get(arm), other.origins.arms.get(arm)];
    const first = digest && getOrSet(stored.arms, name ?? arm, () => digest);
    if (first !== digest && name === undefined) {
      throw badInput(
        `${source.name}: arm ${arm} was set up otherwise than the stored arm of that name`,
        `Compare the two with --rename-arm ${shellQuote([`${arm}=NEW`])}, or count them as one with --rename-arm ${shellQuote([`${arm}=${arm}`])}.`,
      );
    }
    return [arm, name ?? arm] as const;
  });
  return new Map(names);
}
