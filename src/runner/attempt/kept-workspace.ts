/**
 * Between an agent's end and the storing of its changes, a run is paid for and not yet recorded. A
 * note in the scratch folder then keeps its workspace from being removed, and holds all that the
 * next runner needs to finish the run if this one fails or is killed.
 */
import { lstatSync } from 'node:fs';
import stableStringify from 'fast-json-stable-stringify';
import { fileError, ReplayError } from '../../../ledgers/errors.js';
import type { Source } from '../../../ledgers/reading/source.js';
import type { Plan, SchedulerState } from '../../../projections/schedule/scheduler-state.js';
import { cellName, type Run } from '../../../projections/sweep/sweep.js';
import { readEntriesOfRuns } from '../../../replay/run-entries.js';
import type { Settings } from '../../config/settings.js';
import { dropNote, readNote, writeNote } from '../../system/processes/kept-folders.js';
import {
  currentProcessIdentity,
  isAlive,
  type ProcessIdentity,
} from '../../system/processes/marks.js';
import { removeScratch } from '../../system/processes/scratch.js';
import type { JobDirectory } from '../../system/processes/supervisor.js';
import { showsThrough } from '../../workspace/overlayfs.js';
import type { JobContext, RunnerContext } from '../context/context.js';
import { readStoredOutput } from '../context/stored-output.js';
import { collectChanges } from './collect-changes.js';
import { endingEvents, type RunEndings } from './run-ending.js';

interface EndedRun {
  directory: JobDirectory;
  evidence: Settings['evidence'];
  endings: RunEndings;
  /** How many lines of output the agent printed. */
  lines: number;
}

/** The scratch folder of the run's runner, if that is the ledger's latest. A worker's run has none. */
function scratchOf({ runner }: SchedulerState, { start }: Run): string | null {
  const { mark = '', scratch } = runner?.data ?? {};
  return mark === start.runner && scratch?.endsWith(`/replay-${mark}`) ? scratch : null;
}

/** What must be the same when the next runner, which follows `plan`, finds the workspace. */
function conditionsOf(
  { identities }: SchedulerState,
  { start }: Run,
  { workspace }: JobDirectory,
  plan?: Plan,
) {
  const task = plan?.tasks.find(({ id }) => id === start.task);
  const arm = plan?.arms.find(({ name }) => name === start.arm);
  return {
    task: task?.identity ?? identities.tasks.get(start.task) ?? null,
    arm: arm?.identity ?? identities.arms.get(start.arm) ?? null,
    inode: lstatSync(workspace, { throwIfNoEntry: false })?.ino ?? null,
    // A workspace is not synced, so a restart of the machine may have lost a part of it.
    boot: currentProcessIdentity().birth?.split(' ')[0] ?? null,
  };
}

interface Note extends EndedRun {
  conditions: ReturnType<typeof conditionsOf>;
  ledgerPath: string;
  owner: ProcessIdentity;
}

/** Returns the function to call once the run's end is recorded. */
export function keepWorkspace({ ledger }: JobContext, run: Run, ended: EndedRun): () => void {
  const scratch = scratchOf(ledger.state, run);
  if (!scratch) return () => undefined;
  try {
    const conditions = conditionsOf(ledger.state, run, ended.directory);
    const owner = currentProcessIdentity();
    const note: Note = { ...ended, conditions, ledgerPath: ledger.path, owner };
    writeNote(scratch, run.id, ended.directory.folder, note);
  } catch {
    // The scratch folder may be full, and storing may still succeed.
  }
  return () => dropNote(scratch, run.id);
}

function keptNoteOf(state: SchedulerState, run: Run) {
  const scratch = scratchOf(state, run);
  const note = scratch && (readNote(scratch, run.id) as Note | null);
  return scratch && note ? { scratch, note } : null;
}

function meetsConditions(state: SchedulerState, run: Run, note: Note, plan?: Plan): boolean {
  const now = conditionsOf(state, run, note.directory, plan);
  return stableStringify(note.conditions) === stableStringify(now);
}

/** The ids of the open runs that a dead runner has left for the next one to store. */
export async function runsWithKeptWorkspaces(source: Source, state: SchedulerState) {
  const missingLines = new Map<string, number>();
  for (const run of state.open) {
    const note = keptNoteOf(state, run)?.note;
    if (note && isAlive(note.owner) === false && meetsConditions(state, run, note)) {
      missingLines.set(run.id, note.lines);
    }
  }
  const ids = [...missingLines.keys()];
  if (ids.length > 0) {
    for await (const { type, run } of readEntriesOfRuns(source, ids)) {
      if (run && type === 'stream.event') missingLines.set(run, (missingLines.get(run) ?? 0) - 1);
    }
  }
  return new Set(ids.filter((id) => missingLines.get(id) === 0));
}

async function finishRun(context: RunnerContext, run: Run, note: Note): Promise<void> {
  const { directory, evidence, endings } = note;
  const { workspace: root, seenAt, overlay } = directory;
  const changes = await context.layers.open(
    endings.changed.finished.evidence ?? {},
    ({ base, before }) => {
      const copy = {
        ...{ root, seenAt, tree: before, written: new Map() },
        showsThrough: overlay && ((path: string) => showsThrough(root, base ?? new Map(), path)),
      };
      return collectChanges(context, copy, evidence, true);
    },
  );
  await context.ledger.append(...endingEvents(context.ledger, run.id, endings, changes));
  context.log.notice(`Stored ${cellName(run.start)} from the workspace that the last runner kept.`);
}

/**
 * Finishes the open runs whose workspaces were kept. This comes before a runner records its start, so
 * that after another failure the ledger's latest runner is still the one that kept them.
 */
export async function storeKeptWorkspaces(context: RunnerContext, plan: Plan): Promise<void> {
  const { ledger } = context;
  for (const run of [...ledger.state.open]) {
    const kept = keptNoteOf(ledger.state, run);
    if (!kept) continue;
    const { scratch, note } = kept;
    // This ledger may be a copy, whose runner is still working on the original.
    if (note.ledgerPath !== ledger.path && isAlive(note.owner) !== false) continue;
    const isIntact =
      meetsConditions(ledger.state, run, note, plan) &&
      (await readStoredOutput(ledger, run, 'text', true)).lines === note.lines;
    try {
      if (isIntact) await finishRun(context, run, note);
      // The run must be made again, but its cost is known even if its output is lost.
      else {
        await ledger.append(
          ...note.endings.changed.before.filter(({ type }) => type === 'cost.receipt'),
        );
      }
    } catch (thrown) {
      const { workspace } = note.directory;
      const error = fileError(thrown, `store ${workspace} in ${ledger.path}.blobs`);
      if (!(error instanceof ReplayError)) throw error;
      const hint = `Remove the cause and resume, or delete that folder to run ${cellName(run.start)} again.`;
      throw new ReplayError(error.code, error.message, hint);
    }
    dropNote(scratch, run.id);
    await removeScratch(scratch);
  }
}
