import { describe, expect, it } from 'vitest';
import { capture, printJson, sweep, tasks, usage } from '../support/sweep.js';

const reading = (stream, more) => ({
  agent: { kind: 'command', argv: ['sh', './agent.sh'], stream },
  defaults: { graders: [{ kind: 'answer', regex: '.' }] },
  ...more,
});
const statuses = (box) => box.runs().map(({ status }) => status);
const refusal = (more) => printJson({ type: 'replay.quota', message: 'Plan is spent', ...more });

describe('a quota refusal', () => {
  it('blocks its route at once, even with exit 0, while other routes go on', () => {
    const box = sweep(
      { tasks: tasks(4), arms: { a: {}, sameRoute: {}, other: { agent: { model: 'm2' } } } },
      `if [ -z "$REPLAY_MODEL" ] && [ ! -e "$OUT/go" ]; then ${usage(0.3)}; ${refusal({ resetsAt: '2031-01-02T03:04:05Z' })}; else echo done; fi`,
    );
    const { status, stderr } = box.go('--seeds 1');
    expect(status).toBe(2);
    expect(stderr).toMatch(
      /Plan is spent \(resets at 2031-01-02T03:04:05.000Z\)\nTo resume: replay run sweep.json --ledger l.jsonl --seeds 1\n/,
    );
    expect(statuses(box).sort()).toEqual([...Array(4).fill('completed'), 'quota']);
    expect(box.json('--project cost').usd).toBe(0.3);
    expect(box.json('--project dead-route').routes.filter(({ blocked }) => blocked)).toHaveLength(
      1,
    );

    box.write('out/go', '');
    box.finish();
    expect(box.json().arms.map(({ passRate }) => passRate)).toEqual([1, 1, 1]);
    expect(box.audit().unscored).toMatchObject([{ status: 'quota', reason: 'Plan is spent' }]);
  });

  it.each([
    ['claude/quota', /credit balance/i],
    ['codex/quota-plan', /usage limit.*resets at/],
    ['opencode/rate-limit', /Rate limit/],
  ])('is read from %s', (name, words) => {
    const box = sweep(reading(name.split('/')[0], { tasks: tasks(3) }), `cat ${capture(name)}`);
    expect(box.go().stderr).toMatch(words);
    expect(box.runs()).toMatchObject([{ status: 'quota', pass: null, usd: 0, usdComplete: true }]);
  });

  it.each(['claude/trap-answer', 'claude/rate-limit-recovered', 'codex/trap-answer'])(
    'is not seen in %s',
    (name) => {
      const box = sweep(
        reading(name.split('/')[0], { tasks: tasks(3) }),
        `cat ${capture(name)}; echo 'warning: near your rate limit' >&2`,
      );
      box.finish();
      expect(statuses(box)).toEqual(Array(3).fill('completed'));
    },
  );

  it.each([
    ['Try again in 1h30m.', (at, now) => Math.round((at - now) / 60_000), 90],
    ['Retry after 20 minutes', (at, now) => Math.round((at - now) / 60_000), 20],
    ['Try again at Jan 2nd, 2031 3:04 PM.', (at) => at.toISOString(), '2031-01-02T06:05:00.000Z'],
    ['Your limit resets 3pm', (at, now) => [at.getUTCHours(), at - now < 86_400_000], [6, true]],
  ])('has its reset read from "%s", in the zone of the machine', (message, read, expected) => {
    const box = sweep({}, refusal({ message }));
    box.go('', { TZ: 'Asia/Tokyo' });
    const { ts, data } = box.entries().find(({ type }) => type === 'quota.error');
    expect(read(new Date(data.resetsAt), new Date(ts))).toEqual(expected);
  });

  it('is waited out with --wait, as often as it takes, and uses up no retry', () => {
    const box = sweep(
      { retries: 0 },
      `if [ $(wc -l < "$OUT/run") -le 4 ]; then ${refusal({ retryAfter: 0.3 })}; else echo done; fi`,
    );
    expect(box.finish('--wait').stderr).toMatch(/waiting .* to try route/);
    const starts = box.entries().filter(({ type }) => type === 'run.started');
    box
      .data('quota.error')
      .forEach(({ resetsAt }, index) => expect(starts[index + 1].ts >= resetsAt).toBe(true));
    expect(statuses(box)).toEqual([...Array(4).fill('quota'), 'completed']);
    expect(box.json().arms[0]).toMatchObject({ retries: 0, quotaRetries: 4 });
  });

  it('is probed by one run at a time where it names no reset', () => {
    const box = sweep(
      { tasks: tasks(4), concurrency: 4 },
      `if [ $(wc -l < "$OUT/run") -le 5 ]; then sleep 0.5; ${refusal()}; else echo done; fi`,
    );
    box.finish('--wait');
    const steps = box
      .entries()
      .filter(({ type }) => /^(run\.started|run\.finished|route\.reopened)$/.test(type))
      .map(({ type }) => type);
    const first = steps.indexOf('route.reopened');
    expect(steps.slice(first, first + 4)).toEqual([
      'route.reopened',
      'run.started',
      'run.finished',
      'route.reopened',
    ]);
  });
});

describe('a route', () => {
  it.each([
    ['claude/auth-401', 'login'],
    ['codex/unknown-model', 'model'],
  ])('is blocked at once by %s, and --wait does not wait for that', (name, cause) => {
    const box = sweep(
      reading(name.split('/')[0], { tasks: tasks(3), failFast: 5 }),
      `cat ${capture(name)}; exit 1`,
    );
    expect(box.go('--wait')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`: ${cause}: `),
    });
    expect(box.launches()).toHaveLength(1);
  });

  it('is blocked by `failFast` silent runs in a row, each ended early', () => {
    const box = sweep({ tasks: tasks(9), idle: 0.3, failFast: 3 }, 'sleep 600');
    expect(box.go().stderr).toMatch(/3 dead or failed runs in a row: silent for/);
    expect(statuses(box)).toEqual(['dead', 'dead', 'dead']);
  });

  it('is not blocked by slow runs that were still talking, which are not run again', () => {
    const box = sweep(
      { tasks: tasks(3), timeout: 1, idle: 0.8, concurrency: 2 },
      'while :; do echo thinking; sleep 0.05; done',
    );
    box.finish();
    box.finish();
    expect(statuses(box)).toEqual(['timeout', 'timeout', 'timeout']);
    expect(box.json().arms[0]).toMatchObject({ scored: 0, unscored: 3 });
  });

  it('calls a run dead that went silent long before its limit, unless its files show work', () => {
    const box = sweep(
      { arms: { a: {}, b: {} }, timeout: 1, retries: 0, concurrency: 2 },
      'echo starting; [ $REPLAY_ARM = b ] && touch work; sleep 600',
    );
    box.go();
    expect(Object.fromEntries(box.runs().map(({ arm, status }) => [arm, status]))).toEqual({
      a: 'dead',
      b: 'timeout',
    });
  });

  it('lets a tool call run past the idle limit', () => {
    const stream = capture('claude/tool-edit');
    const box = sweep(
      reading('claude', { idle: 0.5 }),
      `head -n 3 ${stream}; sleep 1.5; tail -n +4 ${stream}`,
    );
    box.finish();
    expect(statuses(box)).toEqual(['completed']);
  });

  it('stays open when one arm crashes by itself', () => {
    const box = sweep(
      { tasks: tasks(5), arms: { good: {}, bad: { args: ['--typo'] } } },
      '[ -n "$1" ] && echo "unknown flag $1" >&2 && exit 2; echo done',
    );
    expect(box.go().stderr).toMatch(
      /arm bad: 2 crashes in a row: exit code 2: unknown flag --typo/,
    );
    expect(box.json().arms.map(({ scored }) => scored)).toEqual([5, 0]);
    expect(box.json('--project dead-route')).toMatchObject({
      routes: [{ blocked: false }],
      blockedArms: [{ arm: 'bad' }],
    });
  });

  it('gives a cell that always fails only so many retries', () => {
    const box = sweep(
      { tasks: tasks(4), retries: 3, failFast: 0 },
      '[ $REPLAY_TASK != t1 ] && echo done',
    );
    expect(box.go().stderr).toMatch(/1 cell failed on every try/);
    expect(box.launches().filter((cell) => cell === 't1/a/0')).toHaveLength(4);
    expect(box.ok('l.jsonl').stdout).toMatch(/retries/);
    expect(box.json().arms[0]).toMatchObject({ scored: 3, retries: 3 });
  });
});

describe('a preflight', () => {
  it('tries every arm before any cell, and its cost is booked', () => {
    const box = sweep(
      { preflight: true, arms: { a: {}, b: {} }, concurrency: 2 },
      `${usage(0.1)}; echo done`,
    );
    box.finish();
    expect(box.lines('runs').map(({ phase }) => phase)).toEqual([
      'preflight',
      'preflight',
      'run',
      'run',
    ]);
    expect(box.json('--project cost').byPhase).toMatchObject([
      { phase: 'preflight', usd: 0.2 },
      { phase: 'run', usd: 0.2 },
    ]);
  });

  it.each(['exit 1', 'while :; do echo x; sleep 0.05; done'])(
    'that fails keeps its arm from spending: %s',
    (failure) => {
      const box = sweep(
        { preflight: true, timeout: 1, arms: { a: {}, b: {} } },
        `[ $REPLAY_ARM = b ] && { ${failure}; }; echo done`,
      );
      expect(box.go().stderr).toMatch(/arm b: the preflight failed/);
      expect(box.launches()).toEqual(['t0/a/0']);
    },
  );
});

describe('an agent', () => {
  it('that stays alive after its result is ended after a grace, and graded', () => {
    const box = sweep(
      reading('claude', { grace: 1.5 }),
      `cat ${capture('claude/tool-edit')}; sleep 600`,
    );
    box.finish();
    const [run] = box.runs();
    expect(run).toMatchObject({ status: 'completed', pass: true, usdComplete: true });
    expect(run.wallSeconds).toBeLessThan(1.5);
  });

  it('that exits before its last event has an incomplete cost, and is not scored', () => {
    const box = sweep(reading('claude', { retries: 0 }), `sed '$d' ${capture('claude/tool-edit')}`);
    box.go();
    expect(box.runs()).toMatchObject([
      { status: 'error', pass: null, tokensComplete: false, tokens: { input: 3041 } },
    ]);
  });
});
