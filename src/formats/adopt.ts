/**
 * Adopts the runs that another harness has already made, so that `replay run` can finish the sweep.
 */
import { badInput } from '../../ledgers/errors.js';
import type { Redact } from '../../ledgers/events/redact.js';
import { plural } from '../../projections/base/format.js';
import type { Sweep } from '../../projections/sweep/sweep.js';
import type { SweepFile } from '../config/read.js';
import type { Log } from '../system/log.js';
import { loadForeignRuns } from './harness-kit/out-folder.js';
import { importSources } from './import-files.js';
import { planFile, type LoadedFile } from './importing/file.js';
import { Reconciler } from './importing/reconcile.js';
import { loadImportedSuites, requireSameSuite } from './suite-compatibility.js';

interface AdoptOptions {
  suite: NonNullable<SweepFile['suite']>;
  /** Null if there is no ledger yet. */
  ledger: string | null;
  out?: string;
  adopt?: boolean;
  redact: Redact;
  log: Log;
}

/**
 * Returns the runs in `out` that the ledger has yet to import. Throws if there are some without
 * `--adopt`, or if the results to adopt belong to another suite.
 */
export async function loadRunsToAdopt(
  { suite, ledger, out, adopt, redact, log }: AdoptOptions,
  sweep: Sweep,
): Promise<LoadedFile | null> {
  const foreignRuns = out === undefined ? null : await loadForeignRuns(out, sweep, redact);
  if (foreignRuns && !adopt) {
    throw badInput(
      `${out ?? ''} holds ${plural(foreignRuns.runs.length, 'run')} that harness-kit made`,
      'Count them and run the rest with --adopt, or name a new folder.',
    );
  }
  if (adopt) {
    const incomingSuites = (foreignRuns?.kept ?? []).map((facts) => ({ kind: suite.kind, facts }));
    requireSameSuite(
      [...(ledger === null ? [] : await loadImportedSuites(ledger)), ...incomingSuites],
      suite,
      log,
    );
  }
  return foreignRuns;
}

/** For a dry run: updates `sweep` in memory as if the runs had been imported. */
export function simulateAdoption(foreignRuns: LoadedFile, sweep: Sweep, redact: Redact): void {
  planFile(foreignRuns, { sweep, facts: new Set() }, new Reconciler(sweep), redact);
}

export async function adoptRuns(
  foreignRuns: LoadedFile,
  ledger: string,
  redact: Redact,
  log: Log,
): Promise<void> {
  await importSources([foreignRuns], ledger, { onWarning: log.warn }, redact);
  log.notice(`Imported ${plural(foreignRuns.runs.length, 'run')} from ${foreignRuns.file.name}`);
}
