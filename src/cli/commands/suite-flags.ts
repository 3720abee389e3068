import { Option, type Command } from 'commander';
import {
  count,
  nonEmptyString,
  pairs,
  positiveNumber,
  repeatable,
  signedNumber,
} from './flag-values.js';

export const EITHER_HARNESS = 'Other harnesses (an ab-bench-v2 corpus or a harness-kit suite):';
export const AB_BENCH_ONLY = 'Only ab-bench-v2:';

/**
 * Every command that reads a sweep file also reads the suites of ab-bench-v2 and harness-kit, the
 * two harnesses that this tool replaces.
 */
export function withSuiteFlags(command: Command): Command {
  return command
    .optionsGroup(EITHER_HARNESS)
    .option('--model <name>', 'the model of every arm', nonEmptyString)
    .option(
      '--timeout <seconds>',
      'the time limit of each run (default: 180 for a corpus, 600 for a suite)',
      positiveNumber,
    )
    .option(
      '--budget <n>',
      'for a corpus, DOLLARS a run; for a suite, context TOKENS in all',
      signedNumber,
    )
    .option(
      '--fail-fast <n>',
      'stop using a model after this many failures in a row (default: 2)',
      count,
    )
    .optionsGroup(AB_BENCH_ONLY)
    .addOption(
      new Option('--host <agent>', 'the agent (default: claude)').choices(['claude', 'codex']),
    )
    .option(
      '--fixtures <dir>',
      'the folder that holds the fixtures (default: internal/bench/ab)',
      nonEmptyString,
    )
    .option('--inject <arm=file>', 'the text that an arm injects; repeatable', pairs)
    .optionsGroup('Only harness-kit:')
    .option('--target <dir>', 'the folder that the tasks are about', nonEmptyString)
    .option('--task <prompt>', 'one task, in place of a suite', nonEmptyString)
    .option(
      '--expect <text>',
      'with --task: what the answer must hold, or a|b for either; repeatable',
      repeatable,
    )
    .option('--sanitize', 'blank the paths that lead out of the target, in the copies')
    .addOption(new Option('--allow-leaks', 'leave those paths as they are').conflicts('sanitize'));
}
