/**
 * Metrics in flat arrays of numbers. A report reads some twenty metrics for every arm and comparison,
 * and going back to each cell's objects for each of them would take most of its time.
 */
import { sumInPlace } from '../statistics/summary.js';
import type { CellOutcome, MetricReader } from './outcomes.js';

/** One metric's values, group after group. An unknown value is NaN, and one that does not apply is left out. */
export class Column {
  private readonly values: Float64Array;
  /** Where each group starts, and then where the last one ends. */
  private readonly bounds: Int32Array;
  private length = 0;

  constructor(
    readonly read: MetricReader,
    groups: number,
    outcomes: number,
  ) {
    this.values = new Float64Array(outcomes);
    this.bounds = new Int32Array(groups + 1);
  }

  /** Groups must be added in order. Only the last may be empty. */
  add(group: number, outcome: CellOutcome): void {
    const value = this.read(outcome);
    if (value !== undefined) this.values[this.length++] = value ?? NaN;
    this.bounds[group + 1] = this.length;
  }

  sizeOf(group: number): number {
    return (this.bounds[group + 1] ?? 0) - (this.bounds[group] ?? 0);
  }

  /** NaN if the group has an unknown value, or none at all. */
  meanOf(group: number): number {
    const [start, size] = [this.bounds[group] ?? 0, this.sizeOf(group)];
    return sumInPlace(this.values, start, start + size) / size;
  }

  /** In no particular order. */
  valuesOf(group: number): number[] {
    const values: number[] = [];
    const end = this.bounds[group + 1] ?? 0;
    for (let at = this.bounds[group] ?? 0; at < end; at++) values.push(this.values[at] ?? NaN);
    return values;
  }

  /** The known values of all groups. */
  known(): Float64Array {
    const all = this.values.subarray(0, this.length);
    return all.includes(NaN) ? all.filter((value) => !Number.isNaN(value)) : all;
  }
}

/** Reads all these metrics in one pass over the outcomes. Returns a lookup of each reader's column. */
export function readColumns(
  groups: readonly (readonly CellOutcome[])[],
  readers: readonly MetricReader[],
): (read: MetricReader) => Column {
  const size = groups.reduce((total, { length }) => total + length, 0);
  const columns = readers.map((read) => new Column(read, groups.length, size));
  groups.forEach((outcomes, group) => {
    for (const outcome of outcomes) for (const column of columns) column.add(group, outcome);
  });
  const byReader = new Map(columns.map((column) => [column.read, column]));
  return (read) => byReader.get(read) ?? readColumns(groups, [read])(read);
}
