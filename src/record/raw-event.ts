/**
 * Checks a harness's event against the sweep so far, because an appended event cannot be removed.
 */
import * as z from 'zod/mini';
import { badInput } from '../../ledgers/errors.js';
import {
  blobsOf,
  eventSchemas,
  isEventType,
  isType,
  ORIGINAL_SCORING,
  type EventData,
  type NewEvent,
} from '../../ledgers/events/events.js';
import { formatList } from '../../projections/base/format.js';
import { describeChange, exclusionOf, givenVerdictOf } from '../../projections/sweep/amendments.js';
import { isCellRun, verdictOf, type Sweep } from '../../projections/sweep/sweep.js';
import { redactedNameWarning, resultSchema } from './result.js';

export const rawEventSchema = z.strictObject({
  id: z.optional(resultSchema.shape.id),
  type: z.string(),
  run: z.nullish(z.string()),
  data: z.optional(z.record(z.string(), z.unknown())),
});

export type RawEvent = z.infer<typeof rawEventSchema>;

export function unusedKeysWarning(keys: string[]): string | undefined {
  return keys.length > 0 ? `no report reads ${formatList(keys)}, though it is stored` : undefined;
}

export function startWarning(sweep: Sweep, start: EventData<'run.started'>): string | undefined {
  const amendment = isCellRun(start) && (exclusionOf(sweep, start) ?? givenVerdictOf(sweep, start));
  if (amendment) return `this run is stored but does not count, since ${describeChange(amendment)}`;
  const stored = isCellRun(start) ? (sweep.cells.get(start)?.run ?? null) : null;
  if (verdictOf(stored, sweep.scoring) === null) return redactedNameWarning(start);
  return (
    `task ${start.task}, arm ${start.arm}, seed ${start.seed} was already scored, and this run ` +
    'replaces that one; give each repetition its own seed'
  );
}

function requireKnownArms(sweep: Sweep, plan: EventData<'sweep.planned'>): void {
  const { arms, baseline, comparisons } = plan;
  const planned = new Set([...sweep.arms, ...arms.map(({ name }) => name)]);
  const unknown = [baseline ?? [], ...(comparisons ?? [])].flat().find((arm) => !planned.has(arm));
  if (unknown !== undefined) throw badInput(`the plan compares "${unknown}", which is not an arm`);
}

/**
 * Throws if the event is invalid at this point in the sweep. Returns a warning if the event will
 * not count as its sender expects.
 */
export function checkRawEvent(sweep: Sweep, event: NewEvent): string | undefined {
  const { type, data } = event;
  if (!isEventType(type)) return `no built-in projection reads the type ${type}`;
  if (/^(ledger|import)\./.test(type)) {
    throw badInput(`${type} is written only by the ledger itself`);
  }
  if (type === 'sweep.amended') throw badInput(`${type} is written only by replay amend`);
  if (/^(runner|workspace)\./.test(type)) throw badInput(`${type} is written only by replay run`);
  const unusedWarning = unusedKeysWarning(
    Object.keys(data).filter(
      (key) => key !== 'appendId' && !Object.hasOwn(eventSchemas[type].shape, key),
    ),
  );

  const run = sweep.runs.get(event.run ?? '');
  if (isType(event, 'run.started')) {
    if (run) throw badInput(`run ${run.id} has already started`, 'Give each attempt a new run id.');
    return startWarning(sweep, event.data) ?? unusedWarning;
  }
  if (event.run !== null && !run) {
    throw badInput(`run ${event.run} has not started`, 'Append its run.started first.');
  }
  if (isType(event, 'sweep.planned')) requireKnownArms(sweep, event.data);
  if (type === 'run.finished' && blobsOf(event).length > 0) {
    throw badInput(
      'data.evidence names blobs, which append cannot store',
      'Use a field of your own.',
    );
  }
  if (isType(event, 'run.finished') && event.data.taints) {
    throw badInput('data.taints is written only by replay run', 'Append the run with no verdict.');
  }
  if ('graderOutputs' in data && blobsOf(event).length > 0) {
    throw badInput(
      'data.graderOutputs names blobs, which append cannot store',
      'Use text instead.',
    );
  }
  if (run?.end && type === 'stream.event') {
    throw badInput(`run ${run.id} has ended`, 'Append its output before its run.finished.');
  }
  if (run?.end && (type === 'run.finished' || type === 'orphan.reconciled')) {
    return `run ${run.id} had already ended as ${run.end.status}, which stands`;
  }
  if (isType(event, 'verdict') && run?.verdicts.has(event.data.scoring ?? ORIGINAL_SCORING)) {
    return `run ${run.id} already has a verdict, which stands; to grade again, name a new scoring`;
  }
  return unusedWarning;
}
