import { posix } from 'node:path';
import { expect, it } from 'vitest';
import { digestOfCommands, findCommands } from '../../../src/from-git/commands.ts';
import { nodeTestCommands } from '../../../src/from-git/node-test-command.ts';

function snapshot(files) {
  const text = async (...parts) => {
    const content = files[posix.join(...parts)] ?? '';
    return typeof content === 'string' ? content : JSON.stringify(content);
  };
  return {
    paths: Object.keys(files),
    has: (...parts) => posix.join(...parts) in files,
    text,
    bytes: async (...parts) => Buffer.from(await text(...parts)),
  };
}

/** The first of the files is the changed test. */
function commandsFor(files, today = files) {
  const commit = snapshot(files);
  return findCommands(
    [commit.paths[0]],
    { before: commit, after: commit, today: snapshot(today) },
    { folder: '.' },
  );
}

it.for([
  [
    { test: 'eslint . && node --test --test-reporter spec test/' },
    /^node --test --test-reporter=tap test\/$/,
  ],
  [{ test: 'xo && c8 ava --verbose' }, /^npx --no -- ava --tap --no-fail-fast$/],
  [
    {
      test: 'npm run lint && npm run unit',
      lint: 'tsc',
      unit: 'cross-env TZ=UTC jest --coverage -c j.js',
    },
    /^TZ=UTC npx --no -- jest .*--json .* -c j.js$/,
  ],
  [
    { test: 'run-s test:*', 'test:types': 'tsc --noEmit', 'test:unit': 'vitest run' },
    /^npx --no -- vitest run -.*REPORT"$/,
  ],
  [
    { test: 'nyc _mocha -R dot --bail 1 "test/**/*.js" > log 2>&1' },
    /^npx --no -- mocha .*REPORT" "test\/\*\*\/\*.js"$/,
  ],
  [
    { test: 'node --experimental-vm-modules node_modules/jest/bin/jest.js' },
    /^node --experimental-vm-modules node_modules\S+ --ci/,
  ],
  [
    { pretest: 'npm run build', build: 'tsc', test: 'tap' },
    /^npm run build >&2 && npx --no -- tap --reporter=tap/,
  ],
  [{ test: 'node test/index.js' }, /^node --test --test-reporter=tap test\/index.js$/],
])('finds the runner in the scripts %j', ([scripts, command]) => {
  expect(nodeTestCommands({ scripts })).toEqual([expect.stringMatching(command)]);
});

it('knows no command for an unknown runner, or a script that calls itself', () => {
  expect(nodeTestCommands({ scripts: { test: 'karma start && npm test' } })).toEqual([]);
});

it('shares a setup between commits unless what it installs differs', async () => {
  const digestFor = async (manifest, lock) => {
    const scripts = { test: 'jest', ...manifest.scripts };
    const all = { version: '1.0.0', devDependencies: { jest: '1' }, ...manifest, scripts };
    const files = { 'a.test.js': '', 'package.json': all, 'package-lock.json': lock };
    return digestOfCommands((await commandsFor(files))[0]);
  };
  const first = await digestFor({}, 'one');
  expect(await digestFor({ version: '2.0.0', scripts: { lint: 'x' } }, 'one')).toBe(first);
  expect(await digestFor({}, 'two')).not.toBe(first);
  expect(await digestFor({ dependencies: { more: '1' } }, 'one')).not.toBe(first);
});

it('installs a pnpm workspace at its root, and tests the package that changed', async () => {
  const [{ setup, test }] = await commandsFor({
    'packages/a/a.test.ts': '',
    'packages/a/package.json': { name: 'a', scripts: { test: 'vitest' } },
    'package.json': {},
    'pnpm-workspace.yaml': '',
    'pnpm-lock.yaml': "lockfileVersion: '9.0'",
  });
  expect(test).toMatch(/^cd packages\/a && npx --no -- vitest run/);
  expect(setup.run).toMatch(/^(npx --yes pnpm@10|pnpm) install --frozen-lockfile/);
  expect([...setup.files.keys()].sort()).toEqual([
    'package.json',
    'packages/a/package.json',
    'pnpm-lock.yaml',
    'pnpm-workspace.yaml',
  ]);
});

it("installs a Python project's dependencies at their locked versions, and never the project", async () => {
  const [{ setup, test }] = await commandsFor({
    'tests/test_a.py': '',
    'src/a/__init__.py': '',
    'pyproject.toml':
      '[project]\nname = "A"\ndependencies = ["b>=1"]\n[dependency-groups]\ntest = ["c", "a[x]"]\ndev = ["linter"]',
    'setup.py': 'setup(install_requires=["d[e]", # why\n"f"])',
    'requirements.txt': '-e .\n-r more.txt\ng==1 \\\n  --hash=sha256:0',
    'tox.ini': '[testenv]\ndeps = i\n  py27: old\n[testenv:docs]\ndeps = sphinx',
    'more.txt': 'h # why',
    'uv.lock': '[[package]]\nname = "b"\nversion = "1.5"',
  });
  expect(String(setup.files.get('requirements.txt'))).toBe(
    'b>=1\nc\nd[e]\nf\ng==1\nh\ni\npytest\n',
  );
  expect(String(setup.files.get('constraints.txt'))).toBe('b==1.5\n');
  expect(test).toContain('PYTHONPATH="$PWD/src" python3 -m pytest');
});

it('needs no setup for a project without dependencies', async () => {
  for (const files of [
    { 'a_test.go': '', 'go.mod': 'module a' },
    { 'a.test.js': '', 'package.json': { scripts: { test: 'node --test' } } },
  ]) {
    expect(await commandsFor(files)).toMatchObject([{ setup: null }]);
  }
});

it("tests a commit from before Go's modules under today's module path", async () => {
  const [{ test }] = await commandsFor({ 'a_test.go': '' }, { 'go.mod': 'module example.com/a' });
  expect(test).toMatch(/go mod init example.com\/a; } && go test/);
});
