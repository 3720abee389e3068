// `replay init --from-git` finds the commands of made-up projects, and runs them in the sandbox.
import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { sandbox } from '../support/command.js';
import { history } from '../support/history.js';
import { PATH } from '../support/sweep.js';

const nodeTest = (name) =>
  `require('node:test')('${name}', () => require('node:assert').equal(require('calc').${name}(), 2));`;
const NODE_PROJECT = {
  name: 'calc',
  main: 'calc.js',
  dependencies: { two: 'file:vendor/two', calc: 'file:vendor/calc.tgz' },
};

/** Stands for the project's newest release, which a dependency may bring in. It has the change. */
function release() {
  const box = sandbox();
  box.write('package/package.json', '{ "name": "calc", "version": "9.0.0" }');
  box.write('package/index.js', 'exports.old = exports.fresh = () => 2;');
  return execFileSync('tar', ['-cz', 'package'], { cwd: box.cwd });
}

/** Each has the files of a first commit, and of a change whose test cannot even load before it. */
const PROJECTS = {
  npm: {
    start: {
      'package.json': JSON.stringify({
        ...NODE_PROJECT,
        scripts: { test: 'eslint . && node --test test/' },
      }),
      'vendor/two/package.json': '{ "name": "two", "version": "1.0.0" }',
      'vendor/two/index.js': 'module.exports = 2;',
      'calc.js': "exports.old = () => require('two');\n",
      'test/old.js': nodeTest('old'),
    },
    change: {
      'calc.js': "exports.old = () => require('two');\nexports.fresh = () => require('two');\n",
      'test/fresh.js': nodeTest('fresh'),
    },
    setup: /^cd app && npm install --no-package-lock/,
    fixed: 'fresh',
  },
  pytest: {
    start: {
      'pyproject.toml': '[project]\nname = "calc"\n[tool.pytest.ini_options]\naddopts = "-x"',
      'src/calc/__init__.py': '',
      'tests/test_old.py': 'import calc\ndef test_old(): pass\n',
    },
    change: {
      'src/calc/__init__.py': 'def fresh(): return 2\n',
      'tests/conftest.py': 'import pytest\n@pytest.fixture\ndef two(): return 2\n',
      'tests/test_fresh.py': 'from calc import fresh\ndef test_fresh(two): assert fresh() == two\n',
    },
    fixed: 'tests.test_fresh > test_fresh',
  },
  go: {
    start: { 'go.mod': 'module calc\n', 'calc.go': 'package calc\n' },
    change: {
      'calc.go': 'package calc\nfunc fresh() {}\n',
      'calc_test.go': 'package calc\nimport "testing"\nfunc TestFresh(t *testing.T) { fresh() }\n',
    },
    fixed: 'calc > TestFresh',
  },
};

it.for(Object.keys(PROJECTS))('makes a task of a change to a subfolder with %s', (kind) => {
  const { start, change, setup, fixed } = PROJECTS[kind];
  const inApp = (files) =>
    Object.fromEntries(Object.entries(files).map(([path, text]) => [`app/${path}`, text]));
  const box = sandbox();
  const repo = history(box);
  if (kind === 'npm') repo.write(inApp({ 'vendor/calc.tgz': release() }));
  repo.commit('Start the project', inApp(start));
  const parent = repo.commit('Change something else', { other: '' });
  repo.merge("Merge branch 'topic'", [['Offer a second function', inApp(change)]]);
  const env = { PATH, HOME: box.path('home') };
  const { stdout } = box.ok('init eval --from-git repo/app', { env });

  expect(stdout).toContain('1 checked task from 2 changes');
  const text = box.read('eval/sweep.yaml');
  expect(text).toContain(`From failing to passing: ${fixed}\n`);
  expect(text).toContain('REVIEW: its tests use fresh,');
  const { sandbox: isSandboxed, tasks } = parse(text);
  expect([isSandboxed, tasks[0].workspace.commit]).toEqual([true, parent]);
  expect(tasks[0].setup).toEqual(
    setup && { run: expect.stringMatching(setup), workspace: expect.any(String) },
  );
});
