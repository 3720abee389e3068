import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { jsonLines, parseLines, ROOT, sandbox } from '../support/command.js';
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

it('ignores a whole stream that is sent again, and numbers on from where it stopped', () => {
  const box = sandbox();
  const line = (data, id) => ({ ...event('stream.event', 'r', data), id });
  const opening = [started('r', 't', 'a'), line({ n: 0, text: 'a' }), line({ text: 'b' }, 'b')];
  box.append(opening);
  box.append([...opening, line({ text: 'c' }), finished('r', 'completed')]);
  box.append(opening);
  expect(box.entries().flatMap(({ data }) => (data.text ? `${data.n}${data.text}` : []))).toEqual([
    '0a',
    '1b',
    '2c',
  ]);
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

it('keeps fields that it does not know, and says that no report reads them', () => {
  const box = sandbox();
  expect(box.append([{ ...RESULT, cost: 3 }]).stderr).toContain('no report reads cost');
  expect(box.entries().at(-1).data.extra).toEqual({ cost: 3 });
});

it('takes a new id for a cell as a new attempt, and warns when that replaces a verdict', () => {
  const box = sandbox();
  const retry = box.append([
    { ...RESULT, id: 0, pass: null, status: 'quota', usd: 1 },
    { ...RESULT, usd: 2 },
  ]);
  expect(retry.stderr).toBe('');
  expect(box.json()).toMatchObject({ arms: [{ passed: 1, unscored: 0, usd: 3 }], notes: [] });

  expect(box.append([{ ...RESULT, id: 2, pass: false }]).stderr).toContain('its own seed');
  expect(box.json()).toMatchObject({
    arms: [{ passed: 0, scored: 1 }],
    notes: [{ code: 'replaced' }],
  });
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

it('says when a raw event reuses an id, and refuses another line under a stored number', () => {
  const box = sandbox();
  const line = (data) => event('stream.event', 'r', { n: 0, ...data });
  box.append([
    { id: 'plan', ...planned(['t'], ['a'], 1) },
    started('r', 't', 'a'),
    line({ text: 'out' }),
  ]);
  const input = jsonLines([
    { id: 'plan', ...planned(['t'], ['a'], 2) },
    line({ fd: 2, text: 'err' }),
  ]);
  expect(parseLines(box.run('append l.jsonl', { input }).stdout)).toMatchObject([
    { ok: true, duplicate: true, warning: expect.stringContaining('other content') },
    { ok: false, error: expect.stringContaining('another line 0') },
  ]);
});

it("takes the manual's raw events any number of times", () => {
  const box = sandbox();
  const input = readFileSync(join(ROOT, 'docs/appending.md'), 'utf8')
    .match(/^\{.*"type":.*\n/gm)
    .join('');
  box.ok('append l.jsonl', { input });
  const stored = box.read('l.jsonl');
  expect(box.ok('append l.jsonl', { input }).stderr).toBe('');
  expect(box.read('l.jsonl')).toBe(stored);
  expect(box.lines('runs')).toMatchObject([{ pass: true, usd: 0.46 }]);
});

it('pays once for a result that a crash cut short, even if it is resent with a change', () => {
  const box = sandbox();
  box.append([{ ...RESULT, usd: 2 }]);
  box.write('l.jsonl', box.read('l.jsonl').slice(0, -20));
  box.append([{ ...RESULT, usd: 2, pass: false }]);
  expect(box.json()).toMatchObject({
    progress: { done: 1, inFlight: 0 },
    arms: [{ usd: 2, passed: 0, scored: 1 }],
  });
  expect(box.lines('runs').map(({ status }) => status)).toEqual(['interrupted', 'completed']);
});

it('takes a null pass as no verdict, whatever the score', () => {
  const box = sandbox();
  box.append([{ ...RESULT, pass: null, score: 0 }]);
  expect(box.json().arms[0]).toMatchObject({ scored: 0, unscored: 1 });
});

it.each([
  [{ ...RESULT, tokens: { input: 1, output: 2, reasoning: 50 } }, 'do not add up'],
  [started('r', 't', 'a', { modle: 'm' }), 'no report reads modle'],
  [{ ...RESULT, arm: 'a-model-version-4' }, 'looks like a secret'],
])('warns of a likely mistake, case %#', (line, warning) => {
  expect(sandbox().append([line], { env: { MODEL_KEY: 'a-model-version-4' } }).stderr).toContain(
    warning,
  );
});

it('stores no entry that redaction would make invalid', () => {
  const box = sandbox();
  const input = jsonLines([
    started('r', 't', 'a', { source: { sha256: 'a1'.repeat(32), bytes: 1 } }),
  ]);
  expect(box.run('append l.jsonl', { input, env: { CACHE_KEY: 'a1'.repeat(32) } }).status).toBe(1);
  box.ok('verify l.jsonl');
});

it('scores a result that crashes cut short twice, in two versions', () => {
  const box = sandbox();
  for (const wallSeconds of [1, 2]) {
    box.append([{ ...RESULT, usd: 1, wallSeconds }]);
    box.write('l.jsonl', box.read('l.jsonl').slice(0, -20));
  }
  const last = { ...RESULT, usd: 1, wallSeconds: 1 };
  expect(box.append([last, last]).stderr).not.toContain('other content');
  expect(box.json().arms).toMatchObject([{ passed: 1, usd: 1 }]);
});

it('takes null for a key that is left out', () => {
  const box = sandbox();
  box.append([{ ...RESULT, tags: null, status: null, axes: null, usd: null }]);
  expect(box.lines('runs')).toMatchObject([{ status: 'completed', pass: true, usd: null }]);
});
