// Without a sandbox, a run is graded at the path where its agent worked.
import { cpSync, readdirSync, rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { sweep, tasks, until } from '../support/sweep.js';

/** Like a compiled program, the file holds a NUL, so the path in it is not rewritten. */
const BUILD = `printf '\\0%s' "$(pwd -P)" > built`;
const IS_HERE = `[ "$(tr -d '\\0' < built)" = "$(pwd -P)" ]`;
const WAIT = 'echo x >> "$OUT/grading"; while [ -f "$OUT/hold" ]; do sleep 0.02; done';
const graded = (run) => ({ defaults: { workspace: 'start', graders: [{ kind: 'command', run }] } });
const passes = (box, ledger = 'l.jsonl') =>
  JSON.parse(box.ok(`${ledger} --format json`).stdout).arms[0].passed;

function built(config, script = `${BUILD}; echo done`) {
  const box = sweep({ tasks: tasks(3), concurrency: 2, ...graded(IS_HERE), ...config }, script);
  box.write('start/file', 'file');
  return box;
}

it('in a run, and in a rescore with another TMPDIR', () => {
  const box = built();
  box.finish();
  expect(passes(box)).toBe(3);
  expect(new Set(box.data('run.started').map(({ workspace }) => workspace)).size).toBe(3);

  box.configure(graded(`${IS_HERE} && echo x >> "$OUT/again"`));
  box.write('elsewhere/file', '');
  box.ok('rescore l.jsonl sweep.json', { env: { ...box.env, TMPDIR: box.path('elsewhere') } });
  expect([passes(box), box.logged('again').length]).toEqual([3, 3]);
  expect([box.scratch(), readdirSync(box.path('elsewhere'))]).toEqual([[], ['file']]);
});

it('after the runner, and then the resumed runner, is killed while it grades', async () => {
  const box = built({ tasks: tasks(1), ...graded(`${WAIT}; ${IS_HERE}`) });
  box.write('out/hold', '');
  for (const kills of [1, 2]) {
    const { child } = box.begin();
    await until(() => box.logged('grading').length === kills);
    child.kill('SIGKILL');
    await until(() => box.scratch().length === 0);
  }
  box.ok('verify l.jsonl');
  rmSync(box.path('out/hold'));
  box.finish();
  expect([passes(box), box.launches().length, box.scratch()]).toEqual([1, 1, []]);
});

it('by two rescores at once, of a ledger and of its copy', async () => {
  const box = built();
  box.finish();
  for (const end of ['', '.blobs']) {
    cpSync(box.path(`l.jsonl${end}`), box.path(`copy.jsonl${end}`), { recursive: true });
  }
  box.configure(graded(`test ! -e mine && touch mine && sleep 0.3 && ${IS_HERE}`));
  const both = ['l', 'copy'].map((name) => box.start(`rescore ${name}.jsonl sweep.json`, box));
  for (const { child } of both) child.stdout.resume();
  await Promise.all(both.map(({ exited }) => exited));
  expect([passes(box), passes(box, 'copy.jsonl'), box.scratch()]).toEqual([3, 3, []]);
});

it('and the hidden files are off the disk once their grader has ended', () => {
  const graders = [{ kind: 'command', run: 'true', hidden: { secret: { text: 'x' } } }];
  const box = built(
    {
      tasks: tasks(1),
      defaults: {
        workspace: 'start',
        graders: [
          ...graders,
          { kind: 'command', run: 'find $TMPDIR -name secret >> $OUT/found', wrap: ['env'] },
        ],
      },
    },
    'echo done',
  );
  box.finish();
  expect(box.read('out/found')).toBe('');
});

it("and an idle copy holds none of a run's work", () => {
  const box = built(
    { tasks: tasks(1), ...graded('true') },
    'mkdir -p deep/er; echo 42 > deep/er/answer; echo done',
  );
  const search = 'find $TMPDIR -path "*/copy-*" -name answer >> $OUT/found';
  const graders = ['true', search].map((run, at) => ({
    kind: 'command',
    run,
    ...(at && { wrap: ['env'] }),
  }));
  box.configure({ defaults: { workspace: 'start', graders } });
  box.finish();
  expect(box.read('out/found')).toBe('');
});

it('and a correction round goes on at that path', () => {
  const box = built(
    { arms: { a: { rounds: 2 } }, ...graded('test -e second') },
    `if [ $REPLAY_ROUND = 0 ]; then ${BUILD}; else ${IS_HERE} && touch second; fi; echo done`,
  );
  box.finish();
  expect(passes(box)).toBe(3);
});

it('or not at all, if that path cannot be had and the run depends on it', () => {
  const box = built({}, `[ $REPLAY_TASK = t0 ] && ${BUILD}; pwd -P > text; echo done`);
  box.finish();
  box.configure(graded('[ "$(cat text)" = "$(pwd -P)" ]'));
  // A workspace is never put inside a repository.
  box.write('tmp/.git/HEAD', '');
  const { stderr, stdout } = box.run('rescore l.jsonl sweep.json', box);
  expect(stdout + stderr).toMatch(/built names .*, where the agent worked/s);
  expect(Object.fromEntries(box.runs().map(({ task, pass }) => [task, pass]))).toEqual({
    t0: null,
    t1: true,
    t2: true,
  });
});
