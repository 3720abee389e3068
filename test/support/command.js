// Runs the built command as a user would, in a folder of its own and an empty environment.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { tempFolder } from './folder.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BIN = join(ROOT, JSON.parse(readFileSync(join(ROOT, 'package.json'))).bin.replay);
export const SAMPLE = join(ROOT, 'ledgers/samples/made-up-rules.jsonl');

export const jsonLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');
export const parseLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** Arguments are a list, or a string of words. */
const words = (args) => (typeof args === 'string' ? args.split(' ').filter(Boolean) : args);

export function sandbox() {
  const folder = tempFolder();
  const { cwd } = folder;

  function run(args, { input = '', env = {} } = {}) {
    const options = { cwd, env, input, encoding: 'utf8', maxBuffer: 1e9 };
    const { status, stdout, stderr } = spawnSync(process.execPath, [BIN, ...words(args)], options);
    return { status, stdout, stderr };
  }

  function ok(args, options) {
    const result = run(args, options);
    if (result.status !== 0) throw new Error(`exit ${result.status}: ${result.stderr}`);
    return result;
  }

  /** A command that keeps running. `next` gives its next line of JSON. */
  function start(args, { env = {} } = {}) {
    const child = spawn(process.execPath, [BIN, ...words(args)], { cwd, env });
    onTestFinished(() => child.kill('SIGKILL'));
    const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    let stderr = '';
    child.stderr.on('data', (chunk) => (stderr += chunk));
    child.stdin.on('error', () => {});
    const next = async () => JSON.parse((await lines.next()).value ?? 'null');
    return {
      child,
      next,
      said: () => stderr,
      send: (value) => (child.stdin.write(jsonLines([value])), next()),
      exited: once(child, 'close').then(([status]) => ({ status, stderr })),
    };
  }

  return {
    ...folder,
    run,
    ok,
    start,
    // The rest work on l.jsonl.
    append: (values, options) => ok('append l.jsonl', { input: jsonLines(values), ...options }),
    json: (args = '') => JSON.parse(ok(['l.jsonl', '--format', 'json', ...words(args)]).stdout),
    lines: (project, args = '') =>
      parseLines(ok(['l.jsonl', '--project', project, '--format', 'json', ...words(args)]).stdout),
  };
}
