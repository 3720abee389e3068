// Thousands of reads and syncs. The quicker cases are in test/unit/ledgers/reading/damage.test.js.
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { openLedger } from '../../src/record/recorder.js';
import { checkedEntries } from '../support/chain.js';
import { checkSeals, isSeal, linesOf, useRangesOf } from '../support/seals.js';
import { BYTES, ENDS, HASHES } from '../support/small-ledger.js';
import { ledgerWith, tempFolder } from '../support/source.js';
import { verdictOn } from '../support/verdict-on.js';

describe('a small ledger, exhaustively', () => {
  it(
    'cut at every byte is continued by the next writer, which loses no byte',
    { timeout: 360_000 },
    async () => {
      const folder = tempFolder();
      for (let length = 0; length <= BYTES.length; length++) {
        const path = folder.write(`${length}/l.jsonl`, BYTES.subarray(0, length));
        const ledger = await openLedger(path);
        await ledger.append({ id: 'next', task: 't', arm: 'a', pass: true });
        await ledger.close();

        const entries = checkedEntries(readFileSync(path, 'utf8'));
        const whole = ENDS.filter((end) => end <= length).length;
        expect(entries.slice(0, whole).map(({ hash }) => hash)).toEqual(HASHES.slice(0, whole));
        const tail = BYTES.subarray(whole === 0 ? 0 : ENDS[whole - 1] + 1, length);
        const repairs = entries.filter(({ type }) => type === 'ledger.repaired');
        const saved = repairs.map(({ data }) =>
          readFileSync(folder.path(`${length}/${data.file}`)),
        );
        expect(saved).toEqual(tail.length > 0 ? [tail] : []);
      }
    },
  );

  it.each([
    ['its lowest bit flipped', (byte) => byte ^ 0x01],
    ['its case bit flipped', (byte) => byte ^ 0x20],
    ['all its bits flipped', (byte) => byte ^ 0xff],
    ['a line feed in its place', (byte) => (byte === 0x0a ? 0x20 : 0x0a)],
  ])('with any byte changed, %s, is damaged at that line', async (_, change) => {
    const path = tempFolder().path('l.jsonl');
    for (let offset = 0; offset < BYTES.length; offset++) {
      const changed = Buffer.from(BYTES);
      changed[offset] = change(changed[offset]);
      // A line feed in place of a line's first byte makes a blank line, which is allowed.
      const blank = changed[offset] === 0x0a && (offset === 0 || ENDS.includes(offset - 1));
      const line = ENDS.filter((end) => end < offset).length + (blank ? 2 : 1);
      expect(await verdictOn(path, changed), `byte ${offset}`).toBe(`damage at line ${line}`);
    }
  });
});

describe('a small ledger with seals, exhaustively', () => {
  async function sealed() {
    useRangesOf(700);
    const ledger = await ledgerWith([1, 2, 3, 4, 5].map((n) => ({ type: 'note', data: { n } })));
    const text = ledger.read('l.jsonl');
    // The second range is sealed and starts with a seal, and the third is the tail.
    expect(linesOf(text).filter(isSeal)).toHaveLength(2);
    const bytes = Buffer.from(text);
    return { ...ledger, bytes, ends: [...bytes.keys()].filter((at) => bytes[at] === 0x0a) };
  }

  it('cut at every byte is its whole entries, and the next writer goes on sealing', async () => {
    const { bytes, ends, ...ledger } = await sealed();
    for (let length = 0; length <= bytes.length; length++) {
      const whole = ends.filter((end) => end <= length).length;
      const toLineEnd = Math.min(...[0, ...ends].map((end) => Math.abs(length - end)));
      const isClean = toLineEnd === 0 || ends.includes(length - 1);
      expect(await verdictOn(ledger.file, bytes.subarray(0, length)), `cut at ${length}`).toBe(
        `${whole} entries${isClean ? '' : ', torn'}`,
      );
      // Syncs are slow, and all cuts inside one line leave a writer the same entries.
      if (toLineEnd > 2) continue;
      await ledger.append([{ id: 'next', task: 't', arm: 'a', pass: true }]);
      expect(checkSeals(ledger.read('l.jsonl'))).toBeGreaterThan(0);
    }
  });

  it.each([
    ['its lowest bit flipped', (byte) => byte ^ 0x01],
    ['a line feed in its place', (byte) => (byte === 0x0a ? 0x20 : 0x0a)],
  ])('with any byte changed, %s, is damaged at that line', async (_, change) => {
    const { bytes, ends, file } = await sealed();
    for (let offset = 0; offset < bytes.length; offset++) {
      const changed = Buffer.from(bytes);
      changed[offset] = change(changed[offset]);
      const blank = changed[offset] === 0x0a && (offset === 0 || ends.includes(offset - 1));
      const line = ends.filter((end) => end < offset).length + (blank ? 2 : 1);
      expect(await verdictOn(file, changed), `byte ${offset}`).toBe(`damage at line ${line}`);
    }
  });
});
