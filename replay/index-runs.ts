/**
 * Folds a ledger and records where each run's entries are, so that reading a run's output needs no
 * second full pass.
 */
import { readLedger, START } from '../ledgers/reading/reader.js';
import { addExtent, type Extent } from '../ledgers/reading/scan.js';
import type { Source } from '../ledgers/reading/source.js';
import { Pipeline, type Projections } from './pipeline.js';
import { RunRanges } from './run-entries.js';

export async function indexRuns<Named extends Projections>(
  source: Source,
  projections: Named,
  until?: number,
) {
  const pipeline = new Pipeline(projections);
  const ranges = new RunRanges();
  const extents = new Map<string, Extent>();
  let [position, tornBytes] = [START, 0];
  for await (const batch of readLedger(source, {
    types: pipeline.types,
    until,
    notesExtents: true,
  })) {
    pipeline.push(batch.entries);
    ranges.record(batch.entries, position);
    for (const [run, more] of batch.extents ?? []) addExtent(extents, run, more);
    ({ position, tornBytes } = batch);
  }
  ranges.close(extents);
  return { pipeline, ranges, position, tornBytes };
}
