// The manual's shell examples that need only Node and git.
import { expect, it } from 'vitest';
import { firstLineNotPrinted, testExamples } from '../support/examples.js';

testExamples('slow');

it.for([
  ['a 1\n\nc 3', null],
  ['a    1\nb …\n3', null],
  ['a 1\nc 4', 'c 4'],
  ['c 3\na 1', 'a 1'],
  ['a .', 'a .'],
])('compares the shown output %j with what was printed', ([shown, missing]) => {
  expect(firstLineNotPrinted(shown, 'a 1\nb 2\nc 3\n')).toBe(missing);
});
