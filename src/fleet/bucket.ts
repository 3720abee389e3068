/** Transfers blobs, and messages too large for NATS, through a sweep's object store. */
import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { ReadableStream as WebStream } from 'node:stream/web';
import { createGunzip } from 'node:zlib';
import { Objm } from '@nats-io/obj';
import { blobPath, getBlob, hasBlob, putBlob } from '../../ledgers/blobs.js';
import { messageOf, systemCode } from '../../ledgers/errors.js';
import { callNats, NatsFailure, type NatsLink } from './nats-link.js';
import { natsNames } from './protocol.js';

/** Without this limit, a download would wait for ever if the server died during it. */
const STALL_MS = 15_000;
const HEADER_BYTES = 1024;
const BY_REFERENCE = /^@([0-9a-f]{64})$/;

/** A `store` is the path of a file whose blobs are kept beside it, as a ledger's are. */
export class Bucket {
  private readonly inFlight = new Map<string, Promise<unknown>>();

  constructor(
    private readonly link: NatsLink,
    private readonly sweep: string,
    /** The local store for messages that are too large to send inline. */
    private readonly store: string,
  ) {}

  private open() {
    return new Objm(this.link.js).open(natsNames.bucket(this.sweep), false);
  }

  /** Concurrent calls with the same key share one transfer. */
  private deduplicate<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const inFlight = this.inFlight.get(key) ?? work().finally(() => this.inFlight.delete(key));
    this.inFlight.set(key, inFlight);
    return inFlight as Promise<Result>;
  }

  /** Uploads a blob. A copy that is already in the bucket is kept, unless `overwrite` is set. */
  put(store: string, name: string, overwrite = false): Promise<void> {
    return this.deduplicate(`put ${name}`, async () => {
      const path = await blobPath(store, name);
      await callNats(async () => {
        const objects = await this.open();
        if (!overwrite && (await objects.info(name))?.deleted === false) return;
        const file = createReadStream(path);
        await objects
          .put({ name }, Readable.toWeb(file) as ReadableStream<Uint8Array>)
          .finally(() => file.destroy());
      });
    });
  }

  /**
   * Downloads a blob. Returns false if the bucket lacks it or holds other content under its name.
   * Content is only ever stored under its own hash.
   */
  get(store: string, name: string): Promise<boolean> {
    return this.deduplicate(`get ${store} ${name}`, async () => {
      const object = await callNats(async () => (await this.open()).get(name));
      if (!object) return false;
      // The data stream reports the same error.
      object.error.catch(() => undefined);
      const gzipped = Readable.fromWeb(object.data as WebStream<Uint8Array>);
      const stallTimer = setTimeout(
        () => gzipped.destroy(new Error('the download stalled')),
        STALL_MS,
      );
      try {
        const storedName = await pipeline(
          gzipped.map((chunk: Buffer) => (stallTimer.refresh(), chunk)),
          createGunzip(),
          (content: AsyncIterable<Buffer>) => putBlob(store, content),
        );
        return storedName === name;
      } catch (cause) {
        throw systemCode(cause) ? cause : new NatsFailure(messageOf(cause), { cause });
      } finally {
        clearTimeout(stallTimer);
      }
    });
  }

  async remove(name: string): Promise<void> {
    await callNats(async () => (await this.open()).delete(name));
  }

  /** Returns the text as a payload if it fits. Otherwise uploads the text and returns `@<hash>`. */
  async encodeMessage(text: string, overwrite = false): Promise<Buffer> {
    const bytes = Buffer.from(text);
    if (bytes.length + HEADER_BYTES <= (this.link.nats.info?.max_payload ?? 0)) return bytes;
    const name = await putBlob(this.store, bytes);
    await this.put(this.store, name, overwrite);
    return Buffer.from(`@${name}`);
  }

  async decodeMessage(bytes: Uint8Array): Promise<string> {
    const text = Buffer.from(bytes).toString();
    const name = BY_REFERENCE.exec(text)?.[1];
    if (name === undefined) return text;
    if (!(await hasBlob(this.store, name)) && !(await this.get(this.store, name))) {
      throw new NatsFailure('a large message is not in the object store');
    }
    return (await getBlob(this.store, name)).toString();
  }
}
