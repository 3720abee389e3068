/**
 * Exports a tangle cost ledger: a pending line and a settled line for each charge. Tangle's reader
 * refuses unknown keys.
 */
import { isType, type Entry } from '../../../ledgers/events/events.js';
import { countOf, getOrSet, unique } from '../../../projections/base/collections.js';
import { plural } from '../../../projections/base/format.js';
import { ledgerIdOf } from '../../../projections/rollout/line.js';
import { channelOf, chargePhaseOf } from '../../../projections/sweep/charge-attribution.js';
import { hasKnownCost, tokensOf } from '../../../projections/sweep/spend.js';
import {
  AGENT_CHARGE,
  cellName,
  isOwnCharge,
  type Charge,
  type Run,
} from '../../../projections/sweep/sweep.js';
import { jsonLine } from '../../system/json-lines.js';
import type { Exporter, ExportSource } from '../base/exporter.js';
import {
  COST_KIND,
  EXPORT_TAGS,
  pendingRecord,
  settledRecord,
  type PendingRecord,
  type SettledRecord,
} from './cost-records.js';

interface KeyedCharge {
  /** The run's id and the charge's name, in the form that the sweep uses as a key. */
  key: string;
  charge: Charge;
  run?: Run;
}

interface Call {
  pending: PendingRecord;
  settled: SettledRecord | null;
}

const orUnknown = (text: string | null | undefined) => (text?.trim() ? text : 'unknown');

/** The charges that `--project cost` adds up. */
function chargesToExport({ runs, sweep, scoring, isFiltered }: ExportSource): KeyedCharge[] {
  const runCharges = runs.flatMap((run) => {
    const charges = [...run.charges];
    if (!charges.some(([, charge]) => isOwnCharge(run, charge))) {
      const name = run.charges.has(AGENT_CHARGE) ? 'unbilled' : AGENT_CHARGE;
      charges.unshift([name, { phase: undefined, reservedUsd: null, receipt: null }]);
    }
    return charges.map(([name, charge]) => ({ key: `${run.id} ${name}`, charge, run }));
  });
  const others = isFiltered
    ? []
    : [...sweep.otherCharges].map(([key, charge]) => ({ key, charge }));
  const scorings = [...sweep.scorings];
  const laterScorings =
    scoring === sweep.scoring ? [] : scorings.slice(scorings.indexOf(scoring) + 1);
  return [...runCharges, ...others].filter(
    ({ charge }) => !laterScorings.includes(charge.scoring ?? ''),
  );
}

/**
 * The first entry of each charge, by the charge's key, and the start entry of each run, by the
 * run's id.
 */
function firstEntries(entries: readonly Entry[]): Map<string | null, Entry> {
  const firstByKey = new Map<string | null, Entry>();
  for (const entry of entries) {
    if (isType(entry, 'run.started')) getOrSet(firstByKey, entry.run, () => entry);
    if (!isType(entry, 'cost.reserved') && !isType(entry, 'cost.receipt')) continue;
    const name = entry.data.charge ?? (entry.run === null ? `#${entry.seq}` : AGENT_CHARGE);
    getOrSet(firstByKey, `${entry.run ?? ''} ${name}`, () => entry);
  }
  return firstByKey;
}

/**
 * The call as it was imported from tangle. Null if the charge was not imported, or if a later
 * receipt has replaced the imported one.
 */
function importedCall({ receipt }: Charge, first: Entry | undefined): Call | null {
  const recordIn = (data: object | null = null) => (data && 'tangle' in data ? data.tangle : null);
  const pending = pendingRecord.safeParse(recordIn(first?.data)).data;
  const settled = settledRecord.safeParse(recordIn(receipt)).data;
  if (!settled) return pending && !receipt ? { pending, settled: null } : null;
  const model = pending?.model ?? settled.model;
  return { pending: pendingRecord.parse({ ...settled, status: 'pending', model }), settled };
}

function usageOf({ receipt }: Charge) {
  const { input, output, reasoning, cacheRead, cacheWrite } = tokensOf(receipt?.tokens);
  const toSafeInteger = (count: number | null) =>
    count === null ? undefined : Math.min(Math.round(count), Number.MAX_SAFE_INTEGER);
  return {
    inputTokens: toSafeInteger(input) ?? 0,
    outputTokens: toSafeInteger(output) ?? 0,
    reasoningTokens: toSafeInteger(
      reasoning !== null && reasoning <= (output ?? 0) ? reasoning : null,
    ),
    cachedTokens: toSafeInteger(cacheRead),
    cacheWriteTokens: toSafeInteger(cacheWrite),
    usageUnknown: input === null || output === null || receipt?.complete === false,
  };
}

function amountOf(charge: Charge) {
  if (!hasKnownCost(charge)) return { costUsd: 0, costUnknown: true };
  const costUsd = charge.receipt?.usd ?? 0;
  const isBilled = !['estimated', 'notional'].includes(charge.receipt?.basis ?? '');
  return {
    costUsd,
    costUnknown: false,
    [isBilled ? 'actualCostUsd' : 'estimatedCostUsd']: costUsd,
  };
}

function callFromCharge(
  { key, charge, run }: KeyedCharge,
  ledgerId: string,
  first: Entry | undefined,
): Call {
  const { receipt } = charge;
  const [usage, { total }] = [usageOf(charge), tokensOf(receipt?.tokens)];
  const isAgent = run !== undefined && isOwnCharge(run, charge);
  const pending: PendingRecord = {
    status: 'pending',
    callId: `${ledgerId}/${key.replace(' ', '/')}`,
    channel: channelOf({ run, charge }),
    phase: orUnknown(chargePhaseOf({ run, charge })),
    actor: orUnknown(run ? cellName(run.start) : key.trim()),
    model: orUnknown(isAgent ? (run.end?.model ?? run.start.agent?.model) : null),
    timestamp: Math.max(0, Date.parse(first?.ts ?? '') || 0),
    maximumCostUsd: charge.reservedUsd ?? undefined,
    tags: {
      [EXPORT_TAGS.ledger]: ledgerId,
      ...(run && { run: run.id, task: run.start.task, arm: run.start.arm }),
      ...(run && { seed: String(run.start.seed) }),
      ...(!hasKnownCost(charge) && receipt?.usd && { [EXPORT_TAGS.leastUsd]: String(receipt.usd) }),
      ...(usage.usageUnknown &&
        total !== null &&
        receipt?.complete !== false && { [EXPORT_TAGS.tokens]: String(total) }),
    },
  };
  // In tangle an unsettled call stops all paid work, so a call is left pending only if it may still
  // settle.
  if (!receipt && !run?.end) return { pending, settled: null };
  const status = isAgent ? run.end?.status : undefined;
  const error = status === 'completed' ? undefined : status;
  return {
    pending,
    settled: { ...pending, status: 'settled', ...usage, ...amountOf(charge), error },
  };
}

function keptNumbers({ entries, isFiltered }: ExportSource, name: string): number[] {
  return entries.flatMap((entry) => {
    const isKept = !isFiltered && isType(entry, 'import.kept') && entry.data.kind === COST_KIND;
    const value = isKept ? entry.data.facts[name] : null;
    return typeof value === 'number' ? value : [];
  });
}

export const tangleCost: Exporter = {
  kind: COST_KIND,
  opening: new RegExp(`^\\{"version":1,"record":[^\\n]*"${EXPORT_TAGS.ledger}":`),
  importedOpening: /^\{"version":1,"(record|costCeilingUsd|completedTasks)":/,
  keeps: ['ledger.opened', 'run.started', 'cost.reserved', 'cost.receipt', 'import.kept'],

  *file(ledger) {
    const [charges, firstByKey] = [chargesToExport(ledger), firstEntries(ledger.entries)];
    const ledgerId = ledgerIdOf(ledger.entries[0]);
    const ceilings = unique(keptNumbers(ledger, 'costCeilingUsd'));
    if (ceilings.length === 1 && ledger.runs.length === 0) {
      yield jsonLine({ version: 1, costCeilingUsd: ceilings[0] });
    } else if (ceilings.length > 0) {
      ledger.warn('no imported ceiling covers all of these calls, so none was written');
    }

    const used = new Set<string>();
    for (const each of charges) {
      const first = firstByKey.get(each.key) ?? firstByKey.get(each.run?.id ?? null);
      const { pending, settled } =
        importedCall(each.charge, first) ?? callFromCharge(each, ledgerId, first);
      const callId = used.has(pending.callId) ? each.key.trim() : pending.callId;
      used.add(callId);
      yield jsonLine({ version: 1, record: { ...pending, callId } });
      if (settled) yield jsonLine({ version: 2, record: { ...settled, callId } });
    }
    for (const completedTasks of keptNumbers(ledger, 'completedTasks')) {
      yield jsonLine({ version: 1, completedTasks });
    }
    const lowerBoundCount = countOf(
      charges,
      ({ charge }) => !hasKnownCost(charge) && Boolean(charge.receipt?.usd),
    );
    if (lowerBoundCount > 0) {
      ledger.warn(
        `the cost of ${plural(lowerBoundCount, 'call')} is a lower bound, and is written as unknown, with the tag ${EXPORT_TAGS.leastUsd}`,
      );
    }
  },
};
