/** Reads and digests a task's `solution`. Nothing is run. */
import { readFileSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { textFile } from '../system/input/input-file.js';
import { isRemote, resolveCommit } from '../workspace/git.js';
import { loadCommandDigest, type CommandDigest } from '../config/commands/command-digest.js';
import { digestCommand } from '../config/commands/version-1.js';
import { digestOf, type LocalFiles } from '../config/local-files.js';
import { fillKnownPlaceholders } from '../config/placeholders.js';
import type { Task } from '../config/tasks.js';

export interface LoadedSolution {
  digest: string;
  patch?: Buffer;
  /** The commit's full id. */
  sha?: string;
  program?: CommandDigest;
}

const FULL_COMMIT_ID = /^[0-9a-f]{40}([0-9a-f]{24})?$/;

/** Undoes what editors, Windows shells and `--color` do to a patch. The files' own bytes are left alone. */
function normalisePatch(path: string, stored: Buffer): Buffer {
  const { bytes, isUtf8 } = textFile(path, path, stored);
  const encoding = isUtf8 ? 'utf8' : 'latin1';
  const decoded = bytes.toString(encoding).replace(/^\ufeff/, '');
  const text = decoded.startsWith('\x1b[') ? stripVTControlCharacters(decoded) : decoded;
  // No diff program ends a hunk's header with a carriage return, even for a file that has them.
  const withLineFeeds = /^@@ .*\r/m.test(text) ? text.replace(/\r+\n|\r/g, '\n') : text;
  return Buffer.from(withLineFeeds.replace(/(?<!\n)$/, '\n'), encoding);
}

/** The repository in which a `commit` solution is looked for, which is the workspace's. */
export function repositoryOf(local: LocalFiles, { workspace }: Task): string | undefined {
  const written = workspace?.repo ?? workspace?.folder;
  return written === undefined || isRemote(written) ? written : local.absolute(written);
}

async function resolveSha(local: LocalFiles, task: Task, commit: string): Promise<string> {
  const problem = (what: string) => local.file.problem([...task.at('solution'), 'commit'], what);
  const repo = repositoryOf(local, task);
  if (repo === undefined) throw problem('needs a workspace that is a git repository');
  // A full id needs no repository until the solution is tried, so a worker or a rescore has none.
  if (FULL_COMMIT_ID.test(commit.toLowerCase())) return commit.toLowerCase();
  if (isRemote(repo)) throw problem('needs to be a full commit id, since the repo is remote');
  const sha = await resolveCommit(repo, commit);
  if (sha === null) throw problem(`names no commit in a repository at ${local.toPortable(repo)}`);
  return sha;
}

export async function loadSolution(
  local: LocalFiles,
  task: Task,
): Promise<LoadedSolution | undefined> {
  if (!task.solution) return undefined;
  const { patch: path, commit, run, answer, wrap } = task.solution;
  const at = task.at('solution');
  const patch =
    path === undefined
      ? undefined
      : await local.withFile([...at, 'patch'], path, (absolute) =>
          normalisePatch(path, readFileSync(absolute)),
        );
  const sha = commit === undefined ? undefined : await resolveSha(local, task, commit);
  const builtIns = { sweep: local.file.folder, task: task.id };
  const program =
    run === undefined
      ? undefined
      : await loadCommandDigest(local, {
          at,
          owner: `solution ${task.id}`,
          commands: [
            {
              run,
              wrap: fillKnownPlaceholders(wrap, builtIns, task.vars),
              variables: { REPLAY_TASK: task.id },
            },
          ],
          version1: async (files) => digestOf(await digestCommand(files, at, run)),
        });
  const digest = digestOf([patch?.toString('latin1'), sha, program?.digest, answer]);
  return { digest, patch, sha, program };
}
