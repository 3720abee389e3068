/** Reads and verifies another sweep ledger, with the verdicts of its newest finished scoring. */
import { checkBlob } from '../../../ledgers/blobs.js';
import { badInput, ReplayError } from '../../../ledgers/errors.js';
import { openSource } from '../../../ledgers/reading/source.js';
import { unique } from '../../../projections/base/collections.js';
import { plural } from '../../../projections/base/format.js';
import { withoutAmendments } from '../../../projections/sweep/amendments.js';
import { sweepProjection } from '../../../projections/sweep/fold-sweep.js';
import { graderOutputsOf } from '../../../projections/sweep/grader-outputs.js';
import { sweepUnderScoring } from '../../../projections/sweep/scoring-view.js';
import type { Run } from '../../../projections/sweep/sweep.js';
import { indexRuns } from '../../../replay/index-runs.js';
import type { IndexedLedger } from '../../../replay/read-runs.js';
import { origins, type Origins } from './origins.js';

export const LEDGER_KIND = 'ledger';

export interface OtherLedger extends IndexedLedger {
  head: string;
  scoring: string;
  origins: Origins;
  /** Blobs that are missing or altered. */
  lost: Set<string>;
  warnings: string[];
}

/** A run without a verdict in this scoring is copied with the one that started its next round. */
export function graderOutputsToCopy(run: Run, scoring: string) {
  const correction = run.verdicts.has(scoring) ? undefined : run.correction;
  return correction ? (correction.graderOutputs ?? []) : graderOutputsOf(run, scoring);
}

export async function readOtherLedger(ledger: string): Promise<OtherLedger> {
  const source = await openSource(ledger);
  try {
    const scored = sweepProjection(
      (recorded) => {
        // Runs are copied as they were recorded, and the amendments after them.
        const { sweep, scoring } = sweepUnderScoring(withoutAmendments(recorded), {});
        const { amendments, decided } = recorded;
        return { sweep: { ...sweep, amendments, decided }, scoring };
      },
      { texts: 'all' },
    );
    const { fold, ranges } = await indexRuns(source, { scored, origins });
    const { position } = fold;
    const results = fold.results();
    const { sweep, scoring } = results.scored;
    if (sweep.runs.size + sweep.otherCharges.size === 0) {
      throw badInput(`${source.name} holds no results`);
    }

    const lost = new Set<string>();
    for (const blob of unique(
      [...sweep.runs.values()].flatMap((run) => [
        ...Object.values(run.end?.evidence ?? {}),
        ...graderOutputsToCopy(run, scoring).flatMap(({ blob }) => blob ?? []),
      ]),
    )) {
      await checkBlob(ledger, blob).catch((error: unknown) => {
        if (!(error instanceof ReplayError)) throw error;
        lost.add(blob);
      });
    }
    const warnings = fold.warnings(source);
    if (lost.size > 0) {
      warnings.push(
        `${plural(lost.size, 'blob is', 'blobs are')} missing or altered, so the runs that need them come without their workspaces or their graders' output`,
      );
    }
    return {
      ledger,
      source,
      sweep,
      scoring,
      ranges,
      lost,
      warnings,
      origins: results.origins,
      head: position.head,
      until: position.entries - 1,
    };
  } catch (error) {
    await source.file.close();
    throw error;
  }
}
