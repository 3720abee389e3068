/** A run is tainted if its tool calls touched something that gives the answer away. */
import {
  isType,
  TAINTS_FEATURE,
  type EventType,
  type NewEvent,
} from '../../ledgers/events/events.js';
import type { Sweep } from './sweep.js';

/** The `ledger.requires` that must come before these events, so that no older version scores them. */
export function requirementsOf(sweep: Sweep, events: readonly NewEvent[]): NewEvent<EventType>[] {
  const isFirst =
    events.some((event) => isType(event, 'run.finished') && event.data.taints) &&
    ![...sweep.runs.values()].some(({ end }) => end?.taints);
  return isFirst ? [{ type: 'ledger.requires', run: null, data: { feature: TAINTS_FEATURE } }] : [];
}
