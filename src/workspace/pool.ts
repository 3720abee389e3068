/**
 * Gives each setup, agent and grader its workspace without writing a whole copy for each: as an
 * overlay of one unpacked start, or else as an earlier job's copy that has been reset.
 */
import { lstatSync, mkdirSync, renameSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { getOrSet } from '../../projections/base/collections.js';
import { removeTree } from '../system/files/remove.js';
import { CAN_SCAN } from '../system/processes/marks.js';
import { isJobWorkspace } from '../system/processes/scratch.js';
import type { JobDirectory, Supervisor } from '../system/processes/supervisor.js';
import type { Tree } from './item.js';
import { canOverlay, overlayOptions, writeUpper } from './overlayfs.js';
import { resetCopy } from './reset-copy.js';
import { writeTree, type WorkingCopy } from './working-copy.js';

/** Not /workspace, where many development containers keep the user's own files. */
export const SANDBOX_WORKSPACE = '/replay/workspace';
/** How many unused copies of other starts are kept when a new start is unpacked. */
const MAX_SPARE = 1;

export interface WorkspaceRequest {
  /** The start that many jobs share. Jobs share a copy only if they give the same object. */
  base: Tree | undefined;
  /** What the workspace must hold. */
  tree: Tree;
  sandbox: { overlay: boolean } | undefined;
  /** The path at which an earlier job saw this workspace. It is used again where it can be. */
  path?: string | null;
  /** A wrap may start a container, which can outlive the job and go on writing to its copy. */
  isWrapped: boolean;
}

type RequestWithBase = WorkspaceRequest & { base: Tree };
type Job<Result> = (directory: JobDirectory, copy: WorkingCopy) => Promise<Result>;

interface Lower {
  copy: Promise<WorkingCopy>;
  root: string;
  users: number;
}

export class WorkspacePool {
  /** Both are in the order of their last use. */
  private readonly idle: { base: Tree; root: string; copy: WorkingCopy }[] = [];
  private readonly lowers = new Map<Tree, Lower>();
  private hasOverlays: Promise<boolean> | undefined;
  private folderCount = 0;

  constructor(private readonly supervisor: Supervisor) {}

  withWorkspace<Result>(request: WorkspaceRequest, work: Job<Result>): Promise<Result> {
    const { sandbox, base = new Map<string, never>() } = request;
    const path = request.path && isJobWorkspace(request.path) ? request.path : undefined;
    return this.supervisor.withJobDirectory(
      async (directory) => {
        const seenAt = sandbox && (path ?? SANDBOX_WORKSPACE);
        if (seenAt && sandbox.overlay && base.size > 0 && (await this.canOverlay())) {
          return this.withOverlay({ ...request, base }, directory, seenAt, work);
        }
        return this.withCopy({ ...request, base }, { ...directory, seenAt }, work);
      },
      sandbox ? undefined : path,
    );
  }

  private newPath(): string {
    return join(this.supervisor.scratch, `copy-${this.folderCount++}`);
  }

  private get whiteout(): string {
    return join(this.supervisor.scratch, 'whiteout');
  }

  private canOverlay(): Promise<boolean> {
    return (this.hasOverlays ??= canOverlay(this.newPath(), this.whiteout));
  }

  private async withOverlay<Result>(
    { base, tree }: RequestWithBase,
    directory: JobDirectory,
    seenAt: string,
    work: Job<Result>,
  ): Promise<Result> {
    const lower = getOrSet(this.lowers, base, () => {
      const root = this.newPath();
      mkdirSync(root);
      return { root, users: 0, copy: writeTree(base, root, SANDBOX_WORKSPACE) };
    });
    this.lowers.delete(base);
    this.lowers.set(base, lower);
    lower.users++;
    const workFolder = this.newPath();
    try {
      for (const [old, { root, users }] of [...this.lowers].slice(0, -MAX_SPARE - 1)) {
        if (users === 0 && this.lowers.delete(old)) await this.supervisor.discard(root);
      }
      const lowerCopy = await lower.copy.catch(async (error: unknown) => {
        if (this.lowers.get(base) === lower) this.lowers.delete(base);
        await removeTree(lower.root);
        throw error;
      });
      const root = directory.workspace;
      const copy = await writeUpper(tree, lowerCopy, { root, seenAt, whiteout: this.whiteout });
      mkdirSync(workFolder);
      const overlay = overlayOptions(lower.root, root, workFolder, seenAt);
      return await work({ ...directory, seenAt, overlay }, copy);
    } finally {
      lower.users--;
      await this.supervisor.discard(workFolder);
    }
  }

  /** Returns null, and leaves the workspace empty, if there is no copy that can be reset. */
  private async reuse({ base, tree }: RequestWithBase, { workspace, seenAt }: JobDirectory) {
    const index = this.idle.findLastIndex((each) => each.base === base);
    const [used] = index < 0 ? [] : this.idle.splice(index, 1);
    if (!used) {
      for (const { root } of this.idle.splice(0, this.idle.length - MAX_SPARE)) {
        await this.supervisor.discard(root);
      }
      return null;
    }
    try {
      rmdirSync(workspace);
      renameSync(used.root, workspace);
      return await resetCopy(used.copy, tree, workspace, seenAt, true);
    } catch {
      for (const folder of [used.root, workspace]) await this.supervisor.discard(folder);
      mkdirSync(workspace, { recursive: true, mode: 0o755 });
      return null;
    }
  }

  private async withCopy<Result>(
    request: RequestWithBase,
    directory: JobDirectory,
    work: Job<Result>,
  ): Promise<Result> {
    const { base, tree, isWrapped, sandbox } = request;
    // Without /proc, a process that a job leaves behind is not found, and could write to the copy.
    const isShared = base.size > 0 && CAN_SCAN && (sandbox !== undefined || !isWrapped);
    const copy =
      (isShared ? await this.reuse(request, directory) : null) ??
      (await writeTree(tree, directory.workspace, directory.seenAt));
    const result = await work(directory, copy);
    if (isShared) await this.keep(base, copy);
    return result;
  }

  /**
   * An agent could find an idle copy, so it must hold no hidden files and no work of a job. Moving a
   * folder leaves the stamps of its files as they are.
   */
  private async keep(base: Tree, used: WorkingCopy): Promise<void> {
    const root = this.newPath();
    try {
      if (!lstatSync(used.root).isDirectory()) return;
      const copy = await resetCopy(used, base, used.root, used.seenAt);
      renameSync(copy.root, root);
      this.idle.push({ base, root, copy });
    } catch {
      // The job removed or spoilt its workspace, or the workspace is on another file system.
    }
  }
}
