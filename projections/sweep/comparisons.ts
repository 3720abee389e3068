/** Which arms are compared. */
import { compareText } from '../base/collections.js';
import { requireArm } from './selection.js';
import type { Sweep } from './sweep.js';

export type ArmNames = readonly [arm: string, baseline: string];

const BASELINE_NAMES = /^(baseline|main|control|vanilla|base|off|old|before)$/i;

/** The baseline when none is asked for, and what says that it is the baseline. */
export function defaultBaseline({ plan, arms }: Sweep) {
  if (plan.baseline) return { baseline: plan.baseline, source: 'plan' } as const;
  const [named, ...others] = [...arms].filter((arm) => BASELINE_NAMES.test(arm));
  if (named !== undefined && others.length === 0) {
    return { baseline: named, source: 'name' } as const;
  }
  const [first = null] = arms;
  return { baseline: first, source: 'order' } as const;
}

export function plannedComparisons(
  sweep: Sweep,
  requestedBaseline?: string,
): { baseline: string | null; pairs: readonly ArmNames[] } {
  const arms = [...sweep.arms];
  requireArm(sweep.arms, requestedBaseline);
  const baseline = requestedBaseline ?? defaultBaseline(sweep).baseline;
  if (baseline === null) return { baseline, pairs: [] };
  const pairs =
    (requestedBaseline === undefined ? sweep.plan.comparisons : undefined) ??
    arms.filter((arm) => arm !== baseline).map((arm) => [arm, baseline] as const);
  return { baseline, pairs };
}

/** The same for both orders of the arms, since a comparison and its reverse are one test. */
export function comparisonKey(pair: ArmNames): string {
  return JSON.stringify(pair.toSorted(compareText));
}
