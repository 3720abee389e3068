/**
 * Imports a tangle cost ledger. Each paid call becomes a charge, which keeps the original record
 * under `tangle`.
 */
import * as z from 'zod/mini';
import { isObject } from '../../../ledgers/events/events.js';
import { count } from '../../../ledgers/events/fields.js';
import { countOf, getOrSet } from '../../../projections/base/collections.js';
import { plural } from '../../../projections/base/format.js';
import { round, sum } from '../../../projections/statistics/summary.js';
import { problemAt, type InputFile } from '../../system/input/input-file.js';
import { validateJson } from '../../system/input/json.js';
import type { ImportedCharge, Importer } from '../base/importer.js';
import {
  amount,
  COST_KIND,
  EXPORT_TAGS,
  pendingRecord,
  settledRecord,
  type PendingRecord,
  type SettledRecord,
} from './cost-records.js';
import { anyLeadingLineFits, parseLines, type ParsedLine } from '../base/lines.js';

const CRASH_ORPHAN_ERROR = 'process-crash-orphan';
const CELL_ACTOR = /^[^:]+:[0-9a-f]{10}:.+#r\d+$/;

const lineSchema = z.object({
  version: z.literal([1, 2]),
  record: z.optional(z.object({ status: z.enum(['pending', 'settled']) })),
  costCeilingUsd: z.optional(amount),
  completedTasks: z.optional(count),
});
type CostLine = ParsedLine<z.infer<typeof lineSchema>>;

interface Call {
  line: number;
  first: PendingRecord | SettledRecord;
  settled?: SettledRecord;
}

function findContradiction(record: SettledRecord): string | null {
  const { costUsd, costUnknown, actualCostUsd, estimatedCostUsd, pricing } = record;
  const bases = [actualCostUsd, estimatedCostUsd, pricing, costUnknown || undefined];
  if (countOf(bases, (basis) => basis !== undefined) > 1) {
    return 'it has more than one of actualCostUsd, estimatedCostUsd, pricing and costUnknown';
  }
  const stated = costUnknown ? 0 : (actualCostUsd ?? estimatedCostUsd ?? costUsd);
  if (stated !== costUsd) return `costUsd is ${costUsd}, but its basis gives ${stated}`;
  return (record.reasoningTokens ?? 0) > record.outputTokens
    ? 'reasoningTokens is a part of outputTokens, but is larger'
    : null;
}

function pricedUsd({ pricing, usageUnknown, ...tokens }: SettledRecord): number | null {
  if (!pricing || usageUnknown) return null;
  const input = pricing.inputUsdPerThousand;
  return sum([
    (tokens.inputTokens / 1000) * input,
    ((tokens.cachedTokens ?? 0) / 1000) * (pricing.cachedInputUsdPerThousand ?? input),
    ((tokens.cacheWriteTokens ?? 0) / 1000) * (pricing.cacheWriteUsdPerThousand ?? input),
    (tokens.outputTokens / 1000) * pricing.outputUsdPerThousand,
  ]);
}

/**
 * Corrects a record whose cost basis (billed, estimated, priced or unknown) does not match its
 * cost.
 */
function withCorrectedBasis(record: SettledRecord, warn: (message: string) => void): SettledRecord {
  const { costUsd, costUnknown, actualCostUsd, estimatedCostUsd, pricing: _, ...rest } = record;
  // Tangle's loop records a call that a crash cut off as free, although its cost is unknown.
  if (record.error === CRASH_ORPHAN_ERROR && costUsd === 0) {
    return { ...rest, costUsd, costUnknown: true, usageUnknown: true };
  }
  if (costUnknown || (actualCostUsd ?? estimatedCostUsd) !== undefined) return record;
  const priced = pricedUsd(record);
  const tolerance = 8 * Number.EPSILON * Math.max(1, costUsd);
  if (priced !== null && Math.abs(priced - costUsd) <= tolerance) return record;
  if (priced !== null && round(priced) !== round(costUsd)) {
    warn(`it states $${round(costUsd)}, but its prices give $${round(priced)}`);
  }
  return { ...rest, costUsd, costUnknown, estimatedCostUsd: costUsd };
}

function callsIn(file: InputFile, lines: readonly CostLine[], warnings: string[]): Call[] {
  const calls = new Map<string, Call>();
  for (const { line, value } of lines) {
    if (!value.record) {
      if ((value.costCeilingUsd ?? value.completedTasks) !== undefined) continue;
      throw problemAt(file, line, 'it has no record, costCeilingUsd or completedTasks');
    }
    const schema = value.record.status === 'pending' ? pendingRecord : settledRecord;
    const record = schema.parse(validateJson(file, schema, value.record, { line, at: 'record' }));
    const call = getOrSet(calls, record.callId, (): Call => ({ line, first: record }));
    if (call.settled || (record.status === 'pending' && call.first !== record)) {
      const problem = `call ${record.callId} was already used on line ${call.line}`;
      throw problemAt(file, line, problem, 'Remove the line, or give it a callId of its own.');
    }
    if (record.status === 'pending') continue;
    const problem = findContradiction(record);
    if (problem) throw problemAt(file, line, problem, 'Correct the line.');
    call.settled = withCorrectedBasis(record, (message) =>
      warnings.push(`line ${line}: ${message}`),
    );
  }
  return [...calls.values()];
}

function receiptOf(record: SettledRecord) {
  const numberFromTag = (tag: string) => {
    const value = record.tags?.[EXPORT_TAGS.ledger] ? Number(record.tags[tag]) : NaN;
    return Number.isFinite(value) && value >= 0 ? value : null;
  };
  const parts = {
    input: record.inputTokens,
    output: record.outputTokens,
    reasoning: record.reasoningTokens,
    cacheRead: record.cachedTokens,
    cacheWrite: record.cacheWriteTokens,
  };
  const { phase, costUnknown, usageUnknown } = record;
  const usd = costUnknown ? numberFromTag(EXPORT_TAGS.leastUsd) : record.costUsd;
  const basis = record.actualCostUsd === undefined ? 'estimated' : 'reported';
  return {
    phase,
    usd,
    tokens: usageUnknown ? { total: numberFromTag(EXPORT_TAGS.tokens) } : parts,
    ...(costUnknown ? usd !== null && { complete: false } : { basis }),
    tangle: record,
  };
}

function chargeOf({ first, settled }: Call): ImportedCharge {
  const { callId, timestamp, phase, maximumCostUsd } = first;
  const reserved = { phase, usd: maximumCostUsd, tangle: first };
  return {
    // A caller may choose its own call ids, so another file can hold the same id. The timestamp
    // tells them apart.
    id: `${callId}@${timestamp}`,
    reserved: first.status === 'pending' || maximumCostUsd !== undefined ? reserved : null,
    receipt: settled ? receiptOf(settled) : null,
  };
}

/**
 * The cost ceilings and `completedTasks` increments. Each increment carries its index and the
 * file's first call, so that equal increments are not deduplicated.
 */
function factsToKeep(lines: readonly CostLine[], firstCall: string | null) {
  const values = lines.map(({ value }) => value);
  return [
    ...values.flatMap(({ costCeilingUsd }) =>
      costCeilingUsd === undefined ? [] : { costCeilingUsd },
    ),
    ...values
      .flatMap(({ completedTasks }) => completedTasks ?? [])
      .map((completedTasks, index) => ({ completedTasks, index, firstCall })),
  ];
}

function callWarnings(calls: readonly Call[]): string[] {
  const pending = countOf(calls, ({ settled }) => !settled);
  const orphans = countOf(
    calls,
    ({ settled }) => settled?.error === CRASH_ORPHAN_ERROR && settled.costUnknown,
  );
  const runCalls = countOf(
    calls,
    ({ first: { actor, tags } }) =>
      CELL_ACTOR.test(actor) || (tags?.[EXPORT_TAGS.ledger] !== undefined && 'run' in tags),
  );
  return [
    pending > 0 && `the cost of ${plural(pending, 'pending call')} is unknown`,
    orphans > 0 && `the cost of ${plural(orphans, 'crash orphan')} is unknown, and not $0`,
    runCalls > 0 &&
      `${plural(runCalls, 'call')} paid for runs; keep it in another ledger than those runs, or the total of --project cost counts them twice`,
  ].filter((warning) => warning !== false);
}

export const tangleCost: Importer = {
  kind: COST_KIND,
  acceptedOptions: [],

  detect: (file) =>
    anyLeadingLineFits(
      file,
      (line) =>
        'version' in line &&
        ((isObject(line.record) && 'callId' in line.record) ||
          'costCeilingUsd' in line ||
          (Object.keys(line).length === 2 && 'completedTasks' in line)),
    ),

  read(file) {
    const warnings: string[] = [];
    const lines = parseLines(file, lineSchema, warnings);
    const calls = callsIn(file, lines, warnings);
    const charges = calls.map(chargeOf);
    const usd = round(sum(charges.map(({ receipt }) => receipt?.usd ?? 0)));
    const unknown = countOf(calls, ({ settled }) => !settled || settled.costUnknown);
    const total = unknown === 0 ? `$${usd}` : usd > 0 ? `at least $${usd}` : 'an unknown amount';
    return {
      runs: [],
      charges,
      kept: factsToKeep(lines, calls[0]?.first.callId ?? null),
      reading: `${plural(calls.length, 'paid call')} for ${total}; see --project cost`,
      warnings: [...warnings, ...callWarnings(calls)],
    };
  },
};
