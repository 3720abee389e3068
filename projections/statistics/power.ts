/** How many tasks it takes to find a difference, and which difference a number of tasks can find. */
import betaQuantile from '@stdlib/stats-base-dists-beta-quantile';
import tQuantile from '@stdlib/stats-base-dists-t-quantile';
import { tasksNeeded } from './paired.js';
import { differenceOf, type Samples } from './paired-test.js';
import { mean, sum, sumOfSquares } from './summary.js';

const POWER = 0.8;
/** The t distribution with this many degrees of freedom stands in for the normal one. */
const MANY = 1e6;
const STEPS = 1000;

/**
 * The variance of one task's result from run to run, for a sweep that has not measured it. Models
 * on Terminal-Bench come to about this.
 */
const ASSUMED_NOISE = 0.1;

/** What a sweep shows about its tasks. */
export interface TaskSpread {
  tasks: number;
  /** The variance of the difference between the arms, over tasks. */
  variance: number;
  /** How far a typical task moves if an arm wholly breaks it, or wholly solves it. */
  swing: number;
}

function varianceOf(values: readonly number[]): number {
  return values.length > 1 ? sumOfSquares(values) / (values.length - 1) : 0;
}

/** `samples` has each task's results, between 0 and 1, in the two arms. */
export function spreadOf(samples: readonly Samples[]): TaskSpread {
  const pairs = samples.map(({ arm, baseline }) => [mean(arm), mean(baseline)] as const);
  const gap = mean(pairs.map(([a, b]) => a - b));
  // A task that passes more often has more to lose, so it weighs more: E[p²] / E[p]. Averaging two
  // arms that differ takes (gap / 2)² from E[p²], so that is added back.
  const swingOf = (both: readonly (readonly [number, number])[]) => {
    const total = sum(both.map(([a, b]) => (a + b) / 2));
    return total > 0 ? sum(both.map(([a, b]) => ((a + b) / 2) ** 2 + (gap / 2) ** 2)) / total : 0;
  };
  return {
    tasks: pairs.length,
    variance: varianceOf(pairs.map(([a, b]) => a - b)),
    swing: Math.max(swingOf(pairs), swingOf(pairs.map(([a, b]) => [1 - a, 1 - b]))),
  };
}

/** The variance of a difference that comes wholly from tasks which move by `swing`. */
function varianceOfWholeTasks(difference: number, swing: number): number {
  return difference * Math.max(0, swing - difference);
}

/** The spread of typical tasks that pass half of the time, each run with this many seeds. */
export function assumedSpread(seeds: number): TaskSpread {
  return {
    tasks: 0,
    variance: (2 * ASSUMED_NOISE) / seeds,
    swing: 1 - 2 * ASSUMED_NOISE + ASSUMED_NOISE / seeds,
  };
}

/**
 * The spread to expect of further tasks, each run with `seeds` seeds. A few tasks can agree by luck,
 * so the share of runs on which the arms disagree is taken at its 80% upper bound.
 */
export function expectedSpread(samples: readonly Samples[], seeds: number): TaskSpread {
  const observed = spreadOf(samples);
  const overArms = (read: (results: readonly number[]) => number) =>
    mean(samples.map(({ arm, baseline }) => read(arm) + read(baseline)));
  const noise = overArms(varianceOf);
  const noiseInObserved = overArms((results) => varianceOf(results) / results.length);
  // The count of tasks adds the variance of the difference that it looks for, so the variance of
  // the difference that was seen must not be counted as well.
  const seen = Math.abs(mean(samples.map(differenceOf)));
  const explained = noiseInObserved + varianceOfWholeTasks(seen, observed.swing);
  const betweenTasks = Math.max(0, observed.variance - explained);

  const runs = sum(samples.map(({ arm, baseline }) => Math.min(arm.length, baseline.length)));
  const disagreeing = Math.min((betweenTasks + noise) * runs, runs - 0.5);
  const bound = betaQuantile(POWER, disagreeing + 1, runs - disagreeing);
  const allowance = Math.max(0, bound - betweenTasks - noise);
  // One seed cannot tell noise from a real difference between tasks, so it credits no further seeds.
  const averagedOver = runs > samples.length ? seeds : 1;
  return { ...observed, variance: betweenTasks + (noise + allowance) / averagedOver };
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
    const movedShare = difference / Math.max(swing, difference);
    const total = variance * (1 - movedShare / 2) + varianceOfWholeTasks(difference, swing);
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

/** How many tasks in all find this difference 80% of the time. */
export function tasksToDetect(spread: TaskSpread, difference: number, alpha: number): number {
  const count = taskCounter(spread, alpha)(difference);
  return Math.max(Math.ceil(count), tasksNeeded(alpha));
}
