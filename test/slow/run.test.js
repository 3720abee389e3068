import { describe, expect, it } from 'vitest';
import { sandbox } from '../support/command.js';
import { capture, cellOf, PATH, sweep, tasks } from '../support/sweep.js';

describe('a sweep', () => {
  it('runs from `replay init` to a report, with no key or network', () => {
    const box = sandbox();
    box.ok('init first');
    const { stdout } = box.ok('run first/sweep.yaml', { env: { PATH } });
    expect(stdout).toMatch(/^rules is better than vanilla/);
    expect(stdout).toBe(box.ok('first/ledgers/scripted.jsonl').stdout);
    expect(box.ok('verify first/ledgers/scripted.jsonl').stdout).toMatch(/^OK/);
    expect(box.run('init first').stderr).toMatch(/would be overwritten, so nothing was written/);
  });

  it('survives a 40 MB line, bytes that are not UTF-8 and JSON 10,000 deep', () => {
    const box = sweep(
      {},
      `node -e 'process.stdout.write("é".repeat(2e7) + "\\n" + "[".repeat(1e4) + "]".repeat(1e4) + "\\n")'; printf '\\377\\376\\n'; echo done`,
    );
    box.finish();
    expect(box.runs()).toMatchObject([{ status: 'completed', pass: true }]);
    expect(
      box.ok('show l.jsonl t0/a/0 --raw').stdout ===
        `${'é'.repeat(2e7)}\n${'['.repeat(1e4)}${']'.repeat(1e4)}\n\ufffd\ufffd\ndone\n`,
    ).toBe(true);
  });

  it('records more output than its memory could hold', () => {
    const box = sweep({}, `yes ${'x'.repeat(9999)} | head -n 15000; echo done`);
    box.finish('', { NODE_OPTIONS: '--max-old-space-size=80' });
    expect(box.runs()).toMatchObject([{ pass: true, answer: expect.stringContaining('\n[…]\n') }]);
  });

  it("reads a command's output as the agent's that `stream` names", () => {
    const box = sweep(
      {
        agent: { kind: 'command', argv: ['sh', './agent.sh'], stream: 'claude' },
        defaults: { graders: [{ kind: 'answer', regex: 'red to blue' }] },
      },
      `cat ${capture('claude/tool-edit')}`,
    );
    box.finish();
    expect(box.runs()).toMatchObject([
      { pass: true, toolCalls: 2, tokens: { total: 72961 }, usdComplete: true },
    ]);
    expect(box.ok('show l.jsonl t0/a/0').stdout).toMatch(/> Read \{.*notes\.txt/);
  });
});

describe('the order', () => {
  const config = { tasks: tasks(6), arms: { a: {}, b: {}, c: {} }, seeds: 2 };
  const planned = (box, args = '') =>
    JSON.parse(box.finish(`--dry-run --format json ${args}`).stdout).cells.map(cellOf);

  it('is seeded and recorded, keeps pairs together, and puts no arm always first', () => {
    const box = sweep(config);
    const order = planned(box);
    expect(box.exists('l.jsonl')).toBe(false);
    box.finish();
    expect(box.launches()).toEqual(order);
    const triples = Array.from({ length: 12 }, (_, index) =>
      order.slice(3 * index, 3 * index + 3).map((cell) => cell.split('/')),
    );
    for (const triple of triples) {
      expect(new Set(triple.map(([task, , seed]) => task + seed)).size).toBe(1);
    }
    expect(new Set(triples.map(([[, arm]]) => arm)).size).toBe(3);
    expect(box.data('sweep.planned')[0].order).toEqual([
      ...new Set(order.map((cell) => cell.split('/')[0])),
    ]);
    expect(planned(sweep({ ...config, orderSeed: 7 }))).not.toEqual(order);
  });
});
