import { describe, expect, it } from 'vitest';
import { loop, seat } from '../support/loop.js';
import { git } from '../support/sweep.js';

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
