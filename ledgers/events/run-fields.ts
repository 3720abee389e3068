/**
 * Schemas of the run data that several events share. Like all event schemas, these may only become
 * more permissive.
 */
import * as z from 'zod/mini';
import {
  count,
  maybeAmount,
  maybeCount,
  maybeFlag,
  maybeName,
  maybeNames,
  maybeNumber,
  maybeText,
  name,
  positive,
  sha256,
  share,
  tokenParts,
} from './fields.js';

/**
 * This set is closed, because a run's status decides whether it is scored and whether it is paid
 * for again.
 */
export const STATUSES = [
  'completed',
  'timeout',
  'capped',
  'quota',
  'dead',
  'error',
  'interrupted',
] as const;
export type Status = (typeof STATUSES)[number];

/** The file that an imported run came from. */
export const source = z.object({
  sha256,
  bytes: count,
  line: maybeCount,
  /** The source's own name for the run. */
  id: maybeName,
  /**
   * `content` is the `scheme:digest` of the run's task. `task` is the task's original name, if a
   * task with different content already had that name.
   */
  content: maybeName,
  task: maybeName,
  /**
   * For a run from another ledger: a digest of its arm, and whether that sweep stopped early
   * because it was decided.
   */
  armDigest: maybeName,
  stoppedEarly: maybeFlag,
  /** Set if that ledger was a chosen subset of another. */
  subset: maybeFlag,
  /**
   * `settings` has a `scope:label` for the settings of the run's arm. `arm` is the arm's original
   * name, if an arm with different settings already had that name.
   */
  settings: maybeNames,
  arm: maybeName,
  /** The source's name for the cell, which its retries share. */
  slot: maybeName,
  /**
   * `aliases` are the names by which a regrade refers to the run. `copy` is `regrade` or `cached`
   * if the run is itself a copy of another.
   */
  aliases: maybeNames,
  copy: maybeName,
});

const measures = z.object({
  /** The number of calls, by tool name. */
  tools: z.optional(z.record(z.string(), count)),
  /** Those of them that the agent's own permissions refused. */
  denied: z.optional(z.record(z.string(), count)),
  reads: maybeAmount,
  narrowReads: maybeAmount,
  searches: maybeAmount,
  steps: maybeAmount,
  finalContext: maybeAmount,
  filesChanged: maybeAmount,
  linesChanged: maybeAmount,
});

/** A subagent of the run's agent. The run's spend includes the subagent's spend. */
const subagent = z.object({
  label: name,
  model: maybeText,
  /** In seconds since 1970. */
  startedAt: maybeAmount,
  endedAt: maybeAmount,
  usd: maybeAmount,
  tokens: z.nullish(z.object(tokenParts)),
  hasPatch: z.boolean(),
  /** Whether the subagent's patch is the patch that the run delivered. */
  delivered: z.boolean(),
});

export const runEnd = z.object({
  status: z.enum(STATUSES),
  reason: maybeText,
  /**
   * `login` and `model` failures will recur on the same route, and `arm` failures on the same arm.
   * `crash` means that the agent crashed, `setup` that the task's setup failed, and `unloaded` that
   * a plugin or MCP server did not load.
   */
  cause: maybeText,
  /** Set if the runner stopped the run: why, at which limit, and after how many output lines. */
  stopped: z.nullish(
    z.object({
      by: name,
      limit: maybeNumber,
      lines: count,
      quietSeconds: maybeNumber,
      troubleSeconds: maybeAmount,
    }),
  ),
  /** The agent's version, if its output names it. */
  version: maybeName,
  /** The model that the run started with. */
  model: maybeText,
  /** The models that answered the agent itself, in order, if its output names them. */
  models: maybeNames,
  /** The model that was requested, if the output says that the provider used another. */
  reroutedFrom: maybeName,
  exitCode: z.nullish(z.int()),
  wallSeconds: maybeAmount,
  answer: maybeText,
  toolCalls: z.nullish(count),
  measures: z.optional(measures),
  /**
   * The skills and MCP servers that the run had. `kind` is `skill` or `mcp`. `use` is `used`,
   * `unused`, `failed` or `unknown`. `ofTask` marks a skill that came with the task's workspace.
   */
  uses: z.optional(z.array(z.object({ kind: name, name, use: name, ofTask: maybeFlag }))),
  workers: z.optional(z.array(subagent)),
  /** Paths outside the workspace that appear in the run's tool calls. */
  outside: z.optional(z.object({ reads: z.array(z.string()), writes: z.array(z.string()) })),
  /**
   * What the run's tool calls touched that gives the answer away. `kind` is `hidden`, `solution`,
   * `repository`, `sweep-file`, `ledger` or `other-job`. Such a run is neither graded nor repeated.
   */
  taints: z.optional(z.array(z.object({ kind: name, path: name, tool: name }))),
  /** Set once the tool calls have been checked for taints, which early versions did not do. */
  taintsChecked: z.optional(z.boolean()),
  /** The blobs that hold what the run left behind, by role. */
  evidence: z.optional(z.record(z.string(), sha256)),
});

export const receipt = z.object({
  charge: maybeName,
  phase: maybeName,
  /** The scoring that a judge was paid for. */
  scoring: maybeName,
  usd: maybeAmount,
  tokens: z.nullish(z.object(tokenParts)),
  /** False when the figures are lower bounds. */
  complete: maybeFlag,
  basis: maybeText,
});

/** All that one of a grader's programs printed: in `text` if it is short, and otherwise in `blob`. */
const graderOutput = z.object({
  grader: name,
  bytes: count,
  text: z.optional(z.string()),
  blob: z.optional(sha256),
});
export type GraderOutput = z.infer<typeof graderOutput>;
export const graderOutputs = z.optional(z.array(graderOutput));

export const judgement = {
  pass: z.boolean(),
  score: z.nullish(share),
  checks: z.optional(
    z.array(
      z.object({
        name,
        pass: z.boolean(),
        score: z.nullish(share),
        reason: maybeText,
        axis: maybeName,
        /** For a failed test, whether it passed on the untouched workspace. */
        passedBefore: maybeFlag,
      }),
    ),
  ),
};

/** Describes a process that runs or grades, so that a later process can clean up after it. */
export const processFields = {
  /** A unique id that tags the process's children and names its scratch folder. */
  mark: name,
  scratch: maybeText,
  /** `birth` distinguishes the process from a later process with the same pid. */
  process: z.optional(z.object({ host: name, pid: positive, birth: maybeText })),
};

export const answeringModels = z.optional(
  z.pick(runEnd, { model: true, models: true, reroutedFrom: true }),
);
