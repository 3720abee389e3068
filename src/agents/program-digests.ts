/**
 * Tells the versions of an agent apart by the content of its installed programs. A `command` agent
 * cannot be asked, since it might take `--version` for a prompt and spend money on it.
 */
import { createHash } from 'node:crypto';
import { createReadStream, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, sep } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { systemCode } from '../../ledgers/errors.js';
import { parseScript } from '../../projections/agents/conduct/shell-script.js';
import { unwrap } from '../../projections/agents/conduct/shell.js';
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

/** By path, size and time of change, so that a large program is read once. */
const digests = new Map<string, Promise<string>>();

function digestOfFile(path: string): Promise<string> {
  const { size, ctimeMs } = statSync(path);
  return getOrSet(digests, `${size} ${ctimeMs} ${path}`, async () => {
    const hash = createHash('sha256');
    await pipeline(createReadStream(path), hash);
    return hash.digest('hex').slice(0, DIGEST_LENGTH);
  });
}

/** The programs and scripts that a command starts, and those that its shell scripts start. */
function* filesStartedBy(
  words: readonly string[],
  searchPath: string | undefined,
  seen: Set<string>,
): Generator<{ name: string; path: string }> {
  const { program = '' } = unwrap({ words: [...words], writes: [], reads: [], input: '', piped: false });
  const language = languageOfProgram(program);
  const args = words.slice(words.indexOf(program) + 1);
  const isShell = language === 'shell';
  const scripts = isShell && args[0] === '-c' ? args.slice(1, 2) : [];
  const script = args.find((word) => isAbsolute(word) && (isShell || SOURCE_FILE.test(word)));
  const found = language ? script : findProgram(program, searchPath);
  if (found !== undefined && !seen.has(found) && statSync(found, { throwIfNoEntry: false })?.isFile()) {
    seen.add(found);
    yield { name: basename(found), path: realpathSync(found) };
    const text = statSync(found).size <= MAX_SCRIPT_BYTES ? readFileSync(found, 'utf8') : '';
    if (isShell || SHELL_SCRIPT.test(text)) scripts.push(text);
  }
  for (const command of scripts.flatMap((text) => parseScript(text))) {
    for (const file of filesStartedBy(command.words, searchPath, seen)) {
      if (!SYSTEM_PROGRAM.test(file.path)) yield file;
    }
  }
}

/**
 * Such as `my-agent@3f2a9c41d07e`. Files in the sweep's folder are left out, since the arm's identity
 * covers them. Returns undefined if no other file is started, or if one cannot be read.
 */
export async function digestPrograms(arm: Arm, sweepFolder: string): Promise<string | undefined> {
  const { PATH } = childEnvironment(arm.env);
  const own = realpathSync(sweepFolder) + sep;
  const programs: string[] = [];
  try {
    for (const { name, path } of filesStartedBy([...arm.argv, ...arm.args], PATH, new Set())) {
      const isSent = path.startsWith(own) && !PATH?.includes(dirname(path));
      if (!isSent) programs.push(`${name}@${await digestOfFile(path)}`);
    }
  } catch (error) {
    if (systemCode(error) === undefined) throw error;
    return undefined;
  }
  return unique(programs).join(' ') || undefined;
}
