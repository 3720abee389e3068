/** The budget of a sweep file that `init` writes. */
import type { Driver } from '../../agents/driver.js';

export const USD_PER_RUN = 2;
const TOKENS_PER_RUN = 2_000_000;

/** Enough to finish even if every run reaches its limit. An agent that reports no cost gets a budget of tokens. */
export function defaultBudget({ costCappedBy }: Driver, runs: number, concurrency: number) {
  return costCappedBy === 'nobody'
    ? { tokens: (runs + concurrency) * TOKENS_PER_RUN }
    : { usd: (runs + concurrency) * USD_PER_RUN, usdPerRun: USD_PER_RUN };
}
