import { mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { deadRoute, verify } from '../../../src/index.js';
import { librarySweep } from '../../support/runner.js';
import { errorOf } from '../../support/source.js';
import { git, tasks } from '../../support/sweep.js';

const running = (run) => [{ kind: 'command', run }];

describe('a workspace', () => {
  it('is a fresh copy outside any repository, and its source is never touched', async () => {
    const box = librarySweep(
      { seeds: 2, tasks: tasks(1, { workspace: 'w' }) },
      'git rev-parse 2>/dev/null && echo in a repository; cat file; echo more >> link; ls -A',
    );
    box.write('w/file', 'start\n');
    symlinkSync(box.path('w/file'), box.path('w/link'));
    git(box.cwd, 'init', '-q');
    box.write('w/.git', `gitdir: ${box.path('.git')}`);
    await box.finish({ env: { GIT_DIR: box.path('.git') } });
    expect((await box.runs()).map(({ answer }) => answer)).toEqual(
      Array(2).fill('start\nfile\nlink'),
    );
    expect(box.read('w/file')).toBe('start\n');
  });

  it('from a commit has none of the later history', async () => {
    const box = librarySweep(
      {},
      'cat file; git log --all --format=%s; git status --short; git remote; git cat-file --batch-all-objects --batch | grep -c solution; grep -rlF "$OUT" .; true',
    );
    const repo = box.path('out/repo');
    mkdirSync(repo);
    git(repo, 'init', '-q');
    for (const text of ['first', 'second', 'solution']) {
      box.write('out/repo/file', `${text}\n`);
      git(repo, 'add', '.');
      git(repo, 'commit', '-qm', text);
    }
    box.configure({
      tasks: tasks(1, {
        workspace: { repo: 'out/repo', commit: git(repo, 'rev-parse', '--short', 'HEAD~') },
      }),
    });
    await box.finish();
    expect((await box.runs())[0].answer).toBe('second\nsecond\n0');
    expect(await box.changes()).toEqual([]);
    box.configure({ tasks: tasks(1, { workspace: { repo: 'out/repo', commit: 'nowhere' } }) });
    expect(await errorOf(box.go())).toMatchObject({
      code: 'bad-input',
      message: expect.stringMatching(/workspace\.commit names no commit/),
    });
  });

  it('that is a repository keeps its own history, which is part of its identity', async () => {
    const box = librarySweep(
      { tasks: ['x', 'y'].map((id) => ({ id, prompt: id, workspace: id })) },
      'git log --format=%s',
    );
    for (const name of ['x', 'y']) {
      box.write(`${name}/file`, 'same');
      for (const step of ['init -q', 'add .', `commit -qm ${name}`]) {
        git(box.path(name), ...step.split(' '));
      }
    }
    await box.finish();
    expect((await box.runs()).map(({ task, answer }) => task + answer).sort()).toEqual([
      'xx',
      'yy',
    ]);
    git(box.path('x'), 'gc', '-q');
    await box.finish({ seeds: 2 });
    git(box.path('x'), 'commit', '-q', '--amend', '-m', 'other');
    expect(await errorOf(box.go())).toMatchObject({
      code: 'bad-input',
      message: expect.stringMatching(/task x: workspace changed/),
    });
  });

  it('that changes while the sweep runs is not used under its old identity', async () => {
    const box = librarySweep(
      { tasks: ['x', 'y'].map((id) => ({ id, prompt: id, workspace: id })) },
      'for f in x y; do echo edit >> "$OUT/../$f/file"; done; echo done',
    );
    for (const name of ['x', 'y']) box.write(`${name}/file`, name);
    expect(await box.go()).toMatchObject({
      reason: 'guard',
      detail: expect.stringMatching(/has changed since/),
    });
    expect(box.launches()).toHaveLength(1);
  });
});

describe('setup', () => {
  const setup =
    'echo x >> "$OUT/setups"; sleep 1.2; mkdir deps; printf "#!/bin/sh\\ncat $PWD/file" > deps/tool; chmod +x deps/tool; ln -s "$PWD/file" deps/link';

  it('runs once, untimed, stays out of the changes, and is there again for grading', async () => {
    const defaults = {
      workspace: 'w',
      setup,
      graders: running('[ "$(deps/tool) $(cat deps/link)" = "edited edited" ]'),
    };
    const box = librarySweep(
      { defaults, tasks: tasks(2), arms: { a: {}, b: {} }, concurrency: 4, timeout: 1 },
      'deps/tool; echo edited > file',
    );
    box.write('w/file', 'start');
    await box.finish();
    await box.finish({ seeds: 2 });
    expect(box.logged('setups')).toHaveLength(1);
    expect((await box.runs()).map(({ answer, pass }) => [answer, pass])).toEqual(
      Array(8).fill(['start', true]),
    );
    expect(await box.changes()).toEqual(['changed file']);
  });

  it('whose script is edited under it is not cached as the original', async () => {
    const box = librarySweep({ tasks: tasks(1, { setup: ['sh', './setup.sh'] }) });
    box.write('setup.sh', 'echo "# edited" >> "$0"');
    expect((await box.go()).detail).toMatch(/a file of its setup has changed/);
    expect(box.data('workspace.stored')).toEqual([]);
  });

  it('that fails is unscored, costs nothing and blocks no route', async () => {
    const broken = {
      setup: 'echo x >> "$OUT/setups"; [ -e "$OUT/go" ] || { echo no network; exit 7; }',
    };
    const box = librarySweep({
      preflight: true,
      seeds: 3,
      tasks: [...tasks(2, broken), { id: 'fine', prompt: 'Go.' }],
    });
    expect((await box.go()).detail).toMatch(
      /6 cells failed on every try: setup failed, exit code 7: no network/,
    );
    expect(box.logged('setups')).toHaveLength(1);
    expect((await box.report()).arms[0]).toMatchObject({ scored: 3, passRate: 1 });
    expect((await box.project(deadRoute())).routes).toMatchObject([{ blocked: false, streak: 0 }]);
    box.write('out/go', '');
    await box.finish();
    expect(box.launches()).toHaveLength(9);
  });
});

describe('evidence', () => {
  const LIST = `find . | LC_ALL=C sort | cksum; find . -type f -exec cksum {} + | LC_ALL=C sort; find . -type f -perm -100 | LC_ALL=C sort; readlink link dangling`;

  it('holds every kind of change, so that a grader sees what the agent left', async () => {
    const box = librarySweep(
      { tasks: tasks(1, { workspace: 'w', graders: running(`(${LIST}) | cmp - "$OUT/listing"`) }) },
      `echo new > new; rm gone; rm -r folder; printf '\\0\\377' > binary; chmod +x script; ln -s new link; ln -s /no/where dangling
       mkdir -p build empty; echo x > build/ignored; touch -- '-a b' 'line
break' 日本語 __proto__; rm swap; mkdir swap; touch swap/in; mkfifo pipe; rm pipe
       cp -p same was; printf SAME > same; touch -r was same; rm was; touch touched
       (${LIST}) > "$OUT/listing"`,
    );
    for (const name of ['gone', 'folder/deep/file', 'script', 'swap', 'same', 'touched']) {
      box.write(`w/${name}`, 'same');
    }
    box.write('w/.gitignore', 'build\n');
    await box.finish();
    expect((await box.runs())[0].pass).toBe(true);
    expect(await box.changes()).toEqual([
      'added -a b',
      'added __proto__',
      'added binary',
      'added build/ignored',
      'added dangling',
      'deleted folder/deep/file',
      'deleted gone',
      'added line\nbreak',
      'added link',
      'added new',
      'changed same',
      'changed script',
      'deleted swap',
      'added swap/in',
      'added 日本語',
    ]);
  });

  it('is stored even when the agent removes its whole workspace', async () => {
    const box = librarySweep(
      { tasks: tasks(1, { workspace: 'w', graders: running('test -e file') }) },
      'rm -r "$PWD"; ln -s "$OUT" "$PWD"',
    );
    box.write('w/file', '');
    await box.finish();
    expect((await box.runs())[0].pass).toBe(false);
    expect(await box.changes()).toEqual(['deleted file']);
    expect(box.launches()).toHaveLength(1);
  });

  it('keeps one copy of the start, however many runs there are', async () => {
    const box = librarySweep({ seeds: 5, tasks: tasks(2, { workspace: 'w' }) });
    box.write('w/file', 'start');
    await box.finish();
    expect(readdirSync(box.path('l.jsonl.blobs'))).toHaveLength(1);
  });

  it('leaves out excluded paths, which a grader then finds as they were', async () => {
    const box = librarySweep(
      {
        evidence: { exclude: ['cache/', '*.log'] },
        tasks: tasks(1, { workspace: 'w', graders: running('test -e cache/old -a ! -e a.log') }),
      },
      'rm cache/old; touch cache/new a.log kept',
    );
    box.write('w/cache/old', '');
    await box.finish();
    expect([(await box.runs())[0].pass, await box.changes()]).toEqual([true, ['added kept']]);
  });

  it('refuses a start over the limit before anything is spent', async () => {
    const box = librarySweep({
      evidence: { maxSize: '10KB' },
      tasks: tasks(1, { workspace: 'w' }),
    });
    box.write('w/data/big', 'x'.repeat(20_000));
    expect(await errorOf(box.go())).toMatchObject({
      code: 'bad-input',
      message: expect.stringMatching(
        /workspace holds 20 KB, over the evidence\.maxSize of 10 KB, mostly in data\/big/,
      ),
    });
    box.configure({ tasks: tasks(1, { workspace: { folder: 'w', exclude: 'data' } }) });
    expect((await box.go()).reason).toBe('finished');
  });

  it('whose start was lost is stored again from its source', async () => {
    const box = librarySweep({ tasks: tasks(1, { workspace: 'w' }) });
    box.write('w/file', 'start');
    await box.finish();
    rmSync(box.path('l.jsonl.blobs'), { recursive: true });
    await box.finish({ seeds: 2 });
    expect(await verify(box.file)).toMatchObject({ blobs: 1 });
  });
});
