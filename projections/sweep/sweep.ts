/** The state of a sweep: its plan, cells, runs, verdicts and charges. Most projections read this. */
import type { EventData, Status } from '../../ledgers/events/events.js';
import type { LookRule } from '../../ledgers/events/stopping-fields.js';
import type { SmallMap } from '../base/small-map.js';
import type { Activity } from './activity.js';
import type { TestsBefore } from './broken-tests.js';
import type { CellTable } from './cell-table.js';
import type { Loop } from './loop-state.js';
import type { PlanHistory } from './plan-history.js';
import type { SetAside } from './set-aside.js';

const CELL_PHASE = 'run';
export const AGENT_CHARGE = 'agent';

export interface Charge {
  phase: string | undefined;
  scoring?: string;
  reservedUsd: number | null;
  reservedTokens?: number | null;
  receipt: EventData<'cost.receipt'> | null;
}

/** One correction that a person made with `replay amend`. */
export interface Amendment {
  action: EventData<'sweep.amended'>['changes'][number]['action'];
  /** The task, the arm or the run's id. */
  target: string;
  /** For a run, its task/arm/seed. */
  cell: string | null;
  reason: string;
  /** The entry that recorded the amendment, and the time of that entry. */
  seq: number;
  at: string;
}

export type Taint = NonNullable<EventData<'run.finished'>['taints']>[number];

export interface Run {
  id: string;
  start: EventData<'run.started'>;
  /** Null for a run of another phase, such as a preflight, and for an excluded run. */
  cell: Cell | null;
  attempt: number;
  route: string;
  /** Set by the first entry that ends the run. Later ones are ignored. */
  end: EventData<'run.finished'> | null;
  /** Whether its final answer says that the work is done. Most folds drop the answer itself. */
  claimsSuccess?: boolean;
  /** By scoring. */
  verdicts: SmallMap<EventData<'verdict'>>;
  /** The failed tests that had passed on the untouched workspace, for each scoring that shows them. */
  brokenTests?: Map<string, string[]>;
  /** For each scoring, the latest reason why grading gave no verdict. */
  noVerdict?: Map<string, string>;
  /** The scorings whose graders can never give this run a verdict. */
  ungradableIn?: Set<string>;
  /** What the graders printed when they last gave no verdict, by scoring. */
  noVerdictOutputs?: Map<string, EventData<'grading.failed'>['graderOutputs']>;
  charges: SmallMap<Charge>;
  /** For a correction round, the run that it corrects. */
  follows?: Run;
  /** The verdict on this run that requested a correction round. */
  correction?: EventData<'verdict'>;
  /** Measurements that a rescore took again, by scoring. */
  remeasured?: Map<string, EventData<'run.remeasured'>>;
  /** Set only on a remeasured copy: whether the originally recorded status was final. */
  wasFinal?: boolean;
  /**
   * Why the failure was attributed to the run's candidate. An abandoned run's cell is not retried.
   */
  abandoned?: string;
  /**
   * Whether a candidate timed out on a task where its parent did not. An outage may be the cause.
   */
  isSuspect?: boolean;
  /** Whether the run's failure got its fleet worker set aside. */
  isWorkerSuspect?: boolean;
  /** Set only on an amended copy: the amendment that passes or fails the run. */
  givenVerdict?: Amendment;
  /** Set only on an amended copy: the amendment that excludes the run's task or arm. */
  exclusion?: Amendment;
  /** Whether the run's arm was changed afterwards, which is allowed while an arm has no result. */
  isOfEarlierArm?: boolean;
}

export interface Cell {
  task: string;
  arm: string;
  seed: number;
  /** The run that gives the cell its result: the one with the highest attempt number. */
  run: Run | null;
  runs: number;
  /** How many of the cell's runs ended as `dead` or `error`. */
  failures: number;
}

/** With `retired`, only those arms have stopped. Without it, the whole sweep has. */
export type StoppingDecision = EventData<'sweep.decided'> & { retired?: string[] };

export interface Sweep {
  /** The latest value that a plan gave for each field. */
  plan: Pick<
    EventData<'sweep.planned'>,
    'name' | 'baseline' | 'comparisons' | 'outcome' | 'design'
  >;
  /** What changed in the sweep after results had begun to come in. */
  earlier: PlanHistory;
  /** In order of first appearance in the ledger, as are `cells` and `runs`. */
  arms: Set<string>;
  plannedRoutes: Map<string, string>;
  tasks: Map<string, { tags: Set<string>; prompt: string | null; isGraded?: boolean }>;
  testsBefore: TestsBefore;
  /** Task ids, in the random order that the plans recorded. */
  order: Set<string>;
  cells: CellTable;
  runs: Map<string, Run>;
  /** Spend that belongs to no started run. */
  otherCharges: Map<string, Charge>;
  scorings: Set<string>;
  /** The scorings that remeasured at least one run. */
  remeasuredScorings: Set<string>;
  /** The arms that have correction rounds. */
  armsWithRounds: Set<string>;
  /** The newest finished scoring. */
  scoring: string;
  stopped: EventData<'sweep.stopped'> | null;
  /** The latest rule for stopping early that a plan recorded. */
  looks: LookRule | null;
  /**
   * The decision to stop early. It is cleared when a cell is added, or a run starts in an arm that
   * had stopped.
   */
  decided: StoppingDecision | null;
  /**
   * The scorings that a rescore replaced before the sweep had finished, each with the stopping
   * decision at that time.
   */
  unfinishedWhenRescored: Map<string, Sweep['decided']>;
  /** The amendments that have not been undone, oldest first. */
  amendments: readonly Amendment[];
  amendmentsWhenDecided: readonly Amendment[];
  /** Whether any runner was told to stop as soon as the sweep was decided. */
  couldStopEarly: boolean;
  /** How many retries the latest runner allows each cell. */
  retries: number | null;
  /** The number of entries that refer to a run with no `run.started`. */
  strayEntries: number;
  /** The fleet workers that the latest runner has set aside, by `workKey`. */
  setAside: Map<string, SetAside>;
  /** The cuts at damage, and the salvages. */
  repairs: readonly EventData<'ledger.repaired'>[];
  /** The exports that made this ledger from others. */
  copies: readonly EventData<'ledger.copied'>[];
  loop: Loop | null;
  activity: Activity;
}

/** Whether a run with this status is final. A run with any other status is repeated. */
export function isFinal(status: Status | undefined): boolean {
  return status === 'completed' || hitLimit(status);
}

/** The runs of cells that a runner of ours made and that are final, in the order of their starts. */
export function ownResultsOf({ runs }: Sweep): Run[] {
  return [...runs.values()].filter(
    ({ cell, start, end }) => cell && start.runner && isFinal(end?.status),
  );
}

/** The name of the format in which the run's agent prints. */
export function streamOf({ start: { agent } }: Run): string | null | undefined {
  return agent?.stream ?? agent?.kind;
}

/**
 * Whether a cell needs another run, given its last run. Remeasuring can make a run final, but never
 * makes a final run need repeating.
 */
export function needsRun(run: Run | null | undefined, scoring = ''): boolean {
  if (run?.givenVerdict ?? run?.end?.taints) return false;
  if (run?.remeasured?.get(scoring)?.end.taints) return false;
  if (!run?.end || run.correction) return true;
  if (run.isSuspect) return run.abandoned === undefined;
  return !(
    run.abandoned !== undefined ||
    isFinal(run.end.status) ||
    run.wasFinal === true ||
    isFinal(run.remeasured?.get(scoring)?.end.status)
  );
}

/** Whether the cell failed on every attempt that the runner allows, and is left unscored. */
export function hasExhaustedRetries({ retries, loop }: Sweep, { run, failures }: Cell): boolean {
  // The improvement loop has no retry limit: it waits for an outage to pass, and abandons a run
  // whose failure is the candidate's fault.
  if (loop) return false;
  const hasFailed = run?.end?.status === 'dead' || run?.end?.status === 'error';
  return hasFailed && retries !== null && (failures > retries || run.end?.cause === 'setup');
}

export function hitLimit(status: Status | undefined): boolean {
  return status === 'timeout' || status === 'capped';
}

export function phaseOf(start: Run['start']): string {
  return start.phase ?? CELL_PHASE;
}

export function isCellRun(start: Run['start']): boolean {
  return phaseOf(start) === CELL_PHASE;
}

/**
 * Whether a charge belongs to the run's own phase. A model judge's charge, for example, does not.
 */
export function isOwnCharge(run: Run, { phase }: { phase?: string }): boolean {
  return phase === undefined || phase === phaseOf(run.start);
}

export function cellKey({ task, arm, seed }: { task: string; arm: string; seed: number }): string {
  return `${seed} ${task.length} ${task}${arm}`;
}

/** Whether the run touched what gives the answer away, and no person has given it a verdict since. */
export function isTainted(run: Run | null | undefined): boolean {
  return run?.end?.taints !== undefined && !run.givenVerdict;
}

export function isGradable(run: Run | null | undefined): boolean {
  return run?.end?.status === 'completed' && !run.end.taints;
}

/**
 * Only a gradable run is scored, unless a person gave the verdict. Otherwise a rate-limited run
 * would count as a wrong answer.
 */
export function verdictOf(run: Run | null, scoring: string): EventData<'verdict'> | null {
  return run && (isGradable(run) || run.givenVerdict) ? (run.verdicts.get(scoring) ?? null) : null;
}

export function scoreOf(verdict: EventData<'verdict'>): number {
  return verdict.score ?? Number(verdict.pass);
}

export function isPartialScore(score: number | null | undefined): boolean {
  return typeof score === 'number' && score > 0 && score < 1;
}

const TAINT_NAMES = new Map([
  ['hidden', 'hidden files'],
  ['solution', 'a solution'],
  ['repository', 'a repository with later commits'],
  ['sweep-file', 'the answers in the sweep file'],
  ['ledger', 'the ledger'],
  ['other-job', 'the workspace of another run or grader'],
]);

export function taintName({ kind }: Taint): string {
  return TAINT_NAMES.get(kind) ?? kind;
}

/** Whether grading again could give a verdict to a completed run that has none. */
export function isWorthRegrading(run: Run, scoring: string): boolean {
  return !run.end?.taints && !run.ungradableIn?.has(scoring);
}

/** Why a run that has ended has no verdict. */
export function reasonUnscored({ end, noVerdict }: Run, scoring: string): string | null {
  const [taint] = end?.taints ?? [];
  if (taint) return `tainted, since ${taint.tool} touched ${taintName(taint)} (${taint.path})`;
  return noVerdict?.get(scoring) ?? end?.reason ?? null;
}

export function cellName({ task, arm, seed }: { task: string; arm: string; seed: number }): string {
  return `${task}/${arm}/${seed}`;
}
