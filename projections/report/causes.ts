/** The causes of failure that the ledger shows for each cell. It reads no transcript and no diff. */
import { once, partition } from 'es-toolkit';
import { countOf, fastFlatMap, getOrSet, unique } from '../base/collections.js';
import { claimsSuccess } from '../sweep/success-claim.js';
import { isGradable, isTainted, type Run } from '../sweep/sweep.js';
import type { CellOutcome } from './outcomes.js';

/** Every kind of cause but a failed check, with the words for it. Ties are ranked in this order. */
export const CAUSE_LABELS = {
  tainted: 'tainted',
  timeout: 'timed out',
  capped: 'reached a cap of its own',
  dead: 'went silent',
  crashed: 'crashed',
  'no-verdict': 'got no verdict',
  retried: 'crashed or went silent, and was run again',
  amended: 'failed by an amendment',
  'no-change': 'changed nothing',
  'broke-tests': 'broke tests that passed before',
  'false-claim': 'said it was done, but failed',
};
export type CauseKind = keyof typeof CAUSE_LABELS | 'check';

/** One cause, in one cell. */
export interface Finding {
  kind: CauseKind;
  /** Only for the kind `check`: its name. */
  check?: string;
  outcome: CellOutcome;
  /** The run that shows it. */
  run: Run;
  /** False if another cause explains the cell better. Tests fail, say, because nothing was changed. */
  isMain: boolean;
}

/** A cell whose verdict is a failure. What the ledger does not show is undefined. */
export interface FailedCell {
  outcome: CellOutcome;
  run: Run;
  failedChecks: string[] | undefined;
  brokenTests: readonly string[] | undefined;
  changedNothing: boolean | undefined;
  claimsSuccess: boolean | undefined;
}

/** No check in a ledger has this name. */
export const UNNAMED_CHECK = '';

/** The run whose verdict the cell has. With correction rounds, that may not be the last. */
function gradedRunOf({ rounds, verdict }: CellOutcome, scoring: string): Run | undefined {
  return rounds.findLast(({ verdicts }) => verdicts.get(scoring) === verdict);
}

function changedNothing({ end }: Run): boolean | undefined {
  // SWE-bench's results give this as a reason, and count no files.
  if (end?.reason === 'empty patch' || end?.reason === 'no patch') return true;
  const files = end?.measures?.filesChanged;
  return typeof files === 'number' ? files === 0 : undefined;
}

function saysItIsDone({ end, claimsSuccess: recorded }: Run): boolean | undefined {
  return end?.answer ? claimsSuccess(end.answer) : recorded;
}

function failedCellOf(outcome: CellOutcome, scoring: string): FailedCell | undefined {
  const { verdict } = outcome;
  const run = verdict?.pass === false && gradedRunOf(outcome, scoring);
  if (!run) return undefined;
  const failed = verdict.checks?.filter(({ pass }) => !pass);
  return {
    outcome,
    run,
    failedChecks: failed && unique(failed.map(({ name }) => name)),
    brokenTests: run.brokenTests?.get(scoring),
    changedNothing: changedNothing(run),
    claimsSuccess: saysItIsDone(run),
  };
}

export function failedCellsOf(outcomes: readonly CellOutcome[], scoring: string): FailedCell[] {
  const failures = outcomes
    .map((outcome) => failedCellOf(outcome, scoring))
    .filter((failure) => failure !== undefined);
  // An HTML file may lack the names of some checks. Counts of the others would then be too low.
  return failures.some(({ failedChecks }) => failedChecks?.includes(UNNAMED_CHECK))
    ? failures.map((each) => ({ ...each, failedChecks: each.failedChecks && [] }))
    : failures;
}

/**
 * Tells whether a task needs a change to its files, since a question does not. It goes by the task's
 * runs, and where none of them passed or changed a file, by the other tasks.
 */
function createNeedsChange(outcomes: readonly CellOutcome[], scoring: string) {
  const [passedUnchanged, changed] = [new Set<string>(), new Set<string>()];
  for (const outcome of outcomes) {
    const run = outcome.end.measures && gradedRunOf(outcome, scoring);
    const isUnchanged = run && changedNothing(run);
    if (isUnchanged === false) changed.add(outcome.task);
    else if (isUnchanged && outcome.verdict?.pass && !run.givenVerdict) {
      passedUnchanged.add(outcome.task);
    }
  }
  return (task: string) =>
    !passedUnchanged.has(task) && (changed.has(task) || passedUnchanged.size === 0);
}

/** Null if the cell ended for a reason outside the arm, such as a quota, or is not graded. */
export function unscoredKind({ rounds, end, crashes, reason }: CellOutcome): CauseKind | null {
  const last = rounds.at(-1);
  if (isTainted(last)) return 'tainted';
  if (end.status === 'timeout' || end.status === 'capped') return end.status;
  if (!last || !crashes.includes(last)) return null;
  if (!isGradable(last)) return end.status === 'dead' ? 'dead' : 'crashed';
  return reason === null ? null : 'no-verdict';
}

/** The causes that lie in how a cell's runs ended. */
function* endingFindings(outcome: CellOutcome): Generator<Finding> {
  const { verdict, rounds, crashes } = outcome;
  const last = rounds.at(-1);
  const kind = verdict ? null : unscoredKind(outcome);
  if (kind && last) yield { kind, outcome, run: last, isMain: true };
  const earlier = crashes.find((run) => run !== last);
  if (earlier && kind !== 'crashed' && kind !== 'dead') {
    // A cell that failed in the end is explained by that failure.
    yield { kind: 'retried', outcome, run: earlier, isMain: !kind && verdict?.pass !== false };
  }
}

/** Tells how much a failed check says, from how widely it fails. */
function weighChecks(failures: readonly FailedCell[]) {
  const failing = new Map<string, { cells: number; tasks: Set<string> }>();
  for (const { outcome, failedChecks = [] } of failures) {
    for (const name of failedChecks) {
      const where = getOrSet(failing, name, () => ({ cells: 0, tasks: new Set<string>() }));
      where.cells++;
      where.tasks.add(outcome.task);
    }
  }
  const checked = countOf(failures, ({ failedChecks }) => Boolean(failedChecks?.length));
  return {
    /** A check that fails in every failed run only repeats the verdict. */
    isSpecific: (name: string) => failing.get(name)?.cells !== checked,
    isOnManyTasks: (name: string) => (failing.get(name)?.tasks.size ?? 0) > 1,
  };
}

/** Some agents end with "Done" however the run went. Their failed runs say it as often as the others. */
function isClaimASignOff(outcomes: readonly CellOutcome[], failures: readonly FailedCell[]) {
  const shareOf = (claims: (boolean | undefined)[]) =>
    countOf(claims, Boolean) / countOf(claims, (claim) => claim !== undefined);
  const passes = fastFlatMap(outcomes, ({ verdict, rounds }) =>
    verdict?.pass ? rounds.slice(-1) : [],
  );
  const ofPassed = shareOf(passes.map(saysItIsDone));
  // Unless most passed runs say so, they give no usual share, and nearly all failed runs must.
  const usual = ofPassed >= 0.5 ? ofPassed : 1;
  return shareOf(failures.map(({ claimsSuccess }) => claimsSuccess)) >= 0.9 * usual;
}

/**
 * Every cause in every cell. Of a failed cell's causes, the main one is the first of these that it
 * has: it changed nothing, it broke tests, it said it was done, specific checks failed, other checks
 * failed. But where saying so is only a sign-off, a specific check that fails on many tasks goes first.
 */
export function findingsOf(
  outcomes: readonly CellOutcome[],
  failures: readonly FailedCell[],
  scoring: string,
): Finding[] {
  const findings: Finding[] = [];
  for (const outcome of outcomes) {
    if (!outcome.verdict || outcome.crashes.length > 0) findings.push(...endingFindings(outcome));
  }
  const [amended, graded] = partition(failures, ({ run }) => run.givenVerdict !== undefined);
  // Few sweeps need these two, and each reads every cell.
  const needsChange = once(() => createNeedsChange(outcomes, scoring));
  const isSignOff = once(() => isClaimASignOff(outcomes, graded));
  for (const { outcome, run } of amended) {
    findings.push({ kind: 'amended', outcome, run, isMain: true });
  }
  const { isSpecific, isOnManyTasks } = weighChecks(graded);

  for (const failure of graded) {
    const { outcome, run, failedChecks = [] } = failure;
    const kinds: CauseKind[] = [];
    const specific = failedChecks.filter(isSpecific);
    if (failure.changedNothing && needsChange()(outcome.task)) kinds.push('no-change');
    // With no change, it is the test that is unsteady.
    if (failure.brokenTests?.length && !failure.changedNothing) kinds.push('broke-tests');
    // A partial score that came with no pass or fail does not contradict the agent.
    if (failure.claimsSuccess && !outcome.verdict?.scoreOnly) kinds.push('false-claim');
    const isCheckFirst = kinds[0] === 'false-claim' && specific.some(isOnManyTasks) && isSignOff();
    const main = isCheckFirst ? undefined : kinds[0];
    for (const kind of kinds) findings.push({ kind, outcome, run, isMain: kind === main });
    for (const check of failedChecks) {
      const isMain = !main && (specific.length === 0 || isSpecific(check));
      findings.push({ kind: 'check', check, outcome, run, isMain });
    }
  }
  return findings;
}
