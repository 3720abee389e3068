// What only the command shows of an import: its flags, its output and its exit codes.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { BIN, jsonLines, SAMPLE, sandbox } from '../support/command.js';
import { withFiles } from '../support/importing.js';
import { cells, CSV } from '../support/tables.js';
import { workbook } from '../support/workbooks.js';

const FIRST = 'task,arm,seed,pass,cost,status\nt1,a,0,1,1,\nt1,b,0,0,2,\n';

it('a file imported twice adds nothing, even renamed, reordered or saved another way', () => {
  const box = withFiles({ 'r.csv': FIRST });
  box.bring('r.csv');
  const stored = box.read('l.jsonl');
  expect(box.bring('r.csv').stdout).toContain('added 0 runs, 2 already there');
  const rows = [
    { task: 't1', arm: 'b', pass: false, cost: 2 },
    { task: 't1', arm: 'a', pass: true },
  ];
  box.ok('import - --into l.jsonl', { input: jsonLines(rows) });
  expect(box.read('l.jsonl')).toBe(stored);
});

it('prints what it added and how it read the file on stdout, and warnings on stderr', () => {
  const box = withFiles({ 'r.csv': `${FIRST}t2,a,0,,4,\n` });
  expect(box.bring('r.csv').stderr).toBe('');
  box.put('r.csv', `${FIRST}t2,a,0,1,4,\nt3,a,0,1,4,\nt4,a,0,,4,running\n`);
  const { stdout, stderr } = box.bring('r.csv');
  expect(stdout).toMatch(
    /^r.csv \(table\): added 1 run, completed 1, 2 already there\n {2}3 tasks; arms a and b\n {2}\S.*\n$/,
  );
  expect(stderr).toMatch(/^warning: r.csv: .*later import.*\n$/);
});

it('prints the cause of a refusal and a hint, and exits with 1', () => {
  const box = withFiles({ 'r.csv': 'task,pass\nt,1\nu,2\n' });
  expect(box.run('import r.csv --into l.jsonl')).toEqual({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(
      /^error: r.csv, line 3: pass is "2".*; nothing was imported\n.*--score-max.*\n$/,
    ),
  });
  expect(box.exists('l.jsonl')).toBe(false);
});

it('takes nothing from a damaged ledger, and exits with 3', () => {
  const box = sandbox();
  box.write('bad.jsonl', readFileSync(SAMPLE, 'utf8').replace('"pass":true', '"pass":null'));
  expect(box.run('import bad.jsonl --into new.jsonl').status).toBe(3);
  expect(box.exists('new.jsonl')).toBe(false);
});

it('a projection warns on stderr of an import that was cut off', () => {
  const box = withFiles({ 'r.csv': FIRST });
  box.bring('r.csv');
  box.write('l.jsonl', box.read('l.jsonl').replace(/.*\n$/, ''));
  expect(box.ok('l.jsonl --project cost --format json').stderr).toContain('r.csv is unfinished');
});

it('does not say that nothing was imported when only its summary could not be printed', () => {
  const box = sandbox();
  box.write('r.csv', FIRST);
  const command = [process.execPath, BIN, 'import', 'r.csv', '--into', 'l.jsonl'];
  // Standard output is opened for reading, so every write to it fails.
  const { stderr } = spawnSync('/bin/sh', ['-c', '"$@" 1<r.csv', 'sh', ...command], {
    cwd: box.cwd,
    encoding: 'utf8',
  });
  expect(stderr).toContain('cannot write the output');
  expect(stderr).not.toContain('nothing was imported');
  expect(box.lines('runs')).toHaveLength(2);
});

describe('flags reach the importer', () => {
  const inspectLog = {
    version: 2,
    status: 'success',
    eval: { task: 'quiz', task_id: 'one', run_id: 'first', model: 'lab/m' },
    samples: [
      {
        id: 1,
        epoch: 1,
        input: 'question',
        scores: { match: { value: 'I' }, judge: { value: { style: 2, truth: 8 } } },
      },
    ],
  };
  const trajectory = {
    schema_version: 'ATIF-v1.7',
    agent: { name: 'coder' },
    steps: [{ source: 'agent', message: 'Done.' }],
  };

  it.each([
    [
      '--map task=q,pass=judge --map arm=agent+model --map seed=',
      'q,agent,model,seed,pass,judge\nt,x,m,7,0,1\n',
      ['t x/m 0 true'],
    ],
    [
      '--arm-columns old,new --rename-arm old=a,new=b --seed-offset 1',
      'task,hard,old,new\nt,1,1,0\n',
      ['t a 1 true', 't b 1 false'],
    ],
    [
      '--scorer judge --score-key truth --score-max 10 --pass-at 7 --arm a',
      inspectLog,
      ['quiz/1 a 0 true'],
    ],
    [
      '--instances ids.txt --arm a',
      { resolved: ['o__x-1'] },
      ['o__x-1 a 0 true', 'o__x-2 a 0 false'],
    ],
    ['--task t --verdict pass', trajectory, ['t coder 0 true']],
  ])('%s', (flags, content, expected) => {
    const name = typeof content === 'string' ? 'results.csv' : 'results.json';
    const box = withFiles({ [name]: content, 'ids.txt': 'o__x-1\no__x-2\n' });
    box.bring(`${name} ${flags}`);
    expect(cells(box.lines('runs'))).toEqual(expected);
  });

  it('--sheet new', () => {
    const sheet = (name, pass) => ({
      name,
      rows: [
        ['task', 'pass'],
        ['t', pass],
      ],
    });
    const box = withFiles({ 'r.xlsx': workbook([sheet('old', false), sheet('new', true)]) });
    box.bring('r.xlsx --sheet new');
    expect(cells(box.lines('runs'))).toEqual(['t new 0 true']);
  });

  it('--tag owner', () => {
    const box = withFiles({ 'r.csv': 'task,pass,owner\nt,1,x\nu,0,y\n' });
    box.bring('r.csv --tag owner');
    expect(box.lines('runs', '--where owner=x')).toMatchObject([{ task: 't' }]);
  });
});

describe('a bad file adds nothing, and the message names the line and the cause', () => {
  it.each([
    ['--map pass=nothing', /no column "nothing"/],
    ['--map colour=task', /no field "colour"/],
    ['--map cost=cost --map cost=time', /cost is given two values/],
    ['--arm c', /--rename-arm/],
    ['--rename-arm z=y', /no arm "z"/],
    ['--seed 3', /--seed-offset/],
    ['--seed-offset -1', /line 2: .*seed/],
    ['--pass-at 50', /nothing could reach 50/],
    ['--exit-code 1', /does not apply/],
    ['--from excel', /The kinds are/],
  ])('with %s', (flags, message) => {
    expect(withFiles({ 'results.csv': CSV }).refusal(`results.csv ${flags}`)).toMatch(message);
  });
});
