/** The ended cells of a sweep, arranged for pairing: by arm, then task, then seed. */
import type { EventData } from '../../ledgers/events/events.js';
import { compareText, countOf, groupBy, unique } from '../base/collections.js';
import type { Tally } from '../statistics/pass-rate.js';
import { round, sum } from '../statistics/summary.js';
import { cellVerdictOf, roundsOf } from '../sweep/correction-rounds.js';
import { agentSpend, type Spend } from '../sweep/spend.js';
import { isFinal, reasonUnscored, scoreOf, type Cell, type Run } from '../sweep/sweep.js';
import type { DoubtKind, MeasureName, OutcomeName, UnscoredMode } from './types.js';

export interface CellOutcome {
  task: string;
  arm: string;
  seed: number;
  end: EventData<'run.finished'>;
  /** The cell's first run and its correction rounds, in order. */
  rounds: Run[];
  /** How many of those have ended. Another harness may start a round before the last one ends. */
  endedRounds: number;
  isImported: boolean;
  verdict: EventData<'verdict'> | null;
  reason: string | null;
  /** The cell's runs that failed, as far as is known, through the arm's own fault. Retried ones too. */
  crashes: readonly Run[];
  /** The models that answered in place of the arm's own. */
  otherModels: readonly string[];
  /** Whether it ran on a version other than the usual one, on a task where the arms' versions differ. */
  hasOtherVersion: boolean;
  /** The reasons to doubt its result. Most cells have none. */
  doubts: readonly DoubtKind[];
  wallSeconds: number | null;
  usd: number | null;
  tokens: number | null;
  /** Which of the last two lack some of what a crash used. */
  lowerBounds: readonly MeasureName[];
  /** The input tokens of its rounds, cached or not. */
  contextTokens: number | null;
  /** The process measures, which `processReadersOf` fills in on first use. */
  processValues: readonly ReturnType<MetricReader>[] | null;
}

const areSame = (a: readonly unknown[], b: readonly unknown[]) =>
  a === b || (a.length === b.length && a.every((item, at) => item === b[at]));

/** Whether every statistic reads the same from both. What an entry recorded never changes. */
export function isSameOutcome(a: CellOutcome, b: CellOutcome): boolean {
  return (
    a.task === b.task &&
    a.arm === b.arm &&
    a.seed === b.seed &&
    a.end === b.end &&
    areSame(a.rounds, b.rounds) &&
    a.endedRounds === b.endedRounds &&
    a.isImported === b.isImported &&
    a.verdict === b.verdict &&
    a.reason === b.reason &&
    areSame(a.crashes, b.crashes) &&
    areSame(a.otherModels, b.otherModels) &&
    a.hasOtherVersion === b.hasOtherVersion &&
    areSame(a.doubts, b.doubts) &&
    a.wallSeconds === b.wallSeconds &&
    a.usd === b.usd &&
    a.tokens === b.tokens &&
    areSame(a.lowerBounds, b.lowerBounds) &&
    a.contextTokens === b.contextTokens
  );
}

/** One arm's outcomes by task, with tasks in order of name and seeds ascending. */
export type ArmOutcomes = Map<string, CellOutcome[]>;

/** Sums the parts, or returns null if any part is unknown. */
export function sumOrNull<Part>(
  parts: readonly Part[],
  read: (part: Part) => number | null | undefined,
): number | null {
  let total = 0;
  for (const part of parts) total += read(part) ?? NaN;
  return Number.isNaN(total) ? null : total;
}

const NONE: readonly never[] = [];

const wholeUsdOf = ({ usd, complete }: Spend) => (complete ? usd : null);
const wholeTokensOf = ({ tokens, tokensComplete }: Spend) => (tokensComplete ? tokens.total : null);
const contextTokensOf = ({ tokens: { input, cacheRead, cacheWrite }, tokensComplete }: Spend) =>
  tokensComplete && input !== null ? input + (cacheRead ?? 0) + (cacheWrite ?? 0) : null;
const secondsOf = ({ end }: Run) => end?.wallSeconds;

/**
 * Adds a cell's crashes to it, with their time and money. A crash seldom reports all that it used, so
 * the known part of it counts. Leaving such cells out would hide just the cost of crashing.
 */
export function addCrashes(outcome: CellOutcome, crashes: readonly Run[]): void {
  const runs = unique([...outcome.rounds, ...crashes]);
  const spends = runs.map(agentSpend);
  function totalOf(
    name: MeasureName,
    wholeOf: (spend: Spend) => number | null,
    knownOf: (spend: Spend) => number | null,
  ): number | null {
    const wholes = spends.map(wholeOf);
    const partial = runs.filter((_, index) => wholes[index] === null);
    if (partial.length === 0) return sumOrNull(spends, wholeOf);
    if (!partial.every((run) => crashes.includes(run))) return null;
    if (partial.length === runs.length && !spends.some(knownOf)) return null;
    outcome.lowerBounds = [...outcome.lowerBounds, name];
    return sum(spends.map((spend) => knownOf(spend) ?? 0));
  }
  outcome.crashes = crashes;
  outcome.wallSeconds = sumOrNull(runs, secondsOf);
  outcome.usd = totalOf('usd', wholeUsdOf, ({ usd }) => usd);
  outcome.tokens = totalOf('tokens', wholeTokensOf, ({ tokens }) => tokens.total);
}

/** Looks only at each cell's last run and its rounds. `weighedOutcomesOf` adds the other attempts. */
export function cellOutcomesOf(cells: readonly Cell[], scoring: string): CellOutcome[] {
  const outcomes: CellOutcome[] = [];
  for (const { task, arm, seed, run } of cells) {
    // A run that awaits a correction round is not yet its cell's result.
    if (!run?.end || run.correction) continue;
    const rounds = roundsOf(run);
    const spends = rounds.map(agentSpend);
    outcomes.push({
      task,
      arm,
      seed,
      end: run.end,
      rounds,
      endedRounds: countOf(rounds, ({ end }) => end !== null),
      isImported: Boolean(rounds[0]?.start.source),
      verdict: cellVerdictOf(run, scoring),
      reason: reasonUnscored(run, scoring),
      crashes: NONE,
      otherModels: NONE,
      hasOtherVersion: false,
      doubts: NONE,
      wallSeconds: sumOrNull(rounds, secondsOf),
      usd: sumOrNull(spends, wholeUsdOf),
      tokens: sumOrNull(spends, wholeTokensOf),
      lowerBounds: NONE,
      contextTokens: sumOrNull(spends, contextTokensOf),
      processValues: null,
    });
  }
  return outcomes;
}

function groupOutcomesByTask(outcomes: readonly CellOutcome[]): ArmOutcomes {
  const tasks = [...groupBy(outcomes, ({ task }) => task)].sort((a, b) => compareText(a[0], b[0]));
  for (const [, seeds] of tasks) {
    // A plan makes its cells in order, and starting a sort costs more than this check.
    const isInOrder = seeds.every(({ seed }, index) => seed === index);
    if (!isInOrder) seeds.sort((a, b) => a.seed - b.seed);
  }
  return new Map(tasks);
}

/** An arm's outcomes in one list, or those of them that match. */
export function listOutcomes(
  byTask: ArmOutcomes,
  matches?: (outcome: CellOutcome) => unknown,
): CellOutcome[] {
  const list: CellOutcome[] = [];
  for (const seeds of byTask.values()) {
    for (const outcome of seeds) if (!matches || matches(outcome)) list.push(outcome);
  }
  return list;
}

export function groupOutcomesByArm(outcomes: readonly CellOutcome[]): (arm: string) => ArmOutcomes {
  const arms = new Map(
    [...groupBy(outcomes, ({ arm }) => arm)].map(([arm, own]) => [arm, groupOutcomesByTask(own)]),
  );
  return (arm) => arms.get(arm) ?? groupOutcomesByTask([]);
}

/**
 * Reads a metric from an outcome. Returns undefined if the metric does not apply, and null if its
 * value is unknown.
 */
export type MetricReader = (outcome: CellOutcome) => number | null | undefined;

/** What arms are compared on, and how a cell without a verdict counts. */
export interface Basis {
  outcome: OutcomeName;
  unscored: UnscoredMode;
}

export function resultReader({ outcome, unscored }: Basis): MetricReader {
  return ({ verdict }) => {
    if (verdict) return outcome === 'score' ? scoreOf(verdict) : Number(verdict.pass);
    return unscored === 'fail' ? 0 : undefined;
  };
}

export function measureReaders(unscored: UnscoredMode): Record<MeasureName, MetricReader> {
  // A run that timed out or crashed really used its time and money, but a refused run's usage says
  // nothing about the arm.
  const ifOwn =
    (read: (outcome: CellOutcome) => number | null): MetricReader =>
    (outcome) =>
      isFinal(outcome.end.status) || outcome.crashes.length > 0 ? read(outcome) : undefined;
  return {
    score: resultReader({ outcome: 'score', unscored }),
    usd: ifOwn(({ usd }) => usd),
    tokens: ifOwn(({ tokens }) => tokens),
    wallSeconds: ifOwn(({ wallSeconds }) => wallSeconds),
  };
}

export function axisReader(axis: string): MetricReader {
  return ({ verdict }) =>
    verdict?.axes && Object.hasOwn(verdict.axes, axis) ? verdict.axes[axis] : undefined;
}

export function knownValues(outcomes: readonly CellOutcome[], read: MetricReader): number[] {
  const values: number[] = [];
  for (const outcome of outcomes) {
    const value = read(outcome);
    if (typeof value === 'number') values.push(value);
  }
  // An array that has grown keeps room for 17 values, and a report keeps several for each task.
  return values.slice();
}

/** For scores, `passed` is their sum. */
export function tallyOf(results: readonly number[]): Tally {
  return { passed: round(sum(results)), scored: results.length };
}

export interface TaskPair {
  task: string;
  baseline: number[];
  arm: number[];
}

/** Pairs the tasks that have a result in both arms. */
export function taskPairsOf(baseline: ArmOutcomes, arm: ArmOutcomes, read: MetricReader) {
  const pairs: TaskPair[] = [];
  for (const [task, outcomes] of baseline) {
    const pair = {
      task,
      baseline: knownValues(outcomes, read),
      arm: knownValues(arm.get(task) ?? [], read),
    };
    if (pair.baseline.length > 0 && pair.arm.length > 0) pairs.push(pair);
  }
  return pairs;
}
