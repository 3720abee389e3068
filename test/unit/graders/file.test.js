import { describe, it } from 'vitest';
import { expectGrades, NOTHING } from '../../support/grade-cases.js';

describe('file', () => {
  it('checks content, counts, absence, and what must and must not change', async () => {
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
    await expectGrades({ files, graders }, [
      ['is right', true, right],
      NOTHING,
      ['has too few', false, `${right}; printf '"use strict"\\nlet a, b;\\n' > app.js`],
      ['keeps the old', false, `${right}; echo 'var c' >> app.js`],
      ['touches what it must not', false, `${right}; touch config/extra`],
      ['adds an empty test', false, `${right}; : > app.test.js`],
      ['does not delete', false, `${right}; touch old.js`],
    ]);
  });

  it('is not satisfied by deleting the file, or by another mode', async () => {
    await expectGrades(
      { files: { a: 'bad\n' }, graders: [{ kind: 'file', path: 'a', absent: 'bad' }] },
      [
        ['deletes', false, 'rm a'],
        ['mends', true, 'echo good > a'],
      ],
    );
    await expectGrades(
      { files: { a: 'x' }, graders: [{ kind: 'file', path: 'a', changed: true }] },
      [['chmods', false, 'chmod +x a']],
    );
  });
});
