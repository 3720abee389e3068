/** Runs a test command, and makes a check of each test that its report names. */
import { lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatBytes, formatInteger, formatList, plural } from '../../projections/base/format.js';
import { getOrSet } from '../../projections/base/collections.js';
import { workspacePathOf } from '../agents/confine.js';
import type { GraderOfKind } from '../config/graders.js';
import { textFile } from '../system/input/input-file.js';
import { describeExit } from '../system/processes/capture.js';
import type { Tree } from '../workspace/item.js';
import { commandArgv, isNoVerdictExit } from './command.js';
import { droppedTests } from './expected-tests.js';
import {
  check,
  findingOf,
  NoVerdictError,
  shorten,
  type Check,
  type Finding,
  type GradingSubject,
  type TestRun,
} from './grader.js';
import { pathsPutBack, runProgram } from './program.js';
import { readReport } from './test-reports/read-report.js';
import { failed, hasFailure, testsThatRan, type TestResult } from './test-reports/results.js';
import { textAt } from './trees.js';

export { commandLine, content, warnings } from './command.js';

type Config = GraderOfKind<'tests'>;

const MAX_REPORT_BYTES = 128e6;
/** These limits keep a verdict well within the size of a ledger line. */
const MAX_CHECKS = 1000;
const MAX_REASON_LENGTH = 4000;
const MAX_LONG_REASONS = 100;
const SHORT_REASON_LENGTH = 200;
const MAX_OTHER_FAILURES = 20;

function tooLarge(): NoVerdictError {
  return new NoVerdictError(`its report is larger than ${formatBytes(MAX_REPORT_BYTES)}`);
}

function readReportFile(path: string): string {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return '';
  if (stats.size > MAX_REPORT_BYTES) throw tooLarge();
  return textFile(path, 'the report', readFileSync(path)).text;
}

/**
 * Node reports a file that ends without reporting any test as one passing test, named after the
 * file. That is right for a plain script. But a file of `node:test` tests has then exited early, and
 * any other file that uses `node:test` is only a helper.
 */
function correctSilentFile(result: TestResult, tree: Tree): TestResult | [] {
  const isFile = result.status === 'passed' && /\.[cm]?[jt]s$/.test(result.name);
  const text = isFile ? textAt(tree, result.name) : null;
  if (!text?.includes('node:test')) return result;
  return /^(await )?(test|it|describe|suite)\(/m.test(text)
    ? failed(result.name, 'it exited before it reported any test')
    : [];
}

/** A task with neither hidden files nor a solution may be about writing tests, so those stay. */
export function withDefaults(config: Config, { task }: GradingSubject) {
  const { restoreConfig = true, hidden } = config;
  const restoreTests = restoreConfig && (hidden !== undefined || Boolean(task.solution));
  return { ...config, restoreConfig, restoreTests };
}

async function runTests(config: Config, subject: GradingSubject): Promise<TestRun> {
  const stdout: string[] = [];
  let [stdoutLength, fileText, workspace] = [0, '', ''];
  let tree: Tree = new Map();
  const result = await runProgram(withDefaults(config, subject), subject, (cellContext) => {
    const reportPath = join(cellContext.directory.folder, 'report');
    workspace = workspacePathOf(cellContext.directory);
    return {
      argv: commandArgv(config, cellContext),
      exitIsVerdict: true,
      env: {
        REPLAY_REPORT: reportPath,
        // pytest expands the variable itself, and a --junitxml in the command overrides this one.
        PYTEST_ADDOPTS: `${process.env.PYTEST_ADDOPTS ?? ''} --junitxml=$REPLAY_REPORT`.trim(),
        // With this variable, `node --test` takes itself for a child of another, and runs nothing.
        NODE_TEST_CONTEXT: null,
      },
      onOutput(lines, fd) {
        if (fd === 1 && (stdoutLength += lines.length) <= MAX_REPORT_BYTES) stdout.push(lines);
      },
      onExit(files) {
        [fileText, tree] = [readReportFile(reportPath), files];
      },
    };
  });
  if (fileText === '' && stdoutLength > MAX_REPORT_BYTES) throw tooLarge();

  const reported = await readReport(fileText || stdout.join('').replaceAll('\r\n', '\n'), (text) =>
    subject.redact(text.replaceAll(`${workspace}/`, '')),
  );
  // The tree's files can be read only while the run's layers are open.
  const results =
    reported &&
    (await subject.files(() => reported.flatMap((each) => correctSilentFile(each, tree))));
  const hasFailedTest = hasFailure(results ?? []);
  const exit = describeExit(result);
  // Some runners exit with the number of failed tests, which may be any of the special codes.
  const isCountOfFailures =
    result.exitCode === results?.filter(({ status }) => status === 'failed').length;
  if (!isCountOfFailures && isNoVerdictExit(config, result)) throw new NoVerdictError(exit);
  const flaky = new Set(config.flaky);
  return {
    results: results?.filter(({ name }) => !flaky.has(name)) ?? null,
    exit,
    failedOtherwise: result.timedOut || (result.exitCode !== 0 && !hasFailedTest),
  };
}

function checkOf({ name, status, failure }: TestResult): Check {
  if (status === 'passed') return { name, pass: true };
  return check(name, false, status === 'skipped' ? 'it was skipped' : failure || 'it failed');
}

/** Puts the failures first, and sums up the checks that are too many to list. */
function withinLimits(checks: Check[]): Check[] {
  const sorted = checks.toSorted((a, b) => Number(a.pass) - Number(b.pass));
  const listed = sorted.slice(0, MAX_CHECKS).map((each, index) => {
    const maxLength = index < MAX_LONG_REASONS ? MAX_REASON_LENGTH : SHORT_REASON_LENGTH;
    return each.reason ? { ...each, reason: shorten(each.reason, maxLength) } : each;
  });
  const rest = sorted.slice(MAX_CHECKS);
  if (rest.length === 0) return listed;
  const failures = rest.filter(({ pass }) => !pass).length;
  const reason = `${formatInteger(failures)} of them failed`;
  return [...listed, check(plural(rest.length, 'more test'), failures === 0, reason)];
}

/**
 * With `expected`, exactly those tests must have run and passed. Without it, at least one test must
 * have passed and none failed. The score is the share of those tests that passed.
 */
export function judgeTests(run: TestRun, expected?: readonly string[]): Finding {
  const results = run.results ?? [];
  const byName = new Map(results.map((each) => [each.name, each]));
  const tests = expected
    ? expected.map((name) => {
        const result = byName.get(name);
        return result ? checkOf(result) : check(name, false, 'it did not run');
      })
    : results.filter(({ status }) => status !== 'skipped').map(checkOf);

  const isIncomplete = tests.length === 0 || tests.some(({ name }) => !byName.has(name));
  const counted = new Set(tests.map(({ name }) => name));
  // Other failures do not count, but one that kept a test from running is the explanation for it.
  const causes = results
    .filter(({ name, status }) => isIncomplete && status === 'failed' && !counted.has(name))
    .slice(0, MAX_OTHER_FAILURES)
    .map(checkOf);
  const what = !run.results
    ? 'it reported no test results'
    : isIncomplete
      ? `${tests.length === 0 ? 'no test' : 'not every test'} ran`
      : 'it failed outside the tests';
  const command =
    run.failedOtherwise || (isIncomplete && causes.length === 0)
      ? [check('the test command', false, `${what}; ${run.exit}`)]
      : [];
  const { pass, score } = findingOf(
    isIncomplete && tests.length > 0 ? tests : [...command, ...tests],
  );
  return { pass, score, checks: withinLimits([...command, ...causes, ...tests]) };
}

/** The tests that run on a starting workspace, by task and grader. */
const ranAtStart = new WeakMap<Tree, Map<string, Promise<TestResult[]>>>();

/**
 * Without a solution, only the untouched workspace can show which tests there are, and which of them
 * passed before. Null if the grader may not be run there.
 */
async function untouchedTests(config: Config, subject: GradingSubject) {
  const { untouched, task } = subject;
  if (!untouched || config.restoreConfig === false || config.reserveUsd !== undefined) return null;
  const runAgain = () =>
    runTests({ ...config, failOnTimeout: true }, untouched).then(
      ({ results }) => testsThatRan(results),
      (error: unknown) => {
        // The fault that the task is about may crash the tests.
        if (error instanceof NoVerdictError) return [];
        throw error;
      },
    );
  const start = await subject.files(({ before }) => before);
  const known = ranAtStart.get(start) ?? new Map<string, Promise<TestResult[]>>();
  ranAtStart.set(start, known);
  const key = JSON.stringify([task.id, config]);
  const isStored = known.has(key);
  return { tests: await getOrSet(known, key, runAgain), isStored, runAgain };
}

const namesOf = (tests: readonly TestResult[]) => tests.map(({ name }) => name);

async function judgeWithoutSolution(config: Config, subject: GradingSubject, run: TestRun) {
  let finding = judgeTests(run);
  const before = await untouchedTests(config, subject);
  if (!before) return finding;
  const { isStored, runAgain } = before;
  // A pass must not rest on an earlier try in which no test ran.
  const tests = finding.pass && isStored && !before.tests.length ? await runAgain() : before.tests;
  const missing = finding.pass ? droppedTests(namesOf(tests), run) : [];
  if (missing.length > 0) {
    // The names may be those of another seed or arm, or may differ each time.
    const again = new Set(namesOf(await runAgain()));
    const dropped = missing.filter((name) => again.has(name));
    const ran = namesOf(testsThatRan(run.results));
    if (dropped.length > 0) finding = judgeTests(run, [...dropped, ...ran]);
  }
  if (tests.length === 0) return finding;
  const passed = new Set(namesOf(tests.filter(({ status }) => status === 'passed')));
  const checks = finding.checks.map((each) =>
    each.pass ? each : { ...each, passedBefore: passed.has(each.name) },
  );
  return { ...finding, checks };
}

export async function grade(config: Config, subject: GradingSubject): Promise<Finding> {
  const testRun = await runTests(config, subject);
  const finding = subject.expectedTests
    ? judgeTests(testRun, subject.expectedTests)
    : await judgeWithoutSolution(config, subject, testRun);
  const paths = finding.pass ? [] : await pathsPutBack(withDefaults(config, subject), subject);
  if (paths.length === 0) return { ...finding, testRun };
  const note = `Its changes to ${formatList(paths, 5)} were undone before the tests ran.`;
  const checks = finding.checks.map((each, index) =>
    index === 0 ? { ...each, reason: `${each.reason ?? ''}\n${note}` } : each,
  );
  return { ...finding, checks, testRun };
}
