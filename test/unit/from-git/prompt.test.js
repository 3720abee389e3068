import { expect, it } from 'vitest';
import { describeChange } from '../../../src/from-git/prompt.ts';

const describe = (message, merged = []) =>
  describeChange({
    message,
    merged,
    addedSource: [
      'const SPACE_RUN = 1;',
      'export function slug(title) {',
      "return title.replace(/ +/g, '-');",
    ],
    addedTests: ["assert.equal(slug('a  b'), 'a-b');"],
  });
const SUBJECT = 'slug keeps repeated spaces';

it.for([
  ['a pull request number', `${SUBJECT} (#12)`],
  ['closed issues', `${SUBJECT}, fixes #12\n\nCloses owner/repo#3.\nResolves: #4`],
  ['a link', `${SUBJECT}\n\nSee https://example.com/o/r/pull/12`],
  ['an advisory', `${SUBJECT} (CVE-2020-1234)\n\nCloses GHSA-2222-3333-4444.`],
  ['a hash', `${SUBJECT} since 1a2b3c4d`],
  [
    'trailers',
    `${SUBJECT}\n\nSigned-off-by: A <a@b>\nChange-Id: I12\n(cherry picked from commit 1a2b3c4)`,
  ],
  [
    'a diff',
    `${SUBJECT}\n\ndiff --git a/s b/s\n--- a/s\n+++ b/s\n@@ -1 +1 @@\n-old code here\n+new code here`,
  ],
  ['a fenced diff', `${SUBJECT}\n\n\`\`\`diff\n-old code\n+new code\n\`\`\``],
  ['a line of the fix', `${SUBJECT}\n\n    return title.replace(/ +/g, '-');`],
  ['a piece of the fix', `${SUBJECT}\n\nThe pattern should be \`/ +/g\` there.`],
  ['the fix in the subject', `${SUBJECT}: \`/ +/g\` is needed`],
  ['how, in the subject', `${SUBJECT} by using a global pattern`],
  [
    'how, in the body',
    `${SUBJECT}\n\nThe fix is a global pattern. Fixed by adding a flag.\n\nFix: a plus sign.`,
  ],
  ['a section on the solution', `${SUBJECT}\n\n## Solution\nA global pattern does it.`],
  ['the files of the tests', `${SUBJECT}\n\nAdded a regression test in slug.test.js.`],
  ["a forge's subject", `Merge pull request #1 from a/b\n\n${SUBJECT}`],
  ["GitLab's lines", `Merge branch 'b' into 'main'\n\n${SUBJECT}\n\nSee merge request a/b!1`],
  ['a merge that the body names', `${SUBJECT}\n\nMerge pull request #1 from a/use-a-pattern`],
  ['what it reverts', `${SUBJECT}\n\nThis commit reverts pull request #2 on patterns.`],
  ["Azure's prefix", `Merged PR 12: ${SUBJECT}`],
])('leaves out %s', ([, message]) => {
  expect(describe(message)).toBe(SUBJECT);
});

it.for([
  `${SUBJECT}\n\n\`slug('a  b')\` should give a-b, e.g. in a URL such as https://example.com/a-b.`,
  `${SUBJECT}\n\n    > slug('x  y')\n    'x--y'`,
  'Add `slug(title)`',
  'Merge adjacent spaces in a slug',
  'Sort the words by length, and accept the colour #1a2b3c4d',
  '修复标题中的空格',
])('keeps %j whole', (message) => {
  expect(describe(message)).toBe(message);
});

const SYMPTOM = `${SUBJECT}\n\nA title with two spaces got two dashes.`;

it.for([
  'Match each run of spaces at once. That takes one pass.',
  'Now SPACE_RUN matches them all.',
  'The new test_slug_spaces shows it.',
])('keeps the symptom, and leaves out %j', (how) => {
  expect(describe(`${SYMPTOM}\n\n${how}`)).toBe(SYMPTOM);
});

it('keeps an instruction that names what the tests use', () => {
  const message = `${SYMPTOM}\n\nReturn 'a-b' for such a title.\n\n  slug('x  y')\n  slug('x')`;
  expect(describe(message)).toBe(message);
});

it("adds only a merge's first commit to its title, since later ones answer the review", () => {
  const title = `Merge pull request #1 from a/b\n\n${SUBJECT}`;
  expect(describe(title, ['wip', SYMPTOM, 'Rename a variable'])).toBe(SYMPTOM);
});

it('keeps the subjects of squashed commits, whose "fix:" does not tell how', () => {
  const message = `Merge commit from fork\n\n* test: cover slug\n\n* fix: ${SUBJECT}`;
  expect(describe(message)).toContain(SUBJECT);
});

it('describes a merge without a title by its commits, each once', () => {
  const merged = ['wip', SUBJECT, 'Add tests for slug', SUBJECT, 'Trim a slug too'];
  expect(describe("Merge branch 'topic'", merged)).toBe(`${SUBJECT}\n\nTrim a slug too`);
});

it.for([
  'wip',
  'Fix slug',
  'Fix a few small bugs',
  'Fixes #12',
  'Merge commit from fork',
  'Revert "Trim a slug too"\n\nThis reverts commit 1a2b3c4.',
])('finds too little in %j', (message) => {
  expect(describe(message)).toBeNull();
});
