/** Turns a package's `test` script into a command that reports each test, and runs no linter. */
import { posix } from 'node:path';
import { isObject } from '../../ledgers/events/events.js';

export type Manifest = Record<string, unknown>;

const WORD = /(?:"[^"]*"|'[^']*'|[^\s"';&|])+|&&|\|\||[;&|]/g;
const ASSIGNMENT = /^\w+=/;
const BUILD_SCRIPT = /^(build|compile|bundle|transpile|generate)\b/;
const CHECK_SCRIPT = /lint|types?(cript|check)?$|browser|e2e/;
const BUILD_TOOL = /^(tsc|tsup|tshy|babel|rollup|esbuild|webpack|unbuild)$/;
/** These only watch, stop early, measure coverage or say where the report goes. */
const UNWANTED_FLAG =
  /^(--(watch\w*|bail|coverage[\w.-]*|check-coverage|100|experimental-test-coverage|test-coverage-\w+|verbose|json|tap|run)|-b|\d?>.*)(=.*)?$/;
const UNWANTED_OPTION =
  /^(-R|--reporters?|--reporter-options?|--test-reporter(-destination)?|--outputFile)(=.*)?$/;

export function tableOf(manifest: Manifest, ...keys: string[]): Record<string, string> {
  const entries = keys.flatMap((key) =>
    isObject(manifest[key]) ? Object.entries(manifest[key]) : [],
  );
  return Object.fromEntries(entries.map(([name, value]) => [name, String(value)]));
}

/** Each runner's arguments for a report that a `tests` grader can read. */
function reporterArguments(tapVersion: number): Partial<Record<string, string>> {
  return {
    vitest: 'run --coverage.enabled=false --bail=0 --reporter=junit --outputFile="$REPLAY_REPORT"',
    jest: '--ci --coverage=false --bail=0 --json --outputFile="$REPLAY_REPORT"',
    mocha: '--no-bail --reporter xunit --reporter-options output="$REPLAY_REPORT"',
    ava: '--tap --no-fail-fast',
    tap: `--reporter=tap ${tapVersion >= 18 ? '--disable-coverage --allow-empty-coverage' : '--no-coverage'}`,
    tape: '',
  };
}

/** The commands of a script, each as its words, with those of the scripts that it calls in place. */
function commandsOf(
  scripts: Record<string, string>,
  name: string,
  callers: string[] = [],
): string[][] {
  if (callers.includes(name) || CHECK_SCRIPT.test(name)) return [];
  const commands: string[][] = [[]];
  for (const word of [scripts[`pre${name}`], scripts[name]].join(' ; ').match(WORD) ?? []) {
    if (/^[;&|]+$/.test(word)) commands.push([]);
    else commands.at(-1)?.push(word);
  }
  return commands.flatMap((words) => {
    const at = words.findIndex((word) => /^(npm|pnpm|yarn|run-[sp]|npm-run-all)$/.test(word));
    const called = words.slice(at + 1).flatMap((word) => {
      const [prefix = '', wildcard] = word.replace(/["']/g, '').split('*');
      return Object.keys(scripts).filter((each) =>
        wildcard === undefined ? each === prefix : each.startsWith(prefix),
      );
    });
    if (at < 0 || called.length === 0) return [words];
    const variables = words.slice(0, at).filter((word) => ASSIGNMENT.test(word));
    return called.flatMap((script) =>
      BUILD_SCRIPT.test(script)
        ? [['npm', 'run', script]]
        : commandsOf(scripts, script, [...callers, name]).map((inner) =>
            inner[0] === 'npm' ? inner : [...variables, ...inner],
          ),
    );
  });
}

function withoutUnwanted(args: readonly string[]): string[] {
  const isValue = (at: number) =>
    (UNWANTED_OPTION.test(args[at - 1] ?? '') && !args[at - 1]?.includes('=')) ||
    /^(--bail \d+|\d?>+ .*)$/.test(args.slice(at - 1, at + 1).join(' '));
  return args.filter(
    (word, at) => !UNWANTED_FLAG.test(word) && !UNWANTED_OPTION.test(word) && !isValue(at),
  );
}

/** Null if the words run no test runner that is known. */
function testCommandOf(
  words: readonly string[],
  dependencies: Record<string, string>,
): string | null {
  const reporters = reporterArguments(Number(/\d+/.exec(dependencies.tap ?? '')?.[0] ?? 18));
  const nameOf = (word: string) => posix.basename(word).replace(/^_|\.[cm]?js$/g, '');
  const isProgram = (word: string) => !word.includes('/') || word.includes('node_modules/');
  const runnerAt = words.findIndex(
    (word) => isProgram(word) && Object.hasOwn(reporters, nameOf(word)),
  );
  const nodeAt = words.findIndex((word) => /^(node|tsx|borp)$/.test(word));
  const at = runnerAt < 0 ? nodeAt : runnerAt;
  if (at < 0) return null;
  const variables = words.slice(0, at).filter((word) => ASSIGNMENT.test(word));
  const runner = nameOf(words[at] ?? '');
  const args = withoutUnwanted(words.slice(at + 1));
  const join = (...parts: string[]) => [...variables, ...parts].filter(Boolean).join(' ');
  if (runnerAt >= 0) {
    // Node's own flags, as in `node --experimental-vm-modules node_modules/.bin/jest`, must stay.
    const start =
      nodeAt >= 0 && nodeAt < at ? words.slice(nodeAt, at + 1) : ['npx --no --', runner];
    const rest = args.filter((word, index) => index > 0 || !/^(run|watch)$/.test(word));
    return join(...start, reporters[runner] ?? '', ...rest);
  }
  const isTestRun = runner === 'borp' || args.some((word) => /^--test$|test|spec/.test(word));
  if (!isTestRun) return null;
  const node = runner === 'tsx' ? 'npx --no -- tsx' : 'node';
  const rest = args.filter(
    (word) => word !== '--test' && (runner !== 'borp' || !word.startsWith('-')),
  );
  // A file of tape tests prints TAP by itself.
  const isTape = 'tape' in dependencies && runner !== 'borp' && !args.includes('--test');
  return join(node, isTape ? '' : '--test --test-reporter=tap', ...rest);
}

/**
 * The test command, after any build that the script has. If the script has none and the package does,
 * a second command builds first. Empty if no runner is known.
 */
export function nodeTestCommands(manifest: Manifest): string[] {
  const scripts = tableOf(manifest, 'scripts');
  const dependencies = tableOf(manifest, 'dependencies', 'devDependencies');
  const commands = commandsOf(scripts, 'test');
  const installed = Object.keys(reporterArguments(0)).filter((name) => name in dependencies);
  const [test] = [...commands, ...installed.map((name) => [name])].flatMap(
    (words) => testCommandOf(words, dependencies) ?? [],
  );
  if (test === undefined) return [];
  const testAt = commands.findIndex((words) => testCommandOf(words, dependencies) !== null);
  const builds = commands.slice(0, Math.max(0, testAt)).flatMap((words) => {
    const [program = '', second = '', third = ''] = words;
    if (program === 'npm' && BUILD_SCRIPT.test(third)) return words.join(' ');
    if (program === 'node' && /build|compile|generate/.test(second)) return words.join(' ');
    const isBuild = BUILD_TOOL.test(program) && !words.includes('--noEmit');
    return isBuild ? `npx --no -- ${words.join(' ')}` : [];
  });
  // A build belongs to the test command, since it must see the run's changes.
  const after = (steps: string[]) => [...steps.map((step) => `${step} >&2`), test].join(' && ');
  const mayNeedBuild = builds.length === 0 && 'build' in scripts;
  return [after(builds), ...(mayNeedBuild ? [after(['npm run build'])] : [])];
}
