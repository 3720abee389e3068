/** The cells, comparisons and outcome that a report's options select from a sweep. */
import { getOrSet } from '../base/collections.js';
import { agentChangesOf, type AgentChanges } from '../sweep/agent-changes.js';
import { plannedComparisons, type ArmNames } from '../sweep/comparisons.js';
import { completeSeedsOf, lookAfter } from '../sweep/looks.js';
import { hasHoldoutTasks, HOLDOUT, tasksOfLoop } from '../sweep/loop-state.js';
import { sweepUnderScoring } from '../sweep/scoring-view.js';
import {
  taskFilter,
  type ScoringOptions,
  type SelectionOptions,
  type TaskFilter,
} from '../sweep/selection.js';
import {
  armsInRecordedOrder,
  createSettledPrefixLookup,
  isUnderWay,
  type SettledPrefixLookup,
} from '../sweep/settled-prefix.js';
import type { Cell, Sweep } from '../sweep/sweep.js';
import {
  restrictToSettledTasks,
  restrictToTasks,
  stoppingDecisionFor,
  type DecidedComparison,
} from './anytime.js';
import { armPairsOf, droppedComparisons } from './arm-pairs.js';
import { weighedOutcomesOf } from './doubts.js';
import type { KeptStatistics } from './kept-statistics.js';
import { restrictToLook, restrictToSeeds } from './looks.js';
import { defaultOutcome } from './outcome-choice.js';
import { groupOutcomesByArm, type ArmOutcomes, type Basis, type CellOutcome } from './outcomes.js';
import { testComparisons, type ArmPair, type TestedComparison } from './significance.js';
import type { OutcomeName, UnscoredMode } from './types.js';

export interface AnalysisOptions extends SelectionOptions, ScoringOptions {
  /** Compare every other arm with this one, in place of the planned comparisons. */
  baseline?: string;
  /** What to compare. The default is the plan's outcome, or `score` for results that have no pass. */
  outcome?: OutcomeName;
  unscored?: UnscoredMode;
}

export class AnalysisSet {
  readonly sweep: Sweep;
  readonly scoring: string;
  readonly where: readonly string[];
  readonly isSelected: TaskFilter;
  readonly cells: Cell[];
  readonly agentChanges: AgentChanges;
  readonly outcomes: CellOutcome[];
  readonly baseline: string | null;
  /** The comparisons to show, and those that only stay in the correction. */
  readonly pairs: readonly ArmNames[];
  readonly dropped: readonly ArmNames[];
  readonly defaultOutcome: OutcomeName;
  readonly basis: Basis;
  readonly underWay: boolean;
  /** The arms whose figures allow for looking early. */
  readonly armsInOrder: ReadonlySet<string>;
  readonly arms: readonly string[];
  readonly settledPrefix: SettledPrefixLookup;
  private readonly completeSeeds = new Map<string, number>();
  private readonly grouped = new Map<TaskFilter, (arm: string) => ArmOutcomes>();

  constructor(recordedSweep: Sweep, options: AnalysisOptions) {
    const { sweep, scoring } = sweepUnderScoring(recordedSweep, options);
    [this.sweep, this.scoring] = [sweep, scoring];
    // Default to the holdout tasks, so that tasks used to select a candidate are not pooled with the
    // tasks that test it.
    this.where = options.where ?? (hasHoldoutTasks(sweep) ? [HOLDOUT] : []);
    this.isSelected = taskFilter(sweep, { where: this.where });
    this.cells = sweep.cells.values().filter(({ task }) => this.isSelected(task));
    this.agentChanges = agentChangesOf(sweep);
    this.outcomes = weighedOutcomesOf(sweep, this.cells, scoring, this.agentChanges);

    const present = sweep.loop ? new Set(this.cells.map(({ arm }) => arm)) : sweep.arms;
    const { baseline, pairs } = plannedComparisons(sweep, options.baseline);
    this.arms = [...sweep.arms].filter((arm) => present.has(arm));
    this.baseline = baseline;
    this.pairs = sweep.loop ? pairs.filter(([arm]) => present.has(arm)) : pairs;
    this.dropped = droppedComparisons(recordedSweep, this.pairs, options.baseline);

    this.defaultOutcome = defaultOutcome(sweep, scoring);
    this.basis = {
      outcome: options.outcome ?? this.defaultOutcome,
      unscored: options.unscored ?? 'exclude',
    };
    this.underWay = isUnderWay(sweep, scoring);
    this.armsInOrder = this.underWay || sweep.looks ? armsInRecordedOrder(sweep) : new Set();
    this.settledPrefix = createSettledPrefixLookup(sweep, scoring);
  }

  /** How many comparisons share the 5% level. */
  get family(): number {
    return this.pairs.length + this.dropped.length;
  }

  /** Whether the improvement loop used any of these tasks to select its arms. */
  get isSelection(): boolean {
    const { loop } = this.sweep;
    return loop !== null && tasksOfLoop(loop).some(this.isSelected);
  }

  outcomesByArm(includes: TaskFilter = this.isSelected) {
    return getOrSet(this.grouped, includes, () =>
      groupOutcomesByArm(this.outcomes.filter(({ task }) => includes(task))),
    );
  }

  /** How many seeds all these arms have completed. */
  private completeSeedsOf(...arms: string[]): number {
    const { sweep, scoring, completeSeeds } = this;
    return Math.min(
      ...arms.map((arm) =>
        getOrSet(completeSeeds, arm, () => completeSeedsOf(sweep, arm, scoring)),
      ),
    );
  }

  /** The outcomes for the arm's anytime-valid interval, or null if it gets the ordinary one. */
  settledOutcomesOf(arm: string, includes: TaskFilter = this.isSelected): ArmOutcomes | null {
    const { looks } = this.sweep;
    if (!this.armsInOrder.has(arm)) return null;
    if (looks && lookAfter(looks, this.completeSeedsOf(arm))) return null;
    const settled = restrictToTasks(
      this.outcomesByArm(includes)(arm),
      this.settledPrefix(arm).tasks,
    );
    const seeds = looks?.afterSeeds[0]?.seeds;
    return seeds === undefined ? settled : restrictToSeeds(settled, seeds);
  }

  /** The whole family with every outcome on some tasks. The comparisons to show come first. */
  wholePairs(includes: TaskFilter = this.isSelected): ArmPair[] {
    return armPairsOf([...this.pairs, ...this.dropped], this.outcomesByArm(includes));
  }

  /** A comparison at the look that decided it, or else at the latest look that it has reached. */
  atLook(
    whole: ArmPair,
    decided: DecidedComparison | undefined,
    includes = this.isSelected,
  ): ArmPair {
    const { sweep, settledPrefix } = this;
    if (!sweep.looks) return restrictToSettledTasks(sweep, whole, settledPrefix, decided, includes);
    const seeds = decided ? (decided.seeds ?? 0) : this.completeSeedsOf(whole.arm, whole.baseline);
    const armPair = restrictToLook(whole, sweep.looks, seeds);
    return lookAfter(sweep.looks, seeds)
      ? armPair
      : restrictToSettledTasks(sweep, armPair, settledPrefix, decided, includes);
  }

  /** The whole family, each comparison with the outcomes that its test may use. */
  armPairs(includes: TaskFilter = this.isSelected): ArmPair[] {
    const { sweep, armsInOrder } = this;
    return this.wholePairs(includes).map((whole) => {
      const decided = stoppingDecisionFor(sweep, whole);
      return decided || (armsInOrder.has(whole.arm) && armsInOrder.has(whole.baseline))
        ? this.atLook(whole, decided, includes)
        : whole;
    });
  }

  /** Tests the whole family, and returns the comparisons to show. */
  test(unscored = this.basis.unscored, kept?: KeptStatistics): TestedComparison[] {
    return testComparisons(this.armPairs(), { ...this.basis, unscored }, { kept }).slice(
      0,
      this.pairs.length,
    );
  }
}
