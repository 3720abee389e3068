/** Runs a command in a rebuilt copy of the final workspace. Exit 0 passes. */
import { randomUUID } from 'node:crypto';
import type { GraderOfKind } from '../config/graders.js';
import type { LocalFiles } from '../config/local-files.js';
import type { At } from '../config/read.js';
import { digestCommand } from '../config/commands/version-1.js';
import { describeExit, shellOrArgv } from '../system/processes/capture.js';
import { check, findingOf, NoVerdictError, type Finding, type GradingSubject } from './grader.js';
import { programContent, runProgram, writeInput } from './program.js';
import { parseFinding } from './result.js';

export { warnings } from './program.js';

/**
 * 125 means "cannot test", as for `git bisect run`. 126 and 127 mean that the program could not be
 * run. The rest are SIGABRT, SIGKILL, SIGSEGV and SIGTERM.
 */
const NO_VERDICT_EXIT_CODES = [125, 126, 127, 134, 137, 139, 143];
type Config = GraderOfKind<'command'>;

export async function content(config: Config, local: LocalFiles, at: At) {
  return {
    ...(await programContent(config, local, at)),
    run: await digestCommand(local, [...at, 'run'], config.run),
  };
}

export const commandLine = ({ run }: Config) => run;

export async function grade(config: Config, subject: GradingSubject): Promise<Finding> {
  const { run, json, noVerdict = NO_VERDICT_EXIT_CODES } = config;
  const nonce = randomUUID();
  const result = await runProgram(config, subject, async (cellContext) => ({
    argv: shellOrArgv(typeof run === 'string' ? run : cellContext.local.resolveArgs(run)),
    exitIsVerdict: !json && !noVerdict.includes(1),
    env: {
      ...(json && { REPLAY_INPUT: await writeInput(subject, cellContext) }),
      ...(config.nonce && { REPLAY_NONCE: nonce }),
    },
  }));
  const name = [run].flat().join(' ');
  if (result.timedOut && config.failOnTimeout) {
    return findingOf([check(name, false, describeExit(result))]);
  }
  if (result.exitCode === null || noVerdict.includes(result.exitCode)) {
    throw new NoVerdictError(describeExit(result));
  }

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

export const readsTranscript = ({ json }: Config) => json === true;
