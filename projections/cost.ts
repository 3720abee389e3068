/** The spend of every run, including runs that a later attempt replaced. */
import { chargePhaseOf, channelOf, type ChargeWithRun } from './booking.js';
import { countOf, groupBy, unique } from './collections.js';
import {
  taskFilter,
  taskGroups,
  type GroupingOptions,
  type ScoringOptions,
  type SelectionOptions,
} from './selection.js';
import { chargesOf, committedUsd, hasKnownCost, spendOf, type Spend } from './spend.js';
import { sumKnown } from './statistics/summary.js';
import { sweepUnderScoring } from './scored.js';
import { sweepProjection } from './fold-sweep.js';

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

export function costTotalOf(runCharges: readonly ChargeWithRun[]): CostTotal {
  const charges = runCharges.map(({ charge }) => charge);
  return {
    ...spendOf(charges),
    runs: unique(runCharges.flatMap(({ run }) => run ?? [])).length,
    unknownCharges: countOf(charges, (charge) => !hasKnownCost(charge)),
    committedUsd: sumKnown(charges.map(committedUsd)) ?? 0,
  };
}

export function cost(options: SelectionOptions & GroupingOptions & ScoringOptions = {}) {
  return sweepProjection((recordedSweep, { head }): Cost => {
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
  });
}
