/** The data of `ledger.copied`. Like all event schemas, this may only become more permissive. */
import * as z from 'zod/mini';
import { count, maybeFlag, name, sha256 } from './fields.js';

const names = z.array(name);

const subset = z.object({
  /** The tags that `--where` asked for. Those that it ruled out would name what is left out. */
  tags: names,
  /** How many tasks and runs were kept, and how many tasks the source had. */
  tasks: count,
  runs: count,
  of: count,
  /** What the source's report concluded on all its tasks, and the codes of that report's notes. */
  conclusions: z.array(z.object({ arm: name, baseline: name, conclusion: name })),
  cautions: names,
  /** Whether the source got anytime-valid tests, for being unfinished or stopped early. */
  underWay: z.boolean(),
  /** Set if a loop's proposals were left out, because they were made from the other tasks. */
  withoutProposals: maybeFlag,
});

/** How many texts were removed, and how many of the cells' runs lost a part of their evidence. */
const redacted = z.object({ texts: count, runs: count });

/** `head` and `entries` are the source's. */
export const copy = z.object({
  head: sha256,
  entries: count,
  subset: z.optional(subset),
  redacted: z.optional(redacted),
});

/**
 * On a plan or an import in a subset: the arms that had verdicts in the source by then. Those
 * verdicts may be of tasks that are left out.
 */
export const scoredArms = z.optional(z.object({ all: names, own: names }));
