/**
 * A recipe says how to build one layer of a starting workspace. Its key is a digest of all the
 * layer's inputs.
 */
import { existsSync, statSync } from 'node:fs';
import { relative } from 'node:path';
import { getOrSet } from '../../../projections/base/collections.js';
import { loadCommandDigest, type CommandDigest } from '../../config/commands/command-digest.js';
import { digestOf, type LocalFiles } from '../../config/local-files.js';
import type { FilesRecipe } from '../../config/overlay.js';
import { fillKnownPlaceholders, fillPlaceholders } from '../../config/placeholders.js';
import type { At } from '../../config/read.js';
import { sandboxIdentity } from '../../config/sandbox.js';
import type { WorkspaceSource } from '../../config/schema.js';
import { digestCommand } from '../../config/commands/version-1.js';
import type { Task } from '../../config/tasks.js';
import { gitignoreMatcher } from '../../system/files/patterns.js';
import { childEnvironment, isInstalled } from '../../system/processes/capture.js';
import { isRemote, resolveCommit, type Commit } from '../../workspace/git.js';
import { describeLaterCommits } from '../../workspace/later-commits.js';
import { repositoriesIn } from '../../workspace/repository.js';
import { describeOversize } from '../../workspace/size-limit.js';
import { cachingDigest, sourceItems } from '../../workspace/source-items.js';

interface Fixture extends FilesRecipe {
  path: string;
  /** Describes the commits in its `.git` that came after the one checked out, if there are any. */
  laterCommits: string | null;
  isUnchanged: () => Promise<boolean>;
}

/** `identity` depends on the workspace's content, and not on its location. */
export type WorkspaceRecipe = (Fixture | { key: string; commit: Commit }) & { identity: string };

export interface Recipes {
  workspace: WorkspaceRecipe | null;
  /**
   * `digest` covers the setup command alone. `key` also covers the workspace that it runs in, which
   * is the task's unless the setup has a `workspace` of its own.
   */
  setup: (CommandDigest & { key: string; workspace?: WorkspaceRecipe }) | null;
}

export class RecipeBuilder {
  private readonly workspaces = new Map<string, Promise<WorkspaceRecipe>>();

  constructor(
    private readonly local: LocalFiles,
    private readonly maxBytes: number,
    private readonly blanksLeaks: boolean,
  ) {}

  async loadRecipes(task: Task): Promise<Recipes> {
    const { local } = this;
    const workspace = task.workspace && (await this.load(task.at('workspace'), task.workspace));
    if (!task.setup) return { workspace, setup: null };
    const at = task.at('setup');
    const { run, wrap, inputs, workspace: folder } = task.setup;
    // A worker's task has no workspace. It is sent both workspaces as stored layers.
    const own = workspace && folder ? await this.load([...at, 'workspace'], { folder }) : undefined;
    const builtIns = { sweep: local.file.folder, task: task.id };
    const sandbox = sandboxIdentity(local.file, 'setup');
    const setup = await loadCommandDigest(local, {
      at,
      owner: 'setup',
      commands: [{ run, wrap: fillKnownPlaceholders(wrap, builtIns, task.vars) }],
      version1: async (files) =>
        digestOf([
          await digestCommand(files, at, run),
          await files.digestArgs(at, fillPlaceholders(wrap, { task: task.id }, task.vars)),
          await files.digestPaths(at, inputs),
          ...(sandbox ? [sandbox] : []),
        ]),
    });
    const key = digestOf(own ? [setup.digest, own.key] : [workspace?.key, setup.digest]);
    return { workspace, setup: { ...setup, key, workspace: own } };
  }

  private load(at: At, source: WorkspaceSource): Promise<WorkspaceRecipe> {
    return getOrSet(this.workspaces, digestOf(source), () => this.workspaceRecipe(at, source));
  }

  private async workspaceRecipe(
    at: At,
    { folder, exclude = [], repo = '', commit = '', depth = 1 }: WorkspaceSource,
  ): Promise<WorkspaceRecipe> {
    if (folder !== undefined) {
      return this.local.withFile(at, folder, (path) =>
        this.folderRecipe(at, folder, path, exclude),
      );
    }
    const { problem } = this.local.file;
    if (!isInstalled('git', childEnvironment())) {
      throw problem(at, 'needs git, which is not on the PATH');
    }
    const location = isRemote(repo) ? repo : this.local.absolute(repo);
    if (!isRemote(repo) && !existsSync(location)) {
      throw problem(
        [...at, 'repo'],
        `there is no folder ${repo}`,
        'Paths are relative to the sweep file.',
      );
    }
    const sha = isRemote(repo)
      ? /^[0-9a-f]{40}([0-9a-f]{24})?$/.exec(commit.toLowerCase())?.[0]
      : await resolveCommit(location, commit);
    if (!sha) {
      const what = isRemote(repo)
        ? 'needs to be a full commit id, since the repo is remote'
        : `names no commit in a repository at ${repo}`;
      throw problem([...at, 'commit'], what);
    }
    const identity = digestOf([sha, depth, this.blanksLeaks]);
    return { key: identity, identity, commit: { repo: location, sha, depth } };
  }

  private async folderRecipe(
    at: At,
    name: string,
    path: string,
    exclude: string[],
  ): Promise<WorkspaceRecipe> {
    const { file, isSweepOrLedgerFile } = this.local;
    if (!statSync(path).isDirectory()) throw file.problem(at, `${name} is not a folder`);
    const isExcluded = gitignoreMatcher(exclude);
    const skip = (each: string, isFolder: boolean) =>
      isSweepOrLedgerFile(each) || isExcluded(relative(path, each), isFolder);
    const items = () => sourceItems(path, '', skip);
    const found = await items();
    const excess = describeOversize(found, this.maxBytes);
    if (excess !== null) {
      throw file.problem(
        at,
        `holds ${excess}`,
        'Leave that out with workspace: { folder, exclude }, or raise evidence.maxSize.',
      );
    }
    const digestNow = cachingDigest(path, skip);
    const digest = await digestNow();
    const identity = digestOf([digest, this.blanksLeaks]);
    // Two repositories with the same files and history may still differ in their index or hooks.
    const repositories = repositoriesIn(found);
    const key =
      repositories.length > 0 ? digestOf([identity, this.local.toPortable(path)]) : identity;
    const isUnchanged = async () => (await digestNow().catch(() => null)) === digest;
    const laterCommits = await describeLaterCommits(path, repositories);
    return { key, identity, digest, name, path, laterCommits, items, isUnchanged };
  }
}
