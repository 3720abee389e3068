/** Works out which tests a run must pass, from test runs before and after the task's solution. */
import type { TestSets } from '../../ledgers/events/fields.js';
import { groupBy, unique } from '../../projections/base/collections.js';
import type { TestRun } from './grader.js';
import { testsThatRan } from './test-reports/results.js';

/**
 * A test that passes in some repeats and not in others is flaky, whether that is before the solution
 * or after it. A test that did not run has not passed.
 */
export function classifyTests(before: readonly TestRun[], after: readonly TestRun[]): TestSets {
  const named = (runs: readonly TestRun[], status: string) =>
    runs.map(({ results }) =>
      (results ?? []).filter((each) => each.status === status).map(({ name }) => name),
    );
  const [passedBefore = [], passedAfter = []] = [before, after].map((runs) =>
    named(runs, 'passed').map((names) => new Set(names)),
  );
  const passes = (runs: Set<string>[], name: string) => unique(runs.map((run) => run.has(name)));

  const sets: TestSets = { failToPass: [], passToPass: [], flaky: [], failing: [] };
  for (const name of unique([...named(after, 'passed'), ...named(after, 'failed')].flat())) {
    const [was, now] = [passes(passedBefore, name), passes(passedAfter, name)];
    if (was.length > 1 || now.length > 1) sets.flaky.push(name);
    else if (!now[0]) sets.failing.push(name);
    else (was[0] ? sets.passToPass : sets.failToPass).push(name);
  }
  return sets;
}

/** A test's name without its parameters and numbers, which may depend on the code under test. */
const patternOf = (name: string) => name.replace(/ \(\d+\)$|\[.*]|[\da-f]*\d[\da-f]*/g, '');

/** Of the tests that ran on the untouched workspace, those that `run` skipped or left out. */
export function droppedTests(ranBefore: readonly string[], { results }: TestRun): string[] {
  const all = results ?? [];
  const statuses = new Map(all.map(({ name, status }) => [name, status]));
  const known = new Set(ranBefore);
  const added = testsThatRan(all).filter(({ name }) => !known.has(name));
  const renamed = groupBy(added, ({ name }) => patternOf(name));
  return ranBefore.filter((name) => {
    const status = statuses.get(name);
    if ((status && status !== 'skipped') || renamed.get(patternOf(name))?.pop()) return false;
    // A suite is reported under its own name only while it fails by itself.
    return !added.some((each) => each.name.startsWith(`${name} > `));
  });
}

/**
 * The tests that a solution brought with it, such as those that Rust keeps beside the code. Their
 * names are in the `solved` files and in none of the `given` ones, so no run could be expected to
 * have them.
 */
export function testsOfSolution(
  names: readonly string[],
  solved: readonly string[],
  isGiven: (text: string) => boolean,
): string[] {
  return names.filter((name) => {
    const own =
      name
        .replace(/(\[.*])?( \(\d+\))?$/, '')
        .split(/ > |::/)
        .at(-1) ?? name;
    return solved.some((text) => text.includes(own)) && !isGiven(own);
  });
}

export function expectedOf({ failToPass, passToPass }: TestSets): string[] {
  return [...failToPass, ...passToPass];
}
