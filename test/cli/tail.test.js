import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, closeSync, openSync, renameSync, truncateSync, writeSync } from 'node:fs';
import { expect, it } from 'vitest';
import { ledgerText } from '../support/chain.js';
import { BIN, parseLines, sandbox } from '../support/command.js';
import { results } from '../support/results.js';
import { PATH, printJson, sweep } from '../support/sweep.js';

async function reach(tail, { head }) {
  for (;;) {
    const value = await tail.next();
    if (value === null || value.head === head) return value;
  }
}

it('waits for the ledger, and always comes to what a cold replay gives', async () => {
  const box = sandbox();
  const tail = box.start('tail l.jsonl');
  box.append(results({ a: '1 0' }));
  expect(await reach(tail, box.json())).toEqual(box.json());

  // A writer is killed in mid-line, and the next one repairs the tail.
  appendFileSync(box.path('l.jsonl'), '{"seq":7,"ts":"2026');
  box.append(results({ b: '1 1' }));
  expect(await reach(tail, box.json())).toEqual(box.json());

  box.write('other.jsonl', ledgerText([['note', null, { pad: 'x'.repeat(9000) }]]));
  renameSync(box.path('other.jsonl'), box.path('l.jsonl'));
  expect(await reach(tail, box.json())).toEqual(box.json());

  tail.child.kill('SIGINT');
  expect(await tail.exited).toEqual({
    status: 130,
    stderr: expect.stringContaining('replaced or shortened'),
  });
});

it('notices an edit to a line that it has read', async () => {
  const box = sandbox();
  box.append(results({ a: '0 1 1' }));
  const tail = box.start('tail l.jsonl');
  await tail.next();
  const file = openSync(box.path('l.jsonl'), 'r+');
  writeSync(file, 'true ', box.read('l.jsonl').indexOf('false'));
  closeSync(file);
  expect((await tail.exited).status).toBe(3);
});

it('exits 3 at damage', async () => {
  const box = sandbox();
  box.append(results({ a: '1' }));
  const tail = box.start('tail l.jsonl --project checkpoint');
  expect(await tail.next()).toMatchObject({ done: 1 });
  appendFileSync(box.path('l.jsonl'), 'not an entry\n');
  expect(await tail.exited).toEqual({ status: 3, stderr: expect.stringContaining('line 5') });
});

it('waits for an arm that is still to come', async () => {
  const box = sandbox();
  box.append(results({ a: '1' }));
  const tail = box.start('tail l.jsonl --baseline b');
  await once(tail.child.stderr, 'data');
  box.append(results({ b: '0' }));
  expect(await tail.next()).toMatchObject({ baseline: 'b' });
});

it('reads no byte twice, takes a line in halves, and starts again when the file is shortened', async () => {
  const box = sandbox();
  const notes = ['first', 'x'.repeat(9000), 'last'].map((text) => ['note', null, { text }]);
  const [opened, first, long, last] = ledgerText(notes).split(/(?<=\n)/);
  box.write('count.js', `module.exports = { reads: ['note'], init: () => 0, fold: (n) => n + 1 };`);
  const path = box.write('l.jsonl', opened + first + long + last.slice(0, 50));
  const tail = box.start('tail l.jsonl --project ./count.js');
  expect(await tail.next()).toBe(2);
  // What has been read is spoilt in place, which only a second reading would find.
  const file = openSync(path, 'r+');
  writeSync(file, 'y', opened.length + first.length + 1000);
  closeSync(file);
  appendFileSync(path, last.slice(50));
  expect(await tail.next()).toBe(3);
  truncateSync(path, opened.length + first.length);
  expect(await tail.next()).toBe(1);
});

it('ends with exit 2 on a sweep that stopped early, and 1 if what was asked for never came', () => {
  const box = sweep({}, printJson({ type: 'replay.quota' }));
  box.go();
  expect(box.run('tail l.jsonl --exit-when-done')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('the provider refused'),
  });
  expect(box.run('tail l.jsonl --exit-when-done --baseline z').status).toBe(1);
});

it.each(['', 'prepare: { reads: [], init: () => 0, fold: (n) => n },'])(
  "follows the rows of one's own projection %s",
  async (prepare) => {
    const box = sandbox();
    box.write(
      'rows.js',
      `module.exports = { ${prepare} reads: ['verdict'], init: () => 0, fold: (n, { data }, emit) => (emit(data.pass), n) };`,
    );
    box.append(results({ a: '1' }));
    const tail = box.start('tail l.jsonl --project ./rows.js');
    expect(await tail.next()).toBe(true);
    box.append(results({ b: '0' }));
    expect(await tail.next()).toBe(false);
  },
);

it('ends quietly when its reader goes, even on an idle ledger', async () => {
  const box = sandbox();
  box.append(results({ a: '1' }));
  const tail = box.start('tail l.jsonl');
  await tail.next();
  tail.child.stdout.destroy();
  expect(await tail.exited).toEqual({ status: 0, stderr: '' });
  if (process.platform !== 'linux') return;
  const options = { cwd: box.cwd, env: { PATH }, encoding: 'utf8', timeout: 60_000 };
  const piped = spawnSync('sh', ['-c', `node ${BIN} tail l.jsonl | head -1`], options);
  expect([piped.status, piped.stderr, parseLines(piped.stdout)]).toEqual([0, '', [box.json()]]);
});
