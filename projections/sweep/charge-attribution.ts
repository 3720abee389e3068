/**
 * Attributes a charge to a channel (what spent the money) and a phase (what the money was spent
 * on).
 */
import { countOf, unique } from '../base/collections.js';
import { sumKnown } from '../statistics/summary.js';
import { PREFLIGHT } from './health.js';
import { ANALYSIS, CONTROL, PROPOSAL } from './loop-state.js';
import { committedUsd, hasKnownCost, spendOf, type Spend } from './spend.js';
import { isOwnCharge, phaseOf, type Charge, type Run } from './sweep.js';

export interface ChargeWithRun {
  run?: Run | null;
  charge: Charge;
}

const CHANNEL_BY_PHASE = new Map([
  [PREFLIGHT, 'probe'],
  [CONTROL, 'probe'],
  [PROPOSAL, 'driver'],
  [ANALYSIS, 'analyst'],
]);

export function channelOf({ run, charge }: ChargeWithRun): string {
  if (run && isOwnCharge(run, charge)) return CHANNEL_BY_PHASE.get(phaseOf(run.start)) ?? 'agent';
  return run || charge.scoring || charge.phase === 'premises' ? 'judge' : 'driver';
}

export function chargePhaseOf({ run, charge }: ChargeWithRun): string {
  return run?.start.stage ?? charge.phase ?? (run ? phaseOf(run.start) : 'other');
}

export interface CostTotal extends Spend {
  runs: number;
  /** Charges whose amount is unknown or a lower bound. */
  unknownCharges: number;
  /**
   * The amount that counts against the budget. An unknown charge counts as at least its
   * reservation.
   */
  committedUsd: number;
}

export function costTotalOf(runCharges: readonly ChargeWithRun[]): CostTotal {
  const charges = runCharges.map(({ charge }) => charge);
  return {
    ...spendOf(charges),
    runs: unique(runCharges.flatMap(({ run }) => run ?? [])).length,
    unknownCharges: countOf(charges, (charge) => !hasKnownCost(charge)),
    committedUsd: sumKnown(charges.map(committedUsd)) ?? 0,
  };
}
