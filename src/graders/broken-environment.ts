/**
 * Recognises a program that failed because of the machine that it ran on. Such a failure often has
 * the exit code of failing tests, and says nothing about the run.
 */
import { tmpdir } from 'node:os';
import { machine } from '../../ledgers/machine.js';
import type { CaptureResult } from '../system/processes/capture.js';
import type { Item, Tree } from '../workspace/item.js';
import { textOf } from './trees.js';

/** Only these are looked for, because any other missing program may be the agent's to write. */
const RUNNERS =
  '(?:py\\.?test|nose2|tox|nox|coverage|jest|vitest|mocha|ava|tap|playwright|nextest|ctest|rspec|phpunit|bats|go|cargo|node|npm|npx|python[\\d.]*|mvn|gradle)';
const RUNNER_CANNOT_START = new RegExp(
  [
    `No module named '?${RUNNERS}'?$`,
    // From a shell, and from the programs that most often start another.
    `sh: (?:(?:line )?\\d+: )?(?:\\S*bin/)?${RUNNERS}: (?:(?:command )?not found|No such file or directory)$`,
    `^\\S*(?:make(?:\\[\\d+])?|env|xargs): ['‘]?(?:\\S*bin/)?${RUNNERS}['’]?: (?:No such file or directory|Command not found)$`,
    `command not found: ${RUNNERS}$`,
    `no such (?:sub)?command: \`${RUNNERS}\``,
    `Command "${RUNNERS}" not found`,
    `Failed to spawn: \`${RUNNERS}\``,
    `Cannot find module '[^']{0,1000}node_modules/(?:\\.bin/)?${RUNNERS}[/']`,
    `npx canceled due to missing packages.{0,200}"${RUNNERS}@`,
    `^npm (?:error|ERR!) .{0,80}request to \\S+/${RUNNERS} failed`,
    // pytest's answer to a flag of a plugin that is not installed.
    'error: unrecognized arguments: .{1,1000}\\n +inifile:',
    '^\\S*node: bad option: --',
  ].join('|'),
  'm',
);
/** A runner's closing summary, which shows that it did start. */
const TESTS_RAN = /\d (?:passed|failed|passing|failing)\b|^(?:not )?ok \d|^Ran \d+ test|^--- FAIL/m;

const NOT_FOUND = 127;

const DISK_FULL = /no space left on device|disk quota exceeded/i;
const MENTIONS_DISK_FULL = /ENOSPC|EDQUOT|\/dev\/full|no space left|quota exceeded/i;
/** A program may have cleaned up after it failed, so a disk with this little room counts as full. */
const NEARLY_FULL_BYTES = 64 * 2 ** 20;
const FULL_BYTES = 64 * 2 ** 10;

/** Watches the output of one program. */
export class EnvironmentWatch {
  private isRunnerMissing = false;
  private saidDiskFull = false;

  read(lines: string): void {
    this.saidDiskFull ||= DISK_FULL.test(lines);
    const at = lines.search(RUNNER_CANNOT_START);
    // The message may be quoted by a failing test, or the command may have tried another runner.
    this.isRunnerMissing =
      (this.isRunnerMissing || at >= 0) && !TESTS_RAN.test(lines.slice(Math.max(0, at)));
  }

  /** What was wrong with the environment of a program that ran on these files, or null. */
  problem({ exitCode, output }: CaptureResult, tree: Tree): string | null {
    if (exitCode === 0) return null;
    // A message of two lines may have arrived in two pieces.
    this.read(output);
    const freeBytes = machine.disk.freeBytes(tmpdir());
    const isFull = this.saidDiskFull
      ? freeBytes < NEARLY_FULL_BYTES || ![...tree.values()].some(mentionsDiskFull)
      : freeBytes < FULL_BYTES;
    if (isFull) return 'the disk is full';
    // A grader's `noVerdict` decides what the shell's own code for a missing program means.
    return this.isRunnerMissing && exitCode !== NOT_FOUND
      ? 'its test runner is not installed, or lacks an option'
      : null;
  }
}

/** If so, the message may come from a test of how the code handles a full disk. */
function mentionsDiskFull(item: Item): boolean {
  const isInstalled = /(^|\/)(node_modules|site-packages|vendor|\.git)\//.test(item.path);
  const text = isInstalled ? null : textOf(item);
  return text !== null && !text.includes('\0') && MENTIONS_DISK_FULL.test(text);
}
