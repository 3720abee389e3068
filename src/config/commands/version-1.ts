/**
 * Version 1 of a command's digest. Stored ledgers hold its values, so it must never change: what it
 * misses is found in named-files.ts.
 */
import { readFileSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { LocalFiles } from '../local-files.js';
import type { At } from '../read.js';
import { commandsIn } from './version-1-shell.js';

const INTERPRETER =
  /^(node|tsx|deno|bun|python[\d.]*|pytest|(ba|z|da)?sh|ruby|perl|php|source|\.)$/;
const RELATIVE_IMPORT = /\b(?:from|import|require)\s*\(?\s*['"](\.\.?\/[^'"\n]+)['"]/g;
const PYTHON_IMPORT = /^[ \t]*(?:from|import) +([\w.]+(?: *, *[\w.]+)*)/gm;
const SCRIPT_DIR_EXPRESSION = /\$\(dirname "?\$(?:0|\{?BASH_SOURCE[[\]0}]*)"?\)|\$\{0%\/\*\}/g;
const SWEEP_DIR = /^\$\{?REPLAY_SWEEP_DIR\}?(?=\/|$)/;
/**
 * A larger file is taken for an installed program, whose upgrade does not count as a change to the
 * sweep.
 */
const MAX_SCRIPT_BYTES = 2 ** 20;

function isScript(path: string): boolean {
  try {
    const stats = statSync(path);
    return (
      stats.isFile() &&
      stats.size <= MAX_SCRIPT_BYTES &&
      !/^\/(usr|s?bin|opt\/homebrew|nix)\//.test(path)
    );
  } catch {
    return false;
  }
}

/** The files that a script may load, as far as its text shows. */
function findDependencies(local: LocalFiles, file: string): string[] {
  const [text, folder] = [readFileSync(file, 'utf8'), dirname(file)];
  const matchesOf = (pattern: RegExp) => [...text.matchAll(pattern)].map(([, name = '']) => name);
  if (/\.[cm]?[jt]s$/.test(file)) {
    return matchesOf(RELATIVE_IMPORT).flatMap((name) =>
      ['', '.js', '.json', '/index.js'].map((end) => resolve(folder, name + end)),
    );
  }
  if (file.endsWith('.py') || /^#!.*python/.test(text)) {
    return matchesOf(PYTHON_IMPORT)
      .flatMap((names) => names.split(/ *, */))
      .map((name) => name.replace(/^\./, '').replaceAll('.', '/'))
      .flatMap((name) => [`${name}.py`, `${name}/__init__.py`].map((end) => resolve(folder, end)));
  }
  return file.endsWith('sh') || /^#!.*sh\b/.test(text)
    ? findScripts(
        local,
        text.replace(SCRIPT_DIR_EXPRESSION, () => folder),
      )
    : [];
}

/** The digests of a file and of every local script that it loads, directly or indirectly. */
export async function digestScript(local: LocalFiles, at: At, path: string): Promise<string[]> {
  const digests = [await local.digest(at, path)];
  const files = new Set([local.absolute(path)]);
  for (const file of files) {
    if (!isScript(file)) continue;
    for (const dependency of findDependencies(local, file).filter(isScript)) files.add(dependency);
  }
  return [...digests, ...(await local.digestPaths(at, [...files].slice(1)))];
}

/**
 * The scripts outside the workspace that a command runs. Data files are left out, since one may be
 * a log that grows. The user lists those under `inputs`.
 */
function findScripts(local: LocalFiles, run: string | readonly string[]): string[] {
  const commands =
    typeof run === 'string' ? commandsIn(run) : [{ program: run[0], words: [...run] }];
  let cwd: string | null = null;
  const resolvePath = (word = '') => {
    const path = word.replace(SWEEP_DIR, () => local.file.folder);
    if (path.startsWith('/')) return path;
    return cwd === null || path.includes('$') ? null : resolve(cwd, path);
  };
  return commands
    .flatMap((command) => {
      const program = command.words[0]?.split('/').at(-1) ?? '';
      const operand = command.words.slice(1).find((word) => word !== '' && !word.startsWith('-'));
      if (program === 'cd') cwd = resolvePath(operand ?? '$HOME');
      return [
        resolvePath(command.program),
        INTERPRETER.test(program) ? resolvePath(operand) : null,
      ];
    })
    .filter((path): path is string => path !== null && isScript(path));
}

/**
 * What identifies a command: its text, and the digests of the files that it names and the scripts
 * that it runs.
 */
export async function digestCommand(
  local: LocalFiles,
  at: At,
  run: string | readonly string[],
): Promise<string[]> {
  const namedFiles =
    typeof run === 'string' ? [] : run.flatMap((word) => local.fileNamedBy(word) ?? []);
  const content =
    typeof run === 'string' ? [local.toPortable(run)] : await local.digestArgs(at, run);
  for (const script of [...namedFiles, ...findScripts(local, run)]) {
    content.push(...(await digestScript(local, at, script)));
  }
  return content;
}
