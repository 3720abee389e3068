/**
 * Parses a shell script with unbash, and lists its simple commands in the order that they run.
 * Every branch is listed once. A function's body is listed where it is defined, and again with its
 * arguments wherever it is called. Globs are not expanded.
 */
import { dropWhile } from 'es-toolkit';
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

/** A list, such as the arguments or an array, is kept under `@` or `NAME[@]`, joined with NULs. */
export type Variables = Map<string, string>;

/** Stands in a word for the output of a command, if the script does not show what that is. */
export const UNKNOWN_OUTPUT = '$()';
/** A script can double a variable on every line, so longer values are treated as unknown. */
const MAX_VALUE_LENGTH = 4096;

const MAX_ALTERNATIVES = 256;
const MAX_FUNCTION_CALLS = 1000;
const MAX_CALL_DEPTH = 32;
/** A word that is just `$@`, `$*` or `${NAME[@]}`, which gives one word for each item. */
const WHOLE_LIST = /^"?\$(?:[@*]|\{(?:[@*]|(\w+)\[[@*]\])\})"?$/;

export function expandBraces(word: string): string[] {
  const words = [word];
  for (let at = 0; at < words.length && words.length < MAX_ALTERNATIVES;) {
    const each = words[at] ?? '';
    const list = /(?<!\$)\{([^{},]*,[^{}]*)\}/.exec(each);
    if (!list) at++;
    else {
      const choices = (list[1] ?? '').split(',');
      words.splice(at, 1, ...choices.map((choice) => each.replace(list[0], () => choice)));
    }
  }
  return words;
}

function listIn(variables: Variables | undefined, name: string): string[] | undefined {
  return variables?.get(name)?.split('\0').slice(0, -1);
}

export function setList(variables: Variables | undefined, name: string, items?: readonly string[]) {
  const value = items?.map((item) => `${item}\0`).join('');
  if (value !== undefined && value.length <= MAX_VALUE_LENGTH) variables?.set(name, value);
  else variables?.delete(name);
}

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
  private readonly functions = new Map<string, SyntaxNode>();
  /** The calls of functions that are being listed, each as its words. */
  private readonly callStack: string[] = [];
  private callCount = 0;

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
    } else if (node.type === 'Function') {
      this.visitWithArguments(node.body, undefined);
      this.functions.set(node.name.value, node.body);
    } else {
      const problem = node.type === 'Script' ? node.errors?.[0]?.message : undefined;
      if (problem) this.add({ ...commandOf([]), problem });
      forEachChild(node, this.visit);
    }
  };

  private add(command: SimpleCommand): void {
    this.commands.push(command);
    this.own.push(command);
    const words = dropWhile(command.words, (word) => /^\w+=/.test(word));
    const body = this.functions.get(words[0] ?? '');
    const call = words.join('\0');
    if (!body || this.callStack.includes(call)) return;
    if (++this.callCount > MAX_FUNCTION_CALLS || this.callStack.length >= MAX_CALL_DEPTH) {
      throw new RangeError('too many calls of functions');
    }
    this.callStack.push(call);
    this.visitWithArguments(body, words.slice(1));
    this.callStack.pop();
  }

  private visitWithArguments(body: SyntaxNode, args: string[] | undefined): void {
    const outer = listIn(this.variables, '@');
    setList(this.variables, '@', args);
    this.visit(body);
    setList(this.variables, '@', outer);
  }

  private valueOf(name: string): string | undefined {
    const args = listIn(this.variables, '@');
    if (name === '@' || name === '*') return args?.join(' ');
    return /^[1-9]\d*$/.test(name) ? args?.[Number(name) - 1] : this.variables?.get(name);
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
      return this.valueOf(part.text.slice(1)) ?? part.text;
    }
    if (part.type === 'ParameterExpansion' && !part.prefix && !part.index) {
      const { parameter, operation } = part;
      const value = this.valueOf(parameter);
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
      if (word.value.type === 'Word') return [`${word.name}=${this.textOf(word.value)}`];
      const [name, items] = [
        `${word.name}[@]`,
        word.value.elements.flatMap((each) => this.fieldsOf(each)),
      ];
      const earlier = word.append ? (listIn(this.variables, name) ?? []) : [];
      setList(this.variables, name, [...earlier, ...items]);
      return [`${word.name}=${items.join(' ')}`];
    }
    const list = WHOLE_LIST.exec(word.text);
    const items = list && listIn(this.variables, list[1] ? `${list[1]}[@]` : '@');
    if (items) return items;
    const text = this.textOf(word);
    if (word.parts?.some(({ type }) => type === 'BraceExpansion')) {
      return expandBraces(text).filter(Boolean);
    }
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
    if (words[0] === 'set' && words[1] === '--') setList(this.variables, '@', words.slice(2));
    if (words[0] === 'shift') {
      setList(this.variables, '@', listIn(this.variables, '@')?.slice(Number(words[1] ?? 1)));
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
