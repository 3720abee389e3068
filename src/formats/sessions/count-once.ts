/**
 * Counts each model call once. A forked or resumed session may hold unmarked copies of another
 * session's calls, so a run stores the ids of the calls that it counts, and later runs leave them out.
 */
import { sha256 } from '../../../ledgers/events/line.js';
import { addReportedUsage, allCounted } from '../../../projections/agents/agent.js';
import { plural } from '../../../projections/base/format.js';
import { round, sumKnown } from '../../../projections/statistics/summary.js';
import type { Run, Sweep } from '../../../projections/sweep/sweep.js';
import { findContradiction, runFactsOf, storedFactsOf } from '../../record/run-facts.js';
import { problemAt } from '../../system/input/input-file.js';
import type { ImportedData, ImportedRun } from '../base/importer.js';

const CALL_ALIAS = 'call:';
const aliasOf = ({ id }: { id: string }) => CALL_ALIAS + id;

/** The source id of the run that counts each call. */
function storedOwners({ runs }: Sweep): Map<string, string | undefined> {
  return new Map(
    [...runs.values()].flatMap(({ start: { source } }) =>
      (source?.aliases ?? [])
        .filter((alias) => alias.startsWith(CALL_ALIAS))
        .map((alias) => [alias, source?.id] as const),
    ),
  );
}

/**
 * A session that has grown replaces its stored run, but only if the file still starts with the stored
 * bytes. Otherwise both runs would count the earlier calls.
 */
function startsAsStored({ file }: ImportedRun, { start: { source } }: Run): boolean {
  return !source || !file || sha256(file.bytes.subarray(0, source.bytes)) === source.sha256;
}

function receiptOf({ all, isComplete }: NonNullable<ImportedRun['calls']>): ImportedRun['receipt'] {
  const usages = all.map((call) => call.tokens);
  const [tokens, usd] = [
    addReportedUsage(usages.filter(({ input, output }) => (input ?? output) !== null)),
    sumKnown(all.map((call) => call.usd)),
  ];
  if (tokens === null && usd === null) return null;
  const isPriced = usd === null || all.every((call) => call.usd !== null);
  return { usd: usd && round(usd), tokens, complete: isComplete && isPriced && allCounted(usages) };
}

/** Gives each run that lists its `calls` a receipt for those that no other run counts. */
export function countCallsOnce<Source extends ImportedData>(source: Source, sweep: Sweep): Source {
  if (!source.runs.some((run) => run.calls)) return source;
  const owners = storedOwners(sweep);
  const storedCounts = new Map<string | undefined, number>();
  for (const id of owners.values()) storedCounts.set(id, (storedCounts.get(id) ?? 0) + 1);
  const storedRuns = new Map([...sweep.runs.values()].map((run) => [run.start.source?.id, run]));
  const warnings = [...source.warnings];

  const runs = source.runs.flatMap((run): ImportedRun | [] => {
    const { calls, id, start, file } = run;
    if (!calls) return run;
    const own = calls.all.filter((call) => (owners.get(aliasOf(call)) ?? id) === id);
    const stored = own.filter((call) => owners.has(aliasOf(call)));
    const copied = calls.all.length - own.length;
    if (stored.length < (storedCounts.get(id) ?? 0)) {
      warnings.push(
        `${start.task} is left as it is stored, with model calls that these files lack`,
      );
      return [];
    }
    if (copied > 0) {
      const effect =
        own.length > 0 ? 'its tokens leave them out' : 'it has no others, and is left out';
      warnings.push(
        `${start.task} repeats ${plural(copied, 'model call')} of another session; ${effect}`,
      );
      if (own.length === 0) return [];
    }
    const counted = {
      ...run,
      aliases: own.map(aliasOf),
      receipt: receiptOf({ ...calls, all: own }),
    };
    const earlier = storedRuns.get(id);
    if (earlier && file && stored.length > 0 && !startsAsStored(run, earlier)) {
      if (own.length > stored.length) {
        const problem = 'its session is stored, and lines that were imported have changed since';
        throw problemAt(file, undefined, problem, 'Import it into a new ledger.');
      }
      if (findContradiction(storedFactsOf(sweep, earlier), runFactsOf(counted))) {
        warnings.push(`${start.task} is left as it is stored, from another copy of its file`);
        return [];
      }
    }
    for (const call of own) owners.set(aliasOf(call), id);
    if (!earlier || earlier.start.arm === start.arm) return counted;
    // Under a second arm, the same calls would count twice.
    const { arm } = earlier.start;
    warnings.push(`${start.task} stays under the arm ${arm}; to name another, use a new ledger`);
    return { ...counted, start: { ...start, arm } };
  });
  return { ...source, runs, warnings };
}
