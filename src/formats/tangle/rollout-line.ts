/**
 * The fields of a `tangle.rollout.v1` line that are read. Fields that older lines lack are
 * optional.
 */
import * as z from 'zod/mini';
import { eventSchemas } from '../../../ledgers/events/events.js';
import { count, maybeAmount, maybeFlag, maybeText, name } from '../../../ledgers/events/fields.js';
import { answeringModels, runEnd } from '../../../ledgers/events/run-fields.js';
import { truncateDepth } from '../../../ledgers/events/values.js';
import type { Turn } from '../../../projections/agents/agent.js';

export const ROLLOUT_SCHEMA = 'tangle.rollout.v1';

const verdict = eventSchemas.verdict.shape;
const plan = eventSchemas['sweep.planned'].shape;

const message = z.object({
  role: z.enum(['system', 'user', 'assistant', 'tool']),
  content: maybeText,
  reasoning_content: maybeText,
  tool_call_id: maybeText,
  is_copied_context: maybeFlag,
  tool_calls: z.nullish(
    z.array(z.object({ id: z.string(), function: z.object({ name, arguments: z.string() }) })),
  ),
});

export const rolloutLineSchema = z.object({
  schema: z.literal(ROLLOUT_SCHEMA),
  rollout_id: name,
  run_id: name,
  parent_rollout_id: maybeText,
  experiment_id: maybeText,
  candidate_id: maybeText,
  generation: z.nullish(z.int()),
  candidate_index: z.nullish(z.int()),
  role: z.enum(['agent', 'supervisor', 'worker', 'proposer', 'judge', 'analyst']),
  task: z.object({ suite: name, instance_id: name, split: name, rep: count }),
  policy: z.object({
    harness: maybeText,
    harness_version: maybeText,
    model: maybeText,
    provider: maybeText,
    profile_commit: maybeText,
  }),
  messages: z.array(message),
  outcome: z.object({
    reward: z.nullable(z.number()),
    reward_source: maybeText,
    verdict: z.optional(z.unknown()),
    metrics: z.record(z.string(), z.unknown()),
    is_completed: z.boolean(),
    is_truncated: z.boolean(),
    error: maybeText,
    realness_gated: maybeFlag,
  }),
  cost: z.object({
    usd: maybeAmount,
    tokens_in: maybeAmount,
    tokens_out: maybeAmount,
    tokens_reasoning: maybeAmount,
    cache_read: maybeAmount,
    cache_write: maybeAmount,
    wall_s: maybeAmount,
  }),
  /** Present only on lines that replay wrote. */
  sweep_ledger: z.optional(
    z.object({
      arm_index: z.nullable(count),
      baseline: plan.baseline,
      comparisons: plan.comparisons,
      tags: z.array(name),
      reason: maybeText,
      follows: maybeText,
      corrected: maybeFlag,
      axes: verdict.axes,
      scoreOnly: verdict.scoreOnly,
      trials: verdict.trials,
      answered: answeringModels,
      measures: runEnd.shape.measures,
      outside: runEnd.shape.outside,
    }),
  ),
});

export const exportedOutcomeSchema = z.object({
  verdict: z.nullable(
    z.object({ pass: verdict.pass, score: verdict.score, checks: verdict.checks }),
  ),
  metrics: z.object({
    status: runEnd.shape.status,
    attempt: count,
    tool_calls: runEnd.shape.toolCalls,
    usd_complete: z.boolean(),
    tokens_complete: z.boolean(),
    tokens_total: maybeAmount,
  }),
});

export type Rollout = z.infer<typeof rolloutLineSchema>;

export function idOf({ run_id }: Rollout, rolloutId: string): string {
  return `${run_id}/${rolloutId}`;
}

export function isOwnExport({ role, outcome: { metrics } }: Rollout): boolean {
  return role === 'agent' && 'usd_complete' in metrics && 'attempt' in metrics;
}

function parseToolInput(text: string): unknown {
  try {
    return truncateDepth(JSON.parse(text));
  } catch {
    return text;
  }
}

export function turnsOf({ messages }: Rollout, isSubagent = false): Turn[] {
  return messages.map((each): Turn => {
    const subagentFlag = (isSubagent || each.is_copied_context) && { subagent: true };
    const text = each.content ?? '';
    if (each.role === 'tool') {
      return { role: 'tool', callId: each.tool_call_id ?? '', text, ...subagentFlag };
    }
    if (each.role !== 'assistant') return { role: 'user', text, ...subagentFlag };
    return {
      role: 'assistant',
      text: each.content ?? null,
      reasoning: each.reasoning_content ?? null,
      calls: (each.tool_calls ?? []).map(({ id, function: { name, arguments: text } }) => ({
        id,
        name,
        input: parseToolInput(text),
      })),
      ...subagentFlag,
    };
  });
}
