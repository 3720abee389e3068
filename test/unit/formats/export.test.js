import { readdirSync, symlinkSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { exportLedger } from '../../../src/formats/export-ledger.js';
import { EVENTFUL } from '../../support/eventful.js';
import { errorOf, ledgerWith } from '../../support/source.js';

it('refuses what it cannot do, and leaves every file as it was', async () => {
  const box = await ledgerWith(EVENTFUL);
  const before = box.read('l.jsonl');
  box.write('copy.gz', gzipSync(before));
  box.write('full/notes.txt', 'mine');
  box.write('old.xml', 'old');
  box.write('damaged.jsonl', before.replace('"t2"', '"t9"'));
  symlinkSync('l.jsonl', box.path('link'));
  const names = readdirSync(box.cwd);
  for (const [{ ledger = 'l.jsonl', out, ...options }, message, code = 'bad-input'] of [
    [{ to: 'csv', out: 'x' }, 'cannot export to "csv"'],
    [{ to: 'junit', out: 'l.jsonl' }, 'l.jsonl is a ledger'],
    [{ to: 'junit', out: 'link' }, 'link is a ledger'],
    [{ to: 'junit', out: 'copy.gz' }, 'copy.gz is a ledger'],
    [{ to: 'junit', out: 'l.jsonl.lock' }, 'belongs to a ledger'],
    [{ to: 'junit', out: 'full' }, 'full is a folder'],
    [{ to: 'junit', out: 'old.xml/x' }, `cannot write ${box.path('old.xml/x')}`],
    [{ to: 'atif', out: 'full' }, 'not a new or empty one'],
    [{ to: 'atif', out: 'l.jsonl' }, 'not a new or empty one'],
    [{ to: 'junit', out: 'old.xml', scoring: 'none' }, 'there is no scoring "none"'],
    [{ to: 'junit', out: 'old.xml', where: ['none'] }, 'no task has the tag "none"'],
    [{ ledger: 'none.jsonl', to: 'junit', out: 'old.xml' }, 'no such file'],
    [{ ledger: 'damaged.jsonl', to: 'junit', out: 'old.xml' }, 'damaged at line', 'damage'],
  ]) {
    const error = await errorOf(exportLedger(box.path(ledger), { ...options, out: box.path(out) }));
    expect(error).toMatchObject({ code, message: expect.stringContaining(message) });
  }
  expect([box.read('l.jsonl'), box.read('old.xml')]).toEqual([before, 'old']);
  expect(readdirSync(box.cwd)).toEqual(names);
});
