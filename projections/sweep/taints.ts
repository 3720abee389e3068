/** A run is tainted if its tool calls touched something that gives the answer away. */
import {
  isType,
  TAINTS_FEATURE,
  type EventType,
  type NewEvent,
} from '../../ledgers/events/events.js';
import type { Run, Sweep } from './sweep.js';

/** Whether its runner or any rescore found the run tainted. */
export function hasTaints({ end, remeasured }: Run): boolean {
  return Boolean(end?.taints) || [...(remeasured?.values() ?? [])].some((each) => each.end.taints);
}

/** The `ledger.requires` that must come before these events, so that no older version scores them. */
export function requirementsOf(sweep: Sweep, events: readonly NewEvent[]): NewEvent<EventType>[] {
  const isFirst =
    events.some(
      (event) =>
        (isType(event, 'run.finished') && event.data.taints) ||
        (isType(event, 'run.remeasured') && event.data.end.taints),
    ) && ![...sweep.runs.values()].some(hasTaints);
  return isFirst ? [{ type: 'ledger.requires', run: null, data: { feature: TAINTS_FEATURE } }] : [];
}
