/** The flags that hints suggest, written so that they can be pasted into a shell. */
import { shellQuote } from '../../../ledgers/shell-quote.js';
import type { Column } from './grid.js';
import type { Field } from './names.js';

const namesOf = (columns: readonly Column[]) => columns.map(({ name }) => name);

/** Without a column, the flag leaves the field unread. With several, it joins them. */
export function mapFlag(field: Field, ...columns: Column[]): string {
  return shellQuote(['--map', `${field}=${namesOf(columns).join('+')}`]);
}

export function armColumnsFlag(columns: readonly Column[]): string {
  return shellQuote(['--arm-columns', namesOf(columns).join(',')]);
}

/**
 * For a warning, which is read after the runs are stored. A second reading of the file in the same
 * ledger would contradict those runs, or count them twice.
 */
export function importAfresh(flag: string): string {
  return `import it into a new ledger with ${flag}`;
}
