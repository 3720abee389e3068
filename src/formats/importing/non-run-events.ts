/**
 * Builds the events for what a source holds besides runs (its plan, facts and charges), skipping
 * what the ledger already has.
 */
import stableStringify from 'fast-json-stable-stringify';
import type { EventType, NewEvent } from '../../../ledgers/events/events.js';
import { defineProjection } from '../../../projections/base/projection.js';
import { foldIntoSweep } from '../../../projections/sweep/fold-sweep.js';
import { hasKnownCost } from '../../../projections/sweep/spend.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';
import type { ImportedCharge, ImportedData } from '../base/importer.js';
import { remainderEvents } from './remainder.js';

type Event = NewEvent<EventType>;

export const storedFacts = defineProjection({
  reads: ['import.kept'],
  init: () => new Set<string>(),
  fold: (stored, { data }) => stored.add(stableStringify(data)),
});

function chargeEvents(sweep: Sweep, { id, reserved, receipt }: ImportedCharge): Event[] {
  const stored = sweep.otherCharges.get(` ${id}`);
  const events: Event[] = [];
  if (reserved && !stored) {
    events.push({ type: 'cost.reserved', run: null, data: { ...reserved, charge: id } });
  }
  const addsReceipt =
    !stored?.receipt || (!hasKnownCost(stored) && hasKnownCost({ ...stored, receipt }));
  if (receipt && addsReceipt) {
    events.push({ type: 'cost.receipt', run: null, data: { ...receipt, charge: id } });
  }
  return events;
}

/** Updates `sweep` and `facts` with each event, so that later sources do not repeat the event. */
export function nonRunEvents(
  sweep: Sweep,
  facts: Set<string>,
  kind: string,
  { plan, kept = [], charges = [], runs }: ImportedData,
): Event[] {
  const events: Event[] = [];
  function add(event: Event): void {
    events.push(event);
    foldIntoSweep(sweep, { ...event, seq: 0 });
  }
  if (plan && sweep.arms.size === 0) add({ type: 'sweep.planned', run: null, data: plan });
  for (const data of kept.map((each) => ({ kind, facts: each }))) {
    const text = stableStringify(data);
    if (!facts.has(text)) add({ type: 'import.kept', run: null, data });
    facts.add(text);
  }
  for (const charge of charges.filter(({ isTotal }) => !isTotal)) {
    chargeEvents(sweep, charge).forEach(add);
  }
  remainderEvents(
    sweep,
    charges.filter(({ isTotal }) => isTotal),
    runs,
  ).forEach(add);
  return events;
}
