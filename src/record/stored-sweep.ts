/**
 * What a recorder knows of its ledger. Opening a ledger verifies all of it, but parses only the few
 * entries that concern the whole sweep. The runs that an input concerns are read when it arrives.
 */
import { IMPORT_EVENTS, isType, type Entry } from '../../ledgers/events/events.js';
import { lookupKeysOf, runLookupKey } from '../../ledgers/reading/lookup-keys.js';
import { readLedger, type Position, type ReadOptions } from '../../ledgers/reading/reader.js';
import { openSource, type Source } from '../../ledgers/reading/source.js';
import { openWriter } from '../../ledgers/writing/open.js';
import type { Writer } from '../../ledgers/writing/writer.js';
import { unique } from '../../projections/base/collections.js';
import { defineProjection } from '../../projections/base/projection.js';
import { emptySweep, foldIntoSweep } from '../../projections/sweep/fold-sweep.js';
import type { Sweep } from '../../projections/sweep/sweep.js';
import { Pipeline } from '../../replay/pipeline.js';
import { DuplicateIndex } from './duplicate-index.js';
import { ImportedResults } from './imported-results.js';
import { describeTruncation, type WriteOptions } from './open-and-fold.js';
import { findPartialRuns } from './stage-result.js';

/** The entries that bear on the checks of an input, whatever its run. */
const SWEEP_WIDE_EVENTS = [
  ...IMPORT_EVENTS,
  'ledger.repaired',
  'sweep.planned',
  'sweep.amended',
  'task.tagged',
  'scoring.finished',
  'loop.planned',
];

/** Beyond these, looking up one input after another costs more than reading everything once. */
const [MAX_KEYS, MAX_RANGE_READS, MAX_PASSES] = [1000, 100, 3];

/** The entries that were read, folded. */
export interface KnownSweep {
  sweep: Sweep;
  /** It has no output lines. */
  duplicates: DuplicateIndex;
  /** These three are as they were when the ledger was opened. */
  partialRuns: Map<string, string>;
  imported: ImportedResults;
  earlierRuns: Set<string>;
}

type Folded = Pick<KnownSweep, 'sweep' | 'duplicates'>;

function fold(folded: Folded, entry: Entry): Folded {
  // No check tells a planned cell without a run from no cell, and a plan may have very many.
  const withoutCells = isType(entry, 'sweep.planned')
    ? { ...entry, data: { ...entry.data, seeds: 0 } }
    : entry;
  foldIntoSweep(folded.sweep, withoutCells, 'none');
  folded.duplicates.add(entry);
  return folded;
}

const foldedProjection = defineProjection({
  reads: ['*'] as string[],
  init: (): Folded => ({ sweep: emptySweep(), duplicates: new DuplicateIndex() }),
  fold,
});

/** A part of the ledger, with the lookup keys of its entries. */
interface Range {
  from: Position;
  until: number;
  keys: Int32Array;
}

export class StoredSweep {
  /** The stored entries that have been read, by `seq`. */
  private readonly read = new Map<number, Entry>();
  /** They are folded again whenever more stored entries are read. */
  private appended: Entry[] = [];
  private readonly keysRead = new Set<number>();
  /** For each imported run, the id of the result that it has matched. */
  private readonly matched = new Map<string, string>();
  private rangeReads = 0;
  private known: KnownSweep | null = null;
  private isWhole = false;
  /** The `seq` of the last entry that was stored when the ledger was opened. */
  private readonly lastStored: number;

  private constructor(
    readonly writer: Writer,
    private readonly source: Source,
    private readonly ranges: readonly Range[],
    sweepWide: readonly Entry[],
  ) {
    for (const entry of sweepWide) this.read.set(entry.seq, entry);
    this.lastStored = writer.tip.entries - 1;
  }

  static async open(path: string, { waitSeconds, onWarning }: WriteOptions): Promise<StoredSweep> {
    const [ranges, sweepWide]: [Range[], Entry[]] = [[], []];
    const { writer, cut } = await openWriter(path, {
      types: SWEEP_WIDE_EVENTS,
      notesKeys: true,
      waitSeconds,
      onEntries(entries, from, batch) {
        for (const entry of entries) {
          if (SWEEP_WIDE_EVENTS.includes(entry.type)) sweepWide.push(entry);
        }
        if (!batch?.keys?.length) return;
        ranges.push({ from, until: batch.position.entries - 1, keys: batch.keys });
      },
    });
    try {
      if (cut) onWarning?.(describeTruncation(cut));
      return new StoredSweep(writer, await openSource(writer.path), ranges, sweepWide);
    } catch (error) {
      await writer.close();
      throw error;
    }
  }

  /**
   * A sweep that is complete for these keys: it has every entry with one of them, and the whole of
   * each run that such an entry belongs to. It may lack any other run.
   */
  async lookUp(keys: readonly number[]): Promise<KnownSweep> {
    const [sought, found]: [Set<number>, Entry[]] = [new Set(), []];
    for (let wanted = this.unread(keys); wanted.length > 0;) {
      const ranges = this.ranges.filter((range) => wanted.some((key) => range.keys.includes(key)));
      this.rangeReads += ranges.length;
      if (this.isCheaperToReadAll) return this.whole();
      for await (const entry of this.readMatches(ranges, new Set(wanted))) found.push(entry);
      for (const key of wanted) sought.add(key);
      const runKeys = found.flatMap(({ run }) => (run === null ? [] : runLookupKey(run)));
      wanted = this.unread(runKeys).filter((key) => !sought.has(key));
    }
    for (const key of sought) this.keysRead.add(key);
    for (const entry of found) this.read.set(entry.seq, entry);
    if (found.length > 0) this.known = null;
    this.known ??= await this.foldAll([[...this.read.values()].sort((a, b) => a.seq - b.seq)]);
    // How a run of the improvement loop counts depends on the runs of other cells.
    return this.known.sweep.loop ? this.whole() : this.known;
  }

  async whole(): Promise<KnownSweep> {
    if (this.isWhole && this.known) return this.known;
    this.known = await this.foldAll(this.readEntries({ until: this.lastStored }));
    [this.isWhole, this.appended] = [true, []];
    this.read.clear();
    return this.known;
  }

  /** Takes an entry that the recorder has appended, other than an output line. */
  add(entry: Entry): void {
    if (this.known) fold(this.known, entry);
    if (!this.isWhole) this.appended.push(entry);
  }

  async close(): Promise<void> {
    await this.writer.close().finally(() => this.source.file.close());
  }

  private get isCheaperToReadAll(): boolean {
    const maxReads = Math.min(MAX_RANGE_READS, MAX_PASSES * this.ranges.length);
    return this.rangeReads > maxReads || this.keysRead.size > MAX_KEYS;
  }

  private unread(keys: readonly number[]): number[] {
    return this.isWhole ? [] : unique(keys).filter((key) => !this.keysRead.has(key));
  }

  private async *readEntries(part: Pick<ReadOptions, 'from' | 'until' | 'threads'>) {
    const options = { ...part, types: ['*'], except: ['stream.event'] };
    for await (const { entries } of readLedger(this.source, options)) yield entries;
  }

  private async *readMatches(ranges: readonly Range[], keys: Set<number>): AsyncGenerator<Entry> {
    for (const { from, until } of ranges) {
      for await (const entries of this.readEntries({ from, until, threads: 1 })) {
        yield* entries.filter((entry) => lookupKeysOf(entry).some((key) => keys.has(key)));
      }
    }
  }

  private async foldAll(stored: AsyncIterable<Entry[]> | Entry[][]): Promise<KnownSweep> {
    const pipeline = new Pipeline({ folded: foldedProjection });
    for await (const entries of stored) pipeline.push(entries);
    const { sweep, duplicates } = pipeline.result('folded', this.writer.tip);
    const known = {
      ...{ sweep, duplicates, earlierRuns: new Set(sweep.runs.keys()) },
      ...{
        partialRuns: findPartialRuns(sweep),
        imported: new ImportedResults(sweep, this.matched),
      },
    };
    for (const entry of this.appended) fold(known, entry);
    return known;
  }
}
