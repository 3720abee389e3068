/** What is known of one kind of project: how to install its dependencies and run its tests. */
import { posix } from 'node:path';
import { shellQuote } from '../../ledgers/shell-quote.js';
import type { Snapshot } from './repository.js';

export interface Setup {
  run: string;
  /**
   * All that the setup reads, by path. Commits that agree in these files share the setup. Without
   * them, it runs on each task's whole workspace.
   */
  files?: Map<string, Buffer>;
  /** Shell text that must go before a test command, for it to find what was installed. */
  activate?: string;
}

export interface Project {
  /** The test command, and then any other that may work if that one does not. */
  tests: string[];
  /** The lock files and manifests of a commit. */
  dependencyFiles: (commit: Snapshot) => Promise<Map<string, Buffer>>;
  /** The setup that needs only those files. Null if there is nothing to install. */
  sharedSetup: (commit: Snapshot) => Promise<Setup | null>;
  /** What to try if the tests do not work after that setup. Null is no setup at all. */
  otherSetups: (Setup | null)[];
}

export interface ProjectKind {
  /** Matches the paths of its test files. */
  testFile: RegExp;
  /** `folders` are those above a test file, nearest first. `today` is the newest commit. */
  find: (commit: Snapshot, folders: readonly string[], today: Snapshot) => Promise<Project | null>;
}

export function inFolder(folder: string, command: string): string {
  return folder === '.' ? command : `cd ${shellQuote([folder])} && ${command}`;
}

/** Those of the paths that the commit has, with their content. */
export async function readFiles(commit: Snapshot, paths: readonly string[]) {
  const files = new Map<string, Buffer>();
  for (const path of paths.map((each) => posix.normalize(each))) {
    if (commit.has(path)) files.set(path, await commit.bytes(path));
  }
  return files;
}

export const isBelow = (path: string, folder: string) =>
  folder === '.' || path === folder || path.startsWith(`${folder}/`);
