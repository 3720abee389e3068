import type { Entry, EventData } from '../../../ledgers/events/events.js';
import type { Run } from '../../../projections/sweep/sweep.js';
import type { IndexedLedger } from '../../../replay/read-runs.js';

/**
 * A verified ledger to export. `sweep` has the verdicts of `scoring`, and `readRunEntries` reads the
 * output of its runs.
 */
export interface ExportSource extends IndexedLedger {
  head: string;
  scoring: string;
  /** The runs of the selected tasks, in starting order, including retries and preflights. */
  runs: Run[];
  /**
   * `isSelected` says whether `--where` selects a task, and `isFiltered` whether `--where` was
   * given.
   */
  isSelected: (task: string) => boolean;
  isFiltered: boolean;
  /** The entries whose types the exporter lists in `keeps`. */
  entries: Entry[];
  /** The files that were imported into the ledger. */
  imports: EventData<'import.started'>[];
  /** Warns the user about data that the format cannot hold. */
  warn: (message: string) => void;
}

export interface ExportedFile {
  /** A file name without a folder. `safeFileName` makes one from any text. */
  name: string;
  /** The content is written completely before the exporter is asked for the next file. */
  content: string | AsyncIterable<Uint8Array>;
}

type Chunks<Chunk> = Iterable<Chunk> | AsyncIterable<Chunk>;

/** An exporter must be deterministic: the same entries give the same bytes. */
export type Exporter = {
  /** The exporter's name for `--to`. */
  kind: string;
  /** The types of entry that the exporter needs in `ExportSource.entries`. */
  keeps?: readonly string[];
  /** Reduces a kept entry to the part that the exporter needs, to save memory. */
  slim?: (entry: Entry) => Entry;
} & (
  | {
      /** Matches the start of a file that replay wrote. A later export may replace such a file. */
      opening: RegExp;
      /** Matches the start of an export of imported records, which looks like the tool's own file. */
      importedOpening?: RegExp;
      file(ledger: ExportSource): Chunks<string>;
    }
  | { folder(ledger: ExportSource): Chunks<ExportedFile> }
);
