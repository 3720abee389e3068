import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { jsonLines } from '../../../support/command.js';
import { ledgerBeside, tableRuns } from '../../../support/formats.js';
import { cells, CSV } from '../../../support/tables.js';

const ROWS = [
  { task: 'café', arm: 'a', seed: 0, pass: true, cost: 0.5, tokens: 1200, time: 90 },
  { task: 'café', arm: 'b', seed: 0, pass: false, cost: 1.25, tokens: 34000, time: 4.5 },
  { task: 't2', arm: 'a', seed: 1, pass: null },
];
const KEYS = Object.keys(ROWS[0]);
const body = CSV.slice(CSV.indexOf('\n'));

describe('the same table gives the same runs', () => {
  it.each([
    ['as CSV', CSV],
    ['as TSV', CSV.replaceAll(',', '\t')],
    [
      'with semicolons and decimal commas',
      CSV.replaceAll(',', ';').replaceAll('.', ',').replace('34000', '34.000'),
    ],
    ["with Excel's sep= line", `sep=;\n${CSV.replaceAll(',', ';')}`],
    [
      'as a Markdown table',
      CSV.replaceAll(',', ' | ')
        .replace(/^.+$/gm, '| $& |')
        .replace('\n', '\n|---|:---:|---|---|---|---|---|\n'),
    ],
    ['with CRLF and a byte order mark', `\ufeff${CSV.replaceAll('\n', '\r\n')}`],
    ['with bare CR', CSV.replaceAll('\n', '\r')],
    ['in UTF-16', Buffer.from(`\ufeff${CSV.replaceAll(',', '\t')}`, 'utf16le')],
    ['in big-endian UTF-16', Buffer.from(`\ufeff${CSV}`, 'utf16le').swap16()],
    ['in Windows-1252', Buffer.from(CSV, 'latin1')],
    ['with decomposed accents', CSV.normalize('NFD')],
    ['gzipped', gzipSync(CSV)],
    ['with every field quoted and spaced', CSV.replace(/[^,\n]+/g, ' "$&" ')],
    [
      'under a title, with empty rows and columns',
      `Results, week 3\n\n${CSV.replaceAll('\n', ',,\n,,,,,,,,\n')}`,
    ],
    ['with comments', `# task list, by hand\n${CSV}# the end\n`],
    ['with a row of totals', `${CSV}Total,,,1,1.75,35200,94.5\n`],
    ['joined from two files', CSV.replace('t2', `${CSV.split('\n')[0]}\nt2`)],
    [
      "with pandas's index and floats",
      CSV.replace(/^t(?=ask)/, ',t').replace(
        /^(café|t2),(.),(\d),(\d?)/gm,
        (_, task, arm, seed, pass) => `9,${task},${arm},${seed}.0,${pass && `${pass}.0`}`,
      ),
    ],
    [
      'under other names',
      `Instance ID,MODEL,Trial,Resolved?,Cost ($),totalTokens,Duration (s)${body}`,
    ],
    [
      'with words, units and separators',
      'task,arm,seed,pass,cost,tokens,time\ncafé,a,0,TRUE,$0.50,"1,200",1m30s\ncafé,b,0,no,1.25 USD,34 000,0:00:04.5\nt2,a,1,N/A,-,NaN,\n',
    ],
    [
      'with time in milliseconds',
      CSV.replace('time', 'latency_ms').replace(',90', ',90000').replace('4.5', '4500'),
    ],
    ['as JSON Lines', jsonLines(ROWS)],
    [
      'as JSON Lines in a Markdown fence, with a comment',
      `\`\`\`json\n# week 3\n${jsonLines(ROWS)}\`\`\`\n`,
    ],
    [
      'as JSON Lines with line and paragraph separators in its strings',
      jsonLines(ROWS.map((row) => ({ ...row, note: 'a\u2028# b\u2029// c' }))),
    ],
    ['as a JSON array', JSON.stringify(ROWS, null, 2)],
    [
      "as pandas's columns",
      JSON.stringify(
        Object.fromEntries(KEYS.map((key) => [key, { ...ROWS.map((row) => row[key] ?? null) }])),
      ),
    ],
    [
      "as pandas's split",
      JSON.stringify({
        columns: KEYS,
        data: ROWS.map((row) => KEYS.map((key) => row[key] ?? null)),
      }),
    ],
    ["as pandas's index", JSON.stringify({ ...ROWS })],
    ["with pandas's durations", CSV.replace(',90', ',0 days 00:01:30')],
    ['wrapped in an object', JSON.stringify({ name: 'week 3', results: ROWS })],
    ["with Python's NaN", jsonLines(ROWS).replace('null', 'NaN')],
    [
      'with nested fields',
      jsonLines(
        ROWS.map(({ cost, tokens, ...row }) => ({ ...row, usage: { cost, total_tokens: tokens } })),
      ),
    ],
  ])('%s', async (_, content) => {
    expect(await tableRuns(content)).toMatchObject([
      {
        task: 'café',
        arm: 'a',
        seed: 0,
        pass: true,
        usd: 0.5,
        tokens: { total: 1200 },
        wallSeconds: 90,
      },
      {
        task: 'café',
        arm: 'b',
        seed: 0,
        pass: false,
        usd: 1.25,
        tokens: { total: 34000 },
        wallSeconds: 4.5,
      },
      {
        task: 't2',
        arm: 'a',
        seed: 1,
        status: 'completed',
        pass: null,
        usd: null,
        tokens: null,
        wallSeconds: null,
      },
    ]);
  });
});

describe('columns', () => {
  it('are named by --map, which beats a usual name and can join two', async () => {
    const runs = await tableRuns('q,agent,model,pass,judge,spent\nt,x,m,0,1,2\n', {
      map: { task: 'q', pass: 'judge', arm: 'agent+model', cost: 'spent' },
    });
    expect(runs).toMatchObject([{ task: 't', arm: 'x/m', pass: true, usd: 2 }]);
  });

  it('that could both be the arm need no choice when one tells the other', async () => {
    expect(cells(await tableRuns('task,agent,model,pass\nt,x,m1,1\nt,x,m2,0\n'))).toEqual([
      't m1 0 true',
      't m2 0 false',
    ]);
  });

  it('may lack the arm, which is then the name of the file', async () => {
    expect(cells(await tableRuns('task,epoch,reward\nt,1,1.0\n', {}, 'gpt.csv'))).toEqual([
      't gpt 1 true',
    ]);
  });

  it('may lack the seed, and repeats are then numbered', async () => {
    expect(cells(await tableRuns('task,arm,pass\nt,a,1\nt,a,0\n'))).toEqual([
      't a 0 true',
      't a 1 false',
    ]);
  });

  it.each([
    ['task,old,new\nt,1,0\nu,,1\n', {}],
    [
      'task,old_resolved,old_cost,new_resolved,old_verify_pass,new_verify_pass\nt,1,0.5,0,0,1\nu,,,1,0,0\n',
      {},
    ],
    ['task,old_score,new_score,delta_score\nt,1,0,1\nu,,1,0\n', {}],
    ['task,Resolved (old),Resolved (new)\nt,yes,no\nu,,yes\n', {}],
    ['task,hard,old,new\nt,1,1,0\nu,0,,1\n', { armColumns: ['old', 'new'] }],
    ['task,old,new\nt,1,0\nu,,1\nAverage,1,0.5\n', {}],
    ['task,old,new\nt,1,0\nu,,1\nAll,1,0.5\nTotal passed,1,2\n', {}],
    ['task,is_hard,old,new,notes,why\nt,1,1,0,1,timeout\nu,0,,1,0,\n', {}],
  ])('may be one for each arm: %j', async (content, options) => {
    expect(cells(await tableRuns(content, options))).toEqual([
      't old 0 true',
      't new 0 false',
      'u old 0 null',
      'u new 0 true',
    ]);
  });

  it('may be arms whose names also name a field', async () => {
    expect(
      (await tableRuns('task,control,treatment,max_tokens\nt,1,0,1\n')).map(({ arm }) => arm),
    ).toEqual(['control', 'treatment', 'max_tokens']);
  });

  it("in euros, or a judge's, are not the run's cost", async () => {
    const row = { task: 't', 'Cost (€)': 1, judge: { model: 'm', cost: 2, pass: true } };
    expect(await tableRuns(jsonLines([row]))).toMatchObject([
      { arm: 'results', usd: null, pass: true },
    ]);
  });

  it('that are unread do not stop rows being seeds, once the user says so', async () => {
    expect(
      cells(await tableRuns('task,arm,host,pass\nt,a,x,1\nt,a,y,0\n', { map: { seed: '' } })),
    ).toEqual(['t a 0 true', 't a 1 false']);
  });

  it('that differ by chance do not stop rows being seeds, and a retry keeps its seed', async () => {
    const rows = ['1,t,A,,RateLimitError', '2,t,B,1,', '3,t,C,0,', '4,u,A,1,', '5,u,D,1,'];
    const runs = await tableRuns(`id,task,guess,pass,error\n${rows.join('\n')}`, { arm: 'a' });
    expect(cells(runs)).toEqual([
      't a 0 null',
      't a 0 true',
      't a 1 false',
      'u a 0 true',
      'u a 1 true',
    ]);
  });

  it('that differ between a failed try and its retry are no obstacle', async () => {
    const runs = await tableRuns(
      'timestamp,task,seed,pass,cost,error\n10:00,t,0,,1,Connection reset\n10:01,t,0,,2,no idea\n10:05,t,0,1,4,\n',
    );
    expect(runs.map(({ attempt, usd }) => [attempt, usd])).toEqual([
      [1, 1],
      [2, 2],
      [3, 4],
    ]);
  });

  it('may be one for each seed', async () => {
    expect(cells(await tableRuns('task,arm,trial_1,trial_2\nt,a,1,0\n'))).toEqual([
      't a 1 true',
      't a 2 false',
    ]);
  });

  it('give tags, usual ones and those asked for', async () => {
    const box = ledgerBeside({
      'results.csv': 'task,pass,difficulty,tags,owner\nt,1,hard,"io, slow",x\nu,0,easy,,y\n',
    });
    await box.import('results.csv', { tag: ['owner'] });
    const tasks = async (tag) => (await box.runs({ where: [tag] })).map(({ task }) => task);
    expect(await Promise.all(['difficulty=easy', 'slow', 'owner=x'].map(tasks))).toEqual([
      ['u'],
      ['t'],
      ['t'],
    ]);
  });

  it('keep cached tokens apart from input', async () => {
    const [{ tokens }] = await tableRuns(
      'task,pass,prompt_tokens,cached_tokens,completion_tokens\nt,1,100,80,5\n',
    );
    expect(tokens).toMatchObject({ input: 20, cacheRead: 80, output: 5, total: 105 });
  });

  it('called time are left alone when they hold dates', async () => {
    expect((await tableRuns('task,pass,time\nt,1,10:00:01\n'))[0].wallSeconds).toBeNull();
    expect((await tableRuns('task,pass,time\nt,1,2026-01-02 10:00\n'))[0].wallSeconds).toBeNull();
  });
});
