import { ReplayError } from '../../../ledgers/errors.js';
import type { Activity } from '../../../projections/agents/agent.js';
import { outputReader } from '../../../projections/agents/output.js';
import type { Run } from '../../../projections/sweep/sweep.js';
import { readStoredLine } from '../../../replay/run-entries.js';
import type { JobLedger } from './runner-ledger.js';

/**
 * Parses a run's stored output exactly as it was parsed when it arrived. An orphan's output may
 * have missing blobs, whose lines are skipped.
 */
export async function readStoredOutput(
  ledger: JobLedger,
  run: Run,
  stream: string | null | undefined,
  skipToolResults = false,
) {
  const { stopped, exitCode = null } = run.end ?? {};
  const reader = outputReader(stream, skipToolResults);
  let lines = 0;
  let activityAtStop: Activity | undefined;
  let startedMs = NaN;
  for await (const entry of ledger.readEntries(run.id)) {
    startedMs ||= Date.parse(entry.ts);
    const line = await readStoredLine(ledger.path, entry).catch((error: unknown) => {
      if (run.end || !(error instanceof ReplayError)) throw error;
    });
    if (!line) continue;
    if (lines++ === stopped?.lines) activityAtStop = reader.activity();
    reader.read(line);
  }
  return {
    reading: reader.finish(stopped ? null : exitCode),
    activity: activityAtStop ?? reader.activity(),
    lines,
    startedMs,
  };
}
