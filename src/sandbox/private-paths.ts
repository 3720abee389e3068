/** The files of a sweep that would give a task's answer away, or show other runs. */
import { readdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { isWithin } from '../../projections/agents/conduct/path-accesses.js';
import { findNamedFiles } from '../config/commands/named-files.js';
import type { LocalFiles } from '../config/local-files.js';
import type { SweepConfig } from '../config/schema.js';
import { isRepositoryRoot } from '../system/files/repository-root.js';
import { isRemote } from '../workspace/git.js';
import { outside, realPaths, resolveAll } from './mounts.js';
import { SYSTEM } from './toolchains.js';

export type TaskFiles = Pick<SweepConfig['tasks'][number], 'workspace' | 'graders' | 'solution'>;

/** A worker may share its disk with the coordinator, so both machines' paths count. */
function locate(local: LocalFiles, written: readonly (string | undefined)[]): string[] {
  const { origin } = local.file;
  return realPaths(
    written.flatMap((path) =>
      path === undefined
        ? []
        : [local.absolute(path), resolve(origin?.folder ?? local.absolute('.'), path)],
    ),
  );
}

/** The real paths that the commands name, without the system's programs. */
function namedBy(local: LocalFiles, commands: readonly (string | string[])[]): string[] {
  const distinct = new Map(commands.map((run) => [String(run), { run }]));
  const { places } = findNamedFiles(local, [...distinct.values()]);
  const system = realPaths(SYSTEM).filter((folder) => !isWithin(local.file.folder, folder));
  return outside(resolveAll(places), system).map(({ real }) => real);
}

/** Empty if the folder is missing or closed to this user, as a coordinator's may be to a worker. */
function pathsIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch {
    return [];
  }
}

/** The ledgers, with their blobs and what was set aside. These are listed anew, since more appear. */
export function ledgerPaths({ file, ledgers, isSweepOrLedgerFile }: LocalFiles): string[] {
  const folders = new Set(ledgers.map((ledger) => dirname(resolve(ledger))));
  return [...folders]
    .flatMap(pathsIn)
    .filter((path) => isSweepOrLedgerFile(path) && path !== resolve(file.path));
}

export function recordPaths(local: LocalFiles): string[] {
  const { path, folder } = local.file;
  return realPaths([resolve(path), join(folder, 'ledgers'), ...ledgerPaths(local)]);
}

export function hiddenFilePaths(local: LocalFiles, tasks: readonly TaskFiles[]): string[] {
  const sources = tasks
    .flatMap(({ graders = [] }) => graders)
    .flatMap((grader) => ('hidden' in grader && grader.hidden) || [])
    .flatMap((hidden) => (typeof hidden === 'string' ? hidden : [...hidden.values()]));
  return locate(
    local,
    sources.filter((source) => typeof source === 'string'),
  );
}

export function solutionPaths(local: LocalFiles, tasks: readonly TaskFiles[]): string[] {
  const commands = tasks.flatMap(({ solution }) => (solution?.run ? [solution.run] : []));
  const patches = tasks.map(({ solution }) => solution?.patch);
  return [...locate(local, patches), ...namedBy(local, commands)];
}

/** The repositories that workspaces come from, which may hold later commits. */
export function repositoryPaths(local: LocalFiles, tasks: readonly TaskFiles[]): string[] {
  const repositories = [local.file.repo, ...tasks.map(({ workspace }) => workspace?.repo)];
  return locate(
    local,
    repositories
      .map((repo) => repo?.replace(/^file:\/\//, ''))
      .filter((repo) => !isRemote(repo ?? '')),
  );
}

export function fixturePaths(local: LocalFiles, tasks: readonly TaskFiles[]): string[] {
  return locate(
    local,
    tasks.map(({ workspace }) => workspace?.folder),
  );
}

export function graderPaths(local: LocalFiles, tasks: readonly TaskFiles[]): string[] {
  const graders = tasks.flatMap(({ graders = [] }) => graders);
  const files = graders.flatMap((grader) => [
    ...(grader.kind === 'module' ? [grader.path] : []),
    ...(('inputs' in grader && grader.inputs) || []),
  ]);
  const commands = graders.flatMap((grader) => ('run' in grader ? [grader.run] : []));
  return [...locate(local, files), ...namedBy(local, commands)];
}

/** The `.git` of each repository that holds one of the paths, since its history has their content. */
export function historyPaths(paths: readonly string[]): string[] {
  const folders = new Set<string>();
  for (const path of paths) {
    for (let each = path; !folders.has(each); each = dirname(each)) folders.add(each);
  }
  return realPaths([...folders].filter(isRepositoryRoot).map((folder) => join(folder, '.git')));
}
