/** Warnings about a sweep that has too few tasks to stop early, or little of its 5% level left. */
import { maxBy } from 'es-toolkit';
import { formatInteger, formatList, formatPValue, plural } from '../base/format.js';
import { formatUnsignedPoints } from '../report/stopping-decision.js';
import { anytimeInterval } from '../statistics/betting.js';
import { levelIfExtended, MANY_TASKS } from '../statistics/look-levels.js';
import { ALPHA, concludedEstimate, tasksNeeded } from '../statistics/paired.js';
import { applyAmendments } from '../sweep/apply-amendments.js';
import { plannedComparisons } from '../sweep/comparisons.js';
import { plannedSeedsOf, type LookRule } from '../sweep/looks.js';
import { tasksAfterPilot } from '../sweep/settled-prefix.js';
import type { Sweep } from '../sweep/sweep.js';
import type { SchedulerState } from './scheduler-state.js';

const MAX_NAMED = 5;

/** What the early looks can find: a warning if that is little, and their narrowest interval. */
function reachOfLooks(looks: LookRule | null, tasks: number, family: number) {
  const ties = Array<number>(tasks).fill(0);
  const seedLook = maxBy(looks?.afterSeeds.slice(0, -1) ?? [], ({ level }) => level);
  if (seedLook) {
    const alpha = seedLook.level / family;
    const needed = tasksNeeded(alpha);
    return {
      narrowest: concludedEstimate(ties, 0, alpha).interval?.[1] ?? 1,
      warning:
        tasks < needed &&
        `with ${plural(tasks, 'task')}, no look before the last can name a winner, since that takes ${needed} tasks that differ`,
    };
  }
  const worthwhile = Math.round(
    (MANY_TASKS * Math.log((2 * family) / ALPHA)) / Math.log(2 / ALPHA),
  );
  const cause =
    looks?.afterSeeds[0]?.seeds === 1
      ? 'With several seeds, a sweep looks after each seed, which pays from about 20 tasks'
      : 'A sweep that is under way keeps its order, task by task';
  return {
    narrowest: anytimeInterval(ties, (looks?.eachTask.level ?? ALPHA) / family)[1],
    warning:
      tasks < worthwhile &&
      `with ${plural(tasks, 'task')}, stopping early is unlikely to pay: below about ${worthwhile}, only a very large difference is decided before the end. ${cause}`,
  };
}

/** What the looks cover, if the sweep file has more. A pilot takes no look at its seeds. */
function partOfFile(sweep: Sweep, tasks: number, seeds: number): string | null {
  const { design } = sweep.plan;
  if (!design) return null;
  if (tasks < design.tasks.length) {
    return `${formatInteger(tasks)} of the file's ${plural(design.tasks.length, 'task')}`;
  }
  return seeds < design.seeds && tasksAfterPilot(sweep) === 0
    ? `${formatInteger(seeds)} of the file's ${plural(design.seeds, 'seed')}`
    : null;
}

export function earlyStoppingWarnings(sweep: Sweep, margin: number | undefined): string[] {
  const { looks, order } = sweep;
  const tasks = order.size + tasksAfterPilot(sweep);
  const { narrowest, warning } = reachOfLooks(looks, tasks, plannedComparisons(sweep).pairs.length);
  const part = looks && partOfFile(sweep, tasks, plannedSeedsOf(looks));
  return [
    warning,
    margin !== undefined &&
      margin < narrowest &&
      `--margin ${margin} cannot be reached: even arms that agree on all ${plural(tasks, 'task')} would lie only within ${formatUnsignedPoints(narrowest)} points`,
    looks !== null &&
      part !== null &&
      tasks >= tasksNeeded(ALPHA) &&
      `the looks are planned for ${part}. If you run the rest later, a winner may need p below ${formatPValue(levelIfExtended(looks))}; to try a few tasks first, use --pilot`,
  ].filter((each) => each !== false);
}

/** For a plan that gives a sweep other looks than it had. */
export function extensionWarnings(before: LookRule | null, after: LookRule | undefined): string[] {
  const [was, now] = [before?.afterSeeds.at(-1)?.level, after?.afterSeeds.at(-1)?.level];
  return was !== undefined && now !== undefined && now < was / 2
    ? [
        `the sweep's earlier looks used most of its 5% chance of a false winner, so with the added tasks or seeds the last look needs p below ${now}, and not ${was}`,
      ]
    : [];
}

/** A look waits for every task, so seeds that some tasks never get would be paid for and not used. */
export function leftOutWarnings({ plan, sweep }: SchedulerState): string[] {
  if (!plan || !sweep.looks || tasksAfterPilot(sweep) > 0) return [];
  const { order, arms } = applyAmendments(sweep);
  const has = (task: string, arm: string, seed: number) => sweep.cells.has({ task, arm, seed });
  const short = [...order].filter((task) =>
    plan.arms.some(
      ({ name }) => arms.has(name) && has(task, name, 0) && !has(task, name, plan.seeds - 1),
    ),
  );
  if (short.length === 0) return [];
  const verbs = short.length > 1 ? 'have fewer seeds, and are' : 'has fewer seeds, and is';
  return [
    `${formatList(short, MAX_NAMED)} ${verbs} not among this command's tasks. A sweep with looks compares only the seeds that every task has, so run every task, or use \`replay amend --exclude-task\``,
  ];
}
