/** The budget of a sweep file that `init` writes. */
import type { Driver } from '../../agents/driver.js';

export const USD_PER_RUN = 2;
/** Few runs reach their limit, so the whole budget allows less than that for each. */
const USUAL_RUN = { usd: 1, tokens: 2_000_000 };

/** An agent that reports no cost gets a budget of tokens. */
export function defaultBudget({ costCappedBy }: Driver, runs: number, concurrency: number) {
  return costCappedBy === 'nobody'
    ? { tokens: (runs + concurrency) * USUAL_RUN.tokens }
    : { usd: runs * USUAL_RUN.usd + concurrency * USD_PER_RUN, usdPerRun: USD_PER_RUN };
}
