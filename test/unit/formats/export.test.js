import { readdirSync, symlinkSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { exportLedger } from '../../../src/formats/export-ledger.js';
import { EVENTFUL } from '../../support/eventful.js';
import { ledgerBeside } from '../../support/formats.js';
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

describe('an existing file', () => {
  const CSV = 'task,arm,pass,cost\nt1,a,1,1\nt1,b,0,2\n';
  const KINDS = ['ab-bench-v2', 'tangle-cost', 'junit'];
  async function imported(files) {
    const box = ledgerBeside({ 'r.csv': CSV, ...files });
    await box.import('r.csv');
    return box;
  }

  it.each(KINDS)('is replaced by %s if it is empty or an earlier export', async (to) => {
    const box = await imported({ empty: '' });
    for (const earlier of KINDS) await box.export(earlier, earlier);
    await box.import(box.put('more.csv', CSV.replaceAll('t1', 't2')));
    await box.export(to, 'new');
    for (const out of ['empty', ...KINDS]) {
      await box.export(to, out);
      expect(box.read(out)).toBe(box.read('new'));
    }
  });

  it.each(KINDS)('is otherwise replaced by %s only with force', async (to) => {
    const box = await imported({
      'sweep.yaml': 'tasks: []\n',
      'cost.jsonl': '{"version":1,"record":{"callId":"paid"}}\n',
      'pytest.xml': '<?xml version="1.0"?>\n<testsuites name="pytest">\n<testsuite/>\n',
    });
    box.write('damaged.jsonl', box.read('l.jsonl').slice(9));
    symlinkSync(box.put('notes.txt', 'mine'), box.path('link'));
    await box.export(to, 'new');
    const names = readdirSync(box.cwd);
    for (const out of [
      'r.csv',
      'sweep.yaml',
      'cost.jsonl',
      'pytest.xml',
      'damaged.jsonl',
      'link',
    ]) {
      const before = box.read(out);
      expect(await errorOf(box.export(to, out))).toMatchObject({
        code: 'bad-input',
        hint: expect.stringContaining('--force'),
      });
      expect([box.read(out), readdirSync(box.cwd)]).toEqual([before, names]);
      await box.export(to, out, { force: true });
      expect(box.read(out)).toBe(box.read('new'));
    }
    await expect(box.export(to, 'l.jsonl', { force: true })).rejects.toThrow('is a ledger');
  });

  it("is kept if the ledger imported it, even in the export's own format", async () => {
    const other = await imported();
    const box = ledgerBeside({ 'report.json': await other.exported('ab-bench-v2') });
    await box.import('report.json');
    await box.import(box.put('more.csv', CSV.replaceAll('t1', 't2')));
    await expect(box.export('ab-bench-v2', 'report.json')).rejects.toThrow('was imported into');
  });

  it('is replaced if it is an earlier export of imported records', async () => {
    const box = ledgerBeside({ 'in.jsonl': '{"version":1,"costCeilingUsd":5}\n' });
    await box.import('in.jsonl');
    await box.export('tangle-cost', 'out.jsonl');
    await box.import(box.put('more.jsonl', '{"version":1,"completedTasks":2}\n'));
    await box.export('tangle-cost', 'out.jsonl');
    expect(box.read('out.jsonl')).toContain('completedTasks');
  });

  it('stays in a folder that a forced export writes into', async () => {
    const box = await imported({ 'full/notes.txt': 'mine' });
    const { files } = await box.export('atif', 'full', { force: true });
    expect([files, readdirSync(box.path('full')).length]).toEqual([2, 3]);
    expect(box.warnings.join()).toContain('also holds 1 file that this export did not write');
  });

  it('names --force where nothing can be forced', async () => {
    const box = await imported();
    await box.export('junit', 'unused.xml', { out: () => {}, force: true, where: [] });
    expect(box.warnings).toEqual(['--force does not apply to this export, and had no effect']);
  });
});
