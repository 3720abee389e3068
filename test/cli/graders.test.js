import { describe, expect, it } from 'vitest';
import { expectVerdicts, NOTHING, numbered } from '../support/grading.js';

describe('file', () => {
  it('checks content, counts, absence, and what must and must not change', () => {
    const files = { 'app.js': 'var a; var b;\n', 'config/keep': 'x', 'old.js': '' };
    const graders = [
      {
        kind: 'file',
        path: 'app.js',
        changed: true,
        contains: 'use strict',
        atLeast: { 'let ': 2 },
        absent: 'var ',
        regex: '(?m)^let a',
      },
      { kind: 'file', path: 'config', unchanged: true },
      { kind: 'file', path: 'app.test.js', new: true },
      { kind: 'file', path: 'old.js', deleted: true },
    ];
    const right = `printf '"use strict"\\nlet a; let b;\\n' > app.js; echo test > app.test.js; rm old.js`;
    expectVerdicts({ files, graders }, [
      ['is right', true, right],
      NOTHING,
      ['has too few', false, `${right}; printf '"use strict"\\nlet a, b;\\n' > app.js`],
      ['keeps the old', false, `${right}; echo 'var c' >> app.js`],
      ['touches what it must not', false, `${right}; touch config/extra`],
      ['adds an empty test', false, `${right}; : > app.test.js`],
      ['does not delete', false, `${right}; touch old.js`],
    ]);
  });

  it('is not satisfied by deleting the file, or by another mode', () => {
    expectVerdicts(
      { files: { a: 'bad\n' }, graders: [{ kind: 'file', path: 'a', absent: 'bad' }] },
      [
        ['deletes', false, 'rm a'],
        ['mends', true, 'echo good > a'],
      ],
    );
    expectVerdicts({ files: { a: 'x' }, graders: [{ kind: 'file', path: 'a', changed: true }] }, [
      ['chmods', false, 'chmod +x a'],
    ]);
  });
});

it('json wants the edit in every file, and nothing besides', () => {
  const start = '{"name": "x", "tags": [1]}';
  const files = {
    'p/a.json': start,
    'p/b.json': start,
    'p/done.json': '{"tags": [2]}',
    'p/skip.json': start,
    'other.json': '{}',
  };
  const edit = (name, text = '{"tags":[1,2],"name":"x"}') => `echo '${text}' > ${name}.json; `;
  const right = edit('p/a') + edit('p/b');
  const { runs } = expectVerdicts(
    {
      files,
      graders: [
        { kind: 'json', files: 'p/*.json', except: 'p/skip.json', field: 'tags', append: 2 },
      ],
    },
    [
      ['is right', true, right],
      NOTHING,
      ['misses one', false, edit('p/a')],
      ['adds a key', false, right + edit('p/b', '{"tags":[1,2],"name":"x","new":1}')],
      ['adds a string', false, right + edit('p/b', '{"tags":[1,"2"],"name":"x"}')],
      ['breaks one', false, right + edit('p/b', '{')],
      ['adds twice', false, right + edit('p/done', '{"tags":[2,2]}')],
      ['edits the exception', false, right + edit('p/skip')],
      ['edits an unlisted file', false, right + edit('other')],
    ],
  );
  expect([runs['does nothing'].score, runs['misses one'].score]).toEqual([0, 0.5]);
});

describe('changes', () => {
  const files = {
    'src/a': numbered(9),
    'src/b': numbered(9),
    'src/lock': 'x\n',
    '.gitignore': 'build/\n',
  };

  it('limits files, lines and paths, on an axis of its own', () => {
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
    const { runs, box } = expectVerdicts({ files, graders }, [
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
    const { arms, comparisons } = box.json();
    expect(arms[1].axisMedians).toEqual({ capability: 1, discipline: 0 });
    expect(comparisons[0].axes).toMatchObject({
      capability: { difference: 0 },
      discipline: { difference: -1 },
    });
  });

  it('sees an edit to an ignored file, and no edit in a cache', () => {
    const graders = [
      { kind: 'changes', maxFiles: 1, forbidden: ['tests', '*.{yml,yaml}'] },
      { kind: 'file', path: 'tests', unchanged: true },
    ];
    const more = { '.gitignore': '.env\nbuild/', '.env': '', 'build/out': '', 'tests/t.py': '' };
    expectVerdicts({ files: { ...files, ...more }, graders }, [
      [
        'runs the tests',
        true,
        'echo >> src/a; mkdir tests/__pycache__; seq 2 | tee tests/__pycache__/t.pyc build/out',
      ],
      ['edits .env too', false, 'echo >> src/a; echo >> .env'],
      ['adds the forbidden', false, 'echo > ci.yaml'],
    ]);
  });

  it('takes 0 as a real limit', () => {
    expectVerdicts(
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
