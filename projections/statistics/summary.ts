/**
 * Summary statistics. Sums are taken in ascending order, so that no result depends on the order in
 * which runs finished.
 */

export type Interval = [low: number, high: number];

/** Up to this many values, such as a task's seeds, are sorted by insertion and need no array of their own. */
const FEW = 16;
const BUFFER = new Float64Array(FEW);

function sortByInsertion(values: Float64Array, start: number, end: number): void {
  for (let next = start + 1; next < end; next++) {
    const value = values[next] ?? 0;
    let at = next;
    for (; at > start && (values[at - 1] ?? 0) > value; at--) values[at] = values[at - 1] ?? 0;
    values[at] = value;
  }
}

/** The sum of the values from `start` to before `end`, whose order it may change. */
export function sumInPlace(values: Float64Array, start: number, end: number): number {
  let total = 0;
  let allIntegers = true;
  for (let at = start; at < end && allIntegers; at++) {
    const value = values[at] ?? 0;
    total += value;
    allIntegers = Number.isInteger(value) && Math.abs(total) <= Number.MAX_SAFE_INTEGER;
  }
  // A sum of safe integers is exact in any order.
  if (allIntegers) return total;
  if (end - start > FEW) values.subarray(start, end).sort();
  else sortByInsertion(values, start, end);
  total = 0;
  for (let at = start; at < end; at++) total += values[at] ?? 0;
  return total;
}

/**
 * Copies the values without indexing them. V8 stores arrays of numbers in several ways, and code that
 * indexes all of them makes it convert each array to the slowest.
 */
export function sum(values: readonly number[] | Float64Array): number {
  if (values.length > FEW) return sumInPlace(new Float64Array(values), 0, values.length);
  let length = 0;
  for (const value of values) BUFFER[length++] = value;
  return sumInPlace(BUFFER, 0, length);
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

export function median(values: readonly number[] | Float64Array): number | null {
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
