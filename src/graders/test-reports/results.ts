/** One test's result, whichever format reported it. */

export interface TestResult {
  name: string;
  status: 'passed' | 'failed' | 'skipped';
  /** What the runner said about a failure. */
  failure?: string;
  /** The failure of a whole file, suite or package, which a working one would not report at all. */
  isGroup?: true;
}

export function failed(name: string, failure: string): TestResult {
  return { name, status: 'failed', failure: failure.trim() };
}

export function joinName(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join(' > ');
}

/**
 * The results of a suite, file or package that failed by itself, such as in a hook. No test in it
 * counts as passed, because otherwise the failure would belong to no test.
 */
export function failGroup(name: string, failure: string, members: TestResult[]): TestResult[] {
  return members.some(({ status }) => status === 'passed')
    ? members.map((each) => (each.status === 'passed' ? failed(each.name, failure) : each))
    : [...members, { ...failed(name, failure), isGroup: true }];
}

/** The names under which runners report a file that did not load, a hook or a broken report. */
const NOT_A_TEST =
  /\.[cm]?[jt]sx?$|^the (report|TAP plan)$|" hook\b|_FailedTest|\b(initializationError|setUp(Class|Module)|TestMain)\b/;

/** The tests that really ran, whether they passed or failed. */
export function testsThatRan(results: readonly TestResult[] | null): TestResult[] {
  return (results ?? []).filter(
    ({ name, status, isGroup }) =>
      status === 'passed' || (status === 'failed' && !isGroup && !NOT_A_TEST.test(name)),
  );
}

export function hasFailure(results: readonly TestResult[]): boolean {
  return results.some(({ status }) => status === 'failed');
}
