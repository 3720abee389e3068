/** Identifiers for runs, tasks and arms that stay the same in every ledger they are copied into. */
import type { Entry, EventData } from '../../../ledgers/events/events.js';
import { FORMER_HASH_KEY_LENGTH } from '../../../ledgers/events/repair-fields.js';
import { defineProjection } from '../../../projections/base/projection.js';
import { isWithheld } from '../../../projections/sweep/copies.js';
import { digestOf } from '../../config/local-files.js';

export interface Origins {
  /** Each run's origin, by run id. */
  runs: Map<string, string>;
  /** The digest of each task and of each arm, by name. */
  tasks: Map<string, string>;
  arms: Map<string, string>;
  /** Every amendment and undo in order, each with its origin. */
  amendments: EventData<'sweep.amended'>[];
  /** What every salvage so far has recorded under this name. */
  formerHashes: Map<string, string>;
}

/**
 * An origin is stable because a copy of a ledger has the same entry hashes, and a file imported
 * twice has the same digest.
 */
function originOf({
  hash,
  data: { source, task, arm, seed, attempt, origin },
}: Entry<'run.started'>): string {
  if (origin !== undefined) return origin;
  return source
    ? (source.id ?? `file:${digestOf([source.sha256, task, arm, seed, attempt])}`)
    : `entry:${hash}`;
}

/** A salvage gives entries new hashes. Their origins stay what they were before the first salvage. */
function restoreFormerHashes(known: Origins, more: Record<string, string>): void {
  for (const [key, hash] of Object.entries(more)) known.formerHashes.set(key, hash);
  function firstHash(hash: string): string {
    // A ledger may be untrusted, so its hashes may lead in a circle.
    const seen = new Set<string>();
    let current = hash;
    while (!seen.has(current)) {
      seen.add(current);
      current = known.formerHashes.get(current.slice(0, FORMER_HASH_KEY_LENGTH)) ?? current;
    }
    return current;
  }
  for (const [run, origin] of known.runs) {
    known.runs.set(run, origin.replace(/(?<=^entry:).*/, firstHash));
  }
  for (const amendment of known.amendments) amendment.origin &&= firstHash(amendment.origin);
}

/** A redacted copy withholds some digests, and so cannot say whether a task or an arm is another. */
function isWhole(identity: Record<string, string> | undefined): boolean {
  return identity !== undefined && !Object.values(identity).some(isWithheld);
}

export const origins = defineProjection({
  reads: ['sweep.planned', 'run.started', 'sweep.amended', 'ledger.repaired'],
  init: (): Origins => ({
    runs: new Map(),
    tasks: new Map(),
    arms: new Map(),
    amendments: [],
    formerHashes: new Map(),
  }),
  fold(known, entry) {
    if (entry.type === 'ledger.repaired') {
      restoreFormerHashes(known, entry.data.formerHashes ?? {});
      return known;
    }
    if (entry.type === 'sweep.amended') {
      known.amendments.push({ origin: entry.hash, ...entry.data });
      return known;
    }
    if (entry.type === 'sweep.planned') {
      for (const { id, identity } of entry.data.tasks) {
        if (isWhole(identity)) known.tasks.set(id, `plan:${digestOf(identity)}`);
      }
      for (const { name, identity } of entry.data.arms) {
        if (isWhole(identity)) known.arms.set(name, digestOf(identity));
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
