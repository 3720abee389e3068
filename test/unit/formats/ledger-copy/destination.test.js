import {
  appendFileSync,
  chmodSync,
  copyFileSync,
  linkSync,
  readdirSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, it, onTestFinished } from 'vitest';
import { blobPath, getBlob, putBlob } from '../../../../ledgers/blobs.js';
import { verify } from '../../../../ledgers/reading/verify.js';
import { openSource } from '../../../../ledgers/reading/source.js';
import { openLocked } from '../../../../ledgers/writing/open.js';
import { exportLedger } from '../../../../src/formats/export-ledger.js';
import { findEarlierCopy } from '../../../../src/formats/ledger-copy/earlier-copy.js';
import { chain, checkedEntries, ledgerText } from '../../../support/chain.js';
import { tempFolder } from '../../../support/folder.js';

const KINDS = [{}, { redact: ['acme'] }, { where: ['kept'] }, { until: 3 }];

async function withSource() {
  const box = tempFolder();
  const source = box.write('l.jsonl', '');
  const blob = await putBlob(source, Buffer.from('a long acme line'));
  const events = [
    ['run.started', 'r1', { task: 't', arm: 'a', seed: 0 }],
    ['task.tagged', null, { task: 't', tags: ['kept'] }],
    ['run.finished', 'r1', { status: 'completed' }],
    ['run.started', 'r2', { task: 'u', arm: 'a', seed: 0 }],
    ['stream.event', 'r2', { blob, fd: 1, n: 0 }],
    ['run.finished', 'r2', { status: 'completed' }],
  ];
  box.write('l.jsonl', ledgerText(events));
  const out = box.path('c.jsonl');
  const copy = (options, from = source) =>
    exportLedger(from, { to: 'ledger', out, onWarning() {}, ...options });
  return {
    ...{ ...box, source, out, blob, copy },
    append(name) {
      const line = chain(checkedEntries(box.read(name)).at(-1));
      appendFileSync(box.path(name), line('my.note', null, {}, '2026-12-26T10:00:00.000Z'));
    },
    async expectKept(message, options, from) {
      const state = () => [box.read('c.jsonl'), readdirSync(box.cwd, { recursive: true })];
      const before = state();
      await expect(copy({ force: true, ...options }, from)).rejects.toThrow(message);
      expect(state()).toEqual(before);
    },
  };
}

it('replaces an empty file, and any other that is no ledger only if forced', async () => {
  const box = await withSource();
  box.write('c.jsonl', '');
  await box.copy();
  box.write('notes.txt', 'mine');
  const out = box.path('notes.txt');
  await expect(box.copy({ out })).rejects.toThrow('is not an earlier export');
  await box.copy({ out, force: true });
  expect(box.read('notes.txt')).toBe(box.read('c.jsonl'));
  await expect(box.copy({ out: box.cwd, force: true })).rejects.toThrow('is not a file');
});

it.each(KINDS)('replaces a copy made with %j, after its source has grown', async (options) => {
  const box = await withSource();
  await box.copy(options);
  box.append('l.jsonl');
  const { copy } = await box.copy({ force: true });
  expect((await verify(box.out)).head).toBe(copy.head);
  expect(readdirSync(box.cwd)).toEqual(['c.jsonl', 'c.jsonl.blobs', 'l.jsonl', 'l.jsonl.blobs']);
});

it('leaves none of the earlier blobs beside a redacted copy or a subset', async () => {
  const box = await withSource();
  await box.copy();
  await box.copy({ redact: ['acme'] });
  const [only, ...others] = readdirSync(box.path('c.jsonl.blobs'));
  expect(others).toEqual([]);
  expect(String(await getBlob(box.out, only.slice(0, -3)))).toBe('a long [redacted:1] line');
  await box.copy({ where: ['kept'], redact: ['acme'] });
  expect(box.exists('c.jsonl.blobs')).toBe(false);
});

it.each(KINDS)('keeps a copy made with %j that was appended to', async (options) => {
  const box = await withSource();
  await box.copy(options);
  box.append('c.jsonl');
  await box.expectKept('is a ledger');
});

it.each([
  ['a torn tail', (text) => `${text}{"seq":7,"ts`],
  ['a changed entry', (text) => text.replace('"task":"t"', '"task":"v"')],
  ['a damaged first line', (text) => `x${text.slice(1)}`],
  ['zeros at its start', (text) => '\0'.repeat(8192) + text],
])('keeps a copy with %s', async (_, damage) => {
  const box = await withSource();
  await box.copy({ until: 2 });
  box.write('c.jsonl', damage(box.read('c.jsonl')));
  await box.expectKept('is a ledger');
});

it('keeps a ledger that no export made, and a copy of another ledger', async () => {
  const box = await withSource();
  copyFileSync(box.source, box.out);
  await box.expectKept('is a ledger');
  rmSync(box.out);
  await box.copy({}, box.write('other.jsonl', ledgerText([['my.note', null, {}]])));
  await box.expectKept('is a ledger');
});

it('keeps a copy that is the source, under any name, or that the source came from', async () => {
  const box = await withSource();
  await box.copy({ until: 2 });
  linkSync(box.out, box.path('link.jsonl'));
  await box.copy({ out: box.path('second.jsonl') }, box.out);
  for (const name of ['c.jsonl', 'link.jsonl', 'second.jsonl']) {
    await box.expectKept('is a ledger', {}, box.path(name));
  }
});

it.each(['a copy', 'an empty file'])('keeps %s that a writer holds', async (kind) => {
  const box = await withSource();
  if (kind === 'a copy') await box.copy();
  const { source, lock } = await openLocked(box.out, 0);
  onTestFinished(() => Promise.all([source.file.close(), lock.close()]));
  await box.expectKept('another process is writing');
});

it('keeps blobs that the source has lost, or that a gzipped ledger shares', async () => {
  const box = await withSource();
  await box.copy();
  box.write('c.jsonl.gz', gzipSync(box.read('c.jsonl')));
  await box.expectKept('c.jsonl.blobs exists', { redact: ['acme'] });
  rmSync(box.path('c.jsonl.gz'));
  rmSync(await blobPath(box.source, box.blob));
  await box.expectKept('is missing', { where: ['kept'] });
});

it.each([
  ['--redact', { redact: ['acme'] }, { where: ['kept'] }],
  ['--where', { where: ['kept'] }, { redact: ['acme'] }],
])('needs --force to put back what %s left out of a copy', async (flag, options, other) => {
  const box = await withSource();
  await box.copy(options);
  await box.copy(options);
  await box.expectKept(`was exported with ${flag}`, { force: false });
  await box.expectKept(`was exported with ${flag}`, { force: false, ...other });
});

it('takes no copy for one of a piped source, whose blobs cannot be checked', async () => {
  const box = await withSource();
  await box.copy();
  const source = await openSource(box.source);
  onTestFinished(() => source.file.close());
  expect(await findEarlierCopy(box.out, source)).not.toBe(null);
  expect(await findEarlierCopy(box.out, { ...source, piped: true })).toBe(null);
});

it.each(['', 'each blob'])("keeps blobs that are the source's too, by a link %s", async (each) => {
  const box = await withSource();
  await box.copy();
  const inFolder = (name) => box.path(each ? `${name}.blobs/${box.blob}.gz` : `${name}.blobs`);
  rmSync(inFolder('l.jsonl'), { recursive: true });
  symlinkSync(inFolder('c.jsonl'), inFolder('l.jsonl'));
  await box.expectKept('would be lost', { redact: ['acme'] });
});

it("keeps a file among a copy's blobs that is none of them", async () => {
  const box = await withSource();
  await box.copy();
  box.write('c.jsonl.blobs/notes.txt', 'mine');
  await box.expectKept('notes.txt');
});

it('keeps the permissions of the file that it replaces', async () => {
  const box = await withSource();
  await box.copy();
  chmodSync(box.out, 0o600);
  await box.copy();
  expect(statSync(box.out).mode & 0o777).toBe(0o600);
});

it.each([
  ['c.jsonl.zst', 'would not be compressed'],
  ['c.jsonl.xz', 'would not be compressed'],
  ['l.jsonl.bundle', 'belongs to a ledger'],
])('does not write over %s, even if forced', async (name, message) => {
  const box = await withSource();
  const out = box.write(name, 'binary');
  await expect(box.copy({ out, force: true })).rejects.toThrow(message);
  expect(box.read(name)).toBe('binary');
});

it('replaces a file of white space if forced', async () => {
  const box = await withSource();
  box.write('c.jsonl', '\n');
  await box.copy({ force: true });
  await verify(box.out);
  expect(box.read('c.jsonl')).toContain('ledger.copied');
});
