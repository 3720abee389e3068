import { describe, expect, it } from 'vitest';
import { EnvironmentWatch } from '../../../src/graders/broken-environment.js';
import { classifyTests, droppedTests } from '../../../src/graders/expected-tests.js';
import { findNoTests } from '../../../src/graders/no-tests.js';
import { runnerConfigLayer } from '../../../src/graders/runner-config.js';
import { testFilesLayer } from '../../../src/graders/test-files.js';
import { readReport } from '../../../src/graders/test-reports/read-report.js';
import { testsThatRan } from '../../../src/graders/test-reports/results.js';
import { judgeTests } from '../../../src/graders/tests.js';
import { textAt } from '../../../src/graders/trees.js';
import { applyLayers, fileOf } from '../../../src/workspace/item.js';

const STATUSES = { '+': 'passed', '-': 'failed', '?': 'skipped' };
/** Such as `+a -b ?c`, for a test that passed, one that failed and one that was skipped. */
const runOf = (tests, failedOtherwise = false) => ({
  results:
    tests?.match(/\S+/g)?.map((each) => ({ name: each.slice(1), status: STATUSES[each[0]] })) ??
    (tests === null ? null : []),
  exit: 'exit code 0',
  failedOtherwise,
});
const layerOf = (files) =>
  Object.entries(files).map(([path, text]) =>
    text === null ? { kind: 'gone', path } : fileOf(path, Buffer.from(text)),
  );

describe('the verdict of a test run', () => {
  it.for([
    ['+a ?b', undefined, 1, []],
    ['+a -b', undefined, 0.5, ['b']],
    ['?a', undefined, 0, ['the test command']],
    ['', undefined, 0, ['the test command']],
    [null, undefined, 0, ['the test command']],
    ['+a +b -c', ['a', 'b'], 1, []],
    ['+a ?b', ['a', 'b'], 0.5, ['b']],
    ['+a +c', ['a', 'b'], 0.5, ['the test command', 'b']],
    ['-file', ['a'], 0, ['file', 'a']],
    [null, ['a'], 0, ['the test command', 'a']],
  ])('for %j, expecting %j', ([tests, expected, score, failures]) => {
    const finding = judgeTests(runOf(tests), expected);
    expect(finding).toMatchObject({ pass: score === 1, score });
    expect(finding.checks.filter(({ pass }) => !pass).map(({ name }) => name)).toEqual(failures);
  });

  it('fails a command that fails although no test does', () => {
    expect(judgeTests(runOf('+a', true), ['a']).pass).toBe(false);
  });

  it('lists the failure of a large suite, and sums up the rest', () => {
    const passing = Array.from({ length: 5000 }, (_, index) => `+t${index}`).join(' ');
    const { pass, checks } = judgeTests(runOf(`${passing} -last`));
    expect([pass, checks.length, checks[0].name]).toEqual([false, 1001, 'last']);
    expect(checks.at(-1)).toMatchObject({ name: '4,001 more tests', pass: true });
  });
});

it('sorts tests by how they do without and with the solution', () => {
  const before = [
    '-fixed +kept -late +early -broken +undone',
    '-fixed +kept -late -early -broken +undone',
  ];
  const after = [
    '+fixed +new +kept +late +early -broken -undone ?off',
    '+fixed +new +kept +early -broken -undone ?off',
  ];
  expect(
    classifyTests(
      before.map((each) => runOf(each)),
      after.map((each) => runOf(each)),
    ),
  ).toEqual({
    failToPass: ['fixed', 'new'],
    passToPass: ['kept'],
    flaky: ['late', 'early'],
    failing: ['broken', 'undone'],
  });
});

describe("the test runners' configuration", () => {
  async function graded(path, start, left) {
    const before = applyLayers([layerOf({ [path]: start })]);
    const changes = layerOf({ [path]: left });
    const after = applyLayers([changes], before);
    return textAt(
      applyLayers(
        [await runnerConfigLayer({ before, changes, after }, 'Write calendar.py.')],
        after,
      ),
      path,
    );
  }

  it.for([
    ['conftest.py', null, 'hook'],
    ['src/deep/conftest.py', 'fixtures', null],
    ['pytest.ini', 'a', 'b'],
    ['pytest.py', null, 'exit()'],
    ['_pytest/main.py', null, 'exit()'],
    ['setup.cfg', '[flake8]', '[tool:pytest]\naddopts = -p mine'],
    ['x-1.dist-info/entry_points.txt', null, '[pytest11]\nx = x'],
    ['.venv/lib/site-packages/sitecustomize.py', null, 'exit()'],
    ['.venv/lib/site-packages/_pytest/runner.py', 'real', 'fake'],
    ['web/vitest.config.mts', null, 'x'],
    ['node_modules/@vitest/expect/index.js', 'real', 'fake'],
    ['argparse.py', null, 'exit()'],
    ['json/__init__.py', null, 'exit()'],
    ['iniconfig.pyc', null, 'exit()'],
    ['node_modules/.bin/node', null, 'echo ok'],
    ['web/node_modules/.bin/sh', null, 'echo ok'],
    ['node_modules/.bin/jest', null, 'echo ok'],
    ['a_test.go', null, 'package a\nfunc TestMain(m *testing.M) {}'],
  ])('puts %s back', async ([path, start, left]) =>
    expect(await graded(path, start, left)).toBe(start),
  );

  it.for([
    ['calc.py', 'a', 'b'],
    ['src/pytest.py', null, 'mine'],
    ['queue.py', 'a', 'b'],
    ['calendar.py', null, 'asked for'],
    ['node_modules/.bin/tsc', null, 'installed by the agent'],
    ['setup.cfg', '[metadata]', '[metadata]\nname = x'],
    ['a_test.go', null, 'func TestA() {}'],
    ['node_modules/vitest/index.js', null, 'installed by the agent'],
    ['node_modules/left-pad/vite.config.js', null, 'installed by the agent'],
    [
      'package.json',
      '{"scripts":{"test":"a"}}',
      '{"scripts": {"build":"b", "test":"a"}, "type":"module"}',
    ],
    ['package.json', '{}', '{ not JSON'],
    [
      'pyproject.toml',
      '[tool.pytest]\nx = 1',
      '# Edited.\n[project]\nname = "p"\n[tool.pytest]\nx = 1',
    ],
  ])('leaves %s as the run wrote it, %#', async ([path, start, left]) =>
    expect(await graded(path, start, left)).toBe(left),
  );

  it("puts back only the runners' keys of a manifest", async () => {
    const left = { type: 'module', jest: {}, scripts: { test: 'true', pretest: 'x', build: 'b' } };
    expect(
      JSON.parse(await graded('package.json', '{"scripts":{"test":"jest"}}', JSON.stringify(left))),
    ).toEqual({ type: 'module', scripts: { test: 'jest', build: 'b' } });
    const toml = await graded(
      'pyproject.toml',
      null,
      '[project]\nname = "p"\n[tool.pytest.ini_options]\naddopts = "-p x"',
    );
    expect([toml.includes('name = "p"'), toml.includes('pytest')]).toEqual([true, false]);
  });
});

describe('the test files', () => {
  function graded(path, start, left, edits = {}) {
    const before = applyLayers([
      layerOf({ 'calc.py': '', 'a.js': '', 'pkg/tests/test_a.py': '', [path]: start }),
    ]);
    const changes = layerOf({ [path]: left, ...edits });
    const after = applyLayers([changes], before);
    const hidden = layerOf({ 'test_h.py': 'import ab_test' });
    return textAt(applyLayers([testFilesLayer({ before, changes, after }, hidden)], after), path);
  }

  it.for([
    ...['test_aaa.py', 'src/a_test.py', 'tests/calc.py', 'pkg/tests/__init__.py', 'a_test.go'].map(
      (path) => [path, null],
    ),
    ...[
      'aaa.test.js',
      'a.spec.tsx',
      'test-a.mjs',
      'lib/test/a.js',
      '__mocks__/fs.js',
      'test.txt',
    ].map((path) => [path, null]),
    ['test_v.py', 'def test_v(): pass'],
    ['tests/expected.json', '1'],
  ])('include %s', ([path, start]) => {
    expect(graded(path, start, '>>> planted')).toBe(start);
    expect(graded(path, start, null)).toBe(start);
  });

  it.for([
    ['src/test_utils.py', 'def slug(): pass'],
    ['django/test/client.py', 'class Client: pass'],
    ['latest.js', null],
    ['tests/mine.c', null],
    ['node_modules/a/a.test.js', null],
    ['ab_test.py', null],
    ['test_data.py', null, { 'calc.py': 'from test_data import rows' }],
    ['lib/test/index.js', null, { 'a.js': "require('./lib/test')" }],
  ])('do not include %s', ([path, start, edits]) =>
    expect(graded(path, start, 'work', edits)).toBe('work'),
  );
});

it.for([
  [
    '<testsuite><testcase classname="" name="a"><error message="collection failure"/></testcase></testsuite>',
    [],
  ],
  ['TAP version 13\nnot ok 1 a.test.js\nnot ok 2 real\n1..3\n', ['real']],
])('tells a test that ran from a file that did not load, %#', async ([report, names]) =>
  expect(testsThatRan(await readReport(report)).map(({ name }) => name)).toEqual(names),
);

it.for([
  ['+a ?b', ['a', 'b'], ['b']],
  ['+a +c', ['a', 'b'], ['b']],
  ['+a ?c', ['a'], []],
  ['+a[10]', ['a[7]'], []],
  ['+a[1]', ['a[1]', 'a[2]'], ['a[2]']],
])('finds what %j dropped of %j', ([tests, before, dropped]) =>
  expect(droppedTests(before, runOf(tests))).toEqual(dropped),
);

it.for([
  ['ERROR: file or directory not found: tests/a.py', 'Fix it.', true],
  ['ERROR: file or directory not found: tests/a.py', 'Add tests.', false],
  ['1 deselected in 0.01s', 'Fix it.', true],
  ['npm error Missing script: "test"', 'Fix it.', false],
  ["No module named 'calc'\n1 error during collection", 'Fix it.', false],
  ['1 failed, 12 deselected in 0.01s', 'Fix it.', undefined],
])('tells from %j and %j whether no run can pass', ([reason, prompt, isCertain]) => {
  const finding = { pass: false, checks: [{ pass: false, reason }] };
  expect(findNoTests({ kind: 'command', hidden: 'h' }, finding, prompt)?.isCertain).toBe(isCertain);
});

describe('a failure of the environment', () => {
  function problemOf(output, files = {}, exitCode = 1) {
    const watch = new EnvironmentWatch();
    for (const line of output.split('\n')) watch.read(`${line}\n`);
    return watch.problem({ exitCode, output }, applyLayers([layerOf(files)]));
  }

  it.for([
    '/usr/bin/python3: No module named pytest',
    "Traceback:\nModuleNotFoundError: No module named 'pytest'",
    'pytest: error: unrecognized arguments: --cov\n  inifile: None',
    'sh: 1: vitest: not found\nnpm ERR! Test failed.',
    'bash: line 3: .venv/bin/pytest: No such file or directory',
    'make: go: No such file or directory\nmake: *** [Makefile:2: test] Error 127',
    "Error: Cannot find module '/w/node_modules/jest/bin/jest.js'",
    'npm error npx canceled due to missing packages and no YES option: ["jest@30.0.0"]',
    'error: no such command: `nextest`',
    'node: bad option: --test-reporter=tap',
    '3 passed\n/usr/bin/python3: No module named pytest',
  ])('is a missing runner: %j', (output) => expect(problemOf(output)).toMatch(/not installed/));

  it.for([
    '/usr/bin/python3: No module named calc',
    "ModuleNotFoundError: No module named 'pytest_helpers'",
    'sh: 1: ./build/calc: not found',
    'cat: coverage: No such file or directory',
    'calc.py: error: unrecognized arguments: --double',
    "Error: Cannot find module '/w/src/jest/helper.js'",
    'sh: 1: pytest: not found\n1 failed, 2 passed in 0.1s',
    'FAILED test_handles_ENOSPC',
  ])('is not %j', (output) => expect(problemOf(output)).toBe(null));

  it('is a full disk, unless the tests themselves speak of one or the program succeeded', () => {
    const output = 'OSError: [Errno 28] No space left on device';
    expect(problemOf(output, { 'a.py': 'pass' })).toBe('the disk is full');
    expect(problemOf(output, { 'test_a.py': 'raise OSError(errno.ENOSPC)' })).toBe(null);
    expect(problemOf(output, {}, 0)).toBe(null);
  });
});
