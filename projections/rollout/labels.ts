/**
 * Version 2 of the reward labels: a proposer is rewarded for its gain over the baseline, and a
 * subagent for its contribution.
 */
import { text } from '../agents/fields.js';
import { SubagentReports, type Subagent } from '../agents/subagents.js';
import { eventsIn } from '../agents/transcript.js';
import { isMeasuredStep } from '../evolve/staircase.js';
import { roundToMilliseconds } from '../evolve/subagent-usage.js';
import { isComplete } from '../evolve/tally.js';
import { staircaseOf } from '../evolve/verdicts.js';
import { sumOrNull } from '../report/outcomes.js';
import { round } from '../statistics/summary.js';
import { BASELINE, commitOf } from '../sweep/loop-state.js';
import { ownCharges, spendOf, tokensOf } from '../sweep/spend.js';
import type { Run, Sweep } from '../sweep/sweep.js';
import type { BufferedRun } from './conversation.js';
import { rolloutCost, type RolloutLine } from './line.js';

/**
 * Adds the arm's generation, candidate index and commit in the improvement loop. Outside a loop,
 * returns the line unchanged.
 */
function withLoopPosition(line: RolloutLine, { loop }: Sweep, arm: string): RolloutLine {
  if (!loop) return line;
  const candidate = loop.candidates.get(arm);
  const isKnown = candidate !== undefined || arm === BASELINE;
  return {
    ...line,
    candidate_id: arm,
    generation: candidate?.generation.generation ?? (isKnown ? -1 : null),
    candidate_index: candidate?.index ?? (isKnown ? -1 : null),
    policy: { ...line.policy, profile_commit: isKnown ? commitOf(loop, arm) : null },
  };
}

/** The label of each measured candidate, keyed by the run id of its last shot. */
export function proposerLabels(sweep: Sweep, scoring: string) {
  if (!sweep.loop) return new Map<string, never>();
  const { steps, baseline, extent } = staircaseOf(sweep, scoring);
  const labels = steps.filter(isMeasuredStep).flatMap(({ candidate, own, verdict }) => {
    if (!candidate || verdict === 'undecided') return [];
    const { seat, index, generation, shot } = candidate;
    const gain = (own.resolved.length - baseline.resolved.length) / extent.tasks.length;
    const label = {
      arm: own.arm,
      instance: `gen${generation.generation}-cand${index}-${seat}`,
      // A missing cell is unknown rather than failed, so incomplete results give no reward.
      reward: isComplete(own) && isComplete(baseline) ? round(gain) : null,
      metrics: {
        resolved_count: own.resolved.length,
        baseline_resolved_count: baseline.resolved.length,
        instance_count: extent.tasks.length,
        proposer: seat,
        shot_receipts: generation.shots.get(seat)?.map(({ run }) => run) ?? [],
        staircase_verdict: verdict,
      },
    };
    return [[shot.run, label] as const];
  });
  return new Map(labels);
}

type ProposerLabel = NonNullable<ReturnType<ReturnType<typeof proposerLabels>['get']>>;

/** A proposer's line has the transcript of its last shot, and the cost of all its shots. */
export function proposerLine(
  line: RolloutLine,
  sweep: Sweep,
  scoring: string,
  label: ProposerLabel,
): RolloutLine {
  const { sweep_ledger, ...rest } = withLoopPosition(line, sweep, label.arm);
  const { reward, metrics } = label;
  const shots = metrics.shot_receipts.flatMap((run) => sweep.runs.get(run) ?? []);
  const spend = spendOf(shots.flatMap(ownCharges));
  const seconds = sumOrNull(shots, ({ end }) => end?.wallSeconds);
  return {
    ...rest,
    role: 'proposer',
    task: {
      ...line.task,
      suite: `${line.task.suite}-proposer`,
      instance_id: label.instance,
      seed: null,
      rep: 0,
    },
    outcome: {
      ...line.outcome,
      reward,
      reward_source: reward === null ? null : `sweep-ledger/${scoring}/baseline-relative-v2`,
      metrics: { ...metrics, usd_complete: spend.complete, tokens_complete: spend.tokensComplete },
    },
    cost: rolloutCost(spend, seconds && round(seconds)),
  };
}

function contributionReward(
  pass: boolean | undefined,
  { delivered }: Subagent,
  subagents: readonly Subagent[],
) {
  if (!pass) return { reward: pass === false ? 0 : null, match: 'unresolved' };
  if (delivered) return { reward: 1, match: 'delivered' };
  return subagents.some((each) => each.delivered)
    ? { reward: 0, match: 'bystander' }
    : { reward: null, match: 'unknown' };
}

function subagentLines(
  supervisor: RolloutLine,
  subagents: readonly Subagent[],
  { stdout }: BufferedRun,
): RolloutLine[] {
  const { sweep_ledger, outcome, ...shared } = supervisor;
  const collector = new SubagentReports();
  for (const event of stdout.flatMap(eventsIn)) collector.read(event);
  return subagents.map((subagent) => {
    const { label, startedAt, endedAt, model = null, usd = null } = subagent;
    const { reward, match } = contributionReward(outcome.verdict?.pass, subagent, subagents);
    const report = collector.reports.get(label) ?? {};
    const turns = [
      ['user', text(report.prompt)],
      ['assistant', text(report.answer)],
    ] as const;
    const messages = text(report.answer)
      ? turns.filter(([, content]) => content).map(([role, content]) => ({ role, content }))
      : [];
    const { gap, ...provenance } = supervisor.provenance;
    const seconds =
      typeof startedAt === 'number' && endedAt
        ? Math.max(0, roundToMilliseconds(endedAt - startedAt))
        : null;
    return {
      ...shared,
      rollout_id: `${supervisor.rollout_id}/${label}`,
      parent_rollout_id: supervisor.rollout_id,
      role: 'worker',
      policy: {
        ...shared.policy,
        harness: text(report.harness),
        harness_version: null,
        model,
        provider: null,
      },
      messages,
      tool_defs: [],
      outcome: {
        reward,
        reward_source: outcome.reward_source && `${outcome.reward_source}/contribution-v2`,
        verdict: null,
        metrics: {
          worker_label: label,
          has_patch: subagent.hasPatch,
          delivered_match: match,
          bystander: match === 'bystander',
          split_visibility: outcome.metrics.split_visibility,
        },
        is_completed: messages.length > 0,
        is_truncated: false,
        error: null,
        realness_gated: false,
      },
      cost: rolloutCost({ usd, tokens: tokensOf(subagent.tokens) }, seconds),
      provenance:
        messages.length > 0 ? provenance : { ...provenance, gap: 'the worker reported no answer' },
    };
  });
}

/** The line of a cell's run, followed by the lines of its subagents. */
export function cellLines(
  plainLine: RolloutLine,
  sweep: Sweep,
  run: Run,
  output: BufferedRun,
): RolloutLine[] {
  const { loop } = sweep;
  const { workers: subagents = [] } = run.end ?? {};
  if (!loop && subagents.length === 0) return [plainLine];
  const { outcome } = plainLine;
  const visibility = (['public', 'private'] as const).find((side) =>
    loop?.plan[side].includes(run.start.task),
  );
  const line: RolloutLine = {
    ...withLoopPosition(plainLine, sweep, run.start.arm),
    role: subagents.length > 0 ? 'supervisor' : 'agent',
    outcome: {
      ...outcome,
      reward: outcome.verdict && Number(outcome.verdict.pass),
      metrics: {
        ...outcome.metrics,
        resolved: outcome.verdict?.pass ?? null,
        workers: subagents.length,
        split_visibility: visibility,
      },
    },
  };
  return [line, ...subagentLines(line, subagents, output)];
}
