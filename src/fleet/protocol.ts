/** The messages between a coordinator and its workers. Both sides run the same release. */
import type { StoredDigests } from '../config/digest-history.js';
import * as z from 'zod/mini';
import type { EventData, NewEvent } from '../../ledgers/events/events.js';
import { count, name, sha256 } from '../../ledgers/events/fields.js';
import type { Identity, SchedulerState } from '../../projections/schedule/scheduler-state.js';
import type { Evidence } from '../workspace/layers.js';

export type JobKind = 'run' | 'preflight' | 'grade' | 'setup' | 'premises';
export type JobOutcome = NonNullable<EventData<'lease.ended'>['outcome']>;

/** A queue has two lanes, so that a grading never waits behind runs that take hours. */
export const LANES = ['run', 'grade'] as const;
export type Lane = (typeof LANES)[number];

/** How long the server keeps uncollected data, and how long a worker keeps unconfirmed events. */
export const RETENTION_MS = 7 * 24 * 3600 * 1000;

export const natsNames = {
  jobStream: (queue: string) => `REPLAY_JOBS_${queue}`,
  jobs: (queue: string, lane: Lane | '*', lease = '*') => `replay.jobs.${queue}.${lane}.${lease}`,
  eventStream: (sweep: string) => `REPLAY_EVENTS_${sweep}`,
  events: (sweep: string, lease = '*') => `replay.events.${sweep}.${lease}`,
  bucket: (sweep: string) => `replay-${sweep}`,
  bucketStream: (sweep: string) => `OBJ_replay-${sweep}`,
  /** Every worker of the queue that still takes jobs answers with its name. */
  rollCall: (queue: string) => `replay.workers.${queue}`,
  requests: (sweep: string) => `replay.ask.${sweep}`,
};

const token = z.string().check(z.regex(/^[\w-]{1,64}$/));

/** A job's message in the queue. It only identifies the job, so it never goes out of date. */
export const queuedJobSchema = z.object({
  sweep: token,
  lease: token,
  leaseMs: z.number().check(z.gte(100)),
});
export type QueuedJob = z.infer<typeof queuedJobSchema>;

/**
 * Refers to a layer that holds the user's files under their absolute paths. `copies` maps each path
 * that the sweep file does not write as a relative path to its absolute path.
 */
export interface BundleRef {
  blob: string;
  copies: [written: string, absolute: string][];
}

/** The sweep file, which is sent to workers as a JSON blob. */
export interface SweepFileSource {
  path: string;
  folder: string;
  text: string;
  /** Lets a worker arrive at the digests that the coordinator's ledger has. */
  digests?: StoredDigests;
  /** The coordinator's ledger, which a worker that shares its disk must keep from the agent. */
  ledger?: string;
}

/** All that a worker needs to do one job. `spec` names the blob of the SweepFileSource. */
export interface JobSpec {
  version: string;
  kind: JobKind;
  spec: string;
  bundle: BundleRef;
  task: string;
  /** The layers that the task starts from. */
  start: Evidence;
  /**
   * What the worker must compute from its own copy: the arm's identity, or the digest of the
   * graders or the setup.
   */
  expected: Identity;
  /** The blobs that the job will open or refer to. */
  layers: string[];
  /** As much of the ledger as the job depends on. */
  history: NewEvent[];
  scoring: string;
  since: SchedulerState['firstStartedAt'];
  /** For a run or a preflight. */
  cell?: { arm: string; seed: number; route: string; keepsOutput: boolean };
  served?: { model: string | null; version: string | null };
  /**
   * For a grading: the run to grade, and the output blobs that workers have uploaded, by run id.
   */
  graded?: { run: string; prompt: string | null; outputs: Record<string, string> };
  /** The full id of the task's `solution.commit`, since a worker has no repository to find it in. */
  solutionCommit?: string;
  /** For a setup: the key to store the resulting layer under. */
  key?: string;
}

const requesterFields = { lease: token, worker: name };
const startedRunSchema = z.object({ run: token, data: z.record(z.string(), z.unknown()) });

export const requestSchema = z.discriminatedUnion('ask', [
  z.object({ ask: z.literal('hello') }),
  z.object({ ask: z.literal('brief'), ...requesterFields, holder: z.optional(name) }),
  z.object({ ask: z.literal('unfit'), ...requesterFields, reason: name }),
  /** The worker has had trouble of its own, such as a full disk, and takes no more jobs. */
  z.object({ ask: z.literal('failed'), worker: name, reason: name }),
  z.object({
    ask: z.literal('claim'),
    ...requesterFields,
    holder: name,
    started: z.optional(startedRunSchema),
  }),
  /** `sent` is how many of the lease's events the server has acknowledged. */
  z.object({ ask: z.literal('confirm'), ...requesterFields, sent: count }),
  z.object({ ask: z.literal('blob'), name: sha256, again: z.boolean() }),
  z.object({ ask: z.literal('output'), run: name }),
]);
export type WorkerRequest = z.infer<typeof requestSchema>;
export type RequestOf<Ask extends WorkerRequest['ask']> = Extract<WorkerRequest, { ask: Ask }>;

/** Another worker has the job, the job no longer exists, or the worker that asks is set aside. */
export type Refusal = 'held' | 'gone' | 'set-aside';

export interface Responses {
  hello: true;
  brief: JobSpec | Refusal;
  unfit: true;
  failed: true;
  claim: 'granted' | Refusal;
  confirm: 'ended' | { isFenced: boolean; resendFrom?: number };
  /** Whether the blob is in the bucket now. */
  blob: boolean;
  output: string;
}

/** Returns undefined if the text is not valid JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
