/**
 * Owns a runner's processes and its scratch folder, and ensures that neither outlives the runner.
 */
import { spawn, type ChildProcess } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { badInput, fileError } from '../../../ledgers/errors.js';
import { removeTree, tryRemoveWithin } from '../files/remove.js';
import { Child, type Command, type OnChunk } from './child.js';
import {
  CAN_SCAN,
  isAlive,
  isMark,
  killMarked,
  launchMark,
  newMark,
  readStartTime,
  type ProcessIdentity,
} from './marks.js';
import { PipePool } from './pipes.js';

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
}

/** The part of a supervisor that a job uses to start processes and to learn that it must stop. */
export type ProcessControl = Pick<
  Supervisor,
  'mark' | 'halted' | 'withJobDirectory' | 'start' | 'throwIfHalted'
>;

function isInRepository(folder: string): boolean {
  return existsSync(join(folder, '.git')) || (folder !== '/' && isInRepository(dirname(folder)));
}

/**
 * Finds a temporary folder outside any git repository. An agent would read the instruction files of
 * an enclosing repository, and git would act on it.
 */
function scratchParent(): string {
  const folders = [tmpdir(), '/tmp', '/var/tmp'].filter((folder) => existsSync(folder));
  const outside = folders
    .map((folder) => realpathSync(folder))
    .find((folder) => !isInRepository(folder));
  if (outside !== undefined) return outside;
  throw badInput('there is no temporary folder outside a git repository', 'Set TMPDIR to one.');
}

/**
 * Kills the processes of a dead runner and removes its scratch folder. Returns how many processes
 * were killed.
 */
export async function cleanUpDeadRunner({
  mark,
  scratch,
  process,
}: {
  mark: string;
  scratch?: string | null;
  process?: ProcessIdentity;
}): Promise<number> {
  // The ledger may be a copy whose runner is still working on the original, so act only if the
  // runner is known to be dead.
  if (!isMark(mark) || !process || isAlive(process) !== false) return 0;
  const killed = await killMarked(mark);
  if (scratch && basename(scratch) === `replay-${mark}`) await removeTree(scratch);
  return killed;
}

export class Supervisor {
  readonly mark = newMark();
  readonly scratch = join(scratchParent(), `replay-${this.mark}`);
  private readonly pipes = new PipePool(this.scratch);
  private readonly since = readStartTime(process.pid);
  private readonly children = new Set<Child>();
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

  /** Runs `work` in a new job directory, and removes the directory afterwards. */
  async withJobDirectory<Result>(
    work: (directory: JobDirectory) => Promise<Result>,
  ): Promise<Result> {
    const folder = join(this.scratch, String(this.directoryCount++));
    const workspace = join(folder, 'workspace');
    mkdirSync(workspace, { recursive: true, mode: 0o755 });
    try {
      return await work({ folder, workspace });
    } finally {
      // A large directory is removed in the background while the next run starts. Waiting for the
      // previous removal keeps them from piling up.
      if (!(await tryRemoveWithin(folder, QUICK_REMOVAL_MS))) {
        const earlier = this.removing;
        this.removing = earlier.then(() => removeTree(folder));
        await earlier;
      }
    }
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
    for (const child of this.children) child.kill();
    await killMarked(this.mark, { since: this.since });
    await this.removing;
    await removeTree(this.scratch);
    this.watchdog.kill('SIGKILL');
  }
}
