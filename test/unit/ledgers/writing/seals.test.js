import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { NO_HASH } from '../../../../ledgers/events/line.js';
import { MAX_SEAL_BYTES } from '../../../../ledgers/events/seal.js';
import { verify } from '../../../../ledgers/reading/verify.js';
import { salvageLedger } from '../../../../ledgers/salvage/salvage.js';
import { Chain, contentOf } from '../../../../ledgers/writing/chain.js';
import { openWriter } from '../../../../ledgers/writing/open.js';
import { runs } from '../../../../projections/runs.js';
import { copyLedger } from '../../../../src/formats/ledger-copy/copy-ledger.js';
import { cutDamage } from '../../../../src/record/repair.js';
import { checkedEntries, ledgerText } from '../../../support/chain.js';
import {
  checkSeals,
  isSeal,
  linesOf,
  madeUpWork,
  rechained,
  SEAL,
  useRangesOf,
  withSealData,
} from '../../../support/seals.js';
import { errorOf, ledgerWith, tempLedger } from '../../../support/source.js';

const notes = (count, length = 100) =>
  Array.from({ length: count }, () => ({ type: 'note', data: { text: 'é'.repeat(length) } }));
const UNSEALED = ledgerText(notes(30).map(({ type, data }) => [type, null, data]));

async function sealedLedger() {
  useRangesOf(1500);
  return ledgerWith(madeUpWork(4));
}

describe('a writer', () => {
  it('starts each range with a seal, whatever the lengths of its lines', async () => {
    useRangesOf(600);
    const lengths = Array.from({ length: 60 }, (_, index) => (index * 37) % 900);
    const ledger = await ledgerWith(lengths.flatMap((length) => notes(1, length)));
    expect(checkSeals(ledger.read('l.jsonl'))).toBeGreaterThan(50);
    // A seal that reaches into the next range is followed by another.
    const types = ledger.entries().map(({ type }) => type);
    expect(types.join()).toContain(`${SEAL},${SEAL}`);
  });

  it('keeps a seal short enough for a reader to find, however the output is scattered', () => {
    const chain = new Chain({
      entries: 1e12,
      head: NO_HASH,
      offset: 0,
      lastRange: { lines: [], offset: 0 },
    });
    const ts = new Date().toISOString();
    while (!chain.isSealDue) {
      chain.add(contentOf(ts, 'note', null, '{}'));
      for (let n = 0; n < 10; n++) {
        chain.add(contentOf(ts, 'stream.event', 'r', `"${'a'.repeat(1420)}"`));
      }
    }
    const seal = chain.seal(ts);
    expect(seal.data.output.length).toBeGreaterThan(60);
    expect(JSON.stringify(seal).length).toBeLessThan(MAX_SEAL_BYTES);
  });

  it('seals the same places if each entry comes from a writer of its own', async () => {
    useRangesOf(1000);
    const ledger = tempLedger();
    for (const note of notes(12)) {
      const [{ seq, head }] = await ledger.append([note]);
      expect(ledger.entries().at(-1)).toMatchObject({ type: 'note', seq, hash: head });
    }
    expect(checkSeals(ledger.read('l.jsonl'))).toBeGreaterThan(5);
  });

  it('goes on sealing after entries that a version without seals wrote', async () => {
    useRangesOf(1000);
    const ledger = tempLedger();
    ledger.write('l.jsonl', UNSEALED);
    await ledger.append(notes(8));
    expect(checkSeals(ledger.read('l.jsonl'), Buffer.byteLength(UNSEALED))).toBeGreaterThan(2);
  });

  it.each([
    ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
    ['a byte order mark and blank lines', (text) => `\ufeff${text.replaceAll('\n', '\n \n')}`],
    ['no last line feed', (text) => text.trimEnd()],
  ])('seals a file with %s so that the seals are true of the plain form too', async (_, change) => {
    const ledger = await sealedLedger();
    ledger.write('l.jsonl', change(ledger.read('l.jsonl')));
    await ledger.append(notes(10));
    const verified = await verify(ledger.file);
    const plain = ledger.read('l.jsonl').replace(/^\ufeff|\r|^ \n/gm, '');
    expect(linesOf(plain).slice(-10).some(isSeal)).toBe(true);
    expect(await verify(ledger.write('plain.jsonl', plain))).toEqual(verified);
  });

  it('does not seal bytes that were changed after it verified them', async () => {
    const ledger = tempLedger();
    ledger.write('l.jsonl', UNSEALED);
    const changed = UNSEALED.replace('é', 'è');
    const onEntries = () => void writeFileSync(ledger.file, changed);
    expect(await errorOf(openWriter(ledger.file, { types: [], onEntries }))).toMatchObject({
      message: expect.stringContaining('was changed while it was being read'),
    });
    expect(ledger.read('l.jsonl')).toBe(changed);
  });

  it('knows the results and runs in sealed ranges when they are sent again', async () => {
    const ledger = await sealedLedger();
    const [result, start] = madeUpWork(1);
    const duplicate = { duplicate: true };
    expect(await ledger.append([result, start])).toMatchObject([duplicate, duplicate]);
    const otherStart = { ...start, data: { ...start.data, seed: 1 } };
    expect((await errorOf(ledger.append([otherStart]))).message).toContain('has already started');
  });

  it('refuses a seal from a harness', async () => {
    const data = { bytes: 1, head: '0'.repeat(64), sha256: '0'.repeat(64) };
    expect(await errorOf(ledgerWith([{ type: SEAL, data }]))).toMatchObject({
      message: 'ledger.sealed is written only by the ledger itself',
    });
  });
});

describe('a salvage', () => {
  it('that undoes a changed byte keeps every hash', async () => {
    const ledger = await sealedLedger();
    const text = ledger.read('l.jsonl');
    ledger.write('l.jsonl', text.replace('secret', 'recret'));
    await salvageLedger(ledger.file);
    expect(ledger.read('l.jsonl').slice(0, text.length)).toBe(text);
    checkSeals(ledger.read('l.jsonl'));
  });

  it('keeps every hash too if the seals were placed while the file had CRLF', async () => {
    const ledger = await sealedLedger();
    ledger.write('l.jsonl', ledger.read('l.jsonl').replaceAll('\n', '\r\n'));
    await ledger.append(notes(60));
    const { head } = await verify(ledger.file);
    ledger.write('l.jsonl', ledger.read('l.jsonl').replace('secret', 'recret'));
    await salvageLedger(ledger.file);
    await expect(verify(ledger.file, { expect: head })).resolves.toBeDefined();
  });

  it.each([
    ['a line of output', (line) => line.includes('secret of t1')],
    ['a seal', isSeal],
  ])('that loses %s seals the new chain, and keeps the results', async (_, isLost) => {
    const ledger = await sealedLedger();
    const before = await ledger.project(runs());
    const lines = linesOf(ledger.read('l.jsonl'));
    const at = lines.findIndex(isLost);
    ledger.write('l.jsonl', lines.with(at, lines[at].replace('"ts"', '"xy"')).join(''));
    expect((await salvageLedger(ledger.file)).record.lost).toHaveLength(1);
    expect(checkSeals(ledger.read('l.jsonl'))).toBeGreaterThan(4);
    expect(await ledger.project(runs())).toEqual(before);
  });

  it('replaces a false seal, and loses nothing', async () => {
    const ledger = await sealedLedger();
    const lines = linesOf(ledger.read('l.jsonl'));
    const at = lines.findIndex(isSeal);
    const falseSeal = withSealData(lines[at], { sha256: 'f'.repeat(64) });
    ledger.write('l.jsonl', rechained(lines.with(at, falseSeal), at).join(''));
    expect((await salvageLedger(ledger.file)).record).toMatchObject({ line: at + 1, lost: [] });
    checkSeals(ledger.read('l.jsonl'));
  });

  it('restores a cut at a seal, although the repair wrote a seal of its own there', async () => {
    const ledger = await sealedLedger();
    const text = ledger.read('l.jsonl');
    ledger.write('l.jsonl', text.replace(SEAL, 'ledger.realed'));
    await cutDamage(ledger.file);
    expect(ledger.entries().slice(-2)).toMatchObject([{ type: SEAL }, { type: 'ledger.repaired' }]);
    expect((await salvageLedger(ledger.file)).record.lost).toEqual([]);
    expect(ledger.read('l.jsonl').slice(0, text.length)).toBe(text);
  });
});

describe('a copy', () => {
  async function copyOf(ledger, options) {
    await copyLedger(ledger.file, ledger.path('copy.jsonl'), { warn() {}, ...options });
    return readFileSync(ledger.path('copy.jsonl'), 'utf8');
  }

  it('of a whole ledger keeps its lines, with seals or without', async () => {
    const [sealed, unsealed] = [await sealedLedger(), tempLedger()];
    unsealed.write('l.jsonl', UNSEALED);
    for (const ledger of [sealed, unsealed]) {
      const text = ledger.read('l.jsonl');
      const copy = await copyOf(ledger);
      expect(copy.slice(0, text.length)).toBe(text);
      checkSeals(copy, Buffer.byteLength(text));
    }
  });

  it.each([{ where: ['later'] }, { redact: ['secret of t1'] }, { redact: ['sealed'] }])(
    'with %j has seals of its own, and no digest of the source',
    async (options) => {
      const ledger = await sealedLedger();
      const copy = await copyOf(ledger, options);
      expect(checkSeals(copy)).toBeGreaterThan(3);
      const seals = checkedEntries(ledger.read('l.jsonl')).filter(({ type }) => type === SEAL);
      const digests = seals.flatMap(({ data, hash }) => [data.sha256, hash]);
      expect(digests.filter((digest) => copy.includes(digest))).toEqual([]);
    },
  );
});
