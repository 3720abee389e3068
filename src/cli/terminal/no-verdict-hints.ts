import { countOf } from '../../../projections/base/collections.js';
import { plural } from '../../../projections/base/format.js';
import { printNotice } from './output.js';

/** Says what to do about runs without a verdict. `retryable` has one item for each such run. */
export function printNoVerdictHints(retryable: readonly boolean[], retryHint: string): void {
  const stuck = countOf(retryable, (each) => !each);
  if (stuck < retryable.length) printNotice(retryHint);
  if (stuck === 0) return;
  printNotice(
    `Grading again cannot give ${plural(stuck, 'run')} a verdict. Read a run with \`replay show\`, and give it one with: replay amend LEDGER --pass|--fail TASK/ARM/SEED --reason TEXT`,
  );
}
