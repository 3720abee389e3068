/** Queues jobs, grants each job to one worker, and expires the leases of silent workers. */
import { randomBytes } from 'node:crypto';
import type { EventType, NewEvent } from '../../../ledgers/events/events.js';
import { formatDuration } from '../../../projections/base/format.js';
import { activeLeases, launchesAgent, type Lease } from '../../../projections/sweep/fleet-state.js';
import { workOf } from '../../../projections/sweep/set-aside.js';
import type { RunnerLedger } from '../../runner/context/runner-ledger.js';
import { ignoreNatsFailure, type NatsLink } from '../nats-link.js';
import type { JobOutcome, JobSpec, Lane, RequestOf, Responses } from '../protocol.js';
import type { EventIngester } from './event-ingester.js';
import type { Inbox } from './inbox.js';
import type { Roster } from './roster.js';
import type { SweepStreams } from './streams.js';

export interface FleetJob {
  jobSpec: JobSpec;
  key?: string;
  /**
   * Checked until the job is claimed, since its route may be blocked or the budget spent by then.
   */
  isWanted?: () => boolean;
  /** The events that record a run's start. */
  startEvents?: (claim: RequestOf<'claim'>) => NewEvent<EventType>[];
  onClaim?: (worker: string) => void;
}

function workOfJob({ jobSpec }: FleetJob): string {
  return workOf(jobSpec.kind, jobSpec.cell?.arm);
}

interface PendingJob {
  lane: Lane;
  /** Null once a worker has claimed the job. */
  job: FleetJob | null;
  lastHeardMs: number;
  done: Promise<JobOutcome>;
  resolve: (outcome: JobOutcome) => void;
  reject: (error: unknown) => void;
}

export class Dispatcher {
  /** When any holder of a lease was last heard from. */
  lastHeardMs = -Infinity;
  private readonly pendingJobs = new Map<string, PendingJob>();
  private stopped: { error: unknown } | null = null;

  constructor(
    private readonly ledger: RunnerLedger,
    private readonly link: NatsLink,
    private readonly streams: SweepStreams,
    private readonly ingester: EventIngester,
    private readonly inbox: Inbox,
    private readonly roster: Roster,
  ) {
    ingester.onLeaseOver = (lease, outcome) => this.settle(lease, outcome);
    for (const lease of activeLeases(ledger.state.fleet)) this.track(lease.lease, lease, null);
  }

  private track(id: string, work: { kind: string }, job: FleetJob | null): PendingJob {
    const settlers: Pick<PendingJob, 'resolve' | 'reject'> = {
      resolve: () => undefined,
      reject: () => undefined,
    };
    const done = new Promise<JobOutcome>((resolve, reject) =>
      Object.assign(settlers, { resolve, reject }),
    );
    // A lease inherited from an earlier coordinator may have nobody awaiting it.
    done.catch(() => undefined);
    const pending: PendingJob = {
      lane: launchesAgent(work) ? 'run' : 'grade',
      job,
      lastHeardMs: performance.now(),
      done,
      ...settlers,
    };
    this.pendingJobs.set(id, pending);
    return pending;
  }

  private settle(id: string, outcome: JobOutcome): void {
    this.pendingJobs.get(id)?.resolve(outcome);
    this.pendingJobs.delete(id);
  }

  /** Resolves when the job's lease ends or expires, or when the job is no longer wanted. */
  submit(job: FleetJob): Promise<JobOutcome> {
    if (this.stopped) throw this.stopped.error;
    const id = randomBytes(8).toString('hex');
    const { lane, done } = this.track(id, job.jobSpec, job);
    this.streams.offer(lane, id).catch(ignoreNatsFailure);
    return done;
  }

  awaitOutcome({ lease }: Lease): Promise<JobOutcome> {
    if (this.stopped) throw this.stopped.error;
    return this.pendingJobs.get(lease)?.done ?? Promise.resolve({});
  }

  get isIdle(): boolean {
    return this.pendingJobs.size === 0;
  }

  /**
   * A queued job is lost if the server loses its disk, or if a worker that found no coordinator
   * drops it.
   */
  async offerAgain(): Promise<void> {
    for (const [id, { lane }] of [...this.pendingJobs]) {
      if (this.pendingJobs.has(id)) await this.streams.offer(lane, id);
    }
  }

  withdrawUnwanted(): void {
    for (const [id, { job }] of this.pendingJobs) {
      if (job?.isWanted?.() === false) this.settle(id, {});
    }
  }

  /** Rejects every pending job with `error`. Workers keep the leases that they hold. */
  stop(error: unknown): void {
    this.stopped ??= { error };
    for (const { reject } of this.pendingJobs.values()) reject(error);
    this.pendingJobs.clear();
  }

  /**
   * A worker requests this for each queued job that it receives. A request for a job that is
   * already claimed means that JetStream has redelivered the job.
   */
  async describeJob({ lease: id, worker }: RequestOf<'brief'>): Promise<Responses['brief']> {
    const pending = this.pendingJobs.get(id);
    if (this.stopped) return 'held';
    if (pending?.job?.isWanted?.() === false) this.settle(id, {});
    else if (pending?.job) {
      const isAdmitted = this.roster.admits({ worker, work: workOfJob(pending.job) }, id);
      return isAdmitted ? pending.job.jobSpec : 'set-aside';
    } else if (pending) await this.expireIfSilent(id, pending);
    return this.pendingJobs.has(id) ? 'held' : 'gone';
  }

  async recordUnfit({ lease, worker, reason }: RequestOf<'unfit'>): Promise<void> {
    const job = this.pendingJobs.get(lease)?.job;
    if (job) await this.roster.recordUnfit({ worker, work: workOfJob(job) }, reason);
  }

  /**
   * A redelivery alone does not prove that the holder is dead: JetStream also redelivers after its
   * own restart, before a live worker has reconnected. The inbox must catch up first too, since the
   * events that a dead worker had sent may complete the job.
   */
  private async expireIfSilent(id: string, pending: PendingJob): Promise<void> {
    // The worker keeps the heartbeat interval that it started with, even if a resume sets another
    // lease.
    const leaseMs = (this.ledger.state.fleet.leases.get(id)?.seconds ?? 0) * 1000;
    const isSilent = () =>
      performance.now() - Math.max(pending.lastHeardMs, this.link.connectedSinceMs) >= leaseMs;
    if (!isSilent() || !(await this.inbox.tryCatchUp())) return;
    await this.ingester.withLeaseLock(id, async (lease) => {
      const reason = `worker ${lease.worker} was silent for longer than its lease of ${formatDuration(leaseMs / 1000)}`;
      if (isSilent() && !this.stopped) await this.ingester.expire(lease, reason);
    });
  }

  async claim(claim: RequestOf<'claim'>): Promise<Responses['claim']> {
    const { ledger } = this;
    const { lease: id, worker, holder } = claim;
    const pending = this.pendingJobs.get(id);
    const job = pending?.job;
    if (job?.isWanted?.() === false) this.settle(id, {});
    else if (pending && job) {
      const { jobSpec, key } = job;
      const work = workOfJob(job);
      if (!this.roster.admits({ worker, work }, id)) return 'set-aside';
      const startEvents = job.startEvents?.(claim) ?? [];
      const run = startEvents[0]?.run ?? jobSpec.graded?.run ?? null;
      const data = {
        lease: id,
        kind: jobSpec.kind,
        key,
        worker,
        holder,
        seconds: this.streams.leaseMs / 1000,
      };
      void this.roster.recordFit({ worker, work }).catch(() => undefined);
      // The grant is written last, so that a kill in between leaves an ordinary orphan, and never a
      // lease without its run.
      void ledger
        .append(...startEvents, { type: 'lease.granted', run, data })
        .catch(() => undefined);
      [pending.job, pending.lastHeardMs] = [null, (this.lastHeardMs = performance.now())];
      job.onClaim?.(worker);
    }
    await ledger.appendOutput([]);
    // The worker may be repeating a granted claim whose response was lost.
    const lease = ledger.state.fleet.leases.get(id);
    if (!lease || lease.isExpired) return 'gone';
    return lease.holder === holder ? 'granted' : 'held';
  }

  async confirm({ lease: id, sent }: RequestOf<'confirm'>): Promise<Responses['confirm']> {
    const { ingester, ledger } = this;
    const [pending, heldLease] = [this.pendingJobs.get(id), ledger.state.fleet.leases.get(id)];
    if (pending) pending.lastHeardMs = this.lastHeardMs = performance.now();
    const mayLackEvents =
      heldLease && ingester.storedEventCount(heldLease) < sent && (await this.inbox.tryCatchUp());
    const answer = await ingester.withLeaseLock(id, (lease) => {
      const count = ingester.storedEventCount(lease);
      return {
        isFenced: lease.isExpired,
        resendFrom: mayLackEvents && count < sent ? count : undefined,
      };
    });
    await ledger.appendOutput([]);
    return answer ?? 'ended';
  }
}
