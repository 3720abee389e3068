/** Finds the system's folders and the user's installed programs, which every sandbox shows. */
import { existsSync, readdirSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { isWithin } from '../../projections/agents/conduct/path-accesses.js';
import type { Environment } from '../system/processes/child.js';
import { realPaths, resolveLinks } from './mounts.js';

const words = (text: string) => text.trim().split(/\s+/);

export const SYSTEM = words(`
  /usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /nix /gnu /snap /run/current-system
  /var/lib/dpkg /var/lib/rpm /var/lib/alternatives /var/lib/ca-certificates /var/cache/fontconfig
  /etc/resolv.conf /etc/hosts /etc/localtime /home/linuxbrew/.linuxbrew
`);

/** Version managers start their programs through shims, so the PATH alone does not lead to them. */
const IN_HOME = words(`
  .nvm .volta/bin .volta/tools .fnm .local/share/fnm .nodenv .asdf .local/share/mise .tool-versions
  .config/mise .pyenv .local/share/uv/python .local/lib .rustup .rbenv .rvm .sdkman/candidates
  .goenv .ghcup .cache/node/corepack .cache/ms-playwright
`);

/** Variables that name a toolchain, or the certificates of a company's proxy. */
const PATH_VARIABLES = words(`
  NVM_DIR PYENV_ROOT RUSTUP_HOME ASDF_DATA_DIR MISE_DATA_DIR JAVA_HOME GOROOT DOTNET_ROOT
  VIRTUAL_ENV CONDA_PREFIX NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE
  CURL_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO
`);

/** These say where packages come from, and may hold a token, so only a setup sees them. */
export const REGISTRY_SETTINGS = words(`
  .npmrc .yarnrc .yarnrc.yml .config/pip .pip .config/uv .condarc .cargo/config.toml .cargo/config
  .m2/settings.xml .config/go/env
`);

/**
 * Whether the folder holds one installation, with `bin` in it. A project has `.git`, and a folder
 * such as ~/.local holds the data of many programs.
 */
function isInstallation(folder: string, personal: readonly string[]): boolean {
  const has = (name: string) => existsSync(join(folder, name));
  return (
    ['lib', 'libexec', 'pkg'].some(has) &&
    !has('.git') &&
    basename(folder) !== '.local' &&
    !personal.some((each) => isWithin(each, folder))
  );
}

/** A program's file, and the packages or the installation that it is a part of. */
export function programPaths(program: string, personal: readonly string[]): string[] {
  const real = resolveLinks(program)?.real ?? program;
  const packages = /^.*?\/node_modules(?=\/)/.exec(real)?.[0];
  const prefix = dirname(dirname(real));
  const isInstalled = basename(dirname(real)) === 'bin' && isInstallation(prefix, personal);
  return [program, ...(packages ? [packages] : isInstalled ? [prefix] : [])];
}

function linksIn(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isSymbolicLink())
      .map(({ name }) => join(folder, name));
  } catch {
    return [];
  }
}

/**
 * The folders on the PATH, and all that their programs need. `personal` are real paths of folders
 * that are never shown whole.
 */
export function toolchainPaths(env: Environment, home: string, personal: string[]): string[] {
  const system = realPaths(SYSTEM);
  const isSystem = (path: string) =>
    system.some((folder) => isWithin(resolveLinks(path)?.real ?? path, folder));
  const isPersonal = (path: string) =>
    personal.some((each) => isWithin(each, resolveLinks(path)?.real ?? path));
  const searched = (env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  const paths = searched.flatMap((folder) => [
    folder,
    ...programPaths(join(resolveLinks(folder)?.real ?? folder, 'any'), personal),
    // Only the system's own packages put links in these, and there are thousands.
    ...(/^(\/usr)?\/s?bin\/?$/.test(folder) ? [] : linksIn(folder))
      .filter((link) => !isSystem(link))
      .flatMap((link) => programPaths(link, personal)),
  ]);
  return [
    ...paths,
    ...programPaths(process.execPath, personal),
    ...IN_HOME.map((path) => join(home, path)),
    ...PATH_VARIABLES.flatMap((name) => env[name] ?? []).filter((path) => isAbsolute(path)),
  ].filter((path) => !isPersonal(path));
}

/** What Node needs to load a script: the packages above it, and the `package.json` with its type. */
export function nodePackagesFor(script: string): string[] {
  const folders: string[] = [];
  for (let folder = dirname(script); folder !== '/'; folder = dirname(folder)) folders.push(folder);
  const manifest = folders.map((folder) => join(folder, 'package.json')).find(existsSync);
  return [...(manifest ? [manifest] : []), ...folders.map((each) => join(each, 'node_modules'))];
}
