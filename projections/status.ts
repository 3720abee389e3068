/** The state of the work in a ledger, with the verdict of a finished certification, and its title. */
import { formatList } from './base/format.js';
import { certificationsOf } from './evolve/certification.js';
import { statusesOf, type Observed, type Status } from './sweep/sweep-status.js';
import type { Sweep } from './sweep/sweep.js';

const MAX_NAMES = 2;

/** `sweep` has its amendments applied. */
export function ledgerStatus(
  sweep: Sweep,
  scoring: string,
  observed: Observed,
): [Status, ...Status[]] {
  const [newest, ...earlier] = statusesOf(sweep, scoring, observed);
  if (newest.trial === null || newest.state !== 'finished') return [newest, ...earlier];
  const { certified } = certificationsOf(sweep, scoring)[newest.trial - 1] ?? {};
  return [{ ...newest, state: certified ? 'certified' : 'not-certified' }, ...earlier];
}

/** The sweep's name. Results that were imported or appended may have none, and are described. */
export function titleOf({ plan, arms, activity: { imports } }: Sweep): string | null {
  if (plan.name) return plan.name;
  // A file that gave its name to an arm would only repeat it.
  const files = [...imports].filter(
    (file) => !arms.has(file) && !arms.has(file.replace(/\.\w+$/, '')),
  );
  const list = (names: string[]) => (names.length > 0 ? formatList(names, MAX_NAMES) : '');
  const source = list(files);
  const compared = arms.size === 2 ? [...arms].join(' vs ') : list([...arms]);
  return compared && source ? `${compared}, from ${source}` : compared || source || null;
}
