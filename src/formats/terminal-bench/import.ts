/**
 * Imports the results of Terminal-Bench's own harness, `tb run`: a run's results.json, a run's
 * folder, a folder of runs, or one trial's results.json.
 */
import { basename, dirname, join, relative, resolve } from 'node:path';
import * as z from 'zod/mini';
import { amount, fields, text, type Fields } from '../../../projections/agents/fields.js';
import { compareText, countOf } from '../../../projections/base/collections.js';
import { formatList, plural } from '../../../projections/base/format.js';
import { nameFromPath, problemAt, type InputFile } from '../../system/input/input-file.js';
import { jsonDocument, validateJson } from '../../system/input/json.js';
import { isFile, listFolders, readLogFile, sniffJsonObject, withoutText } from '../base/files.js';
import type { Importer } from '../base/importer.js';
import { numberRepeats } from '../base/seeds.js';
import { applyArmOption, settingsLabel } from '../base/settings.js';
import { mismatchWarnings } from '../base/totals.js';
import { runOf, trialSchema, type Trial } from './trial.js';

const [RESULTS, METADATA] = ['results.json', 'run_metadata.json'];
/** How many folders down a run may lie. */
const MAX_DEPTH = 3;
/** A trial is named TASK.1-of-5.RUN. Early versions leave out the run. */
const TRIAL_NAME = /\.\d+-of-\d+(?:\.(.+))?$/;

/** One `tb run`, or the part of it that the user named. */
interface Batch {
  trials: Trial[];
  metadata: Fields;
  /** The arm's name if the metadata has none. */
  defaultArm: () => string;
  warnings: string[];
}

const isTrial = (value: unknown) =>
  ['trial_name', 'task_id', 'is_resolved'].every((key) => key in fields(value));

function kindOf(file: InputFile): 'run' | 'trial' | null {
  const root = sniffJsonObject(file, /"(is_resolved|n_unresolved)"/);
  if (isTrial(root)) return 'trial';
  const isRun = Array.isArray(root.results) && (isTrial(root.results[0]) || 'n_unresolved' in root);
  return isRun ? 'run' : null;
}

function readIn(folder: string, name: string): InputFile | null {
  return isFile(join(folder, name)) ? readLogFile(join(folder, name)) : null;
}

function holds(folder: string, kind: 'run' | 'trial'): boolean {
  const file = readIn(folder, RESULTS);
  return file !== null && kindOf(file) === kind;
}

function readMetadata(folder: string): Fields {
  const file = readIn(folder, METADATA);
  return file ? fields(jsonDocument(file)) : {};
}

function readTrial(file: InputFile): Trial {
  return { ...validateJson(file, trialSchema, jsonDocument(file)), file: withoutText(file) };
}

function readRunFile(file: InputFile): Pick<Batch, 'trials' | 'warnings'> {
  const root = fields(jsonDocument(file));
  const { results } = validateJson(file, z.object({ results: z.array(trialSchema) }), root);
  const source = withoutText(file);
  const resolved = countOf(results, (trial) => trial.is_resolved === true);
  return {
    trials: results.map((trial) => ({ ...trial, file: source })),
    warnings: mismatchWarnings([
      ['the resolved trials', amount(root.n_resolved), resolved],
      ['the unresolved trials', amount(root.n_unresolved), results.length - resolved],
    ]),
  };
}

const isTrialFolder = (folder: string) => TRIAL_NAME.test(basename(resolve(folder)));
const trialFoldersOf = (run: string) => listFolders(run).flatMap(listFolders).filter(isTrialFolder);

/** The run's own file may be missing or behind, so the trials' files fill in what it lacks. */
function readRunFolder(folder: string): Batch {
  const file = readIn(folder, RESULTS);
  const { trials, warnings } = file?.text.trim() ? readRunFile(file) : { trials: [], warnings: [] };
  const listed = new Set(trials.map((trial) => trial.trial_name));
  const unfinished: string[] = [];
  for (const path of trialFoldersOf(folder).filter((each) => !listed.has(basename(each)))) {
    const result = readIn(path, RESULTS);
    const trial = result?.text.trim() ? readTrial(result) : null;
    if (!trial) unfinished.push(basename(path));
    else if (!listed.has(trial.trial_name)) trials.push(trial);
  }
  if (unfinished.length > 0) {
    warnings.push(
      `${plural(unfinished.length, 'trial')} left no result: ${formatList(unfinished, 5)}`,
    );
  }
  const defaultArm = () => basename(resolve(folder));
  return { trials, warnings, metadata: readMetadata(folder), defaultArm };
}

function readFile(file: InputFile): Batch {
  const folder = dirname(resolve(file.path));
  const isInPlace = basename(file.path) === RESULTS;
  const nameOfFile = () => nameFromPath(file, '--arm');
  if ('results' in fields(jsonDocument(file))) {
    const metadata = isInPlace ? readMetadata(folder) : {};
    return { ...readRunFile(file), metadata, defaultArm: nameOfFile };
  }
  const trial = readTrial(file);
  const run = isInPlace && isTrialFolder(folder) ? dirname(dirname(folder)) : null;
  return {
    trials: [trial],
    metadata: run === null ? {} : readMetadata(run),
    defaultArm: () =>
      run === null ? (TRIAL_NAME.exec(trial.trial_name)?.[1] ?? nameOfFile()) : basename(run),
    warnings: [],
  };
}

/** The folders of runs in or under `folder`, and of trials that lie in no run's folder. */
function findResults(folder: string, depth = MAX_DEPTH): { folder: string; isRun: boolean }[] {
  if (holds(folder, 'trial')) return [{ folder, isRun: false }];
  if (holds(folder, 'run') || trialFoldersOf(folder).some((each) => holds(each, 'trial'))) {
    return [{ folder, isRun: true }];
  }
  return depth > 0 ? listFolders(folder).flatMap((each) => findResults(each, depth - 1)) : [];
}

function readFolder(input: InputFile): Batch[] {
  const found = findResults(input.path);
  if (found.length === 0) {
    throw problemAt(
      input,
      undefined,
      `it holds no Terminal-Bench ${RESULTS}`,
      "Name a run's folder.",
    );
  }
  return found.map(({ folder, isRun }) => {
    const batch = isRun ? readRunFolder(folder) : readFile(readLogFile(join(folder, RESULTS)));
    const name = relative(input.path, folder);
    return { ...batch, warnings: batch.warnings.map((each) => (name ? `${name}: ${each}` : each)) };
  });
}

const byName = (a: Trial, b: Trial) =>
  a.trial_name.length - b.trial_name.length || compareText(a.trial_name, b.trial_name);

function runsOf({ trials, metadata, defaultArm }: Batch, chosenArm: string | undefined) {
  const [kind, model] = [text(metadata.agent_name), text(metadata.model_name)];
  const arm = kind ? [kind, model ?? []].flat().join('/') : (chosenArm ?? defaultArm());
  const settings = kind ? [settingsLabel('terminal-bench', fields(metadata.agent_kwargs))] : [];
  return trials
    .toSorted((a, b) => compareText(a.task_id, b.task_id) || byName(a, b))
    .map((trial) => {
      const run = runOf(trial, arm);
      return kind ? { ...run, settings, start: { ...run.start, agent: { kind, model } } } : run;
    });
}

export const terminalBench: Importer = {
  kind: 'terminal-bench',
  forms: ['text', 'folder'],
  acceptedOptions: ['seed'],
  isAlsoTable: true,

  detect: (file) =>
    file.form === 'folder' ? findResults(file.path).length > 0 : kindOf(file) !== null,

  read(file, { arm, seed }) {
    const batches = file.form === 'folder' ? readFolder(file) : [readFile(file)];
    const runs = batches.flatMap((batch) => runsOf(batch, arm));
    const warnings = batches.flatMap((batch) => batch.warnings);
    const ungraded = countOf(runs, ({ verdict }) => verdict === null);
    if (ungraded > 0) {
      warnings.push(
        `${plural(ungraded, 'trial')} got no valid test result; Terminal-Bench's accuracy counts such trials as failures, as --unscored fail does`,
      );
    }
    if (arm === undefined && runs.some(({ start }) => start.agent && !start.agent.model)) {
      warnings.push(
        `${METADATA} names no model, so all runs of that agent share an arm; to keep models apart, start a new ledger and import each with --arm`,
      );
    }
    return {
      runs: numberRepeats(applyArmOption(file, runs, arm), seed),
      reading: plural(runs.length, 'trial'),
      warnings,
    };
  },
};
