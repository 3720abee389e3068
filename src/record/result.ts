/** A self-contained result, and the core events that store it. */
import * as z from 'zod/mini';
import {
  eventSchemas,
  ORIGINAL_SCORING,
  type EventData,
  type EventType,
  type NewEvent,
} from '../../ledgers/events/events.js';
import { tokenParts } from '../../ledgers/events/fields.js';
import { isPartialScore, type Sweep } from '../../projections/sweep/sweep.js';

const started = eventSchemas['run.started'].shape;
const finished = eventSchemas['run.finished'].shape;
const verdict = eventSchemas.verdict.shape;
const label = z.union(
  [z.string().check(z.regex(/\S/, 'is empty')), z.int()],
  'expected a string or a whole number',
);
const tokenCounts = z.union(
  [z.number().check(z.nonnegative()), z.strictObject(tokenParts)],
  `expected a total, or an object of ${Object.keys(tokenParts).join(', ')}`,
);

export const resultSchema = z.object({
  id: label,
  task: label,
  arm: label,
  seed: z.optional(started.seed),
  tags: z.optional(eventSchemas['task.tagged'].shape.tags),
  status: z.optional(finished.status),
  reason: finished.reason,
  pass: z.nullish(verdict.pass),
  score: verdict.score,
  axes: verdict.axes,
  checks: verdict.checks,
  usd: eventSchemas['cost.receipt'].shape.usd,
  tokens: z.nullish(tokenCounts),
  wallSeconds: finished.wallSeconds,
  toolCalls: finished.toolCalls,
  answer: finished.answer,
  prompt: started.prompt,
  route: started.route,
  model: z.nullish(z.string()),
});

/** What a harness hands to `append`. */
export type Result = z.infer<typeof resultSchema>;

/** One complete run, as the data of the events that will store it. */
export interface RunRecord {
  start: EventData<'run.started'>;
  end: EventData<'run.finished'> & { appendId?: string; extra?: Record<string, unknown> };
  verdict: EventData<'verdict'> | null;
  receipt: EventData<'cost.receipt'> | null;
  tags: string[];
}

type CoreEvent = NewEvent<EventType>;

/**
 * Drops null and undefined fields. Readers treat a missing field as null, and lines stay shorter.
 */
function withoutNulls<Fields extends object>(fields: Fields): Fields {
  const present: Partial<Fields> = {};
  for (const key in fields) {
    if (fields[key] !== null && fields[key] !== undefined) present[key] = fields[key];
  }
  return present as Fields;
}

export function recordOf(result: Omit<Result, 'id'>): RunRecord {
  const { seed = 0, status = 'completed', score, axes, checks, usd, route, prompt, model } = result;
  const { reason, wallSeconds, toolCalls, answer } = result;
  // An explicit `pass: null` means no verdict, even if a crashed grader left a score.
  const pass =
    result.pass === undefined && typeof score === 'number' ? score === 1 : (result.pass ?? null);
  const scoreOnly = (result.pass === undefined && isPartialScore(score)) || undefined;
  const tokens = typeof result.tokens === 'number' ? { total: result.tokens } : result.tokens;
  const receipt = withoutNulls({ usd, tokens: tokens && withoutNulls(tokens) });
  const agent = model ? { model } : undefined;
  return {
    start: withoutNulls({
      task: String(result.task),
      arm: String(result.arm),
      seed,
      route,
      prompt,
      agent,
    }),
    end: withoutNulls({ status, reason, wallSeconds, toolCalls, answer }),
    verdict: pass === null ? null : withoutNulls({ pass, score, scoreOnly, axes, checks }),
    receipt: Object.keys(receipt).length > 0 ? receipt : null,
    tags: result.tags ?? [],
  };
}

export function tagEvents(sweep: Sweep, { start: { task }, tags }: RunRecord): CoreEvent[] {
  if (tags.length === 0) return [];
  const added = [...new Set(tags)].filter((tag) => !sweep.tasks.get(task)?.tags.has(tag));
  return added.length > 0 ? [{ type: 'task.tagged', run: null, data: { task, tags: added } }] : [];
}

/** A new verdict joins the scoring that reports show by default. */
export function currentScoring({ scoring }: Sweep): { scoring?: string } {
  return scoring === ORIGINAL_SCORING ? {} : { scoring };
}

export function verdictEvent(sweep: Sweep, run: string, data: EventData<'verdict'>): CoreEvent {
  return { type: 'verdict', run, data: { ...data, ...currentScoring(sweep) } };
}

/**
 * `run.finished` comes last, so that a partly written run reads as in flight, not as finished with
 * parts missing.
 */
export function runEvents(sweep: Sweep, run: string, record: RunRecord): CoreEvent[] {
  const { start, end, receipt } = record;
  const events = tagEvents(sweep, record);
  events.push({ type: 'run.started', run, data: start });
  if (receipt) events.push({ type: 'cost.receipt', run, data: receipt });
  if (record.verdict) events.push(verdictEvent(sweep, run, record.verdict));
  events.push({ type: 'run.finished', run, data: end });
  return events;
}

/**
 * A zero receipt for a run that was recorded again as `other`, so that its cost is counted once.
 */
export function zeroedReceipt(run: string, other: string): NewEvent<'cost.receipt'> {
  const tokens = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };
  return { type: 'cost.receipt', run, data: { usd: 0, tokens, basis: `counted in ${other}` } };
}

export function redactedNameWarning({ task, arm }: RunRecord['start']): string | undefined {
  const name = [task, arm].find((each) => each.includes('[redacted:'));
  return name && `a name holds what looks like a secret, and is stored as ${name}`;
}
