/**
 * The coordinator's end of the fleet: connects its components and runs their periodic maintenance.
 */
import { setTimeout } from 'node:timers/promises';
import type { Subscription } from '@nats-io/transport-node';
import { plural } from '../../../projections/base/format.js';
import { activeLeases } from '../../../projections/sweep/fleet-state.js';
import type { Runner } from '../../runner/attempt/run-spec.js';
import { Halted } from '../../system/processes/supervisor.js';
import { Bucket } from '../bucket.js';
import { ignoreNatsFailure, NatsFailure, type NatsLink } from '../nats-link.js';
import { natsNames } from '../protocol.js';
import { Dispatcher } from './dispatcher.js';
import { EventIngester } from './event-ingester.js';
import { Inbox } from './inbox.js';
import { RequestHandler } from './request-handler.js';
import { Roster } from './roster.js';
import type { SweepStreams } from './streams.js';

const TICK_MS = 100;
const WITHDRAW_MS = 500;
const MAINTENANCE_MS = 5000;
const REVIEW_MS = 2000;
const NO_WORKERS_WARNING_MS = 5000;

export class Coordinator {
  readonly dispatcher: Dispatcher;
  readonly roster: Roster;
  private readonly inbox: Inbox;
  private readonly requestHandler: RequestHandler;
  private readonly requestSubscription: Subscription;
  private readonly ticker: NodeJS.Timeout;
  private readonly inFlight = new Set<Promise<unknown>>();
  private readonly dueMs = { withdraw: 0, upkeep: 0, offer: 0, review: 0 };
  private isMaintaining = false;
  private hasNoWorkers = false;
  private failure: { error: unknown } | null = null;

  private constructor(
    private readonly runner: Runner,
    private readonly link: NatsLink,
    private readonly streams: SweepStreams,
    readonly ingester: EventIngester,
    { bucket, store }: { bucket: Bucket; store: string },
  ) {
    const { ledger } = runner.context;
    this.inbox = new Inbox(
      link,
      streams,
      ledger,
      async (lease, bytes) => (await this.track(ingester.ingest(lease, bytes))) ?? false,
    );
    this.roster = new Roster(ledger, link, streams.queue);
    this.dispatcher = new Dispatcher(ledger, link, streams, ingester, this.inbox, this.roster);
    this.requestHandler = new RequestHandler(
      ledger,
      this.dispatcher,
      this.roster,
      bucket,
      store,
      link.log,
    );
    this.requestSubscription = link.nats.subscribe(natsNames.requests(streams.sweep), {
      callback: (error, message) => void (error ?? this.track(this.requestHandler.handle(message))),
    });
    link.onReconnect.add(() => Object.assign(this.dueMs, { upkeep: 0, offer: 0 }));
    this.ticker = setInterval(() => this.tick(), TICK_MS);
  }

  /** Resolves after ingesting the events that workers sent while no coordinator was running. */
  static async open(
    runner: Runner,
    link: NatsLink,
    streams: SweepStreams,
    store: string,
  ): Promise<Coordinator> {
    const bucket = new Bucket(link, streams.sweep, store);
    const coordinator = new Coordinator(
      runner,
      link,
      streams,
      await EventIngester.open(runner, link, bucket),
      { bucket, store },
    );
    await coordinator.track(coordinator.maintain());
    await coordinator.track(
      coordinator.inbox.tryCatchUp().then(() => coordinator.inbox.waitUntilSynced()),
    );
    return coordinator;
  }

  /**
   * Tracks background work, which `close` awaits. A NATS failure is temporary; any other error
   * stops the sweep.
   */
  private track<Result>(work: Promise<Result>): Promise<Result | undefined> {
    const tracked = work
      .catch((error: unknown) => {
        if (error instanceof NatsFailure) this.link.warnIfRefused(error);
        else {
          this.failure ??= { error };
          this.dispatcher.stop(error);
        }
        return undefined;
      })
      .finally(() => this.inFlight.delete(tracked));
    this.inFlight.add(tracked);
    return tracked;
  }

  private isDue(what: keyof Coordinator['dueMs'], everyMs: number): boolean {
    if (performance.now() < this.dueMs[what]) return false;
    this.dueMs[what] = performance.now() + everyMs;
    return true;
  }

  private tick(): void {
    const { dispatcher, streams } = this;
    if (this.runner.context.supervisor.halted !== null) {
      dispatcher.stop(new Halted());
      this.ingester.isClosing = true;
    }
    if (this.isDue('withdraw', WITHDRAW_MS)) {
      dispatcher.withdrawUnwanted();
      this.warnIfNoWorkers();
    }
    // Workers come and go without any job's end, which is when they are otherwise reviewed.
    if (this.isDue('review', REVIEW_MS)) void this.track(this.roster.review());
    const everyMs = Math.min(MAINTENANCE_MS, streams.leaseMs / 2);
    if (!this.isMaintaining && this.link.isConnected && this.isDue('upkeep', everyMs)) {
      void this.track(this.maintain());
    }
  }

  private warnIfNoWorkers(): void {
    const { dispatcher, requestHandler, streams } = this;
    const hasNoWorkers =
      !dispatcher.isIdle &&
      performance.now() -
        Math.max(
          requestHandler.lastRequestMs,
          this.link.connectedSinceMs,
          dispatcher.lastHeardMs + streams.leaseMs,
        ) >
        NO_WORKERS_WARNING_MS;
    if (hasNoWorkers && !this.hasNoWorkers) {
      this.link.log.notice(
        `waiting for a worker on queue ${streams.queue} that has room; if none is running, start \`replay worker\``,
      );
    }
    this.hasNoWorkers = hasNoWorkers;
  }

  private async maintain(): Promise<void> {
    const { streams, inbox } = this;
    this.isMaintaining = true;
    try {
      await streams.ensure();
      await inbox.ensureReading();
      if (this.isDue('offer', streams.leaseMs / 2)) await this.dispatcher.offerAgain();
      const position = await inbox.recordPosition();
      if (position !== null) await streams.purgeEvents(position);
      this.link.reportWorking();
    } catch (error) {
      if (error instanceof NatsFailure) this.link.reportFailing(error);
      throw error;
    } finally {
      this.isMaintaining = false;
    }
  }

  async close(): Promise<void> {
    const { fleet } = this.runner.context.ledger.state;
    clearInterval(this.ticker);
    this.dispatcher.stop(new Halted());
    // The worker that finished the last job is about to ask for confirmation of its events.
    if (this.runner.context.supervisor.halted === null) await setTimeout(TICK_MS);
    this.requestSubscription.unsubscribe();
    this.ingester.isClosing = true;
    await this.inbox.close();
    await Promise.all(this.inFlight);
    if (this.failure) throw this.failure.error;
    await this.inbox.recordPosition();
    const heldCount = activeLeases(fleet).length;
    if (heldCount > 0) {
      this.link.log.notice(
        `Workers go on with ${plural(heldCount, 'job')}, which a resume collects.`,
      );
    }
    // Keep the streams while any lease remains, even an expired one: a late worker may still report
    // spend.
    if (fleet.leases.size === 0 && this.link.isConnected) {
      await this.streams.remove().catch(ignoreNatsFailure);
    }
  }
}
