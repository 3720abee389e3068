import * as z from 'zod/mini';
import { badInput } from '../../ledgers/errors.js';
import { count, name } from '../../ledgers/events/fields.js';
import { formatList } from '../../projections/base/format.js';
import { callback, checkOptions } from '../../replay/check-options.js';
import { EXPORTERS } from './exporters.js';
import { withExportSource, type ExportSourceOptions } from './exporting/open.js';
import { requireWritableTarget, writeExport, type ExportTarget } from './exporting/write.js';

export interface ExportOptions extends ExportSourceOptions {
  /** The format, as for `replay export --to`. */
  to: string;
  /**
   * The file or folder to write. For a format of one file it may instead be a function, which is
   * given the text piece by piece. If it returns a promise, the export waits for that promise.
   */
  out: ExportTarget;
}

export interface ExportSummary {
  /** How many files were written. */
  files: number;
  /** Whether the format is a folder of files. */
  isFolder: boolean;
}

/** Writes a ledger's results in another tool's format, whole or not at all. */
export async function exportLedger(ledger: string, options: ExportOptions): Promise<ExportSummary> {
  checkOptions(
    'exportLedger',
    options,
    {
      to: z.string(),
      out: z.union([name, callback], 'expected a path or a function'),
      scoring: z.string(),
      where: z.array(z.string()),
      until: count,
      onWarning: callback,
    },
    ['to', 'out'],
  );
  const { to, out } = options;
  const exporter = EXPORTERS.find(({ kind }) => kind === to);
  if (!exporter) {
    throw badInput(
      `cannot export to "${to}"`,
      `The kinds are ${formatList(EXPORTERS.map(({ kind }) => kind))}.`,
    );
  }
  if (out === '-') throw badInput('the library does not print', 'Give `out` a path or a function.');
  await requireWritableTarget(exporter, out);
  const files = await withExportSource(ledger, exporter, options, (source) =>
    writeExport(exporter, source, out),
  );
  return { files, isFolder: 'folder' in exporter };
}
