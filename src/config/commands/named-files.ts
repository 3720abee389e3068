/** Finds the files of the sweep's folder that a command names, and the scripts that those load. */
import { accessSync, constants, readdirSync, readFileSync, statSync, type Stats } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { escapeRegExp } from 'es-toolkit';
import { parse as parseJson } from 'jsonc-parser';
import { isObject } from '../../../ledgers/events/events.js';
import { isWithin } from '../../../projections/agents/conduct/path-accesses.js';
import { commandOf } from '../../../projections/agents/conduct/shell-script.js';
import type { NamedFile } from '../digest-history.js';
import type { LocalFiles } from '../local-files.js';
import {
  foldersUpTo,
  hasSubpathImports,
  javascriptImports,
  pythonImports,
  pythonPathAdditions,
  SCRIPT_NAME,
  scriptsInStrings,
  subpathTargets,
} from './imports.js';
import {
  copyScope,
  foldersIn,
  languageOfProgram,
  UNKNOWN,
  visitCommand,
  visitScript,
  type Language,
  type PathUse,
  type ShellScope,
  type ShellVisitor,
} from './shell-paths.js';

export interface CommandLine {
  /** With its placeholders filled, as far as their values are known. */
  wrap?: readonly string[];
  run: string | readonly string[];
  variables?: Record<string, string | null>;
}

export interface NamedFiles {
  files: Map<string, NamedFile>;
  /** The files and folders that the command names, which need not exist yet. */
  places: Set<string>;
}

/** A larger file is not read for imports. Outside the sweep's folder it is an installed program. */
const MAX_SCRIPT_BYTES = 2 ** 20;
/** A folder with more files counts as one, so that the ledger need not list them. */
const MAX_LISTED_FILES = 1000;
const INSTALLED_OR_CACHED =
  /(^|\/)(node_modules|site-packages|\.?venv|\.git|__pycache__|\.\w+_cache|\.DS_Store)(\/|$)/;
const WILDCARD = /[*?\0]|\[.+\]|\{.*,.*\}/;

function statOf(path: string): Stats | undefined {
  try {
    accessSync(path, constants.R_OK);
    return statSync(path);
  } catch {
    return undefined;
  }
}

/** Empty if the file is missing or no JSON. The command that needs it will then say so. */
function manifestAt(path: string): Record<string, unknown> {
  return statOf(path)?.isFile() ? fields(parseJson(readFileSync(path, 'utf8'))) : {};
}

const fields = (value: unknown) => (isObject(value) ? value : {});

function entriesOf(folder: string): string[] {
  return statOf(folder)?.isDirectory() ? readdirSync(folder).sort() : [];
}

/** Node 20 has no glob, and a shell's differs from that of `.gitignore`. */
function matchingPaths(pattern: string): string[] {
  if (!WILDCARD.test(pattern) || statOf(pattern)) return [pattern];
  const source = escapeRegExp(basename(pattern))
    .replace(/\\\*|\0/g, '.*')
    .replaceAll('\\?', '.')
    .replace(/\\\[(\w+(?:-\w+)*)\\\]/g, (_, set: string) => (set.includes('-') ? '.' : `[${set}]`))
    .replace(/\\\{([^{}]*,[^{}]*)\\\}/g, (_, list: string) => `(${list.replaceAll(',', '|')})`);
  const name = new RegExp(`^${source}$`);
  return matchingPaths(dirname(pattern)).flatMap((folder) =>
    entriesOf(folder).flatMap((entry) => (name.test(entry) ? join(folder, entry) : [])),
  );
}

function languageOf(path: string, text: string): Language | undefined {
  if (/\.[cm]?[jt]sx?$/.test(path)) return 'javascript';
  if (path.endsWith('.py')) return 'python';
  if (/\.(ba|z)?sh$/.test(path)) return 'shell';
  return /^#!(.*)/.exec(text)?.[1]?.split(/\s+/).map(languageOfProgram).find(Boolean);
}

class Search implements NamedFiles {
  readonly files = new Map<string, NamedFile>();
  readonly places = new Set<string>();
  readonly written = new Set<string>();
  private readonly followed = new Set<string>();
  private readonly folder: string;

  constructor(private readonly local: LocalFiles) {
    this.folder = local.file.folder;
  }

  /** In a script only other scripts count: its data files are for the user to list under `inputs`. */
  visitor(isInScript: boolean): ShellVisitor {
    return {
      onCode: (text, language, scope) => {
        this.followSource(text, language, scope.cwd && resolve(scope.cwd), scope, []);
      },
      onPackageScripts: (words, scope) => {
        const path = resolve(scope.cwd ?? '/', 'package.json');
        if (!isWithin(path, this.folder)) return;
        for (const [name, script] of Object.entries(fields(manifestAt(path).scripts))) {
          const isRun = words.includes(name) || words.includes(name.replace(/^(pre|post)/, ''));
          if (!isRun || this.followed.has(`${path} ${name}`)) continue;
          this.followed.add(`${path} ${name}`);
          visitScript(String(script), copyScope(scope), this.visitor(true));
        }
      },
      onPath: (written, use, scope, language) => {
        const pattern = resolve(written);
        // The sweep's folder as a whole holds the ledgers, and much that no command uses.
        if (isWithin(this.folder, pattern.replace(/\/[*\0]+$/, ''))) return;
        if (use !== 'write' && !isInScript && !this.isIgnored(pattern)) {
          this.places.add(pattern.replace(/\/[^/]*[*?\0].*$/s, ''));
        }
        for (const path of matchingPaths(pattern)) {
          if (use === 'write') this.written.add(path);
          else if (use === 'run' || !isInScript || SCRIPT_NAME.test(path)) {
            this.addPath(path, use, scope, pattern.includes(UNKNOWN), language);
          }
        }
      },
    };
  }

  private isIgnored(path: string): boolean {
    const { candidate, isSweepOrLedgerFile } = this.local;
    return (
      INSTALLED_OR_CACHED.test(relative(this.folder, path)) ||
      foldersUpTo(path, this.folder).some(isSweepOrLedgerFile) ||
      // A candidate's files are identified by its commit.
      (candidate !== undefined && isWithin(path, candidate))
    );
  }

  private listFolder(folder: string, found: string[] = []): string[] {
    for (const entry of statOf(folder) ? readdirSync(folder, { withFileTypes: true }) : []) {
      const path = join(folder, entry.name);
      if (found.length > MAX_LISTED_FILES || this.isIgnored(path)) continue;
      if (entry.isDirectory()) this.listFolder(path, found);
      else if (statOf(path)?.isFile()) found.push(path);
    }
    return found;
  }

  private add(path: string, { isScript, isOneOfMany }: NamedFile): void {
    const known = this.files.get(path);
    this.files.set(path, {
      isScript: isScript || known?.isScript === true,
      isOneOfMany: isOneOfMany && known?.isOneOfMany !== false,
    });
  }

  private addPath(
    path: string,
    use: PathUse,
    scope: ShellScope,
    isOneOfMany: boolean,
    language?: Language,
  ): void {
    const stats = statOf(path);
    if (!stats || this.isIgnored(path)) return;
    const isInside = isWithin(path, this.folder);
    if (stats.isFile() && (isInside || stats.size <= MAX_SCRIPT_BYTES)) {
      const isRun = use === 'run' && !/\.(?![cm]?[jt]sx?$|py$|\w*sh$)\w+$/.test(basename(path));
      this.add(path, { isScript: isRun || SCRIPT_NAME.test(path), isOneOfMany });
      this.follow(path, scope, [], language ?? (use === 'run' ? 'shell' : undefined));
    } else if (stats.isDirectory() && isInside && use === 'file-or-folder') {
      const listed = this.listFolder(path).sort();
      for (const each of listed.length > MAX_LISTED_FILES ? [path] : listed) {
        this.add(each, { isScript: false, isOneOfMany });
        if (SCRIPT_NAME.test(each)) this.follow(each, scope, []);
      }
    }
  }

  /** `searchPath` is where the Python scripts that led here look for modules. */
  private follow(path: string, scope: ShellScope, searchPath: string[], assumed?: Language): void {
    if (this.followed.has(path) || (statOf(path)?.size ?? Infinity) > MAX_SCRIPT_BYTES) return;
    const text = readFileSync(path, 'utf8');
    const language = languageOf(path, text) ?? assumed;
    if (language === undefined || text.includes('\0')) return;
    this.followed.add(path);
    if (language !== 'shell') {
      this.followSource(text, language, dirname(path), scope, searchPath);
      return;
    }
    // `$0` is the sourcing script in a file that is sourced, and the file itself otherwise.
    const caller = scope.variables.get('0');
    const inner = { ...copyScope(scope), roots: [...scope.roots, path] };
    for (const self of new Set([caller ?? path, path])) {
      inner.variables.set('0', self).set('BASH_SOURCE', path);
      inner.cwd = scope.cwd;
      visitScript(text, inner, this.visitor(true));
    }
    for (const [name, value] of inner.variables) {
      if (!scope.variables.has(name) && name !== '0') scope.variables.set(name, value);
    }
  }

  private followSource(
    text: string,
    language: 'python' | 'javascript',
    folder: string | null,
    scope: ShellScope,
    inherited: string[],
  ): void {
    const ancestors = folder === null ? [] : foldersUpTo(folder, this.folder);
    const searchPath = [
      ...new Set([
        ...inherited,
        // A package's modules import each other from the folder that holds the package.
        ...ancestors.filter(
          (_, index) => index === 0 || statOf(join(ancestors[index - 1] ?? '', '__init__.py')),
        ),
        ...(scope.cwd === null ? [] : [resolve(scope.cwd)]),
        ...foldersIn('PYTHONPATH', scope),
        ...pythonPathAdditions(text, [...ancestors, this.folder]).filter((path) =>
          isWithin(path, this.folder),
        ),
      ]),
    ];
    const isTest = language === 'python' && /\bdef test|\bpytest\b/.test(text);
    const paths = [
      ...(language === 'python'
        ? pythonImports(text, folder, searchPath)
        : javascriptImports(text, folder)),
      ...(isTest ? ancestors.map((each) => join(each, 'conftest.py')) : []),
      ...scriptsInStrings(text, [folder ?? this.folder, this.folder]),
      ...(hasSubpathImports(text) ? ancestors : []).flatMap((each) => {
        const manifest = join(each, 'package.json');
        return [manifest, ...subpathTargets(manifestAt(manifest).imports, each)];
      }),
    ];
    for (const pattern of new Set(paths)) {
      for (const path of matchingPaths(pattern)) {
        if (!statOf(path)?.isFile() || this.isIgnored(path)) continue;
        this.add(path, { isScript: true, isOneOfMany: pattern.includes(UNKNOWN) });
        this.follow(path, scope, searchPath);
      }
    }
  }
}

/** Leaves out what the commands plainly write to, such as the target of `>>` or `tee`. */
export function findNamedFiles(local: LocalFiles, commands: readonly CommandLine[]): NamedFiles {
  const { folder, origin } = local.file;
  const search = new Search(local);
  for (const { wrap = [], run, variables = {} } of commands) {
    const argv = typeof run === 'string' ? ['sh', '-c', run] : run;
    const scope: ShellScope = {
      roots: [
        folder,
        ...(origin ? [origin.folder] : []),
        ...[...wrap, ...argv].flatMap((word) => local.fileNamedBy(word) ?? []),
      ],
      variables: new Map(
        Object.entries<string | null>({
          HOME: homedir(),
          ...variables,
          REPLAY_SWEEP_DIR: folder,
        }).flatMap(([name, value]) => (value === null ? [] : [[name, value] as const])),
      ),
      cwd: null,
      mounts: new Map(),
    };
    // A sandbox names a folder in order to show or hide it, and may hide the tests in this way.
    visitCommand(commandOf(local.resolveArgs(wrap)), scope, search.visitor(false), 0, 'file');
    if (typeof run === 'string') visitScript(run, scope, search.visitor(false));
    else visitCommand(commandOf(local.resolveArgs(run)), scope, search.visitor(false));
  }
  const isWritten = (path: string) =>
    foldersUpTo(path, folder).some((each) => search.written.has(each));
  for (const [path, { isScript }] of search.files) {
    if (!isScript && isWritten(path)) search.files.delete(path);
  }
  search.places.delete(folder);
  return search;
}
