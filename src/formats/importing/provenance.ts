/**
 * Finds the stored run that an incoming run repeats, using the ids and aliases that their sources
 * gave them.
 */
import { cellKey, isFinal, type Run, type Sweep } from '../../../projections/sweep/sweep.js';
import type { ImportedRun } from '../base/importer.js';

export class Provenance {
  private readonly byId = new Map<string, Run>();
  private readonly byAlias = new Map<string, Run>();

  constructor(private readonly sweep: Sweep) {
    for (const run of sweep.runs.values()) this.indexRun(run);
  }

  indexRun(run: Run): void {
    const { id, aliases = [] } = run.start.source ?? {};
    if (id) this.byId.set(id, run);
    for (const alias of aliases) this.byAlias.set(alias, run);
  }

  /**
   * The stored run that the incoming run regrades, or the stored regrade that was imported before
   * the incoming original.
   */
  findRegradeCounterpart({ id = '', aliases = [], copy }: ImportedRun): Run | undefined {
    if (this.byId.has(id)) return undefined;
    const run = aliases.map((alias) => this.byAlias.get(alias)).find(Boolean);
    return copy === 'regrade' || run?.start.source?.copy === 'regrade' ? run : undefined;
  }

  /**
   * The run in this ledger that the incoming run was exported from. Only runs that a runner started
   * can match, because only their ids are random and so unique across ledgers.
   */
  findExportedRun({ exportOf, start }: ImportedRun): Run | undefined {
    const run = this.sweep.runs.get(exportOf ?? '');
    return run?.start.runner && run.start.task === start.task ? run : undefined;
  }

  /**
   * The cell's run, if it has a final status. A cached answer for that cell would only repeat it.
   */
  finalRunAt(cell: Parameters<typeof cellKey>[0]): Run | undefined {
    const run = this.sweep.cells.get(cell)?.run;
    return run && isFinal(run.end?.status) ? run : undefined;
  }
}
