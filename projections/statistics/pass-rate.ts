import { mean, round, sumOfSquares, type Interval } from './summary.js';

/** One task's scored seeds in one arm. */
export interface Tally {
  passed: number;
  scored: number;
}

const Z_95 = 1.959963984540054;
/**
 * Pseudo-tasks that always or never pass. They keep a small sample from underestimating the
 * variation between tasks.
 */
const PRIOR_TASKS = 3;

/**
 * The mean over tasks of the share of seeds passed, with Wilson's interval on an effective number
 * of trials (Kish's design effect). That number equals the number of tasks when each task's seeds
 * all agree, as is always so with one seed. It grows as the tasks' pass rates become more alike.
 */
export function passRate(tallies: readonly Tally[]): { rate: number; interval: Interval } | null {
  if (tallies.length === 0) return null;
  const shares = tallies.map(({ passed, scored }) => passed / scored);
  const rate = mean(shares);
  const largestVariance = rate * (1 - rate);
  const spread = largestVariance > 0 ? sumOfSquares(shares, rate) / largestVariance : shares.length;
  const dispersion = (spread + PRIOR_TASKS) / (shares.length + PRIOR_TASKS);
  return { rate: round(rate), interval: wilsonInterval(rate, shares.length / dispersion) };
}

function wilsonInterval(rate: number, trials: number): Interval {
  const shrinkage = (Z_95 * Z_95) / trials;
  const centre = (rate + shrinkage / 2) / (1 + shrinkage);
  const halfWidth =
    Math.sqrt(shrinkage * rate * (1 - rate) + (shrinkage * shrinkage) / 4) / (1 + shrinkage);
  return [rate === 0 ? 0 : round(centre - halfWidth), rate === 1 ? 1 : round(centre + halfWidth)];
}

/** C(favourable, k) / C(all, k): the chance that k draws without replacement are all favourable. */
function chanceAllFavourable(favourable: number, all: number, k: number): number {
  let chance = 1;
  for (let drawn = 0; drawn < k && chance > 0; drawn++) {
    chance *= (favourable - drawn) / (all - drawn);
  }
  return chance;
}

/** The unbiased pass@k (any of k seeds passes) and pass^k (all do), for each k that a task has. */
export function passAtEachK(tallies: readonly Tally[]) {
  const passAtK: Record<string, number> = {};
  const passHatK: Record<string, number> = {};
  const tasksAtK: Record<string, number> = {};
  let eligible = tallies;
  for (let k = 1; (eligible = eligible.filter(({ scored }) => scored >= k)).length > 0; k++) {
    passAtK[k] = round(
      mean(
        eligible.map(({ passed, scored }) => 1 - chanceAllFavourable(scored - passed, scored, k)),
      ),
    );
    passHatK[k] = round(
      mean(eligible.map(({ passed, scored }) => chanceAllFavourable(passed, scored, k))),
    );
    tasksAtK[k] = eligible.length;
  }
  return { passAtK, passHatK, tasksAtK };
}
