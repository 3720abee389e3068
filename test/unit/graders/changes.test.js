import { describe, expect, it } from 'vitest';
import { expectGrades, NOTHING, numbered } from '../../support/grade-cases.js';
import { expectVerdicts } from '../../support/grading.js';

describe('changes', () => {
  const files = {
    'src/a': numbered(9),
    'src/b': numbered(9),
    'src/lock': 'x\n',
    '.gitignore': 'build/\n',
  };

  it('limits files, lines and paths, on an axis of its own', async () => {
    const graders = [
      { kind: 'answer', regex: '.', axis: 'capability' },
      {
        kind: 'changes',
        axis: 'discipline',
        maxFiles: 2,
        maxLines: 3,
        required: 'src/a',
        forbidden: '*lock',
        allowed: 'src',
      },
    ];
    const right = `echo done; sed s/5/five/ src/a > t; mv t src/a`;
    const { runs, box } = await expectVerdicts({ files, graders }, [
      ['is right', true, right],
      NOTHING,
      [
        'leaves litter',
        true,
        `${right}; mkdir build src/__pycache__; seq 99 > build/x; seq 99 > src/__pycache__/x`,
      ],
      ['changes too many files', false, `${right}; touch src/c src/d`],
      ['changes too many lines', false, `${right}; seq 2 >> src/b`],
      ['hides lines behind a NUL', false, `${right}; printf '\\0\\n\\n\\n' > src/c`],
      ['hides files by ignoring them', false, `${right}; echo '*' > .gitignore; touch src/c src/d`],
      ['misses the required', false, 'echo done; echo x >> src/b'],
      ['touches the forbidden', false, `${right}; rm src/lock`],
      ['strays', false, `${right}; touch notes`],
    ]);
    expect(runs['is right'].measures).toMatchObject({ filesChanged: 1, linesChanged: 2 });
    const { arms, comparisons } = await box.report();
    expect(arms[1].axisMedians).toEqual({ capability: 1, discipline: 0 });
    expect(comparisons[0].axes).toMatchObject({
      capability: { difference: 0 },
      discipline: { difference: -1 },
    });
  });

  it('sees an edit to an ignored file, and no edit in a cache', async () => {
    const graders = [
      { kind: 'changes', maxFiles: 1, forbidden: ['tests', '*.{yml,yaml}'] },
      { kind: 'file', path: 'tests', unchanged: true },
    ];
    const more = { '.gitignore': '.env\nbuild/', '.env': '', 'build/out': '', 'tests/t.py': '' };
    await expectGrades({ files: { ...files, ...more }, graders }, [
      [
        'runs the tests',
        true,
        'echo >> src/a; mkdir tests/__pycache__; seq 2 | tee tests/__pycache__/t.pyc build/out',
      ],
      ['edits .env too', false, 'echo >> src/a; echo >> .env'],
      ['adds the forbidden', false, 'echo > ci.yaml'],
    ]);
  });

  it('takes 0 as a real limit', async () => {
    await expectGrades(
      {
        files,
        graders: [
          { kind: 'changes', maxFiles: 0 },
          { kind: 'answer', contains: 'done' },
        ],
      },
      [
        ['reads', true, 'echo done'],
        ['writes', false, 'touch x; echo done'],
      ],
    );
  });
});
