/**
 * Warns about importing several kinds of file from one tangle loop. They record the same spend
 * under ids that cannot be matched, so it would be counted twice.
 */
import { formatList } from '../../../projections/base/format.js';
import { defineProjection } from '../../../projections/base/projection.js';
import type { ImportPlan } from '../importing/import-plan.js';

const isTangle = (kind: string) => kind.startsWith('tangle-');

export const storedKinds = defineProjection({
  reads: ['import.started'],
  init: () => new Set<string>(),
  fold: (kinds, { data }) => kinds.add(data.kind),
});

/** This is a warning and not an error, since files from different loops do not overlap. */
export function warnOfOverlap(stored: Set<string>, plans: ImportPlan[]): void {
  const kinds = new Set([...stored].filter(isTangle));
  for (const { summary, warnings } of plans) {
    if (!summary.changed || !isTangle(summary.kind)) continue;
    const others = [...kinds.add(summary.kind)].filter((kind) => kind !== summary.kind);
    if (others.length === 0) continue;
    warnings.push(
      `the ledger also holds ${formatList(others)}; if they are of one loop, its spend is counted more than once, so give each kind its own ledger`,
    );
  }
}
