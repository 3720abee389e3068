// Importing into a ledger that already holds some of the same runs.
import { describe, expect, it } from 'vitest';
import { ledgerBeside } from '../../support/formats.js';

const HEADER = 'task,arm,seed,pass,cost,status\n';
const FIRST = `${HEADER}t1,a,0,1,1,\nt1,b,0,0,2,\n`;

/** A ledger that has imported FIRST as r.csv. `table` replaces that file, and returns its name. */
async function withFirst() {
  const box = ledgerBeside();
  const table = (content) => box.put('r.csv', content);
  await box.import(table(FIRST));
  return { box, table };
}

it('redacts a secret in a table, or in a new name for its arm', async () => {
  const key = `ghp_${'a1'.repeat(18)}`;
  const box = ledgerBeside({ 'r.csv': `task,arm,pass,answer\nt,a,1,${key}\nu,b,0,plain\n` });
  const options = { renameArm: { b: key } };
  await box.import('r.csv', options);
  expect(box.read('l.jsonl')).not.toContain(key);
  expect(await box.runs()).toMatchObject([
    { answer: expect.stringContaining('[redacted:') },
    { arm: expect.stringContaining('[redacted:'), answer: 'plain' },
  ]);
});

it('writes nothing if its last run is too large for a line', async () => {
  const rows = [
    { task: 't', pass: 1 },
    { task: 'u', pass: 1, answer: 'é'.repeat(2 ** 24) },
  ];
  const box = ledgerBeside({ 'r.jsonl': rows.map((row) => JSON.stringify(row)).join('\n') });
  expect(await box.refusal('r.jsonl')).toContain('line 2: data is larger than the limit');
});

it('a grown file adds only its new rows', async () => {
  const { box, table } = await withFirst();
  expect(await box.import(table(`${FIRST}t2,a,0,1,4,\n`))).toMatchObject([
    { added: 1, updated: 0, unchanged: 2 },
  ]);
  expect(await box.cost()).toMatchObject({ usd: 7, runs: 3 });
});

it('an outcome that was empty can be filled in, without paying for the run again', async () => {
  const { box, table } = await withFirst();
  await box.import(table(`${FIRST}t2,a,0,,4,\n`));
  expect(await box.import(table(`${FIRST}t2,a,0,1,4,\n`))).toMatchObject([{ updated: 1 }]);
  expect((await box.report()).arms[0]).toMatchObject({ passed: 2, unscored: 0, usd: 5 });
});

it('refusals and the retry after them are attempts at one cell, each paid for once', async () => {
  const { box, table } = await withFirst();
  const retried = table(`${FIRST}t2,a,0,,4,quota\nt2,a,0,,4,quota\nt2,a,0,1,8,\n`);
  await box.import(retried);
  expect(await box.import(retried)).toMatchObject([{ added: 0 }]);
  expect((await box.report()).arms[0]).toMatchObject({ passed: 2, unscored: 0, usd: 17 });
});

describe('results that are both imported and appended', () => {
  const RESULTS = [
    { id: 1, task: 't1', arm: 'a', seed: 0, pass: true, usd: 1 },
    { id: 2, task: 't1', arm: 'b', seed: 0, status: 'quota', usd: 2 },
    { id: 3, task: 't1', arm: 'b', seed: 0, pass: false, usd: 4 },
  ];

  it.each(['import append append', 'append import'])('count once: %s', async (steps) => {
    const box = ledgerBeside();
    const file = box.put('r.jsonl', RESULTS.map((each) => JSON.stringify(each)).join('\n'));
    for (const step of steps.split(' ')) await box[step](step === 'import' ? file : RESULTS);
    expect(await box.cost()).toMatchObject({ usd: 7, runs: 3 });
  });

  it('gain what the import lacked, while another result is another attempt', async () => {
    const box = ledgerBeside();
    await box.import(box.put('r.csv', `${HEADER}t1,a,0,1,,\nt1,b,0,0,8,\n`));
    const answers = await box.append([RESULTS[0], RESULTS[0], RESULTS[2]]);
    expect(answers.map(({ duplicate }) => duplicate)).toEqual([false, true, false]);
    expect(await box.cost()).toMatchObject({ usd: 13, runs: 3 });
  });
});

describe('a row that contradicts a stored cell', () => {
  const OTHER = `${HEADER}t9,a,0,1,1,\nt1,a,0,0,1,\n`;

  it.each([
    [OTHER, 'line 3: task t1, arm a, seed 0 contradicts the ledger (pass false against true)'],
    [`${HEADER}t1,a,0,1,5,\n`, 'usd 5 against 1'],
  ])('is refused, with the rows before it', async (content, message) => {
    const { box, table } = await withFirst();
    expect(await box.refusal(table(content))).toContain(message);
  });

  it.each([
    ['--arm c', { arm: 'c' }, { arm: 'c', seed: 0 }],
    ['--rename-arm a=c', { renameArm: { a: 'c' } }, { arm: 'c', seed: 0 }],
    ['--seed-offset 1', { seedOffset: 1 }, { arm: 'a', seed: 1 }],
  ])('is set apart by %s, repeatably', async (_, options, cell) => {
    const { box, table } = await withFirst();
    await box.import(table(OTHER), options);
    expect(await box.import(table(OTHER), options)).toMatchObject([{ added: 0 }]);
    expect(await box.runs()).toMatchObject([{}, {}, cell, { ...cell, pass: false }]);
  });
});

it('one bad file among several keeps all of them out', async () => {
  const { box } = await withFirst();
  box.write('good.csv', `${HEADER}t2,a,0,1,1,\n`);
  box.write('rival.csv', `${HEADER}t2,a,0,0,1,\n`);
  expect(await box.refusal(['good.csv', 'rival.csv'])).toContain('contradicts good.csv');
  expect(await box.refusal(['good.csv', 'absent.csv'])).toContain('no such file');
});

it('an import cut off after any entry is ignored with a warning, and completed when repeated', async () => {
  const { box, table } = await withFirst();
  const lines = box.read('l.jsonl').split(/(?<=\n)/);
  async function costAndWarnings() {
    box.warnings.length = 0;
    return [(await box.cost()).usd, box.warnings.join('\n')];
  }
  for (let kept = 2; kept < lines.length; kept++) {
    box.write('l.jsonl', lines.slice(0, kept).join('') + lines[kept].slice(0, 30));
    await box.append([{ id: 1, task: 't1', arm: 'c', pass: true, usd: 10 }]);
    expect(await costAndWarnings()).toEqual([10, expect.stringContaining('r.csv is unfinished')]);

    await box.import(table(FIRST));
    expect(await costAndWarnings()).toEqual([13, '']);
  }
});

it('a task cannot move to another value of a tag', async () => {
  const { box, table } = await withFirst();
  await box.import(table('task,arm,pass,difficulty\nt1,a,1,easy\n'));
  expect(await box.refusal(table('task,arm,pass,difficulty\nt1,a,1,hard\n'))).toContain(
    'difficulty=easy before',
  );
});

it('does not say that output counts twice when a new reading of it replaces the old', async () => {
  const init = { type: 'system', subtype: 'init', session_id: 's', model: 'm' };
  const box = ledgerBeside({ 't.jsonl': `${JSON.stringify(init)}\n` });
  await box.import('t.jsonl', { exitCode: 1 });
  const stderr = box.path(box.put('errors.txt', 'API Error: 429 rate_limit_error\n'));
  const warnings = await box.importWarnings('t.jsonl', { exitCode: 1, stderr });
  expect([(await box.runs()).length, warnings]).toEqual([2, expect.not.stringContaining('twice')]);
});

it('says when the same bytes come to count twice, and when a time comes too late', async () => {
  const { box, table } = await withFirst();
  expect(await box.importWarnings(table(FIRST), { seedOffset: 1 })).toContain('count twice');
  expect(await box.importWarnings(table('task,arm,pass,time\nt1,a,1,5\n'))).toContain(
    'a time cannot be added',
  );
});

describe('a file with two columns that could be the arm or the seed', () => {
  const START = 'task,agent,model,seed,trial,pass,cost\nt,cc,sonnet,42,0,1,1\n';

  it('adds only its new rows as the model and the trial come to vary', async () => {
    const { box, table } = await withFirst();
    await box.import(table(START));
    const grown = table(`${START}t,cc,sonnet,42,1,0,1\nt,cc,opus,42,0,1,1\n`);
    expect(await box.import(grown)).toMatchObject([{ added: 2, updated: 0, unchanged: 1 }]);
  });

  it('is refused if it would now be read another way', async () => {
    const { box, table } = await withFirst();
    await box.import(table(START));
    expect(await box.refusal(table(`${START}t,codex,sonnet,42,0,1,1\n`))).toContain(
      'now seems to be "agent"',
    );
  });
});

it('a row that is still running waits for a later import, and an empty one can become a timeout', async () => {
  const { box, table } = await withFirst();
  expect(await box.importWarnings(table(`${FIRST}t2,a,0,,4,running\nt3,a,0,,,\n`))).toContain(
    'later import',
  );
  await box.import(table(`${FIRST}t2,a,0,1,8,completed\nt3,a,0,timeout,16,\n`));
  expect((await box.report()).arms[0]).toMatchObject({
    passed: 2,
    unscoredBy: [{ status: 'timeout' }],
    usd: 25,
  });
});

it('does not take a reformatted ledger for a table', async () => {
  const other = ledgerBeside({ 'r.csv': FIRST });
  await other.import('r.csv');
  const entries = other.read('l.jsonl').trim().split('\n');
  const box = ledgerBeside({ 'array.json': entries.map((line) => JSON.parse(line)) });
  expect(await box.refusal('array.json')).toContain('a ledger that was edited or reformatted');
});
