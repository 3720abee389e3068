// Installs the pinned agents if need be, and runs their tests in isolation. Arguments go to vitest.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { INSTALLS, PROGRAMS, RIPGREP_FOLDER } from './versions.js';

const ISOLATE = fileURLToPath(new URL('isolate.sh', import.meta.url));
const FOR_NPM =
  /^(PATH|NODE_EXTRA_CA_CERTS|(https?|no)_proxy|npm_config_(registry|cafile|cache|userconfig|(https_|no)?proxy))$/i;

function run(program, args, options) {
  const { status, error } = spawnSync(program, args, { stdio: 'inherit', ...options });
  if (error) throw error;
  if (status !== 0) process.exit(status ?? 1);
}

const isolated = (...command) =>
  run('sh', [ISOLATE, [...PROGRAMS, RIPGREP_FOLDER].join(':'), ...command]);

function install({ packages, folder }) {
  const complete = join(folder, 'complete');
  if (existsSync(complete)) return;
  const dependencies = Object.fromEntries(packages.map(({ name, version }) => [name, version]));
  const needed = Object.entries(process.env).filter(([name]) => FOR_NPM.test(name));
  const home = join(folder, 'home');
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(home, { recursive: true });
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ private: true, dependencies }));
  run('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund', '--no-update-notifier'], {
    cwd: folder,
    env: { ...Object.fromEntries(needed), HOME: home },
  });
  // An install script may start its agent, so these too run in isolation.
  for (const { name } of packages) {
    const installed = join(folder, 'node_modules', name);
    const { scripts } = JSON.parse(readFileSync(join(installed, 'package.json'), 'utf8'));
    if (scripts?.postinstall) isolated('env', '-C', installed, 'sh', '-c', scripts.postinstall);
  }
  writeFileSync(complete, '');
}

if (process.platform !== 'linux') {
  console.error('The agent tests need Linux, for its network namespaces.');
  process.exit(1);
}
INSTALLS.forEach(install);
isolated('node_modules/.bin/vitest', 'run', '--project', 'agents', ...process.argv.slice(2));
