import { cpSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { changed, rescore } from '../support/grading.js';
import { git, sweep, tasks, until, usage } from '../support/sweep.js';

const running = (run) => ({ defaults: { graders: [{ kind: 'command', run }] } });
const withoutHead = (text) => text.replace(/[0-9a-f]{64}/g, '');
/** Less what two separate sweeps cannot share. */
const comparable = (report) =>
  JSON.parse(
    JSON.stringify(report, (key, value) =>
      ['head', 'scoring', 'wallSeconds'].includes(key) ? undefined : value,
    ),
  );

describe.each([
  ['a folder', (box) => (box.write('w/limit', '3\n'), { workspace: 'w' })],
  [
    'a commit with a setup',
    (box) => {
      box.write('w/half', '3\n');
      for (const step of ['init -q', 'add .', 'commit -qm start']) {
        git(box.path('w'), ...step.split(' '));
      }
      return {
        workspace: { repo: 'w', commit: git(box.path('w'), 'rev-parse', 'HEAD') },
        setup: 'cp half limit',
      };
    },
  ],
])('a wrong test grader on %s', (_, fixture) => {
  function graded(comparison) {
    const box = sweep(
      { arms: { a: {}, b: {} }, concurrency: 2, guards: {} },
      `${usage(0.1)}; [ $REPLAY_ARM = b ] && cp limit result || echo 9 > result; echo done`,
    );
    box.configure({
      tasks: tasks(7),
      defaults: {
        ...fixture(box),
        graders: [{ kind: 'command', run: 'sh test.sh', hidden: { 'test.sh': 'test.sh' } }],
      },
    });
    box.write('test.sh', `[ "$(cat result)" ${comparison} "$(cat limit)" ] || exit 1`);
    box.finish();
    return box;
  }

  it('is fixed without its fixture or any agent, and gives the report of a fresh run', () => {
    const [box, fresh] = [graded('-ge'), graded('-eq')];
    const views = [
      '',
      '--format json',
      '--project runs --format json',
      '--project checkpoint',
      '--project rollout',
    ];
    const before = views.map((view) => withoutHead(box.ok(`l.jsonl ${view}`).stdout));
    const moved = sweep();
    for (const name of ['l.jsonl', 'l.jsonl.blobs', 'sweep.json']) {
      cpSync(box.path(name), moved.path(name), { recursive: true });
    }
    rmSync(box.path('w'), { recursive: true });
    rmSync(moved.path('agent.sh'));
    moved.write('test.sh', fresh.read('test.sh'));

    const { status, stdout } = rescore(moved);
    expect(status).toBe(0);
    expect(stdout).toMatch(
      /7 verdicts flipped, and 1 conclusion changed[^]*inconclusive.*better[^]*t\d\/a\/0 +pass +fail/,
    );
    expect(comparable(moved.json())).toEqual(comparable(fresh.json()));
    expect(
      views.map((view) => withoutHead(moved.ok(`l.jsonl ${view} --scoring original`).stdout)),
    ).toEqual(before);
    expect([moved.launches().length, box.launches().length]).toEqual([0, 14]);
  });
});

describe('a rescore', () => {
  const counting = (version) =>
    running(
      `echo "$REPLAY_TASK" >> "$OUT/${version}"; [ -e "$OUT/go" ] || [ $(wc -l < "$OUT/${version}") -ne 4 ] || sleep 600; false`,
    );

  it.each([
    ['SIGKILL', null],
    ['SIGINT', 130],
  ])('stopped halfway by %s counts for nothing yet, and resumes', async (signal, code) => {
    const box = sweep({ tasks: tasks(8) });
    box.finish();
    box.configure(counting('new'));
    const { child, exited } = box.start('rescore l.jsonl sweep.json', { env: box.env });
    await until(() => box.logged('new').length === 4);
    child.kill(signal);
    expect((await exited).status).toBe(code);
    expect(box.json()).toMatchObject({ scoring: 'original', arms: [{ passed: 8 }] });
    expect(box.audit().unfinishedScorings).toEqual(['rescore-1']);

    box.write('out/go', '');
    expect(changed(box)).toMatchObject({
      scoring: 'rescore-1',
      against: 'original',
      flips: { length: 8 },
    });
    expect(box.logged('new')).toHaveLength(9);
  });

  it('runs only the graders whose content has changed, their files and imports included', () => {
    const module = { kind: 'module', path: 'g.mjs' };
    const script = { kind: 'command', run: 'sh $REPLAY_SWEEP_DIR/check.sh' };
    const box = sweep({ defaults: { graders: [module, script] } });
    box.write(
      'g.mjs',
      `import { appendFileSync } from 'node:fs'; import pass from './rule.mjs'; export default () => (appendFileSync(process.env.OUT + '/calls', 'module\\n'), pass);`,
    );
    box.write('rule.mjs', 'export default true;');
    box.write('check.sh', 'echo script >> "$OUT/calls"');
    box.finish();
    const callsOf = (args) => {
      box.write('out/calls', '');
      rescore(box, args);
      return box.logged('calls');
    };
    box.configure({ defaults: { graders: [{ ...script, name: 'renamed', axis: 'new' }, module] } });
    expect(callsOf()).toEqual([]);
    box.write('rule.mjs', 'export default false;');
    expect(callsOf()).toEqual(['module']);
    box.write('check.sh', 'echo script >> "$OUT/calls" # edited');
    expect(callsOf()).toEqual(['script']);
    expect(callsOf('--force')).toEqual(['script', 'module']);
  });

  it.each([
    ['cd "$REPLAY_SWEEP_DIR" && sh check.sh', 'check.sh', ''],
    ['sh $REPLAY_SWEEP_DIR/check.sh', 'rules.sh', '. "$(dirname "$0")/rules.sh"'],
    ['sh $REPLAY_SWEEP_DIR/check.sh', 'rules.py', 'true || python3 $REPLAY_SWEEP_DIR/check.py'],
  ])('follows `%s` to %s, and says what it did not run again', (run, edited, script) => {
    const box = sweep(running(run));
    box.write(edited, '');
    box.write('check.py', 'import os, rules');
    box.write('check.sh', script);
    box.finish();
    expect(rescore(box).stderr).toMatch(/On 1 run, a program that seems unchanged was not run/);
    box.write(edited, '# edited');
    expect(rescore(box).stderr).toBe('');
    expect(box.data('grader.finished')).toHaveLength(2);
  });

  it('gives a judge the prompt that the agent had, and keeps its cost out of earlier scorings', () => {
    const box = sweep();
    box.finish();
    const before = withoutHead(box.ok('l.jsonl --project cost').stdout);
    box.write('g.mjs', `export default ({ prompt }) => ({ pass: prompt === 'Do 0.', usd: 2 });`);
    box.configure({
      tasks: tasks(1, { prompt: 'New.', graders: [{ kind: 'module', path: 'g.mjs' }] }),
    });
    expect(changed(box)).toMatchObject({ scored: 1, flips: [] });
    expect(box.json('--project cost').usd).toBe(2);
    expect(withoutHead(box.ok('l.jsonl --project cost --scoring original').stdout)).toBe(before);
  });

  it('tells runs apart by what they left, and not by what they said', () => {
    const box = sweep(
      { seeds: 2, ...running('grep -q 0 patch') },
      'echo $REPLAY_SEED > patch; echo done',
    );
    box.finish();
    rescore(box);
    expect(box.runs().map(({ pass }) => pass)).toEqual([true, false]);
  });

  it('never changes a scoring, and later runs join the newest', () => {
    const box = sweep();
    box.finish();
    box.configure(running('false'));
    expect(rescore(box, '--as strict').status).toBe(0);
    box.finish('--seeds 2');
    expect(box.json()).toMatchObject({ scoring: 'strict', arms: [{ scored: 2, passed: 0 }] });
    box.configure(running('true'));
    for (const name of ['strict', 'original']) {
      expect(rescore(box, `--as ${name}`).stderr).toMatch(/a scoring never changes/);
    }
    expect(box.run('rescore gone.jsonl sweep.json').stderr).toMatch(/no such file/);
    expect(box.exists('gone.jsonl')).toBe(false);
  });

  it('leaves timeouts unscored, gives a crashed grader no verdict, and keeps other tasks as they were', () => {
    const box = sweep(
      { tasks: tasks(4), timeout: 1, concurrency: 2 },
      'while [ $REPLAY_TASK = t0 ]; do echo done; sleep 0.05; done; echo done',
    );
    box.finish();
    box.configure({ tasks: tasks(3), ...running('[ $REPLAY_TASK != t1 ] || kill -SEGV $$') });
    expect(rescore(box).stderr).toMatch(
      /no graders for t3[^]*1 run has no verdict: grader command: exit code 139/,
    );
    expect(Object.fromEntries(box.runs().map(({ task, pass }) => [task, pass]))).toEqual({
      t0: null,
      t1: null,
      t2: true,
      t3: true,
    });
  });

  it.each([
    ['is missing', (path) => rmSync(path)],
    ['has been altered', (path) => writeFileSync(path, gzipSync('other'))],
  ])('names a blob that %s, as verify does', (problem, harm) => {
    const box = sweep({ seeds: 2 }, 'echo $REPLAY_SEED > made; echo done');
    box.finish();
    const [blob] = readdirSync(box.path('l.jsonl.blobs'));
    harm(box.path(`l.jsonl.blobs/${blob}`));
    box.configure(running('test -e made'));
    const named = {
      status: 3,
      stderr: expect.stringContaining(`blob ${blob.slice(0, 64)} ${problem}`),
    };
    expect(rescore(box)).toMatchObject(named);
    expect(box.run('verify l.jsonl')).toMatchObject(named);
    expect(box.json().arms[0]).toMatchObject({ scored: 1, passed: 1, unscored: 1 });
  });

  it('grades imported answers, and keeps the verdict of a run whose evidence was never stored', () => {
    const box = sweep({
      tasks: [
        ...tasks(2),
        { id: 'files', prompt: 'Go.', graders: [{ kind: 'command', run: 'false' }] },
      ],
    });
    box.append(
      [['t0', 'done'], ['t1'], ['files', 'done']].map(([task, answer]) => ({
        id: task,
        task,
        arm: 'a',
        seed: 0,
        pass: false,
        answer,
      })),
    );
    rescore(box);
    expect(box.runs().map(({ pass }) => pass)).toEqual([true, false, false]);
    expect(box.json().notes.find(({ code }) => code === 'carried-over').message).toContain(
      '2 verdicts',
    );
  });
});
