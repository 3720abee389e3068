/** Writes the entries of a copy, and the blobs that they name. */
import { open } from 'node:fs/promises';
import { copyBlob, hasBlob } from '../../../ledgers/blobs.js';
import { blobsOf, IMPORT_EVENTS, PARTIAL_FEATURE } from '../../../ledgers/events/events.js';
import { ChainWriter } from '../../../ledgers/writing/chain-writer.js';
import type { Copy } from '../../../projections/sweep/copies.js';
import { contentOf, type CopiedEntry } from './entries.js';

/**
 * A whole copy ends with its record, so that the entries keep their hashes. A subset or a redacted
 * copy has it at the start, where neither `--until` nor a cut can hide it.
 */
export async function writeCopy(
  entries: AsyncIterable<CopiedEntry>,
  record: Copy,
  { source, draft }: { source: string; draft: string },
): Promise<string> {
  const { subset, redacted } = record;
  const file = await open(draft, 'r+');
  try {
    const chain = new ChainWriter(file);
    let [ts, isImporting] = ['', false];
    // These take the time of the entry before them, so that the same source gives the same bytes.
    const add = (type: string, data: Record<string, unknown>) =>
      chain.add(contentOf({ ts, type, run: null, data }));
    for await (const entry of entries) {
      for (const blob of blobsOf(entry)) {
        if (!(await hasBlob(draft, blob))) await copyBlob(source, draft, blob);
      }
      await chain.add(contentOf(entry), entry);
      ts = entry.ts;
      if (IMPORT_EVENTS.includes(entry.type)) isImporting = entry.type === 'import.started';
      if (chain.entries > 1) continue;
      // The start of a chain would verify, so the file is no ledger until its last line is written.
      await chain.flush();
      await file.write('-', 0);
      if (subset ?? redacted?.runs) await add('ledger.requires', { feature: PARTIAL_FEATURE });
      if (subset ?? redacted) await add('ledger.copied', record);
    }
    if (isImporting) await add('import.abandoned', {});
    if (!subset && !redacted) await add('ledger.copied', record);
    await chain.flush();
    await file.write('{', 0);
    await file.sync();
    return chain.head;
  } finally {
    await file.close();
  }
}
