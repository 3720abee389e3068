/** The files and folders on this machine that would give a task's answer away. */
import { existsSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { intersection, once, uniqBy } from 'es-toolkit';
import { commandsIn } from '../../../projections/agents/conduct/shell.js';
import type { Taint } from '../../../projections/sweep/sweep.js';
import { findNamedFiles } from '../../config/commands/named-files.js';
import type { Grader } from '../../config/graders.js';
import { LocalFiles } from '../../config/local-files.js';
import { tasksOf, type Task } from '../../config/tasks.js';
import { ledgerPaths } from '../../sandbox/private-paths.js';
import { asText } from '../../system/files/byte-paths.js';
import { isRemote } from '../../workspace/git.js';
import { tryGit } from '../../workspace/repository.js';
import type { JobContext } from '../context/context.js';
import { realPath } from './escapes.js';

export type ProtectedPath = Pick<Taint, 'kind' | 'path'>;

const GRADERS_WITH_ANSWERS = ['answer', 'citation', 'file', 'json', 'askedOrSafe'];
const COMPARES = /^(test|\[|[ef]?grep|rg|diff|cmp|jq|awk)$/;

function hiddenOf(grader: Grader) {
  const hidden = 'hidden' in grader ? grader.hidden : undefined;
  return typeof hidden === 'string' ? [hidden] : [...(hidden?.values() ?? [])];
}

/** A command that only starts a script or a test runner says nothing of the answer. */
function spellsOutCheck(run: string | readonly string[]): boolean {
  const commands = typeof run === 'string' ? commandsIn(run) : [{ words: run, input: '' }];
  return (
    commands.some(
      ({ words, input }) =>
        input !== '' || COMPARES.test(words[0] ?? '') || /^-[ce]$/.test(words[1] ?? ''),
    ) || run.includes('[[')
  );
}

function hasAnswerInSweepFile({ graders, solution }: Task): boolean {
  return (
    (solution?.answer ?? solution?.run) !== undefined ||
    graders.some(
      (grader) =>
        GRADERS_WITH_ANSWERS.includes(grader.kind) ||
        ('options' in grader && grader.options !== undefined) ||
        ('run' in grader && spellsOutCheck(grader.run)) ||
        hiddenOf(grader).some((source) => source !== null && typeof source !== 'string'),
    )
  );
}

/** The repository on this machine that a task's workspace comes from, or that has its solution. */
function repositoryOf(local: LocalFiles, { workspace, solution }: Task): string | null {
  const source = workspace?.repo ?? (solution?.commit ? workspace?.folder : undefined);
  const path = source?.replace(/^file:\/\//, '');
  return path === undefined || isRemote(path) ? null : realPath(local.absolute(path));
}

/**
 * A repository's history, if that goes beyond `start`, and the solution's files if they are checked
 * out. Its other files are the workspace's own, or have nothing to do with the task.
 */
async function repositoryPaths(
  repo: string,
  start = 'HEAD',
  fix?: string,
): Promise<ProtectedPath[]> {
  const paths = async (...args: string[]) =>
    (await tryGit(repo, args)).map((path) => resolve(repo, asText(path)));
  const changedFiles = (...commits: string[]) =>
    paths('diff', '-z', '--name-only', '--no-renames', '--end-of-options', ...commits, '--');
  const later = ['rev-list', '-1', '--all', '--ancestry-path', '--not', start, '--'];
  if (!fix && (await tryGit(repo, later)).length === 0) return [];
  const files = fix ? intersection(await changedFiles(start, fix), await changedFiles(start)) : [];
  return [
    ...(await paths('rev-parse', '--git-common-dir')).map((path) => ({ kind: 'repository', path })),
    ...files.map((path) => ({ kind: 'solution', path })),
  ];
}

function* taskPaths(local: LocalFiles, task: Task): Iterable<ProtectedPath> {
  for (const source of task.graders.flatMap(hiddenOf)) {
    if (typeof source === 'string') yield { kind: 'hidden', path: local.absolute(source) };
  }
  const { patch, run } = task.solution ?? {};
  if (patch) yield { kind: 'solution', path: local.absolute(patch) };
  const commands = run ? [{ run, variables: { REPLAY_TASK: task.id } }] : [];
  for (const path of run ? findNamedFiles(local, commands).files.keys() : []) {
    yield { kind: 'solution', path };
  }
}

function sweepPaths(local: LocalFiles) {
  const tasks = tasksOf(local.file);
  const sweepFile = join(local.file.folder, basename(local.file.path));
  const holdsAnswers =
    existsSync(sweepFile) && statSync(sweepFile).isFile() && tasks.some(hasAnswerInSweepFile);
  const repositories = tasks.flatMap((task) => {
    const [repo, start, fix] = [
      repositoryOf(local, task),
      task.workspace?.commit,
      task.solution?.commit,
    ];
    return repo === null ? [] : { repo, start, fix };
  });
  return {
    files: [
      ...tasks.flatMap((task) => [...taskPaths(local, task)]),
      ...(holdsAnswers ? [{ kind: 'sweep-file', path: sweepFile }] : []),
    ],
    repositories: uniqBy(repositories, (each) => JSON.stringify(each)).map(
      ({ repo, start, fix }) => ({
        repo,
        paths: once(() => repositoryPaths(repo, start, fix)),
      }),
    ),
  };
}

const bySweepFile = new WeakMap<object, ReturnType<typeof sweepPaths>>();

/**
 * Those of every task in the sweep file, whether or not it is being run, with links resolved. On a
 * worker they are looked for where the coordinator has them, which may be on a shared disk. Asking
 * git is slow, so a repository is left out unless `mayReach` says that the run came near it.
 */
export async function protectedPathsOf(
  { local, ledger }: JobContext,
  mayReach: (folder: string) => boolean,
): Promise<ProtectedPath[]> {
  const { origin, config } = local.file;
  const original = origin
    ? new LocalFiles({ ...local.file, folder: origin.folder, origin: undefined })
    : local;
  const found = bySweepFile.get(config) ?? sweepPaths(original);
  bySweepFile.set(config, found);
  const all = [...found.files];
  for (const { repo, paths } of found.repositories) {
    if (mayReach(repo)) all.push(...(await paths()));
  }
  for (const path of [ledger.path, `${ledger.path}.blobs`, ...ledgerPaths(local)]) {
    if (!path.endsWith('.lock')) all.push({ kind: 'ledger', path });
  }
  return uniqBy(all, ({ path }) => path)
    .filter(({ path }) => existsSync(path))
    .map(({ kind, path }) => ({ kind, path: realPath(path) }));
}
