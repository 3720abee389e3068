/**
 * The base rollout line: that of a run with no subagents, outside the improvement loop. Other kinds
 * of line are derived from it.
 */
import type { Entry, EventData } from '../../ledgers/events/events.js';
import { supervisorSpend } from '../evolve/subagent-usage.js';
import type { Spend } from '../sweep/spend.js';
import { answeringModelsOf } from '../sweep/models.js';
import {
  hitLimit,
  reasonUnscored,
  scoreOf,
  verdictOf,
  type Run,
  type Sweep,
} from '../sweep/sweep.js';
import { conversationOf, type BufferedRun, type Message } from './conversation.js';

export interface RolloutContext {
  sweep: Sweep;
  scoring: string;
  ledgerId: string;
}

export interface RolloutLine {
  schema: string;
  rollout_id: string;
  parent_rollout_id: string | null;
  run_id: string;
  experiment_id: string | null;
  candidate_id: string;
  generation: number | null;
  candidate_index: number | null;
  role: 'agent' | 'supervisor' | 'worker' | 'proposer';
  task: { suite: string; instance_id: string; split: string; seed: number | null; rep: number };
  policy: Record<
    'harness' | 'harness_version' | 'model' | 'provider' | 'profile_commit',
    string | null
  > & { sampling: null };
  messages: Message[];
  tool_defs: { type: string; function: { name: string } }[];
  outcome: {
    reward: number | null;
    reward_source: string | null;
    verdict: {
      pass: boolean;
      score: number;
      checks: NonNullable<EventData<'verdict'>['checks']>;
    } | null;
    metrics: Record<string, unknown>;
    is_completed: boolean;
    is_truncated: boolean;
    error: string | null;
    realness_gated: boolean;
  };
  cost: ReturnType<typeof rolloutCost>;
  artifacts: Record<'patch_path' | 'run_dir' | 'transcript_ref', null>;
  provenance: { captured_at: string; capture: string; gap?: string };
  /** Present only on the lines of cells' runs. */
  sweep_ledger?: ReturnType<typeof reimportFields>;
}

const SPLITS = ['holdout', 'canary', 'dev'];

export function rolloutCost(
  { usd, tokens }: Pick<Spend, 'usd' | 'tokens'>,
  wallSeconds?: number | null,
) {
  return {
    usd,
    tokens_in: tokens.input,
    tokens_out: tokens.output,
    tokens_reasoning: tokens.reasoning,
    cache_read: tokens.cacheRead,
    cache_write: tokens.cacheWrite,
    wall_s: wallSeconds ?? null,
  };
}

/**
 * Data that a report needs but the rollout format has no key for. With these fields, the lines can
 * be imported again.
 */
export function reimportFields(sweep: Sweep, run: Run, scoring: string) {
  const { start, end } = run;
  const isWithdrawn = !sweep.cells.has(start);
  return {
    arm_index: isWithdrawn ? null : [...sweep.arms].indexOf(start.arm),
    baseline: sweep.plan.baseline ?? undefined,
    comparisons: sweep.plan.comparisons ?? undefined,
    tags: [...(sweep.tasks.get(start.task)?.tags ?? [])],
    reason: (verdictOf(run, scoring) ? end?.reason : reasonUnscored(run, scoring)) ?? undefined,
    follows: run.follows?.id,
    corrected: run.correction && true,
    axes: verdictOf(run, scoring)?.axes,
    scoreOnly: verdictOf(run, scoring)?.scoreOnly,
    trials: verdictOf(run, scoring)?.trials,
    answered: answeringModelsOf(run),
    measures: end?.measures,
    outside: end?.outside,
  };
}

export function ledgerIdOf(opened: Entry | undefined): string {
  return opened?.hash.slice(0, 16) ?? '';
}

export function baseRolloutLine(
  context: RolloutContext,
  run: Run,
  output: BufferedRun,
  endEntry: Entry,
): RolloutLine {
  const { sweep, scoring } = context;
  const { task, arm, seed, agent, source } = run.start;
  const { status = 'interrupted', reason, wallSeconds, toolCalls } = run.end ?? {};
  const { gap, messages, tools } = conversationOf(sweep, run, output);
  const verdict = verdictOf(run, scoring);
  const spend = supervisorSpend(run);
  const tags = sweep.tasks.get(task)?.tags;
  const truncated = hitLimit(status);
  return {
    schema: 'tangle.rollout.v1',
    rollout_id: run.id,
    parent_rollout_id: null,
    run_id: context.ledgerId,
    experiment_id: sweep.plan.name ?? null,
    candidate_id: arm,
    generation: null,
    candidate_index: null,
    role: 'agent',
    task: {
      suite: sweep.plan.name?.length ? sweep.plan.name : 'sweep',
      instance_id: task,
      split:
        SPLITS.find((split) => tags?.has(split) === true || tags?.has(`split=${split}`)) ??
        'search',
      seed,
      rep: seed,
    },
    policy: {
      harness: agent?.kind ?? null,
      harness_version: agent?.version ?? null,
      model: agent?.model ?? null,
      provider: agent?.provider ?? null,
      profile_commit: null,
      sampling: null,
    },
    messages,
    tool_defs: tools.map((name) => ({ type: 'function', function: { name } })),
    outcome: {
      reward: verdict && scoreOf(verdict),
      reward_source: verdict && `sweep-ledger/${run.givenVerdict ? 'amended' : scoring}`,
      verdict: verdict && {
        pass: verdict.pass,
        score: scoreOf(verdict),
        checks: verdict.checks ?? [],
      },
      metrics: {
        status,
        attempt: run.attempt,
        counts: run.cell?.run === run,
        tool_calls: toolCalls ?? null,
        usd_complete: spend.complete,
        tokens_complete: spend.tokensComplete,
        tokens_total: spend.tokens.total,
      },
      is_completed: status === 'completed',
      is_truncated: truncated,
      error: status === 'completed' || truncated ? null : `${status}${reason ? `: ${reason}` : ''}`,
      realness_gated: false,
    },
    cost: rolloutCost(spend, wallSeconds),
    artifacts: { patch_path: null, run_dir: null, transcript_ref: null },
    provenance: {
      captured_at: endEntry.ts,
      capture: source ? 'backfill' : 'settle-time',
      ...(gap !== undefined && { gap }),
    },
    sweep_ledger: reimportFields(sweep, run, scoring),
  };
}
