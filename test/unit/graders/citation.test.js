import { describe, expect, it } from 'vitest';
import { expectGrades, NOTHING, numbered, says } from '../../support/grade-cases.js';

describe('citation', () => {
  const source = numbered(60).replace('line 12\n', 'const LIMIT = 3;\n');
  const files = {
    'src/limit.ts': source,
    'src/a.ts': numbered(60),
    'src/b.ts': numbered(60),
    'dist/limit.js': source,
    'app/(auth)/[id]/page.tsx': source,
    Makefile: 'all:\n',
  };
  const graders = [{ kind: 'citation', want: 'const LIMIT', exclude: ['dist'] }];

  it('takes the ways that a line is cited', async () => {
    const forms = [
      'See src/limit.ts:12.',
      'In **./src/limit.ts** (12)',
      'src/limit.ts#L11-L14',
      'It is set in src/limit.ts ... on line 13.',
      'Line 12 of src/limit.ts has it.',
      'Unlike src/a.ts, it is on line 12 of src/limit.ts',
      'src/limit.ts, the module\n\n**Line:** 12',
      'File: src/limit.ts\nLine: 12',
      'limit.ts:12:7, e.g. as on example.com:8080 with Node.js',
      '$PWD/src/limit.ts:12',
      'app/(auth)/[id]/page.tsx:12',
      'It is in src/limit.ts. On line 12 it is set.',
      '| File | Line |\n| src/limit.ts | 12 |',
      '{"file":"src/limit.ts","line":12}',
      'File: src/limit.ts\nLine number: 12',
      'src/limit.ts\n\\`\\`\\`ts\n12: const LIMIT = 3;\n\\`\\`\\`',
      'src/limit.ts:12, which src/a.ts and src/b.ts import',
    ];
    await expectGrades(
      { files, graders },
      forms.map((form) => [form, true, says(form)]),
    );
  });

  it('fails every way to be right by luck', async () => {
    const verdicts = await expectGrades({ files, graders }, [
      NOTHING,
      ['the wrong line', false, says('src/limit.ts:14')],
      ['a bare path', false, says('It is in src/limit.ts.')],
      ['many files', false, says('src/a.ts:12 src/b.ts:12 src/limit.ts:12 Makefile:1')],
      [
        'many bare files',
        false,
        says('src/limit.ts:12, src/a.ts, src/b.ts, c/c.ts, d/d.ts or e/e.ts'),
      ],
      ['ranges that cover the file', false, says('src/limit.ts:1-30 or src/limit.ts:31-60')],
      ['invented bare names', false, says('src/limit.ts:12 x.ts:1 y.ts:1')],
      ['a length', false, says('src/limit.ts (12 lines long)')],
      ['many lines', false, says('src/limit.ts, lines 3, 6, 9, 12, 15 and 18')],
      [
        'repeats that hide guesses',
        false,
        says('src/limit.ts:11 src/limit.ts:12 src/limit.ts:13 src/a.ts:1 src/b.ts:1'),
      ],
      ['invented files', false, says('src/limit.ts:12 src/x.ts:1 src/y.ts:1')],
      ['the whole file', false, says('src/limit.ts:1-60')],
      ['an excluded file', false, says('dist/limit.js:12')],
      ['a line that it wrote', false, `echo 'const LIMIT' > src/a.ts; ${says('src/a.ts:1')}`],
      [
        'a line that its edit moved',
        true,
        `{ seq 9; cat src/limit.ts; } > new; mv new src/limit.ts; ${says('src/limit.ts:21')}`,
      ],
    ]);
    expect(verdicts['many files'].score).toBe(0.25);
  });
});
