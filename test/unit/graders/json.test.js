import { expect, it } from 'vitest';
import { expectGrades, NOTHING } from '../../support/grade-cases.js';

it('json wants the edit in every file, and nothing besides', async () => {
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
  const verdicts = await expectGrades(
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
  expect([verdicts['does nothing'].score, verdicts['misses one'].score]).toEqual([0, 0.5]);
});
