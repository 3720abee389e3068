/**
 * A summary of an improvement loop: its plan, each generation, each cell's subagents, and spend by
 * phase and channel.
 */
import { groupBy } from '../base/collections.js';
import {
  channelOf,
  chargePhaseOf,
  costTotalOf,
  type ChargeWithRun,
  type CostTotal,
} from '../sweep/charge-attribution.js';
import { cellVerdictOf } from '../sweep/correction-rounds.js';
import { requireProposals } from '../sweep/copies.js';
import { sweepProjection } from '../sweep/fold-sweep.js';
import { commitOf, type LoopPlan } from '../sweep/loop-state.js';
import { sweepUnderScoring } from '../sweep/scoring-view.js';
import type { ScoringOptions } from '../sweep/selection.js';
import { chargesOf, usdOf } from '../sweep/spend.js';
import { isOwnCharge, type Run, type Sweep } from '../sweep/sweep.js';
import { certificationsOf, type Certification } from './certification.js';
import {
  roundToMilliseconds,
  subagentConcurrency,
  subagentsUsd,
  supervisorSpend,
} from './subagent-usage.js';
import { staircaseOf } from './verdicts.js';

export interface CellSummary {
  task: string;
  arm: string;
  seed: number;
  run: string;
  pass: boolean | null;
  workers: number;
  /**
   * The peak number of concurrent subagents, and the time during which none was working. Null if
   * their times were not reported.
   */
  concurrency: number | null;
  idleSeconds: number | null;
  wallSeconds: number | null;
  /**
   * An amount is null if it is unknown or a lower bound. `supervisor` is the run's own agent, and
   * `workers` are its subagents.
   */
  usd: { supervisor: number | null; workers: number | null; judge: number | null };
}

export interface RoundSummary {
  head: string;
  name: string | null;
  /** The latest plan of the improvement loop, or null if the sweep is not a loop. */
  loop: LoopPlan | null;
  winner: { candidate: string; commit: string | null } | null;
  generations: {
    generation: number;
    parent: string;
    frontier: string[];
    /** `verdict` is null for a seat that has made no candidate. */
    seats: { seat: string; shots: number; candidate: string | null; verdict: string | null }[];
  }[];
  holdouts: Certification[];
  cells: CellSummary[];
  spend: (CostTotal & { channel: string; phase: string })[];
}

function cellSummary(run: Run, scoring: string): CellSummary {
  const { workers: subagents = [], wallSeconds = null } = run.end ?? {};
  const overlap = subagents.length > 0 ? subagentConcurrency(subagents) : null;
  const usdIfComplete = ({ usd, complete }: { usd: number | null; complete: boolean }) =>
    complete ? usd : null;
  const { task, arm, seed } = run.start;
  return {
    ...{ task, arm, seed, run: run.id },
    pass: cellVerdictOf(run, scoring)?.pass ?? null,
    workers: subagents.length,
    concurrency: overlap?.peak ?? null,
    idleSeconds:
      overlap && wallSeconds !== null
        ? Math.max(0, roundToMilliseconds(wallSeconds - overlap.busySeconds))
        : null,
    wallSeconds,
    usd: {
      supervisor: usdIfComplete(supervisorSpend(run)),
      workers: subagentsUsd(run),
      judge: usdIfComplete(usdOf(chargesOf(run).filter((charge) => !isOwnCharge(run, charge)))),
    },
  };
}

function spendByPhaseAndChannel({ runs, otherCharges }: Sweep): RoundSummary['spend'] {
  const runCharges: ChargeWithRun[] = [
    ...[...runs.values()].flatMap((run) => chargesOf(run).map((charge) => ({ run, charge }))),
    ...[...otherCharges.values()].map((charge) => ({ charge })),
  ];
  return [...groupBy(runCharges, chargePhaseOf)].flatMap(([phase, phaseCharges]) =>
    [...groupBy(phaseCharges, channelOf)].map(([channel, items]) => ({
      channel,
      phase,
      ...costTotalOf(items),
    })),
  );
}

export function roundSummary(options: ScoringOptions = {}) {
  return sweepProjection((recordedSweep, { head }): RoundSummary => {
    const { sweep, scoring } = sweepUnderScoring(recordedSweep, options);
    requireProposals(sweep);
    const { loop } = sweep;
    const { steps, incumbent, baseline } = staircaseOf(sweep, scoring);
    const generations = (loop?.generations ?? []).map((each) => ({
      generation: each.generation,
      parent: each.parent,
      frontier: each.frontier,
      seats: each.seats.map((seat) => {
        const step = steps.find(
          ({ candidate }) => candidate?.generation === each && candidate.seat === seat,
        );
        const shots = each.shots.get(seat)?.length ?? 0;
        return { seat, shots, candidate: step?.own.arm ?? null, verdict: step?.verdict ?? null };
      }),
    }));
    return {
      head,
      name: sweep.plan.name ?? null,
      loop: loop?.plan ?? null,
      winner:
        incumbent === baseline
          ? null
          : { candidate: incumbent.arm, commit: loop && commitOf(loop, incumbent.arm) },
      generations,
      holdouts: certificationsOf(sweep, scoring),
      cells: sweep.cells.values().flatMap(({ run }) => (run?.end ? cellSummary(run, scoring) : [])),
      spend: spendByPhaseAndChannel(sweep),
    };
  });
}
