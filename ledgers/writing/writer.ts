/**
 * Appends entries in group commits. The cost of a commit does not depend on the ledger's length.
 */
import { stat, type FileHandle } from 'node:fs/promises';
import stableStringify from 'fast-json-stable-stringify';
import { writeAll } from '../durable.js';
import { badInput, messageOf, ReplayError } from '../errors.js';
import { eventProblem, type Entry, type NewEvent } from '../events/events.js';
import { encodeLine, IDENTIFIER, MAX_LINE_BYTES } from '../events/line.js';
import { redactValue, type Redact } from '../events/redact.js';
import { valueProblem } from '../events/values.js';
import { machine } from '../machine.js';
import type { Position } from '../reading/reader.js';

/**
 * An event that has been validated, redacted and serialised, so that `append` has no reason to
 * refuse it.
 */
export interface EncodedEvent extends NewEvent {
  dataJson: string;
}

/** The bytes reserved on a line for everything except `data`. */
const ENVELOPE_BYTES = 1024;

export function requireIdentifiers(
  { type, run }: Pick<NewEvent, 'type' | 'run'>,
  redact: Redact,
): void {
  for (const [field, value] of Object.entries({ type, run })) {
    if (value === null) continue;
    if (!IDENTIFIER.test(value)) {
      throw badInput(`${field} must be 1 to 128 letters, digits or . _ : - characters`);
    }
    if (redact(value) !== value) throw badInput(`${field} holds what looks like a secret`);
  }
}

export function encodeEvent(event: NewEvent, redact: Redact): EncodedEvent {
  requireIdentifiers(event, redact);
  const problem = eventProblem(event) ?? valueProblem(event.data, 'data');
  if (problem !== null) throw badInput(problem);
  const data = redactValue(event.data, redact);
  const redactedProblem = eventProblem({ ...event, data });
  if (redactedProblem !== null) {
    throw badInput(`${redactedProblem}, once what looks like a secret is redacted`);
  }
  const dataJson = stableStringify(data);
  if (Buffer.byteLength(dataJson) > MAX_LINE_BYTES - ENVELOPE_BYTES) {
    throw badInput(`data is larger than the limit of ${MAX_LINE_BYTES / 2 ** 20} MiB`);
  }
  return { type: event.type, run: event.run, data, dataJson };
}

export class Writer {
  private entries: number;
  private head: string;
  /** The position up to which the file is synced. */
  private synced: Position;
  /**
   * Lines that are waiting for the current commit to finish. They are written together in the next
   * commit.
   */
  private queued: string[];
  private nextCommit: Promise<void> | null = null;
  private lastCommit: Promise<void> = Promise.resolve();
  private closed = false;

  /** Takes ownership of a locked file that has been verified up to its end, `position`. */
  constructor(
    readonly path: string,
    private readonly file: FileHandle,
    private readonly lock: FileHandle,
    position: Position,
  ) {
    this.entries = position.entries;
    this.head = position.head;
    this.synced = position;
    this.queued = position.unterminated ? ['\n'] : [];
  }

  get tip(): { entries: number; head: string } {
    return { entries: this.entries, head: this.head };
  }

  /** A reader that starts at this position sees everything appended from now on. */
  get position(): Position {
    return this.synced;
  }

  /**
   * Adds the events to the chain synchronously, so that the caller can fold the entries before
   * deciding what to do next. The entries are durable only once `synced` resolves, which covers all
   * earlier entries too.
   */
  append(events: readonly EncodedEvent[]): { entries: Entry[]; synced: Promise<void> } {
    if (this.closed) throw badInput(`${this.path} has been closed`);
    if (events.length === 0) return { entries: [], synced: this.lastCommit };

    const ts = new Date(machine.nowMs()).toISOString();
    const entries = events.map(({ type, run, data, dataJson }): Entry => {
      const [seq, prev] = [this.entries++, this.head];
      const { text, hash } = encodeLine({ seq, ts, type, run, dataJson, prev });
      this.queued.push(text);
      this.head = hash;
      return { seq, ts, type, run, data, prev, hash };
    });

    // Each commit is chained to the previous promise, so after one commit fails, all later commits
    // fail too.
    this.nextCommit ??= this.lastCommit = this.lastCommit.then(() => this.commit());
    return { entries, synced: this.nextCommit };
  }

  private async commit(): Promise<void> {
    const bytes = Buffer.from(this.queued.join(''));
    const position = {
      ...this.tip,
      lines: this.synced.lines + this.queued.length,
      offset: this.synced.offset + bytes.length,
      unterminated: false,
    };
    this.queued = [];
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
