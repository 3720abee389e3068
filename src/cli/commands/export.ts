import { plural } from '../../../projections/base/format.js';
import { exportLedger, type ExportOptions } from '../../formats/export-ledger.js';
import { print, printNotice, warn } from '../terminal/output.js';

export interface ExportFlags extends ExportOptions {
  out: string;
}

export async function exportCommand(ledger: string, { out, ...flags }: ExportFlags): Promise<void> {
  const { files, isFolder, copy } = await exportLedger(ledger, {
    ...flags,
    out: out === '-' || out === '/dev/stdout' ? print : out,
    onWarning: warn,
  });
  if (out !== '-') printNotice(`Wrote ${isFolder ? `${plural(files, 'file')} in ` : ''}${out}`);
  if (copy) {
    printNotice(`Its head is ${copy.head}, and it records the source's head ${copy.sourceHead}`);
  }
}
