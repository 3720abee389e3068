import { rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { loop, seat, TASKS } from '../support/loop.js';
import { printJson, until } from '../support/sweep.js';

const SEATS = { a: 'skill a t0' };
/** Every run crashes from a candidate's first measured run on, for as long as out/down exists. */
const OUTAGE = `
[ $REPLAY_PHASE = run ] && [ $REPLAY_ARM != baseline ] && mkdir "$OUT/once" 2>/dev/null && touch "$OUT/down"
[ -f "$OUT/down" ] && exit 1`;

it('exits 2 in an outage, says how to resume, and blames no candidate', () => {
  const box = loop(SEATS);
  box.write('out/before', OUTAGE);
  expect(box.go()).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('To resume: replay evolve'),
  });
  expect(box.verdicts()).toEqual({ 'g1-a': 'undecided' });
  expect(box.ok('audit l.jsonl').stdout.replace(/\s+/g, ' ')).toContain('finish generation 1');
  rmSync(box.path('out/down'));
  box.finish();
  expect(box.verdicts()).toEqual({ 'g1-a': 'accepted' });
});

it('waits an outage out with --wait', async () => {
  const box = loop(SEATS);
  box.write('out/before', OUTAGE);
  const { exited, said } = box.begin('--wait');
  await until(() => said().includes('waiting'));
  rmSync(box.path('out/down'));
  expect((await exited).status).toBe(0);
  expect(box.verdicts()).toEqual({ 'g1-a': 'accepted' });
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

it('forgives a verify command that was down for a moment', () => {
  const box = loop({ a: 'skill a t0; touch $OUT/down' }, { verify: '! rm "$OUT/down"' });
  box.finish();
  expect(box.verdicts()).toEqual({ 'g1-a': 'accepted' });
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

it('gives up a candidate that changes its own checkout as it runs', () => {
  const box = loop({ untidy: `hook d 'touch $HERE/state.$$'` });
  box.finish();
  expect(box.verdicts()).toEqual({ 'g1-untidy': 'rejected-incomplete' });
  const launched = box.launches().length;
  box.finish();
  expect(box.launches()).toHaveLength(launched);
});

it('suggests --withdraw for a candidate that is always refused, and then goes on without it', () => {
  const box = loop({ ...SEATS, greedy: 'skill b t1' });
  const refusal = `${printJson({ type: 'replay.quota', message: 'limit' })}; exit 1`;
  box.write('out/before', `[ $REPLAY_PHASE/$REPLAY_ARM = smoke/g1-greedy ] && { ${refusal}; }`);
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
  expect(box.verdicts()).toEqual({ 'g1-a': 'accepted', 'g1-greedy': 'rejected-incomplete' });
});
