import { expect, it } from 'vitest';
import { replay } from '../../../replay/replay.js';
import { ledgerText } from '../../support/chain.js';
import { tempFolder } from '../../support/source.js';

/** More than a replay holds back. */
const LARGE = 20_010;
const note = (n) => ['note', null, { n }];
const start = [
  'import.started',
  null,
  { kind: 'table', name: 'a.csv', sha256: 'a'.repeat(64), bytes: 1 },
];
const opening = [note(1), start, ...Array(LARGE).fill(note(2))];

async function replayed(events, fold = (total, { data }) => total + data.n) {
  const path = tempFolder().write('l.jsonl', ledgerText(events));
  const warnings = [];
  const sum = { reads: ['note'], init: () => 0, fold };
  const results = await replay(path, { sum }, { onWarning: (text) => warnings.push(text) });
  return { ...results, warnings };
}

it('folds a large import that finished', async () => {
  const events = [...opening, ['import.finished', null, {}], note(4)];
  expect(await replayed(events)).toEqual({ sum: 5 + 2 * LARGE, warnings: [] });
});

it('leaves out a large import that was abandoned', async () => {
  const events = [...opening, ['import.abandoned', null, {}], note(4)];
  expect(await replayed(events)).toEqual({
    sum: 5,
    warnings: [expect.stringContaining('a.csv is unfinished')],
  });
});

it('ignores a fault that only the entries of an unfinished import cause', async () => {
  const fold = (total, { data }) => {
    if (data.n === 2) throw new Error('no twos');
    return total + data.n;
  };
  expect((await replayed(opening, fold)).sum).toBe(1);
});
