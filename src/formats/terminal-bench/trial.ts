/** Converts one Terminal-Bench trial into a run. */
import * as z from 'zod/mini';
import { maybeAmount, maybeText, name } from '../../../ledgers/events/fields.js';
import type { RunEnding } from '../../../projections/agents/agent.js';
import { recordOf } from '../../record/result.js';
import type { InputFile } from '../../system/input/input-file.js';
import type { ImportedRun } from '../base/importer.js';
import { shortDigest } from '../base/settings.js';
import { secondsBetween } from '../base/usage.js';

export const trialSchema = z.object({
  /** Early versions call the trial's id `uuid`. */
  id: maybeText,
  uuid: maybeText,
  trial_name: name,
  task_id: name,
  instruction: maybeText,
  is_resolved: z.nullable(z.boolean()),
  failure_mode: maybeText,
  total_input_tokens: maybeAmount,
  total_output_tokens: maybeAmount,
  trial_started_at: maybeText,
  trial_ended_at: maybeText,
  agent_started_at: maybeText,
  agent_ended_at: maybeText,
});

export type Trial = z.infer<typeof trialSchema> & { file: InputFile };

/** After these failures, `is_resolved: false` says nothing about the agent's work. */
const HARNESS_FAILURES = new Map<string, RunEnding['status']>([
  ['agent_installation_failed', 'error'],
  // The agent finished, and only the grading failed.
  ['test_timeout', 'completed'],
  ['parse_error', 'completed'],
]);

/** The tests still run after the agent hits one of these limits, and their result counts. */
const AGENT_LIMITS = new Map<string, RunEnding['status']>([
  ['agent_timeout', 'timeout'],
  ['context_length_exceeded', 'capped'],
  ['output_length_exceeded', 'capped'],
]);

function outcomeOf({ is_resolved: pass, failure_mode }: Trial) {
  const reason = failure_mode && !/^(unset|none)$/.test(failure_mode) ? failure_mode : null;
  if (pass === true || reason === null) return { pass, reason };
  if (pass === false && !HARNESS_FAILURES.has(reason)) return { pass, reason };
  const status = HARNESS_FAILURES.get(reason) ?? AGENT_LIMITS.get(reason) ?? 'error';
  return { status, reason, pass: null };
}

export function runOf(trial: Trial, arm: string): ImportedRun {
  const { total_input_tokens: input, total_output_tokens: output } = trial;
  const record = recordOf({
    task: trial.task_id,
    arm,
    prompt: trial.instruction,
    ...outcomeOf(trial),
    // Agents that do not count their tokens report zeros.
    tokens: (input ?? 0) + (output ?? 0) > 0 ? { input, output } : null,
    wallSeconds:
      secondsBetween(trial.agent_started_at, trial.agent_ended_at) ??
      secondsBetween(trial.trial_started_at, trial.trial_ended_at),
  });
  // The id in a trial's own file may differ from the one in its run's file, but these never do.
  const identity = [trial.trial_name, trial.trial_started_at ?? trial.id ?? trial.uuid];
  return { ...record, file: trial.file, id: `terminal-bench:${shortDigest(identity)}` };
}
