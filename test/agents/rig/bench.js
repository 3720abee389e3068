// A folder, a made-up user and a scripted model for one test, and the built command to run there.
// Nothing here blocks, since the model answers from this same process.
import './require-isolation.js';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { checkedEntries } from '../../support/chain.js';
import { BIN, parseLines } from '../../support/command.js';
import { startModel } from './model-server.js';

export const MCP_SERVER = fileURLToPath(new URL('mcp-server.js', import.meta.url));
export const TASK = {
  id: 'task',
  prompt: 'Do the task.',
  graders: [{ kind: 'answer', contains: 'scripted' }],
};

const NOBODY = 65534;

/**
 * The command that becomes another user. Only the real root can, and only if that user can read the
 * repository. Otherwise a user namespace gives the same id, and takes root's capabilities.
 */
function asAnotherUser(folder) {
  const setpriv = ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'];
  if (
    spawnSync(setpriv[0], [...setpriv.slice(1), process.execPath, BIN, '--version']).status !== 0
  ) {
    return ['unshare', `--map-user=${NOBODY}`, `--map-group=${NOBODY}`];
  }
  execFileSync('chown', ['-R', `${NOBODY}:${NOBODY}`, folder]);
  return setpriv;
}

/** Tests run side by side, so each must give its own context. `agent` is null for a command. */
export async function bench({ onTestFinished }, agent, { isRoot = true } = {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'replay-test-'));
  const path = (name) => join(cwd, name);
  const read = (name) => readFileSync(path(name), 'utf8');
  const model = await startModel();
  const running = [];
  onTestFinished(async () => {
    for (const { child } of running) child.kill('SIGTERM');
    await Promise.all(running.map(({ exited }) => exited));
    model.close();
    await rm(cwd, { recursive: true, force: true, maxRetries: 5 });
  });

  /** What is not a string is written as JSON. */
  function write(files, folder = '.') {
    for (const [name, content] of Object.entries(files)) {
      const file = path(join(folder, name));
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
    }
  }

  const folders = { HOME: path('home'), TMPDIR: path('tmp') };
  for (const folder of Object.values(folders)) mkdirSync(folder);
  write(agent?.settings(model.url) ?? {}, 'home');
  const env = { PATH: process.env.PATH, ...folders, ...agent?.env(model.url) };

  function start(...args) {
    const [program, ...words] = [...(isRoot ? [] : asAnotherUser(cwd)), process.execPath, BIN];
    const child = spawn(program, [...words, ...args], {
      cwd,
      env,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const exited = Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]).then(
      ([[status], stdout, stderr]) => ({ status, stdout, stderr }),
    );
    running.push({ child, exited });
    return { child, exited };
  }

  async function replay(args, expected = 0) {
    const result = await start(...args).exited;
    if (result.status !== expected) {
      throw new Error(`exit ${result.status}, and not ${expected}:\n${result.stderr}`);
    }
    return result;
  }

  const RUN = ['run', 'sweep.json', '--ledger', 'l.jsonl'];
  const project = async (name) =>
    (await replay(['l.jsonl', '--project', name, '--format', 'json'])).stdout;
  return {
    model,
    path,
    write,
    replay,
    read,
    exists: (name) => existsSync(path(name)),
    /** Writes a sweep of one cell with no preflight, but for these changes. */
    plan(changes = {}) {
      const usual = {
        seeds: 1,
        concurrency: 1,
        preflight: false,
        arms: { only: {} },
        tasks: [TASK],
      };
      write({
        'sweep.json': { agent: { kind: agent?.kind, model: agent?.model }, ...usual, ...changes },
      });
    },
    start: () => start(...RUN),
    /** Starts `replay view`, and gives the address that it prints. */
    async view() {
      const { stdout } = start('view', 'l.jsonl').child;
      return String((await once(stdout, 'data'))[0]).trim();
    },
    /** Runs or resumes the sweep, and fails on any exit code but this. */
    run: (expected) => replay(RUN, expected),
    runs: async () => parseLines(await project('runs')),
    json: async (name) => JSON.parse(await project(name)),
    /** The data of each entry of this type. */
    recorded: (type) =>
      checkedEntries(read('l.jsonl'))
        .filter((entry) => entry.type === type)
        .map(({ data }) => data),
  };
}
