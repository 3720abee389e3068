/** Finds the setup and test commands to try for a change. */
import { posix } from 'node:path';
import { uniqBy } from 'es-toolkit';
import { digestOf } from '../config/local-files.js';
import { goProject } from './go-project.js';
import { isTest } from './history.js';
import { nodeProject } from './node-project.js';
import { inFolder, readFiles, type Project, type Setup } from './project.js';
import { pythonProject } from './python-project.js';
import { foldersAbove, type Snapshot } from './repository.js';

const KINDS = [nodeProject, pythonProject, goProject];
const LOCK_FILE = /\.lock$|-lock\.(json|yaml)$|\.lockb$|(^|\/)go\.sum$/;

export interface Commands {
  setup: Setup | null;
  test: string;
}

export interface GivenCommands {
  setup?: string;
  test?: string;
  /** The folder of the repository in which they run. */
  folder: string;
}

export const digestOfFiles = (files: Setup['files'] = new Map()) =>
  digestOf([...files].map(([path, bytes]) => [path, bytes.toString('latin1')]).sort());

export const digestOfCommands = ({ setup, test }: Commands) =>
  digestOf([test, setup?.run, setup?.files && digestOfFiles(setup.files)]);

/** The project that the changed tests belong to. If they are only data, it is the first that is found. */
async function findProject(
  commit: Snapshot,
  today: Snapshot,
  paths: readonly string[],
): Promise<Project | null> {
  const tests = paths.filter(isTest);
  const byLanguage = KINDS.flatMap((kind) =>
    tests
      .filter((path) => kind.testFile.test(path))
      .slice(0, 1)
      .map((path) => ({ kind, path })),
  );
  const byPlace = KINDS.map((kind) => ({ kind, path: tests[0] ?? '' })).filter(({ kind }) =>
    commit.paths.some((path) => isTest(path) && kind.testFile.test(path)),
  );
  for (const { kind, path } of byLanguage.length > 0 ? byLanguage : byPlace) {
    const project = await kind.find(commit, foldersAbove(path), today);
    if (project) return project;
  }
  return null;
}

/** The user's setup, on the lock files, the manifests and the files that the command names. */
async function givenSetup(run: string, folder: string, commit: Snapshot, project: Project | null) {
  const named = run.split(/[\s"'=;&|<>()]+/).map((word) => posix.join(folder, word));
  const locks = commit.paths.filter((path) => LOCK_FILE.test(path) && !isTest(path));
  const files = new Map([
    ...(await readFiles(commit, [...named, ...locks])),
    ...((await project?.dependencyFiles(commit)) ?? []),
  ]);
  // The command's folder must exist, also once these files have been through git.
  if (folder !== '.' || files.size === 0) {
    files.set(posix.join(folder, '.gitkeep'), Buffer.alloc(0));
  }
  return { run: inFolder(folder, run), files };
}

/**
 * The commands to try in turn, cheapest first. The setup that commits share comes from the parent's
 * lock files, or else from the change's own. Empty if no test command is known.
 */
export async function findCommands(
  tests: readonly string[],
  { before, after, today }: Record<'before' | 'after' | 'today', Snapshot>,
  given: GivenCommands,
): Promise<Commands[]> {
  const project = await findProject(after, today, tests);
  const { folder, setup: run } = given;
  const testCommands =
    given.test === undefined ? (project?.tests ?? []) : [inFolder(folder, given.test)];
  const shared = async (commit: Snapshot) =>
    run === undefined
      ? ((await project?.sharedSetup(commit)) ?? null)
      : givenSetup(run, folder, commit, project);
  const others =
    run === undefined ? (project?.otherSetups ?? []) : [{ run: inFolder(folder, run) }];
  // A virtual environment that the user's setup makes is meant for the tests.
  const venv = given.test === undefined && /\bvenv +(-\S+ +)*([\w.][\w./-]*)/.exec(run ?? '')?.[2];
  const activate = venv ? `export PATH="$PWD/${posix.join(folder, venv)}/bin:$PATH" && ` : '';
  const setups: (Setup | null)[] = [await shared(before), await shared(after), ...others];
  return uniqBy(
    setups.flatMap((setup) =>
      testCommands.map((test) => ({ setup, test: (setup?.activate ?? activate) + test })),
    ),
    digestOfCommands,
  );
}
