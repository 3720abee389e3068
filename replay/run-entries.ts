/** Reads the entries of selected runs, without parsing the output of any other run. */
import { getBlob } from '../ledgers/blobs.js';
import { isType, type Entry, type EventData } from '../ledgers/events/events.js';
import { inlineForm } from '../ledgers/events/output-line.js';
import { readLedger, START, type Position, type ReadOptions } from '../ledgers/reading/reader.js';
import type { Extent } from '../ledgers/reading/scan.js';
import type { Source } from '../ledgers/reading/source.js';
import type { StoredLine } from '../projections/agents/output.js';

interface EntryRange extends Pick<ReadOptions, 'from' | 'until'> {
  /**
   * The `seq` of the run's `run.started`. Earlier entries with the same run id belong to an
   * interrupted import.
   */
  since?: number;
}

/**
 * An index of where each run's entries are, so that reading one run needs no pass over the whole
 * ledger.
 */
export class RunRanges {
  private readonly ranges = new Map<
    string | null,
    EntryRange & { isFromRunner: boolean; last: number }
  >();
  private extents: ReadonlyMap<string | null, Extent> | undefined;

  /** `from` is a position before all of these entries. */
  record(entries: readonly Entry[], from: Position): void {
    for (const entry of entries) {
      const range = this.ranges.get(entry.run);
      if (isType(entry, 'run.started')) {
        this.ranges.set(entry.run, {
          from,
          since: entry.seq,
          isFromRunner: Boolean(entry.data.runner),
          last: entry.seq,
        });
      } else if (range && ['run.finished', 'orphan.reconciled'].includes(entry.type)) {
        range.last = entry.seq;
        // A run that another harness recorded may have output after its end, so its range stays
        // open.
        if (range.isFromRunner) range.until ??= entry.seq;
      }
    }
  }

  /** Gives every open range an end. Call this only when no more of the ledger will be read. */
  close(extents: ReadonlyMap<string | null, Extent>): void {
    this.extents = extents;
    for (const [run, range] of this.ranges) {
      range.until ??= Math.max(range.last, extents.get(run)?.lastOutput ?? 0);
    }
  }

  /** The size of a run's entries. Infinity before `close`, because the size is not known yet. */
  bytesOf(run: string): number {
    return this.extents ? (this.extents.get(run)?.bytes ?? 0) : Infinity;
  }

  rangeOf(run: string, until = Infinity): EntryRange {
    const { from, since, until: end = Infinity } = this.ranges.get(run) ?? {};
    const last = Math.min(until, end);
    return { from, since, until: last < Infinity ? last : undefined };
  }

  /** The ranges that cover these runs, in order, with overlapping ranges merged. */
  spans(runs: readonly string[], until: number): EntryRange[] {
    const spans: { from: Position; until: number }[] = [];
    const ranges = runs
      .map((run) => this.rangeOf(run, until))
      .map((range) => ({ from: range.from ?? START, until: range.until ?? until }))
      .sort((a, b) => a.from.offset - b.from.offset);
    for (const range of ranges) {
      const last = spans.at(-1);
      if (last && range.from.entries <= last.until) last.until = Math.max(last.until, range.until);
      else spans.push(range);
    }
    return spans;
  }
}

export async function* readEntriesOfRuns(
  source: Source,
  runs: Iterable<string>,
  { from, until, since = 0 }: EntryRange = {},
): AsyncGenerator<Entry> {
  const part = { from: source.gzipped ? undefined : from, until, threads: from && 1 };
  for await (const { entries } of readLedger(source, {
    ...part,
    types: ['*'],
    runs: new Set(runs),
  })) {
    yield* entries.filter(({ seq }) => seq >= since);
  }
}

/** The bytes of an output line as the agent wrote them, except for redaction. */
export async function readLineBytes(
  ledgerPath: string,
  line: EventData<'stream.event'>,
): Promise<Buffer> {
  if (line.blob !== undefined) return getBlob(ledgerPath, line.blob);
  return line.base64 === undefined
    ? Buffer.from(line.text ?? '')
    : Buffer.from(line.base64, 'base64');
}

/**
 * Converts an entry to the input of an output reader. Returns null if the entry is not an output
 * line.
 */
export async function readStoredLine(ledgerPath: string, entry: Entry): Promise<StoredLine | null> {
  if (!isType(entry, 'stream.event')) return null;
  const { fd, eol, json, text } = entry.data;
  if (text !== undefined) return { fd, eol, json, text };
  const bytes = await readLineBytes(ledgerPath, entry.data);
  return { fd, eol, json: inlineForm(bytes).json, text: bytes.toString() };
}
