import { InvalidArgumentError, Option, type Command } from 'commander';
import {
  commaList,
  count,
  integer,
  nonEmptyString,
  nonNegativeNumber,
  pairs,
  positiveNumber,
  repeatable,
  waitOption,
} from './flag-values.js';

/** Commander would keep the last sheet, and drop the others without a word. */
function oneSheet(name: string, earlier?: string): string {
  if (earlier !== undefined) throw new InvalidArgumentError('Import one sheet at a time.');
  return nonEmptyString(name);
}

export function withImportFlags(command: Command): Command {
  return command
    .requiredOption('--into <ledger>', 'the ledger, which is created if need be', nonEmptyString)
    .option(
      '--from <kind>',
      'table, swe-bench, claude, codex, opencode, gemini, acp, ledger, ab-bench-v2, harness-kit, inspect, harbor, promptfoo, atif, tangle-cost, tangle-rollout, tangle-staircase, terminal-bench, lm-eval, claude-session or codex-session (default: detected)',
    )
    .option('--arm <name>', "the name of a file's only arm", nonEmptyString)
    .option('--rename-arm <old=new>', 'rename an arm; repeatable', pairs)
    .option('--task <name>', 'the task, where the file names none', nonEmptyString)
    .option('--seed <n>', 'the seed, where the file names none', count)
    .option('--seed-offset <n>', 'add this to every seed', integer)
    .addOption(waitOption())
    .optionsGroup('Tables:')
    .option('--sheet <name>', 'the sheet to read, where a workbook has several', oneSheet)
    .option('--map <field=column>', 'the column for a field; repeatable', pairs)
    .option('--arm-columns <a,b>', "the columns that each hold an arm's outcome", commaList)
    .option('--tag <column>', 'tag tasks with this column; repeatable', repeatable)
    .addOption(new Option('--decimal <mark>', 'the decimal mark').choices(['.', ',']))
    .optionsGroup('Scores in tables, Inspect, Harbor and lm-eval:')
    .option('--score-max <n>', 'the score that is full marks (default: 1)', positiveNumber)
    .option(
      '--pass-at <score>',
      'the lowest score that passes (default: full marks)',
      nonNegativeNumber,
    )
    .option(
      '--scorer <name>',
      "Inspect's scorer or lm-eval's filter, where there are several",
      nonEmptyString,
    )
    .option(
      '--score-key <name>',
      "the key of an Inspect score, Harbor's reward or lm-eval's metric",
      nonEmptyString,
    )
    .optionsGroup('SWE-bench:')
    .option(
      '--instances <file>',
      'all instance ids, one a line, so that those the file lacks count too',
    )
    .optionsGroup('Agent output (--verdict applies to sessions too):')
    .option('--exit-code <n>', 'how the agent exited', integer)
    .option('--stderr <file>', 'its stderr (default: NAME.stderr[.txt] beside the file)')
    .addOption(
      new Option('--verdict <verdict>', 'how the run was graded').choices(['pass', 'fail']),
    );
}
