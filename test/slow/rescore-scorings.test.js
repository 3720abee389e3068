import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { sweep, tasks, usage } from '../support/sweep.js';

const running = (run) => ({ defaults: { graders: [{ kind: 'command', run }] } });
const rescore = (box, args = '') => box.run(`rescore l.jsonl sweep.json ${args}`, { env: box.env });
const changed = (box, args = '') => JSON.parse(rescore(box, `--format json ${args}`).stdout);

describe('a rescore', () => {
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

  it('prints what changed, and leaves the checkpoint and the rollout of --scoring original as they were', () => {
    const box = sweep();
    box.finish();
    const views = (args) =>
      ['checkpoint', 'rollout'].map((name) =>
        box.ok(`l.jsonl --project ${name} ${args}`).stdout.replace(/[0-9a-f]{64}/g, ''),
      );
    const before = views('');
    box.configure(running('false'));
    expect(rescore(box)).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/1 verdict flipped[^]*t0\/a\/0 +pass +fail/),
    });
    expect(views('--scoring original')).toEqual(before);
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
});

describe('--remeasure', () => {
  it('corrects a price in the new scoring alone, and later scorings keep it', () => {
    const box = sweep(
      { prices: { a: { input: 30, output: 0 } } },
      `${usage(undefined, { input: 1e6, output: 0 })}; echo done`,
    );
    box.finish();
    box.configure({ prices: { a: { input: 3, output: 0 } } });
    expect(changed(box, '--remeasure')).toMatchObject({ remeasured: 1, flips: [] });
    expect(changed(box).remeasured).toBe(0);
    const usdOf = (args) => [
      box.json(args).arms[0].usd,
      box.json(`--project cost ${args}`).usd,
      box.lines('runs', args)[0].usd,
    ];
    expect([usdOf(''), usdOf('--scoring original')]).toEqual([
      [3, 3, 3],
      [30, 30, 30],
    ]);
  });
});
