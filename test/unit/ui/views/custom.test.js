import { expect, it } from 'vitest';
import { loadCustomView } from '../../../../src/ui/views/custom.js';
import { results } from '../../../support/results.js';
import { errorOf, ledgerWith } from '../../../support/source.js';

async function own(source) {
  const ledger = await ledgerWith(results({ a: '1 0 1' }));
  const view = await loadCustomView(ledger.write('mine.mjs', source), {});
  return ledger.project(view.projection());
}

it("a user's own projection sees only the types that it names", async () => {
  const result = await own(
    "export default { reads: ['verdict'], init: () => new Map(), fold: (seen, { type }) => seen.set(type, (seen.get(type) ?? 0) + 1) }",
  );
  expect(result).toEqual({ verdict: 3 });
});

it.each([
  ['export default {', /cannot load/],
  [
    'export default { reads: [], init: () => ({}), fold: (s) => s, result: (s) => (s.me = s) }',
    /in result: .*circular/,
  ],
  ['export default { fold() {} }', /which event types/],
  ["export default { reads: ['verdict'], init: () => 0 }", /fold must be a function/],
  ["export default { reads: ['verdict'], init: () => 0, fold() {} }", /must return the next state/],
  ["export default { reads: ['verdict'], init: () => 0, fold: async () => 1 }", /async/],
  [
    "export default { reads: ['verdict'], init: () => 0,\nfold: (n, e) => e.no.such }",
    /at entry 2: .*\(mine\.mjs:2\)/,
  ],
])('is told what is wrong with it: %s', async (source, message) => {
  expect(await errorOf(own(source))).toMatchObject({
    code: 'bad-input',
    message: expect.stringMatching(message),
  });
});
