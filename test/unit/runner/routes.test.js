import { describe, expect, it } from 'vitest';
import { cost, deadRoute, runs } from '../../../src/index.js';
import { reportDocument } from '../../../src/ui/views/report.js';
import { librarySweep } from '../../support/runner.js';
import { textOf } from '../../support/source.js';
import { capture, reading, tasks, usage } from '../../support/sweep.js';

const statuses = async (box) => (await box.runs()).map(({ status }) => status);

describe('a quota refusal', () => {
  it.each([
    ['claude/quota', /credit balance/i],
    ['codex/quota-plan', /usage limit.*resets at/],
    ['opencode/rate-limit', /Rate limit/],
  ])('is read from %s', async (name, words) => {
    const box = librarySweep(
      reading(name.split('/')[0], { tasks: tasks(3) }),
      `cat ${capture(name)}`,
    );
    expect((await box.go()).detail).toMatch(words);
    expect(await box.runs()).toMatchObject([
      { status: 'quota', pass: null, usd: 0, usdComplete: true },
    ]);
  });

  it.each(['claude/trap-answer', 'claude/rate-limit-recovered', 'codex/trap-answer'])(
    'is not seen in %s',
    async (name) => {
      const box = librarySweep(
        reading(name.split('/')[0], { tasks: tasks(3) }),
        `cat ${capture(name)}; echo 'warning: near your rate limit' >&2`,
      );
      await box.finish();
      expect(await statuses(box)).toEqual(Array(3).fill('completed'));
    },
  );
});

describe('a route', () => {
  it.each([
    ['claude/auth-401', 'login'],
    ['codex/unknown-model', 'model'],
  ])('is blocked at once by %s, and --wait does not wait for that', async (name, cause) => {
    const box = librarySweep(
      reading(name.split('/')[0], { tasks: tasks(3), failFast: 5 }),
      `cat ${capture(name)}; exit 1`,
    );
    expect(await box.go({ wait: true })).toMatchObject({
      reason: 'blocked',
      detail: expect.stringContaining(`: ${cause}: `),
    });
    expect(box.launches()).toHaveLength(1);
  });

  it('is blocked by `failFast` silent runs in a row, each ended early', async () => {
    const box = librarySweep({ tasks: tasks(9), idle: 0.3, failFast: 3 }, 'sleep 600');
    expect((await box.go()).detail).toMatch(/3 dead or failed runs in a row: silent for/);
    expect(await statuses(box)).toEqual(['dead', 'dead', 'dead']);
  });

  it('stays open when one arm crashes by itself', async () => {
    const box = librarySweep(
      { tasks: tasks(5), arms: { good: {}, bad: { args: ['--typo'] } } },
      '[ -n "$1" ] && echo "unknown flag $1" >&2 && exit 2; echo done',
    );
    expect((await box.go()).detail).toMatch(
      /arm bad: 2 crashes in a row: exit code 2: unknown flag --typo/,
    );
    expect((await box.report()).arms.map(({ scored }) => scored)).toEqual([5, 0]);
    expect(await box.project(deadRoute())).toMatchObject({
      routes: [{ blocked: false }],
      blockedArms: [{ arm: 'bad' }],
    });
  });

  it('gives a cell that always fails only so many retries', async () => {
    const box = librarySweep(
      { tasks: tasks(4), retries: 3, failFast: 0 },
      '[ $REPLAY_TASK != t1 ] && echo done',
    );
    expect((await box.go()).detail).toMatch(/1 cell failed on every try/);
    expect(box.launches().filter((cell) => cell === 't1/a/0')).toHaveLength(4);
    expect(await textOf(reportDocument(await box.report()))).toMatch(/retries/);
    expect((await box.report()).arms[0]).toMatchObject({ scored: 3, retries: 3 });
  });
});

describe('a preflight', () => {
  it('tries every arm before any cell, and its cost is booked', async () => {
    const box = librarySweep(
      { preflight: true, arms: { a: {}, b: {} }, concurrency: 2 },
      `${usage(0.1)}; echo done`,
    );
    await box.finish();
    expect((await box.project(runs())).map(({ phase }) => phase)).toEqual([
      'preflight',
      'preflight',
      'run',
      'run',
    ]);
    expect((await box.project(cost())).byPhase).toMatchObject([
      { phase: 'preflight', usd: 0.2 },
      { phase: 'run', usd: 0.2 },
    ]);
  });

  it.each(['exit 1', 'while :; do echo x; sleep 0.05; done'])(
    'that fails keeps its arm from spending: %s',
    async (failure) => {
      const box = librarySweep(
        { preflight: true, timeout: 1, arms: { a: {}, b: {} } },
        `[ $REPLAY_ARM = b ] && { ${failure}; }; echo done`,
      );
      expect((await box.go()).detail).toMatch(/arm b: the preflight failed/);
      expect(box.launches()).toEqual(['t0/a/0']);
    },
  );
});

describe('an agent', () => {
  it('that exits before its last event has an incomplete cost, and is not scored', async () => {
    const box = librarySweep(
      reading('claude', { retries: 0 }),
      `sed '$d' ${capture('claude/tool-edit')}`,
    );
    await box.go();
    expect(await box.runs()).toMatchObject([
      { status: 'error', pass: null, tokensComplete: false, tokens: { input: 3041 } },
    ]);
  });
});
