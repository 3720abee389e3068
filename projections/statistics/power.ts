/** How many tasks it takes to find a difference, and which difference a number of tasks can find. */
import betaQuantile from '@stdlib/stats-base-dists-beta-quantile';
import tQuantile from '@stdlib/stats-base-dists-t-quantile';
import { tasksNeeded } from './paired.js';
import { sum, sumOfSquares } from './summary.js';

const POWER = 0.8;
/** The t distribution with this many degrees of freedom stands in for the normal one. */
const MANY = 1e6;
const STEPS = 1000;

/** What a sweep shows about its tasks. */
export interface TaskSpread {
  tasks: number;
  /** The variance of the difference between the arms, over tasks. */
  variance: number;
  /** How far a typical task moves if an arm wholly breaks it, or wholly solves it. */
  swing: number;
}

/** `pairs` has each task's mean result, between 0 and 1, in the two arms. */
export function spreadOf(pairs: readonly (readonly [number, number])[]): TaskSpread {
  const tasks = pairs.length;
  // A task that passes more often has more to lose, so it weighs more: E[p²] / E[p].
  const swingOf = (both: readonly (readonly [number, number])[]) => {
    const total = sum(both.map(([a, b]) => (a + b) / 2));
    return total > 0 ? sum(both.map(([a, b]) => ((a + b) / 2) ** 2)) / total : 0;
  };
  return {
    tasks,
    variance: tasks > 1 ? sumOfSquares(pairs.map(([a, b]) => a - b)) / (tasks - 1) : 0,
    swing: Math.max(swingOf(pairs), swingOf(pairs.map(([a, b]) => [1 - a, 1 - b]))),
  };
}

/**
 * Returns a function from a true difference to the number of tasks that finds it 80% of the time. It
 * assumes the hardest case, in which the whole difference comes from tasks that break or are solved
 * outright, since a difference that is spread over all tasks is found sooner. The last term allows
 * for the test counting whole tasks.
 */
function taskCounter({ variance, swing }: TaskSpread, alpha: number) {
  const quantiles = tQuantile(1 - alpha / 2, MANY) + tQuantile(POWER, MANY);
  return (difference: number): number => {
    const step = Math.max(swing, difference);
    const movedShare = difference / step;
    const total = variance * (1 - movedShare / 2) + difference * (step - difference);
    return (quantiles / difference) ** 2 * total + 2 / movedShare;
  };
}

/** The smallest true difference that is found 80% of the time, or null if none is. */
export function detectableDifference(spread: TaskSpread, alpha: number): number | null {
  const { tasks, swing } = spread;
  const needed = tasksNeeded(alpha);
  if (tasks < needed) return null;
  // However little noise there is, enough tasks must differ.
  const floor = swing * betaQuantile(POWER, needed, tasks - needed + 1);
  const tasksFor = taskCounter(spread, alpha);
  for (let step = Math.ceil(floor * STEPS); step <= STEPS; step++) {
    if (tasksFor(step / STEPS) <= tasks) return step / STEPS;
  }
  return null;
}

/**
 * How many tasks in all find this difference 80% of the time. The variance of a small sweep is itself
 * uncertain, so its 80% upper bound is used.
 */
export function tasksToDetect(spread: TaskSpread, difference: number, alpha: number): number {
  const { tasks } = spread;
  const differing = Math.min(spread.variance * tasks, tasks - 0.5);
  const variance = Math.max(spread.variance, betaQuantile(POWER, differing + 1, tasks - differing));
  const count = taskCounter({ ...spread, variance }, alpha)(difference);
  return Math.max(Math.ceil(count), tasksNeeded(alpha));
}
