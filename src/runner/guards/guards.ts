/** Guards stop a sweep when a run has changed something that later runs depend on. */
import { dirname, join } from 'node:path';
import type { NewEvent } from '../../../ledgers/events/events.js';
import type { ParsedOutput } from '../../../projections/agents/agent.js';
import { unique } from '../../../projections/base/collections.js';
import { formatList } from '../../../projections/base/format.js';
import type { SchedulerState } from '../../../projections/schedule/scheduler-state.js';
import { BASELINE } from '../../../projections/sweep/loop-state.js';
import { cellName, type Run } from '../../../projections/sweep/sweep.js';
import { homePath } from '../../agents/driver.js';
import { childEnvironment } from '../../system/processes/capture.js';
import type { JobLedger } from '../context/runner-ledger.js';
import type { Experiment, ReadyTask } from '../planning/experiment.js';
import { findEscapes, realPath } from './escapes.js';

const MAX_PATH_LENGTH = 4096;

type GuardTrip = NewEvent<'guard.tripped'>;

function fixturesOf(tasks: Iterable<ReadyTask>) {
  return unique([...tasks].map(({ recipes }) => recipes.workspace)).flatMap((recipe) =>
    recipe && 'isUnchanged' in recipe ? recipe : [],
  );
}

/**
 * Returns a `guard.tripped` event for each fixture that has changed and has not been reported yet.
 */
export async function checkFixtures(
  tasks: Iterable<ReadyTask>,
  { trippedGuards }: SchedulerState,
): Promise<GuardTrip[]> {
  const trips: GuardTrip[] = [];
  for (const { digest, name, isUnchanged } of fixturesOf(tasks)) {
    if (trippedGuards.some(({ key }) => key === digest) || (await isUnchanged())) continue;
    trips.push({
      type: 'guard.tripped',
      run: null,
      data: {
        kind: 'fixture',
        key: digest,
        detail: `the fixture ${name} has changed since this runner started`,
      },
    });
  }
  return trips;
}

/** Whether every guard trip was a change to a fixture, and every such fixture has been restored. */
export function areTripsUndone({ tasks }: Experiment, { trippedGuards }: SchedulerState): boolean {
  const digests = new Set(fixturesOf(tasks.values()).map(({ digest }) => digest));
  return trippedGuards.length > 0 && trippedGuards.every(({ key = '' }) => digests.has(key));
}

function guardedFolders(paths: readonly string[]): string[] {
  return paths.map(realPath).filter((folder) => !/^(\/private)?(\/var)?\/tmp$/.test(folder));
}

/** Found once for a sweep, since every run needs those of every task. */
const fixtureFolders = new WeakMap<Experiment['tasks'], string[]>();

function fixtureFoldersOf(tasks: Experiment['tasks']): string[] {
  const folders =
    fixtureFolders.get(tasks) ?? guardedFolders(fixturesOf(tasks.values()).map(({ path }) => path));
  fixtureFolders.set(tasks, folders);
  return folders;
}

/**
 * Returns the paths that a run used outside its workspace, and a `guard.tripped` event if it made a
 * harmful write.
 */
export function checkEscapes(
  { local, settings, arms, tasks }: Experiment,
  ledger: JobLedger,
  run: Run,
  reading: ParsedOutput,
  startedMs: number,
) {
  const { workspace, arm: name } = run.start;
  // In a sandbox, a path outside the workspace is the run's own or has been opened to it.
  if (!workspace || reading.toolCalls === null || local.file.config.sandbox) {
    return { outside: undefined, trips: [] };
  }
  // A candidate of the improvement loop has the same bounds as the baseline arm.
  const arm = arms.get(name) ?? (run.start.stage ? arms.get(BASELINE) : undefined);
  const directory = dirname(workspace);
  const { outside, harmful } = findEscapes(reading, {
    workspace,
    home:
      arm?.declared.home === 'throwaway'
        ? join(directory, 'home')
        : homePath(childEnvironment(arm?.env ?? {})),
    allowed: [
      join(directory, 'home'),
      join(directory, 'tmp'),
      ...settings.guards.allowWrites.map((path) => local.absolute(path)),
    ],
    guarded: guardedFolders([
      dirname(directory),
      local.file.folder,
      ledger.path,
      `${ledger.path}.blobs`,
    ]).concat(fixtureFoldersOf(tasks)),
    isWrapped: Boolean(arm?.declared.wrap.length),
    startedMs,
    sweepStartedMs: Date.parse(ledger.state.firstStartedAt ?? ''),
  });
  const paths = harmful.map((path) => path.slice(0, MAX_PATH_LENGTH));
  const detail = `run ${run.id} (${cellName(run.start)}) wrote outside its workspace, to ${formatList(paths, 3)}`;
  const trips: GuardTrip[] =
    harmful.length > 0
      ? [{ type: 'guard.tripped', run: run.id, data: { kind: 'write', detail } }]
      : [];
  return { outside, trips };
}
