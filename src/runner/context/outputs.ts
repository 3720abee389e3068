/** Tells the user of the named files that a digest cannot vouch for. */
import { formatList } from '../../../projections/base/format.js';
import type { JobContext } from './context.js';

/** Returns a function which records that a command wrote to a file that it names. */
export function outputRecorder({ ledger, local, log }: JobContext) {
  return async (path: string): Promise<void> => {
    // On a worker the file is in a copy of the sweep's folder, which ends with the job.
    if (local.file.origin) return;
    await ledger.append({ type: 'file.written', run: null, data: { path } });
    log.warn(
      `${path} changed while a command that names it was running, so it is taken for an output, and no digest covers it. If it is an input, list it under inputs.`,
    );
  };
}

export function warnOfAssumedFiles({ local: { history }, log }: JobContext): void {
  if (history.assumedUnchanged.size === 0) return;
  log.warn(
    `An earlier version stored this ledger without a digest of ${formatList([...history.assumedUnchanged], 5)}. Edits are noticed from now on. If a grader's file was edited before now, use \`replay rescore --force\`.`,
  );
}
