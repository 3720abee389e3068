/**
 * Appends each lease's events to the ledger, exactly once and in order. The number of events stored
 * for a lease is counted from the ledger itself, so a kill cannot make the count and the ledger
 * disagree.
 */
import { setTimeout } from 'node:timers/promises';
import { hasBlob } from '../../../ledgers/blobs.js';
import {
  blobsOf,
  eventProblem,
  isType,
  type EventType,
  type NewEvent,
} from '../../../ledgers/events/events.js';
import { textForm } from '../../../ledgers/events/output-line.js';
import { encodeOutputForm } from '../../../ledgers/writing/encode-output.js';
import type { EncodedEvent } from '../../../ledgers/writing/writer.js';
import { launchesAgent, type Lease } from '../../../projections/sweep/fleet-state.js';
import type { Run } from '../../../projections/sweep/sweep.js';
import { reconcileOrphan } from '../../runner/attempt/orphans.js';
import type { Runner } from '../../runner/attempt/run-spec.js';
import type { RunnerLedger } from '../../runner/context/runner-ledger.js';
import { decodeBatch } from '../batch.js';
import type { Bucket } from '../bucket.js';
import { ignoreNatsFailure, type NatsLink } from '../nats-link.js';
import type { JobOutcome } from '../protocol.js';

/** Events that stay true after their lease has expired, and so are always recorded as they are. */
const UNFENCED_EVENTS = [
  'stream.event',
  'cost.reserved',
  'cost.receipt',
  'quota.error',
  'guard.tripped',
  'lease.ended',
];
/** Events that are recorded as `result.fenced` if they arrive after their lease has expired. */
const RESULT_EVENTS = [
  'run.finished',
  'grader.finished',
  'grading.failed',
  'verdict',
  'workspace.stored',
];

const RETRY_MS = 500;
/** This many failures while connected mean that the server's copy of a message or blob is bad. */
const MAX_FAILURES = 60;

function problemWith(event: NewEvent, lease: Lease): string | null {
  if (![...UNFENCED_EVENTS, ...RESULT_EVENTS].includes(event.type)) {
    return `${event.type} is not a worker's to send`;
  }
  if (event.run !== null && event.run !== lease.run) return `${event.type} is of another run`;
  if (isType(event, 'stream.event') && (!launchesAgent(lease) || 'json' in event.data)) {
    return 'its output is not that of a run';
  }
  return eventProblem(event);
}

function encodeOutputLine({ run, data }: NewEvent<'stream.event'>): EncodedEvent {
  const { fd, n, eol, text, blob, base64 } = data;
  const form = text !== undefined ? textForm(text) : blob !== undefined ? { blob } : { base64 };
  return encodeOutputForm(run ?? '', { fd, n, eol }, form);
}

export class EventIngester {
  /** The blob in the bucket that holds each run's output, by run id. */
  readonly outputs = new Map<string, string>();
  /** Called once a lease has ended or expired, and all resulting events are in the ledger. */
  onLeaseOver: (lease: string, outcome: JobOutcome) => void = () => undefined;
  isClosing = false;
  private readonly ledger: RunnerLedger;
  private readonly leaseQueues = new Map<string, Promise<unknown>>();

  private constructor(
    private readonly runner: Runner,
    private readonly link: NatsLink,
    private readonly bucket: Bucket,
    /** By run id. */
    private readonly outputLineCounts: Map<string | null, number>,
  ) {
    this.ledger = runner.context.ledger;
  }

  static async open(runner: Runner, link: NatsLink, bucket: Bucket): Promise<EventIngester> {
    const { ledger } = runner.context;
    const runs = [...ledger.state.fleet.leases.values()]
      .filter(launchesAgent)
      .flatMap(({ run }) => run ?? []);
    return new EventIngester(runner, link, bucket, await ledger.countOutputLines(runs));
  }

  storedEventCount(lease: Lease): number {
    return lease.entries + (launchesAgent(lease) ? (this.outputLineCounts.get(lease.run) ?? 0) : 0);
  }

  /**
   * Runs `work` after all earlier work on the same lease. Skips it if the lease has ended by then.
   */
  withLeaseLock<Result>(
    id: string,
    work: (lease: Lease) => Result | Promise<Result>,
  ): Promise<Result | undefined> {
    const result = (this.leaseQueues.get(id) ?? Promise.resolve()).then(() => {
      const lease = this.ledger.state.fleet.leases.get(id);
      return lease && work(lease);
    });
    const queueTail: Promise<unknown> = result
      .catch(() => undefined)
      .then(() => this.leaseQueues.get(id) === queueTail && this.leaseQueues.delete(id));
    this.leaseQueues.set(id, queueTail);
    return result;
  }

  /**
   * Returns false if the next coordinator must read the message again. A batch that is out of
   * order, or whose blob the server has lost, is dropped, and the worker sends it again.
   */
  async ingest(id: string, bytes: Uint8Array): Promise<boolean> {
    const isHandled = await this.withLeaseLock(id, async (lease) => {
      // Keep retrying: the worker may have exited, leaving the only copy on the server.
      for (let failures = 0; failures < MAX_FAILURES; failures += Number(this.link.isConnected)) {
        if (await this.appendBatch(lease, bytes).then(() => true, ignoreNatsFailure)) return true;
        if (this.isClosing) return false;
        await setTimeout(RETRY_MS);
      }
      return true;
    });
    await this.ledger.appendOutput([]);
    return isHandled ?? true;
  }

  private async appendBatch(lease: Lease, bytes: Uint8Array): Promise<void> {
    const { ledger, bucket } = this;
    const batch = decodeBatch(await bucket.decodeMessage(bytes));
    const alreadyStored = this.storedEventCount(lease) - (batch?.from ?? 0);
    if (!batch || alreadyStored < 0) return;
    const events = batch.events.slice(alreadyStored);
    const problem = events.map((event) => problemWith(event, lease)).find(Boolean);
    if (problem) {
      return this.endLease(lease, { failure: `it sent what cannot be stored: ${problem}` });
    }
    for (const blob of events.flatMap(blobsOf)) {
      if (!(await hasBlob(ledger.path, blob)) && !(await bucket.get(ledger.path, blob))) return;
    }
    for (const event of events) {
      if (!isType(event, 'lease.ended')) {
        // Safe to ignore: after a failed append, every later append fails with the same error.
        this.append(lease, event).catch(() => undefined);
        continue;
      }
      const { output } = event.data as { output?: unknown };
      if (lease.run && typeof output === 'string') this.outputs.set(lease.run, output);
      return this.endLease(lease, event.data.outcome ?? {});
    }
  }

  private append({ lease, isExpired }: Lease, event: NewEvent): Promise<void> {
    const { type, run, data } = event;
    if (isType(event, 'stream.event')) {
      this.outputLineCounts.set(run, (this.outputLineCounts.get(run) ?? 0) + 1);
      return this.ledger.appendOutput([encodeOutputLine(event)]);
    }
    return this.ledger.append(
      isExpired && RESULT_EVENTS.includes(type)
        ? { type: 'result.fenced', run, data: { lease, type, data } }
        : ({ type, run, data: { ...data, lease } } as NewEvent<EventType>),
    );
  }

  private async endLease(lease: Lease, outcome: JobOutcome): Promise<void> {
    const { ledger } = this;
    const isRunUnfinished =
      launchesAgent(lease) && !ledger.state.sweep.runs.get(lease.run ?? '')?.end;
    const failure =
      outcome.failure ?? (isRunUnfinished ? 'it stopped before the run had ended' : null);
    if (failure !== null) await this.expire(lease, `worker ${lease.worker} failed: ${failure}`);
    const data = { lease: lease.lease, ...(Object.keys(outcome).length > 0 && { outcome }) };
    await ledger.append({ type: 'lease.ended', run: lease.run, data });
    if (launchesAgent(lease)) this.outputLineCounts.delete(lease.run);
    this.onLeaseOver(lease.lease, outcome);
  }

  /**
   * Removes a run's blobs from the bucket. The ledger has their content, and the server's disk is
   * finite.
   */
  async removeRunBlobs({ id, end, verdicts }: Run): Promise<void> {
    const printed = [...verdicts.values()].flatMap(({ graderOutputs = [] }) => graderOutputs);
    const blobs = [
      end?.evidence?.changes,
      this.outputs.get(id),
      ...printed.map(({ blob }) => blob),
    ];
    this.outputs.delete(id);
    for (const blob of blobs) if (blob) await this.bucket.remove(blob);
  }

  /** Must be called inside `withLeaseLock`. The lease's job counts as having failed once. */
  async expire(lease: Lease, reason: string): Promise<void> {
    if (lease.isExpired) return;
    const { ledger } = this;
    const { runs, scoring } = ledger.state.sweep;
    const run = runs.get(lease.run ?? '');
    await ledger.append({
      type: 'lease.expired',
      run: lease.run,
      data: { lease: lease.lease, reason },
    });
    if (run && !run.end) await reconcileOrphan(ledger, this.runner.experiment, run, reason);
    else if (run && lease.kind === 'grade' && !run.verdicts.has(scoring)) {
      await ledger.append({ type: 'grading.failed', run: run.id, data: { scoring, reason } });
    }
    this.onLeaseOver(lease.lease, { failure: reason });
  }
}
