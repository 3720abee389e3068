/** Knows which workers are alive, sets broken ones aside, and gives those a job now and then. */
import { countOf } from '../../../projections/base/collections.js';
import { backoffMs } from '../../../projections/schedule/blocks.js';
import {
  hasSuspectWorker,
  isSetAside,
  workersToRestore,
  workersToSetAside,
} from '../../../projections/schedule/review-workers.js';
import { activeLeases } from '../../../projections/sweep/fleet-state.js';
import {
  ALL_WORK,
  workKey,
  workOf,
  type WorkerAndWork,
} from '../../../projections/sweep/set-aside.js';
import { agentSpend } from '../../../projections/sweep/spend.js';
import type { RunnerLedger } from '../../runner/context/runner-ledger.js';
import type { NatsLink } from '../nats-link.js';
import { callRoll } from './roll-call.js';

/** How long after its last word a worker still counts as alive. */
const ALIVE_MS = 15_000;
/** Workers that are started together with the coordinator have this long to connect. */
const STARTUP_MS = 3000;
/** After this many failed runs that cost money, a worker gets no more probes until it restarts. */
const MAX_PAID_FAILURES = 4;

/** A probe is a job that is given to a worker that is set aside, to see whether it is mended. */
interface Probe {
  dueMs: number;
  /** The worker's process when it last failed or was probed. */
  holder: string | undefined;
  lease?: string;
}

export class Roster {
  private readonly startedMs = performance.now();
  private readonly heard = new Map<string, { atMs: number; holder: string | undefined }>();
  private readonly probes = new Map<string, Probe>();
  private rollCall: Promise<void> | null = null;

  constructor(
    private readonly ledger: RunnerLedger,
    private readonly link: NatsLink,
    private readonly queue: string,
  ) {}

  noteAlive(worker: string, holder = this.heard.get(worker)?.holder): void {
    this.heard.set(worker, { atMs: performance.now(), holder });
  }

  private get liveWorkers(): string[] {
    return [...this.heard]
      .filter(([, { atMs }]) => performance.now() - atMs < ALIVE_MS)
      .map(([worker]) => worker);
  }

  /** A worker that is busy, or has had no job yet, is heard from only when it is asked. */
  private findLiveWorkers(): Promise<void> {
    this.rollCall ??= callRoll(this.link, this.queue).then((workers) => {
      for (const worker of workers) this.noteAlive(worker);
      this.rollCall = null;
    });
    return this.rollCall;
  }

  private async setBrokenWorkersAside(): Promise<void> {
    const { ledger } = this;
    const events = workersToSetAside(ledger.state, this.liveWorkers);
    if (events.length === 0) return;
    const synced = ledger.append(...events);
    for (const { data } of events) {
      const times = ledger.state.sweep.setAside.get(workKey(data))?.times ?? 1;
      this.probes.set(workKey(data), {
        dueMs: performance.now() + backoffMs(times),
        holder: this.heard.get(data.worker)?.holder,
      });
    }
    await synced;
  }

  /**
   * A job is not over for the scheduler until this has resolved. So a block that one worker caused
   * is lifted before it can stop the sweep.
   */
  async review(): Promise<void> {
    const { ledger } = this;
    const { state } = ledger;
    const isInDoubt = () =>
      hasSuspectWorker(state) ||
      workersToRestore(state, this.liveWorkers).some(({ data }) => data.shared);
    await this.setBrokenWorkersAside();
    while (isInDoubt()) {
      await this.findLiveWorkers();
      await this.setBrokenWorkersAside();
      if (performance.now() - this.startedMs > STARTUP_MS) break;
    }
    // A failure may have come in during the last append.
    if (workersToSetAside(state, this.liveWorkers).length > 0) return this.review();
    const restored = workersToRestore(state, this.liveWorkers);
    if (restored.length > 0) await ledger.append(...restored);
  }

  /** Whether the worker may prepare this job. A worker that is set aside may, if a probe is due. */
  admits({ worker, work }: WorkerAndWork, lease: string): boolean {
    const { sweep, fleet } = this.ledger.state;
    const key = workKey({ worker, work });
    const [setAside, probe] = [sweep.setAside.get(key), this.probes.get(key)];
    // An unfit worker finds out for itself, at no cost, whether it still is.
    if (!setAside || setAside.isUnfit || !probe || probe.lease === lease) return true;
    const holder = this.heard.get(worker)?.holder;
    const isDue =
      performance.now() >= probe.dueMs &&
      countOf(setAside.runs, (run) => Boolean(agentSpend(run).usd)) < MAX_PAID_FAILURES &&
      !activeLeases(fleet).some(
        (each) =>
          each.worker === worker &&
          workOf(each.kind, sweep.runs.get(each.run ?? '')?.start.arm) === work,
      );
    if (!isDue && holder === probe.holder) return false;
    this.probes.set(key, { dueMs: performance.now() + backoffMs(setAside.times), holder, lease });
    return true;
  }

  async recordUnfit(subject: WorkerAndWork, reason: string): Promise<void> {
    if (isSetAside(this.ledger.state, subject.worker, subject.work)) return;
    const data = { ...subject, reason, unfit: true };
    await this.ledger.append({ type: 'worker.set-aside', run: null, data });
  }

  /** A worker claims a job only after it has checked that it can do the job. */
  recordFit({ worker, work }: WorkerAndWork): Promise<void> {
    const { setAside } = this.ledger.state.sweep;
    const hadFailedItself = setAside.has(workKey({ worker, work: ALL_WORK }));
    const over = [...setAside.values()].filter(
      (each) => each.worker === worker && (hadFailedItself || (each.isUnfit && each.work === work)),
    );
    if (over.length === 0) return Promise.resolve();
    return this.ledger.append(
      ...over.map(
        (each) =>
          ({ type: 'worker.restored', run: null, data: { worker, work: each.work } }) as const,
      ),
    );
  }
}
