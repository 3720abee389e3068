/**
 * Finds the paths that a shell command names, as far as its text shows. Every word is tried as a
 * path, so no knowledge of a program's flags is needed.
 */
import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import { escapeRegExp } from 'es-toolkit';
import {
  parseScript,
  type SimpleCommand,
} from '../../../projections/agents/conduct/shell-script.js';
import { operandsOf, unwrap } from '../../../projections/agents/conduct/shell.js';

/** Stands in a path for a variable whose value is not known. No real path holds it. */
export const UNKNOWN = '\0';

export interface ShellScope {
  /** Only paths that start with one of these are the sweep's. Others are the machine's. */
  roots: string[];
  variables: Map<string, string>;
  /** Null while the command is in its workspace. */
  cwd: string | null;
  /** From a path inside a sandbox to the folder that is mounted there. */
  mounts: Map<string, string>;
}

/** `run` is a script whatever its name. `file` is a path that counts only if it is no folder. */
export type PathUse = 'run' | 'file' | 'file-or-folder' | 'write';

export interface ShellVisitor {
  /** A package manager is run with these words, of which any may name a script of package.json. */
  onPackageScripts: (words: readonly string[], scope: ShellScope) => void;
  onPath: (path: string, use: PathUse, scope: ShellScope, language?: Language) => void;
  onCode: (text: string, language: Exclude<Language, 'shell'>, scope: ShellScope) => void;
}

export type Language = 'shell' | 'python' | 'javascript';

const MAX_DEPTH = 8;
const LANGUAGES: [RegExp, Language][] = [
  [/^((ba|z|da|k)?sh|source|\.)$/, 'shell'],
  [/^(python[\d.]*|pypy\d?|pytest|coverage)$/, 'python'],
  [/^(node|nodejs|tsx|ts-node|deno|bun)$/, 'javascript'],
];
const PACKAGE_MANAGER = /^(npm|pnpm|yarn)$/;
/** The file that a program reads from its folder without being told to. */
const DEFAULT_FILES: [RegExp, string][] = [
  [/^g?make$/, '[Mm]akefile'],
  [PACKAGE_MANAGER, 'package.json'],
  [/^just$/, '[Jj]ustfile'],
  [/^(pytest|unittest)$/, 'test_*.py'],
];
/** The word after one of these is code. */
const CODE_FLAGS = {
  shell: /^-[a-z]*c[a-z]*$/,
  python: /^-[A-Za-z]?c$/,
  javascript: /^(-[ep]|--eval|--print)$/,
  other: /^(-c|-S|eval)$/,
};
/** An interpreter's flag whose value is not the script, as in `bash -euo pipefail`. */
const FLAG_WITH_VALUE = /^([-+][a-z]*[oO]|-[WXr]|--(import|require|loader))$/;
const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/s;
const VARIABLE = /\$(?:\{(\w+)(?:\[0\])?(?:(%\/\*)|:?[-=]([^}]*)|:?\?[^}]*)?\}|([A-Za-z_]\w*|\d))/g;
const UNEXPANDED = /\$\{[^}]*\}|\$\(\)|\$[@*$]/g;
const FOLDER_FLAG = /^(-C|--chdir|--directory|--cwd|--prefix|--workdir)$/;

export function languageOfProgram(program: string): Language | undefined {
  return LANGUAGES.find(([pattern]) => pattern.test(basename(program)))?.[1];
}

export function copyScope(scope: ShellScope): ShellScope {
  return { ...scope, variables: new Map(scope.variables) };
}

function expand(word: string, { variables, cwd }: ShellScope): string {
  return word
    .replace(/^~(?=\/)/, homedir)
    .replace(VARIABLE, (_, braced?: string, parent?: string, fallback?: string, bare?: string) => {
      const name = braced ?? bare ?? '';
      const value = name === 'PWD' ? cwd : variables.get(name);
      return (value ?? fallback ?? UNKNOWN) + (parent ? '/..' : '');
    })
    .replace(VARIABLE, (whole, braced?: string, _parent?, _fallback?, bare?: string) => {
      // A default value may itself hold a variable.
      return variables.get(braced ?? bare ?? '') ?? whole;
    })
    .replace(UNEXPANDED, UNKNOWN);
}

/** The paths that an expanded word may stand for, as in `--flag=PATH`, `PATH::test` or `A:B`. */
export function pathsIn(word: string, { roots, cwd, mounts }: ShellScope): string[] {
  const value = word.replace(/^-{0,2}[\w.-]+=/, '');
  const parts = [value, ...value.split(/[:,]/)].filter(Boolean);
  const relative = cwd === null ? [] : parts.filter((part) => !/^[-/\0]/.test(part));
  const mounted = [...mounts].flatMap(([inside, outside]) =>
    parts.flatMap((part) =>
      `${part}/`.startsWith(`${inside}/`) ? outside + part.slice(inside.length) : [],
    ),
  );
  // One pattern, since a worker's folder ends with the coordinator's, and must not count as both.
  const anyRoot = new RegExp(`(?:${roots.map(escapeRegExp).join('|')})(?![^/\\s:,;'")])`, 'g');
  const rooted = [...word.matchAll(anyRoot)].flatMap(({ 0: root, index }) => {
    const rest = word.slice(index + root.length);
    const path = root + (/^[^\s:,;'")]*/.exec(rest)?.[0] ?? '');
    return rest.startsWith('/') ? [root + rest, path] : path;
  });
  return [...new Set([...relative.map((part) => `${cwd ?? ''}/${part}`), ...mounted, ...rooted])];
}

/** The operands that a command creates or changes. */
function writtenOperands(command: SimpleCommand): string[] {
  const [program = ''] = command.words;
  if (/^(tee|touch|mkdir|rm|rmdir|mv|truncate)$/.test(program)) return operandsOf(command);
  const hasTargetFlag = command.words.some((word) => /^(-t|--target)/.test(word));
  return /^(cp|rsync|ln)$/.test(program) && !hasTargetFlag ? operandsOf(command).slice(-1) : [];
}

/** The module that a word names in `python -m MODULE` or `python -m unittest MODULE`. */
function pythonModuleAt(words: readonly string[], index: number): string | undefined {
  const isModule = words[index - 1] === '-m' || words.slice(0, index).includes('unittest');
  const word = words[index] ?? '';
  if (word.endsWith('.py') || words[index - 1] === '-s') return undefined;
  return (isModule ? /^([\w.]+)$/ : /^-m([\w.]+)$/).exec(word)?.[1];
}

/**
 * Notes what a word changes for the words after it: a variable, a mount or the folder. Returns
 * whether it changed the folder.
 */
function applyWord(words: readonly string[], index: number, scope: ShellScope): boolean {
  const [word = '', before = '', next = ''] = [words[index], words[index - 1], words[index + 1]];
  const value = expand(word, scope);
  const [, name, assigned = ''] = ASSIGNMENT.exec(value) ?? [];
  if (name !== undefined) scope.variables.set(name, assigned);
  const [, outside, inside] = /^(?:--volume=)?([^:]+):(\/[^:]*)/.exec(value) ?? [];
  const mount = /^--(ro-)?bind$/.test(before) ? [value, next] : [outside, inside];
  const [mounted] = name === undefined ? pathsIn(mount[0] ?? '', scope) : [];
  if (mounted && mount[1]) scope.mounts.set(mount[1], mounted);
  const isFolder = FOLDER_FLAG.test(before) || FOLDER_FLAG.test(/^(.*?)=/.exec(word)?.[1] ?? '');
  const [folder] = isFolder ? pathsIn(value, scope) : [];
  if (folder !== undefined) scope.cwd = folder;
  return folder !== undefined;
}

/**
 * Visits one command. `scope` keeps what the command sets, which is right for a wrapper. With
 * `namedUse` as `file`, folders are passed over.
 */
export function visitCommand(
  command: SimpleCommand,
  scope: ShellScope,
  visitor: ShellVisitor,
  depth = 0,
  namedUse: PathUse = 'file-or-folder',
): void {
  const { words, reads, writes, input } = command;
  const unwrapped = unwrap(command);
  const [program = ''] = unwrapped.words;
  const visit = (word: string, use: PathUse, language?: Language) => {
    for (const path of pathsIn(expand(word, scope), scope)) {
      visitor.onPath(path, use, scope, language);
    }
  };
  const visitCode = (text: string, language: Language, args: readonly string[] = []) => {
    if (language === 'shell') {
      const inner = copyScope(scope);
      args.forEach((arg, index) => inner.variables.set(String(index), expand(arg, scope)));
      visitScript(text, inner, visitor, depth + 1);
    } else {
      visit(text, 'file');
      visitor.onCode(expand(text, scope), language, scope);
    }
  };

  const visitProgram = (word: string) => {
    if (/[/$]/.test(word)) visit(word, 'run');
    else for (const folder of foldersIn('PATH', scope)) visit(`${folder}/${word}`, 'run');
  };

  // The language of the latest interpreter, and whether it has been told what to run.
  let language: Language | undefined;
  let hasScript = false;
  for (const [index, word] of words.entries()) {
    const before = words[index - 1] ?? '';
    const module = language === 'python' ? pythonModuleAt(words, index) : undefined;
    if (module !== undefined || CODE_FLAGS[language ?? 'other'].test(before)) {
      if (module === undefined) visitCode(word, language ?? 'shell', words.slice(index + 1));
      else visitCode(`import ${module}.__main__`, 'python');
      hasScript = true;
      continue;
    }
    if (applyWord(words, index, scope)) continue;
    if (word === unwrapped.program) visitProgram(word);
    else if (language && !hasScript && !word.startsWith('-') && !FLAG_WITH_VALUE.test(before)) {
      hasScript = true;
      visit(word, 'run', language);
    }
    if (word !== unwrapped.program) visit(word, ASSIGNMENT.test(word) ? 'file' : namedUse);
    const interpreter = languageOfProgram(expand(word, scope));
    if (interpreter && (word !== '.' || word === program)) {
      [language, hasScript] = [interpreter, false];
    }
  }
  if (language && input) visitCode(input, language);
  for (const word of reads) visit(word, language && !hasScript ? 'run' : 'file', language);
  for (const word of [...writes, ...writtenOperands(unwrapped)]) visit(word, 'write');
  for (const [pattern, name] of DEFAULT_FILES) {
    if (words.some((word) => pattern.test(basename(word)))) visit(name, 'file');
  }
  if (PACKAGE_MANAGER.test(basename(program))) visitor.onPackageScripts(unwrapped.words, scope);
}

/** Visits each command of a script. `scope` keeps its variables, as if it had been sourced. */
export function visitScript(
  script: string,
  scope: ShellScope,
  visitor: ShellVisitor,
  depth = 0,
): void {
  if (depth > MAX_DEPTH) return;
  const outerFolders: (string | null)[] = [];
  for (const command of parseScript(script)) {
    const unwrapped = unwrap(command);
    const [program, ...args] = unwrapped.words;
    const { cwd } = scope;
    if (program === '(') outerFolders.push(cwd);
    else if (program === ')' || program === 'popd') scope.cwd = outerFolders.pop() ?? null;
    else if (program === 'cd' || program === 'pushd') {
      if (program === 'pushd') outerFolders.push(cwd);
      scope.cwd = pathsIn(expand(operandsOf(unwrapped)[0] ?? '', scope), scope)[0] ?? null;
    } else {
      visitCommand(command, scope, visitor, depth);
      scope.cwd = cwd;
      if (program === 'for') scope.variables.set(args[0] ?? '', UNKNOWN);
    }
  }
}

/** The folders in a variable such as PYTHONPATH that belong to the sweep. */
export function foldersIn(variable: string, scope: ShellScope): string[] {
  return pathsIn(scope.variables.get(variable) ?? '', scope).map((path) => resolve(path));
}
