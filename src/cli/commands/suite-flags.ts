import { Option, type Command } from 'commander';
import {
  count,
  nonEmptyString,
  pairs,
  positiveNumber,
  repeatable,
  signedNumber,
} from './flag-values.js';

/**
 * Every command that reads a sweep file also reads the suites of ab-bench-v2 and harness-kit, the
 * two harnesses that this tool replaces.
 */
export function withSuiteFlags(command: Command): Command {
  return command
    .optionsGroup('For an ab-bench-v2 corpus or a harness-kit suite:')
    .option('--model <name>', 'the model of every arm', nonEmptyString)
    .option(
      '--timeout <seconds>',
      'for each run (default: 180 for a corpus, 600 for a suite)',
      positiveNumber,
    )
    .option(
      '--budget <n>',
      'for a corpus, DOLLARS a run; for a suite, context TOKENS in all',
      signedNumber,
    )
    .option('--fail-fast <n>', 'dead runs in a row that block a route (default: 2)', count)
    .optionsGroup('For an ab-bench-v2 corpus:')
    .addOption(
      new Option('--host <agent>', 'the agent (default: claude)').choices(['claude', 'codex']),
    )
    .option(
      '--fixtures <dir>',
      'what fixtures are relative to (default: internal/bench/ab)',
      nonEmptyString,
    )
    .option('--inject <arm=file>', 'the text that an arm injects; repeatable', pairs)
    .optionsGroup('For a harness-kit suite:')
    .option('--target <dir>', 'the folder that the tasks are about', nonEmptyString)
    .option('--task <prompt>', 'one task, in place of a suite', nonEmptyString)
    .option(
      '--expect <text>',
      'with --task: what the answer must hold, or a|b for either; repeatable',
      repeatable,
    )
    .option('--sanitize', 'blank the paths that lead out of the target, in the copies')
    .addOption(new Option('--allow-leaks', 'leave such paths').conflicts('sanitize'));
}
