// The server of `replay view` and the file of `--format html`, without a browser.
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { gzipSync, inflateRawSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { ledgerText } from '../support/chain.js';
import { SAMPLE, sandbox } from '../support/command.js';
import { seeded } from '../support/random.js';
import { sweep, tasks } from '../support/sweep.js';
import { HOSTILE, viewOf } from '../support/view.js';

const RESULT = { id: 'r', task: 't', arm: 'a', seed: 0, pass: true };

/** fetch would tidy the path, and cannot set Host. */
async function ask(url, path, options = {}) {
  const [response] = await once(request(url, { path, ...options }).end(), 'response');
  return { status: response.statusCode, body: (await response.toArray()).join('') };
}

function contentsOf(html) {
  const { snapshot } = JSON.parse(/<script id="boot"[^>]*>(.*?)<\/script>/.exec(html)[1]);
  const unpacked = (text) => inflateRawSync(Buffer.from(text, 'base64')).toString();
  return {
    update: unpacked(snapshot.update),
    details: new Map(snapshot.details.map(([task, pack]) => [task, unpacked(pack)])),
  };
}

describe('replay view', () => {
  it('answers on loopback, by its own name, to reading only, with nothing but the ledger', async () => {
    const box = sandbox();
    box.append([RESULT]);
    box.write('secret.txt', 'secret');
    const before = [readdirSync(box.cwd), box.read('l.jsonl')];
    const { url } = await viewOf(box);
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/$/);
    const statusOf = async (...args) => (await ask(url, ...args)).status;

    for (const host of ['localhost:9000', '127.0.0.1', '[::1]:1']) {
      expect(await statusOf('/', { headers: { host } })).toBe(200);
    }
    for (const host of [
      'example.invalid',
      'localhost.example.invalid',
      '127.0.0.1.example.invalid:80',
      'x@localhost',
    ]) {
      for (const path of ['/', '/events', '/run?id=x']) {
        expect(await statusOf(path, { headers: { host } })).toBe(403);
      }
    }
    for (const method of ['POST', 'PUT', 'DELETE', 'OPTIONS']) {
      expect(await statusOf('/', { method })).toBe(405);
    }
    for (const path of [
      '/secret.txt',
      '/../secret.txt',
      '/%2e%2e/%',
      '//',
      '/l.jsonl',
      '/run?id=../secret.txt',
      '/run',
    ]) {
      expect(await statusOf(path)).toBe(404);
    }
    expect(await statusOf('/events', { method: 'HEAD' })).toBe(200);
    expect(await statusOf('/run?id=x&until=soon')).toBe(400);
    expect([readdirSync(box.cwd), box.read('l.jsonl')]).toEqual(before);
  });

  it("gives a run's output as far as an entry, and redacts its diff", async () => {
    const key = `sk-ant-${'a1'.repeat(20)}`;
    const box = sweep({}, `echo one; echo two; echo ${key} > key.txt`);
    box.finish();
    const { url } = await viewOf(box);
    const { run, seq } = box.entries().find(({ data }) => data.text === 'one');
    const detail = async (more = '') => JSON.parse((await ask(url, `/run?id=${run}${more}`)).body);
    expect((await detail(`&until=${seq}`)).transcript[0].text.trim()).toBe('one');
    const { transcript, diff } = await detail();
    expect(transcript[0].text.trim()).toBe('one\ntwo');
    expect(diff).toEqual([
      {
        path: 'key.txt',
        change: 'added',
        lines: ['@@ -0,0 +1,1 @@', expect.stringMatching(/^\+\[redacted:/)],
      },
    ]);
  });

  it('refuses a port in use and a file that is no ledger, and ends on a signal', async () => {
    const box = sandbox();
    const server = await viewOf(box);
    const { port } = new URL(server.url);
    const refusal = (args, text) =>
      expect(box.run(args)).toEqual({
        status: 1,
        stdout: '',
        stderr: expect.stringContaining(text),
      });
    refusal(`view l.jsonl --port ${port}`, `cannot listen on port ${port}: it is in use`);
    refusal('view l.jsonl --port 70000', 'Expected a port');
    box.write('r.csv', 'task,arm,pass\n');
    refusal('view r.csv', 'r.csv is not a ledger');
    refusal('view -', 'standard input cannot be followed');
    server.child.kill('SIGINT');
    expect((await server.exited).status).toBe(130);
  });
});

describe('--format html', () => {
  it('gives the same bytes from a file, gzip or standard input, in any time zone', () => {
    const box = sandbox();
    const { stdout } = box.ok([SAMPLE, '--format', 'html']);
    expect(stdout).toContain('<p class="answer">rules is better than vanilla by 23.6 points');
    box.write('l.gz', gzipSync(readFileSync(SAMPLE)));
    const others = [
      box.ok('l.gz --format=html', { env: { TZ: 'Asia/Tokyo' } }),
      box.ok('- --format html', { input: readFileSync(SAMPLE) }),
    ];
    expect(others.map((other) => other.stdout === stdout)).toEqual([true, true]);
  });

  it('holds no path of the machine, and no text of a task that is left out', () => {
    const box = sweep(
      { tasks: [...tasks(1, { tags: ['shown'] }), { id: 'other', prompt: 'A private prompt.' }] },
      'echo done with $REPLAY_TASK',
    );
    box.finish();
    const all = (args) => {
      const { stdout } = box.ok(`l.jsonl --format html ${args}`);
      const { update, details } = contentsOf(stdout);
      return [stdout, update, ...details.values()].join();
    };
    const holds = (args) =>
      ['done with t0', 'done with other', 'private prompt', box.cwd].map((text) =>
        all(args).includes(text),
      );
    expect(holds('')).toEqual([true, true, true, false]);
    expect(holds('--where shown')).toEqual([true, false, false, false]);
    expect(holds('--no-transcripts')).toEqual([false, false, false, false]);
  });

  it('keeps transcripts to a size that can be sent, those of disagreements first', () => {
    const [box, random] = [sandbox(), seeded(1)];
    const noise = () =>
      Buffer.from(Array.from({ length: 14_000 }, () => random() * 256)).toString('base64');
    const events = Array.from({ length: 800 }, (_, index) => [
      ['run.started', `r${index}`, { task: `t${index >> 1}`, arm: 'ab'[index % 2], seed: 0 }],
      ['stream.event', `r${index}`, { fd: 1, n: 0, text: noise() }],
      ['run.finished', `r${index}`, { status: 'completed' }],
      ['verdict', `r${index}`, { pass: index !== 799 }],
    ]);
    box.write('l.jsonl', ledgerText(events.flat()));
    const { stdout, stderr } = box.ok('l.jsonl --format html');
    const { details } = contentsOf(stdout);
    expect([...details.keys()][0]).toBe('t399');
    expect(stderr).toContain(`transcripts and diffs for ${details.size} of 400 tasks`);
    expect(stdout.length).toBeLessThan(13.5e6);
  });

  it('prints other projections as plain documents, and refuses what it cannot print', () => {
    const box = sandbox();
    box.append([{ ...RESULT, usd: 1.5 }]);
    expect(box.ok('l.jsonl --project cost --format html').stdout).toMatch(
      /<td class="figure">\$1\.50<\/td>(?!.*<script)/s,
    );
    expect(box.run('l.jsonl --project rollout --format html').stderr).toContain(
      'rollout has no html format',
    );
    expect(box.run('l.jsonl --no-transcripts').stderr).toContain('applies only to --format html');
    box.write('l.jsonl', box.read('l.jsonl').replace('1.5', '2.5'));
    expect(box.run('l.jsonl --format html')).toMatchObject({ status: 3, stdout: '' });
  });
});

it.each(['report', 'checkpoint', 'dead-route', 'cost', 'runs'])(
  "%s keeps an agent's text as text in every format",
  (project) => {
    const box = sandbox();
    const cell = { task: HOSTILE, arm: HOSTILE, answer: HOSTILE, route: HOSTILE };
    box.append([
      { ...cell, id: 0, seed: 0, pass: true },
      { ...cell, id: 1, seed: 1, status: 'quota', reason: HOSTILE },
    ]);
    const printed = (format) => box.ok(`l.jsonl --project ${project} --format ${format}`).stdout;
    const control = /[^\P{Cc}\n]|\u202e/u;
    expect(printed('text')).toContain('\\u001b');
    for (const format of ['text', 'markdown']) expect(printed(format)).not.toMatch(control);
    expect(printed('markdown')).not.toMatch(/(?<!\\)(<img|<\/script|\[x)/);
    expect(printed('html')).not.toContain('<img src=x');
    expect(printed('csv')).toContain("'=1+1");
    expect(printed('csv')).not.toMatch(/(^|,)"?=/m);
  },
);
