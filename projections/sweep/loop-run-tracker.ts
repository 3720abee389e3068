/**
 * Tracks the improvement loop's runs by purpose, and decides whose fault each failure was. A
 * harness crash looks the same whether the harness is broken or its provider is down. So after a
 * candidate's run fails, its parent runs the same task as a control. The failure is blamed on the
 * candidate only if the control succeeds. On the holdout, either side's failure is followed by a
 * control, in which the baseline repeats a task that it has already completed.
 */
import { isType, type Entry } from '../../ledgers/events/events.js';
import { getOrSet } from '../base/collections.js';
import { BASELINE, CONTROL } from './loop-state.js';
import { cellKey, hitLimit, phaseOf, type Run, type Sweep } from './sweep.js';

/** Identifies what a run is for. All attempts at the same run share a key. */
export interface RunKey {
  phase: string;
  task: string;
  arm: string;
  seed: number;
}

/** The failures of one of a candidate's runs, which controls have yet to blame on the candidate. */
export interface UnconfirmedFailure {
  /** The task that a control must run, or null if any will do. */
  task: string | null;
  parent: string;
  /**
   * `isOpen`: the latest failure still awaits a control. `isExcused`: an outage may explain that
   * failure.
   */
  isOpen: boolean;
  isExcused: boolean;
  /**
   * The number of failures since the last outage that were each followed by a successful control.
   */
  confirmed: number;
}

export interface RunTracker {
  runs: Map<string, Run[]>;
  failures: Map<string, UnconfirmedFailure>;
  /** For each control run, the failures that were open when it started. */
  controls: Map<Run, UnconfirmedFailure[]>;
  /** Set while controls are failing. Counts the consecutive failures under the current runner. */
  outage: { controls: number; reason: string; ts: string } | null;
}

/**
 * Two confirmed failures are needed, since one could have come in the last moment of an outage. One
 * is enough for a timeout, which has lasted longer than a brief outage.
 */
export function isConfirmed({ confirmed }: UnconfirmedFailure, { isSuspect }: Run): boolean {
  return confirmed >= (isSuspect ? 1 : 2);
}

export function emptyRunTracker(): RunTracker {
  return { runs: new Map(), failures: new Map(), controls: new Map(), outage: null };
}

export function formatRunKey(runKey: RunKey): string {
  return `${runKey.phase} ${cellKey(runKey)}`;
}

export function runKeyOf({ start }: Run): RunKey {
  return { phase: phaseOf(start), task: start.task, arm: start.arm, seed: start.seed };
}

export function attemptsFor({ runs }: RunTracker, runKey: RunKey): Run[] {
  return runs.get(formatRunKey(runKey)) ?? [];
}

/**
 * Returns true if the entry shows that the run succeeded, the reason if it shows a failure, and
 * otherwise null.
 */
function outcomeIn(entry: Entry, run: Run): true | string | null {
  if (isType(entry, 'verdict')) return true;
  if (isType(entry, 'grading.failed')) return entry.data.reason;
  if (!isType(entry, 'run.finished')) return null;
  const { status, reason, taints } = entry.data;
  if (taints) return true;
  if (hitLimit(status)) return run.isSuspect ? (reason ?? status) : true;
  return status === 'dead' || status === 'error' ? (reason ?? status) : null;
}

function endControl(
  tracker: RunTracker,
  failures: UnconfirmedFailure[],
  outcome: true | string,
  ts: string,
): void {
  if (outcome === true) {
    tracker.outage = null;
    for (const failure of failures.filter(({ isOpen }) => isOpen)) {
      failure.isOpen = false;
      if (!failure.isExcused) failure.confirmed++;
    }
    return;
  }
  tracker.outage = { controls: (tracker.outage?.controls ?? 0) + 1, reason: outcome, ts };
  excuseOpenFailures(tracker);
}

function excuseOpenFailures({ failures }: RunTracker): void {
  for (const failure of failures.values()) {
    if (failure.isOpen) Object.assign(failure, { isExcused: true, confirmed: 0 });
  }
}

export function isHoldoutStage(stage: string | undefined): boolean {
  return stage?.startsWith('holdout.') === true;
}

/** What must be run as a control if this entry shows a failure of the run. */
function controlFor({ loop }: Sweep, { start }: Run, { type }: Entry) {
  if (isHoldoutStage(start.stage)) {
    return type === 'run.finished' ? { task: null, parent: BASELINE } : null;
  }
  const candidate = start.stage?.startsWith('search.') && loop?.candidates.get(start.arm);
  return candidate ? { task: start.task, parent: candidate.generation.parent } : null;
}

export function foldRunTracker(tracker: RunTracker, sweep: Sweep, entry: Entry): void {
  if (entry.type === 'runner.started') tracker.outage = null;
  // Some harnesses crash on a quota refusal that other harnesses report.
  if (entry.type === 'quota.error') excuseOpenFailures(tracker);
  const run = sweep.runs.get(entry.run ?? '');
  if (!run) return;
  const runKey = runKeyOf(run);
  if (entry.type === 'run.started') {
    getOrSet(tracker.runs, formatRunKey(runKey), () => []).push(run);
    if (runKey.phase !== CONTROL) return;
    const openFailures = [...tracker.failures.values()].filter(
      ({ isOpen, task, parent }) =>
        isOpen && (task ?? runKey.task) === runKey.task && parent === runKey.arm,
    );
    tracker.controls.set(run, openFailures);
    return;
  }

  const outcome = outcomeIn(entry, run);
  const isRescore = 'scoring' in entry.data && entry.data.scoring !== sweep.scoring;
  if (outcome === null || isRescore) return;
  const controlledFailures = tracker.controls.get(run);
  const control = controlFor(sweep, run, entry);
  if (controlledFailures) endControl(tracker, controlledFailures, outcome, entry.ts);
  else if (control && outcome !== true) {
    const { confirmed = 0 } = tracker.failures.get(formatRunKey(runKey)) ?? {};
    const failure = { ...control, isOpen: true, isExcused: false, confirmed };
    tracker.failures.set(formatRunKey(runKey), failure);
  }
}
