import type { Run, Sweep } from './sweep.js';

/**
 * A sweep whose runs and cells are copies that refer only to each other, so that a view can change
 * their fields and leave the recorded sweep as it is.
 */
export function copySweep(sweep: Sweep, changeRun = (run: Run) => run): Sweep {
  const runs = new Map([...sweep.runs].map(([id, run]) => [id, { ...changeRun(run) }]));
  const copyOf = (run: Run | null | undefined) => runs.get(run?.id ?? '');
  const cells = new Map(
    [...sweep.cells.values()].map((cell) => [cell, { ...cell, run: copyOf(cell.run) ?? null }]),
  );
  for (const run of runs.values()) {
    // A withdrawn cell is no longer among the sweep's cells.
    run.cell &&= cells.get(run.cell) ?? { ...run.cell };
    run.follows = copyOf(run.follows);
  }
  const byKey = [...sweep.cells].map(([key, cell]) => [key, cells.get(cell) ?? cell] as const);
  return { ...sweep, runs, cells: new Map(byKey) };
}
