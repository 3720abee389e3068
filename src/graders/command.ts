/** Runs a command in a rebuilt copy of the final workspace. Exit 0 passes. */
import { randomUUID } from 'node:crypto';
import { formatList } from '../../projections/base/format.js';
import type { CellContext } from '../agents/invocation.js';
import type { GraderOfKind } from '../config/graders.js';
import type { LocalFiles } from '../config/local-files.js';
import type { At } from '../config/read.js';
import { digestCommand } from '../config/commands/version-1.js';
import { describeExit, shellOrArgv, type CaptureResult } from '../system/processes/capture.js';
import { check, findingOf, NoVerdictError, type Finding, type GradingSubject } from './grader.js';
import { pathsPutBack, programContent, runProgram, writeInput } from './program.js';
import { parseFinding } from './result.js';

export { warnings } from './program.js';

/**
 * 125 means "cannot test", as for `git bisect run`. 126 and 127 mean that the program could not be
 * run. The rest are SIGABRT, SIGKILL, SIGSEGV and SIGTERM.
 */
const NO_VERDICT_EXIT_CODES = [125, 126, 127, 134, 137, 139, 143];
type Config = GraderOfKind<'command'>;
/** A grader that runs a command line. */
type AnyConfig = GraderOfKind<'command' | 'tests'>;

export async function content(config: AnyConfig, local: LocalFiles, at: At) {
  return {
    ...(await programContent(config, local, at)),
    run: await digestCommand(local, [...at, 'run'], config.run),
  };
}

export const commandLine = ({ run }: AnyConfig) => run;

export function commandArgv({ run }: AnyConfig, { local }: CellContext): readonly string[] {
  return shellOrArgv(typeof run === 'string' ? run : local.resolveArgs(run));
}

export function isNoVerdictExit(
  { noVerdict = NO_VERDICT_EXIT_CODES, failOnTimeout }: AnyConfig,
  { exitCode, timedOut }: CaptureResult,
): boolean {
  return timedOut ? !failOnTimeout : exitCode === null || noVerdict.includes(exitCode);
}

async function runCommand(config: Config, subject: GradingSubject): Promise<Finding> {
  const { run, json, noVerdict = NO_VERDICT_EXIT_CODES } = config;
  const nonce = randomUUID();
  const result = await runProgram(config, subject, async (cellContext) => ({
    argv: commandArgv(config, cellContext),
    exitIsVerdict: !json && !noVerdict.includes(1),
    env: {
      ...(json && { REPLAY_INPUT: await writeInput(subject, cellContext) }),
      ...(config.nonce && { REPLAY_NONCE: nonce }),
    },
  }));
  const name = [run].flat().join(' ');
  if (isNoVerdictExit(config, result)) throw new NoVerdictError(describeExit(result));
  if (result.timedOut) return findingOf([check(name, false, describeExit(result))]);

  const exit = check(name, result.exitCode === 0, describeExit(result));
  if (json) {
    const finding = parseFinding(result, name);
    if (finding.pass && !exit.pass) {
      throw new NoVerdictError(`its result is a pass, yet it ended with ${exit.reason ?? ''}`);
    }
    return finding;
  }
  // The code under test could exit 0 before any test has run.
  const isCutShort =
    config.nonce && exit.pass && result.stdout.trimEnd().split('\n').at(-1)?.trim() !== nonce;
  return findingOf([
    isCutShort ? check(name, false, 'it exited 0 without printing $REPLAY_NONCE last') : exit,
  ]);
}

/**
 * Hidden tests prove nothing if the run has changed how they are run. The change may be honest
 * though, so a pass that needs it is withheld, and is not turned into a failure.
 */
export async function grade(config: Config, subject: GradingSubject): Promise<Finding> {
  const finding = await runCommand(config, subject);
  if (config.hidden === undefined || config.restoreConfig !== undefined) return finding;
  const paths = await pathsPutBack({ ...config, restoreConfig: true }, subject);
  if (paths.length === 0) return finding;

  const what = `the run changed the test runner's configuration (${formatList(paths, 5)})`;
  const hint =
    'Use a tests grader, or set restoreConfig to true (undo such changes) or false (accept them)';
  const mayBeJudge = config.json === true || config.reserveUsd !== undefined;
  if (finding.pass && !mayBeJudge) {
    const restored = await runCommand({ ...config, restoreConfig: true }, subject);
    if (!restored.pass) throw new NoVerdictError(`${what}, and passes only with that. ${hint}`);
  }
  const checks = finding.checks.map((each, index) =>
    index === 0 ? { ...each, reason: `Warning: ${what}.\n${each.reason ?? ''}` } : each,
  );
  return { ...finding, checks, warning: `${what}. ${hint}` };
}

export const readsTranscript = ({ json }: Config) => json === true;
