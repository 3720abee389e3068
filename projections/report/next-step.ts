/** What it would take to settle an inconclusive comparison. */
import { clamp, minBy } from 'es-toolkit';
import { expectedSpread, tasksToDetect } from '../statistics/power.js';
import { mean } from '../statistics/summary.js';
import { knownValues, listOutcomes, measureReaders, sumOrNull } from './outcomes.js';
import type { Analysis, ArmPair, TestedComparison } from './significance.js';
import type { NextStep } from './types.js';

/** A smaller difference seldom matters, and an estimate that small may well be noise. */
const SMALLEST_TARGET = 0.05;
/** A larger estimate that is still inconclusive rests on very few tasks, and is likely overstated. */
const LARGEST_TARGET = 0.3;

/** What one more task costs in both arms, with as many seeds as the tasks so far. */
function usdPerTask({ armOutcomes, baselineOutcomes }: ArmPair): number | null {
  const { usd } = measureReaders('exclude');
  return sumOrNull([armOutcomes, baselineOutcomes], (byTask) => {
    const cells = listOutcomes(byTask);
    const known = knownValues(cells, usd);
    return known.length > 0 ? (mean(known) * cells.length) / byTask.size : null;
  });
}

/** Rounds up to two significant digits, because the count is a rough one. */
function roundUp(count: number): number {
  const unit = 10 ** Math.max(0, String(count).length - 2);
  return Math.ceil(count / unit) * unit;
}

export function nextStepOf(
  { armPair, chosen, doubted, conclusion }: TestedComparison,
  alpha: number,
): NextStep | null {
  if (conclusion !== 'inconclusive' || chosen.pairs.length === 0) return null;
  // What is left of a sweep that runs seed by seed is no number of tasks.
  if (armPair.look && armPair.look.seeds < armPair.look.of) return null;
  const perTask = usdPerTask(armPair);
  const step = (moreTasks: number, difference: number | null) => ({
    moreTasks,
    difference,
    usd: perTask && Number((perTask * moreTasks).toPrecision(2)),
  });
  const { anytime } = armPair;
  if (anytime) {
    return anytime.of > anytime.settled ? step(anytime.of - anytime.settled, null) : null;
  }

  // A conclusion has to hold under every doubt, so the smallest estimate is the one to look for.
  const sizeOf = ({ difference }: Analysis) => Math.abs(difference ?? Infinity);
  const weakest = minBy([chosen, ...doubted], sizeOf);
  // A doubt that leaves cells out may leave too few tasks to show their spread.
  const { pairs } = weakest.pairs.length < chosen.pairs.length ? chosen : weakest;
  const seeds = mean(pairs.map(({ arm, baseline }) => 2 / (1 / arm.length + 1 / baseline.length)));
  const spread = expectedSpread(pairs, seeds);
  let target = clamp(Math.round(sizeOf(weakest) * 100) / 100, SMALLEST_TARGET, LARGEST_TARGET);
  // A sweep that was large enough for this target and missed it needs a smaller one.
  while (tasksToDetect(spread, target, alpha) <= spread.tasks) target /= 2;
  return step(roundUp(tasksToDetect(spread, target, alpha) - spread.tasks), target);
}
