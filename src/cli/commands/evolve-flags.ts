import { Option, type Command } from 'commander';
import {
  count,
  nonEmptyString,
  positiveInteger,
  repeatable,
  resultFormatOption,
} from './flag-values.js';

function withLoopFlags(command: Command, result: string): Command {
  return command
    .option(
      '--ledger <file>',
      "the loop's ledger (default: ledgers/NAME.jsonl beside the file)",
      nonEmptyString,
    )
    .option(
      '--rollout <file>',
      'keep the rollout projection in this file up to date',
      nonEmptyString,
    )
    .option('--concurrency <n>', 'how many runs to make at a time', positiveInteger)
    .option('--wait', 'after a spent quota or an outage, wait and go on')
    .option('--acknowledge', 'resume a loop that a guard has stopped')
    .addOption(resultFormatOption(result));
}

export function withEvolveFlags(command: Command): Command {
  return withLoopFlags(command, 'the staircase or the plan')
    .option(
      '--generations <n>',
      'how many generations to run in all; 0 measures only the baseline',
      count,
    )
    .option(
      '--dry-run',
      'show the plan and how the tasks are split, without launching or writing anything',
    )
    .option('--fresh', 'move the ledger aside, and start again')
    .addOption(
      new Option('--withdraw <candidate>', 'give up a candidate that is undecided; repeatable')
        .argParser(repeatable)
        .conflicts(['fresh', 'dryRun']),
    )
    .option('--no-preflight', 'skip the short trial of the agent and the proposers');
}

export function withCertifyFlags(command: Command): Command {
  return withLoopFlags(command, 'the result')
    .option('--candidate <arm>', 'the candidate to test (default: the winner)', nonEmptyString)
    .option(
      '--seeds <n>',
      "how often to run each task (default: the loop's, and at least 2)",
      positiveInteger,
    );
}
