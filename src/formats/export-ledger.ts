import * as z from 'zod/mini';
import { badInput } from '../../ledgers/errors.js';
import { count, name } from '../../ledgers/events/fields.js';
import { formatList } from '../../projections/base/format.js';
import { callback, checkOptions } from '../../replay/check-options.js';
import { logOf } from '../system/log.js';
import { watchOptions } from './base/unused-options.js';
import { EXPORTERS } from './exporters.js';
import { withExportSource, type ExportSourceOptions } from './exporting/open.js';
import { requireWritableTarget, writeExport, type ExportTarget } from './exporting/write.js';
import { copyLedger, type CopySummary } from './ledger-copy/copy-ledger.js';
import { LEDGER_KIND } from './ledger/read.js';

export interface ExportOptions extends ExportSourceOptions {
  /** The format, as for `replay export --to`. */
  to: string;
  /**
   * The file or folder to write. For a format of one file it may instead be a function, which is
   * given the text piece by piece. If it returns a promise, the export waits for that promise.
   */
  out: ExportTarget;
  /** With `to: 'ledger'`, texts to remove from the copy. */
  redact?: readonly string[];
  /**
   * Replaces a file that is not an earlier export, or writes into a folder that is not empty. The
   * only ledger that is ever replaced is an unchanged earlier copy of this one.
   */
  force?: boolean;
}

export interface ExportSummary {
  /** How many files were written. */
  files: number;
  /** Whether the format is a folder of files. */
  isFolder: boolean;
  /** Set for `to: 'ledger'`. */
  copy?: CopySummary;
}

async function exportCopy(ledger: string, options: ExportOptions): Promise<ExportSummary> {
  const { out, scoring, where, redact, until, force } = options;
  if (typeof out !== 'string' || out === '-') {
    throw badInput('a ledger is written as a file, with its blobs beside it', 'Name a new file.');
  }
  if (scoring !== undefined) {
    throw badInput(
      '--scoring does not apply to a ledger, which keeps every scoring',
      'Leave it out.',
    );
  }
  const { warn } = logOf(options);
  const copy = await copyLedger(ledger, out, { where, redact, until, force, warn });
  return { files: 1, isFolder: false, copy };
}

async function exportResults(ledger: string, options: ExportOptions): Promise<ExportSummary> {
  const { to, out } = options;
  const exporter = EXPORTERS.find(({ kind }) => kind === to);
  if (!exporter) {
    throw badInput(
      `cannot export to "${to}"`,
      `The kinds are ${formatList([LEDGER_KIND, ...EXPORTERS.map(({ kind }) => kind)])}.`,
    );
  }
  if (options.redact?.length) {
    throw badInput(
      '--redact applies only to --to ledger',
      `Export a redacted ledger first, and then that copy to ${to}.`,
    );
  }
  if (out === '-') throw badInput('the library does not print', 'Give `out` a path or a function.');
  const force = typeof out === 'string' && options.force === true;
  await requireWritableTarget(exporter, out, force);
  const files = await withExportSource(ledger, exporter, options, (source) =>
    writeExport(exporter, source, out, { force, exporters: EXPORTERS }),
  );
  return { files, isFolder: 'folder' in exporter };
}

/** Writes a ledger's results in another tool's format, or a copy of it, whole or not at all. */
export async function exportLedger(ledger: string, options: ExportOptions): Promise<ExportSummary> {
  checkOptions(
    'exportLedger',
    options,
    {
      to: z.string(),
      out: z.union([name, callback], 'expected a path or a function'),
      scoring: z.string(),
      where: z.array(z.string()),
      redact: z.array(z.string()),
      until: count,
      force: z.boolean(),
      onWarning: callback,
    },
    ['to', 'out'],
  );
  const { watched, unusedFlags } = watchOptions(options, [
    'scoring',
    'where',
    'redact',
    'until',
    'force',
  ]);
  const summary = await (options.to === LEDGER_KIND ? exportCopy : exportResults)(ledger, watched);
  for (const flag of unusedFlags()) {
    logOf(options).warn(`${flag} does not apply to this export, and had no effect`);
  }
  return summary;
}
