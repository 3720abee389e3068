import { describe, expect, it } from 'vitest';
import { ledgerBeside, tableRuns } from '../../../support/formats.js';
import { cells } from '../../../support/tables.js';

describe('outcomes', () => {
  it('pass at full marks, unless told otherwise', async () => {
    const graded = (runs) => runs.map(({ pass, score }) => [pass, score]);
    expect(graded(await tableRuns('task,score\nt,0.9\nu,100%\n'))).toEqual([
      [false, 0.9],
      [true, 1],
    ]);
    expect(graded(await tableRuns('task,score\nt,7\nu,1\n', { scoreMax: 10, passAt: 7 }))).toEqual([
      [true, 0.7],
      [false, 0.1],
    ]);
  });

  it('do not count a rate limit or a timeout as a wrong answer', async () => {
    const runs = await tableRuns(
      'task,pass,status\nt,0,rate_limited\nu,0,Timeout\nv,0,failed\nw,error,\n',
    );
    expect(runs.map(({ status, pass }) => [status, pass])).toEqual([
      ['quota', null],
      ['timeout', null],
      ['completed', false],
      ['error', null],
    ]);
  });

  it.each([
    [',timeout', 'timeout', null],
    [',Timed out after 600s', 'timeout', null],
    [',Error code: 529 overloaded', 'error', null],
    [',test_timeout', 'completed', null],
    ['0,agent_timeout', 'completed', false],
    ['0,429 Too Many Requests', 'quota', null],
    [`0,"litellm.APIError: upstream said this, at some length: Error code: 429"`, 'quota', null],
    ['0,AssertionError: expected HTTP 429', 'completed', false],
    ['0,SyntaxError', 'completed', false],
    ['1,RateLimitError', 'completed', true],
  ])('are explained by an error column: %s', async (row, status, pass) => {
    expect(await tableRuns(`task,pass,error\nt,${row}\n`)).toMatchObject([{ status, pass }]);
  });

  it('are not excused by a status that merely holds the word "error"', async () => {
    expect(await tableRuns('task,pass,status\nt,0,compile error\n')).toMatchObject([
      { pass: false },
    ]);
  });

  it.each([0.5, 50])('in percent pass at --pass-at %s', async (passAt) => {
    expect(
      (await tableRuns('task,score\nt,90%\nu,30%\n', { passAt })).map(({ pass }) => pass),
    ).toEqual([true, false]);
  });

  it.each([
    ['task,success,score\nt,true,0\n', 'says the opposite'],
    ['task,passed,total\nt,1,5\n', 'count out of "total"'],
    ['task,pass,error\nt,0,hit the usage limit\n', 'mention a limit'],
    ['task,a,b,c\nt,1,0,1\n', 'each taken for an arm'],
    ['task,seed,pass\nt,0,1\nt,0,1\n', 'count once'],
  ])('that may be misread draw a warning: %j', async (content, warning) => {
    const box = ledgerBeside({ 'results.csv': content });
    expect(await box.importWarnings('results.csv')).toContain(warning);
  });

  it('belong to names of any kind', async () => {
    const runs = await tableRuns(
      'task,arm,pass\n__proto__,none,1\n007,constructor,0\n"a,""b""\nc",日本語,1\nsum,none,0\n',
    );
    expect(cells(runs)).toEqual([
      '__proto__ none 0 true',
      '007 constructor 0 false',
      'a,"b"\nc 日本語 0 true',
      'sum none 0 false',
    ]);
  });
});
