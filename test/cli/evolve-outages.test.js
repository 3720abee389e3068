import { rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { loop, seat, TASKS } from '../support/loop.js';
import { printJson, until } from '../support/sweep.js';

const SEATS = { a: 'skill a t0' };
/** Goes down at a candidate's first run of this phase, and stays so while out/down exists. */
const from = (phase, trouble) => `
[ $REPLAY_PHASE = ${phase} ] && [ $REPLAY_ARM != baseline ] && mkdir "$OUT/once" 2>/dev/null && touch "$OUT/down"
[ -f "$OUT/down" ] && { ${trouble}; }`;

it.for([
  ['run', 'a crash', 'exit 1'],
  ['run', 'silence', 'exit 0'],
  ['run', 'a quota', `${printJson({ type: 'replay.quota', message: 'limit' })}; exit 1`],
  ['run', 'a lost login', `${printJson({ type: 'replay.error', cause: 'login' })}; exit 1`],
  ['smoke', 'a crash', 'exit 1'],
])('blames no candidate when every %s ends in %s', ([phase, , trouble]) => {
  const box = loop(SEATS);
  box.write('out/before', from(phase, trouble));
  for (let resumes = 0; resumes < 3; resumes++) {
    expect(box.go()).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('To resume: replay evolve'),
    });
  }
  expect(box.verdicts()).toEqual({ 'g1-a': 'undecided' });
  expect(box.ok('audit l.jsonl').stdout.replace(/\s+/g, ' ')).toContain('finish generation 1');
  rmSync(box.path('out/down'));
  box.finish();
  expect(box.verdicts()).toEqual({ 'g1-a': 'accepted' });
});

it('waits an outage out with --wait', async () => {
  const box = loop(SEATS);
  box.write('out/before', from('run', 'exit 1'));
  const { exited, said } = box.begin('--wait');
  await until(() => said().includes('waiting'));
  rmSync(box.path('out/down'));
  expect((await exited).status).toBe(0);
  expect(box.verdicts()).toEqual({ 'g1-a': 'accepted' });
});

it('forgives a failure that does not repeat, and gives up a cell whose failure does', () => {
  const box = loop({
    flaky: `hook a '[ $REPLAY_TASK != t3 ] || ! mkdir $OUT/once || exit 1'; echo t0 > skills/a`,
    broken: `hook b '[ $REPLAY_TASK != t3 ] || exit 1'; printf 't0\\nt1\\n' > skills/b`,
    silent: `hook c '[ $REPLAY_TASK != t3 ] || exit 0'`,
    untidy: `hook d 'touch $HERE/state.$$'`,
  });
  box.finish();
  expect(box.verdicts()).toEqual({
    'g1-flaky': 'accepted',
    'g1-broken': 'rejected-incomplete',
    'g1-silent': 'rejected-incomplete',
    'g1-untidy': 'rejected-incomplete',
  });
  expect(box.launches().filter((cell) => cell === 't3/g1-broken/0')).toHaveLength(2);
  const launched = box.launches().length;
  box.finish();
  expect(box.launches()).toHaveLength(launched);
});

it('tells a judge that is down from one that a candidate breaks', () => {
  const run = '[ -f "$OUT/down" ] || [ -f poison ] && exit 125; grep -qx "$REPLAY_TASK" passed';
  const passing = 'echo t0 > passed';
  const box = loop(
    { good: `hook a '${passing}'`, poisonous: `hook b '[ $REPLAY_TASK != t3 ] || touch poison'` },
    {},
    { defaults: { graders: [{ kind: 'command', run }] } },
  );
  box.write('out/before', from('run', 'true'));
  expect(box.go().status).toBe(2);
  expect(box.verdicts()).toEqual({ 'g1-good': 'undecided', 'g1-poisonous': 'undecided' });
  rmSync(box.path('out/down'));
  box.finish();
  expect(box.verdicts()).toEqual({ 'g1-good': 'accepted', 'g1-poisonous': 'rejected-incomplete' });
  expect(new Set(box.launches()).size).toBe(box.launches().length);
});

it('stops, and keeps the shot, when the verify command is down', () => {
  const box = loop({ a: 'skill a t0; touch $OUT/down' }, { verify: '! ls "$OUT/down"' });
  expect(box.go()).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('No candidate is blamed'),
  });
  rmSync(box.path('out/down'));
  box.finish();
  expect(box.verdicts()).toEqual({ 'g1-a': 'accepted' });
  expect(box.logged('proposal')).toHaveLength(1);
});

it('stops for a seat that cannot run, and goes on without it once it is taken out', () => {
  const box = loop({ ...SEATS, dead: 'exit 7' });
  expect(box.go()).toMatchObject({ status: 2, stderr: expect.stringContaining('exit code 7') });
  box.configure({ seats: SEATS });
  box.finish();
  expect(box.verdicts()).toEqual({ 'g1-a': 'accepted' });
  expect(box.logged('proposal').filter((shot) => shot.includes('seat:a'))).toHaveLength(1);
});

it('takes what a seat had done when its time ran out', () => {
  const box = loop({
    a: seat('skill a t0; while sleep 0.1; do echo thinking; done', { timeout: 1 }),
  });
  box.finish();
  expect(box.verdicts()).toEqual({ 'g1-a': 'accepted' });
});

const RETRYING = 'while sleep 0.1; do echo retrying; done';

it.for(['smoke', 'run'])('blames no candidate when every %s times out', (phase) => {
  const box = loop(SEATS, {}, { timeout: 1, retries: 0 });
  box.write('out/before', from(phase, RETRYING));
  expect(box.go().status).toBe(2);
  expect(box.verdicts()).toEqual({ 'g1-a': 'undecided' });
  rmSync(box.path('out/down'));
  box.finish();
  expect(box.verdicts()).toEqual({ 'g1-a': 'accepted' });
});

it('lets a timeout stand after one control, and pays for it once', () => {
  const box = loop({ a: `hook a '[ $REPLAY_TASK != t3 ] || ${RETRYING}'` }, {}, { timeout: 1 });
  box.finish();
  expect(box.verdicts()).toEqual({ 'g1-a': 'rejected-no-gain' });
  expect(box.logged('control')).toEqual(['t3/baseline/0']);
  expect(new Set(box.launches()).size).toBe(box.launches().length);
});

it('measures nothing against a baseline that always timed out', () => {
  const box = loop(SEATS, {}, { timeout: 0.5 });
  box.write('out/before', RETRYING);
  expect(box.go()).toMatchObject({ status: 2, stderr: expect.stringContaining('--fresh') });
  expect(box.logged('proposal')).toEqual([]);
});

it('forgives a verify command that was down for a moment', () => {
  const box = loop({ a: 'skill a t0; touch $OUT/down' }, { verify: '! rm "$OUT/down"' });
  box.finish();
  expect(box.verdicts()).toEqual({ 'g1-a': 'accepted' });
});

it.for(['smoke', 'run'])('goes on without a candidate whose every %s is refused', (phase) => {
  const box = loop({ ...SEATS, greedy: 'skill b t1' });
  const refusal = `${printJson({ type: 'replay.quota', message: 'limit' })}; exit 1`;
  box.write('out/before', `[ $REPLAY_PHASE/$REPLAY_ARM = ${phase}/g1-greedy ] && { ${refusal}; }`);
  box.go();
  expect(box.go()).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--withdraw g1-greedy'),
  });
  expect(box.go('--withdraw g1-x')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('g1-greedy'),
  });
  box.finish('--withdraw g1-greedy');
  box.finish('--withdraw g1-greedy');
  expect(box.verdicts()).toEqual({ 'g1-a': 'accepted', 'g1-greedy': 'rejected-incomplete' });
  expect(box.go('--withdraw g1-a').status).toBe(1);
});

it('says how to go on, unpaid, from a baseline that always crashes on one task', () => {
  const box = loop(SEATS, {}, { seeds: 2 });
  box.write('out/before', '[ $REPLAY_TASK != t3 ] || exit 1');
  box.go();
  expect(box.go()).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/result on t3.*baselineFrom/),
  });
  const earlier = { repo: box.repo, baselineFrom: box.path('l.jsonl') };
  const next = loop(SEATS, earlier, { seeds: 2, tasks: TASKS.slice(0, 3) });
  next.finish();
  expect(next.launches().join()).not.toContain('baseline');
});

it('starts afresh beside its old rollout file, and moves no ledger if it cannot start', () => {
  const box = loop(SEATS);
  box.finish('--rollout r.jsonl');
  expect(box.finish('--rollout r.jsonl --fresh').stderr).toContain('The old ledger is now');
  const ledger = box.read('l.jsonl');
  box.write('notes.txt', 'mine\n');
  expect(box.go('--rollout notes.txt --fresh').stderr).toContain('would be lost');
  box.configure({ seats: { a: { agent: { kind: 'command', argv: ['no-such-agent'] } } } });
  expect(box.go('--fresh').stderr).toContain('no-such-agent is not on the PATH');
  expect(box.read('l.jsonl')).toBe(ledger);
});
