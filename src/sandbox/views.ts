/** Decides which of this machine's files an agent, a setup or a grader sees. */
import { statSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { isAbsolute, relative } from 'node:path';
import { isWithin } from '../../projections/agents/conduct/path-accesses.js';
import { SCRIPT_NAME } from '../config/commands/imports.js';
import { findNamedFiles, type CommandLine } from '../config/commands/named-files.js';
import type { LocalFiles } from '../config/local-files.js';
import type { SweepConfig } from '../config/schema.js';
import { outside, realPaths, resolveAll, type Resolved } from './mounts.js';
import {
  fixturePaths,
  graderPaths,
  hiddenFilePaths,
  historyPaths,
  recordPaths,
  repositoryPaths,
  solutionPaths,
  type TaskFiles,
} from './private-paths.js';
import { nodePackagesFor } from './toolchains.js';

/** What a command uses, as its part of the sweep file says. */
export interface Uses {
  /** With their relative paths made absolute. */
  commands: readonly (CommandLine & { run: readonly string[] })[];
  /** Absolute paths that the sweep file lists for the command. */
  listed: readonly string[];
}

export interface View {
  read: Resolved[];
  /** Real paths that are hidden where a folder that is shown holds them. */
  hide: string[];
  /** Real paths that nothing can open, not even the sandbox's own options. */
  never: string[];
}

const absolutePathsIn = (words: readonly string[]) =>
  words.map((word) => word.replace(/^--?[\w-]+=/, '')).filter((word) => isAbsolute(word));

function isScript(path: string): boolean {
  try {
    const stats = statSync(path);
    return stats.isFile() && (SCRIPT_NAME.test(path) || (stats.mode & 0o100) > 0);
  } catch {
    return false;
  }
}

/** What the commands name in the sweep's folder, their scripts, and what those scripts load. */
function foundPaths(local: LocalFiles, { commands, listed }: Uses): Resolved[] {
  const scripts = commands.flatMap(({ run }) => absolutePathsIn(run)).filter(isScript);
  // Outside the sweep's folder, only a script that is named by a relative path is followed.
  const asRelative = (word: string) =>
    scripts.includes(word) && SCRIPT_NAME.test(word)
      ? `./${relative(local.file.folder, word)}`
      : word;
  const { files, places } = findNamedFiles(
    local,
    commands.map(({ run, variables }) => ({
      run: run.map(asRelative),
      variables: { ...variables, HOME: null },
    })),
  );
  const paths = [...scripts, ...files.keys(), ...places];
  const javascript = [...paths, ...listed].filter((path) => /\.[cm]?[jt]sx?$/.test(path));
  // HOME and the other runs are no files of the sweep's, even if its folder holds them.
  const [folder = '/'] = sweepFolders(local);
  const foreign = realPaths([homedir(), tmpdir()]).filter(
    (each) => !isWithin(folder, each) && isWithin(each, folder),
  );
  return [
    ...outside(resolveAll(paths), foreign),
    ...resolveAll(javascript.flatMap(nodePackagesFor)),
  ];
}

const sweepFolders = ({ file }: LocalFiles) =>
  realPaths([file.folder, file.origin?.folder ?? file.folder]);

const privatePathsCache = new WeakMap<
  LocalFiles['file'],
  { answers: string[]; sources: string[]; others: string[] }
>();

/** Those of every task in the file, also the tasks that this command does not run. */
function privatePathsOf(local: LocalFiles) {
  const cached = privatePathsCache.get(local.file);
  if (cached) return cached;
  const { defaults = {}, tasks: written }: SweepConfig = local.file.config;
  const tasks = [defaults, ...written];
  const folders = sweepFolders(local);
  const answers = [...hiddenFilePaths(local, tasks), ...solutionPaths(local, tasks)];
  const sources = [...repositoryPaths(local, tasks), ...fixturePaths(local, tasks)];
  const all = [...folders, ...answers, ...sources];
  // A folder that holds the sweep holds the arms' files too, so it cannot be withheld as a whole.
  const isApart = (path: string) => !folders.some((folder) => isWithin(folder, path));
  const paths = {
    answers: answers.filter(isApart),
    sources: sources.filter(isApart),
    others: [...all, ...graderPaths(local, tasks), ...historyPaths(all)],
  };
  privatePathsCache.set(local.file, paths);
  return paths;
}

/**
 * An agent sees what its arm lists or uses. A file of a workspace's source has to be listed, since
 * a script that merely mentions it may be looking for the answer.
 */
export function agentView(local: LocalFiles, uses: Uses): View {
  const { answers, sources, others } = privatePathsOf(local);
  const never = [...answers, ...recordPaths(local)];
  const found = outside(foundPaths(local, uses), sources);
  return { read: [...resolveAll(uses.listed), ...found], hide: [...others, ...never], never };
}

function viewOfOwnCommand(local: LocalFiles, uses: Uses, hide: string[]): View {
  const named = uses.commands.flatMap(({ run }) => absolutePathsIn(run));
  const read = [...resolveAll([...uses.listed, ...named]), ...foundPaths(local, uses)];
  const folders = sweepFolders(local);
  const shown = read
    .map(({ real }) => real)
    .filter((path) => !folders.some((folder) => isWithin(folder, path)));
  const isShown = (path: string) => shown.some((folder) => isWithin(path, folder));
  return { read, hide: hide.filter((path) => !isShown(path)), never: recordPaths(local) };
}

/** A setup is the user's own command, so it sees whatever it names. */
export function setupView(local: LocalFiles, uses: Uses): View {
  return viewOfOwnCommand(local, uses, privatePathsOf(local).others);
}

/**
 * A grader also sees the sweep's folder, because a file that it missed would read as a wrong
 * answer. It runs the agent's code, so the task's solution and repository stay hidden.
 */
export function graderView(local: LocalFiles, uses: Uses, task: TaskFiles): View {
  const { folder } = local.file;
  const hide = [...solutionPaths(local, [task]), ...repositoryPaths(local, [task])];
  const listed = [...uses.listed, folder];
  const history = historyPaths([...hide, ...sweepFolders(local)]);
  return viewOfOwnCommand(local, { ...uses, listed }, [...hide, ...history]);
}
