/**
 * Tells the versions of an agent apart by the content of its installed programs. A `command` agent
 * cannot be asked, since it might take `--version` for a prompt and spend money on it.
 */
import { createHash } from 'node:crypto';
import { createReadStream, existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, sep } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { systemCode } from '../../ledgers/errors.js';
import {
  commandOf,
  parseScript,
  type Variables,
} from '../../projections/agents/conduct/shell-script.js';
import { scriptOfShell, unwrap } from '../../projections/agents/conduct/shell.js';
import { getOrSet, unique } from '../../projections/base/collections.js';
import type { Arm } from '../config/arms.js';
import { languageOfProgram } from '../config/commands/shell-paths.js';
import { findProgram } from '../system/files/programs.js';
import { childEnvironment } from '../system/processes/capture.js';

const MAX_SCRIPT_BYTES = 256 * 1024;
const DIGEST_LENGTH = 12;
/** A script's `grep` or `sleep` is no part of the agent, and differs between any two systems. */
const SYSTEM_PROGRAM = /^(\/usr)?\/s?bin\/[^/]+$/;
const SHELL_SCRIPT = /^#!.*\b(ba|z|da|k)?sh\b/;
const SOURCE_FILE = /\.([cm]?[jt]s|py|rb|sh|jar)$/;

/** The innermost npm package that holds a file. */
const PACKAGE_FOLDER = /^.*\/node_modules\/(@[^/]+\/)?[^/]+\//;

/** By path, size and time of change, so that a large program is read once. */
const digests = new Map<string, Promise<string>>();

/** Empty for a file that is too large to be a script. */
function scriptTextOf(path: string): string {
  return statSync(path).size <= MAX_SCRIPT_BYTES ? readFileSync(path, 'utf8') : '';
}

function digestOfFile(path: string): Promise<string> {
  const { size, ctimeMs } = statSync(path);
  return getOrSet(digests, `${size} ${ctimeMs} ${path}`, async () => {
    // Installers such as pip write each machine's own path to the interpreter into the first line.
    const [shebang = ''] = /^#!.*/.exec(scriptTextOf(path)) ?? [];
    const hash = createHash('sha256');
    await pipeline(createReadStream(path, { start: Buffer.byteLength(shebang) }), hash);
    return hash.digest('hex');
  });
}

/** An npm package's program often only loads the rest, so its package.json counts too. */
async function digestOfProgram(path: string): Promise<string> {
  const hash = createHash('sha256').update(await digestOfFile(path));
  const manifest = PACKAGE_FOLDER.exec(path)?.[0].concat('package.json');
  if (manifest && existsSync(manifest)) hash.update(await digestOfFile(manifest));
  return hash.digest('hex').slice(0, DIGEST_LENGTH);
}

/** The programs and scripts that a command starts, and those that its shell scripts start. */
function* filesStartedBy(
  words: readonly string[],
  variables: Variables,
  seen: Set<string>,
): Generator<{ name: string; path: string }> {
  const home = variables.get('HOME') ?? '~';
  const command = unwrap(commandOf(words.map((word) => word.replace(/^~(?=\/)/, () => home))));
  const { program = '' } = command;
  // What a script sources is mostly each machine's own settings and keys.
  if (program === '.' || program === 'source') return;
  const language = languageOfProgram(program);
  const isShell = language === 'shell';
  const inline = isShell ? scriptOfShell(command) : null;
  const scripts = inline ? [inline] : [];
  const script = command.words.find(
    (word) => !inline && isAbsolute(word) && (isShell || SOURCE_FILE.test(word)),
  );
  const found = language ? script : findProgram(program, variables.get('PATH'));
  if (
    found !== undefined &&
    !seen.has(found) &&
    statSync(found, { throwIfNoEntry: false })?.isFile()
  ) {
    seen.add(found);
    yield { name: basename(found), path: realpathSync(found) };
    const text = scriptTextOf(found);
    if (isShell || SHELL_SCRIPT.test(text)) scripts.push(text);
  }
  for (const inner of scripts.flatMap((text) => parseScript(text, new Map(variables)))) {
    for (const file of filesStartedBy(inner.words, variables, seen)) {
      if (!SYSTEM_PROGRAM.test(file.path)) yield file;
    }
  }
}

/**
 * Such as `my-agent@3f2a9c41d07e`. Files in the sweep's folder are left out, since the arm's identity
 * covers them. Returns undefined if no other file is started, or if one cannot be read.
 */
export async function digestPrograms(arm: Arm, sweepFolder: string): Promise<string | undefined> {
  const env = childEnvironment(arm.env);
  const variables = new Map(Object.entries(env).map(([name, value = '']) => [name, value]));
  const own = realpathSync(sweepFolder) + sep;
  const programs: string[] = [];
  try {
    for (const { name, path } of filesStartedBy([...arm.argv, ...arm.args], variables, new Set())) {
      const isSent = path.startsWith(own) && !env.PATH?.includes(dirname(path));
      if (!isSent) programs.push(`${name}@${await digestOfProgram(path)}`);
    }
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return undefined;
  }
  return unique(programs).join(' ') || undefined;
}
