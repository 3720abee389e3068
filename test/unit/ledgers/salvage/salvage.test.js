import { statSync } from 'node:fs';
import { expect, it } from 'vitest';
import { verify } from '../../../../ledgers/reading/verify.js';
import { salvageLedger } from '../../../../ledgers/salvage/salvage.js';
import { origins } from '../../../../src/formats/ledger/origins.js';
import { audit, openLedger } from '../../../../src/index.js';
import { cutDamage } from '../../../../src/record/repair.js';
import { chain, ledgerText } from '../../../support/chain.js';
import { errorOf, ledgerWith, tempLedger } from '../../../support/source.js';

const results = (from, to) =>
  Array.from({ length: to - from }, (_, index) => {
    const id = from + index;
    return { id, task: `t${id}`, arm: 'a', pass: true, usd: 1 };
  });
const run = (id, task, status = 'completed') => [
  ['run.started', id, { task, arm: 'a', seed: 0, attempt: 1 }],
  ['cost.receipt', id, { usd: 1 }],
  ['run.finished', id, { status }],
];

/** Spoils the `nth` line of this type beyond correction. */
function spoil(ledger, type, nth = 0) {
  const lines = ledger.read('l.jsonl').split(/(?<=\n)/);
  const index = [...lines.keys()].filter((at) => lines[at].includes(`"type":"${type}"`))[nth];
  ledger.write('l.jsonl', lines.with(index, lines[index].replace('"data"', '"spoilt"')).join(''));
}

function written(events) {
  const ledger = tempLedger();
  ledger.write('l.jsonl', ledgerText(events));
  return ledger;
}

async function totals({ file }) {
  const { cells, money } = await audit(file);
  return { done: cells.done, usd: money.usd };
}

it('keeps the old file, its head and its mode, and names what was lost', async () => {
  const ledger = await ledgerWith(results(0, 3));
  const [before, { mode }] = [ledger.entries(), statSync(ledger.file)];
  spoil(ledger, 'verdict', 1);
  const damaged = ledger.read('l.jsonl');
  const { record } = await salvageLedger(ledger.file);
  const { seq, run: id } = before.filter(({ type }) => type === 'verdict')[1];
  expect(record).toMatchObject({
    head: before.at(-1).hash,
    lost: [{ line: seq + 1, type: 'verdict', run: id }],
  });
  expect([ledger.read(record.file), statSync(ledger.file).mode]).toEqual([damaged, mode]);
  expect(ledger.entries().slice(0, seq)).toEqual(before.slice(0, seq));
  expect((await verify(ledger.file)).entries).toBe(before.length);
});

it('leaves each run its origin, by which another ledger knows that it has the run', async () => {
  const ledger = await ledgerWith(results(0, 3));
  const before = (await ledger.project(origins)).runs;
  for (const type of ['verdict', 'ledger.opened', 'cost.receipt']) {
    spoil(ledger, type);
    await salvageLedger(ledger.file);
    expect((await ledger.project(origins)).runs).toEqual(before);
  }
});

it('closes an import whose end is lost, so that later entries still count', async () => {
  const ledger = written([
    ['import.started', null, { kind: 'table', name: 'a.csv', sha256: '0'.repeat(64), bytes: 1 }],
    ...run('r0', 't0'),
    ['import.finished', null, {}],
    ...run('r1', 't1'),
  ]);
  spoil(ledger, 'import.finished');
  await salvageLedger(ledger.file);
  expect(await totals(ledger)).toEqual({ done: 2, usd: 2 });
});

it('does not take a line that was lost within an unfinished import for its end', async () => {
  const source = { sha256: '0'.repeat(64), bytes: 1 };
  const ledger = written([
    ...run('r0', 't0'),
    ['import.started', null, { kind: 'table', name: 'a.csv', ...source }],
    ...run('r1', 't1'),
    ['note', null, {}],
    ['run.started', 'r2', { task: 't2', arm: 'a', seed: 0, source }],
    ['verdict', 'r2', { pass: true }],
  ]);
  spoil(ledger, 'note');
  await salvageLedger(ledger.file);
  expect(await totals(ledger)).toEqual({ done: 1, usd: 1 });
});

it.each(['ledger.opened', 'verdict'])(
  'restores two cuts, the first at a %s, and counts results that were sent again once',
  async (type) => {
    const ledger = await ledgerWith(results(0, 3));
    spoil(ledger, type);
    await cutDamage(ledger.file);
    expect((await totals(ledger)).usd).toBe(3);
    await ledger.append(results(2, 5));
    expect((await totals(ledger)).usd).toBe(5);
    spoil(ledger, 'verdict', 1);
    await cutDamage(ledger.file);
    expect((await salvageLedger(ledger.file)).record.restored).toHaveLength(2);
    expect(await totals(ledger)).toEqual({ done: 5, usd: 5 });
  },
);

it('restores a cut that counted nothing, and prefers its results to later unfinished runs', async () => {
  const ledger = written([...run('r0', 't0'), ['note', null, {}], ...run('r1', 't1')]);
  spoil(ledger, 'note');
  const { file, sha256, bytes, line } = (await cutDamage(ledger.file)).cut;
  // This is all that commit ed39268 recorded of a repair.
  const repaired = ['ledger.repaired', null, { kind: 'damage', file, sha256, bytes, line }];
  const events = [...run('r0', 't0'), repaired, ...run('again', 't1', 'interrupted')];
  ledger.write('l.jsonl', ledgerText(events));
  await salvageLedger(ledger.file);
  expect(await totals(ledger)).toEqual({ done: 2, usd: 3 });
});

it('drops an edited line with a new hash, which an earlier repair had kept', async () => {
  const events = (pass) => [...run('r0', 't0'), ['verdict', 'r0', { pass }], ...run('r1', 't1')];
  const [own, forged] = [false, true].map((pass) => ledgerText(events(pass)).split(/(?<=\n)/));
  const ledger = tempLedger();
  ledger.write('l.jsonl', own.with(4, forged[4]).join(''));
  await cutDamage(ledger.file);
  const { lost } = (await salvageLedger(ledger.file)).record;
  expect(lost).toEqual([{ line: 5, why: 'not vouched for', type: 'verdict', run: 'r0' }]);
  expect(ledger.read('l.jsonl')).not.toContain('"pass"');
  expect(await totals(ledger)).toEqual({ done: 2, usd: 2 });
});

it('restores nothing from a cut file that has changed', async () => {
  const ledger = await ledgerWith(results(0, 2));
  spoil(ledger, 'verdict');
  const { file } = (await cutDamage(ledger.file)).cut;
  ledger.write(file, ledger.read(file) + chain()('note', null, {}));
  expect(await salvageLedger(ledger.file)).toMatchObject({
    record: null,
    problems: [expect.stringContaining('has changed')],
  });
});

it('waits its turn, and lets a writer that waited for it go on with the new file', async () => {
  const ledger = await ledgerWith(results(0, 2));
  const holder = await openLedger(ledger.file);
  spoil(ledger, 'verdict');
  expect(await errorOf(salvageLedger(ledger.file))).toMatchObject({ code: 'locked' });
  const both = Promise.all([salvageLedger(ledger.file, 60), salvageLedger(ledger.file, 60)]);
  await holder.close();
  expect((await both).filter(({ record }) => record)).toHaveLength(1);
  expect(await totals(ledger)).toEqual({ done: 2, usd: 2 });
});
