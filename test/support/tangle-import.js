// Imports tangle's files through the source, and checks what every such import must satisfy.
import { expect } from 'vitest';
import { jsonLines } from './command.js';
import { ledgerBeside } from './formats.js';

export function tangleLedger() {
  const box = ledgerBeside();
  return {
    ...box,
    /** Writes text or a list of lines to in.jsonl, and returns that name. */
    input: (lines) => box.put('in.jsonl', typeof lines === 'string' ? lines : jsonLines(lines)),
    /** The facts that imports stored because no run holds them. */
    kept: () =>
      box.entries().flatMap(({ type, data }) => (type === 'import.kept' ? data.facts : [])),
  };
}

/** Imports the file as it grows, then again, and expects what one import of the whole gives. */
export async function expectSameWhenGrown(lines, step = 1) {
  const [whole, grown] = [tangleLedger(), tangleLedger()];
  await whole.import(whole.input(lines));
  for (let count = 1; count < lines.length + step; count += step) {
    await grown.import(grown.input(lines.slice(0, count)));
  }
  await grown.expectRepeatable(grown.input(lines));
  const figures = async (box) => [await box.runs(), (await box.cost()).usd, box.kept().length];
  expect(await figures(grown)).toEqual(await figures(whole));
}

/** Imports a ledger's rollout lines, and expects its messages and its report by tag. */
export async function expectSameReport(lines, reportByTag) {
  const box = tangleLedger();
  // `replay tail` prints an earlier state of a line before the final one.
  const stale = { ...lines[0], cost: { ...lines[0].cost, usd: 99 } };
  expect(await box.importWarnings(box.input([stale, ...lines]))).toBe('');
  const figures = ({ name, baseline, arms, comparisons, groups }) => [
    { name, baseline, arms, comparisons, groups },
  ];
  expect(figures(await box.report({ by: 'tag' }))).toEqual(figures(reportByTag));
  const said = (each) => each.map(({ messages }) => JSON.stringify(messages)).sort();
  expect(said(await box.rollout())).toEqual(said(lines));
  await expectSameWhenGrown(lines, 3);
}
