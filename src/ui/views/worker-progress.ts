/** What a runner says when it sets a fleet worker aside, or restores one. */
import { isType, type Entry } from '../../../ledgers/events/events.js';
import { describeSetAside } from '../../../projections/sweep/set-aside.js';

export function workerProgressLine(entry: Entry): string | null {
  if (isType(entry, 'worker.set-aside')) {
    return `worker ${entry.data.worker} is ${describeSetAside(entry.data)}`;
  }
  if (!isType(entry, 'worker.restored')) return null;
  const { worker, work, shared } = entry.data;
  return `worker ${worker} is back for ${work}${shared ? ', since no other worker does better' : ''}`;
}
