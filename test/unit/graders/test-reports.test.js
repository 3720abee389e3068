import { describe, expect, it } from 'vitest';
import { readReport } from '../../../src/graders/test-reports/read-report.js';
import { jsonLines } from '../../support/command.js';

const summary = async (text) =>
  (await readReport(text))?.map(({ name, status }) => `${status} ${name}`) ?? null;
const failureIn = async (text) => (await readReport(text)).find(({ failure }) => failure).failure;

it.for(['', 'ok  \tcalc\t0.01s\n', 'Ran 2 tests\n\nOK\n', '{"pass": true}\n'])(
  'finds no report in %j',
  async (text) => expect(await readReport(text)).toBe(null),
);

describe('JUnit XML', () => {
  const suite = (cases) => `<?xml version="1.0"?><testsuite name="s">${cases}</testsuite>`;

  it.for([
    ['<testcase classname="a.b" name="c &amp; d"/>', 'passed a.b > c & d'],
    ['<testcase classname="c" name="c"></testcase>', 'passed c'],
    ['<testcase classname="test" name="c"/>', 'passed s > c'],
    ['<testcase name="c"><failure/></testcase>', 'failed s > c'],
    ['<testcase name="c"><skipped/><error message="teardown"/></testcase>', 'failed s > c'],
    ['<testcase name="c"><skipped type="pytest.xfail"/></testcase>', 'skipped s > c'],
    ['<testcase name="c"><skipped type="todo"/><failure/></testcase>', 'skipped s > c'],
    ['<testcase name="c" status="notrun"/>', 'skipped s > c'],
    ['<testcase name="c" status="fail"/>', 'failed s > c'],
    ['<testcase name="c"><flakyFailure>once</flakyFailure></testcase>', 'passed s > c'],
    [
      '<testcase name="c"><system-out><![CDATA[<failure/>]]></system-out></testcase>',
      'passed s > c',
    ],
    ['<testcase name="c"><failure>\nok 1 - quoted TAP\n</failure></testcase>', 'failed s > c'],
  ])('reads %s', async ([xml, expected]) => expect(await summary(suite(xml))).toEqual([expected]));

  it('keeps the message, the text and what the test printed, without colours', async () => {
    const xml = suite(
      '<testcase name="c"><failure message="1 &lt; 2&#10;">\x1b[31mat a.js\x1b[0m</failure><system-out>log</system-out></testcase>',
    );
    expect(await failureIn(xml)).toBe('1 < 2\n\nat a.js\nlog');
  });

  it('reads several documents among other output', async () => {
    const text = `> npm test <x\n${suite('<testcase name="a"/>')}\n1 passed\n${suite('<testcase name="b"/>')}`;
    expect(await summary(text)).toEqual(['passed s > a', 'passed s > b']);
  });

  it('has a failure wherever the report is cut', async () => {
    const xml = suite('<testcase name="a"/><testcase name="b"><failure>no</failure></testcase>');
    for (let length = xml.indexOf('<testcase'); length < xml.length; length++) {
      expect(await summary(xml.slice(0, length))).toContain('failed the report');
    }
  });

  it('numbers tests of one name so that an added pass hides no failure', async () => {
    const xml = suite('<testcase name="a"/><testcase name="a"><failure/></testcase>');
    expect(await summary(xml)).toEqual(['failed s > a', 'passed s > a (2)']);
  });
});

describe('TAP', () => {
  const lines = (...each) => `${each.join('\n')}\n`;

  it.for([
    [
      ['1..2', 'ok 1 - a \\# b', 'not ok 2'],
      ['passed a # b', 'failed test 2'],
    ],
    [
      ['ok 1 a # SKIP', 'not ok 2 b # TODO', '1..2'],
      ['skipped a', 'skipped b'],
    ],
    [
      ['1..2', 'ok 1 a'],
      ['passed a', 'failed the TAP plan'],
    ],
    [
      ['TAP version 13', 'ok 1 a'],
      ['passed a', 'failed the TAP plan'],
    ],
    [
      ['1..1', 'ok 1 a', 'Bail out! no database'],
      ['passed a', 'failed the TAP plan'],
    ],
    [['1..0 # skip everything'], []],
    [
      ['> npm test', 'TAP version 13', 'ok 1 a', '1..1', 'TAP version 13', 'not ok 1 b', '1..1'],
      ['passed a', 'failed b'],
    ],
    [
      ['ok 1 a', '1..1', 'not ok 1 b', '1..1'],
      ['passed a', 'failed b'],
    ],
    [
      ['1..1', 'ok 1 a', '1..2', 'ok 1 b', 'not ok 2 c'],
      ['passed a', 'passed b', 'failed c'],
    ],
    [
      ['# Subtest: s', '    ok 1 a', '    not ok 2 b', '    1..2', 'not ok 1 s', '1..1'],
      ['passed s > a', 'failed s > b'],
    ],
    [
      ['1..1', 'ok 1 - s # time=3ms {', '    1..1', '    ok 1 - a # time=1ms', '}'],
      ['passed s > a'],
    ],
    [['# Subtest: s', '    ok 1 a', '    1..1', 'not ok 1 s', '1..1'], ['failed s > a']],
    [['ok 1 empty', '  --- ', "  type: 'suite'", '  ...', '1..1'], []],
  ])('reads %j', async ([given, expected]) =>
    expect(await summary(lines(...given))).toEqual(expected),
  );

  it('takes the failure from the YAML block, or else from the comments after it', async () => {
    expect(
      await failureIn(
        lines('not ok 1 a', '  ---', '  duration_ms: 1', '  error: 1 == 2', '  ...', '1..1'),
      ),
    ).toBe('error: 1 == 2');
    expect(await failureIn(lines('1..1', 'not ok 1 a', '# (in a.bats, line 2)'))).toContain(
      'line 2',
    );
  });
});

describe('go test -json', () => {
  const events = (...rows) =>
    jsonLines(rows.map(([Action, Test, Output]) => ({ Action, Package: 'p', Test, Output })));

  it.for([
    [
      [['pass', 'A'], ['skip', 'B'], ['fail', 'C/x'], ['fail']],
      ['passed p > A', 'skipped p > B', 'failed p > C/x'],
    ],
    [
      [['pass', 'A'], ['run', 'B'], ['fail']],
      ['passed p > A', 'failed p > B'],
    ],
    [[['fail', 'A'], ['pass', 'A'], ['fail']], ['failed p > A']],
    [[['pass', 'A'], ['output', undefined, 'leaked'], ['fail']], ['failed p > A']],
    [[['start'], ['skip']], []],
    [[['start'], ['fail']], ['failed p']],
  ])('reads %j', async ([rows, expected]) =>
    expect(await summary(events(...rows))).toEqual(expected),
  );

  it("gives a package that does not build its compiler's error", async () => {
    const text = jsonLines([
      { ImportPath: 'p [p.test]', Action: 'build-output', Output: 'undefined: x\n' },
      { Action: 'fail', Package: 'p', FailedBuild: 'p [p.test]' },
    ]);
    expect(await failureIn(text)).toBe('undefined: x');
  });
});

describe("Jest's JSON", () => {
  const test = (title, status) => ({ ancestorTitles: ['d'], title, status, failureMessages: [] });
  const report = {
    numFailedTestSuites: 1,
    testResults: [
      {
        name: 'a.js',
        status: 'passed',
        assertionResults: [test('x', 'passed'), test('y', 'todo')],
      },
      { name: 'b.js', status: 'failed', message: 'SyntaxError', assertionResults: [] },
    ],
  };

  it.for([`> jest\n${JSON.stringify(report)}\n`, JSON.stringify(report, null, 2)])(
    'is read on one line or on many, %#',
    async (text) =>
      expect(await summary(text)).toEqual([
        'passed a.js > d > x',
        'skipped a.js > d > y',
        'failed b.js',
      ]),
  );

  it('fails if it is cut short', async () =>
    expect(await summary(JSON.stringify(report).slice(0, -9))).toEqual(['failed the report']));
});
