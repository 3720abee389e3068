/**
 * What a sweep keeps on the server: jobs in a shared queue, and its own event stream and bucket.
 */
import {
  AckPolicy,
  DiscardPolicy,
  JetStreamApiCodes,
  RetentionPolicy,
  type StreamConfig,
  type StreamInfo,
} from '@nats-io/jetstream';
import { Objm } from '@nats-io/obj';
import { nanos } from '@nats-io/transport-node';
import { callNats, ignoreNatsFailure, nullOnCode, type NatsLink } from '../nats-link.js';
import { LANES, natsNames, RETENTION_MS, type Lane, type QueuedJob } from '../protocol.js';
import { StreamKeeper, type StreamLimits, type StreamSpec } from './stream-keeper.js';

/** Each worker keeps one request open on each lane. */
const MAX_WORKERS = 16_384;

const MIB = 2 ** 20;

export class SweepStreams {
  private readonly keepers: StreamKeeper[];

  /** `canWorkersResend` says whether every worker that holds a job is there to send its events again. */
  constructor(
    private readonly link: NatsLink,
    readonly sweep: string,
    readonly queue: string,
    readonly leaseMs: number,
    canWorkersResend: () => Promise<boolean>,
  ) {
    const max_age = nanos(RETENTION_MS);
    const stream = (config: Partial<StreamConfig> & { name: string }) => ({
      name: config.name,
      create: ({ replicas, maxBytes }: StreamLimits) =>
        link.manager.streams.add({
          ...config,
          max_age,
          num_replicas: replicas,
          max_bytes: maxBytes,
        }),
    });
    const specs: StreamSpec[] = [
      {
        ...stream({
          name: natsNames.jobStream(queue),
          subjects: [natsNames.jobs(queue, '*')],
          retention: RetentionPolicy.Workqueue,
        }),
        size: { maxBytes: 16 * MIB, share: 1 / 32 },
        isReplaceable: () => Promise.resolve(true),
      },
      {
        ...stream({
          name: natsNames.eventStream(sweep),
          subjects: [natsNames.events(sweep)],
          discard: DiscardPolicy.New,
        }),
        size: { maxBytes: 1024 * MIB, share: 1 / 8 },
        isReplaceable: canWorkersResend,
      },
      {
        name: natsNames.bucketStream(sweep),
        create: ({ replicas, maxBytes }) =>
          new Objm(link.js).create(natsNames.bucket(sweep), {
            ttl: max_age,
            replicas,
            max_bytes: maxBytes,
          }),
        size: { maxBytes: 8192 * MIB, share: 1 / 2 },
        isReplaceable: canWorkersResend,
      },
    ];
    this.keepers = specs.map((spec) => new StreamKeeper(link, spec));
  }

  fetchEventStreamInfo(): Promise<StreamInfo> {
    return callNats(() => this.link.manager.streams.info(natsNames.eventStream(this.sweep)));
  }

  /**
   * Creates any stream, bucket or consumer that is missing. All are, after the server has lost its
   * disk.
   */
  async ensure({ setsLease = false } = {}): Promise<void> {
    const { link, queue } = this;
    const { consumers } = link.manager;
    const jobs = natsNames.jobStream(queue);
    // All at once, since each request for a stream on a lost node takes until its timeout.
    const results = await Promise.allSettled(this.keepers.map((keeper) => keeper.ensure()));
    for (const result of results) if (result.status === 'rejected') throw result.reason;

    const ack_wait = nanos(this.leaseMs);
    for (const lane of LANES) {
      const info = await callNats(() => consumers.info(jobs, lane)).catch(
        nullOnCode(JetStreamApiCodes.ConsumerNotFound),
      );
      if (!info) {
        await callNats(() =>
          consumers.add(jobs, {
            ...{ durable_name: lane, filter_subject: natsNames.jobs(queue, lane), ack_wait },
            ...{ ack_policy: AckPolicy.Explicit, max_ack_pending: -1, max_waiting: MAX_WORKERS },
          }),
        );
      } else if (setsLease && info.config.ack_wait !== ack_wait) {
        await callNats(() => consumers.update(jobs, lane, { ack_wait }));
      }
    }
  }

  /** Queues a job, unless it is already in the queue. */
  async offer(lane: Lane, lease: string): Promise<void> {
    const queuedJob: QueuedJob = { sweep: this.sweep, lease, leaseMs: this.leaseMs };
    await callNats(() =>
      this.link.js.publish(natsNames.jobs(this.queue, lane, lease), JSON.stringify(queuedJob), {
        expect: { lastSubjectSequence: 0 },
      }),
    ).catch(nullOnCode(JetStreamApiCodes.StreamWrongLastSequence));
  }

  async purgeEvents(upTo: number): Promise<void> {
    const { streams } = this.link.manager;
    await callNats(() => streams.purge(natsNames.eventStream(this.sweep), { seq: upTo + 1 }));
  }

  /**
   * Deletes the sweep's event stream and bucket. Its queued jobs stay until a worker finds that no
   * coordinator answers for them.
   */
  async remove(): Promise<void> {
    const { streams } = this.link.manager;
    for (const stream of [natsNames.eventStream(this.sweep), natsNames.bucketStream(this.sweep)]) {
      await callNats(() => streams.delete(stream)).catch(ignoreNatsFailure);
    }
  }
}
