/**
 * One job on one worker, from requesting its JobSpec until the coordinator confirms that the ledger
 * has all its events.
 */
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { JsMsg } from '@nats-io/jetstream';
import { badInput, fileError, messageOf, ReplayError } from '../../../ledgers/errors.js';
import type { NewEvent } from '../../../ledgers/events/events.js';
import { redactor, redactValue, type Redact } from '../../../ledgers/events/redact.js';
import manifest from '../../../package.json' with { type: 'json' };
import { cellName } from '../../../projections/sweep/sweep.js';
import type { Log } from '../../system/log.js';
import { JobScope } from '../../system/processes/job-scope.js';
import { Halted, type JobDirectory, type Supervisor } from '../../system/processes/supervisor.js';
import type { WorkspacePool } from '../../workspace/pool.js';
import { ignoreNatsFailure, NatsFailure } from '../nats-link.js';
import {
  RETENTION_MS,
  type JobOutcome,
  type JobSpec,
  type QueuedJob,
  type Refusal,
} from '../protocol.js';
import {
  RETRY_MS,
  withRetries,
  type CoordinatorClient,
  type RetryPolicy,
} from './coordinator-client.js';
import { createJobContext } from './job-context.js';
import { JOB_HANDLERS } from './job-handlers.js';
import { Outbox } from './outbox.js';
import { RemoteLedger } from './remote-ledger.js';
import type { SweepCache } from './sweep-cache.js';

const HEARTBEATS_PER_LEASE = 4;
const MAX_REDELIVERY_DELAY_MS = 5000;
/** Other workers may be waiting for a job that this one cannot do. */
const DECLINED_DELAY_MS = 1000;
/** How long to wait for the response to a claim, in lease durations. */
const CLAIM_TIMEOUT_LEASES = 10;
const POLL_MS = 10;

/** What all the jobs of a worker share. */
export interface WorkerContext {
  name: string;
  supervisor: Supervisor;
  workspaces: WorkspacePool;
  log: Log;
  sweeps: SweepCache;
  /** Reports a failure of the worker itself, which every later job would hit too. */
  fail: (error: unknown) => void;
  /** Pulls no job for a moment, so that the other workers get theirs. */
  pause: () => void;
}

class JobUnavailable extends Error {
  constructor(readonly state: Refusal) {
    super(state);
  }
}

function describeJob({ kind, task, cell, graded }: JobSpec): string {
  const target = cell ? cellName({ task, ...cell }) : graded ? `${task}, run ${graded.run}` : task;
  return `${kind} ${target}`;
}

export class LeasedJob {
  isWorking = true;
  private readonly scope: JobScope;
  private readonly retryPolicy: RetryPolicy;
  private readonly outbox: Outbox;
  private readonly requester: { lease: string; worker: string };
  private redact: Redact = redactor(process.env);
  private isClaiming = false;
  private isClaimed = false;
  private isConfirming = false;
  private isConfirmed = false;

  /** `message` is replaced when JetStream redelivers the job to this worker. */
  constructor(
    public message: JsMsg,
    private readonly queuedJob: QueuedJob,
    readonly client: CoordinatorClient,
    private readonly worker: WorkerContext,
  ) {
    const { supervisor, name, fail } = worker;
    this.scope = new JobScope(supervisor);
    this.retryPolicy = { scope: this.scope, waitsForCoordinator: () => this.isClaimed };
    this.outbox = new Outbox(
      client,
      queuedJob.lease,
      join(supervisor.scratch, `outbox-${queuedJob.lease}`),
      fail,
    );
    this.requester = { lease: queuedJob.lease, worker: name };
  }

  /**
   * A job keeps its slot until its events are sent. Otherwise a worker that cannot deliver results
   * would keep taking jobs and spending.
   */
  get occupiesSlot(): boolean {
    return this.isWorking || !this.isSent;
  }

  get isSent(): boolean {
    return this.isConfirmed || this.outbox.isSent;
  }

  /** Leaves the job to other workers, unless this worker has begun to claim it. */
  decline(): void {
    if (!this.isClaiming) this.scope.halt('a signal');
  }

  async execute(): Promise<void> {
    const heartbeatTimer = setInterval(
      () => this.heartbeat(),
      this.queuedJob.leaseMs / HEARTBEATS_PER_LEASE,
    );
    try {
      await this.work().finally(() => (this.isWorking = false));
      if (this.isClaimed) await this.waitUntilConfirmed();
    } finally {
      clearInterval(heartbeatTimer);
      this.outbox.close();
    }
  }

  private ifConnectionOpen(acknowledge: (message: JsMsg) => void): void {
    if (!this.client.link.nats.isClosed()) acknowledge(this.message);
  }

  private heartbeat(): void {
    this.ifConnectionOpen((message) => message.working());
    if (this.isClaimed) this.confirm().catch(this.worker.fail);
  }

  private async confirm(): Promise<void> {
    if (this.isConfirming) return;
    this.isConfirming = true;
    const answer = await this.client
      .request({ ask: 'confirm', ...this.requester, sent: this.outbox.sent })
      .catch(ignoreNatsFailure)
      .finally(() => (this.isConfirming = false));
    if (answer === 'ended') this.isConfirmed = true;
    else if (answer?.resendFrom !== undefined) this.outbox.resendFrom(answer.resendFrom);
    // Any further work would be paid for and not counted.
    if (answer === 'ended' || answer?.isFenced) this.scope.halt('the loss of its lease');
  }

  private async waitUntilConfirmed(): Promise<void> {
    const deadlineMs = Date.now() + RETENTION_MS;
    const isWaiting = () =>
      !this.isConfirmed && Date.now() < deadlineMs && !this.client.link.nats.isClosed();
    while (isWaiting() && !this.outbox.isSent) await setTimeout(POLL_MS);
    await this.confirm();
    // From here on, the heartbeat repeats the confirm request.
    while (isWaiting()) await setTimeout(RETRY_MS);
    this.ifConnectionOpen((message) => message.ack());
  }

  private async work(): Promise<void> {
    let [jobSpec, outcome]: [JobSpec | undefined, JobOutcome] = [undefined, {}];
    try {
      const answer = await this.client.request({
        ask: 'brief',
        ...this.requester,
        holder: this.scope.mark,
      });
      if (typeof answer === 'string') throw new JobUnavailable(answer);
      jobSpec = answer;
      outcome = await this.scope.withJobDirectory((directory) => this.perform(answer, directory));
    } catch (thrown) {
      if (!this.isClaimed) return this.releaseUnclaimed(thrown);
      if (!(thrown instanceof Halted)) {
        outcome = { failure: messageOf(fileError(thrown, 'go on')) };
        this.worker.fail(thrown);
        // The coordinator must know of the fault first, or it counts the failure against the job.
        await this.client.reportFailure(this.worker.name, thrown);
      }
    }
    const output = jobSpec?.cell?.keepsOutput ? await this.uploadOutput() : undefined;
    const data = {
      lease: this.queuedJob.lease,
      outcome: redactValue(outcome, this.redact),
      output,
    };
    this.outbox.add([{ type: 'lease.ended', run: null, data }]);
    if (jobSpec) {
      this.worker.log.notice(
        `${describeJob(jobSpec)}: ${this.scope.halted ? `stopped by ${this.scope.halted}` : outcome.failure ? 'failed' : 'done'}`,
      );
    }
  }

  /**
   * Uploads the run's output for its graders. If this fails, the grading worker requests the output
   * from the coordinator.
   */
  private async uploadOutput(): Promise<string | undefined> {
    const { bucket, cache, link } = this.client;
    if (!link.isConnected) return undefined;
    const name = await this.outbox.storeAsBlob();
    if (name === undefined) return undefined;
    return bucket.put(cache.store, name).then(() => name, ignoreNatsFailure);
  }

  private async releaseUnclaimed(thrown: unknown): Promise<void> {
    const isGone =
      thrown instanceof JobUnavailable
        ? thrown.state === 'gone'
        : thrown instanceof NatsFailure && thrown.isSweepGone;
    // Dropping the job is safe: a coordinator queues again any job that it still wants done.
    if (isGone) {
      this.ifConnectionOpen((message) => message.ack());
      return;
    }
    const isDeclined =
      thrown instanceof ReplayError ||
      (thrown instanceof JobUnavailable && thrown.state === 'set-aside');
    if (isDeclined) this.worker.pause();
    const redeliveryDelayMs = Math.min(
      isDeclined ? DECLINED_DELAY_MS : MAX_REDELIVERY_DELAY_MS,
      this.queuedJob.leaseMs / HEARTBEATS_PER_LEASE,
    );
    this.ifConnectionOpen((message) =>
      message.nak(thrown instanceof Halted ? undefined : redeliveryDelayMs),
    );
    if (thrown instanceof ReplayError) {
      const reason = this.redact([thrown.message, thrown.hint].filter(Boolean).join('. '));
      this.client.link.warnOnce(`a job is left to others: ${reason}`);
      await this.client
        .request({ ask: 'unfit', ...this.requester, reason })
        .catch(ignoreNatsFailure);
    } else if (![JobUnavailable, NatsFailure, Halted].some((kind) => thrown instanceof kind)) {
      this.worker.fail(thrown);
    }
  }

  private async perform(jobSpec: JobSpec, directory: JobDirectory): Promise<JobOutcome> {
    const { client, retryPolicy, outbox } = this;
    if (jobSpec.version !== manifest.version) {
      throw badInput(`it has version ${manifest.version}, and the coordinator ${jobSpec.version}`);
    }
    for (const blob of [jobSpec.spec, jobSpec.bundle.blob, ...jobSpec.layers]) {
      await client.fetchBlob(blob, retryPolicy);
    }
    for (const layer of jobSpec.layers) outbox.coordinatorBlobs.add(layer);
    const sweep = await this.worker.sweeps.read(jobSpec.spec);
    this.redact = sweep.redact;
    const ledger = new RemoteLedger(jobSpec, client, outbox, retryPolicy, sweep.redact);
    const context = await createJobContext(directory, jobSpec, sweep, {
      ledger,
      supervisor: this.scope,
      workspaces: this.worker.workspaces,
      log: this.worker.log,
    });
    return JOB_HANDLERS[jobSpec.kind]({
      jobSpec,
      sweep,
      context,
      claim: (started) => this.claim(jobSpec, started),
    });
  }

  private async claim(jobSpec: JobSpec, event?: NewEvent<'run.started'>): Promise<void> {
    const { client, requester, scope, queuedJob } = this;
    const started = event && { run: event.run ?? '', data: redactValue(event.data, this.redact) };
    const untilMs = performance.now() + CLAIM_TIMEOUT_LEASES * queuedJob.leaseMs;
    let tries = 0;
    this.isClaiming = true;
    // A claim that got no response may have been granted, and its run would become an orphan if
    // abandoned.
    const waitsForCoordinator = () => tries > 1 && performance.now() < untilMs;
    const answer = await withRetries({ scope, waitsForCoordinator }, () => {
      tries++;
      return client.request({ ask: 'claim', ...requester, holder: scope.mark, started });
    });
    if (answer !== 'granted') throw new JobUnavailable(answer);
    this.isClaimed = true;
    this.worker.log.notice(`${describeJob(jobSpec)}: started`);
  }
}
