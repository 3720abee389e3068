/** Recognises a test command that ran no test on a task's untouched workspace. */
import type { Grader } from '../config/graders.js';
import { shorten, type Finding } from './grader.js';
import { testsThatRan } from './test-reports/results.js';

const MAX_QUOTE_LENGTH = 800;

/** pytest was told to run tests that do not exist. No change to the code under test can mend that. */
const SELECTS_NOTHING =
  /ERROR: file or directory not found: \S*test|(?<!, )\b\d+ deselected(, \d+ warnings?)? in \d/;
/** These may also mean that the tests need a file which the agent is to write. */
const RAN_NOTHING =
  /no tests ran|errors? during collection|while loading conftest|Error importing plugin|No tests? (files )?found|Ran 0 tests|Missing script|ENOENT.*package\.json|npm (error|ERR!) enoent|No module named|Cannot find (module|package)/i;

/** `isCertain` means that no run could pass. Null if tests ran, or if the output does not tell. */
export function findNoTests(
  config: Grader,
  { pass, checks, testRun }: Finding,
  prompt: string,
): { what: string; isCertain: boolean } | null {
  if (pass || (config.kind !== 'tests' && config.kind !== 'command')) return null;
  const output = checks.find((each) => !each.pass)?.reason ?? '';
  const selectsNothing = SELECTS_NOTHING.test(output);
  const ranNothing = testRun
    ? testsThatRan(testRun.results).length === 0
    : selectsNothing || RAN_NOTHING.test(output);
  if (!ranNothing) return null;

  // A tests grader with hidden files deletes the tests that a run adds.
  const deletesNewTests = config.kind === 'tests' && config.restoreConfig !== false;
  const mayWriteTests = config.hidden === undefined || (!deletesNewTests && /test/i.test(prompt));
  const isCertain = selectsNothing && !mayWriteTests;
  const advice = isCertain
    ? 'its test command selects no test, so no run could pass'
    : 'no test ran on the untouched workspace. Unless the tests need something that the agent is to write, every run will fail; give the task a solution to find out';
  return { what: `${advice}. The output was: ${shorten(output, MAX_QUOTE_LENGTH)}`, isCertain };
}
