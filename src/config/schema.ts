/** The keys of a sweep file. docs/reference/sweep-file.md says what each means. */
import * as z from 'zod/mini';
import { optional } from 'zod/mini';
import { sharedArmKeys, variable } from './agent-keys.js';
import {
  amount,
  anyText,
  asObject,
  bytes,
  command,
  count,
  flag,
  label,
  mapOf,
  oneOf,
  oneOrMany,
  overlay,
  path,
  positiveInteger,
  preprocess,
  price,
  seconds,
  strictMapping,
  strictObject,
  textSource,
  word,
  words,
  wrap,
} from './fields.js';
import { graderSchema } from './graders.js';
import { sandboxSchema } from './sandbox.js';

const mcpServer = strictMapping({
  command: optional(path),
  args: optional(words),
  env: optional(mapOf(word, variable)),
  url: optional(path),
  headers: optional(mapOf(word)),
}).check(z.refine(({ command, url }) => !command !== !url, 'needs either a command or a url'));

export const armKeys = {
  ...sharedArmKeys,
  instructions: optional(oneOrMany(textSource)),
  placeboFor: optional(label),
  files: optional(overlay),
  skills: optional(oneOrMany(path)),
  plugins: optional(oneOrMany(path)),
  mcp: optional(
    mapOf(mcpServer, anyText.check(z.regex(/^[\w-]+$/, 'may hold only letters, digits, _ and -'))),
  ),
  inputs: optional(oneOrMany(path)),
  route: optional(label),
  rounds: optional(
    withShorthand(
      'depth',
      strictMapping({
        depth: positiveInteger,
        reset: optional(flag),
        critique: optional(oneOf(['checks', 'score'])),
      }),
    ),
  ),
};
const arm = strictMapping(armKeys);

const workspace = strictMapping({
  folder: optional(path),
  exclude: optional(oneOrMany(path)),
  repo: optional(path),
  commit: optional(path),
  depth: optional(positiveInteger),
}).check(
  z.refine(
    ({ folder, exclude, repo, commit, depth }) =>
      folder ? !repo && !commit && !depth : repo && commit && !exclude,
    'needs either a folder, or a repo and a commit',
  ),
);

const setupKeys = {
  run: command,
  wrap: optional(wrap),
  timeout: optional(seconds),
  inputs: optional(oneOrMany(path)),
};
export const setup = strictMapping(setupKeys);
const taskSetup = strictMapping({ ...setupKeys, workspace: optional(path) });

const solution = strictMapping({
  patch: optional(path),
  commit: optional(path),
  run: optional(command),
  answer: optional(anyText),
}).check(
  z.refine(
    ({ patch, commit, run, answer }) => (patch ?? commit ?? run ?? answer) !== undefined,
    'needs a patch, a commit, a run or an answer',
  ),
  z.refine(
    ({ patch, commit, run }) => [patch, commit, run].filter(Boolean).length <= 1,
    'may have only one of patch, commit and run',
  ),
);

/** Accepts a bare value as shorthand for a mapping with only `key`. */
export function withShorthand<Schema extends z.ZodMiniType>(key: string, schema: Schema) {
  const expand = (value: unknown) =>
    value instanceof Map || value === null ? value : { [key]: value };
  return z.nullable(preprocess(expand, schema, z.union([anyText, words])));
}

const inheritedTaskKeys = {
  prompt: optional(label),
  workspace: optional(withShorthand('folder', workspace)),
  setup: optional(withShorthand('run', taskSetup)),
  tags: optional(oneOrMany(label)),
  graders: optional(oneOrMany(graderSchema)),
  solution: optional(z.nullable(solution)),
  timeout: optional(seconds),
  vars: optional(mapOf(word)),
  premises: optional(flag),
};

/** The keys that a sweep file shares with an improvement loop's file. */
export const commonKeys = {
  name: optional(label),
  seeds: optional(positiveInteger),
  timeout: optional(seconds),
  idle: optional(seconds),
  grace: optional(seconds),
  concurrency: optional(positiveInteger),
  failFast: optional(count),
  retries: optional(count),
  preflight: optional(flag),
  orderSeed: optional(count),
  budget: optional(
    // A blank limit is a mistake, so it is kept as null and rejected instead of being read as no
    // limit.
    preprocess(
      (value) => asObject(value, () => true),
      strictObject({
        usd: optional(amount),
        usdPerRun: optional(amount),
        tokens: optional(positiveInteger),
      }),
    ),
  ),
  prices: optional(
    mapOf(
      strictMapping({
        input: price,
        output: price,
        cacheRead: optional(price),
        cacheWrite: optional(price),
      }),
    ),
  ),
  evidence: optional(
    strictMapping({ exclude: optional(oneOrMany(path)), maxSize: optional(bytes) }),
  ),
  grading: optional(
    strictMapping({
      concurrency: optional(positiveInteger),
      retries: optional(count),
      repeats: optional(positiveInteger),
    }),
  ),
  guards: optional(
    strictMapping({
      premises: optional(flag),
      leaks: optional(oneOf(['refuse', 'blank', 'allow'])),
      allowWrites: optional(oneOrMany(path)),
    }),
  ),
  sandbox: optional(sandboxSchema),
  secrets: optional(oneOrMany(variable)),
  ...sharedArmKeys,
  defaults: optional(strictMapping(inheritedTaskKeys)),
  tasks: z
    .array(strictMapping({ id: label, ...inheritedTaskKeys }), 'expected a list')
    .check(z.minLength(1, 'is empty')),
};

export const sweepSchema = strictMapping({
  ...commonKeys,
  arms: mapOf(preprocess((value) => value ?? {}, arm, z.null())).check(z.minSize(1, 'is empty')),
  outcome: optional(oneOf(['pass', 'score'])),
  baseline: optional(label),
  comparisons: optional(
    z.array(z.tuple([label, label], 'expected [arm, baseline]'), 'expected a list'),
  ),
});

export type SweepConfig = z.output<typeof sweepSchema>;
export type ArmConfig = z.output<typeof arm>;
export type McpServer = z.output<typeof mcpServer>;
export type WorkspaceSource = z.output<typeof workspace>;
export type Solution = z.output<typeof solution>;
export type Setup = z.output<typeof taskSetup>;
