/**
 * Keeps a lease's events on disk until the coordinator confirms that they are in the ledger, and
 * sends them in order.
 */
import { appendFileSync, closeSync, createReadStream, openSync, rmSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { putBlob } from '../../../ledgers/blobs.js';
import { blobsOf, type NewEvent } from '../../../ledgers/events/events.js';
import { readRange } from '../../workspace/scan.js';
import { encodeBatch, eventToLine } from '../batch.js';
import { callNats, NatsFailure } from '../nats-link.js';
import { natsNames } from '../protocol.js';
import { RETRY_MS, type CoordinatorClient } from './coordinator-client.js';

const BATCH_BYTES = 256 * 1024;
/**
 * The pause between batches, so that an agent that prints line by line does not cause a message per
 * line.
 */
const BATCH_DELAY_MS = 10;
/** Beyond this, `add` throws the disk's error, which stops the agent. */
const MAX_UNWRITTEN_BYTES = 64 * 2 ** 20;

export class Outbox {
  /** How many events the server has acknowledged. It may still lose them. */
  sent = 0;
  /** Blobs that came from the coordinator, and so need not be uploaded. */
  readonly coordinatorBlobs = new Set<string>();
  private readonly fd: number;
  /** Where each event starts in the file, and where the last ends. */
  private readonly offsets = [0];
  private readonly blobs = new Map<number, string[]>();
  /** Events before this index are being sent again, so the server may lack their blobs too. */
  private resentUpTo = 0;
  private sending: Promise<void> | null = null;
  private isClosed = false;
  /** Once the disk has failed, later events wait here, so that output and spend still arrive. */
  private unwritten: { from: number; lines: string[]; error: unknown } | null = null;

  constructor(
    private readonly client: CoordinatorClient,
    private readonly lease: string,
    private readonly path: string,
    private readonly onFailure: (error: unknown) => void,
  ) {
    this.fd = openSync(path, 'ax+', 0o600);
  }

  private get count(): number {
    return this.offsets.length - 1;
  }

  get isSent(): boolean {
    return this.sent === this.count;
  }

  add(events: readonly NewEvent[]): void {
    const lines = events.map(eventToLine);
    this.store(lines);
    for (const [index, event] of events.entries()) {
      const blobs = blobsOf(event);
      if (blobs.length > 0) this.blobs.set(this.count, blobs);
      this.offsets.push(this.offsetOf(this.count) + Buffer.byteLength(lines[index] ?? ''));
    }
    this.startSending();
    const { from = this.count, error } = this.unwritten ?? {};
    const isOverfull = this.offsetOf(this.count) - this.offsetOf(from) > MAX_UNWRITTEN_BYTES;
    if (isOverfull && events[0]?.type === 'stream.event') throw error;
  }

  private store(lines: readonly string[]): void {
    try {
      if (!this.unwritten) appendFileSync(this.fd, lines.join(''));
    } catch (error) {
      this.unwritten = { from: this.count, lines: [], error };
      this.onFailure(error);
    }
    for (const line of lines) this.unwritten?.lines.push(line);
  }

  private read(from: number, to: number): string {
    const { from: written = to, lines = [] } = this.unwritten ?? {};
    const [start, end] = [
      this.offsetOf(Math.min(from, written)),
      this.offsetOf(Math.min(to, written)),
    ];
    return (
      Buffer.concat([...readRange(this.fd, start, end - start)]).toString() +
      lines.slice(Math.max(0, from - written), Math.max(0, to - written)).join('')
    );
  }

  resendFrom(index: number): void {
    [this.resentUpTo, this.sent] = [this.count, Math.min(this.sent, index)];
    this.startSending();
  }

  /** Stores all the events added so far as one blob. Gives undefined if the disk fails. */
  async storeAsBlob(): Promise<string | undefined> {
    if (this.unwritten) return undefined;
    return putBlob(this.client.cache.store, createReadStream(this.path)).catch((error: unknown) => {
      this.onFailure(error);
      return undefined;
    });
  }

  private offsetOf(index: number): number {
    return this.offsets[index] ?? 0;
  }

  private startSending(): void {
    this.sending ??= this.send().catch(this.onFailure);
  }

  private async send(): Promise<void> {
    // Yield once, so that events added in the same tick go in one batch.
    await Promise.resolve();
    while (!this.isSent && !this.isClosed) {
      try {
        await this.sendNext();
        if (this.sent >= this.count) await setTimeout(BATCH_DELAY_MS);
      } catch (error) {
        if (!(error instanceof NatsFailure)) throw error;
        this.client.link.warnIfRefused(error);
        await setTimeout(RETRY_MS);
      }
    }
    this.sending = null;
  }

  private async sendNext(): Promise<void> {
    const { link, bucket, cache, sweep } = this.client;
    if (!link.isConnected) throw new NatsFailure('the server has gone');
    const [from, start] = [this.sent, this.offsetOf(this.sent)];
    let to = from + 1;
    while (to < this.count && this.offsetOf(to + 1) - start <= BATCH_BYTES) to++;
    const lines = this.read(from, to);
    const isResend = from < this.resentUpTo;
    for (let index = from; index < to; index++) {
      for (const blob of this.blobs.get(index) ?? []) {
        if (!this.coordinatorBlobs.has(blob)) await bucket.put(cache.store, blob, isResend);
      }
    }
    const bytes = await bucket.encodeMessage(encodeBatch(from, lines), isResend);
    await callNats(() => link.js.publish(natsNames.events(sweep, this.lease), bytes));
    if (this.sent === from) this.sent = to;
  }

  close(): void {
    this.isClosed = true;
    closeSync(this.fd);
    rmSync(this.path, { force: true });
  }
}
