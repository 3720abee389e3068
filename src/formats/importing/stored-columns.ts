/**
 * Refuses a table whose guessed task, arm or seed column has changed since it was last imported.
 * The guess can depend on the table's values, so it can change as the file grows, and the old rows
 * would then be imported again under new names.
 */
import { basename } from 'node:path';
import type { EventData } from '../../../ledgers/events/events.js';
import { shellQuote } from '../../../ledgers/shell-quote.js';
import { defineProjection } from '../../../projections/base/projection.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import type { ImportedData } from '../base/importer.js';

/**
 * For each file name, the latest `import.started` data, which records the header and the columns
 * that were used.
 */
export const storedColumns = defineProjection({
  reads: ['import.started'],
  init: () => new Map<string, EventData<'import.started'>>(),
  fold: (files, { data }) => files.set(data.name, data),
});

export function requireSameColumns(
  stored: Map<string, EventData<'import.started'>>,
  { file, naming }: ImportedData & { file: InputFile },
): void {
  if (!naming) return;
  const { header = [], columns = {} } = stored.get(basename(file.name)) ?? {};
  for (const [field, before] of Object.entries(columns)) {
    const now = naming.guessed[field];
    if (now === undefined || now === before) continue;
    // Unless both columns were present both times, this is a different table with the same file
    // name.
    if (!header.includes(now) || !naming.header.includes(before)) continue;
    throw problemAt(
      file,
      undefined,
      `its ${field} column was taken to be "${before}" when it was last imported, and now seems to be "${now}"`,
      `If it has grown, import it into a new ledger. If it is another file of that name, add --map ${shellQuote([`${field}=${now}`])}`,
    );
  }
}
