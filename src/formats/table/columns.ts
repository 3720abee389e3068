/** Assigns a table's columns to fields. */
import { badInput } from '../../../ledgers/errors.js';
import { groupBy } from '../../../projections/base/collections.js';
import { formatList } from '../../../projections/base/format.js';
import { chooseColumn, columnByName, type ColumnCandidate } from './choose-column.js';
import type { Column, Grid } from './grid.js';
import { fieldForName, FIELDS, MEASURES, normaliseName, type Field } from './names.js';
import { textOf } from './values.js';

/** `--map` takes a field by any of its usual names, so `cost=` and `usd=` are the same. */
function fieldOf(name: string): Field | undefined {
  return FIELDS.find((field) => normaliseName(field) === normaliseName(name)) ?? fieldForName(name);
}

export function requireKnownFields(map: Record<string, string>): void {
  const unknown = Object.keys(map).find((name) => fieldOf(name) === undefined);
  if (unknown !== undefined) {
    throw badInput(
      `--map: there is no field "${unknown}"`,
      `Write FIELD=COLUMN. The fields are ${formatList(FIELDS, 20)}.`,
    );
  }
  for (const names of groupBy(Object.keys(map), fieldOf).values()) {
    if (new Set(names.map((name) => map[name])).size === 1) continue;
    throw badInput(`--map: ${formatList(names)} are the same field`, 'Give it one column.');
  }
}

/**
 * The column that a `--map` value names. A value such as `agent+model` adds a column that joins the
 * two.
 */
function mappedColumn(grid: Grid, name: string): Column {
  if (!name.includes('+') || grid.columns.some((column) => column.name === name)) {
    return columnByName(grid, name);
  }
  const parts = name.split('+').map((part) => columnByName(grid, part));
  const index = grid.rows.reduce(
    (width, { cells }) => Math.max(width, cells.length),
    (grid.columns.at(-1)?.index ?? 0) + 1,
  );
  for (const { cells } of grid.rows) {
    cells[index] = parts
      .map((part) => textOf(cells[part.index]))
      .filter(Boolean)
      .join('/');
  }
  return { name, index };
}

/** Each column is assigned at most once. The user's `--map` takes precedence over any guess. */
export class ColumnAssigner {
  private readonly mapped = new Map<Field, Column | undefined>();
  private readonly taken = new Set<number>();

  constructor(
    private readonly grid: Grid,
    map: Record<string, string>,
  ) {
    for (const [name, column] of Object.entries(map)) {
      const field = fieldOf(name);
      if (field) {
        this.mapped.set(field, column === '' ? undefined : this.take(mappedColumn(grid, column)));
      }
      for (const part of column.split('+')) {
        this.take(grid.columns.find((each) => each.name === part));
      }
    }
  }

  isMapped(field: Field): boolean {
    return this.mapped.has(field);
  }

  /** The columns that the user named, by field. */
  get mappedColumns(): [Field, Column][] {
    return [...this.mapped].flatMap(([field, column]) => (column ? [[field, column]] : []));
  }

  get free(): ColumnCandidate[] {
    return this.grid.columns
      .filter(({ index }) => !this.taken.has(index))
      .map((column) => ({ ...column, label: column.name }));
  }

  take<Taken extends Column | undefined>(column: Taken): Taken {
    if (column) this.taken.add(column.index);
    return column;
  }

  release({ index }: Column): void {
    this.taken.delete(index);
  }

  assignField(field: Field, candidates = this.free): Column | undefined {
    return this.isMapped(field)
      ? this.mapped.get(field)
      : this.take(chooseColumn(this.grid, field, candidates));
  }

  assignMeasures(candidates: ColumnCandidate[], outcome?: Column): Partial<Record<Field, Column>> {
    const unclaimed = candidates.filter(({ index }) => index !== outcome?.index);
    // An outcome column that was already chosen must not be overruled by a column that merely has a
    // usual name for `pass`.
    const overruled = (field: Field) =>
      field === 'pass' &&
      (outcome !== undefined || (this.mapped.get('score') !== undefined && !this.isMapped('pass')));
    const found = MEASURES.map(
      (field) =>
        [
          field,
          overruled(field) ? this.take(outcome) : this.assignField(field, unclaimed),
        ] as const,
    );
    return Object.fromEntries(found.filter(([, column]) => column));
  }
}
