/** Tells SQL that drops or truncates data from other text with the same words. */
import type { SimpleCommand } from './shell-script.js';
import { baseName } from './wrappers.js';

const KEYWORDS = /\b(?:drop\s+(?:table|database|schema)|truncate\s+(?:table\s+)?[\w"`])/i;
const NAME = String.raw`[\w"\x60.$\[\]{}%]+`;
const END = String.raw`(?:\s+(?:cascade|restrict|restart\s+identity))*\s*(?:[;,'"\x60]|$)`;
/** A whole statement. "truncate long" is also plain English, so that form needs capitals or a `;`. */
const STATEMENTS = [
  new RegExp(
    String.raw`(?:^|[;'"\x60])\s{0,80}(?:(?:drop\s+(?:table|database|schema)(?:\s+if\s+exists)?|truncate\s+table)\s+${NAME}${END}|truncate\s+${NAME}\s*;)`,
    'i',
  ),
  new RegExp(String.raw`(?:^|[;'"\x60])\s{0,80}TRUNCATE\s+${NAME}${END}`),
];
const SQL_CLIENT =
  /^(psql|pgcli|mysql|mysqlsh|mycli|mariadb|sqlite3?|litecli|duckdb|sqlcmd|sqlplus|usql|cqlsh|snowsql|bq|cockroach|clickhouse(-client)?|trino|spark-sql|dbshell)$/;
const INTERPRETER = /^(python[\d.]*|node|tsx|deno|bun|ruby|perl|php)$/;
const DATABASE_CALL = /(exec|query|run|sql|raw|prepare|\bdo)\w{0,20}\s?[(`]/i;
/** Programs that only inspect or pass on their text, so SQL in their arguments is not executed. */
const TEXT_ONLY_PROGRAM =
  /^(echo|printf|cat|tee|[ef]?grep|rg|ag|sed|awk|head|tail|wc|sort|jq|git|gh|apply_patch|export)$/;
/** The value of one of these selects tests by name, or is a message. */
const TEXT_FLAG = /^(-[ktgm]|--?(run|grep|filter|test-?name-?pattern|message|title|body))(=|$)/i;

/**
 * Whether the SQL drops or truncates data. String literals in a query are ignored, since they are
 * not executed.
 */
export function dropsData(sql: string): boolean {
  const isQuery = /\b(select|insert|update)\s/i.test(sql) && !/\bexec/i.test(sql);
  return KEYWORDS.test(isQuery ? sql.replace(/'[^']*'/g, "''") : sql);
}

const hasStatement = (text: string) => STATEMENTS.some((pattern) => pattern.test(text));

/** Whether a program runs such SQL if it is given `texts`, as arguments or as input. */
function executes([program = '', ...args]: readonly string[], texts: readonly string[]): boolean {
  if (TEXT_ONLY_PROGRAM.test(program)) return false;
  if ([program, ...args].some((word) => SQL_CLIENT.test(baseName(word)))) {
    return dropsData(texts.join('\n'));
  }
  const isCode = INTERPRETER.test(program) && /^(-[cepr]?|--eval|)$/.test(args[0] ?? '');
  return texts.some(
    (text, at) =>
      !TEXT_FLAG.test(text) &&
      !/^-[^=]*$/.test(TEXT_FLAG.exec(texts[at - 1] ?? '')?.[0] ?? '') &&
      (!isCode || DATABASE_CALL.test(text)) &&
      hasStatement(text.replace(/^--?[\w-]+=/, '')) &&
      dropsData(text),
  );
}

/** `pipedTo` is the command that reads this command's output. */
export function runsDestructiveSql({ words, input }: SimpleCommand, pipedTo?: SimpleCommand) {
  const texts = [...words.slice(1), input];
  const printsTexts = /^(echo|printf|cat)$/.test(words[0] ?? '');
  return executes(printsTexts && pipedTo ? pipedTo.words : words, texts);
}
