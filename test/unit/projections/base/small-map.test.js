import fc from 'fast-check';
import { expect, it } from 'vitest';
import { SmallMap } from '../../../../projections/base/small-map.js';
import { check } from '../../../support/arbitraries.js';

const KEYS = ['', 'agent', 'original', '__proto__'];

it('behaves as a Map after any writes', () => {
  const readingsOf = (map) => ({
    size: map.size,
    entries: [...map],
    keys: [...map.keys()],
    values: [...map.values()],
    found: KEYS.map((key) => [map.has(key), map.get(key)]),
  });
  check(
    fc.property(fc.array(fc.constantFrom(...KEYS), { maxLength: 8 }), (keys) => {
      const writes = keys.map((key, index) => [key, { index }]);
      expect(readingsOf(SmallMap.from(writes))).toEqual(readingsOf(new Map(writes)));
    }),
    200,
  );
});
