import { readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { verify } from '../../../ledgers/reading/verify.js';
import { rollout } from '../../../projections/rollout/rollout.js';
import { runs } from '../../../projections/runs.js';
import { Recorder } from '../../../src/record/recorder.js';
import { sha256 } from '../../support/chain.js';
import { jsonLines, ROOT } from '../../support/command.js';
import { event, finished, planned, started } from '../../support/results.js';
import { errorOf, tempLedger } from '../../support/source.js';

const RESULT = { id: 'one', task: 't', arm: 'a', seed: 0, pass: true };

const warningsOf = (acknowledgements) =>
  acknowledgements.flatMap(({ warning }) => warning ?? []).join('\n');

/** Appends lines of JSON, giving the recorder each line's text as well as its value. */
async function appendText({ file, onWarning }, text) {
  const recorder = await Recorder.open(file, { onWarning });
  const lines = text.split('\n').filter(Boolean);
  return Promise.all(lines.map((line) => recorder.append(JSON.parse(line), line))).finally(() =>
    recorder.close(),
  );
}

function setEnvironment(variables) {
  onTestFinished(() => vi.unstubAllEnvs());
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

it('ignores a whole stream that is sent again, and numbers on from where it stopped', async () => {
  const ledger = tempLedger();
  const line = (data, id) => ({ ...event('stream.event', 'r', data), id });
  const opening = [started('r', 't', 'a'), line({ n: 0, text: 'a' }), line({ text: 'b' }, 'b')];
  await ledger.append(opening);
  await ledger.append([...opening, line({ text: 'c' }), finished('r', 'completed')]);
  await ledger.append(opening);
  expect(
    ledger.entries().flatMap(({ data }) => (data.text ? `${data.n}${data.text}` : [])),
  ).toEqual(['0a', '1b', '2c']);
});

it('keeps fields that it does not know, and says that no report reads them', async () => {
  const ledger = tempLedger();
  expect(warningsOf(await ledger.append([{ ...RESULT, cost: 3 }]))).toContain(
    'no report reads cost',
  );
  expect(ledger.entries().at(-1).data.extra).toEqual({ cost: 3 });
});

it('takes a new id for a cell as a new attempt, and warns when that replaces a verdict', async () => {
  const ledger = tempLedger();
  const retry = await ledger.append([
    { ...RESULT, id: 0, pass: null, status: 'quota', usd: 1 },
    { ...RESULT, usd: 2 },
  ]);
  expect([warningsOf(retry), ledger.warnings]).toEqual(['', []]);
  expect(await ledger.report()).toMatchObject({
    arms: [{ passed: 1, unscored: 0, usd: 3 }],
    notes: [],
  });

  expect(warningsOf(await ledger.append([{ ...RESULT, id: 2, pass: false }]))).toContain(
    'its own seed',
  );
  expect(await ledger.report()).toMatchObject({
    arms: [{ passed: 0, scored: 1 }],
    notes: [{ code: 'replaced' }],
  });
});

it('says when a raw event reuses an id, and refuses another line under a stored number', async () => {
  const ledger = tempLedger();
  const line = (data) => event('stream.event', 'r', { n: 0, ...data });
  await ledger.append([
    { id: 'plan', ...planned(['t'], ['a'], 1) },
    started('r', 't', 'a'),
    line({ text: 'out' }),
  ]);
  expect(await ledger.append([{ id: 'plan', ...planned(['t'], ['a'], 2) }])).toMatchObject([
    { duplicate: true, warning: expect.stringContaining('other content') },
  ]);
  expect(await errorOf(ledger.append([line({ fd: 2, text: 'err' })]))).toMatchObject({
    code: 'bad-input',
    message: expect.stringContaining('another line 0'),
  });
});

it("takes the manual's raw events any number of times", async () => {
  const ledger = tempLedger();
  const input = readFileSync(join(ROOT, 'docs/reference/formats.md'), 'utf8')
    .match(/^\{.*"type":.*\n/gm)
    .join('');
  await appendText(ledger, input);
  const stored = ledger.read('l.jsonl');
  expect([warningsOf(await appendText(ledger, input)), ledger.warnings]).toEqual(['', []]);
  expect(ledger.read('l.jsonl')).toBe(stored);
  expect(await ledger.project(runs())).toMatchObject([{ pass: true, usd: 0.46 }]);
});

it('pays once for a result that a crash cut short, even if it is resent with a change', async () => {
  const ledger = tempLedger();
  await ledger.append([{ ...RESULT, usd: 2 }]);
  ledger.write('l.jsonl', ledger.read('l.jsonl').slice(0, -20));
  await ledger.append([{ ...RESULT, usd: 2, pass: false }]);
  expect(await ledger.report()).toMatchObject({
    progress: { done: 1, inFlight: 0 },
    arms: [{ usd: 2, passed: 0, scored: 1 }],
  });
  expect((await ledger.project(runs())).map(({ status }) => status)).toEqual([
    'interrupted',
    'completed',
  ]);
});

it('takes a null pass as no verdict, whatever the score', async () => {
  const ledger = tempLedger();
  await ledger.append([{ ...RESULT, pass: null, score: 0 }]);
  expect((await ledger.report()).arms[0]).toMatchObject({ scored: 0, unscored: 1 });
});

it.each([
  [{ ...RESULT, tokens: { input: 1, output: 2, reasoning: 50 } }, 'do not add up'],
  [started('r', 't', 'a', { modle: 'm' }), 'no report reads modle'],
  [{ ...RESULT, arm: 'a-model-version-4' }, 'looks like a secret'],
])('warns of a likely mistake, case %#', async (line, warning) => {
  setEnvironment({ MODEL_KEY: 'a-model-version-4' });
  expect(warningsOf(await tempLedger().append([line]))).toContain(warning);
});

it('stores no entry that redaction would make invalid', async () => {
  const ledger = tempLedger();
  setEnvironment({ CACHE_KEY: 'a1'.repeat(32) });
  const start = started('r', 't', 'a', { source: { sha256: 'a1'.repeat(32), bytes: 1 } });
  expect(await errorOf(ledger.append([start]))).toMatchObject({ code: 'bad-input' });
  await verify(ledger.file);
});

it('scores a result that crashes cut short twice, in two versions', async () => {
  const ledger = tempLedger();
  for (const wallSeconds of [1, 2]) {
    await ledger.append([{ ...RESULT, usd: 1, wallSeconds }]);
    ledger.write('l.jsonl', ledger.read('l.jsonl').slice(0, -20));
  }
  const last = { ...RESULT, usd: 1, wallSeconds: 1 };
  expect(warningsOf(await ledger.append([last, last]))).not.toContain('other content');
  expect((await ledger.report()).arms).toMatchObject([{ passed: 1, usd: 1 }]);
});

it('takes null for a key that is left out', async () => {
  const ledger = tempLedger();
  await ledger.append([{ ...RESULT, tags: null, status: null, axes: null, usd: null }]);
  expect(await ledger.project(runs())).toMatchObject([
    { status: 'completed', pass: true, usd: null },
  ]);
});

describe('output lines', () => {
  const output = (data) => event('stream.event', 'r', data);

  it('are stored losslessly, JSON byte for byte', async () => {
    const ledger = tempLedger();
    const json = '{"z": 1.0, "a":9007199254740993, "s":"\u2028$&"}';
    const deep = '['.repeat(65) + ']'.repeat(65);
    const input =
      jsonLines([started('r', 't', 'a'), output({ text: json })]) +
      `{"type":"stream.event","run":"r","data":{"json": ${json}}}\n` +
      jsonLines([
        output({ text: deep }),
        output({ text: '{"a":1}\r' }),
        output({ fd: 2, base64: '/wA=' }),
        output({ text: 'null' }),
        output({ text: 'cut', eol: false }),
      ]);
    await appendText(ledger, input);
    expect(ledger.read('l.jsonl').split(`"data":{"fd":1,"json":${json},"n":`)).toHaveLength(3);
    expect(
      ledger
        .entries()
        .slice(4)
        .map(({ data }) => data),
    ).toEqual([
      { fd: 1, n: 2, text: deep },
      { fd: 1, n: 3, text: '{"a":1}\r' },
      { fd: 2, n: 4, base64: '/wA=' },
      { fd: 1, n: 5, json: null },
      { fd: 1, n: 6, text: 'cut', eol: false },
    ]);
  });

  it('go to a private blob when huge, which verify checks and rollout reads', async () => {
    const ledger = tempLedger();
    const text = 'long '.repeat(500_000);
    await ledger.append([started('r', 't', 'a'), output({ text }), finished('r', 'completed')]);
    const blob = `l.jsonl.blobs/${sha256(text)}.gz`;
    expect(ledger.entries()[2].data).toEqual({ fd: 1, n: 0, blob: sha256(text) });
    expect(gunzipSync(readFileSync(ledger.path(blob))).toString()).toBe(text);
    expect(statSync(ledger.path(blob)).mode & 0o777).toBe(0o600);
    expect((await ledger.emitted(rollout()))[0].messages[0].content).toBe(text);
    expect((await verify(ledger.file)).blobs).toBe(1);

    ledger.write(blob, gzipSync('something else'));
    expect(await errorOf(verify(ledger.file))).toMatchObject({
      code: 'damage',
      message: expect.stringContaining('altered'),
    });
    rmSync(ledger.path(blob));
    expect(await errorOf(verify(ledger.file))).toMatchObject({
      code: 'damage',
      message: expect.stringContaining('missing'),
    });
    expect((await ledger.emitted(rollout()))[0].provenance.gap).toContain('blob');
    ledger.warnings.length = 0;
    await ledger.report();
    expect(ledger.warnings).toEqual([]);
  });
});

describe('secrets', () => {
  // Joined here so that no scanner takes this file for a leak.
  const shaped = ['sk-ant-api03-', 'Ab1_'.repeat(12)].join('');
  const env = {
    MY_API_KEY: 'plain"secret-0123456789',
    DB_PASSWORD: 'postgres',
    TOKEN_PATH: '/run/token',
  };

  it('are in no entry and no blob', async () => {
    const ledger = tempLedger();
    setEnvironment(env);
    const leak = `key:\n${shaped} and ${env.MY_API_KEY}`;
    await ledger.append([
      {
        id: shaped,
        task: 'postgres task-abcdefghijklmnopqrstuvwxyz0123456789',
        arm: 'a',
        pass: true,
        answer: leak,
      },
      { id: shaped, task: 't', arm: 'a', pass: true },
      started('r', 't', 'a'),
      event('stream.event', 'r', { text: `\x1b[1m${shaped} key%3D${shaped}` }),
      event('stream.event', 'r', { json: { leak } }),
      event('stream.event', 'r', {
        base64: Buffer.from(`\xff ${shaped}`, 'latin1').toString('base64'),
      }),
      event('stream.event', 'r', { text: leak + ' '.repeat(2e6) }),
    ]);
    const [json, bytes, huge] = ledger
      .entries()
      .slice(-3)
      .map(({ data }) => data);
    const blob = gunzipSync(readFileSync(ledger.path(`l.jsonl.blobs/${huge.blob}.gz`)));
    expect(`${ledger.read('l.jsonl')}${blob}${Buffer.from(bytes.base64, 'base64')}`).not.toMatch(
      /Ab1_|secret-0/,
    );
    expect(json.json.leak).toMatch(/^key:\n\[redacted:\w+\] and \[redacted:MY_API_KEY\]$/);
    expect((await ledger.project(runs())).map(({ task }) => task)).toEqual([
      'postgres task-abcdefghijklmnopqrstuvwxyz0123456789',
      't',
    ]);
  });

  it('are looked for without failing on text that nearly matches', async () => {
    const ledger = tempLedger();
    const answer = ['eyJ', ' eyJ', ' sk-', '-----BEGIN PRIVATE KEY-----']
      .map((start) => start.repeat(100_000))
      .join('');
    await ledger.append([{ id: 0, task: 't0', arm: 'a', pass: true, usd: 1, answer }]);
    expect((await ledger.project(runs()))[0].answer === answer).toBe(true);
  });
});
