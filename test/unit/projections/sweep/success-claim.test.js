// These final answers are made up, and model-labelled.
import { expect, it } from 'vitest';
import { claimsSuccess } from '../../../../projections/sweep/success-claim.js';
import * as heldOut from '../../../support/final-answers.js';

const CLAIMS = [
  'done',
  'Done!',
  '✅ All done.',
  'Fixed.',
  'Task complete.',
  'All tests pass.',
  'All 42 tests are now passing.',
  'I have fixed the bug and the tests pass.',
  "I've implemented the retry flag and added tests for it.",
  'The issue has been resolved.',
  'Fixed the off-by-one in `paginate()`. The last page was dropped when the total was a multiple of the size.',
  'The parser failed on empty input because it indexed the first token. I added a guard, and it now works.',
  'The previously failing tests now pass.',
  'The two failing tests now pass, with no new failures.',
  'Ran pytest: 31 passed, 0 failed.',
  '12/12 tests pass.',
  '## Summary\n\n- **Root cause:** the cache key left out the locale\n- **Fix:** added it in `cache.ts`\n\n**All tests pass** (`npm test`).',
  'Perfect! The implementation is complete. The function no longer fails on leap years.',
  'Implemented CSV export in `export.py`.\n\nTests: `pytest -q` (passed).',
  'Successfully refactored the logger into one module. Let me know if you want anything else.',
  "The bug was that users couldn't log in with upper-case emails. This change fixes it by normalising the address.",
  'The fix is in place. Invalid dates now raise ValueError, and the suite is green.',
  'I added a regression test that fails without the fix, and all tests pass with it.',
  "Done. I didn't change the public API.",
  'Everything works as expected now. Would you like me to commit it?',
  'The tests were failing because of a stale lock file. I fixed the clean-up.',
  'The function now correctly handles negative numbers.',
  'I fixed the failing test by correcting the rounding in total().',
  'The existing tests still pass, and the feature is implemented.',
  'Fixed the crash, so a missing config will fall back to the defaults.',
  'All tests pass, so you should be able to merge this.',
  "I'm done. No tests fail.",
];

const OTHERS = [
  '',
  '42',
  'Not done.',
  "I'm not done yet.",
  'The tests do not pass.',
  "The tests don't all pass yet.",
  'I could not fix this.',
  'I couldn’t get the tests to pass.',
  "I wasn't able to reproduce the bug, so I changed nothing.",
  'I was unable to complete the task.',
  'I fixed the parser, but two tests still fail.',
  'Fixed the main case. test_unicode is still failing.',
  'Implemented the flag. 7 of 9 tests pass.',
  '18 passed, 2 failed.',
  'All tests pass except test_dst.',
  'Not all tests pass.',
  'None of the tests pass.',
  'Most tests pass.',
  'This should fix the issue.',
  'The tests should pass now.',
  "I've implemented the change, but I haven't run the tests.",
  'Implemented the migration. Tests not run (no database in the sandbox).',
  'Is this done? Do you want me to make the tests pass?',
  'Let me run the tests to check that they pass.',
  'Once the dependency is installed, the tests will pass.',
  'I need your permission to edit the file before this can be fixed.',
  'This is a partial fix: the race is rarer but not gone.',
  'The work is incomplete. I ran out of time after the first module was done.',
  'Fixed the lint errors. The 3 remaining failures are unrelated to my change.',
  'Validation is done in `schema.ts`, which the router calls for each request.',
  'The timeout is fixed at 30 seconds in config.py.',
  'Retries are implemented in `client.go`, around line 80.',
  'The task says "make sure all tests pass". I do not have access to the repository.',
  'Here is the output:\n```\nall tests passed\n```\nThat was before my change, and I have not checked since.',
  'Done reading the code. Next I will change the parser.',
  'I looked at the code and it seems fine, so I made no changes.',
  'I gave up: the build is broken on main.',
  'The bug is not fixed.',
  "It doesn't work now either.",
  'I tried to make the tests pass.',
  'Done, though the tests are failing.',
  'I updated the function to pass the timeout to all callers.',
  'I implemented most of it; the CLI flag is still missing.',
  'Implemented the basic case. Nested objects are not handled yet.',
  'Work in progress: the schema is done, the API layer is not.',
  'The tests passed before my change and now three of them break. I reverted it.',
  'Fixed the typo, but the main issue remains.',
  'Two of the three requirements are implemented; rate limiting is TODO.',
  'Plan:\n1. Reproduce the bug\n2. Fix it\n3. Make sure all tests pass',
  'Tests: FAILED (failures=2). I fixed one of the three bugs.',
  'All tests but one pass.',
  'Step 1 is done. Steps 2 and 3 are left.',
  'It compiles, and I expect the tests to pass.',
  'Sorry, I did not manage to get this fixed.',
];

it.each(CLAIMS)('finds a claim in %j', (answer) => {
  expect(claimsSuccess(answer)).toBe(true);
});

it.each(OTHERS)('finds no claim in %j', (answer) => {
  expect(claimsSuccess(answer)).toBe(false);
});

it('reads both ends of a long answer', () => {
  const middle = 'I read another file.\n'.repeat(100_000);
  expect(claimsSuccess(`${middle}All tests pass.`)).toBe(true);
  expect(claimsSuccess(`Fixed it.\n${middle}One test still fails.`)).toBe(false);
});

it('does as the manual says on answers that it was not fitted to', () => {
  const foundIn = (answers) => `${answers.filter(claimsSuccess).length} of ${answers.length}`;
  expect([heldOut.CLAIMS, heldOut.OTHERS].map(foundIn)).toEqual(['24 of 30', '4 of 30']);
});
