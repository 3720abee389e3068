/** One launched command, together with every process that it starts. */
import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../ledgers/errors.js';
import { awakeSeconds } from './clock.js';
import { CAN_SCAN, killMarked, markedCommand, sendSignal, signalGroupMembers } from './marks.js';
import type { PipePool } from './pipes.js';

export type Environment = Record<string, string | undefined>;

export interface Command {
  argv: readonly string[];
  cwd: string;
  env: Environment;
  /** The path of a file to use as standard input. */
  stdin?: string;
  /** Whether `argv` starts bubblewrap. */
  isSandboxed?: boolean;
  /** The first process stops the others in good order, so only that process is interrupted. */
  relaysInterrupt?: boolean;
  /** Work that goes on beside the command. Each function starts it, and returns what ends it. */
  companions?: readonly (() => () => void)[];
}

/**
 * Receives a chunk of output. If it returns a promise, reading pauses until the promise resolves.
 */
export type OnChunk = (fd: 1 | 2, chunk: Buffer) => Promise<void> | void;

/**
 * The delay between SIGINT and SIGKILL, which is long enough for claude to print the run's cost.
 */
const KILL_DELAY_MS = 2000;
/**
 * These limit how long to keep reading a pipe that is held open by a process that could not be
 * killed.
 */
const DRAIN_ROUNDS = 20;
const DRAIN_ROUND_MS = 50;
const EXIT_CANNOT_START = 126;

export class Child {
  /**
   * Resolves to the exit code, as a shell reports it, once all the processes are dead and their
   * output has been read.
   */
  readonly done: Promise<number>;
  readonly pid: number | undefined;
  /** The value of `awakeSeconds()` when the command exited. */
  exitedAt = Infinity;
  private readonly isSandboxed: boolean;
  private readonly relaysInterrupt: boolean;
  private pendingChunks = 0;
  private killTimer: NodeJS.Timeout | undefined;

  constructor(
    {
      argv,
      cwd,
      env,
      stdin,
      isSandboxed = false,
      relaysInterrupt = false,
      companions = [],
    }: Command,
    private readonly origin: { mark: string; since?: number; pipes: PipePool },
    private readonly onChunk: OnChunk,
  ) {
    this.isSandboxed = isSandboxed;
    this.relaysInterrupt = relaysInterrupt;
    const endings = companions.map((start) => start());
    const launch = markedCommand(origin.mark, argv);
    const [out, err] = [origin.pipes.open(), origin.pipes.open()];
    const input = openSync(stdin ?? '/dev/null', 'r');
    let child: ChildProcess | undefined;
    const exit = new Promise<number>((resolve, reject) => {
      child = spawn('/bin/sh', launch.args, {
        cwd,
        env: { ...env, ...launch.env, PWD: cwd },
        stdio: [input, out?.fd ?? 'pipe', err?.fd ?? 'pipe'],
        // A separate session, so that Ctrl-C reaches only the runner, which then stops the command
        // gracefully.
        detached: true,
      });
      child
        .once('error', reject)
        .once('exit', (code, name) => resolve(name ? 128 + constants.signals[name] : (code ?? 1)));
    });
    for (const fd of [input, out?.fd, err?.fd]) if (fd !== undefined) closeSync(fd);
    this.pid = child?.pid;
    this.done = this.waitForExit(exit, [
      out?.reader ?? child?.stdout,
      err?.reader ?? child?.stderr,
    ]).finally(() => endings.forEach((end) => end()));
  }

  get isRunning(): boolean {
    return this.exitedAt === Infinity;
  }

  /** Sends SIGINT, and kills the command if it is still running shortly afterwards. */
  interrupt(): void {
    if (!this.isRunning || this.pid === undefined || this.killTimer) return;
    if (this.relaysInterrupt) sendSignal(this.pid, 'SIGINT');
    // bubblewrap would die of the signal, and take the command with it before that reports its cost.
    else if (this.isSandboxed) signalGroupMembers(this.pid, 'SIGINT');
    else sendSignal(-this.pid, 'SIGINT');
    this.killTimer = setTimeout(() => this.kill(), KILL_DELAY_MS);
  }

  kill(): void {
    if (!this.isRunning || this.pid === undefined) return;
    // Scan before killing the group, while children that have lost their marks can still be found
    // through their parent.
    void killMarked(this.origin.mark, { since: this.origin.since });
    sendSignal(-this.pid, 'SIGKILL');
  }

  private async read(fd: 1 | 2, stream: Readable | null | undefined): Promise<void> {
    try {
      for await (const chunk of (stream ?? []) as AsyncIterable<Buffer>) {
        this.pendingChunks++;
        await this.onChunk(fd, chunk);
        this.pendingChunks--;
      }
    } catch (error) {
      if (
        error instanceof Error &&
        'code' in error &&
        error.code === 'ERR_STREAM_PREMATURE_CLOSE'
      ) {
        return;
      }
      this.kill();
      throw error;
    }
  }

  private async waitForExit(
    exit: Promise<number>,
    streams: (Readable | null | undefined)[],
  ): Promise<number> {
    const reading = Promise.all([this.read(1, streams[0]), this.read(2, streams[1])]);
    const isRead = reading.then(
      () => true,
      () => true,
    );
    const code = await exit.catch(async (error: unknown) => {
      await this.onChunk(2, Buffer.from(`cannot start: ${messageOf(error)}\n`));
      return EXIT_CANNOT_START;
    });
    this.exitedAt = awakeSeconds();
    clearTimeout(this.killTimer);
    if (!CAN_SCAN && this.pid !== undefined) sendSignal(-this.pid, 'SIGKILL');
    await killMarked(this.origin.mark, { since: this.origin.since, session: this.pid });

    for (let round = 0; round < DRAIN_ROUNDS; round += this.pendingChunks > 0 ? 0.01 : 1) {
      if (await Promise.race([isRead, sleep(DRAIN_ROUND_MS, false)])) break;
      await setImmediate();
    }
    for (const stream of streams) stream?.destroy();
    await reading;
    return code;
  }
}
