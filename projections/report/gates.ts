/**
 * Pass or fail conditions on a report, for CI. A gate is never met when the data it needs is
 * unknown.
 */
import { badInput } from '../../ledgers/errors.js';
import { countOf, unique } from '../base/collections.js';
import { formatInteger, formatPoints, plural } from '../base/format.js';
import { anytimeInterval, fixedSizeLowerBound } from '../statistics/betting.js';
import { differenceOf } from '../statistics/paired-test.js';
import { concludedEstimate } from '../statistics/paired.js';
import { requireArm } from '../sweep/selection.js';
import { hitLimit, isTainted, needsRun, type Cell } from '../sweep/sweep.js';
import { createMeasureComparer } from './compare-measures.js';
import { ratioQualifier } from './comparison.js';
import { describeDoubts, underDoubts } from './doubts.js';
import { isEarlyLook } from './looks.js';
import { measureReaders } from './outcomes.js';
import { levelOf, outcomesIn, type TestedComparison } from './significance.js';
import type { Comparison, GateResult, Measure, MeasureName } from './types.js';

interface Gate {
  /** The gate as the user wrote it. */
  gate: string;
  kind: string;
  limit: number;
  arm: string | undefined;
}

export interface ReportedComparison {
  tested: TestedComparison;
  figures: Comparison;
}

type GateOutcome = Pick<GateResult, 'met' | 'value' | 'reason'>;

const GATE_PATTERN = /^(?:better|(no-worse|cost|tokens|time)=(\d*\.?\d+))(?::(.+))?$/s;
const MEASURE_BY_GATE: Partial<Record<string, MeasureName>> = {
  cost: 'usd',
  tokens: 'tokens',
  time: 'wallSeconds',
};

export function parseGate(gate: string): Gate {
  const [match, kind = 'better', limit, arm] = GATE_PATTERN.exec(gate) ?? [];
  if (match === undefined) {
    throw badInput(
      `there is no gate "${gate}"`,
      'The gates are better, no-worse=SHARE, cost=RATIO, tokens=RATIO and time=RATIO. Add :ARM to hold only that arm to one.',
    );
  }
  if (kind === 'no-worse' && Number(limit) >= 1) {
    throw badInput(
      `every arm would meet ${gate}`,
      'The margin is a share, such as 0.05 for 5 points.',
    );
  }
  return { gate, kind, limit: Number(limit), arm };
}

/**
 * Describes the missing results that keep a gate from being met, or returns null. A timeout or cap
 * is no gap, since it counts against the arm. Any other missing result could change the outcome.
 */
function coverageGap(
  { armPair, chosen }: TestedComparison,
  cells: readonly Cell[],
  isDecided: boolean,
): string | null {
  const { arm, baseline, armOutcomes, baselineOutcomes } = armPair;
  const left = isDecided
    ? 0
    : countOf(cells, (cell) => [arm, baseline].includes(cell.arm) && needsRun(cell.run));
  const outcomes = outcomesIn(armPair);
  const unscoredCells = countOf(outcomes, ({ verdict, end }) => !verdict && !hitLimit(end.status));
  const tasks = unique([...armOutcomes.keys(), ...baselineOutcomes.keys()]);
  const unpaired = countOf(tasks, (task) => !armOutcomes.has(task) || !baselineOutcomes.has(task));
  if (left > 0) return `${plural(left, 'cell is', 'cells are')} still to run`;
  const { anytime } = armPair;
  if (anytime && !isDecided && anytime.settled < anytime.of && anytime.waitingFor === null) {
    return `${plural(anytime.of - anytime.settled, 'task is', 'tasks are')} still to run`;
  }
  const tainted = countOf(outcomes, ({ rounds }) => isTainted(rounds.at(-1)));
  if (tainted > 0) return `${plural(tainted, 'cell is', 'cells are')} tainted`;
  if (unscoredCells > 0) return `${plural(unscoredCells, 'cell has', 'cells have')} no verdict`;
  if (unpaired > 0) return `only one of them ran ${plural(unpaired, 'task')}`;
  return chosen.pairs.length === 0 ? 'no task is scored in both' : null;
}

/** Beyond this many tasks, a margin counts as out of reach. */
const MAX_TASKS = 1e5;

/** How many tasks would meet the margin if the arms had equal results on each. */
function tasksForMargin(boundIfEqual: (tasks: number) => number, margin: number): number | null {
  for (let tasks = 1; tasks <= MAX_TASKS; tasks += Math.ceil(tasks / 50)) {
    if (boundIfEqual(tasks) >= -margin) return tasks;
  }
  return null;
}

/**
 * Uses a one-sided betting bound, which is valid for any number of tasks, unlike the t bound. A
 * comparison that was decided after a seed keeps to the interval that decided it.
 */
function checkNoWorse(
  { armPair, chosen, doubted, conclusion }: TestedComparison,
  margin: number,
): GateOutcome {
  // The stake may depend on the design but not on results, so unscored cells count here too.
  const tasks = armPair.armOutcomes.size;
  const seeds = outcomesIn(armPair).length / (2 * tasks);
  const level = levelOf(armPair);
  function boundOf(differences: number[], planned: number): number {
    if (armPair.anytime) return anytimeInterval(differences, 2 * level)[0];
    return isEarlyLook(armPair)
      ? (concludedEstimate(differences, Number(conclusion === 'better'), level).interval?.[0] ?? -1)
      : fixedSizeLowerBound(differences, { tasks: planned, seeds }, level);
  }
  const readings = [{ ...chosen, doubts: [] }, ...doubted].map(({ pairs, doubts }) => ({
    value: boundOf(pairs.map(differenceOf), tasks),
    kinds: doubts.map(({ kind }) => kind),
  }));
  const { value, kinds } = readings.reduce((lowest, each) =>
    each.value < lowest.value ? each : lowest,
  );
  const met = value >= -margin;
  const under = kinds.length > 0 ? ` ${describeDoubts(kinds)}` : '';
  const reason = met
    ? `the difference is at least ${formatPoints(value)} points${under}, with 95% confidence`
    : `it could be up to ${formatPoints(value).slice(1)} points worse${under}`;

  const boundIfEqual = (count: number) => boundOf(Array<number>(count).fill(0), count);
  if (met || boundIfEqual(tasks) >= -margin) return { met, value, reason };
  const needed = tasksForMargin(boundIfEqual, margin);
  const advice =
    needed === null ? 'choose a wider margin' : `it needs at least ${formatInteger(needed)}`;
  return {
    met,
    value,
    reason: `${reason}; ${plural(tasks, 'task is', 'tasks are')} too few for this margin: ${advice}`,
  };
}

const formatRatio = (ratio: number) => String(Number(ratio.toPrecision(4)));

function checkMeasure(measure: Measure | null, armName: string, maxRatio: number): GateOutcome {
  if (!measure || measure.tasksLeftOut > 0) {
    const where = measure ? plural(measure.tasksLeftOut, 'task') : 'every task';
    return {
      met: false,
      value: null,
      reason: `its ratio is not known, for want of full figures on ${where}`,
    };
  }
  const { ratio: value, ratioInterval, arm, tasks } = measure;
  const isLowerBound = measure.lowerBounds.includes(armName);
  if (value === null) {
    return {
      met: arm === 0 && !isLowerBound,
      value,
      reason: `the baseline's is 0, and its own is ${arm}`,
    };
  }
  const ratio = `its ratio is ${ratioQualifier(measure, armName)}${formatRatio(value)}`;
  if (!ratioInterval) {
    const why = tasks === 1 ? 'there is only one task' : 'it rests on a single task';
    return { met: false, value, reason: `cannot tell: ${ratio}, but ${why}` };
  }
  const [low, high] = ratioInterval;
  const figures =
    low === high
      ? `${ratio} on every task`
      : `${ratio} (95% interval ${formatRatio(low)} to ${formatRatio(high)})`;
  const met = high <= maxRatio && !isLowerBound;
  return { met, value, reason: !met && low <= maxRatio ? `cannot tell: ${figures}` : figures };
}

/** Crashes and timeouts are already in the measures, so only doubts that leave cells out matter. */
function checkRatio(
  { tested, figures }: ReportedComparison,
  name: MeasureName,
  maxRatio: number,
): GateOutcome {
  const outcome = checkMeasure(figures.measures[name], figures.arm, maxRatio);
  for (const { doubts } of outcome.met ? tested.doubted : []) {
    if (doubts.some(({ result }) => result !== undefined)) continue;
    const read = underDoubts(measureReaders('exclude')[name], doubts);
    const doubted = checkMeasure(
      createMeasureComparer(tested.armPair)(read, false, name),
      figures.arm,
      maxRatio,
    );
    const under = describeDoubts(doubts.map(({ kind }) => kind));
    if (!doubted.met) return { ...doubted, reason: `${doubted.reason} ${under}` };
  }
  return outcome;
}

function checkGate({ kind, limit }: Gate, comparison: ReportedComparison): GateOutcome {
  const measure = MEASURE_BY_GATE[kind];
  if (measure) return checkRatio(comparison, measure, limit);
  if (kind === 'no-worse') return checkNoWorse(comparison.tested, limit);
  const { conclusion, difference } = comparison.figures;
  return {
    met: conclusion === 'better',
    value: difference,
    reason: `it is ${conclusion}, at ${formatPoints(difference ?? 0)} points`,
  };
}

/**
 * Evaluates each gate on each comparison that it applies to. `cells` are the cells of the selected
 * tasks. If the sweep was stopped early as decided, cells that were never run are not a coverage
 * gap.
 */
export function gateResults(
  gates: readonly string[],
  comparisons: readonly ReportedComparison[],
  {
    cells,
    arms,
    isDecided,
    isSelection,
    isBaselineArbitrary,
    isRescoreUnfinished,
  }: {
    cells: readonly Cell[];
    arms: ReadonlySet<string>;
    isDecided: (tested: TestedComparison) => boolean;
    /** Whether the improvement loop used these tasks to select its arms. */
    isSelection: boolean;
    /** Whether the baseline is only the first arm, which nobody chose. */
    isBaselineArbitrary: boolean;
    /** Whether the verdicts are those of a rescore that has not finished. */
    isRescoreUnfinished: boolean;
  },
): GateResult[] {
  return gates.map(parseGate).flatMap((each): GateResult[] => {
    const { gate, arm = null } = each;
    requireArm(arms, each.arm);
    const armComparisons = comparisons.filter(
      ({ figures }) => (arm ?? figures.arm) === figures.arm,
    );
    if (armComparisons.length === 0) {
      return [
        {
          gate,
          arm,
          baseline: null,
          met: false,
          value: null,
          reason: 'there is no comparison to judge',
        },
      ];
    }
    return armComparisons.map((comparison) => {
      const gap = isRescoreUnfinished
        ? 'the rescore is unfinished'
        : coverageGap(comparison.tested, cells, isDecided(comparison.tested));
      const obstacle = isSelection
        ? 'a loop selected it on these tasks; use `replay certify`'
        : comparison.figures.look?.futile
          ? 'it was stopped for futility, which shows neither a difference nor that there is none'
          : gap && `coverage is incomplete: ${gap}`;
      const outcome =
        obstacle === null
          ? checkGate(each, comparison)
          : { met: false, value: null, reason: obstacle };
      const { baseline } = comparison.figures;
      const caution = isBaselineArbitrary
        ? `; ${baseline} is the baseline only because it is the first arm (see --baseline)`
        : '';
      return {
        gate,
        arm: comparison.figures.arm,
        baseline,
        ...outcome,
        reason: outcome.reason + caution,
      };
    });
  });
}
