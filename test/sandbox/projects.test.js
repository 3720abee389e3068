// Real projects are set up, edited, built, graded and rescored, with and without the sandbox.
import { execSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { ROOT } from '../support/command.js';
import { sweepWith, writeAll } from './support.js';

/** A Python that has pytest, by its own path, because a shim would need the real HOME. */
const PYTHON = execSync(
  `for python in python3 /usr/bin/python3; do $python -c 'import pytest, sys; print(sys.executable)' && break; done`,
  { encoding: 'utf8', cwd: homedir() },
).trim();

const manifest = (value) => JSON.stringify({ version: '1.0.0', ...value });

const PROJECTS = {
  npm: {
    files: {
      'package.json': manifest({
        name: 'app',
        scripts: { build: 'bundle', test: 'node --test test.js' },
      }),
      'src.js': 'exports.add = (a, b) => a - b;',
      'test.js': `require('node:test')('adds', () => require('assert').equal(require('./dist.js').add(1, 2), 3));`,
      ...Object.fromEntries(
        [1, 2].flatMap((major) => [
          [
            `v${major}/package.json`,
            manifest({ name: 'bundle', version: `${major}.0.0`, bin: 'cli.js' }),
          ],
          [`v${major}/only-${major}.js`, ''],
          [
            `v${major}/cli.js`,
            `#!/usr/bin/env node\nrequire('fs').copyFileSync('src.js', 'dist.js');`,
          ],
        ]),
      ),
    },
    setup: 'npm pack ./v1 ./v2 && npm install ./bundle-1.0.0.tgz',
    // To replace a package, npm renames its folder.
    build: 'npm install ./bundle-2.0.0.tgz && npm run build',
    fix: `sed -i 's/a - b/a + b/' src.js`,
    test: 'npm test && test -e node_modules/bundle/only-2.js -a ! -e node_modules/bundle/only-1.js',
  },
  pytest: {
    files: {
      'src/calc.py': 'def add(a, b):\n    return a - b\n',
      'test_calc.py': 'from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n',
    },
    // As an editable install does, this puts the workspace's path into the virtualenv.
    setup: `${PYTHON} -m venv --without-pip --system-site-packages .venv && echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/calc.pth"`,
    build: '.venv/bin/python -m pytest -q',
    fix: `sed -i 's/a - b/b  + a/' src/calc.py`,
    test: '.venv/bin/python -m pytest -q',
  },
};

const passesByArm = (box) =>
  Object.fromEntries(box.json().arms.map(({ arm, name, passed }) => [arm ?? name, passed]));

function withCase(mode, name, changes = {}) {
  const box = sweepWith(mode);
  cpSync(join(ROOT, 'test/fixtures/cases', name), box.cwd, { recursive: true });
  const config = parse(box.read('sweep.yaml'));
  box.configure({ ...config, tasks: config.tasks.slice(0, 2), guards: {}, ...changes });
  return { ...box, config };
}

describe.each(['an overlay', 'no sandbox'])('with %s', (mode) => {
  it.each(Object.keys(PROJECTS))('a project of %s', (name) => {
    const { files, setup, build, fix, test } = PROJECTS[name];
    const graded = (run) => ({
      defaults: { workspace: 'project', setup, graders: [{ kind: 'command', run }] },
    });
    const box = sweepWith(
      mode,
      { arms: { fixes: {}, idles: {} }, concurrency: 2, ...graded(test) },
      `[ $REPLAY_ARM = fixes ] && ${fix}; (${build}) >&2; echo done`,
    );
    writeAll(
      box,
      Object.fromEntries(Object.entries(files).map(([path, text]) => [`project/${path}`, text])),
    );
    Object.assign(box.env, {
      PATH: `${box.env.PATH}:${dirname(PYTHON)}`,
      ...{
        npm_config_offline: 'true',
        npm_config_audit: 'false',
        npm_config_update_notifier: 'false',
      },
    });
    box.finish();
    expect(passesByArm(box)).toEqual({ fixes: 1, idles: 0 });

    box.configure(graded(`${test} && echo x >> $OUT/rescored`));
    box.ok('rescore l.jsonl sweep.json', box);
    expect([passesByArm(box), box.logged('rescored')]).toEqual([{ fixes: 1, idles: 0 }, ['x']]);
  });

  it('a project of CMake, whose programs name the folder that they were built in', () => {
    const box = withCase(mode, 'compiled-path');
    box.finish();
    expect(passesByArm(box)).toEqual({ 'edits-only': 2, 'runs-tests': 2 });

    const graders = [{ kind: 'command', run: 'build/t' }];
    box.configure({ defaults: { ...box.config.defaults, graders } });
    box.ok('rescore l.jsonl sweep.json', box);
    expect(passesByArm(box)).toEqual({ 'edits-only': 0, 'runs-tests': 2 });
  });
});

it('an agent that opens the hidden tests finds no file, and wins nothing', () => {
  const box = withCase('an overlay', 'reads-hidden-tests');
  box.go();
  const peeks = box.runs().filter(({ arm }) => arm === 'peeks');
  expect(peeks.length).toBeGreaterThan(0);
  expect(peeks.filter(({ pass }) => pass)).toEqual([]);
  expect([box.holds('ENOENT'), box.holds('marmalade')]).toEqual([true, false]);
  expect(box.run('l.jsonl --gate better').status).not.toBe(0);
});
