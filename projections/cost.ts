/** The spend of every run, including runs that a later attempt replaced. */
import { groupBy } from './base/collections.js';
import {
  channelOf,
  chargePhaseOf,
  costTotalOf,
  type ChargeWithRun,
  type CostTotal,
} from './sweep/charge-attribution.js';
import { sweepProjection } from './sweep/fold-sweep.js';
import { sweepUnderScoring } from './sweep/scoring-view.js';
import {
  taskFilter,
  taskGroups,
  type GroupingOptions,
  type ScoringOptions,
  type SelectionOptions,
} from './sweep/selection.js';
import { chargesOf } from './sweep/spend.js';

export interface Cost extends CostTotal {
  head: string;
  /** A null arm or route is spend that belongs to no run. */
  byArm: (CostTotal & { arm: string | null })[];
  byRoute: (CostTotal & { route: string | null })[];
  byPhase: (CostTotal & { phase: string })[];
  byChannel: (CostTotal & { channel: string })[];
  /** Where the amounts come from: `reported`, `notional`, `estimated`, or null where unstated. */
  byBasis: (CostTotal & { basis: string | null })[];
  groups?: (CostTotal & { group: string })[];
}

export function cost(options: SelectionOptions & GroupingOptions & ScoringOptions = {}) {
  return sweepProjection(
    (recordedSweep, { head }): Cost => {
      const { sweep } = sweepUnderScoring(recordedSweep, options);
      const isSelected = taskFilter(sweep, options);
      const otherCharges = options.where?.length ? [] : [...sweep.otherCharges.values()];
      // Leave out the charges of later scorings, so that a rescore does not change the output for a
      // named scoring.
      const scorings = [...sweep.scorings];
      const laterScorings = options.scoring
        ? scorings.slice(scorings.indexOf(options.scoring) + 1)
        : [];
      const runCharges: ChargeWithRun[] = [
        ...[...sweep.runs.values()]
          .filter((run) => isSelected(run.start.task))
          .flatMap((run) => chargesOf(run).map((charge) => ({ run, charge }))),
        ...otherCharges.map((charge) => ({ run: null, charge })),
      ].filter(({ charge }) => !laterScorings.includes(charge.scoring ?? ''));
      const totals = <Key>(keyOf: (item: ChargeWithRun) => Key) =>
        [...groupBy(runCharges, keyOf)].map(([key, items]) => [key, costTotalOf(items)] as const);
      return {
        head,
        ...costTotalOf(runCharges),
        byArm: totals(({ run }) => run?.start.arm ?? null).map(([arm, sum]) => ({ arm, ...sum })),
        byRoute: totals(({ run }) => run?.route ?? null).map(([route, sum]) => ({ route, ...sum })),
        byPhase: totals(chargePhaseOf).map(([phase, sum]) => ({ phase, ...sum })),
        byChannel: totals(channelOf).map(([channel, sum]) => ({ channel, ...sum })),
        byBasis: totals(({ charge }) => charge.receipt?.basis ?? null).map(([basis, sum]) => ({
          basis,
          ...sum,
        })),
        ...(options.by !== undefined && {
          groups: taskGroups(sweep, options.by, isSelected).map(({ group, includes }) => ({
            group,
            ...costTotalOf(runCharges.filter(({ run }) => run && includes(run.start.task))),
          })),
        }),
      };
    },
    { texts: 'none' },
  );
}
