/** A worker's client for the coordinator of one sweep. */
import { setTimeout } from 'node:timers/promises';
import { badInput, fileError, messageOf } from '../../../ledgers/errors.js';
import { redactor } from '../../../ledgers/events/redact.js';
import type { ProcessControl } from '../../system/processes/supervisor.js';
import { Bucket } from '../bucket.js';
import { callNats, ignoreNatsFailure, NatsFailure, type NatsLink } from '../nats-link.js';
import { natsNames, type RequestOf, type Responses, type WorkerRequest } from '../protocol.js';
import type { BlobCache } from './blob-cache.js';

const RESPONSE_TIMEOUT_MS = 5000;
export const RETRY_MS = 250;
/**
 * A download may fail because the server restarts. Repeated failures mean that the bucket's copy is
 * bad.
 */
const FAILURES_BEFORE_NEW_COPY = 3;

export class CoordinatorClient {
  readonly bucket: Bucket;

  constructor(
    readonly link: NatsLink,
    readonly sweep: string,
    readonly cache: BlobCache,
  ) {
    this.bucket = new Bucket(link, sweep, cache.store);
  }

  async request<Ask extends WorkerRequest['ask']>(
    body: RequestOf<Ask> & { ask: Ask },
  ): Promise<Responses[Ask]> {
    const { bucket, link, sweep } = this;
    if (!link.isConnected) throw new NatsFailure('the server has gone');
    const bytes = await bucket.encodeMessage(JSON.stringify(body));
    const { data } = await callNats(() =>
      link.nats.request(natsNames.requests(sweep), bytes, { timeout: RESPONSE_TIMEOUT_MS }),
    );
    return JSON.parse(await bucket.decodeMessage(data)) as Responses[Ask];
  }

  /** Tells of a fault of the worker itself. This needs no disk, which may be what has failed. */
  async reportFailure(worker: string, error: unknown): Promise<void> {
    const reason = redactor(process.env)(messageOf(fileError(error, 'go on')));
    await this.request({ ask: 'failed', worker, reason }).catch(ignoreNatsFailure);
  }

  /** True if the server answers and reports that this sweep's event stream no longer exists. */
  async isSweepOver(): Promise<boolean> {
    return callNats(() => this.link.manager.streams.info(natsNames.eventStream(this.sweep))).then(
      () => false,
      (error: unknown) =>
        error instanceof NatsFailure && error.code !== undefined && error.isSweepGone,
    );
  }

  /** Downloads a blob into the cache. Asks the coordinator to upload it if the bucket lacks it. */
  fetchBlob(name: string, retryPolicy: RetryPolicy): Promise<void> {
    const { bucket, cache } = this;
    let failures = 0;
    return withRetries(retryPolicy, async () => {
      if (await cache.has(name)) return;
      const again = ++failures % FAILURES_BEFORE_NEW_COPY === 0;
      if (!again && (await bucket.get(cache.store, name))) return;
      if (!(await this.request({ ask: 'blob', name, again }))) {
        throw badInput(`the coordinator lacks blob ${name}`);
      }
      if (!(await bucket.get(cache.store, name))) {
        throw new NatsFailure(`blob ${name} did not arrive`);
      }
    });
  }
}

export interface RetryPolicy {
  scope: ProcessControl;
  /** Whether to keep retrying while the coordinator is gone. */
  waitsForCoordinator: () => boolean;
}

/** Retries `work` after each NATS failure, until `scope` is halted. */
export async function withRetries<Result>(
  { scope, waitsForCoordinator }: RetryPolicy,
  work: () => Promise<Result>,
): Promise<Result> {
  for (;;) {
    scope.throwIfHalted();
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof NatsFailure) || (error.isSweepGone && !waitsForCoordinator())) {
        throw error;
      }
      await setTimeout(RETRY_MS);
    }
  }
}
