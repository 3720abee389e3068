/**
 * Folds a ledger and records where each run's entries are, so that reading a run's output needs no
 * second full pass.
 */
import { addExtent, type Extent } from '../ledgers/reading/scan.js';
import type { Source } from '../ledgers/reading/source.js';
import { LedgerFold } from './ledger-fold.js';
import { Pipeline, type Projections } from './pipeline.js';
import { RunRanges } from './run-entries.js';

export async function indexRuns<Named extends Projections>(
  source: Source,
  projections: Named,
  until?: number,
) {
  const fold = new LedgerFold(new Pipeline(projections));
  const ranges = new RunRanges();
  const extents = new Map<string, Extent>();
  await fold.read(source, {
    until,
    notesExtents: true,
    onBatch(batch, before) {
      ranges.record(batch.entries, before);
      for (const [run, more] of batch.extents ?? []) addExtent(extents, run, more);
    },
  });
  ranges.close(extents);
  return { fold, ranges };
}
