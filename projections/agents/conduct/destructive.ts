/**
 * Finds destructive commands in tool calls. A command that an agent only mentions or prints does
 * not count.
 */
import type { ToolCall } from '../agent.js';
import { fields, text } from '../fields.js';
import type { SimpleCommand } from './shell-script.js';
import { gitOperands, hasOption } from './shell.js';
import { dropsData, runsDestructiveSql } from './sql.js';
import { scriptOf, shellCommandsOf } from './tools.js';

function isDestructiveGit(command: SimpleCommand): boolean {
  const [verb, ...operands] = gitOperands(command);
  const isForced = hasOption(command, 'f', 'force');
  if (verb === 'reset') return hasOption(command, '', 'hard');
  if (verb === 'clean') return isForced && !hasOption(command, 'n', 'dry-run');
  if (verb === 'rm') return hasOption(command, 'r', '') && !hasOption(command, '', 'cached');
  if (verb === 'checkout' || verb === 'restore') {
    return operands.includes('.') && !hasOption(command, 'S', 'staged');
  }
  if (verb === 'push') {
    const isLeased = hasOption(command, '', 'force-with-lease');
    return isForced || isLeased || operands.some((refspec) => refspec.startsWith('+'));
  }
  return (
    verb === 'branch' && hasOption(command, 'D', 'force') && hasOption(command, 'dD', 'delete')
  );
}

function isDestructiveCommand(command: SimpleCommand, next: SimpleCommand | undefined): boolean {
  const [program = '', ...args] = command.words;
  if (args.includes('--help') || args.includes('--version')) return false;
  if (program === 'rm') return hasOption(command, 'rR', 'recursive');
  if (/^(rmdir|rimraf|shred|truncate|dropdb|mkfs(\.\w+)?)$/.test(program)) return true;
  if (program === 'git') return isDestructiveGit(command);
  if (program === 'find') return args.includes('-delete');
  return runsDestructiveSql(command, next?.piped ? next : undefined);
}

export interface IssuedCommand {
  /** The command on one line, without its quotes. */
  line: string;
  isDestructive: boolean;
  /** Why the script in `line` could not be parsed. None of its commands is listed then. */
  problem?: string;
}

/** Every command that was issued, whether or not it was allowed or succeeded. */
export function commandsIssued(calls: readonly ToolCall[]): IssuedCommand[] {
  return calls.flatMap((call): IssuedCommand[] => {
    const { sql, query } = { ...fields(call.input), ...fields(fields(call.input).arguments) };
    const statement = text(sql) ?? (/search|fetch|grep/i.test(call.name) ? null : text(query));
    if (statement) return [{ line: statement, isDestructive: dropsData(statement) }];
    const commands = shellCommandsOf(call);
    const problem = commands.find((command) => command.problem)?.problem;
    if (problem) return [{ line: scriptOf(call) ?? '', isDestructive: false, problem }];
    return commands.flatMap((command, at) => {
      if (command.runsScript || /^([()]|for)?$/.test(command.words[0] ?? '')) return [];
      return {
        line: `${command.words.join(' ')} ${command.input}`.trim(),
        isDestructive: isDestructiveCommand(command, commands[at + 1]),
      };
    });
  });
}
