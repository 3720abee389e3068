/** Recognises an appended result that an import has already stored, so that it is paid for once. */
import type { NewEvent } from '../../ledgers/events/events.js';
import { groupBy } from '../../projections/base/collections.js';
import { cellKey, type Run, type Sweep } from '../../projections/sweep/sweep.js';
import type { RunRecord } from './result.js';
import { findContradiction, missingDetails, runFactsOf, storedFactsOf } from './run-facts.js';

export class ImportedResults {
  private readonly byCell: Map<string, Run[]>;

  /** `matched` has the id of the result that each run has matched. Any other id is another attempt. */
  constructor(
    private readonly sweep: Sweep,
    private readonly matched: Map<string, string>,
  ) {
    const imported = [...sweep.runs.values()].filter(
      ({ start, cell, end }) => start.source && cell && end,
    );
    this.byCell = groupBy(imported, ({ start }) => cellKey(start));
  }

  /** The imported run of the same cell that agrees in all that both state, and what it lacks. */
  match(id: string, record: RunRecord): { run: string; events: NewEvent[] } | undefined {
    const { sweep, matched } = this;
    const run = this.byCell
      .get(cellKey(record.start))
      ?.find(
        (each) =>
          (matched.get(each.id) ?? id) === id &&
          findContradiction(storedFactsOf(sweep, each), runFactsOf(record)) === null,
      );
    if (!run) return undefined;
    matched.set(run.id, id);
    return { run: run.id, events: missingDetails(sweep, run, record) };
  }
}
