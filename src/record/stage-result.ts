/** The events that store a harness's self-contained result. */
import stableStringify from 'fast-json-stable-stringify';
import { badInput } from '../../ledgers/errors.js';
import type { NewEvent } from '../../ledgers/events/events.js';
import { sha256 } from '../../ledgers/events/line.js';
import { valueProblem } from '../../ledgers/events/values.js';
import { RESULT_PREFIX_LENGTH, RESULT_RUN_ID } from '../../ledgers/reading/lookup-keys.js';
import { tokensOf } from '../../projections/sweep/spend.js';
import type { Sweep } from '../../projections/sweep/sweep.js';
import { unusedKeysWarning } from './raw-event.js';
import {
  recordOf,
  resultSchema,
  runEvents,
  zeroedReceipt,
  type Result,
  type RunRecord,
} from './result.js';

/** A result's run id is this prefix, followed by a digest of the result's content. */
export function runPrefixOf({ id }: Result): string {
  return `r-${sha256(String(id))}`.slice(0, RESULT_PREFIX_LENGTH);
}

/**
 * The runs whose result was only partly written before a crash, keyed by the id prefix that a
 * resent result will share.
 */
export function findPartialRuns(sweep: Sweep): Map<string, string> {
  const open = [...sweep.runs.values()].filter(({ id, end }) => !end && RESULT_RUN_ID.test(id));
  return new Map(open.map(({ id }) => [id.slice(0, RESULT_PREFIX_LENGTH), id]));
}

/**
 * The same result always gets the same run id, so that resending it completes a partial run. If
 * that run was closed as an orphan, another id is derived.
 */
function runIdFor(sweep: Sweep, result: Result): string {
  const idPrefix = runPrefixOf(result);
  for (let content = sha256(stableStringify(result)); ; content = sha256(content)) {
    const name = idPrefix + content.slice(0, 6);
    const end = sweep.runs.get(name)?.end;
    if (!end || 'appendId' in end) return name;
  }
}

function tokensWarning({ receipt }: RunRecord): string | undefined {
  const { total, ...parts } = receipt?.tokens ?? {};
  const { output, reasoning, total: sum } = tokensOf(parts);
  const agree =
    (reasoning ?? 0) <= (output ?? Infinity) && (sum === null || (total ?? sum) === sum);
  return agree
    ? undefined
    : 'its tokens do not add up: input leaves out cached ones, and output includes reasoning';
}

/**
 * Only the last event has the result's id, so that a result counts as stored only when all its
 * events are.
 */
export function resultEvents(sweep: Sweep, partialRuns: Map<string, string>, result: Result) {
  const problem = valueProblem(result, 'result');
  if (problem !== null) throw badInput(problem);
  if ([result.pass, result.score, result.status].every((value) => value === undefined)) {
    throw badInput('pass is missing', 'Give true, false, or null for a run that has no verdict.');
  }
  const appendId = String(result.id);
  const run = runIdFor(sweep, result);

  const record = recordOf(result);
  const isUnused = (key: string) =>
    !Object.hasOwn(resultSchema.shape, key) ||
    (!record.verdict && ['score', 'axes', 'checks'].includes(key));
  const extra = Object.entries<unknown>(result).filter(
    ([key, value]) => isUnused(key) && value !== undefined,
  );
  record.end = {
    ...record.end,
    appendId,
    ...(extra.length > 0 && { extra: Object.fromEntries(extra) }),
  };

  const events: NewEvent[] = [];
  const partialRun = partialRuns.get(run.slice(0, RESULT_PREFIX_LENGTH));
  if (partialRun !== undefined && partialRun !== run) {
    events.push(zeroedReceipt(partialRun, run));
    events.push({
      type: 'orphan.reconciled',
      run: partialRun,
      data: { reason: `sent again as ${run}` },
    });
  }
  events.push(...runEvents(sweep, run, record));
  return { events, warning: tokensWarning(record) ?? unusedKeysWarning(extra.map(([key]) => key)) };
}
