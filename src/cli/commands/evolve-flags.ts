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
    .option('--rollout <file>', 'also keep this rollout ledger up to date', nonEmptyString)
    .option('--concurrency <n>', 'this many runs at a time', positiveInteger)
    .option('--wait', 'when a route is blocked, wait for it and go on')
    .option('--acknowledge', 'go on, although a guard has stopped the loop')
    .addOption(resultFormatOption(result));
}

export function withEvolveFlags(command: Command): Command {
  return withLoopFlags(command, 'the staircase or the plan')
    .option('--generations <n>', 'this many in all; 0 measures only the baseline', count)
    .option('--dry-run', 'show the plan and the split; launch and write nothing')
    .option('--fresh', 'move the ledger aside, and start again')
    .addOption(
      new Option('--withdraw <candidate>', 'give up one that is undecided; repeatable')
        .argParser(repeatable)
        .conflicts(['fresh', 'dryRun']),
    )
    .option('--no-preflight', 'do not try the agent and the seats first');
}

export function withCertifyFlags(command: Command): Command {
  return withLoopFlags(command, 'the result')
    .option('--candidate <arm>', 'which one (default: the winner)', nonEmptyString)
    .option(
      '--seeds <n>',
      "this many seeds (default: the loop's, and at least 2)",
      positiveInteger,
    );
}
