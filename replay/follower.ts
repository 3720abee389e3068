/**
 * Keeps a set of projections up to date with a ledger that is being written, reading each byte
 * once.
 */
import { statSync, type Stats } from 'node:fs';
import { badInput, ReplayError, systemCode } from '../ledgers/errors.js';
import { DamageError } from '../ledgers/reading/reader.js';
import { openSource, type Source } from '../ledgers/reading/source.js';
import { LedgerFold } from './ledger-fold.js';
import { Pipeline, type EmittedRow, type Projections } from './pipeline.js';
import { RunRanges } from './run-entries.js';

const HEAD_WITHIN_BYTES = 256;

export interface FollowOptions<Named extends Projections> {
  /**
   * Called when the follower is waiting for something, and when the ledger is removed, replaced or
   * shortened.
   */
  onWarning?: (message: string) => void;
  /** Called with each emitted row. If it returns a promise, reading waits for that promise. */
  onRow?: (emitted: EmittedRow<Named>) => unknown;
}

export class Follower<Named extends Projections> {
  /** `fold` and `ranges` are replaced whenever the ledger is read again from its start. */
  fold: LedgerFold<Named>;
  ranges = new RunRanges();
  /** Whether the ledger has ever been replaced or shortened while it was followed. */
  wasReplaced = false;
  /** Set if the ledger is damaged just after what has been folded. */
  damage: DamageError | null = null;
  /** The inode of the file that was read, or null while the file does not exist. */
  inode: number | null = null;
  private waitReason = '';
  private lastStat = { size: -1, mtimeMs: 0, isSuspect: false };

  constructor(
    readonly path: string,
    private readonly projections: Named,
    private readonly options: FollowOptions<Named>,
  ) {
    this.fold = new LedgerFold(new Pipeline(projections));
  }

  async advance(): Promise<void> {
    try {
      await this.catchUp();
      // The damage may be false: a writer that repairs a torn tail can change bytes in the middle
      // of a read. So read again.
      if (this.damage) await this.catchUp();
    } catch (error) {
      // The error decides whether the file is missing. A second look at the path would not do,
      // because a writer may have created the file since.
      if (!(error instanceof ReplayError) || systemCode(error.cause) !== 'ENOENT') throw error;
      this.inode = null;
    }
    if (this.inode === null) this.warnWaiting(`${this.path} does not exist`);
  }

  /** Whether a writer has added to the file since it was read. */
  get hasUnreadBytes(): boolean {
    return (this.stat()?.size ?? 0) > this.fold.position.offset + this.fold.tornBytes;
  }

  /** Warns that the follower is waiting, unless the reason is the same as last time. */
  warnWaiting(what: string): void {
    if (this.waitReason !== what) this.warn(`waiting, since ${what}`);
    this.waitReason = what;
  }

  private readonly warn = (message: string): void => this.options.onWarning?.(message);

  private stat() {
    return statSync(this.path, { throwIfNoEntry: false });
  }

  private async catchUp(): Promise<void> {
    if (this.stat()?.isFile() === false) {
      throw badInput(`${this.path} is not a file, so it cannot be followed`);
    }
    const source = await openSource(this.path);
    try {
      if (source.gzipped) {
        throw badInput(
          `${this.path} is gzipped, so it cannot be followed`,
          'Unpack it, or replay it once.',
        );
      }
      await this.resetIfReplaced(source);
      await this.readNewEntries(source);
    } finally {
      await source.file.close();
    }
  }

  private async resetIfReplaced(source: Source): Promise<void> {
    const stats = await source.file.stat();
    const { ino } = stats;
    const isEdited = this.mayBeEdited(stats) && !(await this.stillVerifies(source));
    const isSame = ino === this.inode && !isEdited && (await this.isHeadInPlace(source));
    if (this.inode === null) this.waitReason = '';
    this.inode = ino;
    if (isSame || this.fold.position.entries === 0) return;
    this.warn(`${this.path} was replaced or shortened; reading it from the start`);
    this.fold = new LedgerFold(new Pipeline(this.projections));
    [this.ranges, this.wasReplaced] = [new RunRanges(), true];
  }

  private async readNewEntries(source: Source): Promise<void> {
    this.damage = null;
    try {
      await this.fold.read(source, {
        onRow: this.options.onRow,
        onWarning: this.warn,
        onBatch: ({ entries }, before) => this.ranges.record(entries, before),
      });
    } catch (error) {
      if (!(error instanceof DamageError)) throw error;
      this.damage = error;
    }
  }

  /**
   * Whether the file's modification time changed while its size did not. An append updates the time
   * just before the size, so this is true only if a second check still finds the same size.
   */
  private mayBeEdited({ size, mtimeMs }: Stats): boolean {
    const before = this.lastStat;
    const isSameSize = size === before.size;
    this.lastStat = { size, mtimeMs, isSuspect: isSameSize && mtimeMs !== before.mtimeMs };
    return isSameSize && before.isSuspect;
  }

  private async stillVerifies(source: Source): Promise<boolean> {
    const again = new LedgerFold(new Pipeline({}));
    const { entries, head } = this.fold.position;
    try {
      await again.read(source, { until: Math.max(0, entries - 1) });
      return again.position.head === head;
    } catch (error) {
      if (error instanceof DamageError) return false;
      throw error;
    }
  }

  /**
   * Whether the head hash is still at the offset where it was read. If not, the ledger has been
   * replaced.
   */
  private async isHeadInPlace({ file, size }: Source): Promise<boolean> {
    const { offset, head } = this.fold.position;
    // Blank lines may follow the last entry.
    const length = Math.min(HEAD_WITHIN_BYTES, offset);
    const { buffer } = await file.read(Buffer.alloc(length), 0, length, offset - length);
    const read = buffer.toString('latin1').trimEnd();
    return size >= offset && (read === '' || read.endsWith(`${head}"}`.slice(-read.length)));
  }
}
