/**
 * The records of a tangle cost ledger. Parsing drops unknown keys, because tangle's own reader
 * refuses them.
 */
import * as z from 'zod/mini';
import { count } from '../../../ledgers/events/fields.js';

export const COST_KIND = 'tangle-cost';
/** The tags in which replay's export stores values that the format has no key for. */
export const EXPORT_TAGS = { ledger: 'sweepLedger', leastUsd: 'usdAtLeast', tokens: 'totalTokens' };

const nonBlank = z.string().check(z.regex(/\S/, 'is blank'));
export const amount = z.number().check(z.nonnegative());

const callFields = {
  callId: nonBlank,
  channel: nonBlank,
  phase: nonBlank,
  actor: nonBlank,
  model: nonBlank,
  timestamp: amount,
  maximumCostUsd: z.optional(amount),
  tags: z.optional(z.record(nonBlank, z.string())),
};

export const pendingRecord = z.object({ status: z.literal('pending'), ...callFields });

export const settledRecord = z.object({
  status: z.literal('settled'),
  ...callFields,
  inputTokens: count,
  outputTokens: count,
  reasoningTokens: z.optional(count),
  cachedTokens: z.optional(count),
  cacheWriteTokens: z.optional(count),
  costUsd: amount,
  costUnknown: z.boolean(),
  usageUnknown: z.optional(z.boolean()),
  actualCostUsd: z.optional(amount),
  estimatedCostUsd: z.optional(amount),
  pricing: z.optional(
    z.object({
      inputUsdPerThousand: amount,
      outputUsdPerThousand: amount,
      cachedInputUsdPerThousand: z.optional(amount),
      cacheWriteUsdPerThousand: z.optional(amount),
    }),
  ),
  error: z.optional(nonBlank),
});

export type PendingRecord = z.infer<typeof pendingRecord>;
export type SettledRecord = z.infer<typeof settledRecord>;
