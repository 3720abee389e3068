import { expect, it } from 'vitest';
import { formatAddress, parseAddress } from '../../../src/ui/page/common/address.js';

it.each([
  {},
  { baseline: '', where: [] },
  { until: 0, seed: 0, task: '__proto__' },
  { passed: ['a&b=c', 'ü #1+2%'], failed: ['a,b'], find: ' two  words ' },
])('reads back what it wrote: %j', (address) => {
  expect(parseAddress(formatAddress(address))).toEqual({ address, ignored: [] });
});

it.each(['until=-1', 'until=1.5', 'until=1e99', 'unscored=drop', 'constructor=1', 'nonsense'])(
  'ignores %s, and keeps the rest',
  (part) => {
    expect(parseAddress(`#${part}&baseline=a`)).toEqual({
      address: { baseline: 'a' },
      ignored: [part],
    });
  },
);
