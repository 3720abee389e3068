import { spawnSync } from 'node:child_process';
import { appendFileSync, linkSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { BIN, jsonLines, parseLines, ROOT, sandbox } from '../support/command.js';
import { event, started } from '../support/results.js';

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
  ])('cannot stop a ledger being %s, so the writer stops acknowledging', async (_, change) => {
    const box = sandbox();
    const writer = box.start('append l.jsonl');
    await writer.send(result(0));
    change(box.path('l.jsonl'));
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
});

describe('an output line', () => {
  it('keeps a bare number as it was written', () => {
    const box = sandbox();
    const input = `${jsonLines([started('r', 't', 'a')])}{"type":"stream.event","run":"r","data":{"json":1.0}}`;
    box.ok('append l.jsonl', { input });
    expect(box.read('l.jsonl')).toContain('"json":1.0,');
  });

  it('in a blob is checked by verify, unless the ledger is piped in', () => {
    const box = sandbox();
    box.append([
      started('r', 't', 'a'),
      event('stream.event', 'r', { text: 'long '.repeat(500_000) }),
    ]);
    expect(box.ok('verify l.jsonl').stdout).toContain('and 1 blob');
    rmSync(box.path('l.jsonl.blobs'), { recursive: true });
    expect(box.run('verify l.jsonl')).toMatchObject({
      status: 3,
      stderr: expect.stringContaining('missing'),
    });
    expect(box.ok('verify -', { input: box.read('l.jsonl') }).stderr).toContain('not checked');
  });
});
