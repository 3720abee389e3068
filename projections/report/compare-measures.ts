/** Compares two arms on cost, time and other amounts, paired by task. */
import { unique } from '../base/collections.js';
import { differenceOfMeans, isBinary, pairedTest } from '../statistics/paired-test.js';
import { pairedEstimate } from '../statistics/paired.js';
import { ratioEstimate } from '../statistics/ratio.js';
import { signFlip } from '../statistics/sign-flip.js';
import { round, sum } from '../statistics/summary.js';
import { readColumns, type Column } from './columns.js';
import type { MetricReader } from './outcomes.js';
import { outcomesIn, type ArmPair } from './significance.js';
import type { Measure, MeasureName } from './types.js';

/**
 * The means of the tasks that have the metric in both arms, and those tasks' places in the columns.
 * `leftOut` counts the tasks that were dropped because a value is unknown.
 */
function pairedMeansOf(baseline: Column, arm: Column, tasks: number) {
  const [places, baselineMeans, armMeans]: [number[], number[], number[]] = [[], [], []];
  let leftOut = 0;
  for (let task = 0; task < tasks; task++) {
    if (baseline.sizeOf(task) === 0 || arm.sizeOf(task) === 0) continue;
    const baselineMean = baseline.meanOf(task);
    const armMean = arm.meanOf(task);
    if (Number.isNaN(baselineMean + armMean)) leftOut++;
    else {
      places.push(task);
      baselineMeans.push(baselineMean);
      armMeans.push(armMean);
    }
  }
  return { places, baselineMeans, armMeans, leftOut };
}

/** The same as `pairedTest`, which in the usual case needs only the differences, and no list of seeds. */
function testColumns(baseline: Column, arm: Column, places: number[], differences: number[]) {
  const hasEqualSizes = places.every((task) => baseline.sizeOf(task) === arm.sizeOf(task));
  const hasAmounts = places.some((task) => !arm.valuesOf(task).every(isBinary));
  if (hasEqualSizes && hasAmounts) return signFlip(differences);
  const samples = places.map((task) => ({
    baseline: baseline.valuesOf(task),
    arm: arm.valuesOf(task),
  }));
  return pairedTest(samples, differences);
}

/**
 * Returns a function that compares the arms on a metric. `bounded` says that its values lie between 0
 * and 1. Naming the `readers` in advance only saves time.
 */
export function createMeasureComparer(armPair: ArmPair, readers: readonly MetricReader[] = []) {
  const { armOutcomes, baselineOutcomes, anytime } = armPair;
  const tasks = [...baselineOutcomes.keys()].filter((task) => armOutcomes.has(task));
  const baselineColumn = readColumns(
    tasks.map((task) => baselineOutcomes.get(task) ?? []),
    readers,
  );
  const armColumn = readColumns(
    tasks.map((task) => armOutcomes.get(task) ?? []),
    readers,
  );
  const partlyKnown = outcomesIn(armPair, ({ lowerBounds }) => lowerBounds.length > 0);

  return (read: MetricReader, bounded: boolean, name?: MeasureName): Measure | null => {
    const [baseline, arm] = [baselineColumn(read), armColumn(read)];
    const { places, baselineMeans, armMeans, leftOut } = pairedMeansOf(baseline, arm, tasks.length);
    if (places.length === 0) return null;
    const totals = { baseline: sum(baselineMeans), arm: sum(armMeans) };
    const differences = armMeans.map((mean, at) => differenceOfMeans(mean, baselineMeans[at] ?? 0));
    const withLowerBound = partlyKnown.filter(
      ({ lowerBounds }) => name && lowerBounds.includes(name),
    );
    return {
      exploratory: true,
      tasks: places.length,
      tasksLeftOut: leftOut,
      baseline: round(totals.baseline / places.length),
      arm: round(totals.arm / places.length),
      lowerBounds: unique(withLowerBound.map((outcome) => outcome.arm)),
      ...ratioEstimate(
        { baseline: baselineMeans, arm: armMeans },
        totals,
        (at) => tasks[places[at] ?? 0] ?? '',
      ),
      // This interval is valid for one look, so it waits until no more tasks will be added.
      ...(anytime?.waitingFor && { ratioInterval: null }),
      ...pairedEstimate(differences, bounded),
      ...(anytime
        ? { standardError: null, interval: null, p: null, method: null }
        : testColumns(baseline, arm, places, differences)),
    };
  };
}
