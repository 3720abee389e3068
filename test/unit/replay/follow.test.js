import { appendFileSync, writeFileSync } from 'node:fs';
import { firstValueFrom } from 'rxjs';
import { expect, it, onTestFinished, vi } from 'vitest';
import { follow } from '../../../src/index.js';
import { ledgerText } from '../../support/chain.js';
import { tempFolder } from '../../support/source.js';

const NOTES = ledgerText([1, 2, 3].map((n) => ['note', null, { n }]));
const count = { reads: ['note'], init: () => 0, fold: (n) => n + 1, result: (n) => n };

it('reads a ledger that is created just after it failed to open it', async () => {
  const path = tempFolder().path('l.jsonl');
  const first = firstValueFrom(follow(path, { count }));
  // The open fails on another thread. Blocking this one delays the news until the file exists.
  for (let turn = 0; turn < 20; turn++) await Promise.resolve();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
  writeFileSync(path, NOTES);
  expect(await first).toEqual({ count: 3 });
});

it('never changes a value that it has emitted, although the fold changes its state in place', async () => {
  const [opened, ...notes] = NOTES.split(/(?<=\n)/);
  const path = tempFolder().write('l.jsonl', opened);
  const tally = {
    reads: ['note'],
    init: () => ({ n: 0 }),
    fold: (state) => (state.n++, state),
    result: (state) => state,
  };
  const values = [];
  const following = follow(path, { tally }).subscribe(({ tally }) => values.push(tally));
  onTestFinished(() => following.unsubscribe());
  for (const [index, line] of [...notes, ''].entries()) {
    await vi.waitFor(() => expect(values).toHaveLength(index + 1), 30_000);
    appendFileSync(path, line);
  }
  expect(values).toEqual([{ n: 0 }, { n: 1 }, { n: 2 }, { n: 3 }]);
});
