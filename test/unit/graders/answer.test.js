import { describe, it } from 'vitest';
import { expectGrades } from '../../support/grade-cases.js';

describe('grading', () => {
  it.each([
    [{ contains: ['is', '42'] }, true],
    [{ contains: ['is', '43'] }, false],
    [{ contains: 'IT IS' }, false],
    [{ contains: 'IT IS', ignoreCase: true }, true],
    [{ regex: '(?i)^it is \\d+$' }, true],
    [{ regex: '(?:IT|THAT) IS', ignoreCase: true }, true],
    [{ regex: '(?s)IT.IS', ignoreCase: true }, true],
    [{ regex: '(?i)IT IS', ignoreCase: true }, true],
    [{ regex: '^\\d+$' }, false],
    [{ equals: 'It is 42' }, true],
    [{ equals: 42 }, false],
  ])('an answer against %j', async (settings, pass) => {
    await expectGrades({ graders: [{ kind: 'answer', ...settings }] }, [
      ['answer', pass, 'echo It is 42'],
    ]);
  });
});
