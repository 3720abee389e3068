/**
 * The events of the improvement loop. Like all event schemas, these may only become more
 * permissive.
 */
import * as z from 'zod/mini';
import {
  agent,
  count,
  identity,
  maybeAmount,
  maybeCount,
  maybeFlag,
  maybeName,
  maybeNames,
  maybeText,
  name,
  positive,
  sha256,
} from './fields.js';

const names = z.array(name);
const texts = z.array(z.string());

/**
 * `of` is the measure to compare. It defaults to the first of `usd`, `tokens` and `time` that the
 * parent reports.
 */
const costGuard = z.nullable(z.object({ ratio: z.number(), of: maybeName }));

const seat = z.object({
  name,
  route: name,
  agent,
  identity,
  merge: maybeFlag,
  /** The environment variables that were withheld from the seat's agent. */
  stripped: maybeNames,
  usdPerShot: maybeAmount,
});

/** `stage` names the check that found the problem. */
const problem = z.object({ stage: name, reason: name });

const predicate = z.object({
  kind: name,
  description: name,
  pattern: maybeText,
  files: z.optional(texts),
  script: maybeText,
});

const proposal = z.object({
  commit: name,
  /** A digest of the proposal's effect, excluding its description of itself. */
  key: name,
  files: texts,
  violations: texts,
  predicate: z.optional(predicate),
  /** The identity of the arm that the proposal produces. */
  identity,
  /**
   * `commit` is the commit as input for git fast-import, `diff` is the diff from its parent, and
   * `whole` is the diff from the base.
   */
  blobs: z.object({ commit: sha256, diff: sha256, whole: sha256 }),
});

export const loopEventSchemas = {
  /**
   * The first such event fixes `base`, `seeds` and the public/private split. Later ones may change
   * the other fields.
   */
  'loop.planned': z.object({
    base: z.object({ ref: name, commit: name }),
    splitSeed: count,
    public: names,
    private: names,
    seeds: positive,
    generations: count,
    shots: positive,
    space: names,
    seats: z.array(seat),
    analyst: z.optional(seat),
    smoke: z.object({ task: maybeName, mustPass: maybeFlag }),
    costGuard,
    digests: z.record(z.string(), z.string()),
  }),
  /** An accepted candidate of an earlier ledger, with the public tasks that it resolved. */
  'frontier.seeded': z.object({
    name,
    head: sha256,
    commit: name,
    diff: sha256,
    resolved: names,
    /**
     * `seen` has digests of the tasks that were used to select the candidate, and `shown` of the
     * tasks that its proposers were shown.
     */
    seen: z.array(sha256),
    shown: z.array(sha256),
  }),
  /** `evidence` is the evidence pack, a layer that is given to the generation's proposers. */
  'generation.opened': z.object({
    generation: positive,
    parent: name,
    frontier: names,
    seats: names,
    smoke: z.object({ task: name, mustPass: maybeFlag }),
    costGuard,
    evidence: sha256,
  }),
  /**
   * The result of one of a seat's shots. The `proposal` of the seat's last shot, if any, becomes
   * the seat's candidate.
   */
  'shot.checked': z.object({
    generation: positive,
    seat: name,
    isLast: z.boolean(),
    proposal: z.optional(proposal),
    problems: z.array(problem),
  }),
  /** The result of evaluating a candidate's predicate on the runs of the arms in `on`. */
  'activation.checked': z.object({
    arm: name,
    on: names,
    runs: maybeCount,
    fired: z.nullable(z.boolean()),
    evidence: texts,
    warnings: texts,
  }),
  /**
   * A candidate that is not `killed` goes on to be measured. A later event of this type may still
   * kill it.
   */
  'candidate.screened': z.object({ arm: name, killed: z.optional(problem) }),
  /** The run failed through its candidate's own fault, so the cell is not retried. */
  'cell.abandoned': z.object({ reason: name }),
  'holdout.opened': z.object({ arm: name, tasks: names, seeds: positive }),
};
