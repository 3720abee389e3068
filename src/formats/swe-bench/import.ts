/**
 * Imports SWE-bench results: leaderboard details, a harness report, or a submission's results.json.
 */
import * as z from 'zod/mini';
import { isObject } from '../../../ledgers/events/events.js';
import { schemaProblem } from '../../../ledgers/events/schema-problem.js';
import { fields, list } from '../../../projections/agents/fields.js';
import { recordOf, resultSchema, type Result } from '../../record/result.js';
import {
  nameFromPath,
  problemAt,
  readTextInput,
  type InputFile,
} from '../../system/input/input-file.js';
import { jsonValues, looksLikeJson, type JsonNode } from '../../system/input/json.js';
import type { Importer, ReadOptions } from '../base/importer.js';

type Outcome = Pick<Result, 'pass' | 'status' | 'reason' | 'usd'>;
type Row = Outcome & { task: string; line?: number };

const HARNESS_LISTS: Record<string, Outcome> = {
  resolved_ids: { pass: true },
  unresolved_ids: { pass: false },
  empty_patch_ids: { pass: false, reason: 'empty patch' },
  error_ids: { reason: 'the evaluation failed' },
  incomplete_ids: { status: 'interrupted', reason: 'no prediction was submitted' },
};
const SUBMISSION_LISTS: Record<string, Outcome> = {
  resolved: { pass: true },
  no_generation: { pass: false, reason: 'no patch' },
  no_logs: { reason: 'the evaluation left no logs' },
};
const NO_RESULT: Outcome = { reason: 'the file has no result for it' };

const detailSchema = z.object({ resolved: resultSchema.shape.pass, cost: resultSchema.shape.usd });

function rootOf(file: InputFile): (JsonNode & { value: Record<string, unknown> }) | null {
  const [root, second] = looksLikeJson(file) ? jsonValues(file) : [];
  return root && !second && isObject(root.value) ? { ...root, value: root.value } : null;
}

function leaderboardRows(file: InputFile, root: JsonNode): Row[] {
  return root.children().map(({ key: task = '', value, line }) => {
    if (!isObject(value) || !('resolved' in value)) {
      throw problemAt(
        file,
        line,
        `${task} has no "resolved"`,
        'Give true, false, or null if ungraded.',
      );
    }
    const problem = schemaProblem(detailSchema, value);
    if (problem) throw problemAt(file, line, `${task}: ${problem}`);
    const { resolved, cost } = value as z.infer<typeof detailSchema>;
    return { task, line, pass: resolved, usd: cost };
  });
}

function idsIn(file: InputFile, root: JsonNode, name: string): { task: string; line: number }[] {
  const ids = root.children().find(({ key }) => key === name);
  if (ids && !Array.isArray(ids.value)) throw problemAt(file, ids.line, `${name} is not a list`);
  return (ids?.children() ?? []).map(({ value, line }) => {
    if (typeof value === 'string' && value !== '') return { task: value, line };
    throw problemAt(
      file,
      line,
      `${name} holds ${JSON.stringify(value)}, which is not an instance id`,
    );
  });
}

function listedRows(file: InputFile, root: JsonNode, lists: Record<string, Outcome>) {
  const rows = new Map<string, Row>();
  for (const [name, outcome] of Object.entries(lists)) {
    for (const { task, line } of idsIn(file, root, name)) {
      const earlier = rows.get(task);
      if (earlier?.pass === true && outcome.pass !== true) {
        throw problemAt(file, line, `${task} is listed as resolved, and also in ${name}`);
      }
      if (!earlier) rows.set(task, { ...outcome, task, line });
    }
  }
  return rows;
}

function harnessReportRows(file: InputFile, root: JsonNode): Row[] {
  const rows = listedRows(file, root, HARNESS_LISTS);
  // This list overlaps the others, and overrides their failures, because an infrastructure failure
  // is not the patch's fault.
  for (const { task, line } of idsIn(file, root, 'infra_failure_ids')) {
    if (!rows.get(task)?.pass) {
      rows.set(task, { task, line, reason: 'the evaluation infrastructure failed' });
    }
  }
  return [...rows.values()];
}

/** Any other word in the list would count as an instance that was not resolved. */
async function readInstanceIds(path: string, rows: readonly Row[]): Promise<Set<string>> {
  const file = await readTextInput(path);
  const isUsualId = (id: string) => /^[\w.-]+__[\w.-]+$/.test(id);
  const hasUsualIds = rows.length > 0 && rows.every(({ task }) => isUsualId(task));
  const ids = file.text.split('\n').flatMap((line, index) => {
    if (/^\s*(#|"?instance_ids?"?\s*$)/i.test(line)) return [];
    const words = line.split(/\s+/).filter(Boolean);
    const other = hasUsualIds ? words.find((word) => !isUsualId(word)) : undefined;
    if (other === undefined) return words;
    const problem = `${JSON.stringify(other.slice(0, 60))} is not an instance id`;
    throw problemAt(file, index + 1, problem, 'List only the ids, one a line.');
  });
  return new Set(ids);
}

/** One row for each id in the file `instances`. An id that has no row gets the outcome `unlisted`. */
async function rowsForInstances(
  file: InputFile,
  rows: Row[],
  instances: string,
  unlisted: Outcome,
) {
  const all = await readInstanceIds(instances, rows);
  // A harness report lists the rest of the dataset as incomplete, even if only a part was to be run.
  const stray = rows.find(({ task, status }) => !all.has(task) && status !== 'interrupted');
  if (stray) {
    const problem = `${stray.task} is not in ${instances}`;
    throw problemAt(file, stray.line, problem, 'Is it the same split?');
  }
  const byTask = new Map(rows.map((row) => [row.task, row]));
  return [...all].map((task): Row => byTask.get(task) ?? { ...unlisted, task });
}

function readSubmissionRows(file: InputFile, root: JsonNode, { instances }: ReadOptions) {
  if (instances === undefined) {
    throw problemAt(
      file,
      undefined,
      'a submission does not list the instances that failed',
      'Give the ids of the whole split, one a line, with --instances FILE.',
    );
  }
  const rows = [...listedRows(file, root, SUBMISSION_LISTS).values()];
  return rowsForInstances(file, rows, instances, { pass: false });
}

async function readRows(file: InputFile, root: JsonNode, options: ReadOptions, warnings: string[]) {
  const { resolved_ids, resolved, total_instances: total } = fields(root.value);
  const isReport = resolved_ids !== undefined;
  if (!isReport && Array.isArray(resolved)) return readSubmissionRows(file, root, options);
  const rows = isReport ? harnessReportRows(file, root) : leaderboardRows(file, root);
  if (options.instances !== undefined) {
    return rowsForInstances(file, rows, options.instances, NO_RESULT);
  }
  if (typeof total === 'number' && total !== rows.length) {
    warnings.push(
      `it counts ${total} instances but lists ${rows.length}; rates are of those listed, unless --instances names them all`,
    );
  }
  return rows;
}

export const sweBench: Importer = {
  kind: 'swe-bench',
  acceptedOptions: ['seed', 'instances'],

  detect(file) {
    const root = rootOf(file)?.value ?? {};
    const members = Object.values(root);
    const isDetail = (member: unknown) =>
      isObject(member) &&
      'resolved' in member &&
      !['task', 'instance_id', 'arm', 'model'].some((column) => column in member);
    // Other harnesses borrow these lists to sum up their own rows, which say more.
    if (list(root.results).some(isObject)) return false;
    return (
      Array.isArray(root.resolved_ids) ||
      Array.isArray(root.resolved) ||
      (members.length > 0 && members.filter(isDetail).length * 2 >= members.length)
    );
  },

  async read(file, options) {
    const root = rootOf(file);
    if (!root) throw problemAt(file, undefined, 'a SWE-bench result file is one JSON object');
    const warnings: string[] = [];
    const rows = await readRows(file, root, options, warnings);

    const arm = options.arm ?? nameFromPath(file, '--arm');
    const runs = rows.map(({ line, ...row }) => {
      const repository = /^(.+?)__(.+)-\d+$/.exec(row.task);
      const tags = repository ? [`repo=${repository.slice(1).join('/')}`] : [];
      return { ...recordOf({ ...row, arm, seed: options.seed, tags }), line };
    });
    return { runs, warnings };
  },
};
