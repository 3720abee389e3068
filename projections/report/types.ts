import type { Status } from '../../ledgers/events/events.js';
import type { Estimate } from '../statistics/paired.js';
import type { Tally } from '../statistics/pass-rate.js';
import type { RatioEstimate } from '../statistics/ratio.js';
import type { SignFlipResult } from '../statistics/sign-flip.js';
import type { Interval } from '../statistics/summary.js';
import type { Amendment } from '../sweep/amendments.js';
import type { Progress } from '../sweep/progress.js';
import type { CauseSummary } from './rank-causes.js';

/** What to do with a cell that ended without a verdict. */
export type UnscoredMode = 'exclude' | 'fail';
/** What arms are compared on: whether a run passed, or its score between 0 and 1. */
export type OutcomeName = 'pass' | 'score';
export type DoubtKind = 'limits' | 'crashes' | 'other-models' | 'other-versions' | 'taints';
export type Conclusion = 'better' | 'worse' | 'inconclusive';
export type MeasureName = 'score' | 'usd' | 'tokens' | 'wallSeconds';

export type ProcessName =
  | 'toolCalls'
  | 'reads'
  | 'narrowReads'
  | 'searches'
  | 'steps'
  | 'contextTokens'
  | 'finalContext'
  | 'filesChanged'
  | 'linesChanged';

/** How often an arm used one of its skills or MCP servers. */
export interface TreatmentUse {
  /** `skill` or `mcp`. */
  kind: string;
  name: string;
  /** Null if no run shows whether it was used. */
  usedIn: number | null;
  /** The runs that show whether it was used. */
  runs: number;
  /** Those of `runs` in which the agent asked for a skill, and did not get it. */
  failedIn: number;
  /** The other runs. */
  unknownIn: number;
}

export interface ArmReport {
  arm: string;
  /** The number of tasks that `passRate` is computed from. */
  tasks: number;
  /** Cells with a verdict, and cells that ended without one. */
  scored: number;
  unscored: number;
  passed: number;
  passRate: number | null;
  interval: Interval | null;
  /** The mean over tasks of the mean score, and its interval. Null unless the outcome is the score. */
  meanScore: number | null;
  scoreInterval: Interval | null;
  passAtK: Record<string, number>;
  passHatK: Record<string, number>;
  /** How many tasks have at least k seeds. */
  tasksAtK: Record<string, number>;
  /** The known spend of all the arm's runs. It includes retries and excludes model judges. */
  usd: number | null;
  usdComplete: boolean;
  /** The median of each measure over the arm's cells. */
  medians: Record<MeasureName, number | null>;
  axisMedians: Record<string, number | null>;
  /** The median of each process measure. */
  process: Partial<Record<ProcessName, number | null>>;
  /**
   * Call counts by tool name, for every tool that any arm called. Null if this arm's output does
   * not show tool calls.
   */
  tools: Record<
    string,
    { calls: number; median: number | null; usedIn: number; cells: number } | null
  >;
  treatments: TreatmentUse[];
  /**
   * The number of correction rounds: runs that were told what a grader found wrong with the
   * previous run.
   */
  corrections: number;
  /** The unscored cells, by how their last run ended. */
  unscoredBy: { status: Status; reason: string | null; cells: number }[];
  /**
   * Runs that had to be repeated: `retries` after a failure or a kill, and `quotaRetries` after a
   * quota refusal.
   */
  retries: number;
  quotaRetries: number;
  /** How many of the arm's cells each model answered, in whole or part. */
  models: Record<string, number>;
}

/**
 * A task-paired comparison of a measure other than pass rate. It has no multiple-comparison
 * correction.
 */
export interface Measure extends Estimate, RatioEstimate {
  exploratory: true;
  /** Null, as is the interval, when the report may give only anytime-valid statistics. */
  p: number | null;
  method: SignFlipResult['method'] | null;
  tasks: number;
  /** Tasks that both arms ran, but on which a value is unknown or only a lower bound. */
  tasksLeftOut: number;
  /** Means per run. */
  baseline: number;
  arm: number;
  /** The arms whose mean is a lower bound, because a crash did not report all that it used. */
  lowerBounds: string[];
}

export interface AnytimeScope {
  /**
   * The comparison uses the first `settled` tasks of the recorded order, which has `of` tasks in
   * all.
   */
  settled: number;
  of: number;
  /** The cell that must settle before the next task can be included. */
  waitingFor: string | null;
  /** The margin that the sweep was stopped with, if the difference lies within that margin. */
  withinMargin: number | null;
}

/** The planned look that a comparison is from. Its p and interval allow for all the sweep's looks. */
export interface Look {
  /** The comparison uses the first `seeds` seeds, `of` so many that are planned. */
  seeds: number;
  of: number;
  /** This look's part of the 0.05. `p` is the test's own p-value, times 0.05 over this. */
  level: number;
  /** The margin that the sweep was stopped with, if the difference lies within that margin. */
  withinMargin: number | null;
  /** Whether the comparison was given up as unlikely to find a winner. */
  futile: boolean;
}

/** A comparison's result under another reading of the same ledger. */
export interface OtherResult {
  tasks: number;
  baselineRate: number | null;
  armRate: number | null;
  difference: number | null;
  pAdjusted: number | null;
  conclusion: Conclusion;
}

export interface DoubtedResult extends OtherResult {
  /** The doubts that are applied together. */
  kinds: DoubtKind[];
  /** Whether it has another conclusion, or a difference that is at least 5 points away. */
  changesPicture: boolean;
}

/** The arms with the highest result, on the tasks scored in every arm and under all these doubts. */
export interface Leader {
  arms: string[];
  tasks: number;
  doubts: DoubtKind[];
}

/** What it would take to settle an inconclusive comparison. */
export interface NextStep {
  moreTasks: number;
  /** The difference that they would find 80% of the time. Null if they are the rest of the plan. */
  difference: number | null;
  /** About what they would cost in these two arms. */
  usd: number | null;
}

export interface Comparison extends Estimate {
  baseline: string;
  arm: string;
  /** Tasks scored in both arms, and each arm's pass rate or mean score on them. */
  tasks: number;
  baselineRate: number | null;
  armRate: number | null;
  p: number | null;
  pAdjusted: number | null;
  method: SignFlipResult['method'] | 'anytime-valid';
  anytime: AnytimeScope | null;
  /** Present if the sweep planned to stop early. */
  look?: Look;
  wins: number;
  losses: number;
  conclusion: Conclusion;
  /** The same test with `timeout` and `capped` runs counted as failures. */
  withLimitsAsFailures: { difference: number | null; p: number | null; pAdjusted: number | null };
  /** The comparison under each combination of doubts. Those that change the most come first. */
  doubts: DoubtedResult[];
  /** Null unless the comparison is inconclusive. */
  nextStep: NextStep | null;
  /** With `where`, the comparison on all tasks. */
  onAllTasks?: OtherResult;
  /** If the ledger is a subset of another, what that one concluded on all its tasks. */
  inSource?: string;
  /** If the ledger is amended, the comparison as it would be otherwise. */
  withoutAmendments?: OtherResult;
  /** About the smallest difference that this sweep would find 80% of the time. */
  detectableDifference: number | null;
  measures: Record<MeasureName, Measure | null>;
  axes: Record<string, Measure | null>;
  process: Partial<Record<ProcessName, Measure | null>>;
  tools: Record<string, Measure | null>;
  /** The tasks where the arms differ, largest difference first. */
  disagreements: { task: string; baseline: Tally; arm: Tally; difference: number }[];
}

export interface ReportStatistics {
  arms: ArmReport[];
  comparisons: Comparison[];
}

export interface Note {
  code: string;
  message: string;
}

export interface GateResult {
  gate: string;
  /** Null where there is no comparison. */
  arm: string | null;
  baseline: string | null;
  met: boolean;
  /** The difference, its lower bound, or the ratio. */
  value: number | null;
  reason: string;
}

export interface Report extends ReportStatistics {
  head: string;
  name: string | null;
  scoring: string;
  outcome: OutcomeName;
  unscored: UnscoredMode;
  where: string[];
  baseline: string | null;
  progress: Progress;
  /** Whether the report's tests and intervals are anytime-valid. */
  anytime: boolean;
  /** Null with fewer than three arms, or if no task is scored in all. */
  leader: Leader | null;
  /** The first few causes of failure. The `failures` projection has them all. */
  causes: CauseSummary[];
  notes: Note[];
  amendments: Amendment[];
  gates?: GateResult[];
  groups?: (ReportStatistics & { group: string })[];
}
