import { Option, type Command } from 'commander';
import { repeatable, resultFormatOption } from './flag-values.js';

export function withProjectionFlags(command: Command, ...moreFormats: string[]): Command {
  command
    .option(
      '--project <name>',
      'what to print: report, failures, checkpoint, dead-route, cost, runs, rollout, staircase, round-summary, ab-bench-v2, or ./file.js',
      'report',
    )
    .addOption(resultFormatOption('the result', 'csv', ...moreFormats));
  return withReportFlags(command);
}

export function withReportFlags(command: Command): Command {
  return command
    .option('--baseline <arm>', 'compare the other arms with this one')
    .addOption(
      new Option(
        '--unscored <how>',
        'how to count runs without a verdict; by default they are left out',
      ).choices(['exclude', 'fail']),
    )
    .addOption(
      new Option(
        '--outcome <what>',
        'what to compare; by default passes, unless results have only a score',
      ).choices(['pass', 'score']),
    )
    .option('--scoring <name>', 'use these verdicts (default: the newest finished scoring)')
    .option(
      '--where <tag>',
      'only tasks with tag, key=value, !tag or key!=value; repeatable',
      repeatable,
    )
    .option('--by <key>', 'also give figures for each value of a tag key, or for each "tag"');
}
