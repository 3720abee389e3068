/** Copies another ledger's amendments, so that its results count here as they do there. */
import {
  describeChange,
  isSameChange,
  type Change,
} from '../../../projections/sweep/amendments.js';
import { amendmentEvents } from '../../../projections/sweep/decide-amendment.js';
import { foldIntoSweep } from '../../../projections/sweep/fold-sweep.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';
import type { Event } from './copy.js';
import type { Origins } from './origins.js';

const keyOf = (origin: string | undefined, { action, target }: Change) =>
  JSON.stringify([origin, action, target]);

/**
 * Copies each amendment and each undo once, in order. So a later import brings an undo with it, and
 * does not bring back what was undone here. `storedName` gives a target's name in this ledger.
 */
export function copyAmendments(
  incoming: Origins['amendments'],
  { sweep, origins }: { sweep: Sweep; origins: Origins },
  storedName: (change: Change) => string | undefined,
): { events: Event[]; warnings: string[] } {
  const stored = new Set(
    origins.amendments.flatMap(({ origin, changes }) => changes.map((each) => keyOf(origin, each))),
  );
  const before = sweep.amendments;
  const events: Event[] = [];
  for (const data of incoming) {
    const changes = data.changes
      .flatMap((change) => {
        const target = storedName(change);
        return target === undefined ? [] : { action: change.action, target };
      })
      .filter((change) => !stored.has(keyOf(data.origin, change)));
    if (changes.length === 0) continue;
    origins.amendments.push({ ...data, changes });
    for (const event of amendmentEvents(sweep, { ...data, changes })) {
      foldIntoSweep(sweep, { ...event, seq: 0 });
      events.push(event);
    }
  }
  const made = sweep.amendments.filter((each) => !before.includes(each));
  const undone = before.filter((old) => !sweep.amendments.some((each) => isSameChange(old, each)));
  const warning = (lead: string, changes: Change[]) =>
    changes.length > 0 ? [`${lead}: ${changes.map(describeChange).join('; ')}`] : [];
  return {
    events,
    warnings: [
      ...warning('its amendments now apply to all results in this ledger', made),
      ...warning('it has undone these amendments, which are undone here too', undone),
    ],
  };
}
