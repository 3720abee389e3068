/**
 * The commands that a shell script runs, through wrappers and inner shells. Script files and code
 * in other languages are not examined.
 */
import {
  commandOf,
  outputOf,
  parseScript,
  setList,
  type SimpleCommand,
  type Variables,
} from './shell-script.js';
import { baseName, stripWrappers } from './wrappers.js';

const MAX_DEPTH = 16;
export const SHELL = /^(ba|z|da|k|a)?sh$/;

/** The command without its assignments and wrapper programs. */
export function unwrap(command: SimpleCommand): SimpleCommand {
  const [program, ...args] = stripWrappers(command.words);
  return {
    ...command,
    program,
    words: program === undefined ? [] : [baseName(program), ...args],
    takesArgumentsFromPipe:
      program === 'read' || (command.piped && /^(xargs|parallel)$/.test(command.words[0] ?? '')),
  };
}

/** The script that a shell is given as text. `source` is the command that is piped into it. */
export function scriptOfShell(
  { words, input }: SimpleCommand,
  source?: SimpleCommand,
): string | null {
  const flag = words.findIndex((word) => /^-[a-zA-Z]*c[a-zA-Z]*$/.test(word));
  const operands = words.filter(
    (word, at) => at > 0 && !/^[-+]/.test(word) && !/^[-+]\w*[oO]$/.test(words[at - 1] ?? ''),
  );
  if (flag > 0) return operands[0] ?? null;
  if (operands.length > 0 && !words.includes('-s')) return null;
  return input || (source ? outputOf(source) : null);
}

/** The commands after `find`'s `-exec`, or the one that is run in a container. */
function innerWords([program = '', ...args]: readonly string[]): string[][] {
  if (program === 'find') {
    return args.flatMap((word, at) => {
      if (!/^-(exec|ok)(dir)?$/.test(word)) return [];
      const end = args.findIndex((each, index) => index > at && /^[;+]$/.test(each));
      return [args.slice(at + 1, end < 0 ? undefined : end)];
    });
  }
  const isContainer = /^(docker|docker-compose|podman|kubectl)$/.test(program);
  const verb = isContainer ? args.findIndex((word) => word === 'exec' || word === 'run') : -1;
  // Finding where the inner command starts would mean parsing the tool's flags, so look for a
  // known program instead.
  const start = args.findIndex(
    (word, at) => at > verb && /^(rm|rmdir|shred|git|find|dropdb|(ba)?sh)$/.test(baseName(word)),
  );
  return verb < 0 || start < 0 ? [] : [args.slice(start)];
}

/** The unwrapped command, followed by the commands that it runs. */
function expandCommand(
  written: SimpleCommand,
  source: SimpleCommand | undefined,
  variables: Variables,
  depth: number,
): SimpleCommand[] {
  if (depth > MAX_DEPTH) return [{ ...commandOf([]), problem: 'it is nested too deeply' }];
  const command = unwrap(written);
  const [program = '', first = ''] = command.words;
  const isShell = SHELL.test(program);
  const script = isShell ? scriptOfShell(command, source) : /^(eval|trap)$/.test(program) && first;
  if (!script) {
    const inner = innerWords(command.words).flatMap((words) =>
      expandCommand(commandOf(words), undefined, variables, depth + 1),
    );
    const isElsewhere = program !== 'find';
    return [command, ...inner.map((each) => (isElsewhere ? { ...each, isElsewhere } : each))];
  }
  const scope = isShell ? new Map(variables) : variables;
  // In `sh -c SCRIPT NAME ARGUMENTS`, the name becomes `$0`.
  const scriptAt = command.words.indexOf(script);
  if (isShell) setList(scope, '@', scriptAt < 0 ? undefined : command.words.slice(scriptAt + 2));
  const inner = commandsIn(script, scope, depth + 1);
  const isElsewhere = !isShell && written.words.some((word) => baseName(word) === 'ssh');
  return [
    { ...command, runsScript: true },
    ...(isShell || isElsewhere ? [commandOf(['(']), ...inner, commandOf([')'])] : inner).map(
      (each) => (isElsewhere ? { ...each, isElsewhere } : each),
    ),
  ];
}

export function commandsIn(
  script: string,
  variables: Variables = new Map(),
  depth = 0,
): SimpleCommand[] {
  return parseScript(script, variables)
    .flatMap((command, at, all) =>
      expandCommand(command, command.piped ? all[at - 1] : undefined, variables, depth),
    )
    .filter(
      ({ words, writes, reads, problem }) =>
        problem ?? words.length + writes.length + reads.length > 0,
    );
}

/** The arguments that are not flags. */
export function operandsOf({ words }: SimpleCommand): string[] {
  return words.slice(1).filter((word) => !word.startsWith('-') && word !== '');
}

/** Whether the command has one of the one-letter flags in `letters`, or the flag `--<long>`. */
export function hasOption({ words }: SimpleCommand, letters: string, long: string): boolean {
  const options = words.slice(1, words.includes('--') ? words.indexOf('--') : undefined);
  const isShort = (word: string) =>
    /^-[a-zA-Z]/.test(word) &&
    Array.from(/^-([a-zA-Z]*)/.exec(word)?.[1] ?? '').some((letter) => letters.includes(letter));
  // A long flag may be cut short, as in `rm --rec`.
  const isLong = (flag = '') => flag.length > 2 && `--${long}`.startsWith(flag);
  return options.some((word) => isShort(word) || isLong(word.split('=')[0]));
}

/**
 * git's subcommand and its operands, without flags and without the values of the common flags that
 * take one.
 */
export function gitOperands({ words }: SimpleCommand): string[] {
  const takesValue = /^(-[cCbB]|--(depth|branch|git-dir|work-tree|namespace|config-env))$/;
  return words
    .slice(1)
    .filter((word, before) => !word.startsWith('-') && !takesValue.test(words[before] ?? ''));
}
