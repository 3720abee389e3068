/** Checks the totals that a source states against the totals computed from its imported runs. */
import { round } from '../../../projections/statistics/summary.js';

export type TotalCheck = [
  what: string,
  stated: number | null | undefined,
  computed: number | null,
  tolerance?: number,
];

/**
 * A warning for each total that differs. The default tolerance allows for floating-point sums taken
 * in another order.
 */
export function mismatchWarnings(totals: readonly TotalCheck[]): string[] {
  return totals.flatMap(
    ([what, stated, computed, tolerance = 1e-9 * Math.max(1, Math.abs(stated ?? 0))]) =>
      typeof stated !== 'number' || Math.abs(stated - (computed ?? 0)) <= tolerance
        ? []
        : `it states ${what} as ${round(stated)}, but its runs give ${computed === null ? 'none' : round(computed)}`,
  );
}
