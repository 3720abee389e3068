import { mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { git, sweep, tasks } from '../support/sweep.js';

const running = (run) => [{ kind: 'command', run }];
const changes = (box, cell = 't0/a/0') =>
  JSON.parse(box.ok(`show l.jsonl ${cell} --format json`).stdout).changes.map(
    ({ change, path }) => `${change} ${path}`,
  );

describe('a workspace', () => {
  it('is a fresh copy outside any repository, and its source is never touched', () => {
    const box = sweep(
      { seeds: 2, tasks: tasks(1, { workspace: 'w' }) },
      'git rev-parse 2>/dev/null && echo in a repository; cat file; echo more >> link; ls -A',
    );
    box.write('w/file', 'start\n');
    symlinkSync(box.path('w/file'), box.path('w/link'));
    git(box.cwd, 'init', '-q');
    box.write('w/.git', `gitdir: ${box.path('.git')}`);
    box.finish('', { GIT_DIR: box.path('.git') });
    expect(box.runs().map(({ answer }) => answer)).toEqual(Array(2).fill('start\nfile\nlink'));
    expect(box.read('w/file')).toBe('start\n');
  });

  it('from a commit has none of the later history', () => {
    const box = sweep(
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
    box.finish();
    expect(box.runs()[0].answer).toBe('second\nsecond\n0');
    expect(changes(box)).toEqual([]);
    box.configure({ tasks: tasks(1, { workspace: { repo: 'out/repo', commit: 'nowhere' } }) });
    expect(box.go().stderr).toMatch(/workspace\.commit names no commit/);
  });

  it('that is a repository keeps its own history, which is part of its identity', () => {
    const box = sweep(
      { tasks: ['x', 'y'].map((id) => ({ id, prompt: id, workspace: id })) },
      'git log --format=%s',
    );
    for (const name of ['x', 'y']) {
      box.write(`${name}/file`, 'same');
      for (const step of ['init -q', 'add .', `commit -qm ${name}`]) {
        git(box.path(name), ...step.split(' '));
      }
    }
    box.finish();
    expect(
      box
        .runs()
        .map(({ task, answer }) => task + answer)
        .sort(),
    ).toEqual(['xx', 'yy']);
    git(box.path('x'), 'gc', '-q');
    box.finish('--seeds 2');
    git(box.path('x'), 'commit', '-q', '--amend', '-m', 'other');
    expect(box.go().stderr).toMatch(/task x: workspace changed/);
  });

  it('that changes while the sweep runs is not used under its old identity', () => {
    const box = sweep(
      { tasks: ['x', 'y'].map((id) => ({ id, prompt: id, workspace: id })) },
      'for f in x y; do echo edit >> "$OUT/../$f/file"; done; echo done',
    );
    for (const name of ['x', 'y']) box.write(`${name}/file`, name);
    expect(box.go()).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/has changed since/),
    });
    expect(box.launches()).toHaveLength(1);
  });
});

describe('setup', () => {
  const setup =
    'echo x >> "$OUT/setups"; sleep 1.2; mkdir deps; printf "#!/bin/sh\\ncat $PWD/file" > deps/tool; chmod +x deps/tool; ln -s "$PWD/file" deps/link';

  it('runs once, untimed, stays out of the changes, and is there again for grading', () => {
    const defaults = {
      workspace: 'w',
      setup,
      graders: running('[ "$(deps/tool) $(cat deps/link)" = "edited edited" ]'),
    };
    const box = sweep(
      { defaults, tasks: tasks(2), arms: { a: {}, b: {} }, concurrency: 4, timeout: 1 },
      'deps/tool; echo edited > file',
    );
    box.write('w/file', 'start');
    box.finish();
    box.finish('--seeds 2');
    expect(box.logged('setups')).toHaveLength(1);
    expect(box.runs().map(({ answer, pass }) => [answer, pass])).toEqual(
      Array(8).fill(['start', true]),
    );
    expect(changes(box)).toEqual(['changed file']);
  });

  it('whose script is edited under it is not cached as the original', () => {
    const box = sweep({ tasks: tasks(1, { setup: ['sh', './setup.sh'] }) });
    box.write('setup.sh', 'echo "# edited" >> "$0"');
    expect(box.go().stderr).toMatch(/a file of its setup has changed/);
    expect(box.data('workspace.stored')).toEqual([]);
  });

  it('that fails is unscored, costs nothing and blocks no route', () => {
    const broken = {
      setup: 'echo x >> "$OUT/setups"; [ -e "$OUT/go" ] || { echo no network; exit 7; }',
    };
    const box = sweep({
      preflight: true,
      seeds: 3,
      tasks: [...tasks(2, broken), { id: 'fine', prompt: 'Go.' }],
    });
    expect(box.go().stderr).toMatch(
      /6 cells failed on every try: setup failed, exit code 7: no network/,
    );
    expect(box.logged('setups')).toHaveLength(1);
    expect(box.json().arms[0]).toMatchObject({ scored: 3, passRate: 1 });
    expect(box.json('--project dead-route').routes).toMatchObject([{ blocked: false, streak: 0 }]);
    box.write('out/go', '');
    box.finish();
    expect(box.launches()).toHaveLength(9);
  });
});

describe('evidence', () => {
  const LIST = `find . | LC_ALL=C sort | cksum; find . -type f -exec cksum {} + | LC_ALL=C sort; find . -type f -perm -100 | LC_ALL=C sort; readlink link dangling`;

  it('holds every kind of change, so that a grader sees what the agent left', () => {
    const box = sweep(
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
    box.finish();
    expect(box.runs()[0].pass).toBe(true);
    expect(changes(box)).toEqual([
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

  it('is stored even when the agent removes its whole workspace', () => {
    const box = sweep(
      { tasks: tasks(1, { workspace: 'w', graders: running('test -e file') }) },
      'rm -r "$PWD"; ln -s "$OUT" "$PWD"',
    );
    box.write('w/file', '');
    box.finish();
    expect(box.runs()[0].pass).toBe(false);
    expect(changes(box)).toEqual(['deleted file']);
    expect(box.launches()).toHaveLength(1);
  });

  it('keeps one copy of the start, however many runs there are', () => {
    const box = sweep({ seeds: 5, tasks: tasks(2, { workspace: 'w' }) });
    box.write('w/file', 'start');
    box.finish();
    expect(readdirSync(box.path('l.jsonl.blobs'))).toHaveLength(1);
  });

  it('leaves out excluded paths, which a grader then finds as they were', () => {
    const box = sweep(
      {
        evidence: { exclude: ['cache/', '*.log'] },
        tasks: tasks(1, { workspace: 'w', graders: running('test -e cache/old -a ! -e a.log') }),
      },
      'rm cache/old; touch cache/new a.log kept',
    );
    box.write('w/cache/old', '');
    box.finish();
    expect([box.runs()[0].pass, changes(box)]).toEqual([true, ['added kept']]);
  });

  it('over the size limit names the bulk, and the run is not paid for again', () => {
    const box = sweep(
      { evidence: { maxSize: '10KB' }, defaults: { graders: running('test -e fix') } },
      'mkdir -p target/debug; seq 9000 > target/debug/big; touch fix',
    );
    expect(box.finish().stderr).toMatch(
      /changes to target\/debug\/big \(43.9 KB\) were over evidence\.maxSize.*evidence\.exclude/,
    );
    expect(box.runs()).toMatchObject([{ status: 'completed', pass: null }]);
    box.configure({ evidence: { maxSize: '10KB', exclude: ['target/'] } });
    box.finish();
    expect(box.runs()).toMatchObject([{ pass: true }]);
  });

  it('refuses a start over the limit before anything is spent', () => {
    const box = sweep({ evidence: { maxSize: '10KB' }, tasks: tasks(1, { workspace: 'w' }) });
    box.write('w/data/big', 'x'.repeat(20_000));
    expect(box.go().stderr).toMatch(
      /workspace holds 20 KB, over the evidence\.maxSize of 10 KB, mostly in data\/big/,
    );
    box.configure({ tasks: tasks(1, { workspace: { folder: 'w', exclude: 'data' } }) });
    expect(box.go().status).toBe(0);
  });

  it('whose start was lost is stored again from its source', () => {
    const box = sweep({ tasks: tasks(1, { workspace: 'w' }) });
    box.write('w/file', 'start');
    box.finish();
    rmSync(box.path('l.jsonl.blobs'), { recursive: true });
    box.finish('--seeds 2');
    expect(box.ok('verify l.jsonl').stdout).toMatch(/1 blob/);
  });
});
