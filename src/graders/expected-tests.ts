/** Works out which tests a run must pass, from test runs before and after the task's solution. */
import type { TestSets } from '../../ledgers/events/fields.js';
import { unique } from '../../projections/base/collections.js';
import type { TestRun } from './grader.js';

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

export function expectedOf({ failToPass, passToPass }: TestSets): string[] {
  return [...failToPass, ...passToPass];
}
