/** How many cells are done, pending and in flight. */
import { countOf } from '../base/collections.js';
import { needsRun, type Cell } from './sweep.js';

export type CellState = 'done' | 'pending' | 'inFlight';

export interface Progress {
  planned: number;
  done: number;
  pending: number;
  inFlight: number;
}

export function cellStateOf({ run }: Cell): CellState {
  if (run?.end === null) return 'inFlight';
  return needsRun(run) ? 'pending' : 'done';
}

export function progressOf(cells: readonly Cell[]): Progress {
  return countCellStates(cells.map(cellStateOf));
}

export function countCellStates(states: readonly CellState[]): Progress {
  const count = (wanted: CellState) => countOf(states, (state) => state === wanted);
  return {
    planned: states.length,
    done: count('done'),
    pending: count('pending'),
    inFlight: count('inFlight'),
  };
}
