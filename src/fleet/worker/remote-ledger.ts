/**
 * The JobLedger of a worker's job. Reads come from the JobSpec's history, and appends go to the
 * coordinator through the outbox.
 */
import { getBlob } from '../../../ledgers/blobs.js';
import {
  blobsOf,
  isType,
  type Entry,
  type EventType,
  type NewEvent,
} from '../../../ledgers/events/events.js';
import { textForm } from '../../../ledgers/events/output-line.js';
import type { Redact } from '../../../ledgers/events/redact.js';
import { encodeEvent, type EncodedEvent } from '../../../ledgers/writing/writer.js';
import {
  applyEvents,
  schedulerProjection,
  type SchedulerState,
} from '../../../projections/schedule/scheduler-state.js';
import type { JobLedger } from '../../runner/context/runner-ledger.js';
import { parseEventLines } from '../batch.js';
import { ignoreNatsFailure } from '../nats-link.js';
import type { JobSpec } from '../protocol.js';
import { withRetries, type CoordinatorClient, type RetryPolicy } from './coordinator-client.js';
import type { Outbox } from './outbox.js';

export class RemoteLedger implements JobLedger {
  readonly state: SchedulerState;
  readonly path: string;

  constructor(
    private readonly jobSpec: JobSpec,
    private readonly client: CoordinatorClient,
    private readonly outbox: Outbox,
    private readonly retryPolicy: RetryPolicy,
    readonly redact: Redact,
  ) {
    this.path = client.cache.store;
    this.state = applyEvents(
      schedulerProjection.init(undefined) as SchedulerState,
      jobSpec.history,
    );
    [this.state.firstStartedAt, this.state.sweep.scoring] = [jobSpec.since, jobSpec.scoring];
    this.state.servedBy.clear();
    if (jobSpec.cell && jobSpec.served) this.state.servedBy.set(jobSpec.cell.arm, jobSpec.served);
  }

  append(...events: NewEvent<EventType>[]): Promise<void> {
    const encoded = events.map((event) => encodeEvent(event, this.redact));
    applyEvents(this.state, encoded);
    return this.appendOutput(encoded);
  }

  /** Resolves once the lines are in the outbox, so that an agent never waits for the network. */
  appendOutput(lines: readonly EncodedEvent[]): Promise<void> {
    return new Promise((resolve) => {
      this.outbox.add(lines);
      resolve();
    });
  }

  readFinish(run: string) {
    const finish = this.jobSpec.history.find(
      (event) => event.type === 'run.finished' && event.run === run,
    );
    return Promise.resolve(finish && isType(finish, 'run.finished') ? finish.data : undefined);
  }

  readPrompt(): Promise<string | null> {
    return Promise.resolve(this.jobSpec.graded?.prompt ?? null);
  }

  private async fetchOutput(run: string): Promise<string> {
    const { client, retryPolicy, path } = this;
    const uploadedBlob = this.jobSpec.graded?.outputs[run];
    if (
      uploadedBlob &&
      ((await client.cache.has(uploadedBlob)) ||
        (await client.bucket.get(path, uploadedBlob).catch(ignoreNatsFailure)))
    ) {
      return uploadedBlob;
    }
    // A resumed coordinator no longer has the blob, so retry the request and the download together.
    return withRetries(retryPolicy, async () => {
      const name = await client.request({ ask: 'output', run });
      await client.fetchBlob(name, { ...retryPolicy, waitsForCoordinator: () => false });
      return name;
    });
  }

  /** Yields only the run's output entries. */
  async *readEntries(run: string): AsyncGenerator<Entry> {
    const stored = await getBlob(this.path, await this.fetchOutput(run));
    for (const event of parseEventLines(stored.toString()) ?? []) {
      if (!isType(event, 'stream.event')) continue;
      for (const blob of blobsOf(event)) await this.client.fetchBlob(blob, this.retryPolicy);
      const { text } = event.data;
      const data = { ...event.data, json: text === undefined ? undefined : textForm(text).json };
      yield { ...event, data, seq: 0, ts: '', prev: '', hash: '' };
    }
  }
}
