/** Reads JUnit XML. Text around it is ignored, and several documents may follow one another. */
import { Parser } from 'htmlparser2';
import { failed, joinName, type TestResult } from './results.js';

interface TestCase {
  name: string;
  attributes: Record<string, string | undefined>;
  failures: { message: string; text: string }[];
  skip?: string;
  output: string;
}

/** Node writes this class name for every test, and nests the tests in their suites instead. */
const NODE_CLASS_NAME = 'test';

function resultOf({ name, attributes, failures, skip, output }: TestCase): TestResult {
  const status = attributes.status?.toLowerCase() ?? '';
  // Node reports a failure of a `todo` test, but does not count it.
  if (skip !== 'todo' && (failures.length > 0 || /^(fail|error)/.test(status))) {
    const texts = failures.map(({ message, text }) =>
      text.includes(message) ? text : `${message}\n${text}`,
    );
    // CTest gives a failure no text, and puts what the test printed in <system-out>.
    const result = failed(name, [...texts, output].map((text) => text.trim()).join('\n'));
    const isGroup = attributes.name === '' || failures[0]?.message === 'collection failure';
    return isGroup ? { ...result, isGroup } : result;
  }
  const isSkipped = skip !== undefined || /^(notrun|disabled|skip)/.test(status);
  return { name, status: isSkipped ? 'skipped' : 'passed' };
}

export function readJunit(xml: string): TestResult[] {
  const results: TestResult[] = [];
  const [open, suites]: [string[], (string | undefined)[]] = [[], []];
  let current: TestCase | undefined;
  const parser = new Parser(
    {
      onopentag(tag, attributes: TestCase['attributes']) {
        open.push(tag);
        if (tag === 'testsuite') suites.push(attributes.name);
        else if (tag === 'testcase') {
          const { classname, name = 'unnamed' } = attributes;
          const group = classname && classname !== NODE_CLASS_NAME ? [classname] : suites;
          const fullName = joinName(...group.filter((part) => part !== name), name);
          current = { name: fullName, attributes, failures: [], output: '' };
        } else if (tag === 'failure' || tag === 'error') {
          current?.failures.push({ message: attributes.message ?? '', text: '' });
        } else if (tag === 'skipped' && current) current.skip = attributes.type ?? '';
      },
      ontext(text) {
        const [tag = '', failure] = [open.at(-1), current?.failures.at(-1)];
        if (failure && (tag === 'failure' || tag === 'error')) failure.text += text;
        else if (current && tag.startsWith('system-')) current.output += text;
      },
      onclosetag(tag) {
        open.pop();
        if (tag === 'testsuite') suites.pop();
        if (tag !== 'testcase' || !current) return;
        results.push(resultOf(current));
        current = undefined;
      },
    },
    { xmlMode: true },
  );
  // The parser is never ended, since that would close the elements of a report that was cut short.
  parser.write(xml.slice(xml.search(/<testsuites?[\s/>]/)));
  const isCutShort = open.some((tag) => tag.startsWith('testsuite'));
  return isCutShort ? [...results, failed('the report', 'its XML is cut short')] : results;
}
