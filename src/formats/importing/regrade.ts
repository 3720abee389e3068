/** Stores the verdicts from another tool's regrading as a separate scoring. */
import type { EventData, EventType, NewEvent } from '../../../ledgers/events/events.js';
import { sha256 } from '../../../ledgers/events/line.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';

export interface Regrade {
  /** The source's id for the regrade. */
  id: string;
  run: string;
  verdict: EventData<'verdict'> | null;
}

/**
 * The events of the new scoring, in which runs that were not regraded keep their verdicts. There
 * are no events if the scoring is already stored.
 */
export function regradeEvents(sweep: Sweep, regrades: readonly Regrade[]) {
  const scoring = `regrade-${sha256(regrades.map(({ id }) => id).join()).slice(0, 8)}`;
  const events: NewEvent<EventType>[] = [];
  if (regrades.length === 0 || sweep.scorings.has(scoring)) return { scoring, events };
  const regradedVerdicts = new Map(regrades.map(({ run, verdict }) => [run, verdict]));
  events.push({ type: 'scoring.started', run: null, data: { scoring, from: sweep.scoring } });
  for (const { id, verdicts } of sweep.runs.values()) {
    const verdict = regradedVerdicts.has(id)
      ? regradedVerdicts.get(id)
      : verdicts.get(sweep.scoring);
    if (verdict) events.push({ type: 'verdict', run: id, data: { ...verdict, scoring } });
  }
  events.push({ type: 'scoring.finished', run: null, data: { scoring } });
  return { scoring, events };
}
