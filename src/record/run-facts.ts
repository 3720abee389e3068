/** The values that are compared when a run is imported or appended again. */
import type { EventType, NewEvent } from '../../ledgers/events/events.js';
import { round } from '../../projections/statistics/summary.js';
import { tokensOf } from '../../projections/sweep/spend.js';
import { AGENT_CHARGE, scoreOf, type Run, type Sweep } from '../../projections/sweep/sweep.js';
import { tagEvents, verdictEvent, type RunRecord } from './result.js';

export type RunFacts = ReturnType<typeof runFactsOf>;

export function runFactsOf({
  end,
  verdict,
  receipt,
}: Pick<RunRecord, 'verdict' | 'receipt'> & Pick<Run, 'end'>) {
  return {
    status: end?.status ?? null,
    pass: verdict?.pass ?? null,
    score: verdict && scoreOf(verdict),
    usd: receipt?.usd ?? null,
    tokens: tokensOf(receipt?.tokens).total,
    wallSeconds: end?.wallSeconds ?? null,
  };
}

/**
 * Describes the first value that is known on both sides and differs. A value that only one side
 * knows is not a contradiction.
 */
export function findContradiction(stored: RunFacts, incoming: RunFacts): string | null {
  const comparable = (value: RunFacts[keyof RunFacts]) =>
    typeof value === 'number' ? round(value) : value;
  for (const name of Object.keys(stored) as (keyof RunFacts)[]) {
    const [before, now] = [comparable(stored[name]), comparable(incoming[name])];
    if (before !== null && now !== null && before !== now) {
      return `${name} ${String(now)} against ${String(before)}`;
    }
  }
  return null;
}

export function storedFactsOf({ scoring }: Sweep, run: Run): RunFacts {
  // A run with a source id is compared by its first verdict, which came from the source, even if it
  // was rescored since.
  const [first] = run.start.source?.id === undefined ? [] : run.verdicts.values();
  return runFactsOf({
    end: run.end,
    verdict: first ?? run.verdicts.get(scoring) ?? null,
    receipt: run.charges.get(AGENT_CHARGE)?.receipt ?? null,
  });
}

/** The events that add the verdict, cost or tags that a stored run lacks. */
export function missingDetails(sweep: Sweep, run: Run, incoming: RunRecord): NewEvent<EventType>[] {
  const [stored, now] = [storedFactsOf(sweep, run), runFactsOf(incoming)];
  const gains = (name: keyof RunFacts) => stored[name] === null && now[name] !== null;
  const events = tagEvents(sweep, incoming);
  if (incoming.verdict && gains('pass')) events.push(verdictEvent(sweep, run.id, incoming.verdict));
  if (gains('usd') || gains('tokens')) {
    const data = { ...run.charges.get(AGENT_CHARGE)?.receipt, ...incoming.receipt };
    events.push({ type: 'cost.receipt', run: run.id, data });
  }
  return events;
}
