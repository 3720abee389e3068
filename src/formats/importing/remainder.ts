/**
 * Records the part of a source's stated total that no run accounts for, and updates that remainder
 * as more runs are imported.
 */
import stableStringify from 'fast-json-stable-stringify';
import type { EventData, NewEvent } from '../../../ledgers/events/events.js';
import { groupBy } from '../../../projections/base/collections.js';
import { round, sumKnown } from '../../../projections/statistics/summary.js';
import { tokensOf } from '../../../projections/sweep/spend.js';
import { AGENT_CHARGE, type Sweep } from '../../../projections/sweep/sweep.js';
import type { ImportedCharge, ImportedRun } from '../base/importer.js';

type Receipt = EventData<'cost.receipt'> | null | undefined;
const TOKEN_KINDS = ['input', 'cacheRead', 'cacheWrite', 'output', 'reasoning'] as const;

export function remainderEvents(
  sweep: Sweep,
  totals: readonly ImportedCharge[],
  incoming: readonly ImportedRun[],
) {
  return [...groupBy(totals, ({ id }) => id)].flatMap(([id, stated]) =>
    remainderOf(
      sweep,
      id,
      stated.map(({ receipt }) => receipt),
      incoming,
    ),
  );
}

function remainderOf(
  sweep: Sweep,
  id: string,
  stated: readonly Receipt[],
  incoming: readonly ImportedRun[],
): NewEvent<'cost.receipt'>[] {
  const before = new Map<string, Receipt>();
  for (const { start, charges } of sweep.runs.values()) {
    const name = start.source?.id;
    if (name?.startsWith(id)) before.set(name, charges.get(AGENT_CHARGE)?.receipt);
  }
  const after = new Map(before);
  for (const { id: name, receipt } of incoming) {
    if (name?.startsWith(id)) after.set(name, { ...before.get(name), ...receipt });
  }
  const stored = sweep.otherCharges.get(` ${id}`)?.receipt;

  function unaccounted(amountOf: (receipt: Receipt) => number | null | undefined): number | null {
    const booked = typeof amountOf(stored) === 'number' ? [stored, ...before.values()] : [];
    // A total only grows, so the largest one is the most recent.
    const totals = [...stated.map(amountOf), sumKnown(booked.map(amountOf))].filter(
      (each) => typeof each === 'number',
    );
    if (totals.length === 0) return null;
    const total = Math.max(...totals);
    const inRuns = sumKnown([...after.values()].map(amountOf)) ?? 0;
    // Sums are rounded to 12 digits, so a tiny remainder is rounding error and not spend.
    return total - inRuns < total * 1e-9 ? 0 : round(total - inRuns);
  }

  const usd = unaccounted((receipt) => receipt?.usd);
  const tokens = Object.fromEntries(
    TOKEN_KINDS.map((part) => [part, unaccounted((receipt) => receipt?.tokens?.[part])]),
  );
  const data = { charge: id, usd, tokens, basis: 'stated as a total' };
  const hasChanged = stored
    ? stableStringify(stored) !== stableStringify(data)
    : Boolean(usd) || Boolean(tokensOf(tokens).total);
  return hasChanged ? [{ type: 'cost.receipt', run: null, data }] : [];
}
