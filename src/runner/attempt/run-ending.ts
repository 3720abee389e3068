import type { EventData, EventType, NewEvent } from '../../../ledgers/events/events.js';
import type { JobLedger } from '../context/runner-ledger.js';
import { toRecordable } from '../context/recordable.js';
import type { collectChanges } from './collect-changes.js';

/** All that ends a run, apart from what its workspace shows. */
export interface EndingEvents {
  before: NewEvent<EventType>[];
  finished: EventData<'run.finished'>;
}

/** A run's outcome may depend on whether it changed any file. */
export type RunEndings = Record<'changed' | 'unchanged', EndingEvents>;

export function endingEvents(
  { redact }: JobLedger,
  run: string,
  endings: RunEndings,
  { hasChanges, stored, counts }: Awaited<ReturnType<typeof collectChanges>>,
): NewEvent<EventType>[] {
  const { before, finished } = hasChanges ? endings.changed : endings.unchanged;
  const data = {
    ...finished,
    measures: { ...finished.measures, ...counts },
    evidence: { ...finished.evidence, ...stored },
  };
  return [...before, { type: 'run.finished', run, data: toRecordable(data, run, redact) }];
}
