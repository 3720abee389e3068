/** The fields that say when a sweep may stop early, and why it did. */
import * as z from 'zod/mini';
import { count, name, positive, share } from './fields.js';

/**
 * The looks that a sweep takes at its results. Each has a `level`, its chance of naming a false
 * winner, and the levels of a sweep add up to at most 0.05.
 */
export const lookRule = z.object({
  /**
   * The anytime-valid test, which applies until the first of `afterSeeds` and uses only its seeds.
   * The runner acts on it if `stops` is true.
   */
  eachTask: z.object({ level: share, stops: z.boolean() }),
  /** A look once every task has so many seeds, in ascending order. The last ends the sweep. */
  afterSeeds: z.array(z.object({ seeds: positive, level: share })).check(z.minLength(1)),
  /** The level that is kept back for tasks or seeds that are added later. */
  reserve: share,
});
export type LookRule = z.infer<typeof lookRule>;

/**
 * Each comparison's `outcome` is based on the first `settled` tasks of the plan's order. If it was
 * decided at one of the looks in `afterSeeds`, `seeds` says at which.
 */
export const stoppingDecision = z.object({
  scoring: name,
  margin: z.nullish(share),
  comparisons: z.array(
    z.object({
      arm: name,
      baseline: name,
      settled: count,
      seeds: z.optional(positive),
      interval: z.tuple([z.number(), z.number()]),
      outcome: name,
    }),
  ),
});
