/**
 * Imports Harbor results: a job's folder, a folder of jobs, one trial, or a job's result.json
 * alone.
 */
import { basename, dirname, join } from 'node:path';
import { isObject } from '../../../ledgers/events/events.js';
import { fields, text } from '../../../projections/agents/fields.js';
import { compareText, unique } from '../../../projections/base/collections.js';
import { formatList, plural } from '../../../projections/base/format.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import { isFile, listFolders, readLogFile, sniffJsonObject } from '../base/files.js';
import type { ImportedCharge, ImportedRun, Importer, ReadOptions } from '../base/importer.js';
import { markScoreOnly } from '../base/scores.js';
import { numberRepeats } from '../base/seeds.js';
import { applyArmOption } from '../base/settings.js';
import { parseTimeMs, spendFromCounts } from '../base/usage.js';
import { jobMismatches, listedRuns, readJob, rewardKeysOf, type Job } from './job.js';
import { chooseRewardKey } from './outcome.js';
import { countsIn, importTrial, isRegrade, jobPrefix, readTrial, type Trial } from './trial.js';

interface JobResults {
  job: Job | null;
  trials: Trial[];
  /** The folders of trials that never wrote a result. */
  interrupted: string[];
}

function kindOf(file: InputFile | null): 'job' | 'trial' | null {
  const root = file ? sniffJsonObject(file, /"(trial_name|n_total_trials)"/) : {};
  if ('n_total_trials' in root && isObject(fields(root.stats).evals)) return 'job';
  return 'trial_name' in root && 'agent_info' in root ? 'trial' : null;
}

function readResultFile(folder: string): InputFile | null {
  const path = join(folder, 'result.json');
  return isFile(path) ? readLogFile(path) : null;
}

function readJobFolder(folder: string, job: Job | null): JobResults {
  const found: JobResults = { job, trials: [], interrupted: [] };
  for (const path of listFolders(folder)) {
    const result = readResultFile(path);
    if (result?.text.trim()) found.trials.push(readTrial(result));
    else found.interrupted.push(basename(path));
  }
  return found;
}

const hasResultOfKind = (folder: string, kind: 'job' | 'trial') =>
  kindOf(readResultFile(folder)) === kind;

function findJobs(file: InputFile): JobResults[] {
  const result = file.form === 'folder' ? readResultFile(file.path) : file;
  if (result && kindOf(result) === 'job') {
    const [job, folder] = [readJob(result), dirname(result.path)];
    const hasTrials =
      file.form === 'folder' ||
      (basename(file.path) === 'result.json' &&
        listFolders(folder).some((at) => hasResultOfKind(at, 'trial')));
    return [hasTrials ? readJobFolder(folder, job) : { job, trials: [], interrupted: [] }];
  }
  if (result && (file.form !== 'folder' || kindOf(result) === 'trial')) {
    return [{ job: null, trials: [readTrial(result)], interrupted: [] }];
  }
  const folders = listFolders(file.path);
  const jobs = folders.filter((folder) => hasResultOfKind(folder, 'job'));
  if (jobs.length > 0) return jobs.flatMap((path) => findJobs({ ...file, path }));
  if (folders.some((folder) => hasResultOfKind(folder, 'trial'))) {
    return [readJobFolder(file.path, null)];
  }
  throw problemAt(file, undefined, 'it holds no Harbor result.json', "Name a job's folder.");
}

function compareByStart(a: Trial, b: Trial): number {
  const started = (trial: Trial) => parseTimeMs(trial.started_at ?? '');
  return started(a) - started(b) || compareText(a.id, b.id);
}

function importJob(
  { job, trials, interrupted }: JobResults,
  key: string | undefined,
  options: ReadOptions,
) {
  const warnings: string[] = [];
  if (job && !job.finished_at) warnings.push('the job did not finish');
  if (interrupted.length > 0) {
    warnings.push(
      `${plural(interrupted.length, 'trial')} left no result.json, and what ${interrupted.length > 1 ? 'they' : 'it'} cost is unknown: ${formatList(interrupted, 5)}`,
    );
  }
  const jobOf = (trial: Trial) => text(trial.config?.job_id) ?? job?.id ?? trial.id;
  let runs = trials
    .toSorted(compareByStart)
    .map((trial) => importTrial(trial, { job: jobOf(trial), key, warnings }, options));
  if (job && trials.length > 0) warnings.push(...jobMismatches(job, trials, key));
  if (job && trials.length === 0) {
    runs = listedRuns(job, key, options);
    warnings.push(
      "without its trial folders, task names may be cut short, and agents' settings and each trial's cost are unknown",
    );
  }
  // A job's total is unusable if the job has regrades, whose original usage the total repeats, or
  // trials with another job's id, which the total does not cover.
  const isTotalUsable = trials.every((trial) => !isRegrade(trial) && jobOf(trial) === job?.id);
  const ids = unique([...(job && runs.length > 0 ? [job.id] : []), ...trials.map(jobOf)]);
  const charges = ids.map((id): ImportedCharge => ({
    id: jobPrefix(id),
    reserved: null,
    receipt: job && isTotalUsable ? spendFromCounts(countsIn(job.stats)) : null,
    isTotal: true,
  }));
  for (const name of interrupted) {
    const receipt = { usd: null, basis: 'an interrupted trial' };
    charges.push({ id: `${jobPrefix(job?.id ?? '')}${name}`, reserved: null, receipt });
  }
  return { runs, charges, warnings };
}

/**
 * Harbor stores no repetition number, so repeated trials are numbered in order, with originals
 * before regrades.
 */
function assignSeeds(runs: ImportedRun[]): ImportedRun[] {
  const originals = runs.filter(({ copy }) => !copy);
  const regrades = runs.filter(({ copy }) => copy);
  return numberRepeats([...originals, ...regrades]);
}

export const harbor: Importer = {
  kind: 'harbor',
  forms: ['text', 'folder'],
  acceptedOptions: ['scoreKey', 'scoreMax', 'passAt'],

  detect: (file) =>
    file.form === 'folder'
      ? [file.path, ...listFolders(file.path)].some(
          (folder) => kindOf(readResultFile(folder)) !== null,
        )
      : kindOf(file) !== null,

  read(file, options) {
    const found = findJobs(file);
    const keys = found.flatMap(({ job, trials }) => [
      ...(job ? rewardKeysOf(job) : []),
      ...trials.flatMap((trial) => Object.keys(trial.verifier_result?.rewards ?? {})),
    ]);
    const key = chooseRewardKey(file, unique(keys), options);
    const jobs = found.map((each) => {
      const { warnings, ...job } = importJob(each, key, options);
      const name = found.length > 1 ? `${basename(dirname(each.job?.file.path ?? ''))}: ` : '';
      return { ...job, warnings: warnings.map((warning) => name + warning) };
    });
    const runs = assignSeeds(jobs.flatMap((job) => job.runs));
    const scoreWarnings = markScoreOnly(runs, options);
    return {
      runs: applyArmOption(file, runs, options.arm),
      charges: jobs.flatMap((job) => job.charges),
      reading: `${plural(runs.length, 'trial')}, ${key === undefined ? 'with no rewards' : `scored by ${key}`}`,
      warnings: [...jobs.flatMap((job) => job.warnings), ...scoreWarnings],
    };
  },
};
