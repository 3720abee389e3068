/**
 * The two-sided sign-flip test. If the arms are interchangeable, each task's difference was as
 * likely to have the other sign; p is the share of sign patterns whose sum is as far from zero.
 */
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { groupBy } from '../base/collections.js';
import { round, sum } from './summary.js';

export interface SignFlipResult {
  p: number;
  method: 'exact' | 'monte-carlo';
}

/** A task's difference in pass rate, which is `passes` divided by `seeds`. Both are integers. */
export interface PassDifference {
  passes: number;
  seeds: number;
}

const DRAWS = 9999;
const SEED = 0x5eed;
/**
 * Beyond these limits the exact test would take many seconds or much memory, so Monte Carlo is
 * used.
 */
const MAX_STEPS = 3e9;
const MAX_SUMS = 1e7;
/** Smaller probabilities underflow, and a p-value is never 0. */
const SMALLEST_P = 1e-300;

function gcd(a: number, b: number): number {
  return b === 0 ? a : gcd(b, a % b);
}

function addWeight(chances: Float64Array, weight: number): void {
  const step = Math.min(weight, chances.length) | 0;
  for (let total = chances.length - 1; total >= 0; total--) {
    const without = total >= step ? (chances[total - step] ?? 0) : 0;
    const chance = ((chances[total] ?? 0) + without) / 2;
    // Denormal numbers are many times slower, and too small to matter.
    chances[total] = chance < 1e-307 ? 0 : chance;
  }
}

/** The probability of each sum up to `limit`, when each weight is included with probability 1/2. */
function subsetSums(weights: readonly number[], limit: number): Float64Array {
  const chances = new Float64Array(Math.min(limit, sum(weights)) + 1);
  chances[0] = 1;
  // Probabilities outside this range are 0 and can be skipped. In a large sweep, most of them are.
  let [lowest, highest] = [0, 0];
  for (const weight of new Float64Array(weights).sort()) {
    highest = Math.min(highest + weight, chances.length - 1);
    addWeight(chances.subarray(lowest, highest + 1), weight);
    while (lowest < highest && chances[lowest] === 0) lowest++;
    while (highest > lowest && chances[highest] === 0) highest--;
  }
  return chances;
}

/**
 * The exact test, computed on integers, with a Monte Carlo fallback for very large inputs. With one
 * seed it is the exact McNemar test.
 */
export function signFlipOnPasses(tasks: readonly PassDifference[]): SignFlipResult {
  const differing = tasks.filter(({ passes }) => passes !== 0);
  const approximate = () => signFlip(differing.map(({ passes, seeds }) => passes / seeds));
  let unit = 1;
  for (const { seeds } of differing) {
    unit *= seeds / gcd(unit, seeds);
    if (unit * differing.length > Number.MAX_SAFE_INTEGER) return approximate();
  }
  const signed = ({ passes, seeds }: PassDifference) => passes * (unit / seeds);
  const weightOf = (task: PassDifference) => Math.abs(signed(task));
  const observed = Math.abs(sum(differing.map(signed)));
  if (observed === 0) return { p: 1, method: 'exact' };
  // For one tail, the weights of the tasks with the minority sign sum to at most this.
  const limit = (sum(differing.map(weightOf)) - observed) / 2;

  // Most tasks have the same number of seeds. Sum those on their own coarse grid, so that a few
  // tasks with other seed counts do not force a fine grid on all tasks.
  const groups = [...groupBy(differing, ({ seeds }) => seeds)];
  const [seeds = 1, commonSeedTasks = []] =
    groups.sort(([a, x], [b, y]) => y.length - x.length || a - b)[0] ?? [];
  const step = unit / seeds;
  const others = differing.filter((task) => task.seeds !== seeds).map(weightOf);
  const otherSums = Math.min(limit, sum(others));
  const steps = otherSums * others.length + (limit / step) * commonSeedTasks.length;
  if (otherSums > MAX_SUMS || steps > MAX_STEPS) return approximate();

  let cumulative = 0;
  const atMost = subsetSums(
    commonSeedTasks.map(({ passes }) => Math.abs(passes)),
    Math.floor(limit / step),
  ).map((chance) => (cumulative += chance));
  const tail = subsetSums(others, limit).reduce((total, chance, weight) => {
    const maxIndex = Math.min(Math.floor((limit - weight) / step), atMost.length - 1);
    return total + chance * (atMost[maxIndex] ?? 0);
  }, 0);
  return { p: round(Math.min(1, Math.max(2 * tail, SMALLEST_P))), method: 'exact' };
}

/** The sum of up to eight sizes under each of the 256 patterns of signs. */
function signedSums(sizes: Float64Array): Float64Array {
  const sums = new Float64Array(256);
  for (let bit = 0; bit < 8; bit++) {
    const size = bit < sizes.length ? (sizes[bit] ?? 0) : 0;
    for (let signs = 0; signs < 1 << bit; signs++) {
      sums[signs | (1 << bit)] = (sums[signs] ?? 0) + size;
      sums[signs] = (sums[signs] ?? 0) - size;
    }
  }
  return sums;
}

/**
 * Every test uses the same random numbers, so they are generated once and cached: one row for each
 * 24 tasks.
 */
const cachedDraws: Uint8Array[] = [];
const random = xoroshiro128plus(SEED);
// A small seed is mostly zero bits, and without a jump the first few numbers would be too.
random.jump();

/**
 * One random number gives the signs of 24 tasks, as three bytes. Its lowest byte is unused, because
 * that is the generator's weakest.
 */
function drawRow(): Uint8Array {
  const bytes = new Uint8Array(3 * DRAWS);
  for (let at = 0; at < bytes.length; at += 3) {
    const bits = random.next();
    bytes[at] = bits >>> 24;
    bytes[at + 1] = bits >>> 16;
    bytes[at + 2] = bits >>> 8;
  }
  return bytes;
}

function addSigned(sums: Float64Array, sizes: Float64Array, signs: Uint8Array): void {
  const high = signedSums(sizes);
  const middle = signedSums(sizes.subarray(8));
  const low = signedSums(sizes.subarray(16));
  for (let draw = 0, at = 0; draw < DRAWS; draw++) {
    const signed =
      (high[signs[at++] ?? 0] ?? 0) +
      (middle[signs[at++] ?? 0] ?? 0) +
      (low[signs[at++] ?? 0] ?? 0);
    sums[draw] = (sums[draw] ?? 0) + signed;
  }
}

/** Monte Carlo, for any real differences. The seed is fixed, so the same data give the same p. */
export function signFlip(differences: readonly number[]): SignFlipResult {
  const sizes = new Float64Array(differences.filter(Boolean).map(Math.abs)).sort();
  const sums = new Float64Array(DRAWS);
  for (let row = 0; row * 24 < sizes.length; row++) {
    addSigned(sums, sizes.subarray(row * 24), (cachedDraws[row] ??= drawRow()));
  }

  // Rounding must not break a tie with the observed sum.
  const threshold = Math.abs(sum(differences)) - sum(sizes) * 1e-12;
  let asExtreme = 0;
  for (let draw = 0; draw < DRAWS; draw++) if (Math.abs(sums[draw] ?? 0) >= threshold) asExtreme++;
  return { p: round((asExtreme + 1) / (DRAWS + 1)), method: 'monte-carlo' };
}
