// What the git repository in a workspace shows an agent.
import { execSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { PATH, sweep, tasks } from '../support/sweep.js';

const AUTHOR = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 'test'],
    [`GIT_${role}_EMAIL`, 'test@example.invalid'],
  ]),
);
const START = 'git init -qb main; echo broken > state; git add .; git commit -qm start';
const FIX = 'echo fixed > state; git commit -qam fix';

/** A sweep whose folder `repo` is made by `script`. */
function sweepOn(script, config, agent) {
  const box = sweep({ tasks: tasks(1, { workspace: 'repo' }), env: AUTHOR, ...config }, agent);
  const shell = (line) =>
    execSync(line, { cwd: box.cwd, env: { PATH, ...AUTHOR }, stdio: 'pipe' }).toString();
  shell(`set -e; mkdir repo; cd repo; ${script}`);
  return { ...box, shell };
}

describe('later commits', () => {
  const WARNING = /an agent may find the answer in the git history of t0: (\w+\/)?\.git has/;
  const DROP = 'git reset -q --hard HEAD~';
  const EXPIRE = 'git reflog expire --expire=now --all';

  it.for([
    ['a branch', `${START}; ${FIX}; git checkout -q HEAD~`],
    ['a tag', `${START}; ${FIX}; git tag v2; ${DROP}; ${EXPIRE}; git gc -q --prune=now`],
    ['a remote', `${START}; ${FIX}; git update-ref refs/remotes/origin/main HEAD; ${DROP}`],
    ['the reflog', `${START}; ${FIX}; ${DROP}`],
    ['the stash', `${START}; echo fixed > state; git stash -q`],
    ['no ref at all', `${START}; ${FIX}; ${DROP}; ${EXPIRE}; rm .git/ORIG_HEAD`],
    [
      'a branch that forked earlier',
      `${START}; git branch b; git commit -qm c --allow-empty; git checkout -q b; ${FIX}; git checkout -q main`,
    ],
    [
      'a child with an older date',
      `${START}; export GIT_COMMITTER_DATE='1000000000 +0000'; ${FIX}; ${DROP}`,
    ],
    ['a nested repository', `mkdir lib; cd lib; ${START}; ${FIX}; ${DROP}`],
  ])('are warned of in %s', ([, script]) => {
    expect(sweepOn(script).finish('--dry-run').stderr).toMatch(WARNING);
  });

  it('are warned of before the first run, and only for a workspace that holds them', () => {
    const later = `${START}; git tag start; ${FIX}; git checkout -q start`;
    const [folder, commit, pruned] = tasks(3, { workspace: 'repo' });
    const all = [
      folder,
      { ...commit, workspace: { repo: 'repo', commit: 'start' } },
      { ...pruned, setup: 'rm -rf .git' },
    ];
    const { stderr } = sweepOn(later, { tasks: all }).finish();
    expect(stderr.split(/t\d\/a\/0/)[0]).toMatch(
      /history of t0: \.git has 1 later commit, \w+ \(main\)/,
    );
    expect(stderr.match(/git history/g)).toHaveLength(1);
  });

  it('are warned of in a clone that setup makes', () => {
    const setup = 'git clone -q "$REPLAY_SWEEP_DIR/repo" . && git checkout -q HEAD~';
    const box = sweepOn(`${START}; ${FIX}`, { tasks: tasks(1, { setup }) });
    expect(box.finish().stderr.split('t0/a/0')[0]).toMatch(WARNING);
  });

  it('are not found in earlier tags, an old branch or notes', () => {
    const old = `export GIT_COMMITTER_DATE='1000000000 +0000'; ${START}; git tag v1; git checkout -qb old; ${FIX}`;
    const now =
      'unset GIT_COMMITTER_DATE; git checkout -q main; git commit -qm now --allow-empty; git notes add -m note';
    expect(sweepOn(`${old}; ${now}`).finish('--dry-run').stderr).not.toMatch(/git history/);
  });
});

describe("an arm's files", () => {
  const HISTORY = `git init -qb main; mkdir rules; echo code > code; git add .; git commit -qm one; git tag v1
    echo secret | tee CLAUDE.md AGENTS.md rules/a; git add .; git commit -qm two
    echo secret again >> CLAUDE.md; echo more >> code; git commit -qam three`;
  const files = {
    'CLAUDE.md': null,
    rules: null,
    'AGENTS.md': { text: 'own\n' },
    'new dir/é "x".md': { text: 'new\n' },
  };
  const LOOK = `exec 3>&1 > "$OUT/$REPLAY_ARM" 2>&1; cd \${IN:-.}
    git status --short; git diff HEAD; git show HEAD:CLAUDE.md 2>/dev/null; git log --all -p | grep secret
    echo edit >> code; git stash -qu; git checkout -q .; git reset -q --hard; git clean -qfdx
    git checkout -q HEAD~ 2>/dev/null; git checkout -q main; git fsck --no-dangling --no-progress 2>&1 | grep -v ^notice
    find . -name .git -prune -o -type f -print | sort; cat AGENTS.md
    echo work > code; git commit -qam work; git show --name-only --format=; git rev-parse HEAD~; echo done >&3`;
  const seen = (head) => `./AGENTS.md\n./code\n./new dir/é "x".md\nown\ncode\n${head}`;

  it.for([
    ['a folder', { workspace: 'repo' }],
    ['a commit', { workspace: { repo: 'repo', commit: 'main' } }],
    ['a clone that setup makes', { setup: 'git clone -q "$REPLAY_SWEEP_DIR/repo" .' }],
  ])('do not show in the git of %s, whose commits keep their hashes', ([, task]) => {
    const box = sweepOn(
      HISTORY,
      { arms: { a: { files }, plain: {} }, tasks: tasks(1, task) },
      LOOK,
    );
    const original = box.shell('tar cf - repo | cksum');
    box.finish();
    expect(box.read('out/a')).toBe(seen(box.shell('git -C repo rev-parse HEAD')));
    expect(box.read('out/plain')).toMatch(/secret again/);
    expect(box.shell('tar cf - repo | cksum')).toBe(original);
    expect(JSON.parse(box.ok('show l.jsonl t0/a/0 --format json').stdout).changes).toEqual([
      { path: 'code', change: 'changed' },
    ]);
  });

  it('do not show in a nested repository', () => {
    const nested = Object.fromEntries(
      Object.entries(files).map(([path, each]) => [`lib/${path}`, each]),
    );
    const config = { arms: { a: { files: nested, env: { ...AUTHOR, IN: 'lib' } } } };
    const box = sweepOn(`mkdir lib; cd lib; ${HISTORY}`, config, LOOK);
    box.finish();
    expect(box.read('out/a')).toBe(seen(box.shell('git -C repo/lib rev-parse HEAD')));
  });

  it.for([
    [
      'has changes of its own',
      `${HISTORY}; echo staged > code; git add code; echo x > loose`,
      'M  code\n?? loose\n',
    ],
    ['has no commit', 'git init -q; echo x > loose', '?? loose\n'],
    [
      'held nothing else',
      'git init -q; echo x > CLAUDE.md; git add .; git commit -qm one',
      '',
      { 'CLAUDE.md': null },
    ],
    ['was moved into a folder', `${START}; mkdir src; git mv state src; git commit -qm move`, ''],
    ['uses SHA-256', HISTORY.replace('init', 'init --object-format=sha256'), ''],
  ])('leave the status as it was in a repository that %s', ([, script, status, own = files]) => {
    const box = sweepOn(
      script,
      { arms: { a: { files: own } } },
      'git status --short > "$OUT/a"; echo done',
    );
    expect(box.finish().stderr).not.toMatch(/will show in git/);
    expect(box.read('out/a')).toBe(status);
  });
});
