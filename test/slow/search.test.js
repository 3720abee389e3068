// `replay search` through the built command. Its rules are tested in test/unit/search.
import { once } from 'node:events';
import { closeSync, openSync, rmSync, writeSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import { expect, it } from 'vitest';
import { chain } from '../support/chain.js';
import { sandbox } from '../support/command.js';
import { sweep, tasks } from '../support/sweep.js';
import { HOSTILE, viewOf } from '../support/view.js';

const searchOf = (box, ...args) =>
  JSON.parse(box.ok(['search', 'l.jsonl', '--format', 'json', ...args]).stdout);

function searchOn(url, pattern, options) {
  const request = JSON.stringify({ query: { pattern }, until: null });
  return fetch(`${url}search?${new URLSearchParams({ request })}`, options);
}

it('finds what a sweep stored, past the cuts of its answer and of the page', () => {
  const graders = [
    { kind: 'command', run: 'seq 30000; echo graded-$(cat new.txt); seq 30000; grep -q b new.txt' },
  ];
  const box = sweep(
    { arms: { a: {}, b: {} }, tasks: tasks(1), defaults: { workspace: './start', graders } },
    `echo $REPLAY_ARM > new.txt; sed -i s/removed/added/ old.txt
     seq -s , 120000; echo middle-$REPLAY_ARM; seq -s , 120000`,
  );
  box.write('start/old.txt', 'untouched\nremoved\n');
  box.finish();
  const found = (...args) =>
    searchOf(box, ...args)
      .hits.map((hit) => `${hit.arm} ${hit.in} ${hit.context}`)
      .sort();
  expect(found('middle')).toEqual(['a answer middle-a', 'b answer middle-b']);
  expect(found('^GRADED-', '-i', '--failed')).toEqual(['a grader graded-a']);
  expect(found('untouched|removed|added|^new', '--in', 'diff', '--arm', 'b')).toEqual([
    'b diff +added',
    'b diff -removed',
    'b diff new.txt',
  ]);
  const { hits, arms } = searchOf(box, 'graded-b');
  expect(box.runs().find(({ run }) => run === hits[0].run)).toMatchObject({ task: 't0', arm: 'b' });
  expect(arms).toMatchObject([
    { arm: 'a', share: 0, notMatching: { passRate: 0 } },
    { arm: 'b', share: 1, matching: { passRate: 1 } },
  ]);
  box.write('l.jsonl.gz', gzipSync(box.read('l.jsonl')));
  expect(box.ok('search l.jsonl.gz middle|added').stdout).toBe(
    box.ok('search l.jsonl middle|added').stdout,
  );

  rmSync(box.path('l.jsonl.blobs'), { recursive: true });
  const { status, stdout, stderr } = box.run('search l.jsonl middle-a|added');
  expect(stdout).toMatch(/answer: middle-a[^]*b +at least 0\/1/);
  expect(stderr).toMatch(/blob \w+ is missing[^]*error: 2 runs were searched only in part/);
  expect(status).toBe(3);
});

it('prints no control character in any format, and JSON loses none', () => {
  const box = sandbox();
  const text = `${HOSTILE}\u009b\u007f \`\`\`\``;
  box.append([{ id: 'r', task: text, arm: text, seed: 0, pass: true, answer: `${text}\n${text}` }]);
  for (const format of ['text', 'json', 'markdown', 'csv']) {
    for (const context of ['0', '1']) {
      const { stdout } = box.ok(['search', 'l.jsonl', 'title.', '-C', context, '--format', format]);
      expect(stdout).toContain('\\u001b[2J');
      expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    }
  }
  expect(searchOf(box, 'onerror').hits[0]).toMatchObject({ task: text, context: text });
  const rows = parse(box.ok('search l.jsonl onerror --format csv').stdout, { columns: true });
  expect(rows).toMatchObject(
    Array(2).fill({ match: 'onerror', context: expect.stringMatching(/^'=1/) }),
  );
  expect(searchOf(box, 'absent')).toMatchObject({ hits: [], exploratory: true });
  expect(box.run(['search', 'l.jsonl', '(\u001b'])).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining('"(\\u001b" is not a regular expression'),
  });
});

it('holds neither a large run nor its hits, and stops when its reader does', async () => {
  const box = sandbox();
  const [line, file] = [chain(), openSync(box.path('l.jsonl'), 'w')];
  const write = (...event) => writeSync(file, line(...event));
  write('ledger.opened', null, { format: 1 });
  write('run.started', 'r', { task: 't', arm: 'a', seed: 0, agent: { stream: 'claude' } });
  const content = `hit ${'x'.repeat(396)}\n`.repeat(250);
  for (let n = 0; n < 1200; n++) {
    const result = { type: 'tool_result', tool_use_id: `c${n}`, content };
    write('stream.event', 'r', {
      fd: 1,
      n,
      json: { type: 'user', message: { content: [result] } },
    });
  }
  closeSync(file);

  // 120 MB of output, and 300,000 hits.
  const env = { NODE_OPTIONS: '--max-old-space-size=64' };
  expect(box.ok('search l.jsonl hit', { env }).stdout.match(/: hit x/g)).toHaveLength(300_000);

  const { child, exited } = box.start('search l.jsonl hit', { env });
  await once(child.stdout, 'data');
  child.stdout.destroy();
  expect(await exited).toEqual({ status: 0, stderr: '' });
});

it("has a server that survives a cancelled search, and refuses a bad one or another site's", async () => {
  const box = sandbox();
  box.append([{ id: 'r', task: 't', arm: 'a', seed: 0, pass: true, answer: `${'a'.repeat(60)}!` }]);
  const { url } = await viewOf(box);
  const ask = (...args) => searchOn(url, ...args);
  const cancel = new AbortController();
  const endless = ask('(a+)+$', { signal: cancel.signal }).catch(({ name }) => name);
  expect((await fetch(url)).status).toBe(200);
  cancel.abort();
  expect(await endless).toBe('AbortError');
  expect((await (await ask('!')).json()).hits).toMatchObject([{ task: 't', match: '!' }]);
  expect((await ask(7)).status).toBe(400);
  expect((await ask('!', { headers: { 'Sec-Fetch-Site': 'cross-site' } })).status).toBe(403);
});

it('searches the part of a damaged ledger that verifies on the page, and refuses it as a command', async () => {
  const box = sandbox();
  box.append(
    ['first', 'second'].map((id) => ({
      id,
      task: id,
      arm: 'a',
      seed: 0,
      pass: true,
      answer: `hit ${id}`,
    })),
  );
  box.write('l.jsonl', box.read('l.jsonl').replace('hit second', 'hit Second'));
  expect(box.run('search l.jsonl hit')).toMatchObject({ status: 3, stdout: '' });
  const { hits } = await (await searchOn((await viewOf(box)).url, 'hit')).json();
  expect(hits).toMatchObject([{ context: 'hit first' }]);
});
