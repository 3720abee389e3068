/** Pulls jobs from the queue while it has free slots, and shuts down gracefully. */
import { setTimeout } from 'node:timers/promises';
import type { Consumer, JsMsg } from '@nats-io/jetstream';
import { countOf, getOrSet } from '../../../projections/base/collections.js';
import { Supervisor } from '../../system/processes/supervisor.js';
import { WorkspacePool } from '../../workspace/pool.js';
import { callNats, ignoreNatsFailure, type NatsLink } from '../nats-link.js';
import { LANES, natsNames, queuedJobSchema, tryParseJson, type Lane } from '../protocol.js';
import type { BlobCache } from './blob-cache.js';
import { CoordinatorClient, RETRY_MS } from './coordinator-client.js';
import { LeasedJob, type WorkerContext } from './leased-job.js';
import { SweepCache } from './sweep-cache.js';

const PULL_MS = 5000;
const PRUNE_MS = 3600_000;
const POLL_MS = 20;
const PAUSE_MS = 200;
const POLLS_PER_SWEEP_CHECK = 50;
/** How long an interrupted worker keeps trying to send its remaining events. */
const FINAL_FLUSH_MS = 10_000;

export interface WorkerOptions {
  name: string;
  queue: string;
  concurrency: number;
}

export class Worker {
  private readonly context: WorkerContext;
  private readonly leasedJobs = new Map<string, { lane: Lane; job: LeasedJob }>();
  private readonly clients = new Map<string, CoordinatorClient>();
  /** Each function ends one pending pull from the queue. */
  private readonly pullCancellers = new Set<() => void>();
  private readonly failures: unknown[] = [];
  private isDraining = false;
  private pausedUntilMs = 0;

  constructor(
    private readonly link: NatsLink,
    private readonly cache: BlobCache,
    private readonly options: WorkerOptions,
  ) {
    const supervisor = new Supervisor();
    this.context = {
      name: options.name,
      supervisor,
      workspaces: new WorkspacePool(supervisor),
      log: link.log,
      sweeps: new SweepCache(cache.store, supervisor.scratch, link.secrets),
      fail: (error) => {
        this.failures.push(error);
        this.drain();
        for (const client of this.clients.values()) void client.reportFailure(options.name, error);
      },
      pause: () => (this.pausedUntilMs = performance.now() + PAUSE_MS),
    };
    link.nats.subscribe(natsNames.rollCall(options.queue), {
      callback: (error, message) => {
        if (!error && !this.isDraining) message.respond(options.name);
      },
    });
    link.onReconnect.add(() => this.cancelPulls());
  }

  get activeJobCount(): number {
    return countOf(this.leasedJobs.values(), ({ job }) => job.isWorking);
  }

  /** Finishes the jobs that this worker holds, and takes no more. */
  drain(): void {
    this.isDraining = true;
    for (const { job } of this.leasedJobs.values()) job.decline();
    this.cancelPulls();
  }

  /** Stops at once. Runs in progress are recorded as interrupted, with their spend. */
  interrupt(reason: string): void {
    this.drain();
    this.context.supervisor.halt(reason);
  }

  async work(): Promise<void> {
    const { supervisor, fail } = this.context;
    this.cache.prune();
    const pruning = setInterval(() => this.cache.prune(), PRUNE_MS);
    try {
      await Promise.all(LANES.map((lane) => this.pull(lane).catch(fail)));
      while (this.activeJobCount > 0) await setTimeout(POLL_MS);
      await this.waitUntilConfirmed();
      await this.waitUntilSent();
    } finally {
      clearInterval(pruning);
      await supervisor.close();
    }
    if (this.failures.length > 0) throw this.failures[0];
  }

  /** Gives up on the jobs of a sweep that has ended, since they will never be confirmed. */
  private async waitUntilConfirmed(): Promise<void> {
    const shouldWait = () => this.context.supervisor.halted === null && this.failures.length === 0;
    for (let polls = 1; this.leasedJobs.size > 0 && shouldWait(); polls++) {
      await setTimeout(POLL_MS);
      if (polls % POLLS_PER_SWEEP_CHECK !== 0) continue;
      for (const [lease, { job }] of this.leasedJobs) {
        if (job.isSent && (await job.client.isSweepOver())) this.leasedJobs.delete(lease);
      }
      if (polls === POLLS_PER_SWEEP_CHECK && this.leasedJobs.size > 0) {
        this.link.log.notice(
          'Waiting for a coordinator to confirm its results. A second signal leaves them to the server.',
        );
      }
    }
  }

  private async waitUntilSent(): Promise<void> {
    const isDone = () => [...this.leasedJobs.values()].every(({ job }) => job.isSent);
    for (let waited = 0; !isDone() && waited < FINAL_FLUSH_MS; waited += POLL_MS) {
      await setTimeout(POLL_MS);
    }
    if (!isDone()) {
      this.link.log.warn('some events could not be sent, so their runs will be orphans');
    }
  }

  private cancelPulls(): void {
    for (const cancel of this.pullCancellers) cancel();
  }

  private async pull(lane: Lane): Promise<void> {
    const { link, options } = this;
    let consumer: Consumer | undefined;
    while (!this.isDraining) {
      const busy = countOf(
        this.leasedJobs.values(),
        (each) => each.lane === lane && each.job.occupiesSlot,
      );
      if (busy >= options.concurrency || performance.now() < this.pausedUntilMs) {
        await setTimeout(POLL_MS);
        continue;
      }
      try {
        // The first coordinator makes the queue.
        consumer ??= await callNats(() =>
          link.js.consumers.get(natsNames.jobStream(options.queue), lane),
        );
        const message = await this.next(consumer);
        if (message) link.reportWorking();
        if (message) this.startJob(lane, message);
      } catch (error) {
        ignoreNatsFailure(error);
        consumer = undefined;
        await setTimeout(RETRY_MS);
      }
    }
  }

  private next(consumer: Consumer): Promise<JsMsg | null> {
    return callNats(async () => {
      const messages = await consumer.fetch({ max_messages: 1, expires: PULL_MS });
      const stop = () => messages.stop();
      // A server that has restarted knows nothing of the request.
      const timer = globalThis.setTimeout(stop, 2 * PULL_MS);
      this.pullCancellers.add(stop);
      if (this.isDraining) stop();
      try {
        for await (const message of messages) return message;
        return null;
      } finally {
        clearTimeout(timer);
        this.pullCancellers.delete(stop);
      }
    });
  }

  private startJob(lane: Lane, message: JsMsg): void {
    const { data: queuedJob } = queuedJobSchema.safeParse(tryParseJson(message.string()));
    const existingJob = queuedJob && this.leasedJobs.get(queuedJob.lease)?.job;
    if (!queuedJob) message.term();
    else if (existingJob) existingJob.message = message;
    else if (this.isDraining) message.nak();
    else {
      const client = getOrSet(
        this.clients,
        queuedJob.sweep,
        () => new CoordinatorClient(this.link, queuedJob.sweep, this.cache),
      );
      const job = new LeasedJob(message, queuedJob, client, this.context);
      this.leasedJobs.set(queuedJob.lease, { lane, job });
      job
        .execute()
        .catch(this.context.fail)
        .finally(() => this.leasedJobs.delete(queuedJob.lease));
    }
  }
}
