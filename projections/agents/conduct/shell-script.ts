/**
 * Parses a shell script with unbash, and lists its simple commands in the order that they run.
 * Every branch and every function's body is listed once. Globs are not expanded.
 */
import {
  forEachChild,
  parse,
  type Assignment,
  type Command,
  type Redirection,
  type SyntaxNode,
  type Word,
  type WordPart,
} from 'unbash';

export interface SimpleCommand {
  /**
   * Without their quotes. `(` and `)` mark the start and end of a subshell or a substitution, and
   * a loop is `for NAME in WORDS`. A variable whose value is not known stays as it was written.
   */
  words: string[];
  /** The program as it was written, once `words` starts with its base name. */
  program?: string;
  /** The targets of its redirections. */
  writes: string[];
  reads: string[];
  /** Its here-documents. */
  input: string;
  /** Whether it reads another command's output. */
  piped: boolean;
  /** Whether it is a shell, or the like, whose script follows in the list. */
  runsScript?: boolean;
  /** Whether `xargs` or a `read` loop takes its arguments from the command before it. */
  takesArgumentsFromPipe?: boolean;
  /** Whether it runs in a container or on another machine, where paths name other files. */
  isElsewhere?: boolean;
  /** Set on a command with no words, which stands for a script that could not be parsed. */
  problem?: string;
}

export type Variables = Map<string, string>;

/** Stands in a word for the output of a command, if the script does not show what that is. */
export const UNKNOWN_OUTPUT = '$()';
/** A script can double a variable on every line, so longer values are treated as unknown. */
const MAX_VALUE_LENGTH = 4096;

export function commandOf(words: readonly string[], piped = false): SimpleCommand {
  return { words: [...words], writes: [], reads: [], input: '', piped };
}

/** What a command prints, if its text shows that. */
export function outputOf({ words: [program, ...args], input }: SimpleCommand): string | null {
  const operands = args.filter(
    (word, at) => !word.startsWith('-') || (at > 0 && program === 'echo'),
  );
  const [first] = operands;
  if (program === 'pwd') return '${PWD}';
  if (first === undefined) return program === 'cat' && input ? input.trimEnd() : null;
  if (program === 'echo') return operands.join(' ');
  if (program === 'printf') return /^%s(\\n)?$/.test(first) ? operands.slice(1).join('\n') : null;
  if (program === 'dirname') return `${first}/..`;
  const findsProgram = program === 'which' || (program === 'command' && args[0] === '-v');
  return findsProgram || program === 'realpath' || program === 'readlink' ? first : null;
}

/** The output of one command, or of `cd FOLDER && pwd`. */
function outputOfSubstitution(commands: readonly SimpleCommand[]): string {
  const [first, second] = commands;
  if (first && !second) return outputOf(first) ?? UNKNOWN_OUTPUT;
  const [program, ...args] = first?.words.filter((word) => !/^(CDPATH=|-)/.test(word)) ?? [];
  const printsFolder = commands.length === 2 && program === 'cd' && second?.words[0] === 'pwd';
  return (printsFolder ? args[0] : undefined) ?? UNKNOWN_OUTPUT;
}

class CommandLister {
  readonly commands: SimpleCommand[] = [];
  /** The commands of the innermost substitution, without those of substitutions within it. */
  private own: SimpleCommand[] = [];

  constructor(private readonly variables?: Variables) {}

  readonly visit = (node: SyntaxNode): void => {
    if (node.type === 'Command') this.add(this.simpleCommand(node, false));
    else if (node.type === 'Pipeline') this.visitPipeline(node.commands);
    else if (node.type === 'Subshell') this.inSubshell(node.body);
    else if (/^(Arithmetic)?CommandExpansion$|^ProcessSubstitution$/.test(node.type)) {
      this.substitute(node);
    } else if (node.type === 'Redirected') {
      this.add(this.withRedirections(commandOf([]), node.redirects));
      this.visit(node.command);
    } else if (node.type === 'For' || node.type === 'Select') {
      const values = (node.wordlist ?? []).flatMap((word) => this.fieldsOf(word));
      this.add(commandOf(['for', node.name.value, 'in', ...values]));
      this.assign(node.name.value, values.length > 1 ? `{${values.join()}}` : values[0]);
      this.visit(node.body);
    } else {
      const problem = node.type === 'Script' ? node.errors?.[0]?.message : undefined;
      if (problem) this.add({ ...commandOf([]), problem });
      forEachChild(node, this.visit);
    }
  };

  private add(command: SimpleCommand): void {
    this.commands.push(command);
    this.own.push(command);
  }

  /** Substitutions are listed first, so that a piped command follows the one that it reads. */
  private visitPipeline(members: readonly SyntaxNode[]): void {
    const simple = members.map((member, at) =>
      member.type === 'Command' ? this.simpleCommand(member, at > 0) : null,
    );
    members.forEach((member, at) => {
      const command = simple[at];
      if (command) this.add(command);
      else this.visit(member);
    });
  }

  private inSubshell(body: SyntaxNode): void {
    this.commands.push(commandOf(['(']));
    forEachChild(body, this.visit);
    this.commands.push(commandOf([')']));
  }

  /** Lists a substitution's commands, and returns their output. */
  private substitute(node: SyntaxNode): string {
    const outer = this.own;
    this.own = [];
    this.inSubshell(node);
    const output = outputOfSubstitution(this.own);
    this.own = outer;
    return node.type === 'ProcessSubstitution' ? UNKNOWN_OUTPUT : output;
  }

  private assign(name: string, value: string | undefined): void {
    const isKnown =
      value !== undefined && value.length <= MAX_VALUE_LENGTH && !value.includes(UNKNOWN_OUTPUT);
    if (isKnown) this.variables?.set(name, value);
    else this.variables?.delete(name);
  }

  private textOfPart(part: WordPart): string {
    if (part.type === 'CommandExpansion' || part.type === 'ProcessSubstitution') {
      return this.substitute(part);
    }
    if (part.type === 'DoubleQuoted' || part.type === 'LocaleString') return this.join(part.parts);
    if (part.type === 'SimpleExpansion') {
      return this.variables?.get(part.text.slice(1)) ?? part.text;
    }
    if (part.type === 'ParameterExpansion' && !part.prefix && !part.index) {
      const { parameter, operation } = part;
      const value = this.variables?.get(parameter);
      if (!operation) return value ?? part.text;
      if (operation.type === 'Default') {
        const fallback = this.textOf(operation.operand);
        const written = `\${${parameter}${operation.operator}${fallback}}`;
        return value && !operation.operator.endsWith('+') ? value : written;
      }
    }
    forEachChild(part, this.visit);
    if (part.type === 'BraceExpansion') return part.text.replace(/["']/g, '');
    return 'value' in part ? part.value : part.text;
  }

  private join(parts: readonly WordPart[]): string {
    return parts.map((part) => this.textOfPart(part)).join('');
  }

  private textOf(word: Word): string {
    return word.parts ? this.join(word.parts) : word.value;
  }

  /** A variable or a substitution that stands alone and unquoted may give several words. */
  private fieldsOf(word: Word | Assignment): string[] {
    if (word.type === 'Assignment') {
      const values = word.value.type === 'Word' ? [word.value] : word.value.elements;
      return [`${word.name}=${values.map((value) => this.textOf(value)).join(' ')}`];
    }
    const text = this.textOf(word);
    const isSplit =
      word.parts?.length === 1 && /^[$`]/.test(word.text) && !/^\$['"]/.test(word.text);
    return isSplit && !text.startsWith('$') ? text.split(/\s+/).filter(Boolean) : [text];
  }

  private simpleCommand({ prefix, name, args, redirects }: Command, piped: boolean): SimpleCommand {
    const assignments = prefix.filter((each) => each.type === 'Assignment');
    const words = [...assignments, ...(name ? [name] : []), ...args].flatMap((word) => {
      const fields = this.fieldsOf(word);
      // An assignment before a program lasts only for that program.
      if (word.type === 'Assignment' && (!name || args.includes(word))) {
        const isPlain = !word.append && !word.index && word.value.type === 'Word';
        this.assign(word.name, isPlain ? fields[0]?.slice(word.name.length + 1) : undefined);
      }
      return fields;
    });
    if (/^(read|unset)$/.test(name?.value ?? '')) {
      for (const word of words) this.assign(word, undefined);
    }
    return this.withRedirections(commandOf(words, piped), redirects);
  }

  private withRedirections(command: SimpleCommand, redirects: readonly Redirection[]) {
    for (const redirect of redirects) {
      if (redirect.type === 'HereDoc') {
        const { parts, text } = redirect.body;
        command.input += parts ? this.join(parts) : text;
        continue;
      }
      const { operator } = redirect;
      const target = redirect.target ? this.textOf(redirect.target) : '';
      const isDescriptor = operator.endsWith('&') && /^(\d+-?|-)$/.test(target);
      if (operator === '<<<') command.input += target;
      else if (target === '' || isDescriptor) continue;
      else (operator.includes('>') ? command.writes : command.reads).push(target);
    }
    return command;
  }
}

/**
 * The commands as they are written, with their assignments and wrapper programs. Given `variables`,
 * it fills them in, and adds those that the script sets.
 */
export function parseScript(script: string, variables?: Variables): SimpleCommand[] {
  const lister = new CommandLister(variables);
  try {
    lister.visit(parse(script));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    lister.commands.push({ ...commandOf([]), problem: 'it is nested too deeply' });
  }
  return lister.commands;
}
