/**
 * The events of a sweep that runs on fleet workers. Like all event schemas, these may only become
 * more permissive.
 */
import * as z from 'zod/mini';
import {
  checkedTests,
  count,
  maybeFlag,
  maybeName,
  maybeNames,
  maybeText,
  name,
} from './fields.js';

/**
 * The `fleet` field of `runner.started`. `id` names the sweep on the server, and stays the same
 * across resumes.
 */
export const fleet = z.object({ id: name, queue: name, leaseSeconds: z.number() });

/** What a worker reports about a job in addition to the job's events. */
const outcome = z.object({
  /** A failure of the worker itself, such as a full disk. */
  failure: maybeText,
  /** Why a setup failed. */
  setup: maybeText,
  /**
   * A task's false premises. `grader` is the index of the grader concerned, and is absent for a
   * premise about all graders.
   */
  premises: z.optional(z.array(z.object({ grader: z.optional(count), what: name }))),
  warnings: z.optional(z.array(z.string())),
  tests: z.optional(z.array(checkedTests)),
  /** Why the untouched workspace got no verdict. */
  noVerdict: maybeText,
});

/** Each entry that a worker sent, other than output, names its `lease` in its data. */
export const fleetEventSchemas = {
  /**
   * A worker has leased a job of this `kind`: `run`, `preflight`, `grade`, `setup` or `premises`.
   * `key` is the digest of the graders, setup or premises, and `holder` identifies the worker's
   * process.
   */
  'lease.granted': z.object({
    lease: name,
    kind: name,
    key: maybeName,
    worker: name,
    holder: name,
    seconds: z.number(),
  }),
  /**
   * From this entry on, spend under the lease is still booked, but its results are fenced (see
   * `result.fenced`).
   */
  'lease.expired': z.object({ lease: name, reason: name }),
  /** Everything that the worker had to send for the lease has arrived. */
  'lease.ended': z.object({ lease: name, outcome: z.optional(outcome) }),
  /**
   * An event that arrived after its lease had expired. It is stored but has no effect on results.
   */
  'result.fenced': z.object({ lease: name, type: name, data: z.record(z.string(), z.unknown()) }),
  /**
   * A worker gets no more of some `work`: `arm NAME`, `gradings`, `setups` or `all work`. Its failed
   * `runs` use no retry and block nothing. `unfit` means that the worker itself reported the fault.
   */
  'worker.set-aside': z.object({
    worker: name,
    work: name,
    reason: name,
    runs: maybeNames,
    unfit: maybeFlag,
  }),
  /** The worker is mended, or with `shared`, no other worker did any better. */
  'worker.restored': z.object({ worker: name, work: name, shared: maybeFlag }),
  /**
   * Every message up to `seq` is in the ledger. `created` is the creation time of the message
   * stream, and identifies that stream.
   */
  'fleet.position': z.object({ created: name, seq: count }),
};
