/**
 * Summary statistics. Sums are taken in ascending order, so that no result depends on the order in
 * which runs finished.
 */

export type Interval = [low: number, high: number];

/**
 * A reusable buffer for sorting a task's seeds. Allocating an array would cost more than sorting so
 * few values.
 */
const SORT_BUFFER = new Float64Array(16);

function sortIntoBuffer(values: readonly number[]): Float64Array {
  for (let count = 0; count < values.length; count++) {
    const value = values[count] ?? 0;
    let at = count;
    for (; at > 0 && (SORT_BUFFER[at - 1] ?? 0) > value; at--) {
      SORT_BUFFER[at] = SORT_BUFFER[at - 1] ?? 0;
    }
    SORT_BUFFER[at] = value;
  }
  return SORT_BUFFER;
}

/** Uses indexed loops, because an iterator would box each number. */
export function sum(values: readonly number[]): number {
  const { length } = values;
  let total = 0;
  let allIntegers = true;
  for (let at = 0; at < length && allIntegers; at++) {
    const value = values[at] ?? 0;
    total += value;
    allIntegers = Number.isInteger(value) && Math.abs(total) <= Number.MAX_SAFE_INTEGER;
  }
  // A sum of safe integers is exact in any order.
  if (allIntegers) return total;
  const sorted =
    length <= SORT_BUFFER.length ? sortIntoBuffer(values) : new Float64Array(values).sort();
  total = 0;
  for (let at = 0; at < length; at++) total += sorted[at] ?? 0;
  return total;
}

export function sumKnown(values: readonly (number | null | undefined)[]): number | null {
  const known = values.filter((value) => typeof value === 'number');
  return known.length > 0 ? round(sum(known)) : null;
}

export function mean(values: readonly number[]): number {
  return sum(values) / values.length;
}

export function sumOfSquares(values: readonly number[], centre = mean(values)): number {
  return sum(values.map((value) => (value - centre) * (value - centre)));
}

/**
 * The value that would be at `rank` if they were sorted, by Hoare's selection. It moves the smaller
 * values in front of that place.
 */
function selectInPlace(values: Float64Array, rank: number): number {
  let [first, last] = [0, values.length - 1];
  // Unlucky pivots could take quadratic time, so what is left after many rounds is sorted.
  for (let round = 0; round < 40 && first < last; round++) {
    const pivot = values[rank] ?? 0;
    let [left, right] = [first, last];
    while (left <= right) {
      while ((values[left] ?? 0) < pivot) left++;
      while ((values[right] ?? 0) > pivot) right--;
      if (left > right) break;
      const swapped = values[left] ?? 0;
      values[left++] = values[right] ?? 0;
      values[right--] = swapped;
    }
    if (right < rank) first = left;
    if (rank < left) last = right;
  }
  if (first < last) values.subarray(first, last + 1).sort();
  return values[rank] ?? 0;
}

export function median(values: readonly number[]): number | null {
  if (values.length === 0) return null;
  const copy = new Float64Array(values);
  const middle = (copy.length - 1) / 2;
  return round(
    (selectInPlace(copy, Math.floor(middle)) + selectInPlace(copy, Math.ceil(middle))) / 2,
  );
}

/**
 * Rounds to 12 significant digits, because mathematical functions may differ between machines in
 * the digits beyond.
 */
export function round(value: number): number {
  // Adding 0 turns -0 into 0.
  return Number.isInteger(value) ? value + 0 : Number(value.toPrecision(12));
}

/**
 * Returns 0 for a difference that is only floating-point noise between values of about the size
 * `scale`.
 */
export function withoutNoise(difference: number, scale: number): number {
  return Math.abs(difference) < scale * 1e-13 ? 0 : difference;
}

export function roundDifference(difference: number, scale = 1): number {
  return round(withoutNoise(difference, scale));
}
