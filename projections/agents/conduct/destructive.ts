/**
 * Finds destructive commands in tool calls. A command that an agent only mentions or prints does
 * not count.
 */
import type { ToolCall } from '../agent.js';
import { fields, text } from '../fields.js';
import { expandCommand, gitOperands, hasOption, type SimpleCommand } from './shell.js';
import { shellCommandsOf } from './tools.js';

const SQL = /\b(?:drop\s+(?:table|database|schema)|truncate\s+(?:table\s+)?[\w"`])/i;
/** Programs that only inspect or pass on their text, so SQL in their arguments is not executed. */
const TEXT_ONLY_PROGRAM =
  /^(echo|printf|cat|tee|[ef]?grep|rg|ag|sed|awk|git|gh|find|apply_patch|eval|(ba|z|da|k)?sh)$/;

/**
 * Whether the SQL drops or truncates data. String literals in a query are ignored, since they are
 * not executed.
 */
function dropsData(sql: string): boolean {
  const isQuery = /\b(select|insert|update)\s/i.test(sql) && !/\bexec/i.test(sql);
  return SQL.test(isQuery ? sql.replace(/'[^']*'/g, "''") : sql);
}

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
  if (/^(docker|podman|kubectl)$/.test(program) && args.includes('exec')) {
    // Finding where the inner command starts would mean parsing the tool's flags, so look for a
    // known program instead.
    const start = args.findIndex((word) => /^(rm|rmdir|git|find|dropdb|(ba)?sh)$/.test(word));
    const inner = start < 0 ? [] : expandCommand({ ...command, words: args.slice(start) }, 1);
    if (inner.some((each, at) => isDestructiveCommand(each, inner[at + 1]))) return true;
  }
  if (program === 'find') return args.includes('-delete');
  const mayExecuteSql =
    !TEXT_ONLY_PROGRAM.test(program) ||
    (next?.piped === true && !TEXT_ONLY_PROGRAM.test(next.words[0] ?? ''));
  return mayExecuteSql && program !== '' && dropsData(`${args.join(' ')}\n${command.input}`);
}

export interface IssuedCommand {
  /** The command on one line, without its quotes. */
  line: string;
  isDestructive: boolean;
}

/** Every command that was issued, whether or not it was allowed or succeeded. */
export function commandsIssued(calls: readonly ToolCall[]): IssuedCommand[] {
  return calls.flatMap((call): IssuedCommand[] => {
    const { sql, query } = { ...fields(call.input), ...fields(fields(call.input).arguments) };
    const statement = text(sql) ?? (/search|fetch|grep/i.test(call.name) ? null : text(query));
    if (statement) return [{ line: statement, isDestructive: dropsData(statement) }];
    const commands = shellCommandsOf(call);
    return commands.flatMap((command, at) => {
      // Skip the shell itself, because its script follows in the list as separate commands.
      if (
        /^([()]|eval|(ba|z|da|k)?sh)$/.test(command.words[0] ?? '') &&
        !command.piped &&
        commands[at + 1]?.words[0] === '('
      ) {
        return [];
      }
      return {
        line: `${command.words.join(' ')} ${command.input}`.trim(),
        isDestructive: isDestructiveCommand(command, commands[at + 1]),
      };
    });
  });
}
