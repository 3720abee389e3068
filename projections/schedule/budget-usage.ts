/** How much of a budget is spent or reserved, and what one more run of each arm is expected to take. */
import { mapValues } from 'es-toolkit';
import { fastFlatMap } from '../base/collections.js';
import { formatInteger, formatUsd } from '../base/format.js';
import { round, sum, withoutNoise } from '../statistics/summary.js';
import { REUSED_STAGE } from '../sweep/loop-state.js';
import { hasKnownCost } from '../sweep/spend.js';
import { isFinal, isOwnCharge, type Charge, type Run } from '../sweep/sweep.js';
import type { SchedulerState } from './scheduler-state.js';
import { runTree, summaryOfOtherCharges, type SummaryRule } from './summaries.js';
import { mergeByKey } from './summary-tree.js';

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

interface ChargeTotals {
  billed: number;
  /** What is reserved beyond that, for charges of unknown cost. */
  assumed: number;
}

function totalsOf(charges: readonly Charge[], unit: BudgetUnit): ChargeTotals {
  const billed = (charge: Charge) => unit.billed(charge) ?? 0;
  const assumed = (charge: Charge) =>
    unit.isKnown(charge) ? 0 : Math.max(0, (unit.reserved(charge) ?? 0) - billed(charge));
  return { billed: sum(charges.map(billed)), assumed: sum(charges.map(assumed)) };
}

/** A reused run was paid for in another ledger. */
const isPaidHere = ({ start }: Run) => start.stage !== REUSED_STAGE;

/** The charges of a cell's run, less those of its judges. */
function cellChargesOf(run: Run): Charge[] {
  return run.cell && isPaidHere(run)
    ? [...run.charges.values()].filter((charge) => isOwnCharge(run, charge))
    : [];
}

/**
 * The billed part of each of the run's incomplete charges that has no reservation, because no estimate
 * existed when the run started. Each counts as at least what its arm is now expected to take.
 */
function unreservedOf(run: Run, unit: BudgetUnit): number[] {
  return cellChargesOf(run)
    .filter((charge) => !unit.isKnown(charge) && typeof unit.reserved(charge) !== 'number')
    .map((charge) => unit.billed(charge) ?? 0);
}

const perRunOf = ({ plan }: SchedulerState, { key }: BudgetUnit) =>
  key === 'usd' ? plan?.budget?.usdPerRun : null;

interface UsageSummary extends ChargeTotals {
  /** The cost of each arm's most expensive finished run. */
  maxCostByArm: Map<string, number>;
  armsWithoutUsage: Set<string>;
  /** Each arm's unreserved charges, unless a configured cost per run has put them in `assumed`. */
  unreserved: Map<string, Amounts>;
}

interface Amounts {
  count: number;
  total: number;
  max: number;
}

function addAmounts(a: Amounts | undefined, b: Amounts): Amounts {
  return a
    ? { count: a.count + b.count, total: a.total + b.total, max: Math.max(a.max, b.max) }
    : b;
}

function summariseUsage(runs: readonly Run[], state: SchedulerState, unit: BudgetUnit) {
  const charges = fastFlatMap(runs.filter(isPaidHere), (run) => [...run.charges.values()]);
  const summary: UsageSummary = {
    ...totalsOf(charges, unit),
    ...{ maxCostByArm: new Map(), armsWithoutUsage: new Set(), unreserved: new Map() },
  };
  const { maxCostByArm, armsWithoutUsage, unreserved } = summary;
  const perRun = perRunOf(state, unit);
  for (const run of runs) {
    const { arm, runner } = run.start;
    for (const billed of unreservedOf(run, unit)) {
      const amounts = { count: 1, total: billed, max: billed };
      if (typeof perRun === 'number') summary.assumed += Math.max(0, perRun - billed);
      else unreserved.set(arm, addAmounts(unreserved.get(arm), amounts));
    }
    for (const billed of isFinal(run.end?.status) ? cellChargesOf(run).map(unit.billed) : []) {
      if (billed !== null) maxCostByArm.set(arm, Math.max(billed, maxCostByArm.get(arm) ?? 0));
      else if (runner) armsWithoutUsage.add(arm);
    }
  }
  return summary;
}

function mergeUsage(parts: readonly UsageSummary[]): UsageSummary {
  return {
    billed: sum(parts.map(({ billed }) => billed)),
    assumed: sum(parts.map(({ assumed }) => assumed)),
    maxCostByArm: mergeByKey(parts, ({ maxCostByArm }) => maxCostByArm, Math.max),
    armsWithoutUsage: new Set(fastFlatMap(parts, ({ armsWithoutUsage }) => [...armsWithoutUsage])),
    unreserved: mergeByKey(parts, ({ unreserved }) => unreserved, addAmounts),
  };
}

const RULES = mapValues(BUDGET_UNITS, (unit) => ({
  runs: {
    summarise: (runs, state) => summariseUsage(runs, state, unit),
    merge: mergeUsage,
  } satisfies SummaryRule<Run, UsageSummary>,
  otherCharges: (charges: Charge[]) => totalsOf(charges, unit),
}));

interface BudgetUsage {
  committed: number;
  /** The part of `committed` that no receipt confirms. */
  assumed: number;
  /** The arms that finished a run without reporting its usage. */
  armsWithoutUsage: ReadonlySet<string>;
  /**
   * Whether a configured cost per run, or a finished run of this arm, gives an estimate for its
   * runs.
   */
  hasEstimate: (arm: string) => boolean;
  expected: (arm: string) => number | null;
}

export function budgetUsageOf(state: SchedulerState, unit: BudgetUnit): BudgetUsage {
  const tree = runTree(state, RULES[unit.key].runs);
  const others = summaryOfOtherCharges(state, RULES[unit.key].otherCharges);
  const { maxCostByArm, armsWithoutUsage, unreserved, ...ofRuns } = tree.summary;
  const perRun = perRunOf(state, unit);
  const maxCostOfAnyArm = maxCostByArm.size > 0 ? Math.max(...maxCostByArm.values()) : null;
  const expected = (arm: string) => perRun ?? maxCostByArm.get(arm) ?? maxCostOfAnyArm;

  /** What the arm's unreserved charges lack of its expected cost. */
  function shortfallOf([arm, { count, total }]: [string, Amounts]): number {
    const cost = expected(arm);
    if (!cost) return 0;
    // A failed run can have cost more than any finished one, which must not offset the others.
    const hasDearer = (summary: UsageSummary) => (summary.unreserved.get(arm)?.max ?? 0) > cost;
    const dearer = [...tree.search(hasDearer)]
      .flatMap((run) => (run.start.arm === arm ? unreservedOf(run, unit) : []))
      .filter((billed) => billed > cost);
    const [owed, billed] = [(count - dearer.length) * cost, total - sum(dearer)];
    return withoutNoise(owed - billed, total);
  }
  const assumed = sum([ofRuns.assumed, others.assumed, ...[...unreserved].map(shortfallOf)]);
  return {
    committed: ofRuns.billed + others.billed + assumed,
    assumed: round(assumed),
    armsWithoutUsage,
    hasEstimate: (arm) => typeof perRun === 'number' || maxCostByArm.has(arm),
    expected,
  };
}
