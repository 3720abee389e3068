/** Builds a run's cost receipt from the usage that its output reports. */
import type { EventData } from '../../ledgers/events/events.js';
import { valueProblem } from '../../ledgers/events/values.js';
import { round, sumKnown } from '../statistics/summary.js';
import { canBeSameModel } from '../sweep/model-names.js';
import type { ModelUsage, ParsedOutput, Usage } from './agent.js';

/** Dollars per million tokens. */
export type Price = Partial<Record<(typeof PRICED_TOKEN_KINDS)[number], number>>;

const PRICED_TOKEN_KINDS = ['input', 'cacheRead', 'cacheWrite', 'output'] as const;
const ZERO_USAGE: Usage = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0, reasoning: 0 };

export interface BillingContext {
  /** The price of the model that the run was meant to use. */
  price: Price | undefined;
  /** The prices of any other models that answered, by name. */
  prices?: ReadonlyMap<string, Price>;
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

type BilledOutput = Pick<ParsedOutput, 'tokens' | 'usd' | 'complete'> &
  Partial<Pick<ParsedOutput, 'usageByModel' | 'model' | 'reroutedFrom'>>;

/** `usd` is a lower bound unless it is exact. */
interface Estimate {
  usd: number | null;
  isExact: boolean;
}

function estimateAt(price: Price | undefined, tokens: Usage): Estimate {
  if (!price) return { usd: null, isExact: false };
  return {
    usd: PRICED_TOKEN_KINDS.reduce(
      (sum, part) => sum + ((tokens[part] ?? 0) * (price[part] ?? 0)) / 1e6,
      0,
    ),
    isExact: PRICED_TOKEN_KINDS.every(
      (part) => tokens[part] === 0 || (tokens[part] !== null && price[part] !== undefined),
    ),
  };
}

/** Tokens that several models shared cost at least what the cheapest of them asks. */
function estimatePart(
  { models, tokens, usd }: ModelUsage,
  priceOf: (model: string) => Price | undefined,
): Estimate {
  if (usd !== null) return { usd, isExact: true };
  const estimates = models.map((model) => estimateAt(priceOf(model), tokens));
  const amounts = estimates.flatMap((each) => each.usd ?? []);
  const least = amounts.length === models.length ? Math.min(...amounts) : null;
  return { usd: least, isExact: estimates.every((each) => each.isExact && each.usd === least) };
}

function estimate(reading: BilledOutput, tokens: Usage, context: BillingContext): Estimate {
  const { price, prices = new Map<string, Price>() } = context;
  if (!reading.usageByModel) return estimateAt(price, tokens);
  const own = reading.reroutedFrom ?? reading.model;
  const priceOf = (model: string) =>
    prices.get(model) ??
    (!own || canBeSameModel(own, model) ? price : undefined) ??
    [...prices].find(([name]) => canBeSameModel(name, model))?.[1];
  const parts = reading.usageByModel.map((part) => estimatePart(part, priceOf));
  return {
    usd: sumKnown(parts.map(({ usd }) => usd)),
    isExact: parts.every(({ isExact }) => isExact),
  };
}

function uncheckedReceipt(
  reading: BilledOutput,
  context: BillingContext,
): EventData<'cost.receipt'> {
  const { login, unserved, orphan } = context;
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
  const estimated = tokens && estimate(reading, tokens, context);
  if (typeof estimated?.usd !== 'number') return { usd: null, tokens, complete };
  return {
    usd: nullIfZeroBound(round(estimated.usd)),
    tokens,
    complete: complete && estimated.isExact,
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
