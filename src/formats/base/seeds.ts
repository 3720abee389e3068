import { groupBy } from '../../../projections/base/collections.js';
import type { ImportedRun } from './importer.js';

/** For a source that stores no seed: numbers the runs of each task and arm in the order given. */
export function numberRepeats(runs: ImportedRun[], firstSeed = 0): ImportedRun[] {
  const repetitionKey = ({ start, content, settings }: ImportedRun) =>
    JSON.stringify([start.task, content, start.arm, settings]);
  for (const repeats of groupBy(runs, repetitionKey).values()) {
    repeats.forEach(({ start }, index) => (start.seed = firstSeed + index));
  }
  return runs;
}
