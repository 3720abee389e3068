/** The paired report: which arm is better, by how much, with what confidence, and at what cost. */
import { badInput } from '../../ledgers/errors.js';
import { compareText, countOf, groupBy, unique } from '../base/collections.js';
import { plural } from '../base/format.js';
import type { ReplayPosition } from '../base/projection.js';
import { amendmentsOf, exclusionOf, withoutAmendments } from '../sweep/amendments.js';
import { defaultBaseline } from '../sweep/comparisons.js';
import { cellVerdictOf } from '../sweep/correction-rounds.js';
import { sweepProjection } from '../sweep/fold-sweep.js';
import { taskGroups, type GroupingOptions, type TaskFilter } from '../sweep/selection.js';
import { liveProgressOf, statusesOf, type Observed } from '../sweep/sweep-status.js';
import { scoreOf, type Run, type Sweep } from '../sweep/sweep.js';
import { AnalysisSet, type AnalysisOptions } from './analysis-set.js';
import { stoppingDecisionFor } from './anytime.js';
import { armReport } from './arm-report.js';
import { choiceNotes } from './choice-notes.js';
import { comparisonNotes, otherModelNotes, taintNotes, versionNotes } from './comparison-notes.js';
import { comparisonReport, otherResultOf } from './comparison.js';
import { conclusionInSource, copyNotes } from './copy-notes.js';
import { gateResults, parseGate, type ReportedComparison } from './gates.js';
import { KeptStatistics } from './kept-statistics.js';
import { leaderOf } from './leader.js';
import { loopNote, sweepNotes } from './notes.js';
import { processReadersOf } from './process-measures.js';
import { progressNotes, unfinishedWorkNotes } from './progress-notes.js';
import { rankCauses, summaryOf } from './rank-causes.js';
import { testComparisons } from './significance.js';
import { neverUsedNotes, sharedSkillsOf } from './treatments.js';
import type {
  ArmReport,
  Comparison,
  GateResult,
  Note,
  OtherResult,
  Report,
  UnscoredMode,
} from './types.js';

const MAX_CAUSES = 5;

export interface ReportOptions extends AnalysisOptions, GroupingOptions {
  /** Conditions such as `better`, `no-worse=0.05` or `cost=1.2:rules`, whose outcomes are in `gates`. */
  gate?: readonly string[];
}

/** What the figures of every arm and comparison are computed with. */
function contextOf({ sweep, outcomes, basis, family }: AnalysisSet, kept = new KeptStatistics()) {
  const axes = new Set<string>();
  let partialScores = false;
  for (const { verdict } of outcomes) {
    if (verdict?.axes) for (const axis of Object.keys(verdict.axes)) axes.add(axis);
    if (verdict && scoreOf(verdict) !== Number(verdict.pass)) partialScores = true;
  }
  return {
    ...basis,
    family,
    sweep,
    axes: [...axes].sort(compareText),
    ...processReadersOf(outcomes),
    sharedSkills: sharedSkillsOf(outcomes),
    partialScores,
    kept,
  };
}
type Context = ReturnType<typeof contextOf>;

function runsOn({ runs }: Sweep, includes: TaskFilter): Run[] {
  return [...runs.values()].filter(({ start }) => includes(start.task));
}

function armReports(
  set: AnalysisSet,
  context: Context,
  includes: TaskFilter,
  runs = runsOn(set.sweep, includes),
): ArmReport[] {
  const runsByArm = groupBy(runs, ({ start }) => start.arm);
  return set.arms.map((arm) =>
    armReport(arm, set.outcomesByArm(includes)(arm), runsByArm.get(arm) ?? [], {
      ...context,
      settled: set.settledOutcomesOf(arm, includes),
    }),
  );
}

function groupsOf(set: AnalysisSet, overall: Context, key: string): Report['groups'] {
  // A group's figures would take the place of the overall ones, which have the same names.
  const context = { ...overall, kept: new KeptStatistics() };
  const groups = taskGroups(set.sweep, key, set.isSelected).map(({ group, includes }) => ({
    group,
    includes,
    armPairs: set.armPairs(includes),
  }));
  // Testing enough subgroups always finds a significant one by chance, so they share one correction.
  const tested = testComparisons(
    groups.flatMap(({ armPairs }) => armPairs),
    set.basis,
  );
  return groups.map(({ group, includes }, index) => ({
    group,
    arms: armReports(set, context, includes),
    comparisons: tested
      .slice(index * set.family, index * set.family + set.pairs.length)
      .map((each) => comparisonReport(each, { ...context, family: tested.length })),
  }));
}

/** Looks up a comparison's result in another reading of the ledger. */
function resultsIn(set: AnalysisSet): (comparison: Comparison) => OtherResult | undefined {
  const tested = set.test();
  return ({ arm, baseline }) => {
    const same = tested.find(({ armPair }) => armPair.arm === arm && armPair.baseline === baseline);
    return same && otherResultOf(same.chosen, same.conclusion);
  };
}

function gatesOf(
  set: AnalysisSet,
  comparisons: readonly ReportedComparison[],
  options: ReportOptions,
) {
  const { sweep, cells, isSelection } = set;
  return gateResults(options.gate ?? [], comparisons, {
    cells,
    arms: sweep.arms,
    isDecided: ({ armPair }) => stoppingDecisionFor(sweep, armPair) !== undefined,
    isSelection,
    isRescoreUnfinished: sweep.activity.unfinishedRescores.has(set.scoring),
    isBaselineArbitrary:
      options.baseline === undefined &&
      !sweep.plan.comparisons &&
      defaultBaseline(sweep).source === 'order',
  });
}

function comparisonsOf(set: AnalysisSet, context: Context): ReportedComparison[] {
  return set
    .test(context.unscored, context.kept)
    .map((tested) => ({ tested, figures: comparisonReport(tested, context) }));
}

function* amendedGateNotes(
  gates: readonly GateResult[],
  unamended: AnalysisSet,
  options: ReportOptions,
): Generator<Note> {
  const isMet = (results: readonly GateResult[], gate: string) =>
    results.every((each) => each.gate !== gate || each.met);
  const before = gatesOf(unamended, comparisonsOf(unamended, contextOf(unamended)), options);
  for (const gate of unique(options.gate ?? [])) {
    if (isMet(gates, gate) === isMet(before, gate)) continue;
    yield {
      code: 'amended',
      message: `The gate ${gate} depends on the amendments. Without them it would ${isMet(before, gate) ? '' : 'not '}be met.`,
    };
  }
}

/** Excluded cells are neither run nor rescored, so the result without the amendments may lack them. */
function* excludedCellNotes(
  recordedSweep: Sweep,
  { cells, scoring }: AnalysisSet,
  comparisons: readonly ReportedComparison[],
): Generator<Note> {
  const differs = ({ figures: { conclusion, withoutAmendments: other } }: ReportedComparison) =>
    other !== undefined && other.conclusion !== conclusion;
  const missing = countOf(
    cells,
    (cell) => exclusionOf(recordedSweep, cell) !== undefined && !cellVerdictOf(cell.run, scoring),
  );
  if (missing === 0 || !comparisons.some(differs)) return;
  yield {
    code: 'amended',
    message: `${plural(missing, 'excluded cell has', 'excluded cells have')} no verdict in this scoring, so the ledger cannot tell what the whole sweep would have concluded.`,
  };
}

/**
 * `observed` changes no figure. It only lets the notes say that a runner was killed. A caller that
 * has already analysed this sweep with these options passes that in, so that it is not done again.
 */
export function reportOf(
  recordedSweep: Sweep,
  { head }: ReplayPosition,
  options: ReportOptions,
  observed: Observed = {},
  set = new AnalysisSet(recordedSweep, options),
  { causes } = rankCauses(set, { top: MAX_CAUSES }),
): Report {
  const { sweep, scoring, baseline, where, outcomes, underWay } = set;
  const { outcome, unscored } = set.basis;
  const context = contextOf(set, KeptStatistics.of(recordedSweep));
  const comparisons = comparisonsOf(set, context);

  const amendments = amendmentsOf(recordedSweep);
  const unamended =
    amendments.length > 0
      ? new AnalysisSet(withoutAmendments(recordedSweep), { ...options, outcome })
      : null;
  const unamendedResult = unamended && resultsIn(unamended);
  const isSubgroup = where.length > 0 && !sweep.loop;
  const overallResult = isSubgroup
    ? resultsIn(new AnalysisSet(recordedSweep, { ...options, where: [] }))
    : null;
  for (const { figures } of comparisons) {
    if (overallResult) figures.onAllTasks = overallResult(figures);
    const inSource = conclusionInSource(sweep, figures);
    if (inSource) figures.inSource = inSource;
    if (unamendedResult) figures.withoutAmendments = unamendedResult(figures);
  }

  const armPairs = comparisons.map(({ tested }) => tested.armPair);
  const anytime =
    armPairs.length > 0
      ? armPairs.some((each) => each.anytime)
      : set.arms.some((arm) => set.settledOutcomesOf(arm));
  const otherMode: UnscoredMode = unscored === 'exclude' ? 'fail' : 'exclude';
  const otherwise = outcomes.some(({ verdict }) => !verdict)
    ? set.test(otherMode, context.kept)
    : [];
  const liveProgress = liveProgressOf(sweep, set.cells, observed);
  const { cutOff, ...counts } = liveProgress;
  const gates = options.gate?.length ? gatesOf(set, comparisons, options) : undefined;
  const { dropped, defaultOutcome } = set;
  const runs = runsOn(sweep, set.isSelected);
  const arms = armReports(set, context, set.isSelected, runs);
  const notes = [
    ...neverUsedNotes(arms),
    ...(sweep.loop ? [loopNote(set.isSelection)] : []),
    ...unfinishedWorkNotes(statusesOf(sweep, scoring, observed), scoring),
    ...progressNotes(sweep, liveProgress, {
      underWay,
      anytime,
      armPairs,
    }),
    ...choiceNotes(recordedSweep, {
      requested: options,
      baseline,
      outcome,
      defaultOutcome,
      dropped,
    }),
    ...sweepNotes(sweep, runs, scoring),
    ...taintNotes(outcomes),
    ...otherModelNotes(outcomes),
    ...versionNotes(set),
    ...comparisonNotes(
      comparisons.map((each, index) => ({
        ...each,
        alternative: { unscored: otherMode, conclusion: otherwise[index]?.conclusion },
      })),
      set.family,
    ),
    ...(unamended ? excludedCellNotes(recordedSweep, unamended, comparisons) : []),
    ...(gates && unamended ? amendedGateNotes(gates, unamended, options) : []),
  ];
  return {
    head,
    name: sweep.plan.name ?? null,
    scoring,
    outcome,
    unscored,
    where: [...where],
    baseline,
    progress: { ...counts, inFlight: counts.inFlight + cutOff },
    anytime,
    arms,
    comparisons: comparisons.map(({ figures }) => figures),
    leader: leaderOf(set),
    causes: causes.slice(0, MAX_CAUSES).map(summaryOf),
    notes: [...copyNotes(sweep, runs, notes), ...notes],
    amendments,
    ...(gates && { gates }),
    ...(options.by !== undefined && { groups: groupsOf(set, context, options.by) }),
  };
}

/** A caller of the library may pass any string. */
export function requireValidBasis(options: AnalysisOptions): void {
  const unscored: string = options.unscored ?? 'exclude';
  if (unscored !== 'exclude' && unscored !== 'fail') {
    throw badInput(`unscored must be "exclude" or "fail", not "${unscored}"`);
  }
  const outcome: string = options.outcome ?? 'pass';
  if (outcome !== 'pass' && outcome !== 'score') {
    throw badInput(`outcome must be "pass" or "score", not "${outcome}"`);
  }
}

export function report(options: ReportOptions = {}) {
  requireValidBasis(options);
  options.gate?.forEach(parseGate);
  return sweepProjection((sweep, position) => reportOf(sweep, position, options));
}
