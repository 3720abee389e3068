import { describe, expect, it } from 'vitest';
import { cost } from '../../../src/index.js';
import { librarySweep } from '../../support/runner.js';
import { capture, printJson, tasks, usage } from '../../support/sweep.js';

describe('a receipt', () => {
  const tokens = { input: 1_000_000, cacheRead: 2_000_000, output: 100_000 };
  const receiptFor = async (config, script) => {
    const box = librarySweep(config, `${script}; echo done`);
    await box.finish();
    return box.data('cost.receipt')[0];
  };

  it('adds up what a command reports, and follows a reservation made before the launch', async () => {
    const box = librarySweep(
      { budget: { usdPerRun: 2 } },
      `cp "$OUT/../l.jsonl" "$OUT/at-launch"; ${usage(0.25, tokens)}; ${usage(0.5, tokens)}; echo done`,
    );
    await box.finish();
    expect(box.read('out/at-launch')).toMatch(/"run\.started".*\n.*"cost\.reserved".*"usd":2/);
    expect(box.data('cost.receipt')).toMatchObject([
      { usd: 0.75, basis: 'reported', complete: true, tokens: { input: 2e6 } },
    ]);
    expect((await box.runs())[0].answer).toBe('done');
  });

  it('is estimated from prices, and is a lower bound where one is lacking', async () => {
    const price = { input: 3, output: 15 };
    expect(
      await receiptFor({ prices: { a: { ...price, cacheRead: 0.3 } } }, usage(undefined, tokens)),
    ).toMatchObject({ usd: 5.1, basis: 'estimated', complete: true });
    expect(await receiptFor({ prices: { a: price } }, usage(undefined, tokens))).toMatchObject({
      usd: 4.5,
      complete: false,
    });
  });

  it('is unknown, and not $0, when nothing says', async () => {
    expect(await receiptFor({}, ':')).toMatchObject({ usd: null, tokens: null });
  });

  it('is never made from a usage line that cannot be read', async () => {
    const box = librarySweep({ preflight: true }, `${usage('0.5')}; echo done`);
    expect((await box.go()).detail).toMatch(/replay\.usage line needs usd as a number/);
    expect(box.launches()).toEqual([]);
  });

  it('counts a call once, although each of its blocks repeats the usage and no result comes', async () => {
    const agent = { kind: 'command', argv: ['sh', './agent.sh'], stream: 'claude' };
    const box = librarySweep({ agent, retries: 0 }, `sed '$d' ${capture('claude/multi-block')}`);
    await box.go();
    expect(box.data('cost.receipt')).toMatchObject([
      { complete: false, tokens: { input: 2022, cacheRead: 40032, cacheWrite: 6012 } },
    ]);
  });

  it('counts each model call once', async () => {
    const agent = { kind: 'command', argv: ['sh', './agent.sh'], stream: 'codex', model: 'm' };
    const receipt = await receiptFor(
      { agent, prices: { m: { input: 1, cacheRead: 1, cacheWrite: 1, output: 1 } } },
      `cat ${capture('codex/tool-edit')}`,
    );
    expect(receipt).toMatchObject({ usd: 0.072961, basis: 'estimated' });
  });
});

describe('a budget', () => {
  it.each([1, 4])('in dollars holds at concurrency %i and across resumes', async (concurrency) => {
    const box = librarySweep(
      { tasks: tasks(12), concurrency, budget: { usd: 1 } },
      `${usage(0.3)}; sleep 0.1; echo done`,
    );
    for (let again = 0; again < 2; again++) {
      expect(await box.go()).toMatchObject({
        reason: 'budget',
        detail: expect.stringMatching(/\$0\.90 of \$1\.00 .* raise budget\.usd/),
      });
      expect(box.launches()).toHaveLength(3);
    }
    box.configure({ budget: { usd: 3.6 } });
    await box.finish();
    expect(box.launches()).toHaveLength(12);
  });

  it('in tokens counts context and not output', async () => {
    const box = librarySweep(
      { tasks: tasks(9), concurrency: 3, budget: { tokens: 1000 } },
      `${usage(undefined, { input: 100, cacheRead: 100, cacheWrite: 50, output: 9000 })}; echo done`,
    );
    expect((await box.go()).detail).toMatch(/raise budget\.tokens/);
    expect(box.launches()).toHaveLength(4);
  });

  it('stops a sweep whose cost it cannot see', async () => {
    const box = librarySweep({ tasks: tasks(5), budget: { usd: 1 } });
    expect((await box.go()).detail).toMatch(/arm a does not say what it uses/);
    expect(box.launches()).toHaveLength(1);
  });

  it('lets no arm run many at once on what a cheaper arm costs', async () => {
    const box = librarySweep(
      { tasks: tasks(8), arms: { cheap: {}, dear: {} }, concurrency: 4, budget: { usd: 6 } },
      `if [ $REPLAY_ARM = dear ]; then sleep 0.5; ${usage(5)}; else ${usage(0.01)}; fi; echo done`,
    );
    expect((await box.go()).reason).toBe('budget');
    expect((await box.project(cost())).usd).toBeLessThanOrEqual(6);
  });

  it('is not used up by refusals', async () => {
    const refusal = printJson({ type: 'replay.quota', retryAfter: 0.05 });
    const box = librarySweep(
      { budget: { usd: 1, usdPerRun: 1 } },
      `if [ $(wc -l < "$OUT/run") -le 3 ]; then ${refusal}; else ${usage(1)}; echo done; fi`,
    );
    await box.finish({ wait: true });
    expect(await box.project(cost())).toMatchObject({ usd: 1, committedUsd: 1 });
    const starts = box
      .entries()
      .filter(({ type }) => type === 'run.started')
      .map(({ ts }) => Date.parse(ts));
    // However soon the provider says, refusals that repeat are probed less often.
    expect(starts[3] - starts[2]).toBeGreaterThanOrEqual(500);
  });

  it('for each run caps one that goes past it, for good', async () => {
    const box = librarySweep(
      { budget: { usdPerRun: 0.5 } },
      `${usage(0.4)}; ${usage(0.4)}; sleep 600`,
    );
    await box.finish();
    expect(await box.runs()).toMatchObject([
      { status: 'capped', pass: null, usd: 0.8, usdComplete: false },
    ]);
  });
});
