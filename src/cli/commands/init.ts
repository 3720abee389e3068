/**
 * `replay init`. Converts a suite, or copies one of the package's examples. The examples are the
 * same files that the tests run.
 */
import { execFileSync } from 'node:child_process';
import {
  constants,
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { badInput, fileError } from '../../../ledgers/errors.js';
import { shellQuote } from '../../../ledgers/shell-quote.js';
import { formatList, plural } from '../../../projections/base/format.js';
import type { SuiteFlags } from '../../formats/base/suite.js';
import { openSweep } from '../../formats/open-sweep.js';
import { readSkillEvals } from '../../formats/skill-evals/evals-file.js';
import { childEnvironment, isInstalled } from '../../system/processes/capture.js';
import { ISOLATED_GIT_ENV } from '../../workspace/git.js';
import { print, warn } from '../terminal/output.js';
import { canUseSandbox, writeSkillSweep } from './init-from-skill.js';

const EXAMPLES = fileURLToPath(new URL('../examples', import.meta.url));

const AGENTS = ['scripted', 'claude', 'codex', 'opencode', 'gemini'];

export interface InitFlags extends SuiteFlags {
  from?: string;
  reps?: number;
  evolve?: boolean;
  fromGit?: string;
  setup?: string;
  test?: string;
  limit?: number;
  since?: string;
  skill?: string;
  writePrompts?: boolean;
  promptBudget?: number;
}

const ONLY_FROM_GIT = ['setup', 'test', 'limit', 'since', 'writePrompts', 'promptBudget'];
const ALSO_FROM_GIT = ['fromGit', 'agent', 'model', 'timeout', 'reps'];

const flagNamed = (key: string) => `--${key.replace(/[A-Z]/g, '-$&').toLowerCase()}`;

function requireFittingFlags(flags: InitFlags): void {
  if (flags.promptBudget !== undefined && !flags.writePrompts) {
    throw badInput('--prompt-budget needs --write-prompts', 'Add that, or leave the budget out.');
  }
  if (flags.writePrompts && flags.budget !== undefined) {
    throw badInput(
      '--budget does not apply to --from-git',
      "What --write-prompts may spend is --prompt-budget. The sweep's own budget is in its file.",
    );
  }
  for (const key of Object.keys(flags)) {
    if (flags.fromGit === undefined && ONLY_FROM_GIT.includes(key)) {
      throw badInput(`${flagNamed(key)} needs --from-git`, 'Name the repository with it.');
    }
    if (flags.fromGit !== undefined && ![...ONLY_FROM_GIT, ...ALSO_FROM_GIT].includes(key)) {
      throw badInput(
        `${flagNamed(key)} does not apply to --from-git`,
        'Leave it out, and edit the sweep file afterwards.',
      );
    }
  }
}

export async function init(target: string, { evolve, ...given }: InitFlags): Promise<void> {
  if (evolve && Object.keys(given).length > 0) throw badInput('--evolve takes no other flag');
  if (evolve) return copyLoop(/\.ya?ml$/.test(target) ? target : join(target, 'loop.yaml'));
  requireFittingFlags(given);
  const { from, fromGit, reps, ...flags } = given;
  const sweepFile = /\.ya?ml$/.test(target) ? target : join(target, 'sweep.yaml');
  if (fromGit !== undefined) {
    const { fromGitCommand } = await import('./init-from-git.js');
    return fromGitCommand(sweepFile, { ...flags, fromGit, seeds: reps });
  }
  if (from !== undefined || flags.task !== undefined) {
    return convert(from, { ...flags, seeds: reps }, sweepFile);
  }
  const { agent = 'scripted', ...others } = flags;
  if (reps !== undefined || Object.keys(others).length > 0) {
    throw badInput('those flags are for converting a suite', 'Name it with --from.');
  }
  if (!AGENTS.includes(agent)) {
    throw badInput(`there is no example for "${agent}"`, `There is one for ${formatList(AGENTS)}.`);
  }
  return copyExample(agent, sweepFile);
}

async function convert(
  from: string | undefined,
  { skill, ...flags }: SuiteFlags & { skill?: string },
  sweepFile: string,
): Promise<void> {
  if (existsSync(sweepFile)) {
    throw badInput(
      `${sweepFile} would be overwritten, so nothing was written`,
      'Name another folder or file.',
    );
  }
  const evals = from === undefined ? null : await readSkillEvals(from, skill);
  if (!evals && skill !== undefined) {
    throw badInput("--skill is for a skill's evals", 'Name their file with --from.');
  }
  const { taskCount, armCount } = evals
    ? writeSkillSweep(evals, flags, sweepFile)
    : await writeSuiteSweep(from, flags, sweepFile);
  await print(
    `Wrote ${sweepFile}, with ${plural(taskCount, 'task')} and ${plural(armCount, 'arm')}. To see its plan:\n  ${shellQuote(['replay', 'run', sweepFile, '--dry-run'])}\n`,
  );
}

async function writeSuiteSweep(from: string | undefined, flags: SuiteFlags, sweepFile: string) {
  const { file, text } = await openSweep(from, flags, {
    purpose: 'init',
    warn,
    writtenTo: sweepFile,
  });
  if (text === undefined) throw badInput(`${file.path} is a sweep file already`);
  const header = `# Converted from ${file.suite?.kind ?? ''}. docs/reference/sweep-file.md lists the keys.
# The sandbox is off, as it is in that tool, since an arm may test what is installed in your HOME.
# sandbox: true
`;
  try {
    mkdirSync(dirname(sweepFile), { recursive: true });
    writeFileSync(sweepFile, header + text, { flag: 'wx' });
  } catch (error) {
    throw fileError(error, `write ${sweepFile}`);
  }
  return { taskCount: file.config.tasks.length, armCount: file.config.arms.size };
}

/**
 * Copies an example's `main` file to `file`, and the other files that `wanted` accepts beside it.
 * The example's sandbox is turned on if it can start on this machine.
 */
function copyExampleFiles(
  example: string,
  main: string,
  file: string,
  wanted: (name: string) => boolean,
): void {
  const source = join(EXAMPLES, example);
  const others = readdirSync(source, { recursive: true, encoding: 'utf8' })
    .filter((name) => !/^ledgers\b|\.yaml$/.test(name) && statSync(join(source, name)).isFile())
    .filter(wanted);
  const copies = [
    { from: main, to: file },
    ...others.sort().map((name) => ({ from: name, to: join(dirname(file), name) })),
  ];

  const existing = copies.map(({ to }) => to).filter((path) => existsSync(path));
  if (existing.length > 0) {
    throw badInput(
      `${formatList(existing, 3)} would be overwritten, so nothing was written`,
      'Name another folder: replay init FOLDER',
    );
  }
  for (const { from, to } of copies) {
    try {
      mkdirSync(dirname(to), { recursive: true });
      copyFileSync(join(source, from), to, constants.COPYFILE_EXCL);
    } catch (error) {
      throw fileError(error, `write ${to}`);
    }
  }
  if (canUseSandbox()) {
    writeFileSync(file, readFileSync(file, 'utf8').replace(/^# (?=sandbox: true)/m, ''));
  }
}

async function copyLoop(loopFile: string): Promise<void> {
  const cwd = join(dirname(loopFile), 'program');
  if (!isInstalled('git', childEnvironment())) {
    throw badInput('a loop needs git, which is not on the PATH');
  }
  if (existsSync(cwd)) {
    throw badInput(`${cwd} exists, so nothing was written`, 'Name another folder.');
  }
  copyExampleFiles('evolve', 'loop.yaml', loopFile, () => true);
  const env = childEnvironment(ISOLATED_GIT_ENV);
  const authorArgs = ['-c', 'user.name=sweep-ledger', '-c', 'user.email=sweep-ledger@invalid'];
  for (const step of [
    ['init', '--initial-branch=main'],
    ['add', '.'],
    ['commit', '--message=Make slugs'],
  ]) {
    execFileSync('git', [...authorArgs, ...step], {
      cwd,
      env,
      stdio: ['ignore', 'ignore', 'inherit'],
    });
  }
  await print(
    `Wrote ${loopFile}, and the repository that it improves. Its proposers are scripted, and need no key or network:\n  ${shellQuote(['replay', 'evolve', loopFile])}\n`,
  );
}

async function copyExample(agent: string, sweepFile: string): Promise<void> {
  copyExampleFiles(
    'sweep',
    `${agent}.yaml`,
    sweepFile,
    (name) => agent === 'scripted' || !name.startsWith('scripted'),
  );
  const cost =
    agent === 'scripted'
      ? 'Its agent is scripted, and needs no key or network'
      : `It runs ${agent} with your login, and spends money`;
  await print(
    `Wrote ${sweepFile} and the files that it names. ${cost}:\n  ${shellQuote(['replay', 'run', sweepFile])}\n`,
  );
}
