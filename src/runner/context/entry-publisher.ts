/** Hands a runner's entries to a subscriber: in order, as they are stored, and only once synced. */
import { zip } from 'es-toolkit';
import type { Entry } from '../../../ledgers/events/events.js';
import { readLedger } from '../../../ledgers/reading/reader.js';
import { openSource } from '../../../ledgers/reading/source.js';
import type { EncodedEvent, Writer } from '../../../ledgers/writing/writer.js';
import type { SchedulerState } from '../../../projections/schedule/scheduler-state.js';
import { withBlobLines } from '../../../replay/blob-lines.js';
import type { Log } from '../../system/log.js';

export interface LedgerSubscriber {
  onEntry: (entry: Entry) => void;
  /** Whether to include agents' output lines. */
  output?: boolean;
  /**
   * For a subscriber that changes nothing that it is given. It shares the runner's state, which has
   * folded each entry before that is published, and gets the stored entries without a copy.
   */
  onState?: (state: SchedulerState) => void;
}

/**
 * A subscriber without `onState` gets copies. The runner's own fold keeps parts of each entry, and a change to
 * those could make it run a cell again.
 */
export class EntryPublisher {
  private published: Promise<void> = Promise.resolve();

  constructor(
    private readonly ledgerPath: string,
    private readonly subscriber: LedgerSubscriber,
    private readonly log: Log,
  ) {}

  publishStored(entries: Entry[]): Promise<void> {
    return this.publish(this.subscriber.onState ? entries : structuredClone(entries));
  }

  /** Publishes a ledger that no runner has opened. */
  async publishFile(): Promise<void> {
    const source = await openSource(this.ledgerPath);
    const wanted = { types: ['*'], except: this.subscriber.output ? [] : ['stream.event'] };
    try {
      for await (const { entries } of readLedger(source, wanted)) await this.publish(entries);
    } finally {
      await source.file.close();
    }
  }

  /** Resolves once the entries are synced and published, so that the writer cannot run ahead. */
  publishNew(
    { entries, seals, synced }: ReturnType<Writer['append']>,
    events: readonly EncodedEvent[],
  ): Promise<void> {
    const copies = zip(entries, events)
      .filter(([{ type }]) => this.subscriber.output || type !== 'stream.event')
      .map(([entry, { dataJson }]) => ({ ...entry, data: JSON.parse(dataJson) as Entry['data'] }))
      .concat(seals)
      .sort((a, b) => a.seq - b.seq);
    if (copies.length === 0) return synced;
    this.published = Promise.all([this.published, synced]).then(() => this.publish(copies));
    // Not every caller awaits this promise, and the next append reports a failed write again.
    void this.finish();
    return this.published;
  }

  /** Waits until everything that was synced has been published. */
  finish(): Promise<void> {
    return this.published.catch(() => undefined);
  }

  private async publish(entries: readonly Entry[]): Promise<void> {
    for await (const part of withBlobLines(this.ledgerPath, entries, this.log.warn)) {
      for (const entry of part) this.subscriber.onEntry(entry);
    }
  }
}
