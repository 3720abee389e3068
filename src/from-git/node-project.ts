/** npm and pnpm projects, with or without workspaces. */
import { posix } from 'node:path';
import { pick } from 'es-toolkit';
import { isObject } from '../../ledgers/events/events.js';
import { shellQuote } from '../../ledgers/shell-quote.js';
import { childEnvironment, isInstalled } from '../system/processes/capture.js';
import { nodeTestCommands, tableOf, type Manifest } from './node-test-command.js';
import { inFolder, isBelow, readFiles, type ProjectKind } from './project.js';
import type { Snapshot } from './repository.js';

const NPM_LOCKS = ['package-lock.json', 'npm-shrinkwrap.json'];
const LOCKS = [...NPM_LOCKS, 'pnpm-lock.yaml', 'yarn.lock'];
const SETTINGS = ['.npmrc', 'pnpm-workspace.yaml', '.pnpmfile.cjs'];
const DEPENDENCY_KEYS = [
  'dependencies',
  'devDependencies',
  'optionalDependencies',
  'peerDependencies',
];
const INSTALL_KEYS = [
  ...DEPENDENCY_KEYS,
  ...['name', 'peerDependenciesMeta', 'dependenciesMeta', 'overrides', 'resolutions'],
  ...['workspaces', 'packageManager', 'pnpm'],
];
const PACKAGE_NAME = /^(@[\w.-]+\/)?\w[\w.-]*$/;
/** The newest pnpm that writes each version of the lock file. */
const PNPM_FOR_LOCK: Partial<Record<string, string>> = { 5: '7', 6: '8', 9: '10' };

async function readManifest(commit: Snapshot, folder: string): Promise<Manifest> {
  try {
    const value: unknown = JSON.parse(await commit.text(folder, 'package.json'));
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

const hasWorkspaces = async (commit: Snapshot, folder: string) =>
  commit.has(folder, 'pnpm-workspace.yaml') || 'workspaces' in (await readManifest(commit, folder));

/**
 * Each manifest keeps only what decides an install. So a new version number or script makes no new
 * setup, and no script of the project's own runs without the project's files.
 */
async function dependencyFiles(commit: Snapshot, root: string): Promise<Map<string, Buffer>> {
  const below = (folder: string) => commit.paths.filter((path) => isBelow(path, folder));
  const members = (await hasWorkspaces(commit, root))
    ? below(root).filter((path) => /(?<!(node_modules|fixtures)\/.*)\/package\.json$/.test(path))
    : [];
  const folders = new Set([root, ...members.map((path) => posix.dirname(path))]);
  const files = await readFiles(commit, [
    ...[...LOCKS, ...SETTINGS].map((name) => posix.join(root, name)),
    ...below(posix.join(root, 'patches')),
  ]);
  for (const folder of folders) {
    const manifest = await readManifest(commit, folder);
    const kept = pick(
      manifest,
      folder === root ? INSTALL_KEYS : [...INSTALL_KEYS, 'version', 'bin'],
    );
    files.set(
      posix.join(folder, 'package.json'),
      Buffer.from(`${JSON.stringify(kept, null, 2)}\n`),
    );
    for (const range of Object.values(tableOf(manifest, ...DEPENDENCY_KEYS))) {
      const local = /^(?:file:|link:|(?=\.\.?\/))(.+)/.exec(range)?.[1];
      const path = local && posix.join(folder, local).replace(/\/$/, '');
      if (!path || isBelow(root, path)) continue;
      // npm links to a folder, where pnpm copies it. An archive is read whole by both.
      if (commit.has(path, 'package.json') && !commit.has(root, 'pnpm-lock.yaml')) {
        folders.add(path);
      } else {
        for (const [each, bytes] of await readFiles(commit, below(path))) files.set(each, bytes);
      }
    }
  }
  return files;
}

/**
 * Without a lock file, a dependency that itself depends on the project brings in the project's newest
 * release, which holds the fix. This command puts a link to the workspace in its place.
 */
function replaceRelease(name: string): string {
  const path = shellQuote([`node_modules/${name}`]);
  const top = name.includes('/') ? '../..' : '..';
  return `if [ -d ${path} -a ! -L ${path} ]; then rm -r ${path} && ln -s ${top} ${path}; fi`;
}

async function installCommand(commit: Snapshot, root: string): Promise<string> {
  if (commit.has(root, 'pnpm-lock.yaml') || commit.has(root, 'pnpm-workspace.yaml')) {
    const lock = await commit.text(root, 'pnpm-lock.yaml');
    const { packageManager } = await readManifest(commit, root);
    const version =
      /^pnpm@([\d.]+)/.exec(String(packageManager))?.[1] ??
      PNPM_FOR_LOCK[/^lockfileVersion: '?(\d+)/m.exec(lock)?.[1] ?? '9'];
    const pnpm = isInstalled('pnpm', childEnvironment())
      ? 'pnpm'
      : `npx --yes pnpm@${version ?? 'latest'}`;
    // In a sandbox, pnpm would put its store into the workspace, which would double what is stored.
    return `${pnpm} install ${lock ? '--frozen-lockfile' : '--no-lockfile'} --store-dir "$HOME/.local/share/pnpm/store"`;
  }
  if (NPM_LOCKS.some((name) => commit.has(root, name))) return 'npm ci --no-audit --no-fund';
  const install = 'npm install --no-package-lock --no-audit --no-fund';
  const { name } = await readManifest(commit, root);
  const isPackage = typeof name === 'string' && PACKAGE_NAME.test(name);
  return isPackage ? `${install} && ${replaceRelease(name)}` : install;
}

export const nodeProject: ProjectKind = {
  testFile: /\.[cm]?[jt]sx?$|\.snap$/,
  async find(commit, folders) {
    const packages = [];
    for (const folder of folders.filter((each) => commit.has(each, 'package.json'))) {
      const manifest = await readManifest(commit, folder);
      const isRoot =
        LOCKS.some((name) => commit.has(folder, name)) || (await hasWorkspaces(commit, folder));
      packages.push({ folder, manifest, isRoot, tests: nodeTestCommands(manifest) });
    }
    const tested = packages.find(({ tests }) => tests.length > 0) ?? packages.at(-1);
    const { folder = '.', manifest = {}, tests = [] } = tested ?? {};
    const root =
      packages.find((each) => each.isRoot && isBelow(folder, each.folder))?.folder ?? folder;
    const usesNodeTest = async () => {
      const files = commit.paths.filter((path) => /test.*\.[cm]?js$/.test(path)).slice(0, 5);
      return [...(await readFiles(commit, files)).values()].some((each) =>
        each.includes('node:test'),
      );
    };
    if (tests.length === 0 && (await usesNodeTest())) tests.push('node --test --test-reporter=tap');
    if (!tested && tests.length === 0) return null;

    const needsInstall = async (at: Snapshot) =>
      (await hasWorkspaces(at, root)) ||
      Object.keys(tableOf(await readManifest(at, root), ...DEPENDENCY_KEYS)).length > 0;
    const scripts = tableOf(manifest, 'scripts');
    const hasOwnScript = ['preinstall', 'install', 'postinstall', 'prepare'].some(
      (name) => name in scripts,
    );
    // This one also accepts a lock file that is out of date.
    const install = (await installCommand(commit, root))
      .replace(/^npm (ci|install --no-package-lock)/, 'npm install --no-save --legacy-peer-deps')
      .replace('--frozen-lockfile', '--no-frozen-lockfile');
    return {
      tests: tests.map((test) => inFolder(folder, test)),
      dependencyFiles: (at) => dependencyFiles(at, root),
      async sharedSetup(at) {
        if (!(await needsInstall(at))) return null;
        const run = inFolder(root, await installCommand(at, root));
        return { run, files: await dependencyFiles(at, root) };
      },
      otherSetups:
        hasOwnScript || (await needsInstall(commit))
          ? [null, { run: inFolder(root, install) }]
          : [],
    };
  },
};
