/** Decides which comparisons need no more runs, by the same tests that the report shows. */
import type { EventData } from '../../ledgers/events/events.js';
import { unique } from '../base/collections.js';
import { AnalysisSet } from '../report/analysis-set.js';
import { restrictToTasks, stoppingDecisionFor, type DecidedComparison } from '../report/anytime.js';
import { estimateOf } from '../report/comparison.js';
import { isEarlyLook } from '../report/looks.js';
import {
  conclusionOfAnalysis,
  isWithinMargin,
  testComparisons,
  type ArmPair,
  type TestedComparison,
} from '../report/significance.js';
import type { StoppingDecision } from '../report/stopping-decision.js';
import { FUTILITY_BOUNDS, isFutile } from '../statistics/futility.js';
import { differenceOf } from '../statistics/paired-test.js';
import { hasRandomOrder } from '../sweep/settled-prefix.js';
import type { Sweep } from '../sweep/sweep.js';
import { LookTracker } from './look-tracker.js';
import type { SchedulerState } from './scheduler-state.js';
import { summariesOf } from './summaries.js';

type StoppingSettings = Pick<
  EventData<'runner.started'>,
  'stopWhenDecided' | 'margin' | 'stopForFutility'
>;

/** A sweep that runs task by task is checked for futility after these numbers of tasks. */
function futilityChecksOf({ order, looks }: Sweep): number[] {
  return looks?.afterSeeds.length === 1
    ? FUTILITY_BOUNDS.map(({ share }) => Math.ceil(share * order.size))
    : [];
}

/** The share of its runs that a comparison has used, or 0 where futility is not checked. */
function futilityShareOf(sweep: Sweep, { anytime, look }: ArmPair): number {
  if (!anytime) return look ? look.seeds / look.of : 0;
  return futilityChecksOf(sweep).includes(anytime.settled) ? anytime.settled / anytime.of : 0;
}

function outcomeOf(sweep: Sweep, tested: TestedComparison, settings: StoppingSettings) {
  const { armPair, chosen, conclusion } = tested;
  if (conclusion !== 'inconclusive') return conclusion;
  if (settings.margin && isWithinMargin(tested, settings.margin)) return 'within-margin';
  const differences = chosen.pairs.map(differenceOf);
  return settings.stopForFutility && isFutile(differences, futilityShareOf(sweep, armPair))
    ? 'futile'
    : null;
}

/** The comparison as it stood at each check for futility, however many tasks have settled since. */
function atFutilityChecks(sweep: Sweep, latest: ArmPair): ArmPair[] {
  const { anytime, armOutcomes, baselineOutcomes } = latest;
  if (!anytime) return [];
  return futilityChecksOf(sweep)
    .filter((settled) => settled < anytime.settled)
    .map((settled) => {
      const tasks = [...sweep.order].slice(0, settled);
      return {
        ...latest,
        armOutcomes: restrictToTasks(armOutcomes, tasks),
        baselineOutcomes: restrictToTasks(baselineOutcomes, tasks),
        anytime: { ...anytime, settled },
      };
    });
}

/** Tests a comparison at each look that may decide it. */
function testLooks(set: AnalysisSet, whole: ArmPair, settings: StoppingSettings) {
  const { sweep, basis, family } = set;
  const recorded = stoppingDecisionFor(sweep, whole);
  const latest = set.atLook(whole, undefined);
  // A recorded decision stands while its results bear it out, whatever has finished since.
  const looks = [
    ...(recorded ? [set.atLook(whole, recorded)] : []),
    latest,
    ...(settings.stopForFutility ? atFutilityChecks(sweep, latest) : []),
  ].filter((each) => isEarlyLook(each) && (!each.anytime || (sweep.looks?.eachTask.stops ?? true)));
  return looks.flatMap((each) => testComparisons([each], basis, { familySize: family }));
}

/** The tests of each comparison that is shown. There are none if the sweep cannot stop early. */
function testsOf(set: AnalysisSet, settings: StoppingSettings): TestedComparison[][] {
  if (!hasRandomOrder(set.sweep)) return [];
  return set
    .wholePairs()
    .slice(0, set.pairs.length)
    .map((whole) => testLooks(set, whole, settings));
}

function decideComparison(
  { sweep, family }: AnalysisSet,
  tests: readonly TestedComparison[],
  settings: StoppingSettings,
): DecidedComparison | null {
  for (const tested of tests) {
    const outcome = outcomeOf(sweep, tested, settings);
    const interval = outcome && estimateOf(tested, family).interval;
    if (!outcome || !interval) continue;
    const { arm, baseline, anytime, look } = tested.armPair;
    const scope = anytime
      ? { settled: anytime.settled }
      : { settled: sweep.order.size, seeds: look?.seeds };
    return { arm, baseline, ...scope, interval, outcome };
  }
  return null;
}

/**
 * What the runner should have on record. While some comparison is open, `retired` lists the arms
 * that no open comparison needs. Without `retired`, the whole sweep stops.
 */
function decideEarlyStop(
  set: AnalysisSet,
  settings: StoppingSettings,
  tests = testsOf(set, settings),
): StoppingDecision | null {
  const { sweep, scoring, pairs } = set;
  if (tests.length === 0) return null;
  const decisions = tests.map((each) => decideComparison(set, each, settings));
  const comparisons = decisions.filter((each) => each !== null);
  const decision = { scoring, margin: settings.margin ?? null, comparisons };
  if (comparisons.length === pairs.length) return decision;
  // A sweep that began without planned looks keeps its rule, which retires no arm.
  if (!sweep.looks) return null;

  const needed = new Set(pairs.filter((_, index) => !decisions[index]).flat());
  const retired = unique(pairs.flat()).filter((arm) => !needed.has(arm));
  return {
    ...decision,
    // The others go on, and are tested again on more results.
    comparisons: comparisons.filter(
      ({ arm, baseline }) => !needed.has(arm) || !needed.has(baseline),
    ),
    retired,
  };
}

/** What a decision means for the runs to come, and for the results that the report compares. */
function effectOf(decision: StoppingDecision | null): string {
  const { retired = [], comparisons = [] } = decision ?? {};
  return JSON.stringify([
    retired,
    comparisons.map(({ arm, baseline, outcome, settled, seeds }) => [
      arm,
      baseline,
      outcome,
      settled,
      seeds,
    ]),
  ]);
}

/** Each runner records its own decision, even if an earlier runner came to the same. */
function isRecorded({ sweep, retiredArms }: SchedulerState, decision: StoppingDecision): boolean {
  const recorded = retiredArms.length > 0 ? sweep.decided : null;
  return decision.retired !== undefined && effectOf(decision) === effectOf(recorded);
}

/** Whether the comparison would be decided if there were no doubts. */
function hasClaim(tested: TestedComparison, { margin }: StoppingSettings): boolean {
  return (
    conclusionOfAnalysis(tested.chosen) !== 'inconclusive' ||
    Boolean(margin && isWithinMargin({ ...tested, doubted: [] }, margin))
  );
}

/** The decision that the latest runner, which has these settings, has yet to record. */
export function newDecisionOf(
  state: SchedulerState,
  settings: StoppingSettings,
): StoppingDecision | null {
  const summaries = summariesOf(state);
  if (summaries.lookTracker?.needsTest() === false) return null;
  summaries.lookTracker = null;
  const set = new AnalysisSet(state.sweep, {});
  const tests = testsOf(set, settings);
  const decision = decideEarlyStop(set, settings, tests);
  if (decision && !isRecorded(state, decision)) return decision;
  summaries.lookTracker = new LookTracker(state.sweep, {
    set,
    margin: settings.margin,
    futilityChecks: settings.stopForFutility ? futilityChecksOf(set.sweep) : [],
    hasClaim: tests.flat().some((tested) => hasClaim(tested, settings)),
  });
  return null;
}

/** For a forecast: the state without the runs that the results so far let such a runner skip. */
export function withDecidedArmsRetired(
  state: SchedulerState,
  settings: StoppingSettings,
): SchedulerState {
  if (!settings.stopWhenDecided) return state;
  const decision = decideEarlyStop(new AnalysisSet(state.sweep, {}), settings);
  return decision ? { ...state, retiredArms: decision.retired ?? [...state.sweep.arms] } : state;
}
