/** The kinds of field that event schemas share. */
// The mini build, which tree-shakes to a fifth of the size and so loads sooner.
import * as z from 'zod/mini';

export const name = z.string().check(z.minLength(1));
export const count = z.int().check(z.nonnegative());
export const positive = z.int().check(z.positive());
export const share = z.number().check(z.gte(0), z.lte(1));
export const sha256 = z.string().check(z.regex(/^[0-9a-f]{64}$/));
export const maybeName = z.optional(name);
export const maybeCount = z.optional(count);
export const maybeFlag = z.optional(z.boolean());
export const maybeText = z.nullish(z.string());
export const maybeAmount = z.nullish(z.number().check(z.nonnegative()));
export const maybeNumber = z.optional(z.number());
export const maybeNames = z.optional(z.array(name));

/** A digest for each setting that affects a run, so that an error can say which setting changed. */
export const identity = z.optional(z.record(z.string(), z.string()));

export const agent = z.object({
  kind: maybeText,
  model: maybeText,
  version: maybeText,
  /** For a `command` agent, the name and digest of each installed program that it starts. */
  programs: maybeText,
  /** The user's settings for the model, such as its effort, that a throwaway home was given. */
  settings: maybeText,
  provider: maybeText,
  /** The output reader that parses the agent's stdout, if different from `kind`. */
  stream: maybeText,
  /** How the agent authenticates. With a `subscription` login, its cost is notional. */
  login: maybeText,
});

/** The first four do not overlap; `reasoning` is a part of `output`. */
export const tokenParts = {
  input: maybeAmount,
  cacheRead: maybeAmount,
  cacheWrite: maybeAmount,
  output: maybeAmount,
  reasoning: maybeAmount,
  /** For a source that reports only a total. */
  total: maybeAmount,
};

/** The tests of a `tests` grader, by how they did without the task's solution and with it. */
const testSets = z.object({
  failToPass: z.array(name),
  passToPass: z.array(name),
  flaky: z.array(name),
  /** The tests that always fail with the solution. */
  failing: z.array(name),
});
export type TestSets = z.infer<typeof testSets>;

/** `key` is a digest of the task's id and the grader, and `start` of the starting workspace. */
export const checkedTests = z.extend(testSets, { key: name, start: name });
export type CheckedTests = z.infer<typeof checkedTests>;
