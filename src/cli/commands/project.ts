import type { Report } from '../../../projections/report/types.js';
import { replayUnchecked } from '../../../replay/replay.js';
import { print, warn } from '../terminal/output.js';
import { enforceGates } from './enforce-gates.js';
import { replayNow } from './replay-now.js';
import { chooseView, printView, render, type ProjectFlags } from './show-view.js';

export async function projectCommand(ledger: string, flags: ProjectFlags): Promise<void> {
  const { view, projection, format } = await chooseView(flags);
  if (view.document && (format === 'text' || format === 'markdown')) {
    const { result, lead } = await replayNow(ledger, view, projection, flags);
    if (flags.gate) enforceGates(result as Report);
    return print(await render(view, result, format, { ledger, lead }));
  }

  let hasPrintedRows = false as boolean;
  const printRow = async (row: unknown) => {
    hasPrintedRows = true;
    const { jsonLine } = await import('../../system/json-lines.js');
    await print(jsonLine(row));
  };
  // A CSV header depends on all the rows, so rows are buffered for CSV and streamed otherwise.
  const csvRows: unknown[] = [];
  const onRow = format === 'csv' ? (row: unknown) => csvRows.push(row) : printRow;

  const { result } = await replayUnchecked(
    ledger,
    { result: projection },
    { until: flags.until, onWarning: warn, onRow: ({ row }) => onRow(row) },
  );
  if (flags.gate) enforceGates(result as Report);
  // For a projection that emits rows, only the rows are printed, so that every line has the same
  // shape.
  if (csvRows.length > 0) await printView(view, csvRows, format);
  else if (!hasPrintedRows && !view.emits) await printView(view, result, format, ledger);
}
