import { messageOf } from '../ledgers/errors.js';
import { isType, type Entry } from '../ledgers/events/events.js';
import { inlineForm } from '../ledgers/events/output-line.js';

function isInBlob(entry: Entry): entry is Entry<'stream.event'> & { data: { blob: string } } {
  return isType(entry, 'stream.event') && entry.data.blob !== undefined;
}

/**
 * Yields the entries in batches, replacing the `blob` of each very long output line with its
 * content. Each such line is a batch by itself, so that only one is in memory at a time. If a blob
 * cannot be read, warns and leaves the entry unchanged.
 */
export async function* withBlobLines(
  ledgerPath: string,
  entries: readonly Entry[],
  warn: (message: string) => void,
): AsyncGenerator<Entry[]> {
  let first = 0;
  for (const entry of entries.filter(isInBlob)) {
    const { blob, ...lineFields } = entry.data;
    const { getBlob } = await import('../ledgers/blobs.js');
    const bytes = await getBlob(ledgerPath, blob).catch((error: unknown) => {
      warn(`entry ${entry.seq}: ${messageOf(error)}`);
    });
    if (!bytes) continue;
    const { jsonText: _, ...form } = inlineForm(bytes);
    const at = entries.indexOf(entry, first);
    yield entries.slice(first, at);
    yield [{ ...entry, data: { ...lineFields, ...form } }];
    first = at + 1;
  }
  yield entries.slice(first);
}
