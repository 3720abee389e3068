/** Whether one more run fits the budgets, and what to reserve for it. */
import { formatUsd } from '../base/format.js';
import { round } from '../statistics/summary.js';
import { BUDGET_UNITS, budgetUsageOf, type Reservation } from './budget-usage.js';
import type { SchedulerState } from './scheduler-state.js';

export type BudgetCheck =
  | { fits: true; reserve: Reservation }
  /** If a run is in flight, the answer may change when that run ends. */
  | { fits: false; why: string };

/**
 * `usd` replaces the arm's estimate, for a job that is not one of its usual runs. `heldUsd` is
 * money that is promised to other jobs but not yet reserved in the ledger.
 */
export interface ExtraBudgetNeeds {
  usd?: number | null;
  heldUsd?: number;
}

/**
 * Checks whether one more run of `arm` fits. `startingArms` has the arm of each run that is about
 * to start and has reserved nothing yet.
 */
export function checkBudget(
  state: SchedulerState,
  arm: string,
  startingArms: readonly string[] = [],
  { usd, heldUsd = 0 }: ExtraBudgetNeeds = {},
): BudgetCheck {
  const budget = state.plan?.budget ?? {};
  const reserve: Reservation = { usd: usd ?? budget.usdPerRun ?? null, tokens: null };
  const activeArms = [...startingArms, ...[...state.open].map(({ start }) => start.arm)];
  for (const unit of Object.values(BUDGET_UNITS)) {
    const { key, show } = unit;
    const limit = budget[key];
    if (typeof limit !== 'number') continue;
    const { committed, assumed, armsWithoutUsage, hasEstimate, expected } = budgetUsageOf(
      state,
      unit,
    );
    const needed = (reserve[key] = (key === 'usd' ? usd : null) ?? expected(arm));

    // Missing usage is tolerated for a token budget if a dollar budget also limits the spend.
    const needsUsage = key === 'usd' || typeof budget.usd !== 'number';
    const unmeteredArm = [...armsWithoutUsage].find((each) => !hasEstimate(each));
    if (unmeteredArm !== undefined && needsUsage) {
      const remedy = key === 'usd' ? 'set budget.usdPerRun or prices' : 'remove budget.tokens';
      const why = `arm ${unmeteredArm} does not say what it uses, so the budget of ${show(limit)} cannot be held; have it report usage, or ${remedy}`;
      return { fits: false, why };
    }
    // Another arm's runs may be far cheaper than this arm's, so wait for a first run to give an
    // estimate.
    if (
      !hasEstimate(arm) &&
      !armsWithoutUsage.has(arm) &&
      (needed === null ? activeArms.length > 0 : activeArms.includes(arm))
    ) {
      return { fits: false, why: 'the first run must show what one costs' };
    }
    const committedOrHeld = committed + (key === 'usd' ? heldUsd : 0);
    const projectedTotal = startingArms.reduce(
      (total, other) => total + (expected(other) ?? 0),
      committedOrHeld,
    );
    if (round(projectedTotal + (needed ?? 0)) > limit || round(projectedTotal) >= limit) {
      const assumedText =
        assumed > 0 ? ` (${show(assumed)} of it assumed, for runs of unknown cost)` : '';
      const next = needed ? `, and the next run needs ${show(needed)}` : '';
      const why = `${show(committed)} of ${show(limit)} is spent or reserved${assumedText}${next}; raise budget.${key} to go on`;
      return { fits: false, why };
    }
  }
  return { fits: true, reserve };
}

/** Returns why a judge that reserves `usd` does not fit the budget, or null if it fits. */
export function checkJudgeBudget(
  state: SchedulerState,
  usd: number,
  heldUsd: number,
): string | null {
  const limit = state.plan?.budget?.usd;
  if (typeof limit !== 'number' || usd === 0) return null;
  const { committed } = budgetUsageOf(state, BUDGET_UNITS.usd);
  return round(committed + heldUsd + usd) > limit
    ? `${formatUsd(committed)} of ${formatUsd(limit)} is spent or reserved, and the next judge needs ${formatUsd(usd)}; raise budget.usd to go on`
    : null;
}
