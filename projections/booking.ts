/**
 * Attributes a charge to a channel (what spent the money) and a phase (what the money was spent
 * on).
 */
import { PREFLIGHT } from './health.js';
import { ANALYSIS, CONTROL, PROPOSAL } from './loop/state.js';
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
