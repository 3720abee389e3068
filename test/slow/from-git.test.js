// `replay init --from-git`, on made-up histories.
import { chmodSync, readdirSync, rmSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { parseLines, sandbox } from '../support/command.js';
import { history } from '../support/history.js';
import { PATH } from '../support/sweep.js';

/** No sandbox can start here, so that the tests of a history can keep count in the folder $OUT. */
function machine() {
  const box = sandbox();
  chmodSync(box.write('bin/bwrap', '#!/bin/sh\nexit 1'), 0o755);
  const env = { PATH: `${box.path('bin')}:${PATH}`, HOME: box.cwd, OUT: box.cwd };
  return { ...box, env, sweep: (path = 'eval/sweep.yaml') => parse(box.read(path)) };
}

/** Runs each line `NAME CONDITION` of the files in test/, and prints TAP. It is faster than Node. */
const RUNNER = `echo "$REPLAY_TASK" >> $OUT/test-runs
cat test/*.sh | { n=0; while read -r name check; do n=$((n + 1)); eval "$check" || printf 'not '; echo "ok $n $name"; done; echo "1..$n"; }`;
/** Fails on every other call. */
const FLAKY = 'flaky rmdir $OUT/flip 2>/dev/null || ! mkdir $OUT/flip\n';
const COMMANDS = ['--setup', 'echo >> $OUT/setups; cp deps.lock installed', '--test', 'sh run.sh'];

function madeUpHistory(box) {
  const repo = history(box);
  repo.commit('Start the project', {
    'run.sh': RUNNER,
    'deps.lock': 'v1',
    'CLAUDE.md': 'old rules',
    'lib/AGENTS.md': 'old nested rules',
    '.claude/skills/old/SKILL.md': 'an old skill',
    'lib/a': 'wrong',
    'lib/b': 'wrong',
    'lib/c': 'wrong',
    'test/old.sh': `steady true\nbroken false\n${FLAKY}`,
  });
  const merge = repo.merge('Merge pull request #1 from someone/topic\n\nThe first value is wrong', [
    ['wip', { 'test/a é.sh': 'a cmp -s lib/a test/data/link && [ -e samples/a.txt ]\n' }],
    [
      'more',
      {
        'lib/a': 'right',
        'test/data/a': 'right',
        'samples/a.txt': '',
        'test/data/link': { link: 'a' },
      },
    ],
  ]);
  const rename = repo.commit('Move the second value and correct it (#2)\n\nSigned-off-by: x', {
    'lib/b': null,
    'lib/moved': Buffer.from([0, 255, 1]),
    'test/old.sh': null,
    'test/new.sh': `steady true\nbroken false\n${FLAKY}b [ -e lib/moved -a ! -e lib/b ]\n`,
  });
  repo.commit('Tidy the third value', { 'lib/c': 'still wrong', 'test/c.sh': 'tidy true\n' });
  repo.commit('wip', { 'lib/c': 'wrong again', 'test/c.sh': 'tidier true\n' });
  repo.commit('Raise the dependencies', { 'deps.lock': 'v2' });
  const afterLock = repo.commit('The third value needs the new dependency', {
    'lib/c': 'v2',
    'test/c.sh': 'c cmp -s lib/c installed\n',
  });
  repo.commit('Write new rules', {
    'CLAUDE.md': 'committed',
    'lib/AGENTS.md': null,
    '.claude/skills/old/SKILL.md': null,
  });
  repo.write({
    'CLAUDE.md': 'rules of today, and @docs/style.md',
    'docs/style.md': 'imported',
    '.claude/skills/new/SKILL.md': '---\nname: new\ndescription: d\n---\nA skill.',
    'lib/a': 'not committed',
  });
  return { repo, changes: [afterLock, rename, merge] };
}

const listing = (box, folder) =>
  readdirSync(box.path(folder), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => `${entry.parentPath}/${entry.name}`.slice(box.cwd.length + 1))
    .filter((path) => !path.startsWith('repo/eval/'))
    .map((path) => [path, box.read(path)]);
const lineCount = (box, name) => box.read(name).split('\n').length - 1;

it('makes tasks from merges, renames, a flaky test and a changed lock file, which then run', () => {
  const box = machine();
  const { repo, changes } = madeUpHistory(box);
  const before = listing(box, 'repo');
  const { stdout, stderr } = box.ok(['init', 'repo/eval', '--from-git', 'repo', ...COMMANDS], box);

  expect(listing(box, 'repo')).toEqual(before);
  expect(stderr).toContain('no sandbox can start here');
  expect(stdout).toContain('3 checked tasks from 8 changes');
  expect(stdout).toContain(`
  1 with no parent in this clone
  2 with no changed test
  1 whose message says too little
  1 in which no test goes from failing to passing
`);
  const sweep = box.sweep('repo/eval/sweep.yaml');
  expect(sweep).toMatchObject({ home: 'throwaway', budget: { usdPerRun: 2 } });
  expect(sweep.tasks.map(({ solution }) => solution.commit)).toEqual(changes);
  expect(sweep.tasks.map(({ workspace }) => workspace.commit)).toEqual(
    changes.map((sha) => repo.git('rev-parse', `${sha}^`)),
  );
  expect(sweep.tasks.map(({ prompt }) => prompt.split('\n\n').slice(1).join())).toEqual([
    'The third value needs the new dependency\n',
    'Move the second value and correct it\n',
    'The first value is wrong\n',
  ]);
  expect(sweep.tasks.map(({ graders }) => graders[0].flaky)).toEqual(Array(3).fill(['flaky']));
  expect(lineCount(box, 'setups')).toBe(2);
  expect(stdout).toContain('--write-prompts can describe');
  const added = repo.git('add', '--dry-run', '.');
  expect(added).toContain('eval/sweep.yaml');
  expect(added).not.toMatch(/ledgers|progress/);

  // This agent knows every answer, and gives it only if it has today's rules.
  const agent = `{ git status --short; git log --all --oneline | wc -l; find . -name '*.md' -o -name 'eval' | sort; } > $OUT/$REPLAY_ARM
if grep -qs today CLAUDE.md; then printf right > lib/a; printf v2 > lib/c; mv lib/b lib/moved; fi; echo done`;
  sweep.agent = { kind: 'command', argv: ['sh', '-c', agent] };
  box.write('repo/eval/sweep.yaml', stringify({ ...sweep, concurrency: 1, preflight: false }));
  box.ok('run repo/eval/sweep.yaml', box);

  const entries = parseLines(box.read('repo/eval/ledgers/repo.jsonl'));
  const armOf = (id) => entries.find(({ run }) => run === id).data.arm;
  const verdicts = entries.filter(({ type }) => type === 'verdict');
  expect(verdicts.map(({ run, data }) => `${armOf(run)} ${data.pass}`).sort()).toEqual([
    ...Array(3).fill('with true'),
    ...Array(3).fill('without false'),
  ]);
  expect(box.read('without')).toBe('?? installed\n1\n');
  expect(box.read('with')).toMatch(
    /^\?\? installed\n1\n\.\/\.\w+\/skills\/new\/SKILL.md\n\.\/CLAUDE.md\n\.\/docs\/style.md\n$/,
  );
  expect(lineCount(box, 'setups')).toBe(2);
  const setups = entries
    .filter(({ type }) => type === 'run.finished')
    .map(({ data }) => data.evidence.setup);
  expect(new Set(setups).size).toBe(2);
});

function shortHistory(box, name) {
  const repo = history(box, name);
  repo.commit('Start the project', { 'run.sh': RUNNER, 'test/old.sh': 'steady true\n' });
  for (const n of [1, 2, 3]) {
    repo.commit(`Add value number ${n}`, {
      [`v${n}`]: '',
      [`test/${n}.sh`]: `v${n} [ -e v${n} ]\n`,
    });
  }
  return repo;
}

it('resumes after a kill without checking a finished change again, and a run repeats no check', async () => {
  const box = machine();
  shortHistory(box);
  const test =
    'case $REPLAY_TASK in *number-2) [ -e $OUT/go ] || { touch $OUT/waiting; sleep 60; }; esac; sh run.sh';
  const args = ['init', 'eval', '--from-git', 'repo', '--limit', '2', '--test', test];
  const killed = box.start(args, box);
  await vi.waitUntil(() => box.exists('waiting'), { timeout: 100_000 });
  killed.child.kill('SIGKILL');
  await killed.exited;
  expect(box.exists('eval/sweep.yaml')).toBe(false);

  box.write('go', '');
  const { stdout, stderr } = box.ok(args, box);
  expect(stderr).toMatch(/checked earlier: \w+ Add value number 3/);
  expect(stderr).toContain('the arms "without" and "with" are the same');
  expect(stdout).toContain('Older changes were not looked at');
  expect(lineCount(box, 'test-runs')).toBe(2 * 6);
  expect(box.run(args, box).stderr).toContain('eval/sweep.yaml would be overwritten');

  const agent = { kind: 'command', argv: ['echo', 'done'] };
  box.write('eval/sweep.yaml', stringify({ ...box.sweep(), agent, preflight: false }));
  box.ok('run eval/sweep.yaml --arms with', box);
  expect(lineCount(box, 'test-runs')).toBe(2 * 6 + 2);
});

it('clones a URL, stops at --since, and runs a setup on the whole commit if it needs that', () => {
  const box = machine();
  const repo = shortHistory(box);
  repo.commit('Write rules', { 'CLAUDE.md': 'rules' });
  const commands = ['--setup', 'cat r*.sh > built', '--test', 'sh built'];
  const from = ['--from-git', `file://${repo.top}`, '--since', 'main~2', '--agent', 'codex'];
  const { stderr } = box.ok(['init', 'eval', ...from, ...commands], box);

  expect(stderr).toContain('codex does not read CLAUDE.md');
  const { tasks, arms, budget } = box.sweep();
  expect(tasks).toMatchObject([{ workspace: { repo: 'sweep-files/repo.git' } }]);
  expect(tasks[0].setup).toEqual({ run: 'cat r*.sh > built' });
  expect(box.read(`eval/${arms.with.files['AGENTS.md']}`)).toBe('rules');
  expect(Object.keys(budget)).toEqual(['tokens']);
});

it("marks the tasks whose fix today's rules or skills give away", () => {
  const box = machine();
  const repo = history(box);
  repo.commit('Start the project', { 'run.sh': RUNNER });
  const fixes = { a: 'def secret_name():', b: 'total = price * count', c: 'def other_name():' };
  for (const [name, fix] of Object.entries(fixes)) {
    repo.commit(`Give module ${name} its code`, {
      [name]: fix,
      [`test/${name}.sh`]: `${name} [ -e ${name} ] # secret_name other_name\n`,
    });
  }
  repo.write({
    'CLAUDE.md': 'Call `secret_name` for that.',
    '.claude/skills/sums/SKILL.md': `---\nname: sums\ndescription: d\n---\nAs in \`${fixes.b}\`.`,
  });
  const { stderr } = box.ok(['init', 'eval', '--from-git', 'repo', '--test', 'sh run.sh'], box);

  expect(stderr).toContain('may give away part of the fix of 2 tasks');
  expect(box.read('eval/sweep.yaml').match(/(?<=REVIEW: only "with" is told ).*?,/g)).toEqual([
    'a line of the fix,',
    'the name secret_name,',
  ]);
});

it.for([
  ['--from-git repo', /3 with no known test command[^]*--setup and --test/],
  ['--from-git repo --test true --since main~', /1 whose tests fail[^]*reported no test results/],
  ['--from-git repo --since soon', /--since soon is neither a date nor a commit/],
  ['--from-git bin', /bin is not in a git repository/],
  ['--from-git repo --from x', /--from does not apply to --from-git/],
  ['--limit 3', /--limit needs --from-git/],
])('explains init %s', ([flags, message]) => {
  const box = machine();
  shortHistory(box);
  const { status, stderr } = box.run(`init eval ${flags}`, box);
  expect(stderr).toMatch(message);
  expect([status, box.exists('eval/sweep.yaml')]).toEqual([1, false]);
});

it('keeps the files that a second init replaces, and says where', () => {
  const box = sandbox();
  const repo = history(box);
  repo.commit('Start', { 'CLAUDE.md': 'Be brief.\n', 'a.sh': 'echo 1\n' });
  repo.commit('Make a print the proper value', {
    'a.sh': 'echo 2\n',
    'tests/a.sh': '[ $(sh a.sh) = 2 ]\n',
  });
  const test = 'sh tests/a.sh && echo "ok 1 a" || echo "not ok 1 a"';
  function init() {
    rmSync(box.path('repo/e/sweep.yaml'), { force: true });
    return box.ok(['init', 'repo/e', '--from-git', 'repo', '--test', test], { env: { PATH } });
  }
  const backups = () =>
    readdirSync(box.path('repo/e/sweep-files')).filter((name) => name.startsWith('earlier-'));
  init();
  const sweepFile = box.read('repo/e/sweep.yaml');
  expect([init().stderr, backups()]).toEqual([expect.not.stringContaining('replaced'), []]);

  box.write('repo/e/sweep-files/rules/CLAUDE.md', 'Be exact.\n');
  const { stderr } = init();
  const backup = `repo/e/sweep-files/${backups()[0]}`;
  expect(stderr).toContain(`back from ${backup}`);
  expect(box.read(`${backup}/rules/CLAUDE.md`)).toBe('Be exact.\n');
  // The copy is not taken for more rules.
  expect(box.read('repo/e/sweep.yaml')).toBe(sweepFile);
});
