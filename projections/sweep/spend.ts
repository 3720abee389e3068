/**
 * Adds up charges. An unknown amount is null, never 0, and a total with unknown parts is marked
 * incomplete.
 */
import type { EventData } from '../../ledgers/events/events.js';
import { sumKnown } from '../statistics/summary.js';
import { isOwnCharge, type Charge, type Run, type Sweep } from './sweep.js';

export interface Tokens {
  /** Uncached input. */
  input: number | null;
  cacheRead: number | null;
  cacheWrite: number | null;
  output: number | null;
  /** Included in `output`. */
  reasoning: number | null;
  total: number | null;
}

export interface Spend {
  /** The sum of the known amounts, or null if no amount is known. */
  usd: number | null;
  /** False when `usd` is a lower bound. */
  complete: boolean;
  tokens: Tokens;
  tokensComplete: boolean;
}

const UNRECORDED_CHARGE: Charge = { phase: undefined, reservedUsd: null, receipt: null };

export function tokensOf(stored: EventData<'cost.receipt'>['tokens']): Tokens {
  const {
    input = null,
    cacheRead = null,
    cacheWrite = null,
    output = null,
    reasoning = null,
  } = stored ?? {};
  const fromParts =
    input === null || output === null
      ? null
      : input + (cacheRead ?? 0) + (cacheWrite ?? 0) + output;
  return { input, cacheRead, cacheWrite, output, reasoning, total: stored?.total ?? fromParts };
}

/**
 * A run's charges. A run with no charge of its own still cost something, so it is given a charge of
 * unknown amount.
 */
export function chargesOf(run: Run): Charge[] {
  const charges = run.charges.values();
  return charges.some((charge) => isOwnCharge(run, charge))
    ? charges
    : [UNRECORDED_CHARGE, ...charges];
}

export function allCharges({ runs, otherCharges }: Sweep): Charge[] {
  return [...[...runs.values()].flatMap(chargesOf), ...otherCharges.values()];
}

/**
 * A run's charges without those of model judges, which say nothing about the arm and grow with each
 * rescore.
 */
export function ownCharges(run: Run): Charge[] {
  const all = run.charges.values();
  const isOwn = (charge: Charge) => isOwnCharge(run, charge);
  const own = all.every(isOwn) ? all : all.filter(isOwn);
  return own.length > 0 ? own : [UNRECORDED_CHARGE];
}

export function agentSpend(run: Run): Spend {
  return spendOf(ownCharges(run));
}

export function hasKnownCost({ receipt }: Charge): boolean {
  return typeof receipt?.usd === 'number' && receipt.complete !== false;
}

/**
 * The amount that counts against the budget. An unknown charge counts as at least its reservation.
 */
export function committedUsd(charge: Charge): number {
  const billed = charge.receipt?.usd ?? 0;
  return hasKnownCost(charge) ? billed : Math.max(billed, charge.reservedUsd ?? 0);
}

export function usdOf(charges: readonly Charge[]): Pick<Spend, 'usd' | 'complete'> {
  return {
    usd: charges.length === 0 ? 0 : sumKnown(charges.map(({ receipt }) => receipt?.usd)),
    complete: charges.every(hasKnownCost),
  };
}

export function spendOf(charges: readonly Charge[]): Spend {
  const firstCharge = charges[0];
  // A fast path for the usual case of a single charge, since this is called for every run.
  if (firstCharge && charges.length === 1) {
    const tokens = tokensOf(firstCharge.receipt?.tokens);
    const tokensComplete = tokens.total !== null && firstCharge.receipt?.complete !== false;
    return {
      usd: firstCharge.receipt?.usd ?? null,
      complete: hasKnownCost(firstCharge),
      tokens,
      tokensComplete,
    };
  }
  const tokens = charges.map(({ receipt }) => tokensOf(receipt?.tokens));
  // If any charge has only a total, omit the breakdown, which would not add up to the total.
  const allHaveBreakdown = tokens.every(({ total, output }) => total === null || output !== null);
  const part = (name: keyof Tokens) =>
    allHaveBreakdown || name === 'total' ? sumKnown(tokens.map((each) => each[name])) : null;
  return {
    ...usdOf(charges),
    tokens: {
      input: part('input'),
      cacheRead: part('cacheRead'),
      cacheWrite: part('cacheWrite'),
      output: part('output'),
      reasoning: part('reasoning'),
      total: part('total'),
    },
    tokensComplete:
      tokens.every(({ total }) => total !== null) &&
      charges.every(({ receipt }) => receipt?.complete !== false),
  };
}
