/**
 * pytest projects. The shared setup installs only the dependencies, and Python finds the project's
 * own code by its path in the workspace, so no commit can import the code of another.
 */
import { execFile } from 'node:child_process';
import { posix } from 'node:path';
import { once } from 'es-toolkit';
import { parse } from 'smol-toml';
import { isObject } from '../../ledgers/events/events.js';
import { shellQuote } from '../../ledgers/shell-quote.js';
import { unique } from '../../projections/base/collections.js';
import { inFolder, isBelow, readFiles, type ProjectKind } from './project.js';
import type { Snapshot } from './repository.js';

const MANIFESTS = ['pyproject.toml', 'setup.py', 'setup.cfg', 'pytest.ini', 'tox.ini'];
const LOCK_FILE =
  /(^|\/)((uv|poetry|pdm|Pipfile)\.lock|[\w-]*(requirements|constraints)[\w/-]*\.txt)$/;
const TEST_REQUIREMENTS =
  /^(requirements([-_/](tests?|testing))?|tests?[-_/]requirements|requirements\/(base|common))\.txt$/;
const DEV_REQUIREMENTS = /^(requirements[-_/]dev|dev[-_]requirements)\.txt$/;
/** With the system's packages in view, pip needs no network for what the machine has already. */
const MAKE_VENV = "python3 -m venv --system-site-packages .venv && echo '*' > .venv/.gitignore";
const PIP_INSTALL =
  '.venv/bin/python -m pip install --quiet --disable-pip-version-check --retries 1';
const USE_VENV = 'export PATH="$PWD/.venv/bin:$PATH" && ';

/** pytest itself, and tools that no test imports. A project that lists only these needs no setup. */
const TOOLS =
  /^(pytest|black|build|coverage|flake8.*|furo|hatch|isort|mypy|nox|pre-commit|pylint|pyright|ruff|sphinx.*|tox|twine|wheel)$/;

const hasPytest = once(
  () =>
    new Promise<boolean>((resolve) => {
      execFile('python3', ['-c', 'import pytest'], { cwd: '/' }, (error) => resolve(!error));
    }),
);

const valueAt = (value: unknown, ...keys: string[]): unknown =>
  keys.reduce((table, key) => (isObject(table) ? table[key] : undefined), value);
const strings = (value: unknown) =>
  Array.isArray(value) ? value.filter((each) => typeof each === 'string') : [];
const nameOf = (requirement: string) =>
  (/^[\w.-]*/.exec(requirement)?.[0] ?? '').toLowerCase().replace(/[_.]/g, '-');

async function readToml(commit: Snapshot, path: string): Promise<unknown> {
  try {
    return parse(await commit.text(path));
  } catch {
    return {};
  }
}

/** The groups that are named for tests, or else the one for development. */
function forTests(group: (name: string) => string[]): string[] {
  const named = ['test', 'tests', 'testing'].flatMap(group);
  return named.length > 0 ? named : group('dev');
}

function pyprojectRequirements(toml: unknown): string[] {
  const poetry = (...keys: string[]) => Object.keys(valueAt(toml, 'tool', 'poetry', ...keys) ?? {});
  const own = nameOf(strings([valueAt(toml, 'project', 'name')])[0] ?? '');
  return [
    ...strings(valueAt(toml, 'project', 'dependencies')),
    ...poetry('dependencies').filter((name) => name !== 'python'),
    ...forTests((name) => [
      ...strings(valueAt(toml, 'project', 'optional-dependencies', name)),
      ...strings(valueAt(toml, 'dependency-groups', name)),
      ...poetry('group', name, 'dependencies'),
      ...poetry(`${name}-dependencies`),
    ]),
    // An extra may name the project itself, which must not come from a registry.
  ].filter((requirement) => nameOf(requirement) !== own);
}

/** The requirements under the first such key of an INI file, less those with a condition or an option. */
function iniList(text: string, key: string): string[] {
  const value = new RegExp(`^${key} *=(.*(\\n[ \\t]+.*)*)`, 'm').exec(text)?.[1] ?? '';
  const lines = value.split('\n').map((line) => line.replace(/#.*/, '').trim());
  return lines.filter((line) => /^\w[^:{]*$/.test(line));
}

/** Reads the lists that setup.py and setup.cfg spell out. One that is computed is missed. */
function setuptoolsRequirements(script: string, settings: string): string[] {
  const listed = (key: string) => {
    const quoted = `(?:"[^"]*"|'[^']*')`;
    const list = new RegExp(`\\b${key}["']?\\s*[=:]\\s*\\[((?:${quoted}|[^\\]"'])*)]`, 'i');
    const inScript = list.exec(script.replace(/#.*/g, ''))?.[1]?.match(new RegExp(quoted, 'g'));
    return [...(inScript ?? []).map((each) => each.slice(1, -1)), ...iniList(settings, key)];
  };
  return [...listed('install_requires'), ...listed('tests_require'), ...forTests(listed)];
}

/** The lines of requirements files and of those that they include, less options and local paths. */
async function listedRequirements(commit: Snapshot, paths: readonly string[]): Promise<string[]> {
  const [files, requirements] = [new Set(paths), [] as string[]];
  for (const path of files) {
    for (const line of (await commit.text(path)).replaceAll('\\\n', ' ').split('\n')) {
      const included = /^(?:-r|--requirement)[ =]*(\S+)/.exec(line)?.[1];
      if (included) files.add(posix.join(posix.dirname(path), included));
      else if (/^\w/.test(line)) requirements.push(line.replace(/\s+(#|--hash).*/, '').trim());
    }
  }
  return requirements;
}

async function requirementsOf(commit: Snapshot, folder: string): Promise<string[]> {
  const matching = (name: RegExp) =>
    commit.paths.filter((path) => isBelow(path, folder) && name.test(posix.relative(folder, path)));
  const forTesting = matching(TEST_REQUIREMENTS);
  const hasOwnFile = forTesting.some((path) => /test/.test(posix.relative(folder, path)));
  return unique([
    ...pyprojectRequirements(await readToml(commit, posix.join(folder, 'pyproject.toml'))),
    ...setuptoolsRequirements(
      await commit.text(folder, 'setup.py'),
      await commit.text(folder, 'setup.cfg'),
    ),
    ...(await listedRequirements(commit, [
      ...forTesting,
      ...(hasOwnFile ? [] : matching(DEV_REQUIREMENTS)),
    ])),
    ...iniList(
      /^\[testenv]\n(.*\n(?!\[))*.*/m.exec(await commit.text(folder, 'tox.ini'))?.[0] ?? '',
      'deps',
    ),
    'pytest',
  ]).sort();
}

/** The versions in a lock file, as pip's constraints. A package with several is left to pip. */
async function lockedVersions(commit: Snapshot, folder: string): Promise<string[]> {
  const lock = ['uv.lock', 'poetry.lock', 'pdm.lock'].find((name) => commit.has(folder, name));
  const packages = lock && valueAt(await readToml(commit, posix.join(folder, lock)), 'package');
  const pins = (Array.isArray(packages) ? packages : [])
    .filter((each) => !valueAt(each, 'source', 'editable'))
    .map((each) => strings([valueAt(each, 'name'), valueAt(each, 'version')]));
  return pins
    .filter(([name, version]) => version && pins.filter(([other]) => other === name).length === 1)
    .map((pin) => pin.join('=='));
}

/** The folder from which the project's packages are imported. */
function importRoot({ paths }: Snapshot, folder: string): string {
  const holdsCode = (root: string) =>
    paths.some((path) => path.endsWith('.py') && isBelow(path, root)) &&
    !paths.includes(`${root}/__init__.py`);
  return ['src', 'lib'].find((name) => holdsCode(posix.join(folder, name))) ?? '.';
}

export const pythonProject: ProjectKind = {
  testFile: /\.py$/,
  async find(commit, folders) {
    if (!commit.paths.some((path) => path.endsWith('.py'))) return null;
    const folder = folders.find((each) => MANIFESTS.some((name) => commit.has(each, name))) ?? '.';
    const root = importRoot(commit, folder);
    // Otherwise one file that cannot be imported, or -x among the project's options, ends the run.
    const pytest = 'python3 -m pytest -q --continue-on-collection-errors --maxfail=0';
    const isPackage = commit.has(folder, 'pyproject.toml') || commit.has(folder, 'setup.py');
    const everything = (await requirementsOf(commit, folder)).concat('-e', `./${folder}`);
    const editable = {
      run: `${MAKE_VENV} && ${PIP_INSTALL} ${shellQuote(everything)}`,
      activate: USE_VENV,
    };
    return {
      tests: [inFolder(folder, `PYTHONPATH="$PWD${root === '.' ? '' : `/${root}`}" ${pytest}`)],
      async dependencyFiles(at) {
        const locks = at.paths.filter((path) => isBelow(path, folder) && LOCK_FILE.test(path));
        const manifests = MANIFESTS.slice(0, 3).map((name) => posix.join(folder, name));
        return readFiles(at, locks.length > 0 ? locks : manifests);
      },
      async sharedSetup(at) {
        const requirements = await requirementsOf(at, folder);
        if (requirements.every((each) => TOOLS.test(nameOf(each))) && (await hasPytest())) {
          return null;
        }
        const lines = (all: string[]) => Buffer.from(all.map((line) => `${line}\n`).join(''));
        // A path in a .pth file is relative to site-packages, so it leads into whichever workspace holds it.
        const code = shellQuote([posix.join('../../../..', folder, root)]);
        return {
          run: `${MAKE_VENV} && ${PIP_INSTALL} -r requirements.txt -c constraints.txt && echo ${code} > "$(echo .venv/lib/*/site-packages)/workspace.pth"`,
          files: new Map([
            ['requirements.txt', lines(requirements)],
            ['constraints.txt', lines(await lockedVersions(at, folder))],
          ]),
          activate: USE_VENV,
        };
      },
      otherSetups: [null, ...(isPackage ? [editable] : [])],
    };
  },
};
