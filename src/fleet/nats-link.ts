/** A connection to NATS that survives restarts of the server. */
import {
  jetstream,
  JetStreamApiCodes,
  JetStreamApiError,
  jetstreamManager,
  type JetStreamClient,
  type JetStreamManager,
} from '@nats-io/jetstream';
import { connect, RequestError, TimeoutError, type NatsConnection } from '@nats-io/transport-node';
import { badInput, messageOf } from '../../ledgers/errors.js';
import type { Log } from '../system/log.js';
import { readLogin } from './login.js';
import type { NatsFlags } from './options.js';

const RECONNECT_MS = 500;
const CONNECT_MS = 10_000;
const FLUSH_MS = 2000;
/**
 * A server that loses power or its network closes no connection. The client's own pings would take
 * minutes to notice, by when the leases would be over and their runs paid for again.
 */
const PINGS = { pingInterval: 3000, maxPingOut: 3 };
/** A cluster takes a few seconds to elect new leaders, which is worth no warning. */
const ELECTION_MS = 10_000;
/** JetStream's codes for a cluster without a leader, and for a stream or a consumer that is offline. */
const UNAVAILABLE_CODES = [10008, 10118, 10119];

/** A NATS operation failed or got no answer. Callers that need the operation retry it. */
export class NatsFailure extends Error {
  /** JetStream's code, if the server answered and refused. */
  get code(): number | undefined {
    return this.cause instanceof JetStreamApiError ? this.cause.code : undefined;
  }

  /** Whether JetStream gave no answer, or said that a leader or a stream's node is missing. */
  get isUnavailable(): boolean {
    return this.code === undefined || UNAVAILABLE_CODES.includes(this.code);
  }

  /** Whether no coordinator listens or its streams are gone, as opposed to an answer being late. */
  get isSweepGone(): boolean {
    const { cause, code } = this;
    return (
      code === JetStreamApiCodes.StreamNotFound ||
      (cause instanceof RequestError && cause.isNoResponders())
    );
  }
}

/**
 * Wraps any error of `call` in a NatsFailure, to tell it from a local failure such as a full disk.
 */
export async function callNats<Result>(call: () => Promise<Result>): Promise<Result> {
  try {
    return await call();
  } catch (cause) {
    throw cause instanceof NatsFailure ? cause : new NatsFailure(messageOf(cause), { cause });
  }
}

export function ignoreNatsFailure(error: unknown): undefined {
  if (!(error instanceof NatsFailure)) throw error;
}

export function nullOnCode(code: number) {
  return (error: unknown) => {
    if (error instanceof NatsFailure && error.code === code) return null;
    throw error;
  };
}

function hintFor(problem: string): string {
  if (/authori[sz]|authenticat|nkey|creds|seed/i.test(problem)) {
    return 'Give --nats-creds or --nats-nkey, or set NATS_USER and NATS_PASSWORD, or NATS_TOKEN.';
  }
  if (/jetstream/i.test(problem)) return 'Start the server with -js, and let the account use it.';
  return /tls|ssl|certificate/i.test(problem)
    ? 'Check --nats-ca, and --nats-cert and --nats-key if the server asks for them.'
    : 'Check the address, and that the server runs there: nats-server -js.';
}

/** Throws if JetStream is off. A cluster that is only electing its leader is waited for later. */
function openManager(nats: NatsConnection): Promise<JetStreamManager> {
  return jetstreamManager(nats).catch((error: unknown) => {
    const isElecting =
      error instanceof TimeoutError ||
      (error instanceof JetStreamApiError && UNAVAILABLE_CODES.includes(error.code));
    if (!nats.info?.cluster || !isElecting) throw error;
    return jetstreamManager(nats, { checkAPI: false });
  });
}

export class NatsLink {
  readonly js: JetStreamClient;
  readonly onReconnect = new Set<() => void>();
  /**
   * When the connection was last established, by `performance.now()`. Infinity while disconnected.
   */
  connectedSinceMs = performance.now();
  /** When JetStream began to fail, or null while it works. */
  private failingSinceMs: number | null = null;
  /** What the user was last told of an outage, or null if there is none that they know of. */
  private announcedOutage: 'server' | 'streams' | null = null;
  private readonly warned = new Set<string>();

  private constructor(
    readonly nats: NatsConnection,
    readonly manager: JetStreamManager,
    readonly secrets: Record<string, string | undefined>,
    readonly log: Log,
  ) {
    this.js = jetstream(nats);
    void this.watchStatus();
  }

  static async open(
    flags: NatsFlags & { nats: string },
    name: string,
    log: Log,
  ): Promise<NatsLink> {
    const { options, secrets } = readLogin(flags);
    let nats: NatsConnection | undefined;
    try {
      nats = await connect({
        ...options,
        ...PINGS,
        name,
        timeout: CONNECT_MS,
        maxReconnectAttempts: -1,
        reconnectTimeWait: RECONNECT_MS,
        ignoreAuthErrorAbort: true,
      });
      return new NatsLink(nats, await openManager(nats), secrets, log);
    } catch (error) {
      await nats?.close();
      const problem = messageOf(error) || 'the connection was refused';
      throw badInput(`cannot use NATS at ${String(options.servers)}: ${problem}`, hintFor(problem));
    }
  }

  get isConnected(): boolean {
    return this.connectedSinceMs < Infinity;
  }

  /** Reports a failure that repeats while connected, which would otherwise look like a hang. */
  warnOnce(problem: string): void {
    if (!this.isConnected || this.warned.has(problem)) return;
    this.warned.add(problem);
    this.log.warn(problem);
  }

  warnIfRefused({ code, message }: NatsFailure): void {
    if (code === undefined || code === JetStreamApiCodes.StreamNotFound) return;
    const hint = /resources|maximum|exceed/.test(message)
      ? "; raise the server's max_file_store, the account's limit or the stream's max_bytes, and all goes on"
      : '';
    this.warnOnce(`NATS refuses: ${message}${hint}`);
  }

  /** A connection alone proves little: in a cluster it may be to a node that has no stream. */
  reportWorking(): void {
    if (!this.isConnected) return;
    if (this.announcedOutage) this.log.notice('The NATS server is back.');
    [this.failingSinceMs, this.announcedOutage] = [null, null];
  }

  reportFailing({ message }: NatsFailure): void {
    this.failingSinceMs ??= performance.now();
    const failingMs = performance.now() - Math.max(this.failingSinceMs, this.connectedSinceMs);
    if (failingMs < ELECTION_MS || this.announcedOutage === 'streams') return;
    this.announcedOutage = 'streams';
    this.log.warn(
      `NATS answers, but the sweep's streams do not (${message}); waiting for the nodes that hold them`,
    );
  }

  private async watchStatus(): Promise<void> {
    for await (const status of this.nats.status()) {
      if (status.type === 'error') this.warnOnce(`NATS says: ${status.error.message}`);
      else if (status.type === 'disconnect' && this.isConnected) {
        this.connectedSinceMs = Infinity;
        this.announcedOutage = 'server';
        this.log.warn('the NATS server has gone; waiting for it');
      } else if (status.type === 'reconnect') {
        this.connectedSinceMs = performance.now();
        for (const listener of this.onReconnect) listener();
      }
    }
  }

  async close(): Promise<void> {
    const timer = setTimeout(() => void this.nats.close(), this.isConnected ? FLUSH_MS : 0);
    await Promise.race([this.nats.flush().catch(() => undefined), this.nats.closed()]);
    clearTimeout(timer);
    await this.nats.close();
  }
}
