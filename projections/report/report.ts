/** The paired report: which arm is better, by how much, with what confidence, and at what cost. */
import { badInput } from '../../ledgers/errors.js';
import { compareText, fastFlatMap, unique } from '../base/collections.js';
import type { ReplayPosition } from '../base/projection.js';
import { sweepProjection } from '../sweep/fold-sweep.js';
import { HOLDOUT, tasksOfLoop } from '../sweep/loop-state.js';
import { progressOf } from '../sweep/progress.js';
import { sweepUnderScoring } from '../sweep/scoring-view.js';
import {
  taskFilter,
  taskGroups,
  type GroupingOptions,
  type ScoringOptions,
  type SelectionOptions,
  type TaskFilter,
} from '../sweep/selection.js';
import {
  armsInRecordedOrder,
  createSettledPrefixLookup,
  isUnderWay,
} from '../sweep/settled-prefix.js';
import { scoreOf, type Sweep } from '../sweep/sweep.js';
import { restrictToSettledTasks, stoppingDecisionFor } from './anytime.js';
import { armPairsOf, plannedComparisons } from './arm-pairs.js';
import { armReport } from './arm-report.js';
import { comparisonReport } from './comparison.js';
import { gateResults, parseGate } from './gates.js';
import { comparisonNotes, loopNote, sweepNotes } from './notes.js';
import { cellOutcomesOf, groupOutcomesByArm } from './outcomes.js';
import { prepareProcessReaders } from './process-measures.js';
import { progressNotes } from './progress-notes.js';
import { testComparisons, type TestedComparison } from './significance.js';
import type { Report, UnscoredMode } from './types.js';

export interface ReportOptions extends SelectionOptions, GroupingOptions, ScoringOptions {
  /** Compare every other arm with this one, in place of the planned comparisons. */
  baseline?: string;
  unscored?: UnscoredMode;
  /** Conditions such as `better`, `no-worse=0.05` or `cost=1.2:rules`, whose outcomes are in `gates`. */
  gate?: readonly string[];
}

export function reportOf(
  recordedSweep: Sweep,
  { head }: ReplayPosition,
  options: ReportOptions,
): Report {
  const { unscored = 'exclude', by, gate = [] } = options;
  const { sweep, scoring } = sweepUnderScoring(recordedSweep, options);
  // Default to the holdout tasks, so that tasks used to select a candidate are not pooled with the
  // tasks that test it.
  const where = options.where ?? (sweep.loop?.holdouts.length ? [HOLDOUT] : []);
  const isSelected = taskFilter(sweep, { where });
  const cells = [...sweep.cells.values()].filter(({ task }) => isSelected(task));
  const presentArms = sweep.loop ? new Set(cells.map(({ arm }) => arm)) : sweep.arms;
  const { baseline, pairs: planned } = plannedComparisons(sweep, options.baseline);
  const pairs = sweep.loop ? planned.filter(([arm]) => presentArms.has(arm)) : planned;
  const isSelection = sweep.loop !== null && tasksOfLoop(sweep.loop).some(isSelected);
  const runs = [...sweep.runs.values()].filter(({ start }) => isSelected(start.task));
  const outcomes = cellOutcomesOf(cells, scoring);
  const verdicts = outcomes.map(({ verdict }) => verdict).filter((verdict) => verdict !== null);
  const underWay = isUnderWay(sweep, scoring);
  const armsInOrder = underWay ? armsInRecordedOrder(sweep) : new Set<string>();
  const settledPrefix = createSettledPrefixLookup(sweep, scoring);
  const context = {
    margin: sweep.decided?.margin,
    unscored,
    axes: unique(fastFlatMap(verdicts, ({ axes }) => (axes ? Object.keys(axes) : []))).sort(
      compareText,
    ),
    ...prepareProcessReaders(outcomes),
    partialScores: verdicts.some((verdict) => scoreOf(verdict) !== Number(verdict.pass)),
  };

  function analyseTasks(includes: TaskFilter) {
    const outcomesOfArm = groupOutcomesByArm(outcomes.filter(({ task }) => includes(task)));
    const arms = [...sweep.arms]
      .filter((arm) => presentArms.has(arm))
      .map((arm) => {
        const armRuns = runs.filter(({ start }) => start.arm === arm && includes(start.task));
        const settled = armsInOrder.has(arm) ? settledPrefix(arm).tasks : null;
        return armReport(arm, outcomesOfArm(arm), armRuns, { ...context, settled });
      });
    const armPairs = armPairsOf(pairs, outcomesOfArm).map((armPair) =>
      (armsInOrder.has(armPair.arm) && armsInOrder.has(armPair.baseline)) ||
      stoppingDecisionFor(sweep, armPair)
        ? restrictToSettledTasks(sweep, armPair, settledPrefix, includes)
        : armPair,
    );
    return { arms, armPairs };
  }

  /**
   * Testing enough subgroups always finds a significant one by chance, so all groups share one
   * multiple-comparison correction.
   */
  function groupsBy(key: string): Report['groups'] {
    const groups = taskGroups(sweep, key, isSelected).map(({ group, includes }) => ({
      group,
      ...analyseTasks(includes),
    }));
    const tested = testComparisons(
      groups.flatMap(({ armPairs }) => armPairs),
      unscored,
    );
    return groups.map(({ group, arms }, index) => ({
      group,
      arms,
      comparisons: tested
        .slice(index * pairs.length, (index + 1) * pairs.length)
        .map((each) => comparisonReport(each, { ...context, family: tested.length })),
    }));
  }

  const { arms, armPairs } = analyseTasks(isSelected);
  const anytime =
    armPairs.length > 0 ? armPairs.some((armPair) => armPair.anytime) : armsInOrder.size > 0;
  const family = armPairs.length;
  const alternativeUnscored = unscored === 'exclude' ? 'fail' : 'exclude';
  const testedAlternative =
    verdicts.length < outcomes.length ? testComparisons(armPairs, alternativeUnscored) : [];
  const progress = progressOf(cells);
  const notes = [
    ...(sweep.loop ? [loopNote(isSelection)] : []),
    ...progressNotes(sweep, progress, { underWay, anytime, armPairs }),
    ...sweepNotes(sweep, runs, scoring),
  ];
  const reportedComparisons = testComparisons(armPairs, unscored).map((tested, index) => {
    const figures = comparisonReport(tested, { ...context, family });
    const alternative = {
      unscored: alternativeUnscored,
      tested: testedAlternative[index],
    } as const;
    notes.push(...comparisonNotes(tested, figures, alternative, family));
    return { tested, figures };
  });
  const isDecided = ({ armPair }: TestedComparison) =>
    stoppingDecisionFor(sweep, armPair) !== undefined;
  return {
    head,
    name: sweep.plan.name ?? null,
    scoring,
    unscored,
    where: [...where],
    baseline,
    progress,
    anytime,
    arms,
    comparisons: reportedComparisons.map(({ figures }) => figures),
    notes,
    ...(gate.length > 0 && {
      gates: gateResults(gate, reportedComparisons, {
        cells,
        arms: sweep.arms,
        isDecided,
        isSelection,
      }),
    }),
    ...(by !== undefined && { groups: groupsBy(by) }),
  };
}

export function report(options: ReportOptions = {}) {
  const unscored: string = options.unscored ?? 'exclude';
  if (unscored !== 'exclude' && unscored !== 'fail') {
    throw badInput(`unscored must be "exclude" or "fail", not "${unscored}"`);
  }
  options.gate?.forEach(parseGate);
  return sweepProjection((sweep, position) => reportOf(sweep, position, options));
}
