import { describe, expect, it } from 'vitest';
import { capture, printJson, sweep, tasks, until, usage } from '../support/sweep.js';

describe('a receipt', () => {
  const tokens = { input: 1_000_000, cacheRead: 2_000_000, output: 100_000 };
  const receiptFor = (config, script) => {
    const box = sweep(config, `${script}; echo done`);
    box.finish();
    return box.data('cost.receipt')[0];
  };

  it('adds up what a command reports, and follows a reservation made before the launch', () => {
    const box = sweep(
      { budget: { usdPerRun: 2 } },
      `cp "$OUT/../l.jsonl" "$OUT/at-launch"; ${usage(0.25, tokens)}; ${usage(0.5, tokens)}; echo done`,
    );
    box.finish();
    expect(box.read('out/at-launch')).toMatch(/"run\.started".*\n.*"cost\.reserved".*"usd":2/);
    expect(box.data('cost.receipt')).toMatchObject([
      { usd: 0.75, basis: 'reported', complete: true, tokens: { input: 2e6 } },
    ]);
    expect(box.runs()[0].answer).toBe('done');
  });

  it('is estimated from prices, and is a lower bound where one is lacking', () => {
    const price = { input: 3, output: 15 };
    expect(
      receiptFor({ prices: { a: { ...price, cacheRead: 0.3 } } }, usage(undefined, tokens)),
    ).toMatchObject({ usd: 5.1, basis: 'estimated', complete: true });
    expect(receiptFor({ prices: { a: price } }, usage(undefined, tokens))).toMatchObject({
      usd: 4.5,
      complete: false,
    });
  });

  it('is unknown, and not $0, when nothing says', () => {
    expect(receiptFor({}, ':')).toMatchObject({ usd: null, tokens: null });
  });

  it('is never made from a usage line that cannot be read', () => {
    const box = sweep({ preflight: true }, `${usage('0.5')}; echo done`);
    expect(box.go().stderr).toMatch(/replay\.usage line needs usd as a number/);
    expect(box.launches()).toEqual([]);
  });

  it('counts a call once, although each of its blocks repeats the usage and no result comes', () => {
    const agent = { kind: 'command', argv: ['sh', './agent.sh'], stream: 'claude' };
    const box = sweep({ agent, retries: 0 }, `sed '$d' ${capture('claude/multi-block')}`);
    box.go();
    expect(box.data('cost.receipt')).toMatchObject([
      { complete: false, tokens: { input: 2022, cacheRead: 40032, cacheWrite: 6012 } },
    ]);
  });

  it('counts each model call once', () => {
    const agent = { kind: 'command', argv: ['sh', './agent.sh'], stream: 'codex', model: 'm' };
    const receipt = receiptFor(
      { agent, prices: { m: { input: 1, cacheRead: 1, cacheWrite: 1, output: 1 } } },
      `cat ${capture('codex/tool-edit')}`,
    );
    expect(receipt).toMatchObject({ usd: 0.072961, basis: 'estimated' });
  });
});

describe('a budget', () => {
  it.each([1, 4])('in dollars holds at concurrency %i and across resumes', (concurrency) => {
    const box = sweep(
      { tasks: tasks(12), concurrency, budget: { usd: 1 } },
      `${usage(0.3)}; sleep 0.1; echo done`,
    );
    for (let again = 0; again < 2; again++) {
      expect(box.go()).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(/\$0\.90 of \$1\.00 .* raise budget\.usd/),
      });
      expect(box.launches()).toHaveLength(3);
    }
    box.configure({ budget: { usd: 3.6 } });
    box.finish();
    expect(box.launches()).toHaveLength(12);
  });

  it('in tokens counts context and not output', () => {
    const box = sweep(
      { tasks: tasks(9), concurrency: 3, budget: { tokens: 1000 } },
      `${usage(undefined, { input: 100, cacheRead: 100, cacheWrite: 50, output: 9000 })}; echo done`,
    );
    expect(box.go().stderr).toMatch(/raise budget\.tokens/);
    expect(box.launches()).toHaveLength(4);
  });

  it('counts an orphan as its reservation', async () => {
    const box = sweep(
      { tasks: tasks(9), budget: { usd: 3, usdPerRun: 1 } },
      `[ -e "$OUT/go" ] || sleep 60; ${usage(1)}; echo done`,
    );
    const { child, exited } = box.begin();
    await until(() => box.launches().length === 1);
    child.kill('SIGKILL');
    await exited;
    box.write('out/go', '');
    expect(box.go().status).toBe(2);
    expect(box.launches()).toHaveLength(3);
    expect(box.audit().money).toMatchObject({
      usd: 2,
      complete: false,
      committedUsd: 3,
      unknownCharges: 1,
    });
  });

  it('stops a sweep whose cost it cannot see', () => {
    const box = sweep({ tasks: tasks(5), budget: { usd: 1 } });
    expect(box.go().stderr).toMatch(/arm a does not say what it uses/);
    expect(box.launches()).toHaveLength(1);
  });

  it('lets no arm run many at once on what a cheaper arm costs', () => {
    const box = sweep(
      { tasks: tasks(8), arms: { cheap: {}, dear: {} }, concurrency: 4, budget: { usd: 6 } },
      `if [ $REPLAY_ARM = dear ]; then sleep 0.5; ${usage(5)}; else ${usage(0.01)}; fi; echo done`,
    );
    expect(box.go().status).toBe(2);
    expect(box.json('--project cost').usd).toBeLessThanOrEqual(6);
  });

  it('is not used up by refusals', () => {
    const refusal = printJson({ type: 'replay.quota', retryAfter: 0.05 });
    const box = sweep(
      { budget: { usd: 1, usdPerRun: 1 } },
      `if [ $(wc -l < "$OUT/run") -le 3 ]; then ${refusal}; else ${usage(1)}; echo done; fi`,
    );
    box.finish('--wait');
    expect(box.json('--project cost')).toMatchObject({ usd: 1, committedUsd: 1 });
    const starts = box
      .entries()
      .filter(({ type }) => type === 'run.started')
      .map(({ ts }) => Date.parse(ts));
    // However soon the provider says, refusals that repeat are probed less often.
    expect(starts[3] - starts[2]).toBeGreaterThanOrEqual(500);
  });

  it('for each run caps one that goes past it, for good', () => {
    const box = sweep({ budget: { usdPerRun: 0.5 } }, `${usage(0.4)}; ${usage(0.4)}; sleep 600`);
    box.finish();
    expect(box.runs()).toMatchObject([
      { status: 'capped', pass: null, usd: 0.8, usdComplete: false },
    ]);
  });
});
