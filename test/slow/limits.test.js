// Under a heap of 256 MB: what is within a limit goes through, and what is past one is refused.
import { closeSync, ftruncateSync, openSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { ledgerText } from '../support/chain.js';
import { jsonLines, sandbox } from '../support/command.js';
import { DEEP, READERS, SMALL_HEAP } from '../support/small-heap.js';
import { AS_CLAUDE, sweep } from '../support/sweep.js';

it.for(['text', 'claude', 'codex', 'opencode'])(
  'runs and reads back a 20 MB line, invalid UTF-8 and deep JSON, as %s',
  (stream) => {
    const agent = { kind: 'command', argv: ['sh', './agent.sh'], stream };
    const box = sweep({ agent, retries: 0 }, `cat $OUT/lines; printf '\\377\\376\\ndone\\n'`);
    const within = (value) =>
      `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"c","name":"x","input":{"a":${value}}}]}}\n`;
    box.write('out/lines', `${DEEP}\n${within(DEEP)}${within(JSON.stringify('x'.repeat(20e6)))}`);
    const { status, stderr } = box.go('', SMALL_HEAP);
    // Such output is no finished run of a real agent.
    expect(status, stderr).toBe(stream === 'text' ? 0 : 2);
    expect(box.runs()).toMatchObject([
      { status: stream === 'text' ? 'completed' : expect.stringMatching(/error|dead/) },
    ]);
    for (const command of READERS) box.ok(command, { env: SMALL_HEAP });
  },
);

const claudeResult = (more) =>
  JSON.stringify({ type: 'result', subtype: 'success', total_cost_usd: 0.5, ...more });
const reports = (count, event) =>
  jsonLines([...Array.from({ length: count }, event), { type: 'replay.usage', usd: 0.5 }]);

it.for([
  [
    'millions of numbers in a line',
    'text',
    () => `[${'[1,2],'.repeat(3e6)}0]\n${reports(0, Object)}done`,
    { pass: true },
  ],
  [
    'millions of brackets in a line',
    'claude',
    () => `${'['.repeat(1e7)}${']'.repeat(1e7)}\n${claudeResult({ result: 'done' })}`,
    { pass: true },
  ],
  [
    'control bytes, which JSON makes six times as long',
    'text',
    () => `${'\x01'.repeat(20e6)}\n${reports(0, Object)}done`,
    { pass: true },
  ],
  [
    'an answer that no entry could hold',
    'claude',
    () => Buffer.from(claudeResult({ result: `${'\xe9'.repeat(12e6)} done` }), 'latin1'),
    { pass: true, answer: expect.stringContaining('[…]') },
  ],
  [
    'more workers than an entry could hold',
    'text',
    () => reports(30_000, (_, n) => ({ type: 'replay.worker', label: `${n}`.padEnd(200, '日') })),
    { status: 'capped', reason: expect.stringContaining('cannot be recorded') },
  ],
  [
    'tokens that add up past any exact number',
    'text',
    () => `${reports(2, () => ({ type: 'replay.usage', tokens: { input: 9e15 } }))}done`,
    { pass: true, usd: null, tokens: null },
  ],
])('records a run that prints %s, and pays for it once', ([, stream, output, expected]) => {
  const box = sweep({ agent: { ...AS_CLAUDE, stream } }, 'cat $OUT/lines');
  box.write('out/lines', output());
  box.finish('', SMALL_HEAP);
  box.finish('', SMALL_HEAP);
  expect(box.launches()).toHaveLength(1);
  expect(box.runs()).toMatchObject([{ usd: 0.5, ...expected }]);
  for (const command of [
    'show l.jsonl t0/a/0',
    'l.jsonl --project rollout',
    'rescore l.jsonl sweep.json --remeasure',
  ]) {
    box.ok(command, { env: { ...box.env, ...SMALL_HEAP } });
  }
});

function sparse(box, name, start, bytes) {
  const fd = openSync(box.write(name, start), 'r+');
  ftruncateSync(fd, bytes);
  closeSync(fd);
}

const many = (count, item) => Array.from({ length: count }, (_, index) => item(index));
it.for([
  [
    'an endless ledger line',
    (box) => sparse(box, 'x', `${ledgerText([])}x`, 3e9),
    'x',
    /line 2.*32 MiB/,
  ],
  [
    'one that is gzipped',
    (box) =>
      box.write(
        'x',
        Buffer.concat([gzipSync(ledgerText([])), ...Array(500).fill(gzipSync('x'.repeat(1e7)))]),
      ),
    'x',
    /line 2.*32 MiB/,
  ],
  [
    'a huge table',
    (box) => sparse(box, 'x', 'task,arm,pass\n', 3e9),
    'import x --into l.jsonl',
    /x.* MiB/,
  ],
  [
    'a table that inflates',
    (box) => box.write('x', Buffer.concat(Array(500).fill(gzipSync('t,a,1\n'.repeat(2e6))))),
    'import x --into l.jsonl',
    /x.* MiB/,
  ],
  ['a huge sweep file', (box) => sparse(box, 'x', 'arms:\n', 2e8), 'run x', /x.* MiB/],
  [
    'deep JSON to import',
    (box) => box.write('x', `[{"task":"t","arm":"a","pass":${DEEP}}]`),
    'import x --into l.jsonl',
    /x, line 1.*500 levels/,
  ],
  ['a deep sweep file', (box) => box.write('x', `tasks: ${DEEP}`), 'run x', /x.*deep/],
  [
    'aliases that multiply',
    (box) =>
      box.write(
        'x',
        `x-0: &a0 [x]\n${many(40, (n) => `x-${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n')}\ntasks: *a40`,
      ),
    'run x',
    /x.*alias/,
  ],
  [
    'too many cells',
    (box) =>
      box.write('x', 'agent: claude\narms: {a: {}}\nseeds: 3000000\ntasks: [{id: t, prompt: p}]'),
    'run x',
    /2,000,000 cells/,
  ],
])('refuses %s', ([, make, command, message]) => {
  const box = sandbox();
  make(box);
  const { status, stderr } = box.run(command, { env: SMALL_HEAP });
  expect([[1, 3].includes(status), stderr]).toEqual([true, expect.stringMatching(/^error: /)]);
  expect(stderr).toMatch(message);
});

it('refuses a line to append that is too long, deep or wide, and takes the next', () => {
  const box = sandbox();
  const event = (id, data) => `{"id":${id},"type":"note","run":null,"data":{"a":${data}}}\n`;
  const input =
    event(1, `"${'x'.repeat(3e8)}"`) +
    event(2, DEEP) +
    event(4, `[${'{},'.repeat(9e6)}0]`) +
    jsonLines([{ id: 3, task: 't', arm: 'a', pass: true }]);
  const { stdout } = box.run('append l.jsonl', { input, env: SMALL_HEAP });
  expect(stdout).toMatch(/MiB[^\n]*\n[^\n]*deep[^\n]*\n[^\n]*values[^\n]*\n[^\n]*"id":3/);
  expect(box.lines('runs')).toHaveLength(1);
});

it('treats any task or arm name as just a name, from the run to every export', () => {
  const names = ['__proto__', 'constructor', 'a|b', '../x', '日本語'];
  const config = {
    tasks: names.map((id) => ({ id, prompt: 'Go.' })),
    arms: Object.fromEntries(names.map((name) => [name, {}])),
    concurrency: 2,
  };
  const box = sweep(config, '[ "$REPLAY_TASK" = "$REPLAY_ARM" ] && echo done || echo no');
  box.finish();
  const passes = (lines) =>
    lines
      .filter(({ pass }) => pass)
      .map(({ task, arm }) => [task, arm])
      .sort();
  expect(passes(box.runs())).toEqual(names.map((name) => [name, name]).sort());
  expect(box.json().arms.map(({ arm, passed }) => [arm, passed])).toEqual(
    names.map((name) => [name, 1]),
  );
  expect(box.ok('l.jsonl --format markdown').stdout).toContain('a\\|b');
  expect(box.ok(['show', 'l.jsonl', '../x/../x/0']).stdout).toContain('passed');
  for (const kind of ['ab-bench-v2', 'tangle-cost', 'tangle-staircase', 'atif', 'junit']) {
    box.ok(`export l.jsonl --to ${kind} --out exported/in/${kind}`);
  }
  expect([box.exists('exported/in/x'), box.exists('exported/x')]).toEqual([false, false]);
  for (const source of [
    'exported/in/ab-bench-v2',
    box.write('runs.csv', box.ok('l.jsonl --project runs --format csv').stdout),
  ]) {
    const other = sandbox();
    other.ok(['import', source.startsWith('/') ? source : box.path(source), '--into', 'l.jsonl']);
    expect(passes(other.lines('runs'))).toEqual(passes(box.runs()));
  }
});
