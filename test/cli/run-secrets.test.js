import { expect, it } from 'vitest';
import { sweep } from '../support/sweep.js';

// Made up, and put together here so that no scanner takes it for a real key.
const SHAPED = ['sk', 'ant', 'api03', 'Zq8'.repeat(12)].join('-');

it('knows secrets by their many names, and by those that the sweep file lists', () => {
  const names = [
    'AWS_BEARER_TOKEN_BEDROCK',
    'PGPASSWORD',
    'OPENAI_API_KEY_2',
    'SECRET_KEY_BASE',
    'LICENCE',
  ];
  const env = {
    ...Object.fromEntries(names.map((name, index) => [name, `made-up-value-${index}`])),
    AWS_SECRET_ACCESS_KEY: `/${'MadeUp/K7'.repeat(4)}`,
  };
  const box = sweep({ secrets: ['LICENCE'] }, 'env');
  box.finish('', { ...env, KEY_FILE: '/keys/of/the/user' });
  expect(Object.values(env).filter((value) => box.holds(value))).toEqual([]);
  expect(box.holds('/keys/of/the/user')).toBe(true);
});

it('finds a wanted key in an answer, although that is stored redacted', () => {
  const box = sweep(
    { defaults: { graders: [{ kind: 'answer', contains: SHAPED }] } },
    `echo The key is ${SHAPED}`,
  );
  box.finish();
  expect(box.runs()[0].pass).toBe(true);
});
