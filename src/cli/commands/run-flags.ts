import { Option, type Command } from 'commander';
import {
  commaList,
  count,
  margin,
  nonEmptyString,
  positiveInteger,
  resultFormatOption,
} from './flag-values.js';
import { withCoordinatorFlags } from './fleet-flags.js';
import { withSuiteFlags } from './suite-flags.js';

export function withRunFlags(command: Command): Command {
  command
    .option(
      '--ledger <file>',
      'where to record it (default: ledgers/NAME.jsonl beside the file)',
      nonEmptyString,
    )
    .option('--rollout <file>', 'also keep this rollout ledger up to date', nonEmptyString)
    .option('--tasks <a,b>', 'only these tasks', commaList)
    .option('--arms <a,b>', 'only these arms', commaList)
    .option('--limit <n>', 'only the first n tasks; 0 is all', count)
    .option('--seeds <n>', 'this many seeds', positiveInteger)
    .addOption(
      new Option('--reps <n>', 'the same as --seeds').argParser(positiveInteger).conflicts('seeds'),
    )
    .option('--concurrency <n>', 'this many runs at a time', positiveInteger)
    .option('--dry-run', 'show the plan and what is left; launch and write nothing')
    .addOption(
      new Option('--mode <mode>', 'dry-run is the same as --dry-run').choices(['live', 'dry-run']),
    )
    .option('--detect <share>', 'with --dry-run, how many tasks find this difference', margin)
    .option('--pilot <n>', 'run only n tasks, to learn the cost; they count later', positiveInteger)
    .option('--wait', 'when a route is blocked, wait for it and go on')
    .option('--stop-when-decided', 'look after each seed, and stop each arm once it is decided')
    .option('--stop-for-futility', 'the same, and give up when a winner is unlikely')
    .option('--margin <share>', 'with those, a difference within this one is decided too', margin)
    .option('--fresh', 'move the ledger aside, and start again')
    .addOption(
      new Option('--no-checkpoint', 'use a temporary ledger').conflicts(['ledger', 'fresh']),
    )
    .option('--no-preflight', 'do not try each arm first')
    .option('--adopt', 'count results that were imported or appended as its own')
    .option('--acknowledge', 'go on, although a guard has stopped the sweep')
    .addOption(resultFormatOption('the report or the plan'));
  return withSuiteFlags(withCoordinatorFlags(command))
    .option('--suite <file>', 'the same as naming it first', nonEmptyString)
    .option('--agent <name>', 'the opencode agent of arm on', nonEmptyString)
    .addOption(
      new Option('--out <dir>', "keep the ledger there, and write that tool's files beside it")
        .argParser(nonEmptyString)
        .conflicts(['ledger', 'fresh', 'checkpoint']),
    )
    .addOption(new Option('--rescore <dir>').hideHelp());
}
