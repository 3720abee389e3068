import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { verify } from '../../../../ledgers/reading/verify.js';
import { openWriter } from '../../../../ledgers/writing/open.js';
import { report } from '../../../../projections/report/report.js';
import { replay } from '../../../../replay/replay.js';
import { openLedger } from '../../../../src/record/recorder.js';
import { ledgerText } from '../../../support/chain.js';
import { BYTES, ENDS, HASHES, LINES, TEXT } from '../../../support/small-ledger.js';
import { errorOf, tempFolder, tempLedger } from '../../../support/source.js';
import { verdictOn } from '../../../support/verdict-on.js';

describe('a small ledger, exhaustively', () => {
  it('cut at every byte is its whole entries, and torn unless the cut is at a line end', async () => {
    const path = tempFolder().path('l.jsonl');
    for (let length = 0; length <= BYTES.length; length++) {
      const whole = ENDS.filter((end) => end <= length).length;
      const clean = length === 0 || ENDS.includes(length) || ENDS.includes(length - 1);
      const expected = `${whole} entries${clean ? '' : ', torn'}`;
      expect(await verdictOn(path, BYTES.subarray(0, length)), `cut at ${length}`).toBe(expected);
    }
  });

  it('with any line dropped is damaged there, but for the last, which only --expect reveals', async () => {
    const path = tempFolder().path('l.jsonl');
    for (const index of LINES.keys()) {
      const expected =
        index === LINES.length - 1 ? `${index} entries` : `damage at line ${index + 1}`;
      expect(await verdictOn(path, LINES.toSpliced(index, 1).join(''))).toBe(expected);
    }
    await expect(verify(path, { expect: HASHES.at(-1) })).rejects.toMatchObject({ code: 'damage' });
  });

  it('with any two lines swapped, or any line doubled, is damaged at the first out of place', async () => {
    const path = tempFolder().path('l.jsonl');
    for (const first of LINES.keys()) {
      expect(await verdictOn(path, LINES.toSpliced(first, 0, LINES[first]).join(''))).toBe(
        `damage at line ${first + 2}`,
      );
      for (let second = first + 1; second < LINES.length; second++) {
        const swapped = LINES.with(first, LINES[second]).with(second, LINES[first]);
        expect(await verdictOn(path, swapped.join(''))).toBe(`damage at line ${first + 1}`);
      }
    }
  });

  it('with a line replaced by a valid one from another ledger is damaged', async () => {
    const other = ledgerText([1, 2, 3, 4].map((n) => ['note', null, { n }])).split(/(?<=\n)/);
    const path = tempFolder().path('l.jsonl');
    expect(await verdictOn(path, LINES.with(2, other[2]).join(''))).toBe('damage at line 3');
  });
});

it('warns of a torn tail, zeros from a power cut included, and goes on', async () => {
  const ledger = tempLedger();
  for (const tail of ['{"seq":5,"ts":"20', '\0'.repeat(600)]) {
    ledger.write('l.jsonl', TEXT + tail);
    expect((await ledger.report()).head).toBe(HASHES.at(-1));
    expect(ledger.warnings.splice(0)).toEqual([expect.stringContaining('torn tail')]);
  }
  ledger.write('l.jsonl', `${TEXT.trimEnd()}\0\0\0`);
  await ledger.append([{ type: 'note' }]);
  expect(
    ledger
      .entries()
      .map(({ type }) => type)
      .slice(4),
  ).toEqual(['verdict', 'ledger.repaired', 'note']);
});

const repair = async (path) =>
  (await openWriter(path, { types: ['*'], repair: true })).writer.close();

it('calls a well-hashed entry that breaks its schema damage, and can cut it', async () => {
  const ledger = tempLedger();
  ledger.write(
    'l.jsonl',
    ledgerText([
      ['note', null, {}],
      ['verdict', 'r1', { pass: 'yes' }],
    ]),
  );
  expect(await errorOf(ledger.report())).toMatchObject({
    code: 'damage',
    message: expect.stringMatching(/line 3.*data\.pass/),
  });
  await repair(ledger.file);
  expect(ledger.entries().map(({ type }) => type)).toEqual([
    'ledger.opened',
    'note',
    'ledger.repaired',
  ]);
});

it.each(['task,arm,pass', 'task,arm,pass\nt,a,1\n', '{"task":"t","pass":true}'])(
  'never cuts a file that is not a ledger: %j',
  async (content) => {
    const folder = tempFolder();
    const path = folder.write('results', content);
    const read = () => replay(path, { report: report() });
    for (const open of [read, repair, openLedger]) {
      expect(await errorOf(open(path))).toMatchObject({
        code: 'bad-input',
        hint: expect.stringContaining(open === read ? 'replay import' : 'Name another file'),
      });
    }
    expect(folder.read('results')).toBe(content);
    expect(readdirSync(folder.cwd)).toEqual(['results']);
  },
);
