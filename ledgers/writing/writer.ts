/**
 * Appends entries in group commits. The cost of a commit does not depend on the ledger's length.
 */
import { stat, type FileHandle } from 'node:fs/promises';
import stableStringify from 'fast-json-stable-stringify';
import { writeAll } from '../durable.js';
import { badInput, messageOf, ReplayError } from '../errors.js';
import { eventProblem, type Entry, type NewEvent } from '../events/events.js';
import { IDENTIFIER, MAX_LINE_BYTES } from '../events/line.js';
import { holdsSecret, redactValue, type Redact } from '../events/redact.js';
import { valueProblem } from '../events/values.js';
import { machine } from '../machine.js';
import type { Position } from '../reading/reader.js';
import { Chain, contentOf, type ChainEnd } from './chain.js';

/**
 * An event that has been validated, redacted and serialised, so that `append` has no reason to
 * refuse it.
 */
export interface EncodedEvent extends NewEvent {
  dataJson: string;
}

/** The bytes reserved on a line for everything except `data`. */
const ENVELOPE_BYTES = 1024;

function requireIdentifier(field: string, value: string, redact: Redact): void {
  if (!IDENTIFIER.test(value)) {
    throw badInput(`${field} must be 1 to 128 letters, digits or . _ : - characters`);
  }
  if (redact(value) !== value) throw badInput(`${field} holds what looks like a secret`);
}

export function requireIdentifiers(
  { type, run }: Pick<NewEvent, 'type' | 'run'>,
  redact: Redact,
): void {
  requireIdentifier('type', type, redact);
  if (run !== null) requireIdentifier('run', run, redact);
}

function requireValidEvent(event: NewEvent, redact: Redact): void {
  requireIdentifiers(event, redact);
  const problem = eventProblem(event) ?? valueProblem(event.data, 'data');
  if (problem !== null) throw badInput(problem);
}

function requireFitsLine(dataJson: string): void {
  if (Buffer.byteLength(dataJson) > MAX_LINE_BYTES - ENVELOPE_BYTES) {
    throw badInput(`data is larger than the limit of ${MAX_LINE_BYTES / 2 ** 20} MiB`);
  }
}

export function encodeEvent(event: NewEvent, redact: Redact): EncodedEvent {
  requireValidEvent(event, redact);
  const data = redactValue(event.data, redact);
  const redactedProblem = eventProblem({ ...event, data });
  if (redactedProblem !== null) {
    throw badInput(`${redactedProblem}, once what looks like a secret is redacted`);
  }
  const encoded = encodeCheckedEvent({ type: event.type, run: event.run, data });
  requireFitsLine(encoded.dataJson);
  return encoded;
}

/**
 * Refuses and redacts as `encodeEvent` does, but keeps no copy or text of an event without secrets.
 * It is for a caller that must check very many events before it appends the first.
 */
export function checkEvent(event: NewEvent, redact: Redact): NewEvent {
  requireValidEvent(event, redact);
  if (holdsSecret(event.data, redact)) return encodeEvent(event, redact);
  requireFitsLine(JSON.stringify(event.data));
  return event;
}

/** Encodes an event that `checkEvent` returned. */
export function encodeCheckedEvent({ type, run, data }: NewEvent): EncodedEvent {
  return { type, run, data, dataJson: stableStringify(data) };
}

export class Writer {
  /** Holds the lines that wait for the current commit to finish. The next commit writes them all. */
  private readonly chain: Chain;
  /** The position up to which the file is synced. */
  private synced: Position;
  private nextCommit: Promise<void> | null = null;
  private lastCommit: Promise<void> = Promise.resolve();
  private closed = false;

  /** Takes ownership of a locked file that has been verified up to its end, `position`. */
  constructor(
    readonly path: string,
    private readonly file: FileHandle,
    private readonly lock: FileHandle,
    position: Position,
    lastRange: ChainEnd['lastRange'],
  ) {
    // The first commit adds the line feed that the last line lacks.
    const offset = position.offset + Number(position.unterminated);
    this.chain = new Chain({ ...position, offset, lastRange });
    this.synced = position;
  }

  get tip(): { entries: number; head: string } {
    return { entries: this.chain.entries, head: this.chain.head };
  }

  /** A reader that starts at this position sees everything appended from now on. */
  get position(): Position {
    return this.synced;
  }

  /**
   * Adds the events to the chain synchronously, so that the caller can fold the entries before
   * deciding what to do next. The entries are durable only once `synced` resolves, which covers all
   * earlier entries too. `entries` has one entry for each event, and `seals` has the seals that
   * were put before or between them.
   */
  append(events: readonly EncodedEvent[]): {
    entries: Entry[];
    seals: Entry[];
    synced: Promise<void>;
  } {
    if (this.closed) throw badInput(`${this.path} has been closed`);
    if (events.length === 0) return { entries: [], seals: [], synced: this.lastCommit };

    const { chain } = this;
    const ts = new Date(machine.nowMs()).toISOString();
    const seals: Entry[] = [];
    const entries = events.map(({ type, run, data, dataJson }): Entry => {
      // A seal can itself reach into the next range.
      while (chain.isSealDue) seals.push(chain.seal(ts));
      const { entries: seq, head: prev } = chain;
      chain.add(contentOf(ts, type, run, dataJson));
      return { seq, ts, type, run, data, prev, hash: chain.head };
    });

    // Each commit is chained to the previous promise, so after one commit fails, all later commits
    // fail too.
    this.nextCommit ??= this.lastCommit = this.lastCommit.then(() => this.commit());
    return { entries, seals, synced: this.nextCommit };
  }

  private async commit(): Promise<void> {
    const { chain, synced } = this;
    const lines = chain.take();
    const bytes = synced.unterminated ? Buffer.concat([Buffer.from('\n'), lines]) : lines;
    const position = {
      ...this.tip,
      lines: synced.lines + Number(synced.unterminated) + chain.entries - synced.entries,
      offset: chain.offset,
      unterminated: false,
    };
    this.nextCommit = null;
    try {
      await this.requireFileUnchanged();
      await writeAll(this.file, bytes);
      await this.sync();
      this.synced = position;
    } catch (error) {
      throw new ReplayError(
        'write-failed',
        `cannot write to ${this.path}: ${messageOf(error)}`,
        'What was acknowledged is safe. Remove the cause, then repeat the command or resend the rest.',
      );
    }
  }

  /** The lock excludes only other writers. It does not stop `rm`, an editor or a shell's `>>`. */
  private async requireFileUnchanged(): Promise<void> {
    const [openStats, pathStats] = await Promise.all([this.file.stat(), stat(this.path)]);
    if (openStats.ino !== pathStats.ino || openStats.size !== this.synced.offset) {
      throw new Error('another program has replaced or changed the file');
    }
  }

  private async sync(): Promise<void> {
    try {
      await machine.disk.sync(this.file);
    } catch (error) {
      // After a failed sync the kernel may have dropped these bytes while still serving them from
      // its cache, and a second sync can falsely succeed. Truncate them, or the next writer would
      // build on them.
      await machine.disk.truncate(this.file, this.synced.offset).catch(() => undefined);
      throw error;
    }
  }

  /**
   * Waits for queued entries, then releases the lock. Write failures are reported to the callers of
   * `append`, not here.
   */
  async close(): Promise<void> {
    this.closed = true;
    await this.lastCommit.catch(() => undefined);
    await this.file.close();
    await this.lock.close();
  }
}
