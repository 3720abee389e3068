/**
 * Finds lm-evaluation-harness's files. One evaluation writes `MODEL/results_TIME.json`, and beside it
 * `samples_TASK_TIME.jsonl` for each task.
 */
import { basename, dirname, resolve } from 'node:path';
import { isObject } from '../../../ledgers/events/events.js';
import { fields, type Fields } from '../../../projections/agents/fields.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import { listFiles, readLogFile, sniffJsonObject } from '../base/files.js';
import { anyLeadingLineFits } from '../base/lines.js';

const TIME = /_(\d{4}-\d\d-\d\dT[\d.:-]*\d)\.jsonl?(\.gz|\.zst)?$/i;
const SAMPLES_FILE = /(^|\/)samples_[^/]+\.jsonl?$/i;

export const timeOf = (path: string) => TIME.exec(path)?.[1];

/** Undefined if the file was renamed. */
export function taskOf(path: string): string | undefined {
  const stem = basename(path)
    .replace(TIME, '')
    .replace(/\.jsonl?(\.gz|\.zst)?$/i, '');
  return /^samples_(.+)/.exec(stem)?.[1];
}

/** The harness names the folder after the model, with `__` in place of a slash. */
export const modelFromFolder = (path: string) =>
  basename(dirname(resolve(path))).replaceAll('__', '/');

export const isSamples = (file: InputFile) =>
  anyLeadingLineFits(file, (line) => 'doc_id' in line && Array.isArray(line.filtered_resps));

/** The file's content if it is a results file, which has the totals and the settings. */
export function resultsIn(file: InputFile): Fields | null {
  const root = sniffJsonObject(file, /"n-shot"/);
  return isObject(root.results) && 'n-shot' in root ? root : null;
}

export const listSamples = (folder: string, depth?: number) =>
  listFiles(folder, SAMPLES_FILE, depth);

/** The results file that was written together with a samples file, or {} if there is none. */
export function resultsBeside({ path }: InputFile): Fields {
  const time = timeOf(path);
  if (time === undefined) return {};
  const candidates = listFiles(dirname(path), /\.json$/, 0).filter((each) => !taskOf(each));
  const found = candidates.find((each) => timeOf(each) === time);
  return fields(found && resultsIn(readLogFile(found)));
}

/** The samples files that were written together with a results file. */
export function samplesBeside(file: InputFile): string[] {
  const paths = listSamples(dirname(file.path), 0).filter(
    (each) => timeOf(each) === timeOf(file.path),
  );
  if (paths.length > 0 && timeOf(file.path) !== undefined) return paths;
  throw problemAt(
    file,
    undefined,
    "it holds only lm-evaluation-harness's totals",
    'Import the samples_*.jsonl files, which lm_eval writes with --log_samples.',
  );
}
