import type { Interval } from '../../../projections/statistics/summary.js';

/** Odd, so that zero has a column of its own in the middle. */
const COLUMNS = 21;

/** A point with its interval, on an axis from `low` to `high`. */
export function bar(point: number, interval: Interval | null, [low, high]: Interval): string {
  const at = (value: number) =>
    Math.round(Math.min(1, Math.max(0, (value - low) / (high - low))) * (COLUMNS - 1));
  const [from, to] = (interval ?? [point, point]).map(at) as Interval;
  return Array.from({ length: COLUMNS }, (_, column) => {
    if (column === at(point)) return '●';
    const isZero = low < 0 && column === at(0);
    if (column === from) return '├';
    if (column === to) return '┤';
    if (column > from && column < to) return isZero ? '┼' : '─';
    return isZero ? '│' : '·';
  }).join('');
}

/** The title above a column of bars. */
export function axis(left: string, middle: string, right: string): string {
  const start = left.padEnd((COLUMNS - middle.length) / 2) + middle;
  return start + right.padStart(COLUMNS - start.length);
}
