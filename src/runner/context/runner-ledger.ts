/**
 * The runner's open ledger. Each appended event is folded into the schedule exactly as a resume
 * would fold it.
 */
import { blobFolder } from '../../../ledgers/blobs.js';
import { removePartialFiles } from '../../../ledgers/durable.js';
import {
  isType,
  type Entry,
  type EventData,
  type EventType,
  type NewEvent,
} from '../../../ledgers/events/events.js';
import type { Redact } from '../../../ledgers/events/redact.js';
import { START } from '../../../ledgers/reading/reader.js';
import { openSource } from '../../../ledgers/reading/source.js';
import { openWriter } from '../../../ledgers/writing/open.js';
import { encodeEvent, type EncodedEvent, type Writer } from '../../../ledgers/writing/writer.js';
import {
  schedulerProjection,
  type SchedulerState,
} from '../../../projections/schedule/scheduler-state.js';
import { requirementsOf } from '../../../projections/sweep/taints.js';
import { Pipeline } from '../../../replay/pipeline.js';
import { readEntriesOfRuns, RunRanges } from '../../../replay/run-entries.js';
import { describeTruncation } from '../../record/open-and-fold.js';
import type { Log } from '../../system/log.js';
import { EntryPublisher, type LedgerSubscriber } from './entry-publisher.js';
import { withLockedHint } from './ledger-file.js';

const MAX_CACHED_FINISHES = 256;
/** A longer answer is not cached, and is read back from the ledger. */
const MAX_CACHED_ANSWER_LENGTH = 50_000;

/**
 * The part of a ledger that a run or a grading needs. A worker's implementation forwards everything
 * to the coordinator.
 */
export type JobLedger = Pick<
  RunnerLedger,
  | 'state'
  | 'path'
  | 'redact'
  | 'append'
  | 'appendOutput'
  | 'readFinish'
  | 'readPrompt'
  | 'readEntries'
>;

export class RunnerLedger {
  readonly state: SchedulerState;
  readonly path: string;
  private readonly recentFinishes = new Map<string | null, EventData<'run.finished'>>();

  private constructor(
    private readonly writer: Writer,
    private readonly pipeline: Pipeline<{ schedule: typeof schedulerProjection }>,
    private readonly ranges: RunRanges,
    readonly redact: Redact,
    private readonly publisher: EntryPublisher | null,
  ) {
    this.state = pipeline.results(writer.tip).schedule;
    this.path = writer.path;
  }

  /** Verifies, folds and publishes the stored entries, all in one pass. */
  static async open(
    path: string,
    redact: Redact,
    log: Log,
    subscriber?: LedgerSubscriber,
  ): Promise<RunnerLedger> {
    const pipeline = new Pipeline({ schedule: schedulerProjection });
    const ranges = new RunRanges();
    const publisher = subscriber ? new EntryPublisher(path, subscriber, log) : null;
    // The fold changes this object in place, so it is always up to date.
    subscriber?.onState?.(pipeline.result('schedule', START));
    const { writer, cut } = await withLockedHint(
      path,
      openWriter(path, {
        types: subscriber ? ['*'] : pipeline.types,
        except: subscriber?.output ? [] : ['stream.event'],
        onEntries(entries, before) {
          pipeline.push(entries);
          ranges.record(entries, before);
          return publisher?.publishStored(entries);
        },
      }),
    );
    if (cut) log.warn(describeTruncation(cut));
    await removePartialFiles(await blobFolder(path));
    return new RunnerLedger(writer, pipeline, ranges, redact, publisher);
  }

  private write(events: readonly EncodedEvent[]) {
    const appended = this.writer.append(events);
    return { ...appended, synced: this.publisher?.publishNew(appended, events) ?? appended.synced };
  }

  /** Folds the events immediately. The promise resolves when all of them have been synced. */
  append(...events: NewEvent<EventType>[]): Promise<void> {
    const before = this.writer.position;
    const all = [...requirementsOf(this.state.sweep, events), ...events];
    const { entries, synced } = this.write(all.map((event) => encodeEvent(event, this.redact)));
    this.pipeline.push(entries);
    this.ranges.record(entries, before);
    for (const entry of entries) {
      const awaitsVerdict = isType(entry, 'run.finished') && entry.data.status === 'completed';
      if (awaitsVerdict && (entry.data.answer?.length ?? 0) <= MAX_CACHED_ANSWER_LENGTH) {
        this.recentFinishes.set(entry.run, entry.data);
      }
    }
    for (const run of [...this.recentFinishes.keys()].slice(0, -MAX_CACHED_FINISHES)) {
      this.recentFinishes.delete(run);
    }
    return synced;
  }

  /** A run's `run.finished` data, including the answer, which the schedule does not keep. */
  async readFinish(run: string): Promise<EventData<'run.finished'> | undefined> {
    // Wait for pending writes: a run must not be graded, and cannot be read back, until it is
    // synced.
    await this.appendOutput([]);
    const recent = this.recentFinishes.get(run);
    if (recent) return recent;
    for await (const entry of this.readEntries(run)) {
      if (isType(entry, 'run.finished')) return entry.data;
    }
    return undefined;
  }

  async readPrompt(run: string): Promise<string | null> {
    for await (const entry of this.readEntries(run)) {
      if (isType(entry, 'run.started')) return entry.data.prompt ?? null;
    }
    return null;
  }

  appendOutput(lines: readonly EncodedEvent[]): Promise<void> {
    return this.write(lines).synced;
  }

  /** One run's stored entries, from its start to its finish. */
  async *readEntries(run: string): AsyncGenerator<Entry> {
    const source = await openSource(this.path);
    try {
      yield* readEntriesOfRuns(source, [run], this.ranges.rangeOf(run));
    } finally {
      await source.file.close();
    }
  }

  /**
   * Counts the lines of output of each of these runs, including lines stored after the run ended.
   */
  async countOutputLines(runs: readonly string[]): Promise<Map<string | null, number>> {
    const lines = new Map<string | null, number>();
    if (runs.length === 0) return lines;
    await this.appendOutput([]);
    const from = this.ranges.spans(runs, Infinity)[0]?.from;
    const source = await openSource(this.path);
    try {
      for await (const entry of readEntriesOfRuns(source, runs, { from })) {
        if (isType(entry, 'stream.event')) lines.set(entry.run, entry.data.n + 1);
      }
      return lines;
    } finally {
      await source.file.close();
    }
  }

  get tip() {
    return this.writer.tip;
  }

  async close(): Promise<void> {
    await this.writer.close();
    await this.publisher?.finish();
  }
}
