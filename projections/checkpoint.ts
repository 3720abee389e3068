/** Which cells are done, and which a resumed sweep would still run. */
import type { Status } from '../ledgers/events/events.js';
import { cellVerdictOf } from './sweep/correction-rounds.js';
import { sweepProjection } from './sweep/fold-sweep.js';
import { cellStateOf, progressOf, type CellState, type Progress } from './sweep/progress.js';
import { sweepUnderScoring } from './sweep/scoring-view.js';
import {
  taskFilter,
  taskGroups,
  type GroupingOptions,
  type ScoringOptions,
  type SelectionOptions,
} from './sweep/selection.js';

export interface Checkpoint extends Progress {
  head: string;
  cells: {
    task: string;
    arm: string;
    seed: number;
    state: CellState;
    /** The run that gives the cell its result, and that run's status. */
    run: string | null;
    status: Status | null;
    runs: number;
    scored: boolean;
  }[];
  groups?: (Progress & { group: string })[];
}

export function checkpoint(options: SelectionOptions & GroupingOptions & ScoringOptions = {}) {
  return sweepProjection(
    (recordedSweep, { head }): Checkpoint => {
      const { sweep, scoring } = sweepUnderScoring(recordedSweep, options);
      const isSelected = taskFilter(sweep, options);
      const cells = sweep.cells.values().filter(({ task }) => isSelected(task));
      return {
        head,
        ...progressOf(cells),
        cells: cells.map((cell) => ({
          task: cell.task,
          arm: cell.arm,
          seed: cell.seed,
          state: cellStateOf(cell),
          run: cell.run?.id ?? null,
          status: cell.run?.end?.status ?? null,
          runs: cell.runs,
          scored: cellVerdictOf(cell.run, scoring) !== null,
        })),
        ...(options.by !== undefined && {
          groups: taskGroups(sweep, options.by, isSelected).map(({ group, includes }) => ({
            group,
            ...progressOf(cells.filter(({ task }) => includes(task))),
          })),
        }),
      };
    },
    { texts: 'none' },
  );
}
