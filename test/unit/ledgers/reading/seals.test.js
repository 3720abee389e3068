import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { RANGE_BYTES } from '../../../../ledgers/machine.js';
import { verify } from '../../../../ledgers/reading/verify.js';
import { salvageLedger } from '../../../../ledgers/salvage/salvage.js';
import { defineProjection } from '../../../../projections/base/projection.js';
import { runs } from '../../../../projections/runs.js';
import { copyLedger } from '../../../../src/formats/ledger-copy/copy-ledger.js';
import { cutDamage } from '../../../../src/record/repair.js';
import { sha256 } from '../../../support/chain.js';
import {
  isSeal,
  linesOf,
  madeUpWork,
  rechained,
  rehashed,
  SEAL,
  useRangesOf,
  withSealData,
} from '../../../support/seals.js';
import { errorOf, ledgerWith } from '../../../support/source.js';
import { verdictOn } from '../../../support/verdict-on.js';

async function sealedLedger() {
  useRangesOf(1500);
  const ledger = await ledgerWith(madeUpWork(3));
  const text = ledger.read('l.jsonl');
  const lines = linesOf(text);
  const seals = [...lines.keys()].filter((index) => isSeal(lines[index]));
  return { ...ledger, text, lines, seals, verdict: (content) => verdictOn(ledger.file, content) };
}

const typesOf = (reads) =>
  defineProjection({ reads, init: () => [], fold: (types, { type }) => [...types, type] });

describe('a sealed ledger', () => {
  it.each([
    ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
    ['a byte order mark', (text) => `\ufeff${text}`],
    ['blank lines', (text) => text.replaceAll('\n', '\n\t\n')],
    ['no last line feed', (text) => text.trimEnd()],
    ['gzip', gzipSync],
  ])('reads and verifies the same with %s', async (_, change) => {
    const ledger = await sealedLedger();
    const read = async () => [await ledger.report(), await verify(ledger.file)];
    const expected = await read();
    ledger.write('l.jsonl', change(ledger.text));
    expect(await read()).toEqual(expected);
  });

  it('with a line or a whole range dropped, repeated or moved is damaged there', async () => {
    const { lines, seals, verdict } = await sealedLedger();
    const parts = [
      ...lines.slice(2).map((_, index) => [index, index + 1, index + 2]),
      ...seals.slice(2).map((_, index) => seals.slice(index, index + 3)),
    ];
    for (const [start, middle, end] of parts) {
      const [before, part] = [lines.slice(0, start), lines.slice(start, middle)];
      const [next, rest] = [lines.slice(middle, end), lines.slice(end)];
      const verdictOf = (...order) => verdict([before, ...order, rest].flat().join(''));
      expect(await verdictOf(next)).toBe(`damage at line ${start + 1}`);
      expect(await verdictOf(next, part)).toBe(`damage at line ${start + 1}`);
      expect(await verdictOf(part, part, next)).toBe(`damage at line ${middle + 1}`);
    }
  });

  it('gives the head of every entry to a read that stops there', async () => {
    const ledger = await sealedLedger();
    for (const { seq, hash } of ledger.entries()) {
      expect((await ledger.report({ until: seq })).head).toBe(hash);
    }
  });

  it('gives a projection its seals only if it names their type', async () => {
    const ledger = await sealedLedger();
    const types = ledger.entries().map(({ type }) => type);
    expect(await ledger.project(typesOf(['*']))).toEqual(types.filter((type) => type !== SEAL));
    expect(await ledger.project(typesOf(['*', SEAL]))).toEqual(types);
  });

  it('has the runs of the same ledger without seals', async () => {
    const rowsOf = async (ledger) =>
      (await ledger.project(runs())).map(({ task, arm, pass, status }) => [
        task,
        arm,
        pass,
        status,
      ]);
    const sealed = await rowsOf(await sealedLedger());
    useRangesOf(RANGE_BYTES);
    expect(sealed).toHaveLength(6);
    expect(sealed).toEqual(await rowsOf(await ledgerWith(madeUpWork(3))));
  });
});

describe('a sealed ledger that is mostly output', () => {
  async function talkative() {
    useRangesOf(2500);
    const line = (n) => ({ type: 'stream.event', run: 'r', data: { fd: 1, text: `line ${n}` } });
    const ledger = await ledgerWith([
      { type: 'run.started', run: 'r', data: { task: 't', arm: 'a', seed: 0 } },
      ...Array.from({ length: 110 }, (_, n) => (n % 13 === 5 ? { type: 'note' } : line(n))),
    ]);
    return { ...ledger, lines: linesOf(ledger.read('l.jsonl')) };
  }

  it('gives every other entry, and the head and count at any entry', async () => {
    const ledger = await talkative();
    const notes = defineProjection({
      reads: ['note'],
      init: () => [],
      fold: (seqs, { seq }) => [...seqs, seq],
      result: (seqs, position) => ({ seqs, ...position }),
    });
    const entries = ledger.entries();
    for (const { seq, hash } of entries.filter((each) => each.seq % 7 === 3)) {
      const seqs = entries.filter(({ type }) => type === 'note').map((each) => each.seq);
      expect(await ledger.project(notes, { until: seq })).toEqual({
        ...{ head: hash, entries: seq + 1 },
        seqs: seqs.filter((each) => each <= seq),
      });
    }
  });

  /** Makes a seal list a stretch of output together with the note that follows it. */
  async function withHiddenNote(more = {}) {
    const { lines, ...ledger } = await talkative();
    const at = lines.findIndex((line) => isSeal(line) && JSON.parse(line).data.output?.length > 1);
    const [[start, , count], [next]] = JSON.parse(lines[at]).data.output;
    const seal = withSealData(lines[at], { output: [[start, next - start, count + 1]], ...more });
    const notes = await ledger.project(typesOf(['note']));
    ledger.write('l.jsonl', rechained(lines.with(at, seal), at).join(''));
    return { ...ledger, at, notes };
  }

  it('is read without the output that a seal lists, so verify checks the list', async () => {
    const { at, notes, ...ledger } = await withHiddenNote();
    expect(await ledger.project(typesOf(['note']))).toEqual(notes.slice(1));
    expect((await errorOf(verify(ledger.file))).message).toContain(`line ${at + 1}: it is a seal`);
    expect((await salvageLedger(ledger.file)).record.lost).toEqual([]);
    expect(await ledger.project(typesOf(['note']))).toEqual(notes);
  });

  it('takes no list from a moved seal, which verify does not check', async () => {
    const { notes, ...ledger } = await withHiddenNote({ head: 'f'.repeat(64) });
    await verify(ledger.file);
    expect(await ledger.project(typesOf(['note']))).toEqual(notes);
  });

  it.each([[[[0, 0, 0]]], [[[0, 9, 1]]], [[[0, 1e9, 1]]], [[[]]]])(
    'reads past a seal that lists %j, which verify calls damage',
    async (output) => {
      const { lines, ...ledger } = await talkative();
      const notes = await ledger.project(typesOf(['note']));
      const at = lines.findIndex(isSeal);
      const seal = withSealData(lines[at], { output });
      ledger.write('l.jsonl', rechained(lines.with(at, seal), at).join(''));
      expect(await ledger.project(typesOf(['note']))).toEqual(notes);
      expect((await errorOf(verify(ledger.file))).message).toContain(
        `line ${at + 1}: it is a seal`,
      );
    },
  );

  it('names the line of damage that follows output which was only counted', async () => {
    const { lines, file } = await talkative();
    const at = lines.findLastIndex((line) => line.includes('"type":"note"'));
    const changed = lines.with(at, lines[at].replace('note', 'nope'));
    expect(await verdictOn(file, changed.join(''))).toBe(`damage at line ${at + 1}`);
  });
});

describe('a false seal', () => {
  it.each([{ sha256: 'f'.repeat(64) }, { bytes: 0 }, { bytes: 7 }, { bytes: 2 ** 53 - 1 }])(
    'with %j is damage to verify and repair, and a report reads past it',
    async (data) => {
      const { lines, seals, ...ledger } = await sealedLedger();
      const { arms } = await ledger.report();
      const at = seals[1];
      ledger.write(
        'l.jsonl',
        rechained(lines.with(at, withSealData(lines[at], data)), at).join(''),
      );
      expect((await ledger.report()).arms).toEqual(arms);
      expect((await errorOf(verify(ledger.file))).message).toContain(
        `line ${at + 1}: it is a seal that does not match the lines before it`,
      );
      expect((await cutDamage(ledger.file)).cut.line).toBe(at + 1);
    },
  );

  it('is no damage if an older version moved it into a new chain', async () => {
    const { lines, verdict } = await sealedLedger();
    const changed = lines.with(1, lines[1].replace('t0', 'another task'));
    expect(await verdict(rechained(changed, 1).join(''))).toBe(`${lines.length} entries`);
  });
});

describe('a line that is changed together with its seal', () => {
  /** Changes a line of the second range, and makes the seal match without giving it a new hash. */
  async function forged() {
    const { lines, seals, ...ledger } = await sealedLedger();
    const [start, sealAt] = seals;
    const at = start + 1;
    const changed = lines.with(at, lines[at].replace(/"ts":"2/, '"ts":"3'));
    const digest = sha256(changed.slice(start, sealAt).join(''));
    changed[sealAt] = withSealData(lines[sealAt], { sha256: digest });
    return { ...ledger, at, sealAt, changed, head: (await ledger.report()).head };
  }

  it('is found, unless the seal and all that follows it have new hashes', async () => {
    const { at, sealAt, changed, ...ledger } = await forged();
    expect(await ledger.verdict(changed.join(''))).toBe(`damage at line ${at + 1}`);
    ledger.write('l.jsonl', changed.with(sealAt, rehashed(changed[sealAt])).join(''));
    expect((await errorOf(ledger.report())).message).toContain(`line ${sealAt + 2}`);
  });

  it('is found by a read that stops there, even if the seal claims an earlier place', async () => {
    const { at, sealAt, changed, ...ledger } = await forged();
    const early = rehashed(changed[sealAt].replace(/\d+/, '0'));
    ledger.write('l.jsonl', changed.with(sealAt, early).join(''));
    expect((await errorOf(ledger.report({ until: at }))).message).toContain(`line ${at + 1}`);
  });

  it('changes the head, and is found by verify, a copy, and a read that stops before the seal', async () => {
    const { at, sealAt, changed, head, ...ledger } = await forged();
    ledger.write('l.jsonl', rechained(changed, sealAt).join(''));
    // This also shows that a report takes a matching range on the word of its seal.
    expect((await ledger.report()).head).not.toBe(head);
    for (const read of [
      () => verify(ledger.file),
      () => copyLedger(ledger.file, ledger.path('copy.jsonl'), { warn() {} }),
      () => ledger.report({ until: sealAt - 1 }),
    ]) {
      expect((await errorOf(read)).message).toContain(`line ${at + 1}: its bytes do not match`);
    }
  });
});
