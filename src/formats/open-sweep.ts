/** Reads what a command is given as a sweep: a sweep file, or another harness's suite. */
import { dirname, join, resolve } from 'node:path';
import { isPlainObject } from 'es-toolkit';
import { stringify } from 'yaml';
import { badInput, messageOf } from '../../ledgers/errors.js';
import { shellQuote } from '../../ledgers/shell-quote.js';
import { unique } from '../../projections/base/collections.js';
import { parseLoopFile } from '../config/loop-file.js';
import { sweepFileOf, type SweepFile } from '../config/read.js';
import {
  DOCS_HINT,
  formatKeyPath,
  parseYaml,
  readYaml,
  type KeyPath,
  type ParsedYaml,
} from '../config/yaml.js';
import { abBench } from './ab-bench/suite.js';
import type { ConversionRequest, SuiteFlags, SuiteKind } from './base/suite.js';
import { harnessKit } from './harness-kit/suite.js';

const SUITES = [abBench, harnessKit];
const SWEEP_KEYS: Partial<Record<keyof SuiteFlags, string>> = {
  model: 'agent.model',
  timeout: 'timeout',
  budget: 'budget.usd, budget.usdPerRun or budget.tokens',
  failFast: 'failFast',
  host: 'agent.kind',
  target: 'defaults.workspace',
  sanitize: 'guards.leaks',
  allowLeaks: 'guards.leaks',
};

function detectSuiteKind({ value }: ParsedYaml): SuiteKind | undefined {
  const tasks = value.get('tasks');
  if (value.has('arms') || !Array.isArray(tasks)) return undefined;
  return SUITES.find(({ markerKeys }) =>
    tasks.some((task) => task instanceof Map && markerKeys.some((key) => task.has(key))),
  );
}

function requireApplicableFlags(
  flags: SuiteFlags,
  suite: SuiteKind | undefined,
  name: string,
): void {
  const inapplicable = unique(SUITES.flatMap(({ acceptedFlags }) => acceptedFlags)).find(
    (flag) => flags[flag] !== undefined && !suite?.acceptedFlags.includes(flag),
  );
  if (inapplicable === undefined) return;
  const key = suite ? undefined : SWEEP_KEYS[inapplicable];
  throw badInput(
    `--${inapplicable.replace(/[A-Z]/g, '-$&').toLowerCase()} does not apply to ${name}, which is ${suite ? `for ${suite.kind}` : 'a sweep file'}`,
    key
      ? `Set ${key} in the file.`
      : inapplicable === 'task'
        ? 'To choose tasks, use --tasks.'
        : 'Leave it out.',
  );
}

/** Reports a problem in the converted sweep at the suite's task, or the flag, that caused it. */
function suiteLocator(source: ConversionRequest['source']) {
  return ([top, index, ...rest]: KeyPath): string =>
    top === 'tasks' && source
      ? `${source.yaml.locate(['tasks', index ?? 0])}${rest[0] === 'workspace' ? ', its workspace' : ''}`
      : top === 'defaults'
        ? '--target'
        : `${source?.path ?? '--task'}: ${[top, index, ...rest]
            .filter((key) => key !== undefined)
            .map(String)
            .join('.')}`;
}

/**
 * A sweep file's path, or what such a file would hold. It is undefined when the option `task` gives
 * the only task.
 */
export type SweepInput = string | object | undefined;

/** An object is read as if it were saved under this name. */
const OBJECT_PATH = 'sweep.json';

async function readSweepInput(
  input: string | object,
  folder: string,
): Promise<ConversionRequest['source']> {
  if (typeof input === 'string') return { path: input, yaml: await readYaml(input) };
  if (!isPlainObject(input)) throw badInput('a sweep is a path or a plain object', DOCS_HINT);
  let text: string;
  try {
    text = stringify(input);
  } catch (error) {
    throw badInput(`the sweep holds what no sweep file could: ${messageOf(error)}`, DOCS_HINT);
  }
  const { value } = parseYaml(text, OBJECT_PATH);
  const locate = (at: KeyPath) => `the sweep: ${formatKeyPath(at)}`;
  return { path: join(folder, OBJECT_PATH), yaml: { value, locate } };
}

/**
 * Opens a sweep file or converts a suite. For a converted suite, `text` is the sweep as YAML, with
 * paths that are relative to `writtenTo`.
 */
export async function openSweep(
  input: SweepInput,
  flags: SuiteFlags,
  {
    purpose,
    warn,
    writtenTo,
    folder = '.',
  }: Pick<ConversionRequest, 'warn'> & {
    purpose: ConversionRequest['purpose'] | 'check';
    writtenTo?: string;
    folder?: string;
  },
): Promise<{ file: SweepFile; text?: string }> {
  if (input === undefined && flags.task === undefined) {
    throw badInput(
      'no sweep file is named',
      purpose === 'rescore'
        ? 'Name the one with the graders to use: replay rescore LEDGER SWEEP-FILE'
        : flags.target !== undefined
          ? 'Name a suite, or give --task.'
          : 'Name one. `replay init` writes one.',
    );
  }
  const source = input === undefined ? null : await readSweepInput(input, folder);
  if (source?.yaml.value.has('evolve')) {
    if (purpose !== 'rescore' && purpose !== 'check') {
      throw badInput(`${source.path} is a loop`, 'Use `replay evolve`.');
    }
    requireApplicableFlags(flags, undefined, source.path);
    return { file: parseLoopFile(source.path, source.yaml).sweep };
  }
  if (
    source &&
    !source.yaml.value.has('tasks') &&
    ['evals', 'cases'].some((key) => source.yaml.value.has(key))
  ) {
    throw badInput(
      `${source.path} holds a skill's evals`,
      `Convert it: replay init FOLDER --from ${shellQuote([source.path])}`,
    );
  }
  const suite = source ? detectSuiteKind(source.yaml) : harnessKit;
  requireApplicableFlags(flags, suite, source?.path ?? '--task');
  if (!suite && source) {
    // A check launches no agent, so its file may consist of tasks alone.
    const { value } = source.yaml;
    if (purpose === 'check' && !value.has('arms')) value.set('arms', new Map([['none', null]]));
    return { file: sweepFileOf(source.path, source.yaml) };
  }

  const { kind, convert } = suite ?? harnessKit;
  // A task from flags has no file, and its ledger goes under the current folder.
  const sweepPath = writtenTo ?? source?.path ?? join(folder, 'single.yaml');
  const { sweep, facts } = convert({
    source,
    flags,
    purpose: purpose === 'check' ? 'look' : purpose,
    warn,
    folder: dirname(resolve(sweepPath)),
  });
  const text = stringify(sweep, { lineWidth: 100, aliasDuplicateObjects: false });
  const file = sweepFileOf(sweepPath, {
    value: parseYaml(text, sweepPath).value,
    locate: suiteLocator(source),
  });
  return { file: { ...file, suite: { kind, facts } }, text };
}
