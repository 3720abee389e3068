/** Keeps one stream in existence, with the replicas and the size limit that the server calls for. */
import { JetStreamApiCodes } from '@nats-io/jetstream';
import {
  callNats,
  ignoreNatsFailure,
  NatsFailure,
  nullOnCode,
  type NatsLink,
} from '../nats-link.js';

/** The fewest that still have a majority when one node is lost. */
const REPLICAS = 3;
const MIN_BYTES = 2 ** 20;
/** How long a stream without replicas may be out of reach before it is made anew on another node. */
const LOST_MS = 15_000;

/** JetStream's error codes, which the client does not name. */
const MAX_BYTES_REQUIRED = 10113;
const NO_ROOM = [10002, 10005, 10023, 10047, 10122];

export interface StreamLimits {
  replicas: number;
  /** -1 for no limit. */
  maxBytes: number;
}

export interface StreamSpec {
  name: string;
  create: (limits: StreamLimits) => Promise<unknown>;
  /** Where an account requires a size: the most to ask for, and the share of its free storage. */
  size: { maxBytes: number; share: number };
  /** Whether all that the stream holds can be had again from elsewhere. */
  isReplaceable: () => Promise<boolean>;
}

function isRefusal(error: unknown, codes?: readonly number[]): boolean {
  const code = error instanceof NatsFailure ? error.code : undefined;
  return code !== undefined && (codes?.includes(code) ?? true);
}

export class StreamKeeper {
  private hasReplicas = false;
  private unreachableSinceMs: number | null = null;

  constructor(
    private readonly link: NatsLink,
    private readonly spec: StreamSpec,
  ) {}

  private get isCluster(): boolean {
    return Boolean(this.link.nats.info?.cluster);
  }

  async ensure(): Promise<void> {
    const { streams } = this.link.manager;
    const { name } = this.spec;
    const info = await callNats(() => streams.info(name))
      .catch(nullOnCode(JetStreamApiCodes.StreamNotFound))
      .catch(async (error: unknown) => {
        await this.deleteIfLost().catch(ignoreNatsFailure);
        throw error;
      });
    this.unreachableSinceMs = null;
    this.hasReplicas = (info?.config.num_replicas ?? 1) > 1;
    if (!info) await this.create();
    else if (this.isCluster && !this.hasReplicas) {
      // This is refused while the cluster has too few nodes or too little room, and is tried again.
      await callNats(() => streams.update(name, { num_replicas: REPLICAS })).catch(
        ignoreNatsFailure,
      );
    }
  }

  private async deleteIfLost(): Promise<void> {
    if (!this.isCluster || this.hasReplicas) return;
    const { streams } = this.link.manager;
    const { name, isReplaceable } = this.spec;
    const sinceMs = this.unreachableSinceMs ?? performance.now();
    this.unreachableSinceMs = null;
    // Only the cluster's leader answers this. Without a leader, no stream can be told to be lost.
    await callNats(() => streams.names().next());
    this.unreachableSinceMs = sinceMs;
    if (performance.now() - sinceMs < LOST_MS || !(await isReplaceable())) return;
    this.link.warnOnce(`the node that holds stream ${name} is lost; making the stream anew`);
    // The deletion takes effect, although the lost node never confirms it.
    await callNats(() => streams.delete(name));
  }

  private async create(): Promise<void> {
    if (!this.isCluster) return this.createWith(1);
    try {
      await this.createWith(REPLICAS);
    } catch (error) {
      if (!isRefusal(error, NO_ROOM)) throw error;
      await this.createWith(1);
      this.link.warnOnce(
        `the cluster cannot hold ${REPLICAS} replicas of a stream now, so losing a node would hold the sweep up`,
      );
    }
  }

  private async createWith(replicas: number): Promise<void> {
    const create = (maxBytes: number) => callNats(() => this.spec.create({ replicas, maxBytes }));
    try {
      await create(-1);
      return;
    } catch (error) {
      if (!isRefusal(error, [MAX_BYTES_REQUIRED])) throw error;
    }
    // The account's figures show neither the server's own limit nor all that is reserved.
    for (let bytes = await this.sizeToAskFor(replicas); ; bytes = Math.floor(bytes / 2)) {
      try {
        await create(bytes);
        return;
      } catch (error) {
        if (!isRefusal(error, NO_ROOM) || bytes / 2 < MIN_BYTES) throw error;
      }
    }
  }

  private async sizeToAskFor(replicas: number): Promise<number> {
    const account = await callNats(() => this.link.manager.getAccountInfo());
    const { limits, storage } = account.tiers?.[replicas > 1 ? 'R3' : 'R1'] ?? account;
    const { maxBytes, share } = this.spec.size;
    const bounds = [
      limits.storage_max_stream_bytes,
      ((limits.max_storage - storage) * share) / replicas,
    ];
    // A limit that is not set is 0 or -1.
    return Math.ceil(Math.min(maxBytes, ...bounds.filter((bytes) => bytes > 0)));
  }
}
