/**
 * What a sweep keeps on the server: jobs in a shared queue, and its own event stream and bucket.
 */
import {
  AckPolicy,
  DiscardPolicy,
  JetStreamApiCodes,
  RetentionPolicy,
  type StreamInfo,
} from '@nats-io/jetstream';
import { Objm } from '@nats-io/obj';
import { nanos } from '@nats-io/transport-node';
import { callNats, ignoreNatsFailure, NatsFailure, type NatsLink } from '../nats-link.js';
import { LANES, natsNames, RETENTION_MS, type Lane, type QueuedJob } from '../protocol.js';

/** Each worker keeps one request open on each lane. */
const MAX_WORKERS = 16_384;

function nullOnCode(code: number) {
  return (error: unknown) => {
    if (error instanceof NatsFailure && error.code === code) return null;
    throw error;
  };
}

export class SweepStreams {
  constructor(
    private readonly link: NatsLink,
    readonly sweep: string,
    readonly queue: string,
    readonly leaseMs: number,
  ) {}

  private fetchStreamInfo(stream: string): Promise<StreamInfo | null> {
    const { streams } = this.link.manager;
    return callNats(() => streams.info(stream)).catch(nullOnCode(JetStreamApiCodes.StreamNotFound));
  }

  fetchEventStreamInfo(): Promise<StreamInfo> {
    return callNats(() => this.link.manager.streams.info(natsNames.eventStream(this.sweep)));
  }

  /**
   * Creates any stream, bucket or consumer that is missing. All are, after the server has lost its
   * disk.
   */
  async ensure({ setsLease = false } = {}): Promise<void> {
    const { link, sweep, queue } = this;
    const { streams, consumers } = link.manager;
    const max_age = nanos(RETENTION_MS);
    const jobs = natsNames.jobStream(queue);
    const streamConfigs = [
      {
        name: natsNames.eventStream(sweep),
        subjects: [natsNames.events(sweep)],
        discard: DiscardPolicy.New,
      },
      { name: jobs, subjects: [natsNames.jobs(queue, '*')], retention: RetentionPolicy.Workqueue },
    ];
    for (const config of streamConfigs) {
      if (!(await this.fetchStreamInfo(config.name))) {
        await callNats(() => streams.add({ ...config, max_age }));
      }
    }
    await callNats(() => new Objm(link.js).create(natsNames.bucket(sweep), { ttl: max_age }));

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
    for (const stream of [
      natsNames.eventStream(this.sweep),
      `OBJ_${natsNames.bucket(this.sweep)}`,
    ]) {
      await callNats(() => streams.delete(stream)).catch(ignoreNatsFailure);
    }
  }
}
