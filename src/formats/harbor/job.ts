/** A Harbor job's own result.json: its totals, and its lists of trials by outcome. */
import * as z from 'zod/mini';
import { maybeAmount, maybeText, name } from '../../../ledgers/events/fields.js';
import { compareText, getOrSet, unique } from '../../../projections/base/collections.js';
import { formatList } from '../../../projections/base/format.js';
import { recordOf } from '../../record/result.js';
import type { InputFile } from '../../system/input/input-file.js';
import { jsonDocument, validateJson } from '../../system/input/json.js';
import type { ImportedRun, ReadOptions } from '../base/importer.js';
import { mismatchWarnings } from '../base/totals.js';
import { addCounts, spendFromCounts } from '../base/usage.js';
import { armName, outcomeOf, type TrialResult } from './outcome.js';
import { countsIn, harborAlias, jobPrefix, usageFields, usagesOf, type Trial } from './trial.js';

const trialNamesByKey = z.record(z.string(), z.array(name));
const jobSchema = z.object({
  id: name,
  finished_at: maybeText,
  n_total_trials: maybeAmount,
  stats: z.object({
    ...usageFields,
    n_completed_trials: maybeAmount,
    evals: z.record(
      z.string(),
      z.object({
        reward_stats: z.nullish(z.record(z.string(), trialNamesByKey)),
        exception_stats: z.nullish(trialNamesByKey),
      }),
    ),
  }),
});

export type Job = z.infer<typeof jobSchema> & { file: InputFile };

export function readJob(file: InputFile): Job {
  return { ...validateJson(file, jobSchema, jsonDocument(file)), file };
}

export function rewardKeysOf({ stats }: Job): string[] {
  return unique(Object.values(stats.evals).flatMap((each) => Object.keys(each.reward_stats ?? {})));
}

function listedTrials({ stats }: Job, key = ''): (TrialResult & { arm: string })[] {
  const trials = new Map<string, TrialResult & { arm: string }>();
  for (const [group, { reward_stats, exception_stats }] of Object.entries(stats.evals)) {
    // The key is agent__model__dataset, or agent__dataset.
    const [agent = group, ...rest] = group.split('__');
    const arm = armName(agent, rest.slice(0, -1).join('__'));
    const trial = (name: string) =>
      getOrSet(trials, name, () => ({ name, arm, exceptions: [], reward: null }));
    for (const [reward, names] of Object.entries(reward_stats?.[key] ?? {})) {
      for (const name of names) trial(name).reward = Number.isFinite(+reward) ? +reward : null;
    }
    for (const [exception, names] of Object.entries(exception_stats ?? {})) {
      for (const name of names) trial(name).exceptions.push(exception);
    }
  }
  return [...trials.values()].sort((a, b) => compareText(a.name, b.name));
}

/** Builds runs from the job's own lists, for a job whose trial folders are missing. */
export function listedRuns(job: Job, key: string | undefined, options: ReadOptions): ImportedRun[] {
  const trials = listedTrials(job, key);
  const isOnlyTrial = trials.length === 1 && job.n_total_trials === 1;
  return trials.map((trial) => ({
    ...recordOf({
      task: trial.name.replace(/__[^_]*$/, '') || trial.name,
      arm: trial.arm,
      ...outcomeOf(job.file, trial, options),
      ...(isOnlyTrial && spendFromCounts(countsIn(job.stats))),
    }),
    file: job.file,
    id: `${jobPrefix(job.id)}${trial.name}`,
    aliases: [harborAlias(trial.name)],
  }));
}

export function jobMismatches(job: Job, trials: readonly Trial[], key = ''): string[] {
  const [stated, summed] = [countsIn(job.stats), addCounts(trials.flatMap(usagesOf))];
  const rewards = new Map(
    trials.map((trial) => [trial.trial_name, trial.verifier_result?.rewards?.[key] ?? null]),
  );
  const differing = listedTrials(job, key)
    .filter(
      ({ name, reward }) => reward !== null && rewards.has(name) && rewards.get(name) !== reward,
    )
    .map(({ name }) => name);
  return [
    ...mismatchWarnings([
      ['the number of trials', job.stats.n_completed_trials, trials.length],
      ['input tokens', stated.prompt, summed.prompt],
      ['cached tokens', stated.cached, summed.cached],
      ['output tokens', stated.completion, summed.completion],
      ['the cost', stated.usd, summed.usd],
    ]),
    ...(differing.length > 0
      ? [`the job lists another reward for ${formatList(differing, 3)}; each trial's own is used`]
      : []),
  ];
}
