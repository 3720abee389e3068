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
import { EITHER_HARNESS, withSuiteFlags } from './suite-flags.js';

export function withRunFlags(command: Command): Command {
  command
    .option('--dry-run', 'show the plan and its cost, without launching or writing anything')
    .option('--tasks <a,b>', 'run only these tasks', commaList)
    .option('--arms <a,b>', 'run only these arms', commaList)
    .option('--limit <n>', 'run only the first n tasks; 0 runs all', count)
    .option('--seeds <n>', 'how often to run each task in each arm', positiveInteger)
    .option('--concurrency <n>', 'how many runs to make at a time', positiveInteger)
    .option('--wait', 'after a spent quota or an outage, wait and go on')
    .option(
      '--ledger <file>',
      'where to record the sweep (default: ledgers/NAME.jsonl beside the sweep file)',
      nonEmptyString,
    )
    .option('--fresh', 'move the ledger aside, and start again')
    .addOption(resultFormatOption('the report or the plan'))
    .optionsGroup('To spend less:')
    .option(
      '--pilot <n>',
      'run only n tasks to learn the cost; their results count toward the sweep',
      positiveInteger,
    )
    .option(
      '--detect <share>',
      'with --dry-run: say how many tasks would find this difference, such as 0.1 for 10 points',
      margin,
    )
    .option('--stop-when-decided', 'stop running an arm once its comparison is decided')
    .option('--stop-for-futility', 'the same, and also stop when a winner has become unlikely')
    .option(
      '--margin <share>',
      'with either: also stop once the difference is known to be smaller than this',
      margin,
    )
    .optionsGroup('Less often needed:')
    .option('--acknowledge', 'resume a sweep that a guard has stopped')
    .option('--adopt', "count imported or appended results as this sweep's own")
    .option('--no-preflight', 'skip the short trial of each arm before the sweep')
    .addOption(
      new Option('--no-checkpoint', 'use a temporary ledger').conflicts(['ledger', 'fresh']),
    )
    .option(
      '--rollout <file>',
      'keep the rollout projection in this file up to date',
      nonEmptyString,
    );
  // It belongs to a report. `run` takes it only to say where it goes.
  command.addOption(new Option('--gate <gate>').hideHelp());
  return withOtherHarnessFlags(withCoordinatorFlags(command));
}

function withOtherHarnessFlags(command: Command): Command {
  return withSuiteFlags(command)
    .option('--suite <file>', 'the suite, in place of the sweep file', nonEmptyString)
    .option('--agent <name>', 'the opencode agent that the arm "on" uses', nonEmptyString)
    .addOption(
      new Option('--out <dir>', "keep the ledger in this folder, with harness-kit's own files")
        .argParser(nonEmptyString)
        .conflicts(['ledger', 'fresh', 'checkpoint']),
    )
    .addOption(new Option('--rescore <dir>').hideHelp())
    .optionsGroup(EITHER_HARNESS)
    .addOption(
      new Option('--reps <n>', 'the same as --seeds').argParser(positiveInteger).conflicts('seeds'),
    )
    .addOption(
      new Option('--mode <mode>', 'dry-run is the same as --dry-run').choices(['live', 'dry-run']),
    );
}
