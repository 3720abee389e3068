/**
 * How version 1 of a command's digest splits a shell script. A real parser finds other scripts in
 * some commands, which would change digests that stored ledgers hold. Use this for nothing else.
 */

interface ScannedCommand {
  /** The program, by its base name, and its arguments. */
  words: string[];
  /** The program as it was written. */
  program?: string;
  /** Its here-documents. */
  input: string;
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
const emptyCommand = (): ScannedCommand => ({ words: [], input: '' });

class Scanner {
  readonly commands: ScannedCommand[] = [];
  /** The scripts of command substitutions within words. */
  readonly substitutions: string[] = [];
  private position = 0;
  private current = emptyCommand();
  private readonly pendingHeredocs: { end: string; of: ScannedCommand }[] = [];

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
  }

  private endCommand(operator: string): void {
    this.commands.push(this.current);
    this.current = emptyCommand();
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
function expandCommand(command: ScannedCommand, depth: number): ScannedCommand[] {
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

export function commandsIn(script: string, depth = 0): ScannedCommand[] {
  const { commands, substitutions } = new Scanner(script);
  const nested =
    depth < MAX_DEPTH ? substitutions.flatMap((each) => commandsIn(`(${each}\n)`, depth + 1)) : [];
  return [...commands.flatMap((command) => expandCommand(command, depth)), ...nested];
}
