/** A connection to NATS that survives restarts of the server. */
import {
  jetstream,
  JetStreamApiCodes,
  JetStreamApiError,
  jetstreamManager,
  type JetStreamClient,
  type JetStreamManager,
} from '@nats-io/jetstream';
import { connect, RequestError, type NatsConnection } from '@nats-io/transport-node';
import { badInput, messageOf } from '../../ledgers/errors.js';
import type { Log } from '../system/log.js';
import { readLogin } from './login.js';
import type { NatsFlags } from './options.js';

const RECONNECT_MS = 500;
const CONNECT_MS = 10_000;
const FLUSH_MS = 2000;

/** A NATS operation failed or got no answer. Callers that need the operation retry it. */
export class NatsFailure extends Error {
  /** JetStream's code, if the server answered and refused. */
  get code(): number | undefined {
    return this.cause instanceof JetStreamApiError ? this.cause.code : undefined;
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

function hintFor(problem: string): string {
  if (/authori[sz]|authenticat|nkey|creds|seed/i.test(problem)) {
    return 'Give --nats-creds or --nats-nkey, or set NATS_USER and NATS_PASSWORD, or NATS_TOKEN.';
  }
  if (/jetstream/i.test(problem)) return 'Start the server with -js, and let the account use it.';
  return /tls|ssl|certificate/i.test(problem)
    ? 'Check --nats-ca, and --nats-cert and --nats-key if the server asks for them.'
    : 'Check the address, and that the server runs there: nats-server -js.';
}

export class NatsLink {
  readonly js: JetStreamClient;
  readonly onReconnect = new Set<() => void>();
  /**
   * When the connection was last established, by `performance.now()`. Infinity while disconnected.
   */
  connectedSinceMs = performance.now();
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
        name,
        timeout: CONNECT_MS,
        maxReconnectAttempts: -1,
        reconnectTimeWait: RECONNECT_MS,
        ignoreAuthErrorAbort: true,
      });
      return new NatsLink(nats, await jetstreamManager(nats), secrets, log);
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
      ? "; raise the server's max_file_store or the account's limit, and all goes on"
      : '';
    this.warnOnce(`NATS refuses: ${message}${hint}`);
  }

  private async watchStatus(): Promise<void> {
    for await (const status of this.nats.status()) {
      if (status.type === 'error') this.warnOnce(`NATS says: ${status.error.message}`);
      else if (status.type === 'disconnect' && this.isConnected) {
        this.connectedSinceMs = Infinity;
        this.log.warn('the NATS server has gone; waiting for it');
      } else if (status.type === 'reconnect') {
        this.connectedSinceMs = performance.now();
        this.log.notice('The NATS server is back.');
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
