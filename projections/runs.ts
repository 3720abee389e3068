/** A row for every run, in start order, including retries. */
import type { Status } from '../ledgers/events/events.js';
import type { Measures } from './agents/conduct/measures.js';
import { describeAmendment } from './sweep/amendments.js';
import { roundsOf } from './sweep/correction-rounds.js';
import { sweepProjection } from './sweep/fold-sweep.js';
import { sweepUnderScoring } from './sweep/scoring-view.js';
import { taskFilter, type ScoringOptions, type SelectionOptions } from './sweep/selection.js';
import { agentSpend, type Tokens } from './sweep/spend.js';
import {
  phaseOf,
  reasonUnscored,
  scoreOf,
  verdictOf,
  type Run,
  type Taint,
} from './sweep/sweep.js';

export interface RunRow {
  run: string;
  task: string;
  arm: string;
  seed: number;
  attempt: number;
  phase: string;
  /** Whether this run gives its cell's result. */
  counts: boolean;
  /** Null while in flight. */
  status: Status | null;
  reason: string | null;
  pass: boolean | null;
  score: number | null;
  answer: string | null;
  toolCalls: number | null;
  tokens: Tokens | null;
  tokensComplete: boolean;
  usd: number | null;
  usdComplete: boolean;
  wallSeconds: number | null;
  /** The number of the correction round, or 0 if the run corrects no earlier run. */
  round: number;
  measures: Measures | null;
  outside: { reads: string[]; writes: string[] } | null;
  /** Only for a run that touched something that gives the answer away. */
  taints?: Taint[];
  /** The fleet worker that executed the run, or null for a local run. */
  worker: string | null;
  /** Only in an amended ledger: the amendment that excludes, passes or fails the run, in words. */
  amendment?: string | null;
}

export function runRowOf(run: Run, scoring: string): RunRow {
  const { start, end } = run;
  const verdict = verdictOf(run, scoring);
  const spend = agentSpend(run);
  const amendment = run.exclusion ?? run.givenVerdict;
  return {
    run: run.id,
    task: start.task,
    arm: start.arm,
    seed: start.seed,
    attempt: run.attempt,
    phase: phaseOf(start),
    counts: run.cell?.run === run,
    status: end?.status ?? null,
    reason: verdict ? (end?.reason ?? null) : reasonUnscored(run, scoring),
    pass: verdict?.pass ?? null,
    score: verdict && scoreOf(verdict),
    answer: end?.answer ?? null,
    toolCalls: end?.toolCalls ?? null,
    tokens: Object.values(spend.tokens).some((part) => part !== null) ? spend.tokens : null,
    tokensComplete: spend.tokensComplete,
    usd: spend.usd,
    usdComplete: spend.complete,
    wallSeconds: end?.wallSeconds ?? null,
    round: roundsOf(run).length - 1,
    measures: end?.measures ?? null,
    outside: end?.outside ?? null,
    ...(end?.taints && { taints: end.taints }),
    worker: start.worker ?? null,
    ...(amendment && { amendment: describeAmendment(amendment) }),
  };
}

export function runs(options: SelectionOptions & ScoringOptions = {}) {
  return sweepProjection(
    (recordedSweep): RunRow[] => {
      const { sweep, scoring } = sweepUnderScoring(recordedSweep, options);
      const isSelected = taskFilter(sweep, options);
      const selectedRuns = [...sweep.runs.values()].filter(({ start }) => isSelected(start.task));
      const rows = selectedRuns.map((run) => runRowOf(run, scoring));
      // Every row of a table has the same columns.
      if (sweep.amendments.length > 0) for (const row of rows) row.amendment ??= null;
      return rows;
    },
    { texts: 'all' },
  );
}
