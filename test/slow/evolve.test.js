import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parseLines, sandbox } from '../support/command.js';
import { loop, TASKS } from '../support/loop.js';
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

describe('a proposal', () => {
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
