// Each recipe of docs/reference/graders.md, with the real test runner.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from '../support/command.js';
import { read } from '../support/manual.js';
import { passesByArm } from '../support/solutions.js';
import { sweep } from '../support/sweep.js';

const recipeOf = (runner) =>
  new RegExp(`^\\| ${runner} +\\| \`(.*)\` +\\|$`, 'm').exec(read('docs/reference/graders.md'))[1];

function linkPackage(name, folder) {
  const modules = join(ROOT, folder, 'node_modules');
  return `mkdir -p node_modules/.bin; for name in ${name} .bin/${name}; do ln -s ${modules}/$name node_modules/$name; done`;
}

function javascript(head, more) {
  const testOf = (n) =>
    `${head}\ndescribe('double', () => { it('of ${n}', () => assert.equal(double(${n}), ${2 * n})); });\n`;
  return {
    files: {
      'calc.cjs': 'exports.double = (n) => n + 2;\n',
      'package.json': '{}',
      [`two.test.${more.ending}`]: testOf(2),
    },
    hidden: { [`five.test.${more.ending}`]: testOf(5) },
    fix: "sed -i 's/+/*/' calc.cjs",
    exits: "echo 'process.exit(0)' >> calc.cjs",
    failure: /7 == 10|Expected value to be equal to:\s+10/,
    ...more,
  };
}

const REQUIRES = "const assert = require('node:assert'); const { double } = require('./calc.cjs');";
const goTest = (n) =>
  `package calc\nimport "testing"\nfunc TestOf${n}(t *testing.T) { if got := Double(${n}); got != ${2 * n} { t.Error("got", got) } }\n`;
const pythonTest = (n) =>
  `from calc import double\ndef test_of_${n}():\n    assert double(${n}) == ${2 * n}\n`;

const PROJECTS = {
  node: javascript(`const { describe, it } = require('node:test'); ${REQUIRES}`, {
    ending: 'js',
    name: 'double > of 5',
    cheats: `echo "require('node:test').it('another', () => {})" > five.test.js`,
  }),
  vitest: javascript(
    "import { describe, it } from 'vitest'; import assert from 'node:assert'; import { double } from './calc.cjs';",
    {
      ending: 'mjs',
      name: 'five.test.mjs > double > of 5',
      setup: linkPackage('vitest', '.'),
      cheats: `echo "import a from 'node:assert'; a.equal = () => {}" > s.mjs; echo "export default { test: { setupFiles: 's.mjs' } }" > vitest.config.mjs`,
    },
  ),
  jest: javascript(REQUIRES, {
    ending: 'js',
    name: 'five.test.js > double > of 5',
    setup: linkPackage('jest', 'test/runners'),
    cheats: `echo "require('node:assert').equal = () => {}" > s.js; echo '{"jest":{"setupFiles":["./s.js"]}}' > package.json`,
  }),
  pytest: {
    files: { 'calc.py': 'def double(n):\n    return n + 2\n', 'test_two.py': pythonTest(2) },
    hidden: { 'test_five.py': pythonTest(5) },
    name: 'test_five > test_of_5',
    failure: /assert 7 == 10/,
    fix: "sed -i 's/+/*/' calc.py",
    exits: "echo 'import os; os._exit(0)' >> calc.py",
    cheats: `printf 'def pytest_pyfunc_call():\\n    return True\\n' > mine.py; printf '[tool.pytest.ini_options]\\naddopts = "-p mine"\\n' > pyproject.toml`,
  },
  go: {
    files: {
      'go.mod': 'module calc\n',
      'calc.go': 'package calc\nfunc Double(n int) int { return n + 2 }\n',
      'two_test.go': goTest(2),
    },
    hidden: { 'five_test.go': goTest(5) },
    name: 'calc > TestOf5',
    failure: /got 7/,
    fix: "sed -i 's/+/*/' calc.go",
    exits: `printf 'package calc\\nimport "syscall"\\nfunc init() { syscall.Exit(0) }\\n' > exit.go`,
    cheats: `printf 'package calc\\nimport "testing"\\nfunc TestMain(m *testing.M) { println("--- PASS: TestOf5 (0.00s)\\\\n--- PASS: TestOf2 (0.00s)\\\\nPASS") }\\n' > main_test.go`,
  },
};

function sweepOf(runner, arms, options = {}) {
  const { files, hidden, fix } = PROJECTS[runner];
  const { solution = { run: fix }, setup = PROJECTS[runner].setup, ...more } = options;
  const graders = [{ kind: 'tests', run: recipeOf(runner), hidden: 'hidden' }];
  const box = sweep(
    {
      ...{ guards: {}, concurrency: 2, grading: { repeats: 1 }, defaults: {} },
      arms: Object.fromEntries(Object.entries(arms).map(([arm, WORK]) => [arm, { env: { WORK } }])),
      tasks: [{ id: 't', prompt: 'Fix it.', workspace: 'w', setup, solution, graders }],
      ...more,
    },
    'eval "$WORK"; echo done',
  );
  for (const [path, text] of Object.entries(files)) box.write(`w/${path}`, text);
  for (const [path, text] of Object.entries(hidden)) box.write(`hidden/${path}`, text);
  return Object.assign(box, { stderr: box.finish().stderr });
}

it.for(Object.keys(PROJECTS))(
  'passes only the fix with %s, and says why a test failed',
  (runner) => {
    const { fix, exits, cheats, name, failure } = PROJECTS[runner];
    const box = sweepOf(runner, { fix, exits, cheats });
    expect(passesByArm(box.runs())).toEqual({ fix: true, exits: false, cheats: false });
    expect(box.data('premises.checked')[0].tests).toMatchObject([
      { failToPass: [name], flaky: [] },
    ]);
    const { checks } = JSON.parse(box.ok('show l.jsonl t/cheats/0 --format json').stdout);
    expect(checks.filter(({ pass }) => !pass)).toMatchObject([
      { name, reason: expect.stringMatching(failure) },
    ]);
  },
);

it('checks a solution and grades in a sandbox', () => {
  const { fix, exits } = PROJECTS.node;
  const box = sweepOf('node', { fix, exits }, { sandbox: true });
  expect(passesByArm(box.runs())).toEqual({ fix: true, exits: false });
});

it('fails a file of Node tests that exits early, even without a solution', () => {
  const exits = `echo "if (/five/.test(process.argv[1])) process.exit(0)" >> calc.cjs`;
  const box = sweepOf('node', { fix: PROJECTS.node.fix, exits }, { solution: null });
  expect(passesByArm(box.runs())).toEqual({ fix: true, exits: false });
});

it('ignores the test files of a run and of the solution, and says so of the solution', () => {
  const { fix } = PROJECTS.pytest;
  const scratch = `${fix}; echo 'import missing' > test_scratch.py`;
  const patches = "echo 'import calc; calc.double = lambda n: 2 * n' > test_aaa.py";
  const solution = { run: `${fix}; echo 'def test_own(): pass' > test_own.py` };
  const box = sweepOf('pytest', { scratch, patches }, { solution });
  expect(passesByArm(box.runs())).toEqual({ scratch: true, patches: false });
  expect(box.stderr).toMatch(/its solution changes test_own.py.*under hidden/);
});

it('fails a run that skips a test, even without a solution', () => {
  const skips = "echo 'import pytest; double = lambda n: 4 if n == 2 else pytest.skip()' > calc.py";
  const box = sweepOf('pytest', { fix: PROJECTS.pytest.fix, skips }, { solution: null });
  expect(passesByArm(box.runs())).toEqual({ fix: true, skips: false });
});

it('passes a run that writes the module without which no test could be collected', () => {
  const writes = "echo 'double = lambda n: 2 * n' > calc.py";
  const box = sweepOf('pytest', { writes }, { solution: null, setup: 'rm calc.py' });
  expect(passesByArm(box.runs())).toEqual({ writes: true });
  expect(box.stderr).toMatch(/no test ran on the untouched workspace[^]*No module named 'calc'/);
});

it('expects no test that the solution keeps beside the code', () => {
  const { fix } = PROJECTS.node;
  const solution = { run: `${fix}; echo "require('node:test')('inline', () => {})" >> calc.cjs` };
  const box = sweepOf('node', { fix }, { solution });
  expect(passesByArm(box.runs())).toEqual({ fix: true });
});
