import { expect, it } from 'vitest';
import { ARM_OUTCOMES, filterRows } from '../../../../projections/dashboard/grid-filter.js';

it.each([
  ['pass pass', 'exclude', 'passed somePassed'],
  ['fail fail', 'exclude', 'failed someFailed'],
  ['pass fail', 'exclude', 'somePassed someFailed mixed'],
  ['pass limit', 'exclude', 'passed somePassed noVerdict'],
  ['pass limit', 'fail', 'somePassed someFailed mixed noVerdict'],
  ['unscored', 'exclude', 'noVerdict'],
  ['unscored', 'fail', 'failed someFailed noVerdict'],
  ['running pending', 'fail', ''],
])('seeds "%s" with --unscored %s have the outcomes "%s"', (marks, unscored, expected) => {
  const seeds = marks.split(' ').map((mark) => ({ mark }));
  const grid = { arms: ['a'], rows: [{ task: 't', cells: [seeds] }] };
  const isMet = (outcome) => filterRows(grid, { [outcome]: ['a'] }, unscored).length > 0;
  expect(ARM_OUTCOMES.filter(isMet).join(' ')).toBe(expected);
});
