/**
 * Decides the state of each piece of work in a ledger: running, killed, stopped, finished and so on.
 * The report's notes, `audit`, `tail` and the page all take it from here.
 */
import type { EventData } from '../../ledgers/events/events.js';
import { countOf } from '../base/collections.js';
import type { Command, Runner } from './activity.js';
import { isEarlyStop, isPlannedStop } from './looks.js';
import { progressOf, type Progress } from './progress.js';
import { runUnderScoring } from './scoring-view.js';
import { isCellFinished, tasksAfterPilot } from './settled-prefix.js';
import { isGradable, type Cell, type Run, type Sweep } from './sweep.js';

/** What the reader of a ledger knows, and its folded entries cannot say. */
export interface Observed {
  /** Whether the process of `activity.writer` is alive. Null if that cannot be seen. */
  isAlive?: boolean | null;
  /** The file of an import that the ledger ends in the middle of. No fold sees its entries. */
  openImport?: string | null;
  isDamaged?: boolean;
  /** By the `seq` of a command's start, how to resume it from where the ledger is read. */
  resumeCommands?: Record<number, string | null>;
}

/** The states in which work has ended with nothing left that its command was asked to do. */
const ENDED = [
  'finished',
  'decided',
  'futility',
  'pilot',
  'partial',
  'imported',
  'certified',
  'not-certified',
] as const;

export type State =
  | (typeof ENDED)[number]
  | 'empty'
  | 'running'
  | 'killed'
  | 'stopped'
  /** No end is recorded, and it cannot be seen whether the work goes on. */
  | 'unfinished'
  /** A harness has appended whole results, and no plan says whether more will follow. */
  | 'appended'
  | 'damaged';

export interface Status {
  work: 'sweep' | 'loop' | 'certification' | 'rescore' | 'import';
  state: State;
  /** The candidate of a certification, the scoring of a rescore, or the file of an import. */
  subject: string | null;
  /** The recorded stop. A kill records none, and nor does a rescore. */
  stop: (EventData<'sweep.stopped'> & { at: string | null }) | null;
  /** For a loop, the generations that it has begun and that are planned. */
  generation: { begun: number; planned: number } | null;
  /** For a rescore, the runs that it has graded and that it has to grade. */
  runs: { graded: number; total: number } | null;
  /** For a certification, the number of its trial, from 1. */
  trial: number | null;
  process: { host: string; pid: number } | null;
  /** The command that goes on with the work, if there is work left and the ledger records one. */
  resume: string | null;
}

const NO_DETAILS = {
  subject: null,
  stop: null,
  generation: null,
  runs: null,
  trial: null,
  process: null,
  resume: null,
};

export function hasEnded({ state }: Pick<Status, 'state'>): boolean {
  return ENDED.some((each) => each === state);
}

export function hasWorkLeft({ state }: Status): boolean {
  return !hasEnded({ state }) && state !== 'empty' && state !== 'appended';
}

export function describeGeneration({ generation }: Status): string {
  const { begun = 0, planned = 0 } = generation ?? {};
  if (planned === 0) return 'on its baseline';
  return `${begun === 0 ? 'before' : 'at'} generation ${Math.max(1, begun)} of ${planned}`;
}

function isAlive({ activity }: Sweep, command: Command, observed: Observed): boolean | null {
  return command === activity.writer && !observed.openImport ? (observed.isAlive ?? null) : false;
}

function commandDetails(command: Command, state: State, { resumeCommands }: Observed) {
  const { process: identity, seq } = command;
  const resume = resumeCommands ? (resumeCommands[seq] ?? null) : command.resume;
  return {
    state,
    process: identity ? { host: identity.host, pid: identity.pid } : null,
    resume: state === 'running' || hasEnded({ state }) ? null : resume,
  };
}

/**
 * Another harness may never record that its sweep ended. Such a sweep has finished when every cell
 * has, and the last run's verdict has arrived.
 */
function stateOfCells(sweep: Sweep): State {
  const { activity, runs, scoring } = sweep;
  const { lastEntry, imports } = activity;
  const isImported = [...runs.values()].every(({ start }) => start.source);
  if (imports.size > 0 && isImported && lastEntry?.type !== 'sweep.planned') return 'imported';
  if (sweep.cells.size === 0) return 'empty';
  const isDone = sweep.cells.values().every((cell) => isCellFinished(sweep, cell, scoring));
  if (!isDone) return 'unfinished';
  const last = lastEntry?.type === 'run.finished' ? runs.get(lastEntry.run ?? '') : undefined;
  if (last?.end?.status !== 'completed') return 'finished';
  if (last.verdicts.size === 0) return 'unfinished';
  return activity.plan ? 'finished' : 'appended';
}

function stateAfterStop(sweep: Sweep, reason: string): State {
  if (!isPlannedStop(reason)) return 'stopped';
  if (sweep.loop) return 'finished';
  // An amendment sets aside a decision that was taken on other results.
  if (isEarlyStop(reason) && sweep.decided) return reason === 'futility' ? 'futility' : 'decided';
  const { done, planned } = progressOf(sweep.cells.values());
  if (done < planned) return 'partial';
  return tasksAfterPilot(sweep) > 0 ? 'pilot' : 'finished';
}

/** The stop that still stands. A later plan, or another harness's run, takes a sweep up again. */
function stopOf({ loop, stopped, activity }: Sweep, runner: Runner | undefined): Status['stop'] {
  const isReplanned = activity.lastEntry?.type === 'sweep.planned';
  const data = loop ? runner?.stop?.data : isReplanned ? null : stopped;
  return data ? { ...data, at: runner?.stop?.ts ?? null } : null;
}

function runnerStatus(sweep: Sweep, runner: Runner | undefined, observed: Observed): Status {
  const { loop } = sweep;
  const stop = stopOf(sweep, runner);
  function decideState(): State {
    if (stop) return stateAfterStop(sweep, stop.reason);
    if (!runner || runner.stop) return loop ? 'unfinished' : stateOfCells(sweep);
    const alive = isAlive(sweep, runner, observed);
    return alive === null ? 'unfinished' : alive ? 'running' : 'killed';
  }
  const state = decideState();
  const status = {
    ...NO_DETAILS,
    state,
    stop,
    ...(runner && commandDetails(runner, state, observed)),
  };
  if (!loop) return { work: 'sweep', ...status };
  if (typeof runner?.trial === 'number') {
    const subject = loop.holdouts[runner.trial]?.arm ?? null;
    return { work: 'certification', ...status, subject, trial: runner.trial + 1 };
  }
  const generation = { begun: loop.generations.length, planned: loop.plan.generations };
  return { work: 'loop', ...status, generation };
}

function rescoreStatus(
  sweep: Sweep,
  scoring: string,
  rescore: Command,
  observed: Observed,
): Status {
  const alive = isAlive(sweep, rescore, observed);
  const state = alive === null ? 'unfinished' : alive ? 'running' : 'stopped';
  const runs = [...sweep.runs.values()].filter(
    (run) => run.cell && !run.givenVerdict && isGradable(runUnderScoring(run, scoring)),
  );
  return {
    work: 'rescore',
    ...NO_DETAILS,
    ...commandDetails(rescore, state, observed),
    subject: scoring,
    runs: { graded: countOf(runs, ({ verdicts }) => verdicts.has(scoring)), total: runs.length },
  };
}

/**
 * The state of the newest work, and then of any earlier work that has not ended. An unfinished
 * rescore is left out once another has replaced it, unless `scoring` asks for it. `sweep` has its
 * amendments applied.
 */
export function statusesOf(
  sweep: Sweep,
  scoring: string,
  observed: Observed = {},
): [Status, ...Status[]] {
  const { runners, unfinishedRescores, lastRescore } = sweep.activity;
  const { openImport, isDamaged } = observed;
  const byStart = [
    ...(runners.length > 0 ? runners : [undefined]).map((runner) => ({
      seq: runner?.seq ?? -1,
      status: runnerStatus(sweep, runner, observed),
    })),
    ...[...unfinishedRescores]
      .filter(([name]) => name === lastRescore || name === scoring)
      .map(([name, rescore]) => ({
        seq: rescore.seq,
        status: rescoreStatus(sweep, name, rescore, observed),
      })),
  ];
  const all = byStart.sort((a, b) => b.seq - a.seq).map(({ status }) => status);
  if (openImport) {
    const state = observed.isAlive ? 'running' : 'unfinished';
    all.unshift({ work: 'import', ...NO_DETAILS, state, subject: openImport });
  }
  const [newest, ...earlier] = all as [Status, ...Status[]];
  if (isDamaged) return [{ ...newest, state: 'damaged', stop: null, resume: null }];
  return [newest, ...earlier.filter(hasWorkLeft)];
}

/** Whether the latest runner is alive. Null if that cannot be seen, or there has been none. */
export function isRunnerAlive(sweep: Sweep, observed: Observed): boolean | null {
  const [runner] = sweep.activity.runners;
  return runner ? isAlive(sweep, runner, observed) : null;
}

/** Whether runs without an end will get none. Beyond damage, they may have one. */
export function isRunnerGone(sweep: Sweep, observed: Observed): boolean {
  return !observed.isDamaged && isRunnerAlive(sweep, observed) === false;
}

/** Whether the run ends with its runner. A fleet worker's run, or another harness's, goes on. */
export function dependsOnRunner({ start }: Run): boolean {
  return Boolean(start.runner) && !start.worker && !start.source;
}

export interface LiveProgress extends Progress {
  /** The cells whose run has no end, and whose runner is gone. They are not in `inFlight`. */
  cutOff: number;
}

export function liveProgressOf(
  sweep: Sweep,
  cells: readonly Cell[],
  observed: Observed,
): LiveProgress {
  const progress = progressOf(cells);
  const cutOff = isRunnerGone(sweep, observed)
    ? countOf(cells, ({ run }) => run?.end === null && dependsOnRunner(run))
    : 0;
  return { ...progress, inFlight: progress.inFlight - cutOff, cutOff };
}
