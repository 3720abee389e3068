import { getOrSet } from '../base/collections.js';
import type { Cell } from './sweep.js';

export type CellCoordinates = Pick<Cell, 'task' | 'arm' | 'seed'>;

/** A sweep's cells, in the order in which they were added. */
export class CellTable {
  private list: Cell[] = [];
  /** By arm, task and seed. A text key would have to be built and hashed for every lookup. */
  private readonly index = new Map<string, Map<string, (Cell | undefined)[]>>();

  constructor(cells: readonly Cell[] = []) {
    for (const cell of cells) this.add(cell);
  }

  get size(): number {
    return this.list.length;
  }

  values(): readonly Cell[] {
    return this.list;
  }

  get({ task, arm, seed }: CellCoordinates): Cell | undefined {
    return this.index.get(arm)?.get(task)?.[seed];
  }

  has(coordinates: CellCoordinates): boolean {
    return this.get(coordinates) !== undefined;
  }

  /** The table must not have this cell yet. */
  add(cell: Cell): void {
    const byTask = getOrSet(this.index, cell.arm, () => new Map());
    getOrSet(byTask, cell.task, () => [])[cell.seed] = cell;
    this.list.push(cell);
  }

  remove(matches: (cell: Cell) => boolean): void {
    const kept = this.list.filter((cell) => !matches(cell));
    this.list = [];
    this.index.clear();
    for (const cell of kept) this.add(cell);
  }
}
