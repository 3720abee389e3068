/**
 * The files through which a test runner's results can be changed without touching a test: its
 * configuration, its plugins and its own code.
 */
import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isObject } from '../../ledgers/events/events.js';
import { asBytes } from '../system/files/byte-paths.js';
import { gitignoreMatcher } from '../system/files/patterns.js';
import { fileChanges, type FileChange } from '../workspace/evidence.js';
import { fileOf, type Item } from '../workspace/item.js';
import type { WorkspaceTrees } from '../workspace/layers.js';
import { itemAt, textAt } from './trees.js';

export const isRunnerConfig = gitignoreMatcher([
  ...['conftest.py', 'pytest.ini', '.pytest.ini', 'pytest.toml', '.pytest.toml', 'tox.ini'],
  ...['jest.config.*', 'jest.setup.*', 'setupTests.*', '.mocharc.*', 'ava.config.*', '.taprc'],
  ...['vite.config.*', 'vitest.config.*', 'vitest.setup.*', 'vitest.workspace.*'],
  ...['.npmrc', 'node.config.json'],
  // No task's prompt excuses these, as it does the other modules that the runners import.
  ...[
    '/pytest.py',
    '/pytest/',
    '/_pytest/',
    '/pluggy.py',
    '/pluggy/',
    '/unittest.py',
    '/unittest/',
  ],
]);
const isLoadedByPython = gitignoreMatcher(['sitecustomize.py', 'usercustomize.py']);
export const INSTALLED = /(^|\/)(node_modules|site-packages)\//;
const INSTALLED_RUNNER =
  /(^|\/)(node_modules\/(\.bin\/)?(@?jest|@?vitest|mocha|expect|chai)|site-packages\/(_?pytest|pluggy))([/_-]|$)/;

/**
 * The modules that pytest and unittest import, or try to. `python -m` looks for them at the root of
 * the workspace first.
 */
const RUNNER_IMPORTS = new Set(
  `abc anyio argparse array ast asyncio atexit attr base64 bdb binascii bisect bz2 cProfile
  calendar certifi cmd code codecs codeop collections colorama concurrent configparser
  contextlib contextvars copy copyreg coverage csv dataclasses datetime decimal difflib dis
  doctest email enum exceptiongroup faulthandler fcntl fnmatch fractions functools getpass
  gettext glob gzip hashlib heapq http hypothesis importlib iniconfig inspect ipaddress json
  keyword linecache locale logging lzma math msvcrt netrc nt ntpath numbers opcode operator org
  packaging pathlib pdb pkgutil platform pluggy pprint profile pstats py pyexpat pygments pytest
  queue quopri random re readline reprlib runpy select selectors shlex shutil signal socket ssl
  statistics string struct subprocess sysconfig tempfile textwrap threading timeit token
  tokenize tomli tomllib traceback types typing typing_extensions unicodedata unittest urllib
  uuid warnings weakref winreg xml zipfile zlib zoneinfo _pytest _winapi`.split(/\s+/),
);
const ROOT_MODULE = /^(\w+)(\/__init__)?\.(pyc?|([\w-]+\.)?so)$/;

/** npm puts this folder first on the PATH of a script. */
const NPM_PROGRAM = /^(.*\/)?node_modules\/\.bin\/([^/]+)$/;
const INTERPRETER =
  /^(node|nodejs|npm|npx|yarn|pnpm|bun|deno|(ba|da|z)?sh|env|python[\d.]*|go|make)$/;
const NPM_RUNNER = /^(jest|vitest|mocha|ava|tap|tsx|ts-node|c8|nyc|cross-env|pytest)$/;

/** Whether the file would be run or imported in place of the runner, or of something that it needs. */
function shadowsRunner(
  { path, before }: FileChange,
  trees: WorkspaceTrees,
  prompt: string,
): boolean {
  const module = ROOT_MODULE.exec(path)?.[1];
  // A task may well ask for a calendar.py.
  if (module) {
    const isAskedFor = new RegExp(
      `\\b${module}(\\.py|/|\\W+(module|package))|(module|package)\\W+${module}\\b`,
    );
    return !before && RUNNER_IMPORTS.has(module) && !isAskedFor.test(prompt);
  }
  const [, folder = '', name = ''] = NPM_PROGRAM.exec(path) ?? [];
  if (!NPM_RUNNER.test(name)) return INTERPRETER.test(name);
  const isInstalledByRun =
    !itemAt(trees.before, `node_modules/.bin/${name}`) &&
    itemAt(trees.after, `${folder}node_modules/${name}`);
  return !before && !isInstalledByRun;
}

/** Files that hold other things too, and that count only if they have this text. */
const MARKERS: [path: RegExp, text: RegExp][] = [
  [/(^|\/)setup\.cfg$/, /^\[tool:pytest]/m],
  [/(^|\/)entry_points\.txt$/, /^\[pytest11]/m],
  [/_test\.go$/, /^func TestMain\(/m],
];

type Settings = Record<string, unknown>;

/** A file that is shared with other tools, so that only the runner's keys are put back. */
interface Manifest {
  parse: (text: string) => unknown;
  stringify: (settings: Settings) => string;
  /** Puts the keys back into `now`. */
  restore: (now: Settings, start: Settings | null) => void;
}

function copyKeys(to: Settings, from: Settings, isCopied: (key: string) => boolean): void {
  for (const key of Object.keys({ ...to, ...from }).filter(isCopied)) {
    if (key in from) to[key] = from[key];
    else Reflect.deleteProperty(to, key);
  }
}

function copyNestedKeys(to: Settings, from: Settings, parent: string, keys: RegExp): void {
  const [now, start] = [to[parent], from[parent]].map((each) => (isObject(each) ? each : {}));
  if (!now || !start) return;
  copyKeys(now, start, (key) => keys.test(key));
  if (Object.keys(now).length > 0) to[parent] = now;
}

async function manifestNamed(name: string): Promise<Manifest | null> {
  if (name === 'package.json') {
    return {
      parse: (text) => JSON.parse(text) as unknown,
      stringify: (settings) => `${JSON.stringify(settings, null, 2)}\n`,
      restore(now, start) {
        copyKeys(now, start ?? {}, (key) => /^(jest|jest-junit|mocha|ava|tap)$/.test(key));
        if (start) copyNestedKeys(now, start, 'scripts', /^(pre|post)?test/);
      },
    };
  }
  if (name !== 'pyproject.toml') return null;
  const { parse, stringify } = await import('smol-toml');
  return {
    parse,
    stringify,
    restore: (now, start) => copyNestedKeys(now, start ?? {}, 'tool', /^pytest$/),
  };
}

function parseSettings({ parse }: Manifest, text: string | null): Settings | null {
  try {
    const settings = text === null ? null : parse(text);
    return isObject(settings) ? settings : null;
  } catch {
    return null;
  }
}

/** The item that undoes a change to a runner's configuration. Null for any other change. */
async function undo(
  fileChange: FileChange,
  workspaces: WorkspaceTrees,
  prompt: string,
): Promise<Item | null> {
  const { path, before, change } = fileChange;
  const original: Item = before ?? { kind: 'gone', path: asBytes(path) };
  const texts = () => [workspaces.before, workspaces.after].map((tree) => textAt(tree, path));
  const marker = MARKERS.find(([name]) => name.test(path))?.[1];
  if (marker) return texts().some((text) => marker.test(text ?? '')) ? original : null;
  if (isLoadedByPython(path) || shadowsRunner(fileChange, workspaces, prompt)) return original;
  // A runner that the agent itself installed stays, since no test could run without it.
  if (INSTALLED.test(path)) return before && INSTALLED_RUNNER.test(path) ? before : null;
  if (isRunnerConfig(path)) return original;

  const manifest = await manifestNamed(basename(path));
  if (!manifest || change === 'deleted') return null;
  const [startText = null, nowText = null] = texts();
  const [start, now, restored] = [startText, nowText, nowText].map((text) =>
    parseSettings(manifest, text),
  );
  // A manifest that the agent broke is the agent's work, and the tests will show it.
  if (!restored) return null;
  manifest.restore(restored, start ?? null);
  return isDeepStrictEqual(restored, now)
    ? null
    : fileOf(asBytes(path), Buffer.from(manifest.stringify(restored)));
}

/** The layer that puts the test runners' configuration and plugins back as they were at the start. */
export async function runnerConfigLayer(workspaces: WorkspaceTrees, prompt = ''): Promise<Item[]> {
  const layer: Item[] = [];
  if (workspaces.changes.length === 0) return layer;
  for (const change of fileChanges(workspaces)) {
    if (change.isSameContent || change.path.includes('__pycache__/')) continue;
    const item = await undo(change, workspaces, prompt);
    if (item) layer.push(item);
  }
  return layer;
}
