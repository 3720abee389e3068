/**
 * Runs a command other than an agent, such as a setup or a grader, and keeps the tail of its
 * output.
 */
import { randomUUID } from 'node:crypto';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import type { Redact } from '../../../ledgers/events/redact.js';
import { formatDuration } from '../../../projections/base/format.js';
import type { Command, Environment } from './child.js';
import { awakeSeconds } from './clock.js';
import { LineSplitter, type RedactedLine } from './line-splitter.js';
import type { ProcessControl } from './supervisor.js';

export interface CaptureResult {
  /** Null if the command timed out, or its wrapper never started it. */
  exitCode: number | null;
  timedOut: boolean;
  /** How the command ended, worded for a message. */
  ending: string;
  /** The tail of stdout and stderr together. */
  output: string;
  /** The tail of stdout alone. */
  stdout: string;
  seconds: number;
}

/** Is given all of a command's output as it arrives, redacted and in whole lines. */
export type OnOutput = (lines: string, fd: number) => void;

export type Capture = (
  command: Command & {
    wrap?: readonly string[];
    timeoutSeconds: number;
    onOutput?: OnOutput;
    /** Is asked often, with the seconds since the start, whether to stop the command now. */
    shouldStop?: (seconds: number) => boolean;
  },
) => Promise<CaptureResult>;

const MAX_OUTPUT_LENGTH = 2000;
const MAX_STDOUT_LENGTH = 2 ** 20;
const POLL_MS = 50;
/** These variables would point git at the repository from which the runner was started. */
const GIT_LOCATION_VARIABLES =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES)$/;

/** The runner's environment with these changes applied. Null or undefined unsets a variable. */
export function childEnvironment(
  ...changes: Record<string, string | null | undefined>[]
): Environment {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !GIT_LOCATION_VARIABLES.test(name),
  );
  const all = new Map([...inherited, ...changes.flatMap((each) => Object.entries(each))]);
  return Object.fromEntries(
    [...all].filter((pair): pair is [string, string] => typeof pair[1] === 'string'),
  );
}

export function shellOrArgv(command: string | readonly string[]): readonly string[] {
  return typeof command === 'string' ? ['/bin/sh', '-c', command] : command;
}

/**
 * Whether the program can be executed. A relative path with a slash is resolved in a workspace that
 * does not exist yet, so it is assumed to be there.
 */
export function isInstalled(
  program: string,
  { PATH = '/usr/local/bin:/usr/bin:/bin' }: Environment,
): boolean {
  if (program.includes('/') && !program.startsWith('/')) return true;
  return PATH.split(delimiter).some((folder) => {
    try {
      accessSync(resolve(folder, program), constants.X_OK);
      return statSync(resolve(folder, program)).isFile();
    } catch {
      return false;
    }
  });
}

export function createCapture(supervisor: ProcessControl, redact: Redact): Capture {
  return async ({ wrap = [], timeoutSeconds, onOutput, shouldStop, ...command }) => {
    // A sandbox that fails to start exits with 1, as failing tests do. Only this marker, printed
    // inside the sandbox, tells the two apart.
    const startMarker = `started-${randomUUID()}`;
    const printMarker =
      wrap.length > 0 ? ['/bin/sh', '-c', `echo ${startMarker} >&2; exec "$@"`, 'sh'] : [];
    const state = { start: wrap.length === 0, output: '', stdout: '', timedOut: false };
    const splitters = { 1: new LineSplitter(redact), 2: new LineSplitter(redact) };
    const appendLines = (fd: number, lines: RedactedLine[]) => {
      const texts = lines.map(({ content }) => `${content.toString()}\n`);
      const text = texts.filter((line) => !line.includes(startMarker)).join('');
      state.start ||= texts.some((line) => line.trimEnd() === startMarker);
      state.output = (state.output + text).slice(-MAX_OUTPUT_LENGTH);
      if (text !== '') onOutput?.(text, fd);
      if (fd === 1) state.stdout = (state.stdout + text).slice(-MAX_STDOUT_LENGTH);
    };

    const startedAt = awakeSeconds();
    const argv = [...wrap, ...printMarker, ...command.argv];
    const child = supervisor.start({ ...command, argv }, (fd, chunk) =>
      appendLines(fd, splitters[fd].push(chunk)),
    );
    const timer = setInterval(() => {
      if (!child.isRunning) return;
      const seconds = awakeSeconds() - startedAt;
      state.timedOut ||= seconds > timeoutSeconds;
      if (state.timedOut || supervisor.halted !== null || shouldStop?.(seconds)) child.interrupt();
    }, POLL_MS);
    const code = await child.done.finally(() => clearInterval(timer));
    supervisor.throwIfHalted();
    for (const fd of [1, 2] as const) appendLines(fd, splitters[fd].end());

    const { start, timedOut, stdout } = state;
    const exit = start ? `exit code ${code}` : `its wrap did not start it (exit code ${code})`;
    return {
      exitCode: start && !timedOut ? code : null,
      timedOut,
      ending: timedOut ? `still running after ${formatDuration(timeoutSeconds)}` : exit,
      output: state.output.replace(/^[\udc00-\udfff]/, '').trim(),
      stdout,
      seconds: awakeSeconds() - startedAt,
    };
  };
}

export function describeExit({ ending, output }: CaptureResult): string {
  return output === '' ? ending : `${ending}: ${output}`;
}
