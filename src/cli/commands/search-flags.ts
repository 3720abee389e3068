import { Option, type Command } from 'commander';
import { commaList, count, repeatable, resultFormatOption } from './flag-values.js';

export function withSearchFlags(command: Command): Command {
  return command
    .option(
      '--in <a,b>',
      'where to search: answer, transcript, tools, diff or grader (default: all)',
      commaList,
    )
    .option('--arm <name>', 'only this arm; repeatable', repeatable)
    .option('--where <tag>', 'only tasks with this tag, as for a report; repeatable', repeatable)
    .option('--failed', 'only runs that failed')
    .option('-i, --ignore-case', 'match capital and small letters alike')
    .option('-F, --fixed-strings', 'take the pattern as plain text')
    .option('-C, --context <n>', 'also give this many lines before and after each hit', count)
    .option(
      '-m, --max-count <n>',
      'at most this many hits for each run; 0 for the table alone',
      count,
    )
    .addOption(
      new Option(
        '--unscored <how>',
        'how to count runs without a verdict; by default they are left out',
      ).choices(['exclude', 'fail']),
    )
    .option(
      '--scoring <name>',
      'use these verdicts and grader output (default: the newest finished scoring)',
    )
    .option('--until <seq>', 'read the ledger only up to this entry', count)
    .addOption(resultFormatOption('the hits', 'csv'))
    .addHelpText(
      'after',
      '\nA pattern that starts with - goes after --:\n  replay search ledger.jsonl -- --force',
    );
}
