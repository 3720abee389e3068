/** Stores the verdicts from another tool's regrading as a separate scoring. */
import type { EventData, EventType, NewEvent } from '../../../ledgers/events/events.js';
import { sha256 } from '../../../ledgers/events/line.js';
import { round } from '../../../projections/statistics/summary.js';
import { scoreOf, type Run, type Sweep } from '../../../projections/sweep/sweep.js';
import type { ImportedRun } from '../base/importer.js';

export interface Regrade {
  /** The source's id for the regrade. */
  id: string;
  run: string;
  verdict: EventData<'verdict'> | null;
  /** Set if the source's result is unchanged, and is only read differently now. */
  isRereading?: boolean;
}

/**
 * Whether the stored verdict is the same result as `incoming`, but was read as a pass or a fail, or
 * without its trials. A verdict from a rescore is never replaced.
 */
export function wasMisread(run: Run, scoring: string, incoming: ImportedRun): boolean {
  const [stored, now] = [run.verdicts.get(scoring), incoming.verdict];
  if (!stored || !now || !run.start.source || stored.graders || stored.scoreOnly) return false;
  const [first = stored] = run.verdicts.values();
  if (scoreOf(first) !== scoreOf(stored)) return false;
  if (round(scoreOf(stored)) === round(scoreOf(now))) {
    return now.scoreOnly === true && now.pass === stored.pass;
  }
  if (incoming.uncountedScore === undefined) return false;
  const { sha256: digest, line } = run.start.source;
  return digest === incoming.start.source?.sha256
    ? line === incoming.line
    : incoming.uncountedScore === scoreOf(stored);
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
