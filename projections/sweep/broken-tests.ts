/** Which of a run's failed tests had passed before the agent started. */
import type { EventData } from '../../ledgers/events/events.js';
import { getOrSet } from '../base/collections.js';

export type Check = NonNullable<EventData<'verdict'>['checks']>[number];

/** By task and then by test: whether the test passes on the untouched workspace. */
export type TestsBefore = Map<string, Map<string, boolean>>;

/** A rescore may check other tests of the same names, so all checks of a name must agree. */
export function foldCheckedTests(
  testsBefore: TestsBefore,
  { task, tests = [] }: EventData<'premises.checked'>,
): void {
  if (task === undefined) return;
  const passes = getOrSet(testsBefore, task, () => new Map<string, boolean>());
  for (const { passToPass, failToPass, flaky, failing } of tests) {
    for (const name of passToPass) if (!passes.has(name)) passes.set(name, true);
    for (const name of [...failToPass, ...flaky, ...failing]) passes.set(name, false);
  }
}

export function isBrokenTest(testsBefore: TestsBefore, task: string, check: Check): boolean {
  if (check.pass) return false;
  if (check.passedBefore !== undefined) return check.passedBefore;
  const passes = testsBefore.get(task);
  if (!passes) return false;
  // A grader that has a name puts it before each test's, as in "unit: adds numbers".
  const { name } = check;
  return passes.get(name) ?? passes.get(name.replace(/^.*?: /, '')) ?? false;
}

/** Undefined if the ledger does not show which tests passed before. */
export function brokenTestsOf(
  testsBefore: TestsBefore,
  task: string,
  checks: readonly Check[],
): string[] | undefined {
  const isKnown =
    Boolean(testsBefore.get(task)?.size) ||
    checks.some((check) => check.passedBefore !== undefined);
  if (!isKnown) return undefined;
  return checks.filter((check) => isBrokenTest(testsBefore, task, check)).map(({ name }) => name);
}
