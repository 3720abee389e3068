/**
 * The Pareto parents: accepted candidates that no other candidate dominates on the public tasks.
 */
import type { Loop } from '../sweep/loop-state.js';
import type { Staircase } from './verdicts.js';

/** Limited because each parent's diff goes into every proposer's prompt. */
const MAX_PARENTS = 4;

export interface Parent {
  name: string;
  /** The public tasks that the parent resolves. */
  resolved: string[];
  /** The blob of the parent's diff against its loop's base commit. */
  diff: string;
}

function descendsFrom(loop: Loop, name: string, ancestor: string): boolean {
  const parent = loop.candidates.get(name)?.generation.parent;
  return parent !== undefined && (parent === ancestor || descendsFrom(loop, parent, ancestor));
}

export function parentsOf(loop: Loop, { steps }: Staircase): Parent[] {
  const isPublic = (task: string) => loop.plan.public.includes(task);
  return [
    ...steps.flatMap(({ candidate, own, verdict }) =>
      candidate && verdict === 'accepted'
        ? {
            name: own.arm,
            resolved: own.resolved.filter(isPublic),
            diff: candidate.proposal.blobs.whole,
          }
        : [],
    ),
    ...loop.seeded.values(),
  ];
}

export function frontierOf(loop: Loop, staircase: Staircase): Parent[] {
  const parents = parentsOf(loop, staircase);
  const dominates = (one: Parent, other: Parent) =>
    other.resolved.every((task) => one.resolved.includes(task)) &&
    (one.resolved.length > other.resolved.length || descendsFrom(loop, one.name, other.name));
  return parents
    .filter((each) => !parents.some((other) => dominates(other, each)))
    .sort((a, b) => b.resolved.length - a.resolved.length)
    .slice(0, MAX_PARENTS);
}
