import fc from 'fast-check';
import { expect, it } from 'vitest';
import { readColumns } from '../../../../projections/report/columns.js';
import { createMeasureComparer } from '../../../../projections/report/compare-measures.js';
import { pairedTest } from '../../../../projections/statistics/paired-test.js';
import { median, round, sum } from '../../../../projections/statistics/summary.js';
import { check } from '../../../support/arbitraries.js';

const amounts = fc.oneof(fc.nat(3), fc.nat(), fc.double({ min: 0, max: 1e6, noNaN: true }));
const ascending = (values) => values.toSorted((a, b) => a - b);
const plainSum = (values) => ascending(values).reduce((total, value) => total + value, 0);

function plainMedian(values) {
  const [sorted, middle] = [ascending(values), (values.length - 1) / 2];
  return round((sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2);
}

it('sums in ascending order, and finds the median that sorting finds', () => {
  check(
    fc.property(fc.array(amounts, { minLength: 1, maxLength: 80, size: 'max' }), (values) => {
      Object.freeze(values);
      expect([sum(values), median(values)]).toEqual([plainSum(values), plainMedian(values)]);
    }),
    300,
  );
});

it('finds the median of values in an order that gives poor pivots', () => {
  const valley = Array.from({ length: 2001 }, (_, index) => Math.abs(index - 1000));
  expect(median(valley)).toBe(500);
});

it('holds what reading each outcome would give', () => {
  const values = fc.oneof({ arbitrary: amounts, weight: 8 }, fc.constantFrom(null, undefined));
  const group = fc.array(fc.record({ a: values, b: values }), { minLength: 1, maxLength: 20 });
  const readers = [({ a }) => a, ({ b }) => b];
  check(
    fc.property(fc.array(group, { maxLength: 5 }), fc.subarray(readers), (groups, named) => {
      const columnOf = readColumns(groups, named);
      for (const read of readers) {
        const column = columnOf(read);
        const applying = groups.map((each) =>
          each.map(read).filter((value) => value !== undefined),
        );
        applying.forEach((own, index) => {
          expect(column.sizeOf(index)).toBe(own.length);
          expect(column.meanOf(index)).toBe(own.includes(null) ? NaN : plainSum(own) / own.length);
          if (!own.includes(null)) {
            expect(ascending(column.valuesOf(index))).toEqual(ascending(own));
          }
        });
        expect(ascending([...column.known()])).toEqual(
          ascending(applying.flat().filter((value) => value !== null)),
        );
      }
    }),
    100,
  );
});

it('tests a measure as the paired test does on every seed', () => {
  const seeds = fc.array(fc.oneof(fc.nat(1), fc.nat(1), amounts), { minLength: 1, maxLength: 2 });
  const tasks = fc.array(fc.record({ arm: seeds, baseline: seeds }), {
    minLength: 1,
    maxLength: 4,
  });
  check(
    fc.property(tasks, (samples) => {
      const outcomesOf = (side) =>
        new Map(
          samples.map((each, task) => [
            `t${task}`,
            each[side].map((value) => ({ value, lowerBounds: [] })),
          ]),
        );
      const compare = createMeasureComparer({
        armOutcomes: outcomesOf('arm'),
        baselineOutcomes: outcomesOf('baseline'),
      });
      expect(compare(({ value }) => value, false)).toMatchObject(pairedTest(samples));
    }),
    100,
  );
});
