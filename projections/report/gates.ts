/**
 * Pass or fail conditions on a report, for CI. A gate is never met when the data it needs is
 * unknown.
 */
import { badInput } from '../../ledgers/errors.js';
import { countOf, unique } from '../base/collections.js';
import { formatList, formatPoints, plural } from '../base/format.js';
import { anytimeInterval } from '../statistics/betting.js';
import { ALPHA } from '../statistics/paired.js';
import { NotInLedgerError } from '../sweep/selection.js';
import { hitLimit, needsRun, type Cell } from '../sweep/sweep.js';
import { differenceOf, type TestedComparison } from './significance.js';
import type { Comparison, GateResult, MeasureName } from './types.js';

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
  const outcomes = [...armOutcomes.values(), ...baselineOutcomes.values()].flat();
  const unscoredCells = countOf(outcomes, ({ verdict, end }) => !verdict && !hitLimit(end.status));
  const tasks = unique([...armOutcomes.keys(), ...baselineOutcomes.keys()]);
  const unpaired = countOf(tasks, (task) => !armOutcomes.has(task) || !baselineOutcomes.has(task));
  if (left > 0) return `${plural(left, 'cell is', 'cells are')} still to run`;
  if (unscoredCells > 0) return `${plural(unscoredCells, 'cell has', 'cells have')} no verdict`;
  if (unpaired > 0) return `only one of them ran ${plural(unpaired, 'task')}`;
  return chosen.pairs.length === 0 ? 'no task is scored in both' : null;
}

/** Uses a one-sided betting bound, which is valid for any number of tasks, unlike the t bound. */
function checkNoWorse({ chosen, strict }: TestedComparison, margin: number): GateOutcome {
  const boundOf = (differences: number[]) => anytimeInterval(differences, 2 * ALPHA)[0];
  const value = Math.min(...[chosen, strict].map(({ pairs }) => boundOf(pairs.map(differenceOf))));
  const boundIfTied = boundOf(chosen.pairs.map(() => 0));
  const met = value >= -margin;
  const sampleSizeHint =
    !met && boundIfTied < -margin
      ? `; on ${plural(chosen.pairs.length, 'task')}, even equal results would show only ${formatPoints(boundIfTied)}`
      : '';
  return {
    met,
    value,
    reason: `the difference is at least ${formatPoints(value)} points, with 95% confidence${sampleSizeHint}`,
  };
}

function checkRatio(figures: Comparison, kind: string, maxRatio: number): GateOutcome {
  const measure = figures.measures[MEASURE_BY_GATE[kind] ?? 'usd'];
  if (!measure || measure.tasksLeftOut > 0) {
    const where = measure ? plural(measure.tasksLeftOut, 'task') : 'every task';
    return {
      met: false,
      value: null,
      reason: `its ratio is not known, for want of full figures on ${where}`,
    };
  }
  const value = measure.ratio;
  return value === null
    ? {
        met: measure.arm === 0,
        value,
        reason: `the baseline's is 0, and its own is ${measure.arm}`,
      }
    : { met: value <= maxRatio, value, reason: `its ratio is ${Number(value.toPrecision(4))}` };
}

function checkGate({ kind, limit }: Gate, { tested, figures }: ReportedComparison): GateOutcome {
  if (kind === 'no-worse') return checkNoWorse(tested, limit);
  if (kind !== 'better') return checkRatio(figures, kind, limit);
  const { conclusion, difference } = figures;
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
  }: {
    cells: readonly Cell[];
    arms: ReadonlySet<string>;
    isDecided: (tested: TestedComparison) => boolean;
    /** Whether the improvement loop used these tasks to select its arms. */
    isSelection: boolean;
  },
): GateResult[] {
  return gates.map(parseGate).flatMap((each): GateResult[] => {
    const { gate, arm = null } = each;
    if (arm !== null && !arms.has(arm)) {
      throw new NotInLedgerError(
        `there is no arm "${arm}"`,
        `The ledger has ${formatList([...arms])}.`,
      );
    }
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
      const gap = coverageGap(comparison.tested, cells, isDecided(comparison.tested));
      const obstacle = isSelection
        ? 'a loop selected it on these tasks; use `replay certify`'
        : gap && `coverage is incomplete: ${gap}`;
      const outcome =
        obstacle === null
          ? checkGate(each, comparison)
          : { met: false, value: null, reason: obstacle };
      return {
        gate,
        arm: comparison.figures.arm,
        baseline: comparison.figures.baseline,
        ...outcome,
      };
    });
  });
}
