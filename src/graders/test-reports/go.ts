/** Reads the events of `go test -json`, which `go doc test2json` describes. */
import * as z from 'zod/mini';
import { getOrSet } from '../../../projections/base/collections.js';
import { eventsIn } from '../../../projections/agents/transcript.js';
import { failed, failGroup, hasFailure, joinName, type TestResult } from './results.js';

const optionalText = z.optional(z.string());
const eventSchema = z.object({
  Action: z.string(),
  Package: optionalText,
  Test: optionalText,
  Output: optionalText,
  /** The package that is being built, in the events of a build. */
  ImportPath: optionalText,
  FailedBuild: optionalText,
});

interface Progress {
  output: string;
  /** The action that ended it: `pass`, `fail` or `skip`. */
  ending?: string;
}

function resultOf(name: string, { output, ending }: Progress): TestResult {
  if (ending === 'pass') return { name, status: 'passed' };
  if (ending === 'skip') return { name, status: 'skipped' };
  const text = output.replace(/^=== [A-Z]+ .*\n/gm, '');
  return failed(name, ending ? text : `it started and never ended\n${text}`);
}

export function readGoTest(text: string): TestResult[] {
  // Each package has its tests by name, and its own progress under the empty name.
  const packages = new Map<string, Map<string, Progress>>();
  const builds = new Map<string | undefined, string>();
  for (const line of text.split('\n')) {
    const event = eventSchema.safeParse(eventsIn({ text: line })[0]).data;
    if (!event) continue;
    const { Action, Package = '', Test = '', Output = '', ImportPath, FailedBuild } = event;
    if (ImportPath) {
      builds.set(ImportPath, (builds.get(ImportPath) ?? '') + Output);
      continue;
    }
    const tests = getOrSet(packages, Package, () => new Map<string, Progress>());
    const progress = getOrSet(tests, Test, (): Progress => ({ output: '' }));
    progress.output += Output + (builds.get(FailedBuild) ?? '');
    // With -count, a test that fails once has failed.
    if (/^(pass|fail|skip)$/.test(Action) && progress.ending !== 'fail') progress.ending = Action;
  }
  return [...packages].flatMap(([path, tests]) => {
    const members = [...tests]
      .filter(([name, { ending }]) => name !== '' && (ending ?? !name.startsWith('Benchmark')))
      .map(([name, progress]) => resultOf(joinName(path, name), progress));
    const { status, failure = '' } = resultOf(path, tests.get('') ?? { output: '' });
    return status === 'failed' && !hasFailure(members)
      ? failGroup(path || 'the package', failure, members)
      : members;
  });
}
