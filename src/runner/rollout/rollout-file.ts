/**
 * Keeps the file of `replay run --rollout` up to date. It subscribes to the runner's entries to learn
 * when to look, and reads the ledger like any other reader. So a failure here cannot affect a run,
 * and the file always equals a replay up to some entry.
 */
import { mkdir, statfs } from 'node:fs/promises';
import { dirname } from 'node:path';
import {
  concatMap,
  defer,
  interval,
  lastValueFrom,
  merge,
  ReplaySubject,
  takeUntil,
  timer,
  type Observable,
} from 'rxjs';
import { fileError, messageOf } from '../../../ledgers/errors.js';
import type { Entry } from '../../../ledgers/events/events.js';
import { shellQuote } from '../../../ledgers/shell-quote.js';
import { defineProjection } from '../../../projections/base/projection.js';
import { SWEEP_EVENTS, wholeSweep } from '../../../projections/sweep/fold-sweep.js';
import { exhaustLatest } from '../../../replay/exhaust-latest.js';
import { Follower } from '../../../replay/follower.js';
import { RolloutLines } from '../../../replay/rollout-lines.js';
import { resolveWriteTarget } from '../../formats/exporting/protect-ledger.js';
import { jsonLine } from '../../system/json-lines.js';
import type { Log } from '../../system/log.js';
import { LineFile } from './line-file.js';
import { readLedgerId, requireOnlyRolloutLines } from './rollout-target.js';

/** The file is checked while no entry comes too, since someone may delete or replace it. */
const RECHECK_MS = 500;
const MIN_PAUSE_MS = 200;
/** Each update copies the whole file, so a large file is updated less often. */
const PAUSE_PER_WORK = 10;
const COPIED_BYTES_PER_MS = 5000;
/** Disk space left free for the ledger, which may be on the same disk. */
const RESERVED_BYTES = 64e6;

/** Counts the events that can change a rollout line. Agent output alone changes none. */
const changes = defineProjection({
  reads: SWEEP_EVENTS,
  init: () => 0,
  fold: (count: number) => count + 1,
});

export class RolloutFile {
  /** Whether the last update failed. */
  isBehind = false;
  private readonly follower;
  private readonly closed = new ReplaySubject<void>();
  private updating: Promise<unknown> = Promise.resolve();
  /** Null whenever the file must be rewritten from the start. */
  private current: { file: LineFile; lines: RolloutLines; changes: number } | null = null;

  constructor(
    private readonly path: string,
    private readonly ledgerPath: string,
    private readonly log: Log,
  ) {
    this.follower = new Follower(ledgerPath, { wholeSweep, changes }, {});
  }

  /** Throws if the file cannot be written, before any run has been paid for. */
  async start(entries: Observable<Entry>): Promise<void> {
    await this.update(false).catch((error: unknown) => {
      throw fileError(error, `write ${this.path}`);
    });
    const updates = merge(entries, interval(RECHECK_MS)).pipe(
      takeUntil(this.closed),
      exhaustLatest(() =>
        defer(() => this.updateAndChoosePause()).pipe(
          concatMap((pauseMs) => timer(pauseMs).pipe(takeUntil(this.closed))),
        ),
      ),
    );
    this.updating = lastValueFrom(updates, { defaultValue: null });
  }

  /** Makes a last update. Never throws: if the update fails, `isBehind` says so. */
  async close(): Promise<void> {
    this.closed.next();
    await this.updating;
    if (!this.current && !this.isBehind) return;
    await this.tryUpdate(true);
    if (!this.isBehind) return;
    const command = shellQuote(['replay', this.ledgerPath, '--project', 'rollout']);
    this.log.notice(`${this.path} is not up to date. The ledger has every line: ${command}`);
  }

  /** Returns how long to wait before the next update. */
  private async updateAndChoosePause(): Promise<number> {
    const [startedMs, before] = [performance.now(), this.current?.changes];
    await this.tryUpdate(false);
    const copied = this.current?.changes === before ? 0 : (this.current?.file.bytes ?? 0);
    const elapsedMs = performance.now() - startedMs;
    return Math.max(MIN_PAUSE_MS, elapsedMs * PAUSE_PER_WORK, copied / COPIED_BYTES_PER_MS);
  }

  private async tryUpdate(isLast: boolean): Promise<void> {
    try {
      await this.update(!isLast);
      this.isBehind = false;
    } catch (error) {
      if (!this.isBehind) {
        this.log.warn(`${messageOf(fileError(error, `write ${this.path}`))}; no run is affected`);
      }
      [this.current, this.isBehind] = [null, true];
    }
  }

  private async update(checksDiskSpace: boolean): Promise<void> {
    const { follower } = this;
    await follower.advance();
    if (follower.damage) throw follower.damage;
    const now = follower.fold.results();
    const current = this.current?.file.isIntact ? this.current : await this.startNewFile();
    if (current.changes === now.changes) return;
    if (checksDiskSpace) await this.requireFreeSpace(current.file.bytes);
    async function* changedLines(): AsyncGenerator<[string, string]> {
      for await (const { run, lines } of current.lines.changedLines(
        now.wholeSweep,
        follower,
        true,
      )) {
        yield [run, lines.map(jsonLine).join('')];
      }
    }
    await current.file.upsert(changedLines());
    this.current = { ...current, changes: now.changes };
  }

  private async startNewFile() {
    const [target, ledgerId] = [resolveWriteTarget(this.path), await readLedgerId(this.ledgerPath)];
    // The file as it was at startup has already been checked, perhaps against a ledger that --fresh
    // has since moved.
    if (this.current || this.isBehind) await requireOnlyRolloutLines(this.path, ledgerId);
    await mkdir(dirname(target), { recursive: true });
    // The draft is named after the ledger, whose lock admits one runner at a time. The next runner
    // removes a draft that a killed one left.
    const file = new LineFile(target, `${target}.${ledgerId ?? ''}.partial`);
    return { file, lines: new RolloutLines({}, this.log.warn), changes: -1 };
  }

  private async requireFreeSpace(bytes: number): Promise<void> {
    const { bavail, bsize } = await statfs(dirname(resolveWriteTarget(this.path)));
    if (bavail * bsize < 2 * bytes + RESERVED_BYTES) {
      throw new Error(`the disk is too full to update ${this.path} while runs are going`);
    }
  }
}
