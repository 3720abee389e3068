/** Reads the workers' messages in order, from the position that the ledger holds. */
import { setTimeout } from 'node:timers/promises';
import { DeliverPolicy, type ConsumerMessages } from '@nats-io/jetstream';
import type { RunnerLedger } from '../../runner/context/runner-ledger.js';
import { callNats, type NatsLink } from '../nats-link.js';
import { natsNames } from '../protocol.js';
import type { SweepStreams } from './streams.js';

/**
 * How many messages to prefetch. Each is up to 1 MiB, and the server drops a client that is 64 MiB
 * behind. The limit is a count and not a size, since a pull by bytes stalls on small messages with
 * server 2.9.
 */
const PREFETCH = 40;
const MAX_PENDING_BYTES = 16 * 2 ** 20;
const CATCH_UP_MS = 3000;
const POLL_MS = 5;

export class Inbox {
  private created = '';
  private lastReadSeq = 0;
  /** The server's last sequence number, and the last one read, at the previous `ensureReading`. */
  private serverSeqAtLastCheck = 0;
  private readSeqAtLastCheck = 0;
  /** Messages that are not yet synced to the ledger, oldest first. */
  private readonly pending = new Set<{ seq: number }>();
  private pendingBytes = 0;
  private firstUnhandledSeq = Infinity;
  private messages: ConsumerMessages | null = null;
  private isClosed = false;

  /**
   * `handle` resolves when a message has been processed, and to false if the message must be read
   * again.
   */
  constructor(
    private readonly link: NatsLink,
    private readonly streams: SweepStreams,
    private readonly ledger: RunnerLedger,
    private readonly handle: (lease: string, bytes: Uint8Array) => Promise<boolean>,
  ) {
    const { created = '', seq = 0 } = ledger.state.fleet.position ?? {};
    [this.created, this.lastReadSeq] = [created, seq];
    link.onReconnect.add(() => this.interrupt());
  }

  private interrupt(): void {
    this.messages?.stop();
    this.messages = null;
  }

  /** Starts reading, or restarts a read that has stalled. Reading a message twice does no harm. */
  async ensureReading(): Promise<void> {
    const { created, state } = await this.streams.fetchEventStreamInfo();
    // A server that has lost its disk, or its last writes, reuses sequence numbers.
    if (created !== this.created || state.last_seq < this.lastReadSeq) {
      this.interrupt();
      [this.created, this.lastReadSeq] = [created, 0];
    }
    // The client takes half a minute to notice a request that its server has lost.
    if (
      this.serverSeqAtLastCheck > this.lastReadSeq &&
      this.lastReadSeq === this.readSeqAtLastCheck &&
      this.pending.size === 0
    ) {
      this.interrupt();
    }
    [this.serverSeqAtLastCheck, this.readSeqAtLastCheck] = [
      state.messages > 0 ? state.last_seq : 0,
      this.lastReadSeq,
    ];
    if (this.messages) return;
    const messages = await callNats(async () => {
      const consumer = await this.link.js.consumers.get(natsNames.eventStream(this.streams.sweep), {
        deliver_policy: DeliverPolicy.StartSequence,
        opt_start_seq: this.lastReadSeq + 1,
      });
      return consumer.consume({ max_messages: PREFETCH });
    });
    this.messages = messages;
    if (this.isClosed) this.interrupt();
    void this.read(messages)
      .catch(() => undefined)
      .then(() => this.messages === messages && this.interrupt());
  }

  private async read(messages: ConsumerMessages): Promise<void> {
    for await (const { seq, subject, data } of messages) {
      while (this.pendingBytes > MAX_PENDING_BYTES) await setTimeout(POLL_MS);
      if (this.messages !== messages) return;
      const message = { seq };
      this.lastReadSeq = seq;
      this.pending.add(message);
      this.pendingBytes += data.length;
      void this.handle(subject.slice(subject.lastIndexOf('.') + 1), data).then((isHandled) => {
        if (!isHandled) this.firstUnhandledSeq = Math.min(this.firstUnhandledSeq, seq);
        this.pending.delete(message);
        this.pendingBytes -= data.length;
      });
    }
  }

  /** Waits briefly for every message now on the server to be read, and returns whether all were. */
  async tryCatchUp(): Promise<boolean> {
    const { created, state } = await this.streams.fetchEventStreamInfo();
    const isCaughtUp = () =>
      created === this.created && (state.messages === 0 || this.lastReadSeq >= state.last_seq);
    for (
      let waited = 0;
      !isCaughtUp() && waited < CATCH_UP_MS && !this.isClosed;
      waited += POLL_MS
    ) {
      await setTimeout(POLL_MS);
    }
    return isCaughtUp();
  }

  /** Resolves when every message read so far is in the ledger. */
  async waitUntilSynced(): Promise<void> {
    const pendingNow = [...this.pending];
    while (pendingNow.some((message) => this.pending.has(message))) await setTimeout(POLL_MS);
  }

  /**
   * Appends the read position to the ledger and returns it. Returns null if the position has not
   * moved.
   */
  async recordPosition(): Promise<number | null> {
    const [oldest] = this.pending;
    const data = {
      created: this.created,
      seq: Math.min(oldest?.seq ?? Infinity, this.firstUnhandledSeq, this.lastReadSeq + 1) - 1,
    };
    const before = this.ledger.state.fleet.position;
    if (data.seq === (before?.created === data.created ? before.seq : 0)) return null;
    await this.ledger.append({ type: 'fleet.position', run: null, data });
    return data.seq;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.interrupt();
    await this.waitUntilSynced();
  }
}
