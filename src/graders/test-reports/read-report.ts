/** Finds out which format a test runner wrote, and reads each test's result from it. */
import { stripVTControlCharacters } from 'node:util';
import { groupBy } from '../../../projections/base/collections.js';
import type { TestResult } from './results.js';

const MAX_NAME_LENGTH = 500;

/** Each reader is loaded only when it is needed, to keep its library out of the start-up. */
const FORMATS = [
  {
    start: /^ *\{.*"Action": ?"(start|run|output|pass|fail|skip|build-output)"/m,
    load: async () => (await import('./go.js')).readGoTest,
  },
  {
    start: /^ *\{\s*"num(Failed|Total)TestSuites"/m,
    load: async () => (await import('./jest.js')).readJest,
  },
  {
    start: /^(TAP version \d|1\.\.\d|(not )?ok \d)/m,
    load: async () => (await import('./tap.js')).readTap,
  },
  { start: /<testsuites?[\s/>]/, load: async () => (await import('./junit.js')).readJunit },
];

const WORST_FIRST = ['failed', 'skipped', 'passed'];

/**
 * Numbers the tests that share a name, worst result first. So adding a passing test of the same
 * name never hides a failure.
 */
function withUniqueNames(results: TestResult[]): TestResult[] {
  return [...groupBy(results, ({ name }) => name).values()].flatMap((same) =>
    same
      .toSorted((a, b) => WORST_FIRST.indexOf(a.status) - WORST_FIRST.indexOf(b.status))
      .map((each, index) =>
        index === 0 ? each : { ...each, name: `${each.name} (${index + 1})` },
      ),
  );
}

/**
 * Returns null if the text holds no report. `normalise` rewrites each name and failure, and must
 * remove whatever differs from one grading to the next, such as the workspace's path.
 */
export async function readReport(
  text: string,
  normalise = (each: string) => each,
): Promise<TestResult[] | null> {
  const plain = stripVTControlCharacters(text);
  // A report may quote another format in a failure's text, so the format that starts first counts.
  const [format] = FORMATS.map((each) => ({ ...each, at: plain.search(each.start) }))
    .filter(({ at }) => at >= 0)
    .sort((a, b) => a.at - b.at);
  if (!format) return null;
  const clean = (each: string) => normalise(stripVTControlCharacters(each));
  const results = (await format.load())(plain).map(({ name, failure, ...rest }) => ({
    // A name must come back from the ledger unchanged, which half a surrogate pair would not.
    name: Buffer.from(clean(name).slice(0, MAX_NAME_LENGTH)).toString().trim() || 'unnamed',
    ...rest,
    ...(failure !== undefined && { failure: clean(failure) }),
  }));
  return withUniqueNames(results);
}
