/** Finds the model calls in a codex session file, where each call adds to a running total. */
import { contextTokens, isUnreported, type Usage } from '../../../projections/agents/agent.js';
import { usageOf } from '../../../projections/agents/codex-usage.js';
import { fields } from '../../../projections/agents/fields.js';
import { countOf } from '../../../projections/base/collections.js';
import { usageFields } from '../base/usage.js';
import type { Item } from './turns.js';

export interface CountedCall {
  /** The same for a call and for its copy in a fork. */
  key: string;
  tokens: Usage;
  responseId?: unknown;
  /** The index of the item that counts the call. */
  index: number;
}

const keyOf = (usage: Usage) => `${contextTokens(usage)} ${usage.cacheRead} ${usage.output}`;

/** Null if the total has not grown in every part, which means that it started again. */
function growth(before: Usage, total: Usage): Usage | null {
  const minus = (part: keyof Usage) => (total[part] ?? 0) - (before[part] ?? 0);
  const added = {
    input: minus('input'),
    cacheRead: minus('cacheRead'),
    cacheWrite: minus('cacheWrite'),
    output: minus('output'),
    reasoning: total.reasoning === null ? null : minus('reasoning'),
  };
  return Object.values(added).some((part) => (part ?? 0) < 0) ? null : added;
}

/** `isContinued` says that the first total may include the calls of another thread. */
function callsInTotals(items: readonly Item[], isContinued: boolean): CountedCall[] {
  const calls: CountedCall[] = [];
  let before: Usage | null = null;
  for (const [index, { type, payload }] of items.entries()) {
    const { total_token_usage, last_token_usage } = fields(payload.info);
    if (type !== 'token_count' || !total_token_usage) continue;
    const total = usageOf(usageFields(total_token_usage));
    const last = last_token_usage ? usageOf(usageFields(last_token_usage)) : null;
    // codex repeats the total when only the rate limits have changed.
    if (before && keyOf(before) === keyOf(total)) continue;
    const isRestart = last !== null && keyOf(last) === keyOf(total);
    const added = before && !isRestart ? growth(before, total) : null;
    const tokens = added ?? (before || isContinued ? (last ?? total) : total);
    if (!isUnreported(tokens)) {
      calls.push({ key: `${keyOf(total)} ${keyOf(tokens)}`, tokens, index });
    }
    before = total;
  }
  return calls;
}

/** Newer versions also write a record of each call, and may leave the running total out. */
const isRecord = ({ type, payload }: Item) => type === 'token_usage_record' && !!payload.usage;

function callsInRecords(items: readonly Item[]): CountedCall[] {
  const calls = items.flatMap((item, index) => {
    if (!isRecord(item)) return [];
    const { payload } = item;
    const key = JSON.stringify(payload.response_id ?? index);
    return {
      key,
      tokens: usageOf(usageFields(payload.usage)),
      responseId: payload.response_id,
      index,
    };
  });
  return [...new Map(calls.map((call) => [call.key, call])).values()];
}

export function countedCalls(items: readonly Item[], isContinued: boolean): CountedCall[] {
  const [calls, records] = [callsInTotals(items, isContinued), callsInRecords(items)];
  if (calls.length === 0) return records;
  // The running total leaves out a compaction that the server made.
  const compactions = new Set(items.flatMap(({ payload }) => payload.compaction_response_id ?? []));
  const inTotal = new Set(calls.map(({ tokens }) => keyOf(tokens)));
  const leftOut = records.filter(
    ({ responseId, tokens }) => compactions.has(responseId ?? '') && !inTotal.has(keyOf(tokens)),
  );
  return [...calls, ...leftOut].sort((a, b) => a.index - b.index);
}

/** A compaction by the server has no summary in plain text, and only newer versions record its call. */
export function countUnrecordedCompactions(items: readonly Item[]): number {
  const recorded = new Set(items.filter(isRecord).map(({ payload }) => payload.response_id));
  return countOf(
    items,
    ({ type, payload }) =>
      type === 'compacted' && !payload.message && !recorded.has(payload.compaction_response_id),
  );
}
