/** Converts one Harbor trial into a run. */
import { basename, dirname, join } from 'node:path';
import * as z from 'zod/mini';
import { ReplayError } from '../../../ledgers/errors.js';
import { maybeAmount, maybeText, name } from '../../../ledgers/events/fields.js';
import type { Turn } from '../../../projections/agents/agent.js';
import { fields, text } from '../../../projections/agents/fields.js';
import { recordOf } from '../../record/result.js';
import type { InputFile } from '../../system/input/input-file.js';
import { jsonDocument, validateJson } from '../../system/input/json.js';
import { readTrajectory } from '../atif/trajectory.js';
import { isFile, readLogFile } from '../base/files.js';
import type { ImportedRun, ReadOptions } from '../base/importer.js';
import { axesOf } from '../base/scores.js';
import { settingsLabel, withoutUnsetOrSecret } from '../base/settings.js';
import { withTranscript } from '../base/transcript.js';
import { addCounts, secondsBetween, spendFromCounts, type UsageCounts } from '../base/usage.js';
import { armName, exceptionOf, outcomeOf } from './outcome.js';

export const usageFields = {
  n_input_tokens: maybeAmount,
  n_cache_tokens: maybeAmount,
  n_output_tokens: maybeAmount,
  cost_usd: maybeAmount,
};
const usageSchema = z.nullish(z.object(usageFields));
const anyObject = z.nullish(z.record(z.string(), z.unknown()));
const stepFields = {
  agent_result: usageSchema,
  exception_info: z.nullish(
    z.object({ exception_type: name, exception_message: z.nullish(z.string()) }),
  ),
};

const trialSchema = z.object({
  id: name,
  task_name: name,
  trial_name: name,
  task_checksum: maybeText,
  config: anyObject,
  agent_info: z.object({
    name,
    version: maybeText,
    model_info: z.nullish(z.object({ name: maybeText, provider: maybeText })),
  }),
  ...stepFields,
  step_results: z.nullish(z.array(z.object({ ...stepFields, step_name: maybeText }))),
  verifier_result: z.nullish(
    z.object({ rewards: z.nullish(z.record(z.string(), z.nullable(z.number()))) }),
  ),
  reward_valid: z.nullish(z.boolean()),
  agent_execution: anyObject,
  started_at: maybeText,
  finished_at: maybeText,
});

export type Trial = z.infer<typeof trialSchema> & { file: InputFile };

export function readTrial(file: InputFile): Trial {
  return { ...validateJson(file, trialSchema, jsonDocument(file)), file };
}

export function countsIn(usage: z.infer<typeof usageSchema>): UsageCounts {
  return {
    prompt: usage?.n_input_tokens ?? null,
    cached: usage?.n_cache_tokens ?? null,
    completion: usage?.n_output_tokens ?? null,
    usd: usage?.cost_usd ?? null,
  };
}

/** The trial's overall usage if it has one, or else the usage of each step. */
export function usagesOf({ agent_result, step_results }: Trial): UsageCounts[] {
  const usages = agent_result ? [agent_result] : step_results?.map((step) => step.agent_result);
  return (usages ?? []).map(countsIn);
}

export const isRegrade = ({ config }: Trial) => Boolean(config?.source_trial);
export const jobPrefix = (job: string) => `harbor:${job}:`;
export const harborAlias = (nameOrId: string) => `harbor:${nameOrId}`;

/**
 * The names by which a regrade may refer to a trial: its id and its folder's name. For a regrade,
 * these are the original trial's.
 */
function aliasesOf(trial: Trial): string[] {
  if (!isRegrade(trial)) return [trial.id, trial.trial_name].map(harborAlias);
  const original = trial.config?.source_trial;
  const path = text(original) ?? text(fields(original).path);
  return [text(fields(original).trial_id) ?? [], path ? basename(path) : []]
    .flat()
    .map(harborAlias);
}

function settingsIn({ config }: Trial): string {
  const { kwargs, skills, mcp_servers, env, override_timeout_sec } = fields(config?.agent);
  const multiplier = config?.agent_timeout_multiplier ?? config?.timeout_multiplier;
  return settingsLabel('harbor', {
    skills,
    mcp_servers,
    override_timeout_sec,
    env: withoutUnsetOrSecret(fields(env)),
    timeout_multiplier: multiplier === 1 ? null : multiplier,
    ...fields(kwargs),
  });
}

/**
 * The trajectory supplies only the transcript, so a broken one gives a warning and the trial is
 * still imported.
 */
function readTranscript({ file, trial_name, step_results }: Trial, warnings: string[]): Turn[] {
  if (basename(file.path) !== 'result.json') return [];
  const steps = (step_results ?? []).map((step) => join('steps', basename(step.step_name ?? '')));
  const paths = ['', ...steps].map((at) => join(dirname(file.path), at, 'agent/trajectory.json'));
  try {
    return paths.filter(isFile).flatMap((path) => readTrajectory(readLogFile(path)).turns);
  } catch (error) {
    if (!(error instanceof ReplayError)) throw error;
    warnings.push(`${trial_name} is stored without a transcript (${error.message})`);
    return [];
  }
}

export function importTrial(
  trial: Trial,
  { job, key, warnings }: { job: string; key: string | undefined; warnings: string[] },
  options: ReadOptions,
): ImportedRun {
  const { file, trial_name, agent_info: agent, task_checksum } = trial;
  const { [key ?? '']: reward = null, ...otherRewards } = trial.verifier_result?.rewards ?? {};
  const exceptions = [trial, ...(trial.step_results ?? [])].flatMap(({ exception_info }) =>
    exception_info ? exceptionOf(exception_info) : [],
  );
  const stated = { name: trial_name, exceptions, reward, isValid: trial.reward_valid };
  const usages = isRegrade(trial) ? [] : usagesOf(trial);
  const timing = trial.agent_execution ?? (isRegrade(trial) ? {} : trial);
  const { name: model, provider } = agent.model_info ?? {};
  const counts = addCounts(usages);
  const record = recordOf({
    task: trial.task_name,
    arm: armName(agent.name, model),
    ...outcomeOf(file, stated, options),
    axes: axesOf(otherRewards),
    ...spendFromCounts(counts),
    wallSeconds: secondsBetween(fields(timing).started_at, fields(timing).finished_at),
  });
  const isPartial = counts.usd !== null && usages.some(({ usd }) => usd === null);
  const run: ImportedRun = {
    ...record,
    start: {
      ...record.start,
      agent: { kind: agent.name, version: agent.version, model, provider },
    },
    receipt: isPartial ? { ...record.receipt, complete: false } : record.receipt,
    file,
    // The job's result.json identifies a trial only by this name.
    id: `${jobPrefix(job)}${trial_name}`,
    aliases: aliasesOf(trial),
    copy: isRegrade(trial) ? 'regrade' : undefined,
    content: task_checksum ? `harbor:${task_checksum}` : undefined,
    settings: [settingsIn(trial)],
  };
  return withTranscript(run, readTranscript(trial, warnings));
}
