/** Builds a run's cost receipt from the usage that its output reports. */
import type { EventData } from '../../ledgers/events/events.js';
import { valueProblem } from '../../ledgers/events/values.js';
import { round } from '../statistics/summary.js';
import type { ParsedOutput, Usage } from './agent.js';

/** Dollars per million tokens. */
export type Price = Partial<Record<(typeof PRICED_TOKEN_KINDS)[number], number>>;

const PRICED_TOKEN_KINDS = ['input', 'cacheRead', 'cacheWrite', 'output'] as const;
const ZERO_USAGE: Usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0, reasoning: 0 };

export interface BillingContext {
  price: Price | undefined;
  login: string | null | undefined;
  /** The provider refused the run's first request, so the run cost nothing. */
  unserved?: boolean;
  /** The run's runner died, so the output may not show all of the usage. */
  orphan?: boolean;
}

/**
 * A number too large to store exactly cannot be a real amount, so the cost is then recorded as
 * unknown.
 */
export function receiptOf(...args: Parameters<typeof uncheckedReceipt>): EventData<'cost.receipt'> {
  const receipt = uncheckedReceipt(...args);
  return valueProblem(receipt, 'receipt') === null ? receipt : { usd: null, complete: false };
}

function uncheckedReceipt(
  reading: Pick<ParsedOutput, 'tokens' | 'usd' | 'complete'>,
  { price, login, unserved, orphan }: BillingContext,
): EventData<'cost.receipt'> {
  const basis = login === 'subscription' ? 'notional' : 'reported';
  if (unserved && !reading.usd) {
    return { usd: 0, tokens: reading.tokens ?? ZERO_USAGE, complete: true, basis };
  }
  const { tokens } = reading;
  const complete = reading.complete && !orphan;
  // A lower bound of zero carries no information and would look like a free run, so record it as
  // unknown.
  const nullIfZeroBound = (usd: number) => (usd === 0 && !complete ? null : usd);
  if (reading.usd !== null) return { usd: nullIfZeroBound(reading.usd), tokens, complete, basis };
  if (!tokens || !price) return { usd: null, tokens, complete };

  const usd = PRICED_TOKEN_KINDS.reduce(
    (sum, part) => sum + ((tokens[part] ?? 0) * (price[part] ?? 0)) / 1e6,
    0,
  );
  const allPriced = PRICED_TOKEN_KINDS.every(
    (part) => tokens[part] === 0 || (tokens[part] !== null && price[part] !== undefined),
  );
  return {
    usd: nullIfZeroBound(round(usd)),
    tokens,
    complete: complete && allPriced,
    basis: 'estimated',
  };
}

/**
 * The price of the first name that has one. Callers pass the model that served the run, the
 * requested model, and then the arm.
 */
export function priceFor(
  prices: ReadonlyMap<string, Price>,
  ...names: (string | null | undefined)[]
): Price | undefined {
  return names.map((name) => prices.get(name ?? '')).find(Boolean);
}
