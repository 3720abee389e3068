import { expect, it } from 'vitest';
import { jsonLines, parseLines, sandbox } from '../support/command.js';
import { event, finished, planned, started } from '../support/results.js';

const RESULT = { id: 'one', task: 't', arm: 'a', seed: 0, pass: true };

it('stores a result whole, and acknowledges it with the head', () => {
  const box = sandbox();
  const measures = { score: 0.5, usd: 0.25, wallSeconds: 12.5, toolCalls: 3, answer: '42' };
  const tokens = { input: 10, cacheRead: 100, output: 5, reasoning: 2 };
  const [ack] = parseLines(box.append([{ ...RESULT, ...measures, tokens, tags: ['easy'] }]).stdout);
  const { seq, hash } = box.entries().at(-1);
  expect(ack).toMatchObject({ line: 1, ok: true, id: 'one', duplicate: false, seq, head: hash });
  expect(box.lines('runs', '--where easy')).toMatchObject([
    {
      run: ack.run,
      status: 'completed',
      pass: true,
      ...measures,
      tokens: { ...tokens, cacheWrite: null, total: 115 },
    },
  ]);
});

it('ignores a repeated id, in the same process or a later one, and says if its content differs', () => {
  const box = sandbox();
  const note = { id: 7, type: 'note', data: { text: 'hello' } };
  const first = box.append([RESULT, note, RESULT, note]);
  expect(parseLines(first.stdout).map(({ duplicate }) => duplicate)).toEqual([
    false,
    false,
    true,
    true,
  ]);
  const stored = box.read('l.jsonl');

  const again = box.append([note, { ...RESULT, pass: false }]);
  expect(parseLines(again.stdout).map(({ duplicate }) => duplicate)).toEqual([true, true]);
  expect(again.stderr).toMatch(/line 2: .*other content/);
  expect(box.read('l.jsonl')).toBe(stored);
});

it('refuses each invalid line by number, and stores the valid ones around it', () => {
  const bad = [
    ['{"id":', 'not JSON'],
    ['null', 'JSON object'],
    [{ ...RESULT, task: undefined }, 'task is missing'],
    [{ ...RESULT, id: undefined }, 'id is missing'],
    [{ ...RESULT, pass: undefined, passed: true }, 'pass is missing'],
    [{ ...RESULT, pass: 'yes' }, 'pass: expected boolean'],
    [{ ...RESULT, seed: -1 }, 'seed'],
    [{ ...RESULT, score: 7 }, 'score'],
    [{ ...RESULT, usd: -1 }, 'usd'],
    [{ ...RESULT, status: 'failed' }, '"completed"'],
    [{ ...RESULT, tokens: { prompt_tokens: 1 } }, 'tokens'],
    ['{"type":"note","data":{"n":1e999}}', 'finite'],
    ['{"type":"note","data":{"n":9007199254740993}}', 'as a string'],
    [`{"type":"note","data":{"n":${'['.repeat(10_000)}${']'.repeat(10_000)}}}`, 'nested'],
    [{ type: 'a"b' }, 'type must be'],
    [{ type: 'note', run: 'a b' }, 'run must be'],
    [{ type: 'verdict', run: 'r', pass: true }, 'pass'],
    [event('verdict', 'nobody', { pass: true }), 'has not started'],
    [event('verdict', null, { pass: true }), 'needs a run'],
    [event('import.finished', null), 'only by the ledger'],
    [event('stream.event', 'r', { text: 'late' }), 'has ended'],
    [event('stream.event', 'r', {}), 'exactly one'],
    [event('stream.event', 'r', { text: '\ud800' }), 'not Unicode'],
    [finished('r', 'dead', { evidence: { patch: '0'.repeat(64) } }), 'cannot store'],
    [started('r', 'other', 'a'), 'already started'],
    [planned(['t'], ['a'], 1e9), 'cells'],
    [planned(['t'], ['a'], 1, { baseline: 'b' }), 'not an arm'],
  ];
  const box = sandbox();
  const input = Buffer.concat([
    Buffer.from(`\ufeff${jsonLines([started('r', 't0', 'a'), finished('r', 'dead')])}\r\n`),
    ...bad.map(([line]) =>
      Buffer.from(`${typeof line === 'string' ? line : JSON.stringify(line)}\r\n`),
    ),
    Buffer.from('{"id":"\xff"}\n', 'latin1'),
    Buffer.from(`"${'x'.repeat(33 * 2 ** 20)}"\n${JSON.stringify(RESULT)}`),
  ]);
  const { status, stdout, stderr } = box.run('append l.jsonl', { input });

  const causes = [...bad.map(([, cause]) => cause), 'UTF-8', '32 MiB'];
  expect(status).toBe(1);
  expect(parseLines(stdout).slice(2, -1)).toEqual(
    causes.map((cause, index) => ({
      line: index + 4,
      ok: false,
      error: expect.stringContaining(cause),
    })),
  );
  expect(stderr).toContain('line 6: task is missing');
  expect(box.lines('runs').map(({ task }) => task)).toEqual(['t0', 't']);
  box.ok('verify l.jsonl');
});

it('exits 130 and 143 for signals', async () => {
  for (const [signal, status] of [
    ['SIGINT', 130],
    ['SIGTERM', 143],
  ]) {
    const writer = sandbox().start('append l.jsonl');
    await writer.send(RESULT);
    writer.child.kill(signal);
    expect((await writer.exited).status).toBe(status);
  }
});

it('prints a warning in its acknowledgement and on stderr, and reads secrets from its environment', () => {
  const env = { MODEL_KEY: 'a-model-version-4' };
  const { stdout, stderr } = sandbox().append([{ ...RESULT, arm: env.MODEL_KEY }], { env });
  expect(parseLines(stdout)).toMatchObject([
    { ok: true, warning: expect.stringContaining('looks like a secret') },
  ]);
  expect(stderr).toContain('looks like a secret');
});
