import { CellTable } from './cell-table.js';
import type { Cell, Run, Sweep } from './sweep.js';

type Place = Pick<Cell, 'task' | 'arm'>;

interface CopyOptions {
  changeRun?: (run: Run) => Run;
  /** Where anything will be changed. Runs and cells elsewhere may be shared with the recorded sweep. */
  mayChange?: (place: Place) => boolean;
}

/**
 * A sweep whose runs and cells are copies that refer only to each other, so that a view can change
 * their fields and leave the recorded sweep as it is.
 */
export function copySweep(
  sweep: Sweep,
  { changeRun = (run) => run, mayChange = () => true }: CopyOptions,
): Sweep {
  const recorded = [...sweep.runs.values()];
  // Appended events can make a run follow one of another task or arm.
  const isSelfContained = recorded.every(
    ({ start, follows }) => !follows || mayChange(start) === mayChange(follows.start),
  );
  const isCopied = isSelfContained ? mayChange : () => true;

  const runs = new Map(sweep.runs);
  const copies = recorded
    .filter(({ start }) => isCopied(start))
    .map((run) => ({ ...changeRun(run) }));
  for (const run of copies) runs.set(run.id, run);

  const cellCopies = new Map<Cell, Cell>();
  for (const cell of sweep.cells.values().filter(isCopied)) {
    cellCopies.set(cell, { ...cell, run: (cell.run && runs.get(cell.run.id)) ?? null });
  }
  const cells = new CellTable(sweep.cells.values().map((cell) => cellCopies.get(cell) ?? cell));
  for (const run of copies) {
    // A withdrawn cell is no longer among the sweep's cells.
    run.cell &&= cellCopies.get(run.cell) ?? { ...run.cell };
    run.follows &&= runs.get(run.follows.id);
  }
  return { ...sweep, runs, cells };
}
