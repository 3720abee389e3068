/**
 * Splits a shell script into its simple commands, so that a quoted word or a comment is not
 * mistaken for a command. Variables and globs are not expanded, and script files and code in other
 * languages are not examined.
 */

export interface SimpleCommand {
  /**
   * The program, by its base name, and its arguments. `(` and `)` mark the start and end of a
   * subshell.
   */
  words: string[];
  /** The program as it was written. */
  program?: string;
  /** The targets of its redirections. */
  writes: string[];
  reads: string[];
  /** Its here-documents. */
  input: string;
  /** Whether it reads another command's output. */
  piped: boolean;
}

const MAX_DEPTH = 8;
const OPERATOR = /\d*(?:<<<|<<-?|>>|>\||[<>]&|&>>?|[<>])|&&|\|\||\|&?|[;&()\n]/y;
const PIECE = /[^\s'"\\;&|()<>`$]+|\\[^]?|\$?'[^']*'?|"(?:[^"\\]+|\\[^]?)*"?|`[^`]*`?|\$\(?/y;
const SUBSTITUTION = /(?<!\\)(?:\$\(([^()]*)\)|`([^`]*)`)/g;
const KEYWORD = /^(if|then|elif|else|while|until|do|!|\{|\}|\w+=.*)$/s;
/**
 * Programs that run their arguments as a command, each with its one-letter flags that take a value.
 */
const WRAPPER_PROGRAMS = new Map([
  ['sudo', 'ugCh'],
  ['env', 'uC'],
  ['xargs', 'InPLsdE'],
  ['timeout', 'sk'],
  ['nice', 'n'],
  ['time', ''],
  ['nohup', ''],
  ['command', ''],
  ['exec', ''],
  ['busybox', ''],
  ['npx', 'p'],
  ...['uv run', 'poetry run', 'pipenv run', 'bundle exec', 'pnpm exec', 'npm exec'].map(
    (wrapper) => [wrapper, ''] as const,
  ),
]);

const baseName = (path: string) => path.slice(path.lastIndexOf('/') + 1);
const emptyCommand = (piped = false): SimpleCommand => ({
  words: [],
  writes: [],
  reads: [],
  input: '',
  piped,
});

class Scanner {
  readonly commands: SimpleCommand[] = [];
  /** The scripts of command substitutions within words. */
  readonly substitutions: string[] = [];
  private position = 0;
  private current = emptyCommand();
  private readonly pendingHeredocs: { end: string; of: SimpleCommand }[] = [];

  constructor(private readonly script: string) {
    while (this.position < script.length) {
      if (this.consume(/[^\S\n]+|\\\n|#[^\n]*/y) !== null) continue;
      const operator = this.consume(OPERATOR);
      if (operator === null) this.current.words.push(this.readWord());
      else if (this.isInDoubleBrackets() && operator !== '\n') continue;
      else if (/[<>]/.test(operator)) this.readRedirect(operator);
      else this.endCommand(operator);
    }
    this.endCommand(';');
  }

  /** Within `[[ ]]`, `>` is not a redirection and `&&` is not a separator. */
  private isInDoubleBrackets(): boolean {
    const { words } = this.current;
    return words.lastIndexOf('[[') > words.lastIndexOf(']]');
  }

  private consume(pattern: RegExp): string | null {
    pattern.lastIndex = this.position;
    const found = pattern.exec(this.script)?.[0] ?? null;
    this.position += found?.length ?? 0;
    return found;
  }

  private readWord(): string {
    let word = '';
    for (let piece = this.consume(PIECE); piece !== null; piece = this.consume(PIECE)) {
      if (/^["`]/.test(piece)) {
        for (const [, a, b] of piece.matchAll(SUBSTITUTION)) this.substitutions.push(a ?? b ?? '');
      }
      if (piece === '$(') word += this.readSubstitution();
      else if (piece.startsWith('"')) {
        word += piece.replace(/^"|"$/g, '').replace(/\\(["\\$`])/g, '$1');
      } else if (piece.startsWith('\\')) word += piece.slice(1).replace('\n', '');
      else word += /^\$?'/.test(piece) ? piece.replace(/^\$?'|'$/g, '') : piece;
    }
    return word;
  }

  private readSubstitution(): string {
    const start = this.position;
    for (let open = 1; open > 0 && this.position < this.script.length; this.position++) {
      open +=
        Number(this.script[this.position] === '(') - Number(this.script[this.position] === ')');
    }
    this.substitutions.push(this.script.slice(start, this.position - 1));
    return '$()';
  }

  private readRedirect(operator: string): void {
    this.consume(/[^\S\n]+/y);
    const target = this.readWord();
    if (operator.endsWith('<<<')) this.current.input += target;
    else if (operator.includes('<<')) this.pendingHeredocs.push({ end: target, of: this.current });
    else if (target === '' || (operator.endsWith('&') && /^(\d+|-)$/.test(target))) return;
    else (operator.includes('>') ? this.current.writes : this.current.reads).push(target);
  }

  private endCommand(operator: string): void {
    this.commands.push(this.current);
    if (/^[()]$/.test(operator)) this.commands.push({ ...emptyCommand(), words: [operator] });
    this.current = emptyCommand(/^\|&?$/.test(operator));
    for (const { end, of } of operator === '\n' ? this.pendingHeredocs.splice(0) : []) {
      for (
        let line = this.consume(/[^\n]*\n?/y);
        line && line.trim() !== end;
        line = this.consume(/[^\n]*\n?/y)
      ) {
        of.input += line;
      }
    }
  }
}

/**
 * Drops leading keywords, assignments and wrapper programs, so that the words start at the program
 * that does the work.
 */
function stripWrappers(words: readonly string[]): string[] {
  let at = 0;
  for (;;) {
    while (KEYWORD.test(words[at] ?? '')) at++;
    const [name, next] = [baseName(words[at] ?? ''), words[at + 1] ?? ''];
    const valueFlags = WRAPPER_PROGRAMS.get(name) ?? WRAPPER_PROGRAMS.get(`${name} ${next}`);
    if (valueFlags === undefined || (name === 'command' && /^-[vV]/.test(next))) break;
    if (!WRAPPER_PROGRAMS.has(name)) at++;
    for (at++; /^(-|\d)/.test(words[at] ?? ''); at++) {
      if (valueFlags.includes(/^-(\w)$/.exec(words[at] ?? '')?.[1] ?? '-')) at++;
    }
  }
  return words.slice(at);
}

/**
 * The command without its wrapper programs, followed by the commands that it runs through `eval`, a
 * shell or `find -exec`.
 */
export function expandCommand(command: SimpleCommand, depth: number): SimpleCommand[] {
  const [written, ...args] = stripWrappers(command.words);
  const program = baseName(written ?? '');
  const unwrappedCommand = {
    ...command,
    program: written,
    words: written === undefined ? [] : [program, ...args],
  };
  if (depth >= MAX_DEPTH) return [unwrappedCommand];
  if (program === 'eval') return [unwrappedCommand, ...commandsIn(args.join(' '), depth + 1)];
  if (/^(ba|z|da|k)?sh$/.test(program)) {
    const flag = args.findIndex((word) => /^-\w*c\w*$/.test(word));
    return [
      unwrappedCommand,
      ...commandsIn(`(${flag < 0 ? command.input : (args[flag + 1] ?? '')}\n)`, depth + 1),
    ];
  }
  const exec = program === 'find' ? args.findIndex((word) => /^-exec(dir)?$/.test(word)) : -1;
  return exec < 0
    ? [unwrappedCommand]
    : [
        unwrappedCommand,
        ...expandCommand({ ...emptyCommand(), words: args.slice(exec + 1) }, depth + 1),
      ];
}

/** The commands as they are written, with their assignments and wrapper programs. */
export function scanScript(script: string): Pick<Scanner, 'commands' | 'substitutions'> {
  return new Scanner(script);
}

export function commandsIn(script: string, depth = 0): SimpleCommand[] {
  const { commands, substitutions } = new Scanner(script);
  const nested =
    depth < MAX_DEPTH ? substitutions.flatMap((each) => commandsIn(`(${each}\n)`, depth + 1)) : [];
  return [...commands.flatMap((command) => expandCommand(command, depth)), ...nested].filter(
    ({ words, writes }) => words.length + writes.length > 0,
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
  return options.some((word) => isShort(word) || word.split('=')[0] === `--${long}`);
}

/**
 * git's subcommand and its operands, without flags and without the values of the common flags that
 * take one.
 */
export function gitOperands({ words }: SimpleCommand): string[] {
  const takesValue = /^(-[cCbB]|--depth|--branch)$/;
  return words
    .slice(1)
    .filter((word, before) => !word.startsWith('-') && !takesValue.test(words[before] ?? ''));
}
