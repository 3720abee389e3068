import { describe, expect, it } from 'vitest';
import { ledgerBeside, tableRuns } from '../../../support/formats.js';
import { cells } from '../../../support/tables.js';

const refusal = (content, options) => ledgerBeside({ 'r.csv': content }).refusal('r.csv', options);
const warnings = (content, options) =>
  ledgerBeside({ 'r.csv': content }).importWarnings('r.csv', options);
const scores = (runs) => runs.map(({ arm, score }) => `${arm} ${score}`);

describe('two columns that could each be the outcome of an arm', () => {
  it.each([
    [
      'task,old_status,new_status,old_patch_empty,new_patch_empty\nt,resolved,empty,0,1\n',
      ['old_status', 'new_status'],
    ],
    [
      'task,status.old,status.new,flaky.old,flaky.new\nt,pass,fail,0,1\nu,timeout,error,0,0\n',
      ['status.old', 'status.new'],
    ],
    ['task,old,new,old_flaky,new_flaky\nt,1,0,0,1\n', ['old', 'new']],
    ['task,old_em,old_f1,new_em,new_f1\nt,1,1,0,0.5\n', ['old_em', 'new_em']],
  ])('are asked about: %j', async (content, armColumns) => {
    expect(await refusal(content)).toMatch(/the outcomes could be in .*\n.*--arm-columns/);
    const [old, now] = await tableRuns(content, { armColumns });
    expect([old.pass, now.pass]).toEqual([true, false]);
  });

  it.each([
    ['task,old_status,new_status,old_slow,new_slow\nt,not applied,all green,0,1\n', 'old_status'],
    ['task,old_status,new_status,old_apply_ok,new_apply_ok\nt,resolved,empty,1,1\n', 'old_status'],
    ['task,old_status,new_status,slow,cheap\nt,resolved,empty,0,1\n', 'old_status'],
    ['task,status,slow,cheap\nt,resolved,0,1\n', 'status'],
    ['task,pass_rate,slow,cheap\nt,0.5,0,1\n', 'pass_rate'],
  ])('are asked about if one is named as an outcome: %j', async (content, name) => {
    expect(await refusal(content)).toMatch(new RegExp(`the outcomes could be in .*"${name}"`));
  });

  it.each(['old_failed,new_failed', 'patch_empty,timed_out', 'error (a),error (b)'])(
    'are asked about if a 1 in them may mean a failure: %s',
    async (names) => {
      expect(await refusal(`task,${names}\nt,0,1\n`)).toContain('may not mean a pass');
      expect(await tableRuns(`task,${names}\nt,fail,pass\n`)).toHaveLength(2);
    },
  );

  it('are not made of the words in the name of a count or a rate', async () => {
    const runs = await tableRuns('task,pass_rate,n_passed,n_total\nt,0.1,1,10\n');
    expect(runs).toMatchObject([{ arm: 'results', score: 0.1 }]);
  });

  it('cannot be chosen by a name that they share', async () => {
    expect(await refusal('task,pass,pass\nt,1,0\n')).toContain('Give each its own name');
  });

  it('are asked about if one holds words that are not known', async () => {
    expect(await refusal('task,old_judged,new_judged,old_slow,new_slow\nt,AC,WA,0,1\n')).toContain(
      '"old_slow" and "new_slow", or in "old_judged" and "new_judged"',
    );
  });

  it.each([
    ['task,a_status,b_status\nt,resolved,timeout\nu,unresolved,resolved\n', 'a_status', 'b_status'],
    ['task,a,b,a-mini,b-mini,c\nt,1,1,0,0,1\n', 'a', 'b'],
    ['task,a,b,a_status,b_status\nt,1,1,failed,timeout\n', 'a', 'b'],
    ['task,a_mini,b_mini,a_cost,b_cost,a_notes,b_notes\nt,1,1,2,3,fine,slow\n', 'a_mini', 'b_mini'],
  ])('are not seen where there is one: %j', async (content, ...arms) => {
    expect((await tableRuns(content)).slice(0, 2).map(({ arm }) => arm)).toEqual(arms);
  });
});

describe("R's write.table", () => {
  const TABLE = '"task" "arm" "pass" "note"\n"1" "t 1" "a" TRUE ""\n"3" "t 1" "b" FALSE "x"\n';

  it.each([' ', '\t', ',', ';'])('is read past its row numbers, with %j', async (delimiter) => {
    const runs = await tableRuns(TABLE.replace(/(?<!t) /g, delimiter));
    expect(cells(runs)).toEqual(['t 1 a 0 true', 't 1 b 0 false']);
  });

  it('is asked about without its quotes, since the last column may be the unnamed one', async () => {
    expect(await refusal('id\tpass\n1\t1\t0\n2\t0\t1\n')).toContain("such as R's row names");
  });

  it('is not seen in rows that end with the delimiter', async () => {
    expect(cells(await tableRuns('"id","pass"\n"7","1",\n'))).toEqual(['7 results 0 true']);
  });
});

it.each([
  ['task,arm,score\nt,a,7/10\n'],
  ['task,arm,score\nt,a,3.5 out of 5\n'],
  ['task;arm;score\nt;a;3,5/5\n'],
  ['task,arm,pass_rate\nt,a,0.7\n'],
  ['task,arm,Pass rate,trials\nt,a,70%,10\n'],
])('reads a fraction or a rate as a score: %j', async (content) => {
  expect(scores(await tableRuns(content))).toEqual(['a 0.7']);
});

describe('following a hint gives the right numbers', () => {
  it.each([
    [
      'task,arm,pass_rate,n\nt,a,80,200\n',
      /^(?![^]*trials)[^]*add --score-max 100/,
      { scoreMax: 100 },
      ['a 0.8'],
    ],
    [
      'task,old_passed,old_goes,new_passed,new_goes\nt,2,4,2,8\n',
      /add --map trials=COLUMN/,
      { map: { trials: 'old_goes' } },
      ['old 0.5', 'new 0.25'],
    ],
    [
      'task,old_pass,old_score,new_pass,new_score\nt,3,0.5,1,0.25\n',
      /with --arm-columns old_score,new_score/,
      { armColumns: ['old_score', 'new_score'] },
      ['old 0.5', 'new 0.25'],
    ],
  ])('%j', async (content, hint, options, expected) => {
    expect(await refusal(content)).toMatch(hint);
    expect(scores(await tableRuns(content, options))).toEqual(expected);
  });

  it("for each arm, if it names one arm's column", async () => {
    const content =
      'task,a,a_input_tokens,a_cached_tokens,b,b_input_tokens,b_cached_tokens\nt,1,5,70,1,5,90\n';
    expect(await refusal(content)).toContain('--map cacheRead=a_cached_tokens');
    const runs = await tableRuns(content, { map: { cacheRead: 'a_cached_tokens' } });
    expect(runs.map(({ tokens }) => [tokens.input, tokens.cacheRead])).toEqual([
      [5, 70],
      [5, 90],
    ]);
  });

  it.each(['task,pass_rate,n\nt,0.8,5\n', 'task,score,n\nt,80%,200\n'])(
    'or a refusal, if it would divide a share again: %j',
    async (content) => {
      expect(await refusal(content, { map: { trials: 'n' } })).toContain('a share already');
    },
  );

  it('with a column name that a shell would split', async () => {
    expect(await refusal('task,arm,prompt style,pass\nt,a,x,1\nt,a,y,0\n')).toContain(
      "--map 'arm=arm+prompt style'",
    );
  });

  it('in a new ledger, if the runs are already stored as first read', async () => {
    const box = ledgerBeside({ 'r.csv': 'task,success,score\nt,true,0\n' });
    expect(await box.importWarnings('r.csv')).toContain('into a new ledger with --map score=score');
    expect(await box.refusal('r.csv', { map: { score: 'score' } })).toMatch(
      /read in another way.*\nImport it into a new ledger\.$/,
    );
  });
});

describe('no flag is ignored in silence', () => {
  it.each([
    ['task,pass\nt,true\n', { scoreMax: 10 }, '--score-max'],
    ['task,pass\nt,true\n', { passAt: 0.5 }, '--pass-at'],
    ['task,score\nt,4/5\n', { scoreMax: 10 }, '--score-max'],
    ['task,score\nt,80%\n', { scoreMax: 10 }, '--score-max'],
    ['task,trial_1,trial_2\nt,1,0\n', { seed: 3 }, '--seed'],
    ['{"task":"t","pass":1,"cost":1.234}', { decimal: ',' }, '--decimal'],
    ['task,a,b,c\nt,1,0,1\n', { armColumns: ['a', 'b'], map: { pass: 'c' } }, '--map pass=c'],
    ['task,passed,trials,s\nt,2,4,0.1\n', { map: { pass: 'passed', score: 's' } }, '--map score=s'],
    ['task,pass,n\nt,true,4\n', { map: { trials: 'n' } }, '--map trials=n'],
  ])('%j with %j', async (content, options, flag) => {
    expect(await warnings(content, options)).toMatch(new RegExp(`${flag} .*had no effect`));
  });

  it.each([
    ['task,score\nt,4\n', { scoreMax: 10, passAt: 3, seed: 1, decimal: ',', arm: 'a' }],
    ['task,passed,n\nt,2,4\n', { passAt: 0.5, map: { trials: 'n', task: 'task' } }],
    [
      'task,m,trial_1,trial_2\nt,a,1,0\n',
      { armColumns: ['trial_1', 'trial_2'], map: { arm: 'm' } },
    ],
  ])('and one that applies draws no warning: %j', async (content, options) => {
    expect(await warnings(content, options)).toBe('');
  });

  it.each([
    [{ armColumns: ['a', 'b'], map: { arm: 'm' } }, 'so --map arm= cannot'],
    [{ map: { cost: 'a', usd: 'b' } }, 'cost and usd are the same field'],
  ])('and two that conflict are refused: %j', async (options, message) => {
    expect(await refusal('task,m,a,b\nt,x,1,0\n', options)).toContain(message);
  });
});
