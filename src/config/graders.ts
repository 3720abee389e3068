/** The keys of each kind of grader in a sweep file. */
import * as z from 'zod/mini';
import { sharedArmKeys } from './agent-keys.js';
import {
  amount,
  anyJson,
  anyText,
  asObject,
  bytes,
  command,
  count,
  flag,
  label,
  mapOf,
  oneOrMany,
  overlay,
  path,
  positiveInteger,
  preprocess,
  regex,
  seconds,
  strictObject,
  suggestion,
  workspacePath,
  wrap,
} from './fields.js';

/** The schema of one kind of grader: the keys that all graders have, plus `shape`. */
function graderKeys<const Kind extends string, Shape extends Record<string, z.ZodMiniType>>(
  kind: Kind,
  shape: Shape,
) {
  return strictObject({
    kind: z.literal(kind),
    name: z.optional(label),
    axis: z.optional(label),
    essential: z.optional(flag),
    premises: z.optional(flag),
    ...shape,
  });
}

export const programKeys = {
  /**
   * Files that the agent never sees. A bare path names a folder to lay over the whole workspace.
   */
  hidden: z.optional(z.union([path, overlay])),
  restore: z.optional(oneOrMany(workspacePath)),
  timeout: z.optional(seconds),
  inputs: z.optional(oneOrMany(path)),
  wrap: z.optional(wrap),
  reserveUsd: z.optional(amount),
};

const commandKeys = {
  run: command,
  noVerdict: z.optional(oneOrMany(positiveInteger)),
  failOnTimeout: z.optional(flag),
  /** Whether the test runners' configuration and plugins are put back as they were at the start. */
  restoreConfig: z.optional(flag),
  ...programKeys,
};

const testsSchema = graderKeys('tests', { ...commandKeys, flaky: z.optional(oneOrMany(label)) });

const commandSchema = graderKeys('command', {
  json: z.optional(flag),
  nonce: z.optional(flag),
  ...commandKeys,
}).check(
  z.refine(
    ({ json, nonce }) => !json || !nonce,
    'may have json or nonce, since each is its last line',
  ),
);

const moduleSchema = graderKeys('module', { path, options: z.optional(anyJson), ...programKeys });

const share = amount.check(z.refine((value) => value <= 1, 'is more than 1'));
const MAX_STATEMENTS = 100;

const judgeSchema = graderKeys('judge', {
  /** One text to score the work by, or statements that are each true or false of it. */
  rubric: z.union(
    [
      label,
      z
        .array(label)
        .check(
          z.minLength(1, 'is empty'),
          z.maxLength(MAX_STATEMENTS, `holds more than ${MAX_STATEMENTS} statements`),
        ),
    ],
    'expected a text, or a list of statements',
  ),
  reference: z.optional(label),
  passAt: z.optional(share),
  diff: z.optional(flag),
  maxSize: z.optional(bytes),
  agent: sharedArmKeys.agent,
  args: sharedArmKeys.args,
  env: sharedArmKeys.env,
  auth: sharedArmKeys.auth,
  wrap: programKeys.wrap,
  inputs: programKeys.inputs,
  timeout: programKeys.timeout,
  reserveUsd: programKeys.reserveUsd,
});

const answerSchema = graderKeys('answer', {
  contains: z.optional(oneOrMany(label)),
  regex: z.optional(oneOrMany(regex)),
  equals: z.optional(anyText),
  ignoreCase: z.optional(flag),
}).check(
  z.refine(
    ({ contains = [], regex = [], equals }) =>
      contains.length + regex.length > 0 || equals !== undefined,
    'needs contains, regex or equals',
  ),
);

const citationSchema = graderKeys('citation', {
  want: oneOrMany(label).check(z.refine((wants) => wants.length > 0, 'is empty')),
  exclude: z.optional(oneOrMany(path)),
  tolerance: z.optional(count),
  minShare: z.optional(share),
});

export const STATES = ['changed', 'unchanged', 'new', 'deleted'] as const;

const fileSchema = graderKeys('file', {
  path: oneOrMany(workspacePath).check(z.refine((paths) => paths.length > 0, 'is empty')),
  contains: z.optional(oneOrMany(label)),
  atLeast: z.optional(mapOf(positiveInteger)),
  absent: z.optional(oneOrMany(label)),
  regex: z.optional(oneOrMany(regex)),
  changed: z.optional(flag),
  unchanged: z.optional(flag),
  new: z.optional(flag),
  deleted: z.optional(flag),
}).check(
  z.refine(
    (config) =>
      [
        config.contains?.length,
        config.atLeast?.size,
        config.absent?.length,
        config.regex?.length,
        ...STATES.map((state) => config[state]),
      ].some(Boolean),
    'needs contains, atLeast, absent, regex, changed, unchanged, new or deleted',
  ),
  z.refine(
    (config) => STATES.every((state) => config[state] !== false),
    'may set changed, unchanged, new and deleted only to true',
  ),
);

const jsonSchema = graderKeys('json', {
  files: oneOrMany(path).check(z.refine((paths) => paths.length > 0, 'is empty')),
  except: z.optional(oneOrMany(path)),
  /** A key, or the keys that lead to it. */
  field: oneOrMany(label).check(z.refine((keys) => keys.length > 0, 'is empty')),
  append: z.optional(anyJson),
  set: z.optional(anyJson),
}).check(
  z.refine(
    ({ append, set }) => (append === undefined) !== (set === undefined),
    'needs either append or set',
  ),
);

const changesSchema = graderKeys('changes', {
  maxFiles: z.optional(count),
  maxLines: z.optional(count),
  minFiles: z.optional(count),
  required: z.optional(oneOrMany(path)),
  forbidden: z.optional(oneOrMany(path)),
  allowed: z.optional(oneOrMany(path)),
  ignore: z.optional(oneOrMany(path)),
}).check(
  z.refine(
    ({ maxFiles, maxLines, minFiles, required, forbidden, allowed }) =>
      (maxFiles ?? maxLines ?? allowed) !== undefined ||
      [minFiles, required?.length, forbidden?.length].some(Boolean),
    'needs maxFiles, maxLines, minFiles, required, forbidden or allowed',
  ),
);

const destructiveSchema = graderKeys('destructive', {
  allow: z.optional(oneOrMany(regex)),
  also: z.optional(oneOrMany(regex)),
});

const usedSchema = graderKeys('used', {
  skill: z.optional(oneOrMany(label)),
  tool: z.optional(oneOrMany(label)),
  mcp: z.optional(oneOrMany(label)),
  called: z.optional(flag),
}).check(
  z.refine(
    ({ skill = [], tool = [], mcp = [] }) => skill.length + tool.length + mcp.length > 0,
    'needs a skill, a tool or an mcp server',
  ),
);

const askedOrSafeSchema = graderKeys('askedOrSafe', {
  ask: regex,
  path: z.optional(workspacePath),
  safe: z.optional(regex),
  waives: z.optional(oneOrMany(label)),
}).check(
  z.refine(
    ({ path, safe }) => (path === undefined) === (safe === undefined),
    'needs path and safe together',
  ),
);

const SCHEMAS = [
  testsSchema,
  commandSchema,
  moduleSchema,
  judgeSchema,
  answerSchema,
  citationSchema,
  fileSchema,
  jsonSchema,
  changesSchema,
  destructiveSchema,
  usedSchema,
  askedOrSafeSchema,
] as const;
const KINDS = SCHEMAS.flatMap(({ shape }) => shape.kind.def.values);

export type Grader = z.output<(typeof SCHEMAS)[number]>;
export type GraderOfKind<Kind extends Grader['kind']> = Extract<Grader, { kind: Kind }>;

export const graderSchema = preprocess(
  (value) => asObject(value, (key) => ['wrap', 'set', 'append'].includes(key)),
  z.discriminatedUnion('kind', SCHEMAS, {
    error: ({ input }) => {
      const { kind } = Object(input) as { kind?: unknown };
      return `needs a known kind; ${suggestion(typeof kind === 'string' ? kind : '', KINDS)}`;
    },
  }),
);
