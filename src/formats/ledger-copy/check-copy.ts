/** Checks a finished copy before it is put in place. */
import { isEqual, isEqualWith } from 'es-toolkit';
import { badInput, ReplayError } from '../../../ledgers/errors.js';
import { openSource } from '../../../ledgers/reading/source.js';
import { verify } from '../../../ledgers/reading/verify.js';
import { reportOf } from '../../../projections/report/report.js';
import { wholeSweep } from '../../../projections/sweep/fold-sweep.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';
import { replayUnchecked } from '../../../replay/replay.js';
import { entriesOf, withoutSeals } from './entries.js';
import { cannotRedact, Redaction } from './redaction.js';
import type { TaskSubset } from './subset.js';
import type { TextFinder } from './text-finder.js';

/** Every figure of a value, in order, without the names that a redaction may change. */
function figuresOf(value: unknown): unknown[] {
  if (typeof value === 'number' || typeof value === 'boolean') return [value];
  if (typeof value !== 'object' || value === null) return [];
  return Object.values(value).flatMap(figuresOf).sort();
}

/** What a report is computed from. */
function resultsOf({ runs, cells, arms, amendments }: Sweep, subset?: TaskSubset) {
  const kept = [...runs.values()].filter(({ id }) => subset?.runs.has(id) ?? true);
  return {
    arms: arms.size,
    cells: cells.values().filter(({ task }) => subset?.tasks.has(task) ?? true).length,
    amendments: amendments.filter((each) => subset?.keepsChange(each) ?? true).length,
    runs: kept.map(({ cell, attempt, end, verdicts, charges }) =>
      [
        [cell !== null, attempt, end?.status, end?.cause, end?.taints?.length, end?.wallSeconds],
        [...verdicts.values()].map(({ pass, score }) => [pass, score]),
        [...charges.values()].map(({ receipt }) => figuresOf(receipt)),
      ].join(' '),
    ),
  };
}

/** A redaction may rightly add these notes. */
const NOTES_OF_A_REDACTION = ['redacted', 'similar-arms'];

/** What the report of each scoring concludes. That also depends on names, such as `control`. */
function conclusionsOf(sweep: Sweep) {
  return [...sweep.scorings].map((scoring) => {
    const { comparisons, notes } = reportOf(sweep, { head: '', entries: 0 }, { scoring });
    return [
      comparisons.map((each) => [each.conclusion, each.tasks, each.difference, each.pAdjusted]),
      notes.map(({ code }) => code).filter((code) => !NOTES_OF_A_REDACTION.includes(code)),
    ];
  });
}

/** Renamed tasks may be summed in another order. */
const isClose = (a: unknown, b: unknown) =>
  typeof a === 'number' && typeof b === 'number' ? Math.abs(a - b) < 1e-9 : undefined;

async function holdsText(draft: string, finder: TextFinder): Promise<boolean> {
  const source = await openSource(draft);
  try {
    const redaction = new Redaction(finder, draft, draft);
    for await (const entry of withoutSeals(entriesOf(source))) await redaction.search(entry);
    return redaction.isFound;
  } finally {
    await source.file.close();
  }
}

/**
 * Throws unless the copy verifies, has the source's results and holds no text. Returns its sweep.
 * `unredacted` is the sweep that the copy would hold without the redaction.
 */
export async function checkCopy(
  draft: string,
  source: Sweep,
  { subset, finder, unredacted }: { subset?: TaskSubset; finder?: TextFinder; unredacted: Sweep },
): Promise<Sweep> {
  await verify(draft).catch((error: unknown) => {
    const isInvalid = finder && error instanceof ReplayError && error.code === 'damage';
    throw isInvalid ? cannotRedact('the redacted entries would not be valid') : error;
  });
  const { copy } = await replayUnchecked(draft, { copy: wholeSweep });
  if (!isEqual(resultsOf(copy), resultsOf(source, subset))) {
    const why = "the copy's results would differ from the source's";
    throw finder ? cannotRedact(why) : badInput(`nothing was written, because ${why}`);
  }
  if (finder && !isEqualWith(conclusionsOf(copy), conclusionsOf(unredacted), isClose)) {
    throw cannotRedact("the copy's report would differ from the source's");
  }
  if (finder && (await holdsText(draft, finder))) {
    throw cannotRedact('a text would still be in the copy');
  }
  return copy;
}
