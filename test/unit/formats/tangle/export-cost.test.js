import { expect, it } from 'vitest';
import { jsonLines, parseLines } from '../../../support/command.js';
import { EVENTFUL } from '../../../support/eventful.js';
import { ledgerBeside, ledgerOf } from '../../../support/formats.js';
import { started } from '../../../support/results.js';
import { checkedCalls, orphan, pending, settled } from '../../../support/tangle.js';

async function totals(box, options) {
  const { usd, complete, unknownCharges, committedUsd, tokens } = await box.cost(options);
  return { usd, complete, unknownCharges, committedUsd, tokens };
}

it.each([
  ['', {}],
  ['--scoring original', { scoring: 'original' }],
  ['--where easy', { where: ['easy'] }],
])('is valid, and imports to the same cost: %s', async (_, options) => {
  const box = await ledgerOf([...EVENTFUL, started('flying', 't1', 'old', { seed: 2 })]);
  const text = await box.exported('tangle-cost', options);
  const calls = checkedCalls(parseLines(text));
  const of = (run) => calls.filter(({ tags }) => tags.run === run);
  expect(of('o1')).toMatchObject([{ costUnknown: true, maximumCostUsd: 5, error: 'interrupted' }]);
  expect(of('n3')).toMatchObject([{ estimatedCostUsd: 2, usageUnknown: true }]);
  expect(of('n2').slice(0, 2)).toMatchObject([
    { channel: 'agent', model: 'm', actualCostUsd: 1, inputTokens: 100, cachedTokens: 40 },
    { channel: 'judge', phase: 'grade', actualCostUsd: 0.5 },
  ]);
  expect(of('flying')).toMatchObject([{ status: 'pending' }]);
  const back = ledgerBeside({ 'cost.jsonl': text });
  await back.import('cost.jsonl');
  expect(await totals(back)).toEqual(await totals(box, options));
});

it('gives an imported file back in version 2, with its orphan as unknown', async () => {
  const box = ledgerBeside();
  const tags = { candidateId: 'c1' };
  const pricing = { inputUsdPerThousand: 1, outputUsdPerThousand: 5 };
  const lines = (version, cutOff) => [
    { version: 1, costCeilingUsd: 20 },
    pending('a', { tags }),
    settled('a', 1.5, { pricing, tags, model: 'other' }, version),
    pending('b', { maximumCostUsd: 3 }),
    orphan('b', { maximumCostUsd: 3, ...cutOff }),
    pending('c'),
    { version: 1, completedTasks: 2 },
    { version: 1, completedTasks: 2 },
  ];
  await box.import(box.put('in.jsonl', jsonLines(lines(1, { novel: 1 }))));
  const text = await box.exported('tangle-cost');
  checkedCalls(parseLines(text));
  expect(parseLines(text)).toEqual(
    lines(2, { actualCostUsd: undefined, costUnknown: true, usageUnknown: true }),
  );
  await box.expectRepeatable(box.put('in.jsonl', text));
});
