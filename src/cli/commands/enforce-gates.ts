import type { Report } from '../../../projections/report/types.js';
import { unmetGates } from '../../ui/views/gates.js';
import { printNotice } from '../terminal/output.js';

/**
 * Call this before printing the report, so that a reader that closes the pipe early cannot turn a
 * failed gate into exit code 0.
 */
export function enforceGates(report: Report): void {
  const unmet = unmetGates(report);
  unmet.forEach(printNotice);
  if (unmet.length > 0) process.exitCode = 4;
}
