/** Reads TAP, versions 12 to 14, with subtests. Several streams may follow one another. */
import { Parser, type Result } from 'tap-parser';
import { stringify } from 'yaml';
import { isObject } from '../../../ledgers/events/events.js';
import { failed, failGroup, hasFailure, joinName, type TestResult } from './results.js';

function resultsOf(point: Result, subtests: TestResult[] | null, comments: string): TestResult[] {
  const name = point.name || `test ${point.id}`;
  const diagnostics = isObject(point.diag) ? point.diag : null;
  const members = (subtests ?? []).map((each) => ({ ...each, name: joinName(name, each.name) }));
  if (point.skip || point.todo) return [{ name, status: 'skipped' }];
  if (point.ok) {
    return subtests || diagnostics?.type === 'suite' ? members : [{ name, status: 'passed' }];
  }
  const isExplained = (diagnostics?.failureType ?? 'subtestsFailed') === 'subtestsFailed';
  if (isExplained && hasFailure(members)) return members;
  // If a whole file crashes, Node prints its error as comments before the result.
  const crash = diagnostics && 'exitCode' in diagnostics ? comments : '';
  const details = diagnostics ? stringify({ ...diagnostics, duration_ms: undefined }) : '';
  const isGroup = subtests !== null || diagnostics?.type === 'suite';
  return isGroup ? failGroup(name, crash + details, members) : [failed(name, crash + details)];
}

/** Returns a list that fills as the parser reads. */
function collect(parser: Parser): TestResult[] {
  const results: TestResult[] = [];
  let subtests: TestResult[] | null = null;
  let [count, comments] = [0, ''];
  /** A failure without diagnostics, which the comments after it describe, as in Bats. */
  let undescribed: TestResult | undefined;
  parser.on('child', (child: Parser) => (subtests = collect(child)));
  parser.on('comment', (line: string) => {
    const text = line.replace(/^# ?/, '');
    if (undescribed) undescribed.failure = (undescribed.failure ?? '') + text;
    else if (!text.startsWith('Subtest:')) comments += text;
  });
  parser.on('assert', (point: Result) => {
    const added = resultsOf(point, subtests, comments);
    for (const each of added) results.push(each);
    undescribed = added.find(({ failure }) => failure === '');
    [subtests, comments] = [null, ''];
    count++;
  });
  parser.on('complete', () => {
    const planned = parser.planStart < 0 ? null : parser.planEnd - parser.planStart + 1;
    if (parser.bailedOut) {
      results.push(failed('the TAP plan', `it bailed out: ${String(parser.bailedOut)}`));
    } else if (planned === null) {
      results.push(failed('the TAP plan', 'the output ended without a plan, such as 1..3'));
    } else if (planned !== count) {
      results.push(failed('the TAP plan', `${planned} tests were planned, and ${count} ran`));
    }
  });
  return results;
}

/** The parser reads one stream, and would ignore the tests of any that follow it. */
function splitStreams(text: string): string[] {
  const starts = [0];
  let [hasPlan, hasTests, hasEnded] = [false, false, false];
  for (const { 0: line, index } of text.matchAll(
    /^(TAP version \d|1\.\.\d|(not )?ok\b|# Subtest)/gm,
  )) {
    const [isVersion, isPlan] = [line.startsWith('TAP'), line.startsWith('1')];
    if (hasEnded || isVersion || (isPlan && hasPlan)) {
      starts.push(index);
      [hasPlan, hasTests] = [false, false];
    }
    hasEnded = isPlan && hasTests;
    hasPlan ||= isPlan;
    hasTests ||= !isPlan && !isVersion;
  }
  return starts.map((start, index) => text.slice(start, starts[index + 1]));
}

export function readTap(text: string): TestResult[] {
  // The parser would not recognise a plan or a YAML block that has spaces after it.
  return splitStreams(text.replace(/(?<=\S)[ \t]+$/gm, ''))
    .filter((stream) => /^(TAP version \d|1\.\.\d|(not )?ok \d)/m.test(stream))
    .flatMap((stream) => {
      const parser = new Parser();
      const results = collect(parser);
      parser.end(`${stream}\n`);
      return results;
    });
}
