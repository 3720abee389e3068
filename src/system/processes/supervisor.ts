/**
 * Owns a runner's processes and its scratch folder, and ensures that neither outlives the runner,
 * apart from a workspace that is kept because it has yet to be stored.
 */
import { spawn, type ChildProcess } from 'node:child_process';
import { existsSync, mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { fileError } from '../../../ledgers/errors.js';
import { removeTree, tryRemoveWithin } from '../files/remove.js';
import { Child, type Command, type OnChunk } from './child.js';
import { dropNotesExcept, keptPaths } from './kept-folders.js';
import {
  CAN_SCAN,
  currentProcessIdentity,
  isAlive,
  isMark,
  killMarked,
  launchMark,
  newMark,
  pauseMarked,
  readStartTime,
  sendSignal,
  type ProcessIdentity,
} from './marks.js';
import { onPause } from './pause.js';
import { PipePool } from './pipes.js';
import { BORROWED, claimJobFolder, removeScratch, scratchParent } from './scratch.js';

const QUICK_REMOVAL_MS = 10;

/** Thrown when work is abandoned because the runner is stopping. */
export class Halted extends Error {}

/**
 * A temporary folder for one run, setup or grader. Only its `workspace` subfolder is stored as
 * evidence.
 */
export interface JobDirectory {
  folder: string;
  workspace: string;
  /** In a sandbox, the workspace's path there. */
  seenAt?: string;
  /** bubblewrap's options for an overlay. `workspace` then holds only the files that differ. */
  overlay?: string[];
}

/** The part of a supervisor that a job uses to start processes and to learn that it must stop. */
export type ProcessControl = Pick<
  Supervisor,
  'mark' | 'halted' | 'withJobDirectory' | 'start' | 'throwIfHalted'
>;

/**
 * Kills the processes of a dead runner and removes its scratch folder. Returns how many processes
 * were killed. The workspaces that it kept for `openRuns` stay.
 */
export async function cleanUpDeadRunner(
  {
    mark,
    scratch,
    process,
  }: {
    mark: string;
    scratch?: string | null;
    process?: ProcessIdentity;
  },
  openRuns: ReadonlySet<string>,
): Promise<number> {
  // The ledger may be a copy whose runner is still working on the original, so act only if the
  // runner is known to be dead.
  if (!isMark(mark) || !process || isAlive(process) !== false) return 0;
  const killed = await killMarked(mark);
  if (scratch && basename(scratch) === `replay-${mark}`) {
    dropNotesExcept(scratch, openRuns);
    await removeScratch(scratch);
  }
  return killed;
}

export class Supervisor {
  readonly mark = newMark();
  readonly scratch = join(scratchParent(), `replay-${this.mark}`);
  private readonly pipes = new PipePool(this.scratch);
  private readonly since = readStartTime(process.pid);
  private readonly owner = { scratch: this.scratch, process: currentProcessIdentity() };
  private readonly children = new Set<Child>();
  private readonly stopPausing = onPause(() => this.pause());
  private watchdog: ChildProcess;
  private launchCount = 0;
  private directoryCount = 0;
  private removing = Promise.resolve();
  /** The reason for halting, or null if the supervisor has not been halted. */
  halted: string | null = null;

  constructor() {
    this.watchdog = this.startWatchdog();
    try {
      mkdirSync(this.scratch, { mode: 0o700 });
      // This also keeps the scratch folder from looking unused to a runner that has graded in it.
      mkdirSync(join(this.scratch, 'discarded'));
    } catch (error) {
      throw fileError(error, `make the scratch folder ${this.scratch}`);
    }
  }

  private startWatchdog(): ChildProcess {
    const program = fileURLToPath(new URL('watchdog.cjs', import.meta.url));
    const watchdog = spawn(process.execPath, [program, this.mark, this.scratch], {
      cwd: '/',
      env: {},
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
    });
    watchdog.stdin.on('error', () => undefined);
    watchdog.once('exit', (_, killedBy) => {
      if (killedBy && this.halted === null) this.watchdog = this.startWatchdog();
    });
    watchdog.unref();
    return watchdog;
  }

  /**
   * Runs `work` in an empty job directory, and removes the directory afterwards. Its workspace is at
   * `earlierWorkspace`, the path that an earlier job had, unless that folder cannot be had.
   */
  async withJobDirectory<Result>(
    work: (directory: JobDirectory) => Promise<Result>,
    earlierWorkspace?: string,
  ): Promise<Result> {
    const earlier = earlierWorkspace && (await this.claimAgain(dirname(earlierWorkspace)));
    const { folder, release } = earlier || (await this.claimNew());
    const workspace = join(folder, 'workspace');
    try {
      mkdirSync(workspace, { recursive: true, mode: 0o755 });
      return await work({ folder, workspace });
    } finally {
      if (keptPaths(this.scratch).has(folder)) release();
      else await this.discard(folder).finally(release);
    }
  }

  private async claimNew() {
    const folder = join(this.scratch, String(this.directoryCount++));
    return { folder, release: await claimJobFolder(folder, this.owner) };
  }

  private async claimAgain(folder: string) {
    // If this runner is killed, the link leads its watchdog to the folder.
    const link = join(this.scratch, `${BORROWED}${this.directoryCount++}`);
    symlinkSync(folder, link);
    const releaseFolder = await claimJobFolder(folder, this.owner).catch(() => null);
    const release = () => {
      releaseFolder?.();
      rmSync(link, { force: true });
    };
    // A runner that was killed may have left its files there.
    if (releaseFolder) await this.discard(folder);
    if (releaseFolder && !existsSync(folder)) return { folder, release };
    release();
    return null;
  }

  /** Frees the folder's path at once. A large folder is then removed while the next job runs. */
  async discard(folder: string): Promise<void> {
    if (await tryRemoveWithin(folder, QUICK_REMOVAL_MS)) return;
    const moved = join(this.scratch, 'discarded', String(this.directoryCount++));
    try {
      renameSync(folder, moved);
    } catch {
      return removeTree(folder);
    }
    // Waiting for the previous removal keeps them from piling up.
    const earlier = this.removing;
    this.removing = earlier.then(() => removeTree(moved));
    await earlier;
  }

  throwIfHalted(): void {
    if (this.halted !== null) throw new Halted();
  }

  start(command: Command, onChunk: OnChunk): Child {
    this.throwIfHalted();
    const origin = {
      mark: launchMark(this.mark, this.launchCount++),
      since: this.since,
      pipes: this.pipes,
    };
    const child = new Child(command, origin, onChunk);
    const forget = () => {
      this.children.delete(child);
      this.sendGroupsToWatchdog();
    };
    this.children.add(child);
    this.sendGroupsToWatchdog();
    child.done.then(forget, forget);
    return child;
  }

  private pause(): () => void {
    if (CAN_SCAN) return pauseMarked(this.mark, { since: this.since });
    const groups = [...this.children].flatMap(({ pid, isRunning }) => (isRunning && pid) || []);
    for (const group of groups) sendSignal(-group, 'SIGSTOP');
    return () => groups.forEach((group) => sendSignal(-group, 'SIGCONT'));
  }

  private sendGroupsToWatchdog(): void {
    if (!CAN_SCAN) {
      this.watchdog.stdin?.write(`groups ${[...this.children].map(({ pid }) => pid).join(' ')}\n`);
    }
  }

  /**
   * Prevents any further launch. The code that watches each child polls `halted`, and stops the
   * child.
   */
  halt(reason: string): void {
    this.halted ??= reason;
  }

  async close(): Promise<void> {
    this.halt('closed');
    this.stopPausing();
    for (const child of this.children) child.kill();
    await killMarked(this.mark, { since: this.since });
    await this.removing;
    await removeScratch(this.scratch);
    this.watchdog.kill('SIGKILL');
  }
}
