/** Groups the causes of failure, and ranks first those that set an arm apart from another. */
import { maxBy, partition } from 'es-toolkit';
import { compareText, countOf, fastFlatMap, groupBy, unique } from '../base/collections.js';
import { plural } from '../base/format.js';
import { roundDifference, sum } from '../statistics/summary.js';
import type { AnalysisSet } from './analysis-set.js';
import {
  CAUSE_LABELS,
  failedCellsOf,
  findingsOf,
  UNNAMED_CHECK,
  type CauseKind,
  type FailedCell,
  type Finding,
} from './causes.js';
import { listOutcomes, type ArmOutcomes, type CellOutcome } from './outcomes.js';

const KINDS = [...Object.keys(CAUSE_LABELS), 'check'];
const MAX_NAMED_CHECKS = 3;

/** What the ledger must hold for a failed cell to show a cause of this kind. */
const EVIDENCE: Partial<Record<CauseKind, keyof FailedCell>> = {
  'no-change': 'changedNothing',
  'false-claim': 'claimsSuccess',
  'broke-tests': 'failedChecks',
  check: 'failedChecks',
};

export interface Cause {
  kind: CauseKind;
  label: string;
  /**
   * For the kind `check`, the checks that failed in just these cells. For `broke-tests` and
   * `false-claim`, the three that failed most.
   */
  checks: string[];
}

export interface CauseInArm {
  arm: string;
  /** The arm's cells that have the cause. Null if none of its failed runs could show it. */
  cells: number | null;
  /** Those of them that no other cause explains better. */
  mainCells: number;
  /**
   * The share of the arm's cells that have the cause, less that of the arm it is held against. It is
   * a mean over the tasks of both, and null if there are none.
   */
  excess: number | null;
  /** The run that shows the cause best. */
  run: string | null;
  /** A run for each of the cells, and their tasks. */
  runs: string[];
  tasks: string[];
}

/** Numbers that are compared in order. The higher ranks first. */
type Rank = number[];

/** A cause with its count in every arm, side by side. */
export interface CauseSummary extends Cause {
  /** The arm that gives the cause its place in the ranking. */
  rankedBy: string;
  arms: Pick<CauseInArm, 'arm' | 'cells' | 'run'>[];
}

export interface RankedCause extends CauseSummary {
  /** Every arm, in the sweep's order. */
  arms: (CauseInArm & { rank: Rank })[];
}

export function compareRanks(a: Rank, b: Rank): number {
  const index = a.findIndex((value, at) => value !== b[at]);
  return index < 0 ? 0 : (b[index] ?? 0) - (a[index] ?? 0);
}

export function outcomesOf(set: AnalysisSet, arm: string): CellOutcome[] {
  return listOutcomes(set.outcomesByArm()(arm));
}

const passesOf = (set: AnalysisSet, arm: string) =>
  listOutcomes(set.outcomesByArm()(arm), ({ verdict }) => verdict?.pass);
const cellsOf = (findings: readonly Finding[]) => findings.map(({ outcome }) => outcome);

/** The arm's baseline. A baseline is held against the other arm that passed the most. */
export function referenceOf(set: AnalysisSet, arm: string): string | null {
  const planned = set.pairs.find(([compared]) => compared === arm);
  if (planned) return planned[1];
  const passShare = (other: string) =>
    passesOf(set, other).length / (outcomesOf(set, other).length || 1);
  const others = set.arms.filter((other) => other !== arm);
  return maxBy(others, passShare) ?? null;
}

/** How many cells of each task count towards a share: those with a verdict or a cause. */
function seedCounts(outcomes: ArmOutcomes, withCause: ReadonlySet<CellOutcome>) {
  const counts = new Map<string, number>();
  for (const [task, seeds] of outcomes) {
    const count = countOf(seeds, (each) => each.verdict !== null || withCause.has(each));
    if (count > 0) counts.set(task, count);
  }
  return counts;
}

function groupFindings(findings: readonly Finding[]): Finding[][] {
  const [checks, others] = partition(findings, ({ kind }) => kind === 'check');
  return [
    ...groupBy(others, ({ kind }) => kind).values(),
    ...groupBy(checks, ({ check }) => check).values(),
  ];
}

/** A check tells nothing if it is its verdicts' only one, or always follows from another cause. */
function isTelling(found: readonly Finding[]): boolean {
  if (found[0]?.kind !== 'check') return true;
  return (
    found.some(({ isMain }) => isMain) &&
    found.some(({ outcome }) => outcome.verdict?.checks?.length !== 1)
  );
}

/** Checks that failed in just the same cells are one cause, as when a build breaks. */
function mergeChecks(groups: readonly Finding[][]): { names: string[]; found: Finding[] }[] {
  const alike = groupBy(groups, (found) =>
    found[0]?.kind === 'check' ? found.map(({ run }) => run.id).join(' ') : found,
  );
  return [...alike.values()].map((same) => ({
    names: same.flatMap(([first]) => first?.check ?? []),
    found: same[0] ?? [],
  }));
}

function mostFrequent(names: readonly string[]): string[] {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  counts.delete(UNNAMED_CHECK);
  return [...counts]
    .sort((a, b) => b[1] - a[1])
    .slice(0, MAX_NAMED_CHECKS)
    .map(([name]) => name);
}

function labelOf(kind: CauseKind, [first = '', ...others]: readonly string[]): string {
  if (kind !== 'check') return CAUSE_LABELS[kind];
  return `failed "${first}"${others.length > 0 ? ` and ${plural(others.length, 'other check')}` : ''}`;
}

/** Returns a function that gives one arm's figures for a cause, from the cause's findings by arm. */
function createArmCounter(
  set: AnalysisSet,
  arm: string,
  failuresByArm: Map<string, FailedCell[]>,
  withCause: ReadonlySet<CellOutcome>,
) {
  const reference = referenceOf(set, arm);
  const seeds = seedCounts(set.outcomesByArm()(arm), withCause);
  const referenceSeeds = seedCounts(set.outcomesByArm()(reference ?? ''), withCause);
  const sharedTasks = new Set([...seeds.keys()].filter((task) => referenceSeeds.has(task)));
  const shareOf = (cells: readonly CellOutcome[], counts: Map<string, number>) =>
    sum(cells.map(({ task }) => (sharedTasks.has(task) ? 1 / (counts.get(task) ?? 1) : 0))) /
    sharedTasks.size;
  const differenceOf = (own: readonly CellOutcome[], other: readonly CellOutcome[]) =>
    roundDifference(shareOf(own, seeds) - shareOf(other, referenceSeeds));
  const isLosing = differenceOf(passesOf(set, arm), passesOf(set, reference ?? '')) < 0;
  const unknownKinds = (ofArm: string | null) => {
    const failures = failuresByArm.get(ofArm ?? '') ?? [];
    return Object.entries(EVIDENCE)
      .filter(([, key]) => failures.length > 0 && failures.every((each) => each[key] === undefined))
      .map(([kind]) => kind);
  };
  const [unknown, unknownInReference] = [unknownKinds(arm), unknownKinds(reference)];

  return (kind: CauseKind, byArm: Map<string, Finding[]>): RankedCause['arms'][number] => {
    const [own = [], other = []] = [byArm.get(arm), byArm.get(reference ?? '')];
    const isComparable =
      sharedTasks.size > 0 && !unknown.includes(kind) && !unknownInReference.includes(kind);
    const excessOf = (counts: (finding: Finding) => boolean) =>
      isComparable
        ? differenceOf(cellsOf(own.filter(counts)), cellsOf(other.filter(counts)))
        : null;
    const main = own.filter(({ isMain }) => isMain);
    const [excess, mainExcess] = [excessOf(() => true), excessOf(({ isMain }) => isMain)];
    // The best run to open is one on a task that the other arm passed.
    const isLost = ({ outcome: { task } }: Finding) =>
      set
        .outcomesByArm()(reference ?? '')
        .get(task)
        ?.some(({ verdict }) => verdict?.pass);
    return {
      arm,
      cells: unknown.includes(kind) ? null : own.length,
      mainCells: main.length,
      excess,
      run: (main.find(isLost) ?? main[0] ?? own.find(isLost) ?? own[0])?.run.id ?? null,
      runs: own.map(({ run }) => run.id),
      tasks: unique(own.map(({ outcome }) => outcome.task)).sort(compareText),
      rank: [
        isLosing ? Math.max(0, mainExcess ?? 0) : 0,
        Math.max(0, mainExcess ?? 0),
        // What an arm did more often says more than a check that both arms fail.
        kind === 'check' ? 0 : Math.max(0, excess ?? 0),
        main.length,
        -KINDS.indexOf(kind),
        own.length,
      ],
    };
  };
}

/**
 * The causes in any arm, each ranked by the arm in which it ranks highest, and the failed cells that
 * have none. With `top`, it gives only so many causes, and none that tells nothing.
 */
export function rankCauses(
  set: AnalysisSet,
  { top }: { top?: number } = {},
): { causes: RankedCause[]; failures: FailedCell[]; unexplained: CellOutcome[] } {
  const { outcomes, scoring } = set;
  const failures = failedCellsOf(outcomes, scoring);
  const findings = findingsOf(outcomes, failures, scoring);
  const withCause = new Set(cellsOf(findings.filter(({ kind }) => kind !== 'retried')));
  const unexplained = failures.map(({ outcome }) => outcome).filter((each) => !withCause.has(each));
  const groups = groupFindings(findings).filter((found) => top === undefined || isTelling(found));
  if (groups.length === 0) return { causes: [], failures, unexplained };

  const failureOf = new Map(failures.map((failure) => [failure.outcome, failure]));
  const namesIn = (found: readonly Finding[], key: 'brokenTests' | 'failedChecks') =>
    mostFrequent(fastFlatMap(found, ({ outcome }) => failureOf.get(outcome)?.[key] ?? []));
  const failuresByArm = groupBy(failures, ({ outcome }) => outcome.arm);
  const counters = set.arms.map((arm) => createArmCounter(set, arm, failuresByArm, withCause));

  const ranked = mergeChecks(groups).map(({ names, found }) => {
    const kind = found[0]?.kind ?? 'check';
    const byArm = groupBy(found, ({ outcome }) => outcome.arm);
    const arms = counters.map((count) => count(kind, byArm));
    const [highest] = arms
      .filter(({ cells }) => cells)
      .sort((a, b) => compareRanks(a.rank, b.rank));
    const cause: RankedCause = {
      kind,
      label: labelOf(kind, names),
      checks: names,
      rankedBy: highest?.arm ?? '',
      arms,
    };
    if (kind === 'broke-tests') cause.checks = namesIn(found, 'brokenTests');
    if (kind === 'false-claim') cause.checks = namesIn(found, 'failedChecks');
    return { cause, rank: highest?.rank ?? [] };
  });
  ranked.sort((a, b) => compareRanks(a.rank, b.rank) || compareText(a.cause.label, b.cause.label));
  return { causes: ranked.slice(0, top).map(({ cause }) => cause), failures, unexplained };
}

export function summaryOf({ kind, label, checks, rankedBy, arms }: RankedCause): CauseSummary {
  return {
    kind,
    label,
    checks,
    rankedBy,
    arms: arms.map(({ arm, cells, run }) => ({ arm, cells, run })),
  };
}
