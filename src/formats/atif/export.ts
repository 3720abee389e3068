/**
 * Exports one ATIF trajectory for each ended run of a cell. ATIF readers refuse unknown keys
 * outside `extra`.
 */
import { isObject } from '../../../ledgers/events/events.js';
import type { AssistantTurn, Turn } from '../../../projections/agents/agent.js';
import { countOf } from '../../../projections/base/collections.js';
import { plural } from '../../../projections/base/format.js';
import { ledgerIdOf } from '../../../projections/rollout/line.js';
import { runRowOf } from '../../../projections/runs.js';
import { answeringModelsOf } from '../../../projections/sweep/models.js';
import { agentSpend } from '../../../projections/sweep/spend.js';
import { verdictOf, type Run } from '../../../projections/sweep/sweep.js';
import { readRunEntries } from '../../../replay/read-runs.js';
import { readConversations, type Conversations } from '../base/conversations.js';
import type { Exporter, ExportSource } from '../base/exporter.js';
import { safeFileName } from '../base/file-name.js';

interface ObservationResult {
  source_call_id?: string;
  content?: string;
  subagent_trajectory_ref?: { trajectory_id: string }[];
}

interface Step {
  source: 'system' | 'user' | 'agent';
  message: string;
  reasoning_content?: string;
  tool_calls?: { tool_call_id: string; function_name: string; arguments: object }[];
  observation?: { results: ObservationResult[] };
}

function agentStep({ text, reasoning, calls }: AssistantTurn): Step {
  const toolCalls = calls.map(({ id, name, input }) => ({
    tool_call_id: id,
    function_name: name,
    arguments: isObject(input) ? input : { input: input ?? undefined },
  }));
  return {
    source: 'agent',
    message: text ?? '',
    reasoning_content: reasoning ?? undefined,
    tool_calls: calls.length > 0 ? toolCalls : undefined,
  };
}

class StepBuilder {
  readonly all: Step[] = [];
  readonly stepsByCallId = new Map<string, Step>();

  constructor(turns: readonly Turn[]) {
    for (const turn of turns) {
      if (turn.role === 'tool') this.addObservation(turn.callId, { content: turn.text });
      else if (turn.role === 'user') this.all.push({ source: 'user', message: turn.text });
      else {
        const step = agentStep(turn);
        this.all.push(step);
        for (const { id } of turn.calls) this.stepsByCallId.set(id, step);
      }
    }
  }

  /**
   * In ATIF a result may refer only to a call in the same step, so a result without a matching call
   * gets a step of its own.
   */
  addObservation(callId: string, result: ObservationResult): void {
    const step = this.stepsByCallId.get(callId);
    if (!step) {
      this.all.push({ source: 'system', message: '', observation: { results: [result] } });
      return;
    }
    const { results } = (step.observation ??= { results: [] });
    const same = results.find(({ source_call_id }) => source_call_id === callId);
    if (same && result.content === undefined) Object.assign(same, result);
    else results.push({ source_call_id: callId, ...result });
  }
}

/**
 * Builds a trajectory with its subagents embedded, and removes those from `subagents`. The root
 * trajectory also embeds the subagents that no call started.
 */
function trajectoryOf(
  id: string,
  run: Run,
  turns: Turn[],
  { subagents, own }: Omit<Conversations, 'notes'>,
) {
  const steps = new StepBuilder(turns);
  const embedded: object[] = [];
  function embed(callId: string): void {
    const subagentTurns = subagents.get(callId);
    if (!subagentTurns) return;
    subagents.delete(callId);
    const trajectory_id = `${id}/${embedded.length + 1}`;
    embedded.push(trajectoryOf(trajectory_id, run, subagentTurns, { subagents, own }));
    steps.addObservation(callId, { subagent_trajectory_ref: [{ trajectory_id }] });
  }
  for (const callId of steps.stepsByCallId.keys()) embed(callId);
  if (turns === own) for (const callId of subagents.keys()) embed(callId);
  // A trajectory must have a step.
  if (steps.all.length === 0) steps.all.push({ source: 'system', message: '' });

  const { agent } = run.start;
  return {
    schema_version: 'ATIF-v1.7',
    session_id: id,
    trajectory_id: id,
    agent: {
      name: agent?.kind ?? 'unknown',
      version: agent?.version ?? 'unknown',
      model_name: turns === own ? (run.end?.model ?? agent?.model ?? undefined) : undefined,
    },
    steps: steps.all.map((step, index) => ({ step_id: index + 1, ...step })),
    subagent_trajectories: embedded.length > 0 ? embedded : undefined,
  };
}

/**
 * An incomplete cost or token count is only a lower bound. It goes under `extra`, so that readers
 * do not take it for a total.
 */
function metricsOf(run: Run, steps: number) {
  const { usd, complete, tokens, tokensComplete } = agentSpend(run);
  const { input, cacheRead, cacheWrite, output, reasoning, total } = tokens;
  const completeCount = (count: number | null) =>
    tokensComplete && count !== null ? Math.round(count) : undefined;
  return {
    total_prompt_tokens: completeCount(
      input === null ? null : input + (cacheRead ?? 0) + (cacheWrite ?? 0),
    ),
    total_completion_tokens: completeCount(output),
    total_cached_tokens: completeCount(cacheRead),
    total_cost_usd: complete ? usd : undefined,
    total_steps: steps,
    extra: {
      total_cache_write_tokens: completeCount(cacheWrite),
      total_reasoning_tokens: completeCount(reasoning),
      total_tokens: completeCount(total),
      cost_usd_at_least: complete ? undefined : (usd ?? undefined),
      tokens_at_least: tokensComplete ? undefined : (total ?? undefined),
    },
  };
}

function documentOf(
  { sweep, entries, scoring, head }: ExportSource,
  run: Run,
  threads: Conversations,
) {
  // Run ids are unique only within a ledger.
  const id = `${ledgerIdOf(entries[0])}/${run.id}`;
  const trajectory = trajectoryOf(id, run, threads.own, threads);
  const { task, arm, seed, status, reason, pass, score, wallSeconds, attempt, counts } = runRowOf(
    run,
    scoring,
  );
  return {
    ...trajectory,
    notes: [...threads.notes].join(' ') || undefined,
    final_metrics: metricsOf(run, trajectory.steps.length),
    extra: {
      sweep_ledger: {
        ...{ task, arm, seed, run: run.id, status, reason, pass, score, wallSeconds, head },
        ...{ attempt, counts, corrects: run.follows?.id },
        scoreOnly: verdictOf(run, scoring)?.scoreOnly,
        trials: verdictOf(run, scoring)?.trials,
        answered: answeringModelsOf(run),
        // An import scores only a completed run.
        ...(run.givenVerdict && { status: 'completed', amendment: run.givenVerdict.reason }),
        baseline: sweep.plan.baseline ?? [...sweep.arms][0],
      },
    },
  };
}

export const atif: Exporter = {
  kind: 'atif',
  keeps: ['ledger.opened'],

  async *folder(ledger) {
    const runs = ledger.runs.filter(({ cell }) => cell !== null);
    const inFlight = countOf(runs, ({ end }) => end === null);
    if (inFlight > 0) ledger.warn(`left out ${plural(inFlight, 'run')} still in flight`);
    // The number keeps names unique on any file system, and sorts a retry after the run that it
    // retries.
    const numbers = new Map([...ledger.sweep.runs.keys()].map((id, index) => [id, index + 1]));
    const ended = runs.filter(({ end }) => end !== null);
    for await (const [run, entries] of readRunEntries(ledger, ended)) {
      const { task, arm, seed } = run.start;
      const number = String(numbers.get(run.id)).padStart(7, '0');
      const document = documentOf(ledger, run, await readConversations(ledger, run, entries));
      yield {
        name: `${number}-${safeFileName(task)}-${safeFileName(arm)}-${seed}.json`,
        content: `${JSON.stringify(document, null, 2)}\n`,
      };
    }
  },
};
