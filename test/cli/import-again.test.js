import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { BIN, jsonLines, sandbox } from '../support/command.js';

const HEADER = 'task,arm,seed,pass,cost,status\n';
const FIRST = `${HEADER}t1,a,0,1,1,\nt1,b,0,0,2,\n`;

function withFirst() {
  const box = sandbox();
  const load = (content, flags = '') => (
    box.write('r.csv', content),
    box.run(`import r.csv --into l.jsonl ${flags}`)
  );
  load(FIRST);
  return { box, load, stored: box.read('l.jsonl') };
}

it('a file imported twice adds nothing, even renamed, reordered or saved another way', () => {
  const { box, load, stored } = withFirst();
  expect(load(FIRST).stdout).toContain('added 0 runs, 2 already there');
  const rows = [
    { task: 't1', arm: 'b', pass: false, cost: 2 },
    { task: 't1', arm: 'a', pass: true },
  ];
  box.ok('import - --into l.jsonl', { input: jsonLines(rows) });
  expect(box.read('l.jsonl')).toBe(stored);
});

it('a grown file adds only its new rows', () => {
  const { box, load } = withFirst();
  expect(load(`${FIRST}t2,a,0,1,4,\n`).stdout).toContain('added 1 run, 2 already there');
  expect(box.json('--project cost')).toMatchObject({ usd: 7, runs: 3 });
});

it('an outcome that was empty can be filled in, without paying for the run again', () => {
  const { box, load } = withFirst();
  load(`${FIRST}t2,a,0,,4,\n`);
  expect(load(`${FIRST}t2,a,0,1,4,\n`).stdout).toContain('completed 1');
  expect(box.json().arms[0]).toMatchObject({ passed: 2, unscored: 0, usd: 5 });
});

it('refusals and the retry after them are attempts at one cell, each paid for once', () => {
  const { box, load } = withFirst();
  const retried = `${FIRST}t2,a,0,,4,quota\nt2,a,0,,4,quota\nt2,a,0,1,8,\n`;
  load(retried);
  expect(load(retried).stdout).toContain('added 0 runs');
  expect(box.json().arms[0]).toMatchObject({ passed: 2, unscored: 0, usd: 17 });
});

describe('a row that contradicts a stored cell', () => {
  const OTHER = `${HEADER}t9,a,0,1,1,\nt1,a,0,0,1,\n`;

  it.each([
    [OTHER, 'line 3: task t1, arm a, seed 0 contradicts the ledger (pass false against true)'],
    [`${HEADER}t1,a,0,1,5,\n`, 'usd 5 against 1'],
  ])('is refused, with the rows before it', (content, message) => {
    const { box, load, stored } = withFirst();
    expect(load(content)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
    expect(box.read('l.jsonl')).toBe(stored);
  });

  it.each([
    ['--arm c', { arm: 'c', seed: 0 }],
    ['--rename-arm a=c', { arm: 'c', seed: 0 }],
    ['--seed-offset 1', { arm: 'a', seed: 1 }],
  ])('is set apart by %s, repeatably', (flags, cell) => {
    const { box, load } = withFirst();
    load(OTHER, flags);
    expect(load(OTHER, flags).stdout).toContain('added 0 runs');
    expect(box.lines('runs')).toMatchObject([{}, {}, cell, { ...cell, pass: false }]);
  });
});

it('one bad file among several keeps all of them out', () => {
  const { box, stored } = withFirst();
  box.write('good.csv', `${HEADER}t2,a,0,1,1,\n`);
  box.write('rival.csv', `${HEADER}t2,a,0,0,1,\n`);
  expect(box.run('import good.csv rival.csv --into l.jsonl').stderr).toContain(
    'contradicts good.csv',
  );
  expect(box.run('import good.csv absent.csv --into l.jsonl').stderr).toContain('no such file');
  expect(box.read('l.jsonl')).toBe(stored);
});

it('an import cut off after any entry is ignored with a warning, and completed when repeated', () => {
  const { box, load, stored } = withFirst();
  const lines = stored.split(/(?<=\n)/);
  for (let kept = 2; kept < lines.length; kept++) {
    box.write('l.jsonl', lines.slice(0, kept).join('') + lines[kept].slice(0, 30));
    box.append([{ id: 1, task: 't1', arm: 'c', pass: true, usd: 10 }]);
    const { stdout, stderr } = box.ok('l.jsonl --project cost --format json');
    expect([JSON.parse(stdout).usd, stderr]).toEqual([
      10,
      expect.stringContaining('r.csv is unfinished'),
    ]);

    load(FIRST);
    const completed = box.ok('l.jsonl --project cost --format json');
    expect([JSON.parse(completed.stdout).usd, completed.stderr]).toEqual([13, '']);
  }
});

it('a task cannot move to another value of a tag', () => {
  const { load } = withFirst();
  load('task,arm,pass,difficulty\nt1,a,1,easy\n');
  expect(load('task,arm,pass,difficulty\nt1,a,1,hard\n')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('difficulty=easy before'),
  });
});

it('says when the same bytes come to count twice, and when a time comes too late', () => {
  const { load } = withFirst();
  expect(load(FIRST, '--seed-offset 1').stderr).toContain('count twice');
  expect(load('task,arm,pass,time\nt1,a,1,5\n').stderr).toContain('a time cannot be added');
});

describe('a file with two columns that could be the arm or the seed', () => {
  const START = 'task,agent,model,seed,trial,pass,cost\nt,cc,sonnet,42,0,1,1\n';

  it('adds only its new rows as the model and the trial come to vary', () => {
    const { load } = withFirst();
    load(START);
    expect(load(`${START}t,cc,sonnet,42,1,0,1\nt,cc,opus,42,0,1,1\n`).stdout).toContain(
      'added 2 runs, 1 already there',
    );
  });

  it('is refused if it would now be read another way', () => {
    const { load } = withFirst();
    load(START);
    expect(load(`${START}t,codex,sonnet,42,0,1,1\n`)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('now seems to be "agent"'),
    });
  });
});

it('a row that is still running waits for a later import, and an empty one can become a timeout', () => {
  const { box, load } = withFirst();
  expect(load(`${FIRST}t2,a,0,,4,running\nt3,a,0,,,\n`).stderr).toContain('later import');
  load(`${FIRST}t2,a,0,1,8,completed\nt3,a,0,timeout,16,\n`);
  expect(box.json().arms[0]).toMatchObject({
    passed: 2,
    unscoredBy: [{ status: 'timeout' }],
    usd: 25,
  });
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
