/** Identifiers for runs, tasks and arms that stay the same in every ledger they are copied into. */
import type { Entry, EventData } from '../../../ledgers/events/events.js';
import { defineProjection } from '../../../projections/base/projection.js';
import { digestOf } from '../../config/local-files.js';

export interface Origins {
  /** Each run's origin, by run id. */
  runs: Map<string, string>;
  /** The digest of each task and of each arm, by name. */
  tasks: Map<string, string>;
  arms: Map<string, string>;
  /** Every amendment and undo in order, each with its origin. */
  amendments: EventData<'sweep.amended'>[];
}

/**
 * An origin is stable because a copy of a ledger has the same entry hashes, and a file imported
 * twice has the same digest.
 */
function originOf({
  hash,
  data: { source, task, arm, seed, attempt },
}: Entry<'run.started'>): string {
  return source
    ? (source.id ?? `file:${digestOf([source.sha256, task, arm, seed, attempt])}`)
    : `entry:${hash}`;
}

export const origins = defineProjection({
  reads: ['sweep.planned', 'run.started', 'sweep.amended'],
  init: (): Origins => ({ runs: new Map(), tasks: new Map(), arms: new Map(), amendments: [] }),
  fold(known, entry) {
    if (entry.type === 'sweep.amended') {
      known.amendments.push({ origin: entry.hash, ...entry.data });
      return known;
    }
    if (entry.type === 'sweep.planned') {
      for (const { id, identity } of entry.data.tasks) {
        if (identity) known.tasks.set(id, `plan:${digestOf(identity)}`);
      }
      for (const { name, identity } of entry.data.arms) {
        if (identity) known.arms.set(name, digestOf(identity));
      }
      return known;
    }
    const { task, arm, source } = entry.data;
    if (entry.run !== null && !known.runs.has(entry.run)) {
      known.runs.set(entry.run, originOf(entry));
    }
    if (source?.content && !known.tasks.has(task)) known.tasks.set(task, source.content);
    if (source?.armDigest && !known.arms.has(arm)) known.arms.set(arm, source.armDigest);
    return known;
  },
});
