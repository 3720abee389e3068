/**
 * Decides each candidate's verdict, and which is the incumbent. Outside a loop, every arm but the
 * baseline is a candidate.
 */
import { countOf, getOrSet, groupBy, unique } from '../base/collections.js';
import { formatInteger, formatList, plural } from '../base/format.js';
import { plannedComparisons } from '../sweep/comparisons.js';
import {
  BASELINE,
  candidatesOf,
  tasksOfLoop,
  WITHDRAWN_STAGE,
  type Candidate,
  type CostGuard,
  type Problem,
} from '../sweep/loop-state.js';
import { isTainted, reasonUnscored, type Sweep } from '../sweep/sweep.js';
import {
  cellGridOf,
  costNameFor,
  costRatio,
  isComplete,
  tallyOf,
  type CellGrid,
  type CellResult,
  type CostName,
  type Tally,
} from './tally.js';

export const DEFAULT_COST_GUARD = { ratio: 1.2 };

export type CandidateVerdict =
  | 'rejected-out-of-space'
  | 'rejected-prefilter'
  | 'quarantined-inactive'
  | 'rejected-incomplete'
  | 'rejected-no-gain'
  | 'rejected-cost'
  | 'accepted'
  /** Results are still to come, or an outage is holding them up. */
  | 'undecided';

export interface StaircaseStep {
  /** Absent outside a loop. */
  candidate?: Candidate;
  own: Tally;
  parent: Tally;
  cost: { of: CostName; ratio: number | null; limit: number | null };
  verdict: CandidateVerdict;
  reason: string;
}

export interface Staircase {
  extent: CellGrid;
  baseline: Tally;
  steps: StaircaseStep[];
  /** The accepted candidate that resolves the most, or else the baseline. */
  incumbent: Tally;
}

type VerdictWithReason = [CandidateVerdict, string];
const COST_WORDS = { usd: 'cost', tokens: 'token count', time: 'time' };

/** The problem that rejected a candidate before it was measured, if any. */
export function rejectionOf({ shot, screened }: Candidate): Problem | undefined {
  return shot.problems[0] ?? screened?.killed;
}

function verdictBeforeMeasuring(candidate: Candidate): VerdictWithReason | null {
  const { violations } = candidate.proposal;
  const rejection = rejectionOf(candidate);
  if (violations.length > 0) {
    return ['rejected-out-of-space', `it changes ${formatList(violations, 5)}`];
  }
  if (rejection?.stage === WITHDRAWN_STAGE) return ['rejected-incomplete', rejection.reason];
  if (rejection) return ['rejected-prefilter', `${rejection.stage}: ${rejection.reason}`];
  return candidate.screened ? null : ['undecided', 'it has not been through the prefilter'];
}

function describeMissingResults(
  arm: string,
  cells: readonly CellResult[],
  scoring: string,
): string {
  const why = cells.map(({ run }) => run && (run.abandoned ?? reasonUnscored(run, scoring)));
  const [reason] = why.filter(Boolean);
  const tasks = formatList(unique(cells.map(({ task }) => task)), 3);
  return `${plural(cells.length, 'cell')} of ${arm} ${cells.length === 1 ? 'has' : 'have'} no result, on ${tasks}${reason ? ` (${reason})` : ''}`;
}

/** The first rule that applies gives the verdict. */
function decideVerdict(
  { candidate, own, parent, cost }: Omit<StaircaseStep, 'verdict' | 'reason'>,
  scoring: string,
): VerdictWithReason {
  const early = candidate && verdictBeforeMeasuring(candidate);
  if (early) return early;
  if (own.open.length > 0) return ['undecided', describeMissingResults(own.arm, own.open, scoring)];
  if (candidate?.proposal.predicate && !candidate.activation) {
    return ['undecided', 'its activation predicate has not been tried'];
  }
  if (candidate?.activation?.fired === false) {
    return ['quarantined-inactive', 'its activation predicate fired in none of its runs'];
  }
  if (own.lost.length > 0) {
    return ['rejected-incomplete', describeMissingResults(own.arm, own.lost, scoring)];
  }
  // A gap in the parent's results would lower the bar. A tainted run is never repeated, so rather
  // than wait for it, count it as one that the parent may have passed.
  const gaps = [...parent.open, ...parent.lost].filter(({ run }) => !isTainted(run));
  if (gaps.length > 0) return ['undecided', describeMissingResults(parent.arm, gaps, scoring)];
  const bar = countOf(groupBy(parent.cells, ({ task }) => task).values(), (cells) =>
    cells.every(({ pass, run }) => pass === true || isTainted(run)),
  );
  const counts =
    `it resolves ${plural(own.resolved.length, 'task')}, and ${parent.arm} ${formatInteger(bar)}` +
    (bar > parent.resolved.length ? ' if its tainted runs count as passes' : '');
  if (own.resolved.length <= bar) return ['rejected-no-gain', counts];
  if (cost.limit === null || (cost.ratio ?? Infinity) <= cost.limit) return ['accepted', counts];
  const ratio =
    cost.ratio === null ? 'cannot be compared with' : `is ${cost.ratio.toPrecision(3)}×`;
  return [
    'rejected-cost',
    `its ${COST_WORDS[cost.of]} ${ratio} that of ${parent.arm}, and the limit is ${cost.limit}×`,
  ];
}

function cellGridOfSweep({ loop, cells }: Sweep): CellGrid {
  if (loop) return cellGridOf(tasksOfLoop(loop), loop.plan.seeds);
  const byTask = groupBy(cells.values(), ({ task }) => task);
  const seeds = new Map(
    [...byTask].map(([task, own]) => [
      task,
      unique(own.map(({ seed }) => seed)).sort((a, b) => a - b),
    ]),
  );
  return { tasks: [...byTask.keys()], seeds: (task) => seeds.get(task) ?? [] };
}

/**
 * Ties on resolved tasks go to the earlier generation, and within a generation to the cheaper
 * candidate.
 */
function isAhead(step: StaircaseStep, best: StaircaseStep): boolean {
  const gain = step.own.resolved.length - best.own.resolved.length;
  const isSibling = step.candidate?.generation === best.candidate?.generation;
  const isCheaper = (step.cost.ratio ?? Infinity) < (best.cost.ratio ?? Infinity);
  return gain > 0 || (gain === 0 && isSibling && isCheaper);
}

export function staircaseOf(sweep: Sweep, scoring: string, baselineName?: string): Staircase {
  const { loop } = sweep;
  const extent = cellGridOfSweep(sweep);
  const tallies = new Map<string, Tally>();
  const tally = (arm: string) => getOrSet(tallies, arm, () => tallyOf(sweep, scoring, arm, extent));
  const baseline = tally(
    loop ? BASELINE : (plannedComparisons(sweep, baselineName).baseline ?? BASELINE),
  );

  function step(own: Tally, parent: Tally, guard: CostGuard, candidate?: Candidate): StaircaseStep {
    const of = costNameFor(guard, parent);
    const ratio = isComplete(own) ? costRatio(own, parent, of) : null;
    const facts = { candidate, own, parent, cost: { of, ratio, limit: guard?.ratio ?? null } };
    const [verdict, reason] = decideVerdict(facts, scoring);
    return { ...facts, verdict, reason };
  }
  const steps = loop
    ? candidatesOf(loop).map((each) =>
        step(tally(each.arm), tally(each.generation.parent), each.generation.costGuard, each),
      )
    : [...sweep.arms]
        .filter((arm) => arm !== baseline.arm)
        .map((arm) => step(tally(arm), baseline, DEFAULT_COST_GUARD));

  let best: StaircaseStep | undefined;
  for (const each of steps) {
    // After a rescore, a parent may have fallen behind the baseline.
    const isContender =
      each.verdict === 'accepted' && each.own.resolved.length > baseline.resolved.length;
    if (isContender && (!best || isAhead(each, best))) best = each;
  }
  return { extent, baseline, steps, incumbent: best?.own ?? baseline };
}
