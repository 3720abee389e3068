import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parseLines, sandbox } from '../support/command.js';
import { loop, seat, TASKS } from '../support/loop.js';
import { git, PATH } from '../support/sweep.js';

const snapshot = (folder) =>
  readdirSync(folder, { recursive: true })
    .sort()
    .filter((name) => statSync(join(folder, name)).isFile())
    .map((name) => [name, readFileSync(join(folder, name), 'hex')]);

it('improves the example over two generations, meets every verdict, and certifies the winner', () => {
  const box = sandbox();
  const options = { env: { PATH } };
  box.ok('init . --evolve', options);
  box.write('program/unsaved.txt', 'work in progress');
  const before = snapshot(box.path('program'));
  const { stdout, stderr } = box.ok('evolve loop.yaml --ledger l.jsonl', options);

  const rows = box.lines('staircase');
  expect(
    rows.map(({ candidate, parent, verdict, resolved }) => [candidate, parent, verdict, resolved]),
  ).toEqual([
    ['g1-careful', 'baseline', 'accepted', 6],
    ['g1-bold', 'baseline', 'rejected-out-of-space', null],
    ['g1-odd', 'baseline', 'quarantined-inactive', 3],
    ['g1-optimiser', 'baseline', 'accepted', 5],
    ['g2-careful', 'g1-careful', 'rejected-cost', 7],
    ['g2-bold', 'g1-careful', 'rejected-incomplete', 5],
    ['g2-odd', 'g1-careful', 'rejected-prefilter', null],
    ['g2-optimiser', 'g1-careful', 'rejected-no-gain', 6],
    ['g2-merger', 'g1-careful', 'accepted', 8],
  ]);
  const { commit } = rows.at(-1);
  expect(stdout).toContain(commit);
  expect(stderr).toContain('Nothing has been shipped');
  expect(snapshot(box.path('program'))).toEqual(before);

  git(box.path('program'), 'fetch', '-q', '../l.jsonl.bundle', 'g2-merger');
  expect(git(box.path('program'), 'ls-tree', '--name-only', `${commit}:steps`)).toBe(
    'accents.mjs\nampersand.mjs\ncase.mjs',
  );
  expect(box.run('l.jsonl --gate no-worse=0.9:g2-merger')).toMatchObject({
    status: 4,
    stderr: expect.stringContaining('a loop selected it'),
  });

  expect(box.ok('certify loop.yaml --ledger l.jsonl', options).stdout).toMatch(
    /^g2-merger is certified/,
  );
  expect(box.json()).toMatchObject({
    where: ['holdout'],
    comparisons: [{ arm: 'g2-merger', tasks: 9 }],
  });
  expect(box.run('l.jsonl --gate better').status).toBe(0);
  box.ok('export l.jsonl --to tangle-staircase --out s.jsonl');
  expect(parseLines(box.read('s.jsonl')).map(({ verdict }) => verdict)).toEqual(
    rows.map(({ verdict }) => verdict),
  );
  expect(box.ok('import s.jsonl --into back.jsonl').stderr).not.toMatch(/it states|its figures/);
  expect(box.ok('verify l.jsonl').stdout).toMatch(/^OK/);
}, 300_000);

describe('the change space', () => {
  it('holds on both sides of a rename, for modes and links too, before anything is spent', () => {
    const box = loop(
      {
        moved: 'skill a t0; git mv README skills/README',
        out: 'skill b t0; mv skills/none none',
        mode: 'skill c t0; chmod +x harness.sh',
        link: 'skill d t0; ln -s /etc etc',
        deep: 'skill e t0; mkdir -p other/skills; echo x > other/skills/f',
        hidden: 'skill f t0; echo x > secret; echo secret > .gitignore',
        committed:
          'skill g t0; echo x >> README; git -c user.name=a -c user.email=a@invalid commit -qam x',
      },
      { verify: 'git diff --quiet HEAD && git rev-parse HEAD >> "$OUT/verified"' },
    );
    box.finish();
    expect(box.rows().map(({ verdict, violations }) => [verdict, ...violations])).toEqual(
      [
        ['README'],
        ['none'],
        ['harness.sh'],
        ['etc'],
        ['other/skills/f'],
        ['.gitignore', 'secret'],
        ['README'],
      ].map((paths) => ['rejected-out-of-space', ...paths]),
    );
    expect(box.logged('verified')).toEqual([git(box.repo, 'rev-parse', 'HEAD')]);
    expect([
      ...box.logged('smoke'),
      ...box.launches().filter((cell) => !cell.includes('baseline')),
    ]).toEqual([]);
  });

  it('commits odd names and binary files, and leaves out what is ignored', () => {
    const script = `skill a t0; printf '\\0\\377' > 'skills/日本 "x"'; echo x > debug.log; mkdir -p skills/sub node_modules; echo x | tee skills/sub/tmp node_modules/m; rm skills/none`;
    const box = loop(
      { a: script },
      {},
      {},
      { '.gitignore': '*.log\n', 'skills/.gitignore': 'tmp\n' },
    );
    box.finish();
    expect(box.rows()).toMatchObject([
      {
        verdict: 'accepted',
        changedFiles: ['.improve/activation.json', 'skills/a', 'skills/none', 'skills/日本 "x"'],
      },
    ]);
  });
});

it('gives a seat its next shot in the same workspace, with what was wrong', () => {
  const script = `case $REPLAY_SEED in 0) ;; 1) echo t0 > skills/a; touch skills/broken;; 2) rm skills/broken; claim 'used a';; esac`;
  const box = loop(
    { a: script, idle: 'true', stuck: 'skill b t1; touch skills/broken' },
    { shots: 3, verify: '! ls skills/broken' },
  );
  box.finish();
  expect(box.prompt(1, 'a', 1)).toContain('empty: it changes no file');
  expect(box.prompt(1, 'a', 2)).toMatch(/verify: .*skills\/broken\n.*activation.json is missing/);
  expect(box.rows()).toMatchObject([
    { candidate: 'g1-a', verdict: 'accepted' },
    {
      candidate: 'g1-stuck',
      verdict: 'rejected-prefilter',
      reason: expect.stringMatching(/^verify/),
    },
  ]);
  expect(box.summary().generations[0].seats[1]).toEqual({
    seat: 'idle',
    shots: 3,
    candidate: null,
    verdict: null,
  });
});

it('runs its seats side by side, without the variables that they strip', () => {
  const meet = (own, other) =>
    `touch $OUT/${own}; until [ -f $OUT/${other} ]; do sleep 0.02; done; env > $OUT/env.${own}`;
  const box = loop(
    {
      a: seat(meet('a', 'b'), { strip: ['VENDOR_*'], timeout: 20 }),
      b: seat(meet('b', 'a'), { timeout: 20 }),
    },
    {},
    { concurrency: 1, env: { FOR_THE_HARNESS: '1' } },
  );
  box.finish('', { VENDOR_URL: 'somewhere' });
  expect(box.read('out/env.a')).not.toMatch(/VENDOR_URL|FOR_THE_HARNESS|REPLAY_SWEEP_DIR/);
  expect(box.read('out/env.b')).toContain('VENDOR_URL=somewhere');
  expect(box.summary().loop).toMatchObject({
    seats: [{ name: 'a', stripped: ['VENDOR_URL'], agent: { kind: 'command' } }, { stripped: [] }],
    digests: {
      runner: expect.stringMatching(/:[0-9a-f]{64}$/),
      agent: expect.any(String),
      graders: expect.any(String),
    },
  });
});

describe('the prefilter', () => {
  it('stops a bad predicate, a duplicate and a candidate that cannot run, with no cell paid for', () => {
    const box = loop(
      {
        first: 'skill a t0',
        same: 'skill a t0',
        unparsed: `skill b t0; claim '('`,
        always: `skill c t0; claim 'end of'`,
        crashing: `hook d 'exit 3'`,
        slow: `hook e 'while sleep 0.1; do echo more; done'`,
      },
      {},
      { timeout: 3 },
    );
    box.finish();
    expect(
      box
        .rows()
        .slice(1)
        .map(({ verdict, reason }) => `${verdict} ${reason.split(':')[0]}`),
    ).toEqual(
      ['duplicate', 'activation-predicate', 'activation-predicate', 'smoke', 'smoke'].map(
        (stage) => `rejected-prefilter ${stage}`,
      ),
    );
    expect(new Set(box.launches().map((cell) => cell.split('/')[1]))).toEqual(
      new Set(['baseline', 'g1-first']),
    );
    expect(box.logged('smoke').join()).not.toMatch(/same|unparsed|always/);
  });

  it('can ask the smoke run to pass, and takes the cheapest public task that the parent passes', () => {
    const box = loop(
      { a: `skill a t0; : > skills/known` },
      { smoke: { mustPass: true } },
      {},
      { 'skills/known': 't2\n' },
    );
    box.finish();
    expect(box.rows()).toMatchObject([
      { verdict: 'rejected-prefilter', reason: 'smoke: on t2, it did not pass' },
    ]);
  });

  it("rejects the predicate that a candidate inherits, which fires in its parent's runs", () => {
    const box = loop(
      { a: `if [ $G = 1 ]; then skill a t0; else echo t1 > skills/b; fi` },
      { generations: 2 },
    );
    box.finish();
    expect(box.verdicts()).toEqual({ 'g1-a': 'accepted', 'g2-a': 'rejected-prefilter' });
  });
});

describe('activation', () => {
  const predicate = (more) =>
    `echo '${JSON.stringify({ description: 'd', ...more })}' > .improve/activation.json`;
  const writes = (name) => `hook ${name} 'echo ${name} > trace.txt'; echo t0 > skills/${name};`;

  it('searches the files that a run wrote only if asked, and runs a script without our variables', () => {
    const box = loop({
      plain: `${writes('a')} ${predicate({ kind: 'grep', pattern: '^a$' })}`,
      named: `${writes('b')} ${predicate({ kind: 'grep', pattern: '^b$', files: ['trace'] })}`,
      script: `${writes('c')} ${predicate({ kind: 'script', script: '[ -z $OUT ] && grep c $RUN_DIR/ws/trace.txt' })}`,
    });
    box.finish();
    expect(box.verdicts()).toEqual({
      'g1-plain': 'quarantined-inactive',
      'g1-named': 'accepted',
      'g1-script': 'accepted',
    });
    expect(box.rows()[1].activation.evidence).toEqual([
      expect.stringContaining('ws/trace.txt:1: b'),
    ]);
  });

  it('can be turned off', () => {
    const box = loop({ a: 'echo t0 > skills/a' }, { activation: false });
    box.finish();
    expect(box.rows()).toMatchObject([{ verdict: 'accepted', activation: null }]);
    expect(box.prompt(1, 'a')).not.toContain('activation.json');
  });
});

it('makes only an accepted candidate a parent, and guards cost against that parent', () => {
  const box = loop(
    {
      dear: `[ $G = 2 ] || { hook a USD=0.02; printf 't0\\nt1\\nt2\\n' > skills/a; }`,
      quiet: `[ $G = 2 ] || { skill b t0 t1 t2; claim never; }`,
      modest: `hook c$G "USD=0.01$((G * 2))"; echo t$G > skills/c$G`,
    },
    { generations: 2 },
  );
  box.finish();
  expect(box.rows()).toMatchObject([
    { verdict: 'rejected-cost', resolved: 3 },
    { verdict: 'quarantined-inactive', resolved: 3 },
    { verdict: 'accepted', resolved: 1, cost: { ratio: 1.2 } },
    { verdict: 'accepted', parent: 'g1-modest', cost: { toBaseline: 1.4 } },
  ]);
});

it('runs a candidate through instructions, files and a setup of its own', () => {
  const box = loop(
    {
      a: 'skill a t0; echo done > skills/rules.md; claim "^heard done"',
      gone: 'skill b t0; rm skills/rules.md',
    },
    {
      setup: 'cp skills/rules.md built',
      candidate: {
        instructions: ['{candidate}/built'],
        files: { copy: '{candidate}/skills/rules.md' },
      },
    },
    {
      agent: {
        kind: 'command',
        argv: ['sh', '-c', 'read -r rule; echo "heard $rule" >&2; cat copy'],
      },
    },
    { 'skills/rules.md': 'be brief\n' },
  );
  box.configure({ costGuard: 'off' });
  box.finish();
  expect(box.rows()).toMatchObject([
    { verdict: 'accepted', resolved: 4 },
    { verdict: 'rejected-prefilter', reason: expect.stringMatching(/^setup/) },
  ]);
  expect(box.finish('--generations 3').stderr).toContain('Every task is resolved');
  expect(box.summary().generations).toHaveLength(1);
});

it('follows a rescore in its verdicts and its next parent, launching nothing again', () => {
  const box = loop({ a: '[ $G = 2 ] || skill a t0 t1', b: 'skill b$G t$((G + 1))' });
  box.finish();
  const launched = box.launches().length;
  const strict = { kind: 'answer', contains: 'never' };
  box.configure(
    { generations: 2 },
    { tasks: TASKS.map((task, index) => (index < 2 ? { ...task, graders: [strict] } : task)) },
  );
  expect(box.go()).toMatchObject({ status: 1, stderr: expect.stringContaining('replay rescore') });
  box.ok('rescore l.jsonl loop.json', { env: box.env });
  expect(box.launches()).toHaveLength(launched);
  expect(box.verdicts()).toEqual({ 'g1-a': 'rejected-no-gain', 'g1-b': 'accepted' });
  expect(box.verdicts('--scoring original')['g1-a']).toBe('accepted');
  box.finish();
  expect(box.rows().at(-1)).toMatchObject({
    candidate: 'g2-b',
    parent: 'g1-b',
    verdict: 'accepted',
  });
});

it('goes on from its ledger alone, when the branch has moved or the repository is gone', () => {
  const box = loop({ a: 'skill a$G t$G' });
  box.finish();
  const base = git(box.repo, 'rev-parse', 'HEAD');
  git(box.repo, 'commit', '-q', '--allow-empty', '-m', 'later');
  expect(box.finish('--generations 2').stderr).toContain(`keeps to ${base.slice(0, 12)}`);
  for (const gone of ['repo', 'l.jsonl.bundle']) rmSync(box.path(gone), { recursive: true });
  box.finish('--generations 3');
  expect(Object.values(box.verdicts())).toEqual(['accepted', 'accepted', 'accepted']);
  expect(box.exists('l.jsonl.bundle')).toBe(true);
});
