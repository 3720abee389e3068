/**
 * Every path that a run's tool calls may have touched, with any tool or program. It errs towards
 * too many: a word that is no path names no file, and so matches none.
 */
import type { ToolCall } from '../agent.js';
import { fields, text } from '../fields.js';
import { absolutePath, locateCalls, type LocatedCall, type RunFolders } from './path-accesses.js';
import { globFilters, pathsOfCommand, type Search } from './searches.js';
import { expandBraces, type SimpleCommand } from './shell-script.js';
import { commandsIn, operandsOf, SHELL } from './shell.js';
import { pathsOf, scriptOf, toolName, workdirOf, WRITE_TOOL } from './tools.js';

export interface TouchedPath {
  /** Absolute. It may hold `..` and globs. */
  path: string;
  /** Set if what is below the path was read too. */
  search?: Search;
  tool: string;
  /** Whether the call, which may have had several commands, ended in an error. */
  hasFailed?: boolean;
}

type Written = Pick<TouchedPath, 'path' | 'search'>;

export const MAX_PATH_LENGTH = 4096;
const INTERPRETER = /^(python[\d.]*|node|tsx|deno|bun|ruby|perl|php|g?awk|source|\.)$/;
/** These programs do not open their arguments, but the shell lists the files that a glob matches. */
const PRINTS_ARGUMENTS = /^(echo|printf|for|export|local|declare|basename|dirname|apply_patch)$/;
const NAMES_ONLY = /^(ls|du|stat|file|wc)$/;
const NAMES_OF_MATCHES: Search = { isListing: true, maxDepth: 0 };
const GLOB = /[*?[]/;
const STRING = /'([^'\n]*)'|"([^"\n]*)"|`([^`\n]*)`/g;
const WALKED_FOLDER =
  /(?:walk|copytree|cpSync)\(\s*['"`]([^'"`\n]+)|['"]([^'"\n]{1,999})['"]\)\.rglob/g;
const PATH_KEY = /path|file|dir|folder|ur[il]|cwd|root|source/i;
const CODE_KEY = /code|script|command|cmd/i;

/** The paths that a word may hold, as in `--flag=PATH`, `-fPATH`, `PATH::test` or `@PATH`. */
function pathsInWord(word: string): string[] {
  const value = word.replace(/^(-{0,2}[\w.-]+=|-[A-Za-z](?=[/.~])|@)/, '');
  return [...new Set([word, value, ...(value.includes('://') ? [] : value.split(':'))])];
}

/** The strings of a program's source that look like paths. */
function pathsInCode(code: string, { environment }: RunFolders): Written[] {
  const strings = [...code.matchAll(STRING)].map(([, a, b, c]) => a ?? b ?? c ?? '');
  const sweepFolder = code.includes('REPLAY_SWEEP_DIR') && environment?.get('REPLAY_SWEEP_DIR');
  // A string may be a shell command, or start with a placeholder.
  const words = strings.flatMap((each) => [each, ...each.split(/\s+|^\$?\{[^}]*\}/)]);
  return [
    // A string that starts with `/*` is a comment, or the end of a pattern for another folder.
    ...words
      .filter((word) => word.includes('/') && !word.startsWith('/*'))
      .map((path) => ({ path })),
    ...(sweepFolder ? words.map((word) => ({ path: `${sweepFolder}/${word}` })) : []),
    ...[...code.matchAll(WALKED_FOLDER)].map(([, a, b]) => ({ path: a ?? b ?? '', search: {} })),
  ];
}

/** `isPassedOn` says that the command's output goes to a command that may open the files in it. */
function pathsOfShellCommand(
  command: SimpleCommand,
  isPassedOn: boolean,
  folders: RunFolders,
): Written[] {
  const [program = '', ...args] = command.words;
  const { named, searched, search } = pathsOfCommand(command);
  const code = INTERPRETER.test(program) ? [...args, command.input] : [];
  const opensNothing = PRINTS_ARGUMENTS.test(program) && !isPassedOn;
  const opensNoMatch = opensNothing || (NAMES_ONLY.test(program) && !isPassedOn);
  const words = command.runsScript ? [] : named.flatMap(pathsInWord);
  return [
    ...[...command.reads, ...command.writes].map((path) => ({ path })),
    ...(command.program?.includes('/') ? [{ path: command.program }] : []),
    ...words.flatMap((path): Written[] => {
      if (opensNoMatch && GLOB.test(path)) return [{ path, search: NAMES_OF_MATCHES }];
      return opensNothing ? [] : [{ path }];
    }),
    ...searched.map((path) => ({
      path,
      search: { ...search, ...(isPassedOn && { isListing: false }) },
    })),
    ...code.flatMap((each) => pathsInCode(each, folders)),
  ];
}

/** The strings in a tool's input, each with the key that holds it. */
function stringsIn(value: unknown, key = ''): [key: string, value: string][] {
  if (typeof value === 'string') return [[key, value]];
  if (Array.isArray(value)) return value.flatMap((each) => stringsIn(each, key));
  return Object.entries(fields(value)).flatMap(([name, each]) => stringsIn(each, name));
}

function pathsOfTool(call: ToolCall, folders: RunFolders): Written[] {
  const name = toolName(call);
  if (WRITE_TOOL.test(name)) return pathsOf(call).map((path) => ({ path }));
  const { path, dir_path, pattern, glob, include, include_pattern } = fields(call.input);
  if (name === 'read_many_files') return pathsOf(call).map((each) => ({ path: each, search: {} }));
  const [folder, patternText] = [text(path ?? dir_path) ?? '.', text(pattern) ?? ''];
  if (/^glob$/i.test(name)) {
    const joined = /^[/~]/.test(patternText) ? patternText : `${folder}/${patternText}`;
    return [
      { path: folder },
      patternText.includes('/')
        ? { path: joined, search: NAMES_OF_MATCHES }
        : { path: folder, search: { isListing: true, include: [patternText] } },
    ];
  }
  const search = /grep|search/i.test(name)
    ? globFilters(
        text(glob ?? include ?? include_pattern)
          ?.split(/\s+/)
          .filter(Boolean) ?? [],
      )
    : /^list(_directory)?$|tree|find/i.test(name)
      ? { isListing: true }
      : undefined;
  return stringsIn(call.input).flatMap(([key, value]) => {
    if (PATH_KEY.test(key)) return [{ path: value }, ...(search ? [{ path: value, search }] : [])];
    if (!CODE_KEY.test(key)) return [];
    return [...pathsInCode(value, folders), ...pathsInScript(value, folders)];
  });
}

function pathsInScript(script: string, folders: RunFolders): Written[] {
  return commandsIn(script, new Map(folders.environment)).flatMap((command) =>
    pathsOfShellCommand(command, false, folders),
  );
}

/** The files whose whole text a call shows, by base name. */
function filesWrittenBy({ call, commands }: LocatedCall): [string, string][] {
  const content = text(fields(call.input).content);
  return [
    ...(content ? pathsOf(call).map((path) => [path, content]) : []),
    ...commands.flatMap(({ command: { words, writes, input } }) =>
      words[0] === 'cat' && input ? writes.map((path) => [path, input]) : [],
    ),
  ].map(([path = '', source = '']) => [path.slice(path.lastIndexOf('/') + 1), source]);
}

/** A call that was denied, or a file tool's call that failed, has shown the agent nothing. */
export function touchedPathsOf(calls: readonly ToolCall[], folders: RunFolders): TouchedPath[] {
  const { workspace, home } = folders;
  const made = calls.filter((call) => !call.denied && (!call.failed || scriptOf(call) !== null));
  const sources = new Map<string, string>();

  /** If the command runs a script that the agent wrote, the paths in that script. */
  function pathsOfOwnScript(command: SimpleCommand): Written[] {
    const [program = ''] = command.words;
    const isInterpreted = INTERPRETER.test(program) || SHELL.test(program);
    const name = isInterpreted ? (operandsOf(command)[0]?.split('/').at(-1) ?? '') : program;
    const source = sources.get(name);
    if (source === undefined) return [];
    const isShell = /^(\w*sh|source|\.)$/.test(program) || /^#!.*sh\b/.test(source);
    return isShell ? pathsInScript(source, folders) : pathsInCode(source, folders);
  }

  return locateCalls(made, folders).flatMap((located) => {
    const { call, commands } = located;
    for (const [name, source] of filesWrittenBy(located)) sources.set(name, source);
    const resolve = (paths: Written[], cwd: string | null) =>
      paths
        .filter(({ path }) => path !== '' && path.length <= MAX_PATH_LENGTH)
        .flatMap(({ path: word, search }) =>
          expandBraces(word.replace(/^file:\/\//, '')).flatMap((written) => {
            const path = absolutePath(written, cwd, home);
            if (path === null) return [];
            // Of a path with an unknown variable, only the folder before it is certain.
            const known = path.replace(/\/[^/]*\$.*$/s, '/');
            return {
              path: known,
              search: known === path ? search : undefined,
              tool: toolName(call),
              ...(call.failed && { hasFailed: true }),
            };
          }),
        );
    if (scriptOf(call) === null) return resolve(pathsOfTool(call, folders), workspace);
    const workdir = workdirOf(call);
    return [
      ...resolve(workdir ? [{ path: workdir }] : [], workspace),
      ...commands.flatMap(({ command, cwd }, at) => {
        const [before, after] = [commands[at - 1]?.command, commands[at + 1]?.command];
        const isPassedOn =
          (before?.words[0] === '(' && after?.words[0] === ')') ||
          after?.takesArgumentsFromPipe === true;
        const paths = pathsOfShellCommand(command, isPassedOn, folders);
        return resolve([...paths, ...pathsOfOwnScript(command)], cwd);
      }),
    ];
  });
}
