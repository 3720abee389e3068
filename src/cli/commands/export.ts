import { badInput } from '../../../ledgers/errors.js';
import { formatList, plural } from '../../../projections/base/format.js';
import { EXPORTERS } from '../../formats/exporters.js';
import { withExportSource, type ExportOptions } from '../../formats/exporting/open.js';
import { requireWritableTarget, writeExport } from '../../formats/exporting/write.js';
import { printNotice } from '../terminal/output.js';

export interface ExportFlags extends ExportOptions {
  to: string;
  out: string;
}

export async function exportCommand(
  ledger: string,
  { to, out, ...options }: ExportFlags,
): Promise<void> {
  const exporter = EXPORTERS.find(({ kind }) => kind === to);
  if (!exporter) {
    throw badInput(
      `cannot export to "${to}"`,
      `The kinds are ${formatList(EXPORTERS.map(({ kind }) => kind))}.`,
    );
  }
  await requireWritableTarget(exporter, out);
  const files = await withExportSource(ledger, exporter, options, (exported) =>
    writeExport(exporter, exported, out),
  );
  if (out !== '-')
    printNotice(`Wrote ${'folder' in exporter ? `${plural(files, 'file')} in ` : ''}${out}`);
}
