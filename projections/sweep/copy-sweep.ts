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

  const cells = new Map(sweep.cells);
  const cellCopies = new Map<Cell, Cell>();
  sweep.cells.forEach((cell, key) => {
    if (!isCopied(cell)) return;
    const copy = { ...cell, run: (cell.run && runs.get(cell.run.id)) ?? null };
    cells.set(key, copy);
    cellCopies.set(cell, copy);
  });
  for (const run of copies) {
    // A withdrawn cell is no longer among the sweep's cells.
    run.cell &&= cellCopies.get(run.cell) ?? { ...run.cell };
    run.follows &&= runs.get(run.follows.id);
  }
  return { ...sweep, runs, cells };
}
