/** Whether one more run fits the budgets, and what to reserve for it. */
import { formatInteger, formatUsd } from '../base/format.js';
import { round } from '../statistics/summary.js';
import { REUSED_STAGE } from '../sweep/loop-state.js';
import { hasKnownCost } from '../sweep/spend.js';
import { isFinal, isOwnCharge, type Charge } from '../sweep/sweep.js';
import type { SchedulerState } from './scheduler-state.js';

export interface Reservation {
  usd: number | null;
  tokens: number | null;
}

interface BudgetUnit {
  key: keyof Reservation;
  billed: (charge: Charge) => number | null;
  isKnown: (charge: Charge) => boolean;
  reserved: (charge: Charge) => number | null | undefined;
  show: (amount: number) => string;
}

function contextTokens({ receipt }: Charge): number | null {
  const { input, cacheRead, cacheWrite, total = null } = receipt?.tokens ?? {};
  return typeof input === 'number' ? input + (cacheRead ?? 0) + (cacheWrite ?? 0) : total;
}

export const BUDGET_UNITS: Record<keyof Reservation, BudgetUnit> = {
  usd: {
    key: 'usd',
    billed: ({ receipt }) => receipt?.usd ?? null,
    isKnown: hasKnownCost,
    reserved: ({ reservedUsd }) => reservedUsd,
    show: formatUsd,
  },
  tokens: {
    key: 'tokens',
    billed: contextTokens,
    isKnown: (charge) => contextTokens(charge) !== null && charge.receipt?.complete !== false,
    reserved: ({ reservedTokens }) => reservedTokens,
    show: (amount) => `${formatInteger(amount)} context tokens`,
  },
};

interface BudgetUsage {
  committed: number;
  /** The part of `committed` that no receipt confirms. */
  assumed: number;
  /** The arms that finished a run without reporting its usage. */
  armsWithoutUsage: Set<string>;
  /**
   * Whether a configured cost per run, or a finished run of this arm, gives an estimate for its
   * runs.
   */
  hasEstimate: (arm: string) => boolean;
  expected: (arm: string) => number | null;
}

export function budgetUsageOf({ sweep, plan }: SchedulerState, unit: BudgetUnit): BudgetUsage {
  /** The cost of each arm's most expensive finished run. */
  const maxCostByArm = new Map<string, number>();
  /**
   * The billed part of each incomplete charge that has no reservation, because no estimate existed
   * when its run started.
   */
  const unreserved: [arm: string, billed: number][] = [];
  let committed = 0;
  let totalBilled = 0;
  const armsWithoutUsage = new Set<string>();
  const amountOf = (charge: Charge) =>
    Math.max(unit.billed(charge) ?? 0, unit.isKnown(charge) ? 0 : (unit.reserved(charge) ?? 0));

  for (const charge of sweep.otherCharges.values()) {
    committed += amountOf(charge);
    totalBilled += unit.billed(charge) ?? 0;
  }
  for (const run of sweep.runs.values()) {
    // A reused run was paid for in another ledger.
    if (run.start.stage === REUSED_STAGE) continue;
    for (const charge of run.charges.values()) {
      committed += amountOf(charge);
      totalBilled += unit.billed(charge) ?? 0;
      if (!run.cell || !isOwnCharge(run, charge)) continue;
      const { arm } = run.cell;
      const billed = unit.billed(charge);
      if (!unit.isKnown(charge) && typeof unit.reserved(charge) !== 'number') {
        unreserved.push([arm, billed ?? 0]);
      }
      if (!isFinal(run.end?.status)) continue;
      if (billed !== null) maxCostByArm.set(arm, Math.max(billed, maxCostByArm.get(arm) ?? 0));
      else if (run.start.runner) armsWithoutUsage.add(arm);
    }
  }
  const perRun = unit.key === 'usd' ? plan?.budget?.usdPerRun : null;
  const maxCostOfAnyArm = maxCostByArm.size > 0 ? Math.max(...maxCostByArm.values()) : null;
  const expected = (arm: string) => perRun ?? maxCostByArm.get(arm) ?? maxCostOfAnyArm;
  for (const [arm, billed] of unreserved) committed += Math.max(0, (expected(arm) ?? 0) - billed);
  const hasEstimate = (arm: string) => typeof perRun === 'number' || maxCostByArm.has(arm);
  return {
    committed,
    assumed: round(committed - totalBilled),
    armsWithoutUsage,
    hasEstimate,
    expected,
  };
}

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
