import { spawnSync } from 'node:child_process';
import { appendFileSync, linkSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { sha256 } from '../support/chain.js';
import { BIN, jsonLines, parseLines, ROOT, sandbox } from '../support/command.js';
import { event, finished, started } from '../support/results.js';

const result = (id) => ({ id, task: `t${id}`, arm: 'a', pass: true, usd: 1 });
const many = (count) => Array.from({ length: count }, (_, id) => result(id));
const faulty = (env) => ({
  NODE_OPTIONS: `--require "${join(ROOT, 'test/support/failing-sync.cjs')}"`,
  ...env,
});
const storedIds = (box) =>
  box
    .entries()
    .flatMap(({ data }) => data.appendId ?? [])
    .map(Number);

describe('the lock', () => {
  it('admits one writer, by any path, while readers go on; a kill frees it', async () => {
    const box = sandbox();
    const first = box.start('append l.jsonl');
    await first.send(result(0));
    symlinkSync('l.jsonl', box.path('link.jsonl'));
    linkSync(box.path('l.jsonl'), box.path('hard.jsonl'));
    first.child.kill('SIGSTOP');
    for (const command of [
      'append l.jsonl',
      'append link.jsonl',
      'append hard.jsonl',
      'repair l.jsonl',
    ]) {
      expect(box.run(command)).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('another process'),
      });
    }
    expect(box.json().arms[0].passed).toBe(1);

    first.child.kill('SIGKILL');
    await first.exited;
    box.append([result(1)]);
    expect(storedIds(box)).toEqual([0, 1]);
  });

  it('queues writers that --wait', async () => {
    const box = sandbox();
    const writers = many(6).map((line) => {
      const writer = box.start('append l.jsonl --wait 60');
      writer.child.stdin.end(jsonLines([line]));
      return writer.exited;
    });
    expect((await Promise.all(writers)).map(({ status }) => status)).toEqual([0, 0, 0, 0, 0, 0]);
    expect(storedIds(box).sort()).toEqual([0, 1, 2, 3, 4, 5]);
  });

  it.each([
    ['deleted', (path) => rmSync(path)],
    ['appended to', (path) => appendFileSync(path, 'x\n')],
  ])('cannot stop a ledger being %s, so the writer stops acknowledging', async (_, meddle) => {
    const box = sandbox();
    const writer = box.start('append l.jsonl');
    await writer.send(result(0));
    meddle(box.path('l.jsonl'));
    expect(await writer.send(result(1))).toBeNull();
    expect((await writer.exited).status).toBe(1);
  });
});

describe('an acknowledgement', () => {
  it('shares its sync with the lines that came with it', () => {
    const box = sandbox();
    box.append(many(500), { env: faulty({ SYNC_LOG: 'syncs' }) });
    expect(storedIds(box)).toHaveLength(500);
    expect(box.read('syncs').split('\n').length).toBeLessThan(12);
  });

  it.each([1, 2, 3, 4, 5])(
    'never follows a failed sync (sync %i fails), and a resend completes the ledger',
    async (nth) => {
      const box = sandbox();
      const writer = box.start('append l.jsonl', { env: faulty({ FAIL_SYNC: nth }) });
      const acknowledged = [];
      for (const line of many(5)) if (await writer.send(line)) acknowledged.push(line.id);
      expect(await writer.exited).toMatchObject({
        status: 1,
        stderr: expect.stringContaining('EIO'),
      });
      // Opening takes two syncs.
      expect(acknowledged).toEqual([0, 1].slice(0, Math.max(0, nth - 3)));
      expect(storedIds(box)).toEqual(acknowledged);

      box.append(many(5));
      expect(storedIds(box)).toEqual([0, 1, 2, 3, 4]);
    },
  );

  it('is not given before the sync', () => {
    const { stdout, status } = sandbox().run('append l.jsonl', {
      input: jsonLines(many(1)),
      env: faulty({ KILL_AT_SYNC: 3 }),
    });
    expect({ stdout, status }).toEqual({ stdout: '', status: null });
  });

  it('is not given when the disk fills, and nothing is doubled once there is room', () => {
    const box = sandbox();
    box.append(many(2));
    const limited = spawnSync(
      '/bin/sh',
      ['-c', 'ulimit -f 9; exec "$@"', 'sh', process.execPath, BIN, 'append', 'l.jsonl'],
      {
        cwd: box.cwd,
        input: jsonLines(many(40)),
        encoding: 'utf8',
      },
    );
    expect(limited).toMatchObject({ status: 1, stderr: expect.stringContaining('cannot write') });
    expect(parseLines(limited.stdout).filter(({ duplicate }) => !duplicate)).toEqual([]);
    expect(box.json().arms[0].passed).toBeGreaterThanOrEqual(2);

    box.append(many(40));
    expect(box.json('--project cost')).toMatchObject({ usd: 40, runs: 40, complete: true });
  });

  it('survives kill -9 in the middle of a flood', async () => {
    const box = sandbox();
    const writer = box.start('append l.jsonl');
    writer.child.stdin.write(jsonLines(many(20_000)));
    let last;
    for (let count = 0; count < 1500; count++) last = await writer.next();
    writer.child.kill('SIGKILL');
    await writer.exited;
    box.ok(`verify l.jsonl --expect ${last.head}`);

    box.append(many(20_000));
    expect(box.json('--project cost')).toMatchObject({ usd: 20_000, runs: 20_000 });
  });
});

describe('output lines', () => {
  const output = (data) => event('stream.event', 'r', data);

  it('are stored losslessly, JSON byte for byte', () => {
    const box = sandbox();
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
    box.ok('append l.jsonl', { input });
    expect(box.read('l.jsonl').split(`"data":{"fd":1,"json":${json},"n":`)).toHaveLength(3);
    expect(
      box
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

  it('keep a bare number as it was written', () => {
    const box = sandbox();
    const input = `${jsonLines([started('r', 't', 'a')])}{"type":"stream.event","run":"r","data":{"json":1.0}}`;
    box.ok('append l.jsonl', { input });
    expect(box.read('l.jsonl')).toContain('"json":1.0,');
  });

  it('go to a private blob when huge, which verify checks and rollout reads', () => {
    const box = sandbox();
    const text = 'long '.repeat(500_000);
    box.append([started('r', 't', 'a'), output({ text }), finished('r', 'completed')]);
    const blob = `l.jsonl.blobs/${sha256(text)}.gz`;
    expect(box.entries()[2].data).toEqual({ fd: 1, n: 0, blob: sha256(text) });
    expect(gunzipSync(readFileSync(box.path(blob))).toString()).toBe(text);
    expect(statSync(box.path(blob)).mode & 0o777).toBe(0o600);
    expect(box.lines('rollout')[0].messages[0].content).toBe(text);
    expect(box.ok('verify l.jsonl').stdout).toContain('1 blob');

    box.write(blob, gzipSync('something else'));
    expect(box.run('verify l.jsonl')).toMatchObject({
      status: 3,
      stderr: expect.stringContaining('altered'),
    });
    rmSync(box.path(blob));
    expect(box.run('verify l.jsonl')).toMatchObject({
      status: 3,
      stderr: expect.stringContaining('missing'),
    });
    expect(box.lines('rollout')[0].provenance.gap).toContain('blob');
    expect(box.ok('verify -', { input: box.read('l.jsonl') }).stderr).toContain('not checked');
    expect(box.ok('l.jsonl').stderr).toBe('');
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

  it('are in no entry and no blob', () => {
    const box = sandbox();
    const leak = `key:\n${shaped} and ${env.MY_API_KEY}`;
    box.append(
      [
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
      ],
      { env },
    );
    const [json, bytes, huge] = box
      .entries()
      .slice(-3)
      .map(({ data }) => data);
    const blob = gunzipSync(readFileSync(box.path(`l.jsonl.blobs/${huge.blob}.gz`)));
    expect(`${box.read('l.jsonl')}${blob}${Buffer.from(bytes.base64, 'base64')}`).not.toMatch(
      /Ab1_|secret-0/,
    );
    expect(json.json.leak).toMatch(/^key:\n\[redacted:\w+\] and \[redacted:MY_API_KEY\]$/);
    expect(box.lines('runs').map(({ task }) => task)).toEqual([
      'postgres task-abcdefghijklmnopqrstuvwxyz0123456789',
      't',
    ]);
  });

  it('are looked for without choking on text that nearly matches', () => {
    const box = sandbox();
    const answer = ['eyJ', ' eyJ', ' sk-', '-----BEGIN PRIVATE KEY-----']
      .map((start) => start.repeat(100_000))
      .join('');
    box.append([{ ...result(0), answer }]);
    expect(box.lines('runs')[0].answer === answer).toBe(true);
  });
});
