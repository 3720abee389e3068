/** Converts a harness-kit suite, or its single `--task`, into a sweep. */
import { readFileSync, statSync } from 'node:fs';
import { basename, relative, resolve } from 'node:path';
import * as z from 'zod/mini';
import { optional } from 'zod/mini';
import { badInput } from '../../../ledgers/errors.js';
import { sha256 } from '../../../ledgers/events/line.js';
import { formatList, plural } from '../../../projections/base/format.js';
import {
  anyJson,
  label,
  looseMapping,
  mapOf,
  oneOrMany,
  positiveInteger,
  strictMapping,
  suggestion,
  workspacePath,
} from '../../config/fields.js';
import { parseWithSchema } from '../../config/yaml.js';
import {
  pathFrom,
  type ConversionRequest,
  type ConvertedSuite,
  type SuiteKind,
} from '../base/suite.js';
import { computeFingerprint } from './fingerprint.js';

/** These paths quote the answers, so citing them does not count. */
const UNCITABLE_PATHS = ['dist', 'test', 'eval', '**/{tasks,tasks-self,tasks-ts}.json'];
const KIT_STATE_FOLDERS = ['.space', '.opencode'];
const MIN_PLAUSIBLE_TOKENS = 1000;
const SHORT_EXPECTATION_LENGTH = 3;

const comment = { $comment: optional(z.unknown()) };
const taskKeys = {
  ...comment,
  id: label,
  task: label,
  want: optional(label),
  mutate: optional(
    strictMapping({
      ...comment,
      file: workspacePath,
      mustContain: optional(oneOrMany(label)),
      mustContainMin: optional(mapOf(positiveInteger)),
      mustNotContain: optional(oneOrMany(label)),
      mustNotChange: optional(oneOrMany(workspacePath)),
    }),
  ),
  mutateMany: optional(
    strictMapping({
      ...comment,
      field: label,
      append: anyJson,
      files: oneOrMany(workspacePath),
      except: optional(oneOrMany(workspacePath)),
    }),
  ),
};
const taskSchema = looseMapping(taskKeys).check(
  z.refine(
    ({ want, mutate, mutateMany }) => want ?? mutate ?? mutateMany,
    'needs want, mutate or mutateMany',
  ),
);
const suiteSchema = looseMapping({ tasks: z.array(taskSchema) });

/**
 * Parses the tasks and warns of unknown keys. harness-kit ignores such a key, so a misspelt key
 * would silently drop a check.
 */
function parseTasks(
  { yaml }: NonNullable<ConversionRequest['source']>,
  warn: ConversionRequest['warn'],
) {
  const { tasks } = parseWithSchema(
    yaml,
    suiteSchema,
    'docs/guides/other-tools.md#harness-kit says what is read.',
  );
  (yaml.value.get('tasks') as Map<string, unknown>[]).forEach((task, index) => {
    for (const key of task.keys()) {
      if (!Object.hasOwn(taskKeys, key)) {
        warn(
          `${yaml.locate(['tasks', index, key])} is ignored; ${suggestion(key, Object.keys(taskKeys))}`,
        );
      }
    }
  });
  return tasks;
}

function gradersOf({ want, mutate, mutateMany: many }: z.output<typeof taskSchema>) {
  const {
    file,
    mustContain: contains,
    mustContainMin: atLeast,
    mustNotContain: absent,
    mustNotChange: unchangedPaths = [],
  } = mutate ?? {};
  const isEdit = [contains?.length, atLeast?.size, absent?.length].some(Boolean);
  const allowed = [...(isEdit ? [file] : []), ...(many?.files ?? [])];
  return [
    isEdit && { kind: 'file', path: file, contains, atLeast, absent },
    file &&
      !isEdit &&
      !unchangedPaths.includes(file) && {
        kind: 'file',
        path: file,
        regex: '^',
        name: `${file} exists`,
        premises: false,
      },
    unchangedPaths.length > 0 && { kind: 'file', path: unchangedPaths, unchanged: true },
    many && {
      kind: 'json',
      files: many.files,
      except: many.except,
      field: many.field,
      append: many.append,
    },
    allowed.length > 0 && { kind: 'changes', allowed, ignore: KIT_STATE_FOLDERS },
    want && { kind: 'citation', want, exclude: UNCITABLE_PATHS },
  ].filter(Boolean);
}

function singleTask({ flags: { task, expect = [] }, warn }: ConversionRequest) {
  const groups = expect.map((group) =>
    group
      .split('|')
      .map((each) => each.trim())
      .filter(Boolean),
  );
  if (groups.some(({ length }) => length === 0)) throw badInput('--expect is empty');
  const tooShort = groups.flat().filter(({ length }) => length <= SHORT_EXPECTATION_LENGTH);
  if (tooShort.length > 0) {
    warn(
      `--expect ${formatList(tooShort.map((each) => `"${each}"`))} is so short that a wrong answer may hold it`,
    );
  }
  if (groups.length === 0) warn('without --expect, the runs are measured and not graded');
  const regex = groups.map((group) =>
    group.map((each) => each.replace(/[\\^$.*+?()[\]{}]/g, '\\$&')).join('|'),
  );
  return {
    id: 'single',
    prompt: task,
    graders: regex.length > 0 ? [{ kind: 'answer', regex, ignoreCase: true }] : undefined,
  };
}

function tokenBudget({ flags: { budget }, warn }: ConversionRequest) {
  if (budget === undefined) return undefined;
  if (!Number.isInteger(budget) || budget <= 0) {
    throw badInput(
      `--budget ${budget} is no number of tokens`,
      'For a harness-kit suite it is context tokens in all, and not dollars. To limit dollars, convert the suite: replay init --from SUITE',
    );
  }
  warn(
    `--budget is read as harness-kit reads it: ${plural(budget, 'context token')} in all${budget < MIN_PLAUSIBLE_TOKENS ? ', which is less than a run takes; it is not dollars' : ''}`,
  );
  return { tokens: budget };
}

function convert(conversion: ConversionRequest): ConvertedSuite {
  const { source, flags, folder, purpose, warn } = conversion;
  const { target, timeout = 600, model } = flags;
  if (source && (flags.task ?? flags.expect) !== undefined) {
    warn(`--task and --expect are ignored, since ${source.path} is given`);
  }
  const tasks = source
    ? parseTasks(source, warn).map((task) => ({
        id: task.id,
        prompt: task.task,
        graders: gradersOf(task),
      }))
    : [singleTask(conversion)];
  if (target === undefined && purpose !== 'rescore') {
    const [problem, hint] = [
      'the folder that the tasks are about is not named',
      'Give it with --target DIR.',
    ];
    if (purpose !== 'look') throw badInput(problem, hint);
    warn(`${problem}. ${hint}`);
  }
  if (target !== undefined && !statSync(target, { throwIfNoEntry: false })?.isDirectory()) {
    throw badInput(`--target ${target} is not a folder`);
  }

  // Keep the suite and the results out of the workspace, since both contain the answers.
  const sweepPaths = [source?.path, flags.out, resolve(folder, 'ledgers')].flatMap((path) =>
    path ? resolve(path) : [],
  );
  const exclude = sweepPaths
    .map((path) => relative(target ?? '', path))
    .filter((path) => path !== '' && !path.startsWith('..'));
  const isFile = source && statSync(source.path, { throwIfNoEntry: false })?.isFile();
  const suiteHash = sha256(isFile ? readFileSync(source.path) : (flags.task ?? ''));
  const disabledBudgetLimits = ['WARN', 'STOP', 'WINDOW_WARN', 'WINDOW_STOP'].map(
    (name) => [`OC_HARNESS_BUDGET_${name}`, '0'] as const,
  );
  return {
    sweep: {
      name: source
        ? basename(source.path).replace(/\.json$/i, '')
        : `single-${suiteHash.slice(0, 8)}`,
      seeds: flags.seeds ?? 3,
      timeout,
      failFast: flags.failFast,
      budget: tokenBudget(conversion),
      guards: flags.sanitize ? { leaks: 'blank' } : flags.allowLeaks && { leaks: 'allow' },
      agent: { kind: 'opencode', model },
      // harness-kit's own spending guard must not decide a result, or count these runs against the
      // user's budget.
      env: {
        ...Object.fromEntries(disabledBudgetLimits),
        OC_HARNESS_BUDGET_FILE: '${TMPDIR:-/tmp}/replay-harness-kit-budget.json',
      },
      arms: { off: { home: 'throwaway' }, on: { args: flags.agent && ['--agent', flags.agent] } },
      defaults: target && {
        workspace: {
          folder: pathFrom(folder, target),
          exclude: exclude.length > 0 ? exclude.map((path) => `/${path}`) : undefined,
        },
      },
      tasks,
    },
    facts: {
      suiteHash,
      task: source ? null : flags.task,
      fingerprint:
        target && purpose !== 'init'
          ? computeFingerprint(target, sweepPaths.slice(source ? 1 : 0))
          : null,
      model,
      timeoutMs: timeout * 1000,
    },
  };
}

export const harnessKit: SuiteKind = {
  kind: 'harness-kit',
  acceptedFlags: [
    'model',
    'timeout',
    'budget',
    'failFast',
    'target',
    'task',
    'expect',
    'agent',
    'out',
    'sanitize',
    'allowLeaks',
  ],
  markerKeys: ['task', 'want', 'mutate', 'mutateMany'],
  convert,
};
