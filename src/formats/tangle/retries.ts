import { cellKey, isFinal } from '../../../projections/sweep/sweep.js';
import type { ImportedRun } from '../base/importer.js';

/**
 * Tangle's loop runs a failed cell again when it resumes, so a run that follows an unscored run of
 * the same cell is marked as its retry.
 */
export function withRetries(runs: readonly ImportedRun[]): ImportedRun[] {
  const latest = new Map<string, ImportedRun>();
  return runs.map((run) => {
    const key = `${run.content ?? ''} ${cellKey(run.start)}`;
    const before = latest.get(key);
    latest.set(key, run);
    const hasFailed = before?.verdict === null && !isFinal(before.end.status);
    return hasFailed ? { retries: before.id, ...run } : run;
  });
}
