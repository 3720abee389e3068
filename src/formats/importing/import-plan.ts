/** What each source will add, worked out before anything is written. */
import { setImmediate } from 'node:timers/promises';
import type { EventData, NewEvent } from '../../../ledgers/events/events.js';
import type { Redact } from '../../../ledgers/events/redact.js';
import { encodeEvent, type EncodedEvent, type Writer } from '../../../ledgers/writing/writer.js';
import type { WriteOptions } from '../../record/open-and-fold.js';
import type { ReadOptions } from '../base/importer.js';

export interface ImportOptions extends ReadOptions, WriteOptions {
  /** The kind of file. By default it is detected from the content. */
  from?: string;
  /** The name for a file's only arm. */
  arm?: string;
  /** New names for arms, by their name in the file. */
  renameArm?: Record<string, string>;
  /** Added to every seed, so that further repetitions do not collide with stored ones. */
  seedOffset?: number;
}

export interface ImportSummary {
  path: string;
  kind: string;
  /** Tells the user how the file was interpreted. */
  reading: string | null;
  arms: string[];
  tasks: number;
  /**
   * `added` counts new runs, `updated` counts runs that gained a verdict, cost or tag, and
   * `unchanged` counts runs that were already stored.
   */
  added: number;
  updated: number;
  unchanged: number;
  unscored: number;
  /** Whether the ledger gained anything, which may be spend alone. */
  changed: boolean;
}

export interface ImportPlan {
  /** The source's name in messages. */
  name: string;
  summary: ImportSummary;
  warnings: string[];
  origin: EventData<'import.started'>;
  /** Takes the ledger's path, because it may store blobs beside the ledger. Yielding several events at once is faster. */
  events: (ledger: string) => AsyncIterable<EncodedEvent | EncodedEvent[]>;
}

/**
 * The most that is appended at once. Larger batches live long enough to fill the heap with garbage.
 */
const BATCH_LIMITS = { entries: 500, characters: 1e6 };
/** Encoding goes on while this many batches wait for the disk, which bounds the text in memory. */
const MAX_UNSYNCED_BATCHES = 16;

export async function writeImportPlan(
  writer: Writer,
  { origin, events, summary }: ImportPlan,
  redact: Redact,
): Promise<void> {
  if (!summary.changed) return;
  const encodeMarker = (type: string, data: NewEvent['data']) =>
    encodeEvent({ type, run: null, data }, redact);
  const batch = [encodeMarker('import.started', origin)];
  const unsynced: Promise<void>[] = [];
  let characters = 0;
  for await (const yielded of events(writer.path)) {
    for (const event of Array.isArray(yielded) ? yielded : [yielded]) {
      characters += event.dataJson.length;
      batch.push(event);
    }
    if (batch.length < BATCH_LIMITS.entries && characters < BATCH_LIMITS.characters) continue;
    const { synced } = writer.append(batch.splice(0));
    unsynced.push(synced);
    // A commit advances only while the event loop turns.
    await Promise.race([synced, setImmediate()]);
    if (unsynced.length > MAX_UNSYNCED_BATCHES) await unsynced.shift();
    characters = 0;
  }
  // The `import.finished` entry says that the import is complete, so it must not reach the disk
  // before the other entries.
  await writer.append(batch).synced;
  await writer.append([encodeMarker('import.finished', { runs: summary.added })]).synced;
}
