/**
 * Counts each model call once. A forked or resumed session may hold unmarked copies of another
 * session's calls, so a run stores the ids of the calls that it counts, and later runs leave them out.
 */
import { sha256 } from '../../../ledgers/events/line.js';
import { addReportedUsage, allCounted } from '../../../projections/agents/agent.js';
import { plural } from '../../../projections/base/format.js';
import { round, sumKnown } from '../../../projections/statistics/summary.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';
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
function requireOnlyAppended({ id, file }: ImportedRun, { runs }: Sweep): void {
  const stored = [...runs.values()].findLast(({ start }) => start.source?.id === id)?.start.source;
  if (!stored || !file || sha256(file.bytes.subarray(0, stored.bytes)) === stored.sha256) return;
  const problem = 'its session is stored, and lines that were imported have changed since';
  throw problemAt(file, undefined, problem, 'Import it into a new ledger.');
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
  const warnings = [...source.warnings];

  const runs = source.runs.flatMap((run): ImportedRun | [] => {
    const { calls, id, start } = run;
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
    if (stored.length > 0 && own.length > stored.length) requireOnlyAppended(run, sweep);
    for (const call of own) owners.set(aliasOf(call), id);
    return { ...run, aliases: own.map(aliasOf), receipt: receiptOf({ ...calls, all: own }) };
  });
  return { ...source, runs, warnings };
}
