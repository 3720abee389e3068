/**
 * Finds and reads a skill's evals: the evals.json of Anthropic's skill-creator and of the Agent
 * Skills standard, a list of trigger tests, or BenchFlow's evals.json.
 */
import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod/mini';
import { badInput } from '../../../ledgers/errors.js';
import {
  anyText,
  flag,
  label,
  looseMapping,
  oneOrMany,
  preprocess,
  seconds,
  workspacePath,
} from '../../config/fields.js';
import { SKILL_FILE } from '../../config/skills.js';
import { parseWithSchema, problemAt, readYaml, type ParsedYaml } from '../../config/yaml.js';
import { readTextInput } from '../../system/input/input-file.js';

const HINT = 'docs/guides/your-repository.md#a-skills-evals says what is read.';
const LIST_KEYS = ['evals', 'cases'] as const;

/** Some files give a statement as an object, which also names or classifies it. */
const statement = preprocess(
  (value) =>
    value instanceof Map
      ? (['text', 'description', 'assertion', 'check']
          .map((key): unknown => value.get(key))
          .find(Boolean) ?? value)
      : value,
  z
    .string('expected a statement, or an object with one under "text"')
    .check(z.regex(/\S/, 'is empty')),
);
const statements = z.optional(oneOrMany(statement));

const evalSchema = looseMapping({
  id: z.optional(label),
  prompt: z.optional(label),
  query: z.optional(label),
  question: z.optional(label),
  expected_output: z.optional(anyText),
  ground_truth: z.optional(anyText),
  expectations: statements,
  assertions: statements,
  expected_behavior: statements,
  files: z.optional(oneOrMany(workspacePath)),
  should_trigger: z.optional(flag),
});
const evalList = z.optional(z.array(evalSchema, 'expected a list'));
const fileSchema = looseMapping({
  evals: evalList,
  cases: evalList,
  defaults: z.optional(looseMapping({ timeout_sec: z.optional(seconds) })),
});

export interface SkillEval {
  id: string;
  prompt: string;
  expected: string | undefined;
  statements: string[];
  files: string[];
  shouldTrigger: boolean | undefined;
  /** An error about one of its keys, with the line in the file. */
  problem: (keys: PropertyKey[], what: string, hint?: string) => Error;
}

export interface SkillEvals {
  path: string;
  /** The folder that holds the skill's SKILL.md. */
  skill: string;
  skillText: string;
  evals: SkillEval[];
  timeoutSeconds: number | undefined;
}

const isSkill = (folder: string) => existsSync(join(folder, SKILL_FILE));

function findFileIn(folder: string): string {
  const path = ['evals/evals.json', 'evals.json']
    .map((name) => join(folder, name))
    .find(existsSync);
  if (path) return path;
  throw badInput(
    `${folder} has no evals/evals.json`,
    "Name one skill's folder, its file of evals or of trigger tests, or the file of a suite.",
  );
}

function findSkill(path: string, given: string | undefined): string {
  const candidates =
    given === undefined
      ? ['.', '..', '../..'].map((up) => join(dirname(path), up))
      : [basename(given) === SKILL_FILE ? dirname(given) : given];
  const folder = candidates.find(isSkill);
  if (folder) return folder;
  throw badInput(
    given === undefined
      ? `there is no ${SKILL_FILE} beside or above ${path}`
      : `--skill ${given} has no ${SKILL_FILE}`,
    'Name the folder of the skill to test with --skill DIR.',
  );
}

function parseEvals(yaml: ParsedYaml): Pick<SkillEvals, 'evals' | 'timeoutSeconds'> {
  const file = parseWithSchema(yaml, fileSchema, HINT);
  const key = LIST_KEYS.find((each) => file[each]?.length);
  if (!key) throw problemAt(yaml, ['evals'], 'is missing or empty', HINT);
  const ids = new Set<string>();
  const evals = (file[key] ?? []).map((written, index): SkillEval => {
    const problem: SkillEval['problem'] = (keys, what, hint = HINT) =>
      problemAt(yaml, [key, index, ...keys], what, hint);
    const { id: writtenId = String(index + 1), files = [] } = written;
    const { expectations = [], assertions = [], expected_behavior: behaviours = [] } = written;
    const id = writtenId.replace(/^(\d+)(\.0)?$/, 'eval-$1');
    const prompt = written.prompt ?? written.query ?? written.question;
    if (prompt === undefined) throw problem([], 'needs a prompt');
    if (ids.has(id)) throw problem(['id'], 'is that of an earlier eval', 'Give each its own.');
    ids.add(id);
    return {
      ...{ id, prompt, files, problem },
      expected: (written.expected_output ?? written.ground_truth)?.trim() || undefined,
      statements: [...new Set([...expectations, ...assertions, ...behaviours])],
      shouldTrigger: written.should_trigger,
    };
  });
  return { evals, timeoutSeconds: file.defaults?.timeout_sec };
}

/** `from` is a skill's folder or a file. Null if it is a file of some other kind. */
export async function readSkillEvals(from: string, skill?: string): Promise<SkillEvals | null> {
  const stats = statSync(from, { throwIfNoEntry: false });
  // A pipe can be read only once, so it is left to the reader of the other suites.
  if (!stats?.isFile() && !stats?.isDirectory()) return null;
  const folder = stats.isDirectory() ? from : basename(from) === SKILL_FILE ? dirname(from) : null;
  const path = folder === null ? from : findFileIn(folder);
  const yaml = await readYaml(path, 'evals');
  const isEvals =
    basename(path) === 'evals.json' ||
    ['skill_name', ...LIST_KEYS].some((key) => yaml.value.has(key));
  if (!isEvals || yaml.value.has('tasks')) return null;
  const [parsed, skillFolder] = [parseEvals(yaml), findSkill(path, skill)];
  const { text } = await readTextInput(join(skillFolder, SKILL_FILE));
  return { path, ...parsed, skill: skillFolder, skillText: text };
}
