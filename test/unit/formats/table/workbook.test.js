import { readFileSync } from 'node:fs';
import { strToU8, zipSync } from 'fflate';
import { describe, expect, it } from 'vitest';
import { ledgerBeside, tableRuns } from '../../../support/formats.js';
import { cells } from '../../../support/tables.js';
import { workbook } from '../../../support/workbooks.js';

const sheetRuns = (rows, options, more = {}, settings = '') =>
  tableRuns(workbook([{ rows, ...more }], settings), options, 'results.xlsx');
const refusal = (content, options) =>
  ledgerBeside({ 'r.xlsx': content }).refusal('r.xlsx', options);
const oneRun = (task, pass) => [
  ['task', 'pass'],
  [task, pass],
];

it('reads a workbook that another program wrote', async () => {
  const saved = new URL('../../../fixtures/tables/made-up-results.xlsx', import.meta.url);
  const runs = await tableRuns(readFileSync(saved), {}, 'results.xlsx');
  expect(runs).toHaveLength(48);
  expect(runs[0]).toMatchObject({ task: 't00', arm: 'old', seed: 0, pass: false, usd: 1.68 });
});

describe('cells', () => {
  it('are read past a title, empty rows, a note at the side and a total', async () => {
    const runs = await sheetRuns([
      ['Week 3'],
      [],
      [null, 'task', 'pass', 'cost'],
      [null, 7, true, 1.234, null, 'dear'],
      [null, null, null, null, null, 'see above'],
      [null, 'u', { value: false, formula: 'D6=1' }, { value: 0.5, formula: '1/2' }],
      [null, 'v', { error: '#N/A' }],
      [null, 'Total', { formula: 'SUM(C4:C7)' }],
    ]);
    expect(cells(runs)).toEqual(['7 results 0 true', 'u results 0 false', 'v results 0 null']);
    expect(runs.map(({ usd }) => usd)).toEqual([1.234, 0.5, null]);
  });

  it.each([{}, { scoreMax: 100 }, { passAt: 50 }])(
    'in percent keep their digits and their scale: %j',
    async (options) => {
      const rows = [
        ['task', 'score'],
        ...[0.57, 0.12345].map((value) => [value, { value, format: '0%' }]),
      ];
      expect((await sheetRuns(rows, options)).map(({ score }) => score)).toEqual([0.57, 0.12345]);
    },
  );

  it.each([
    [46_023, ''],
    [44_561, '<workbookPr date1904="1"/>'],
  ])('hold dates and durations, and not counts of days: %d', async (day, settings) => {
    const date = { value: day, format: 'd/m/yy' };
    const rows = [
      ['task', 'pass', 'duration'],
      [date, 1, { value: 90.5 / 86_400, format: 'mm:ss' }],
      ['u', 1, { value: 1.5, format: '[h]:mm:ss' }],
    ];
    expect(await sheetRuns(rows, {}, {}, settings)).toMatchObject([
      { task: '2026-01-01', wallSeconds: 90.5 },
      { task: 'u', wallSeconds: 129_600 },
    ]);
  });

  it('that are merged downwards name the task of each row', async () => {
    const rows = [
      ['task', 'arm', 'pass'],
      ['t', 'a', 1],
      [null, 'b', 0],
    ];
    expect(cells(await sheetRuns(rows, {}, { merge: 'A2:A3' }))).toEqual([
      't a 0 true',
      't b 0 false',
    ]);
  });

  it('that are merged repeat a number that names a task, but no result or cost', async () => {
    const rows = [
      ['task', 'arm', 'pass', 'cost'],
      [7, 'a', 'pass', '$2.00'],
      [null, 'b'],
    ];
    expect(await sheetRuns(rows, {}, { merge: 'A2:A3 C2:C3 D2:D3' })).toMatchObject([
      { task: '7', pass: true, usd: 2 },
      { task: '7', pass: null, usd: null },
    ]);
  });

  it('that are merged into a header of two rows are refused', async () => {
    const rows = [
      ['task', 'old', null, 'new'],
      [null, 'pass', 'cost', 'pass', 'cost'],
      ['t', 1, 2, 0, 2],
    ];
    expect(await refusal(workbook([{ rows, merge: 'A1:A2' }]))).toContain('header takes two rows');
  });

  it('with the time of day are no duration', async () => {
    const rows = [
      ['task', 'pass', 'time'],
      ['t', 1, { value: 0.6000001, format: 'h:mm AM/PM' }],
    ];
    expect(await sheetRuns(rows)).toMatchObject([{ wallSeconds: null }]);
  });

  it('in hidden rows count, and those in hidden sheets do not, with a warning', async () => {
    const box = ledgerBeside({
      'r.xlsx': workbook([
        { name: 'a', rows: [...oneRun('t', 1), ['u', 0]], hiddenLine: 3 },
        { name: 'b', rows: oneRun('t', 0), hidden: true },
      ]),
    });
    expect(await box.importWarnings('r.xlsx')).toMatch(/"b".*not read[^]*1 hidden row/);
    expect(await box.runs()).toHaveLength(2);
  });

  it.each([
    [['t', 1, { value: 3, format: '0.00 [$CHF-807]' }], 'line 4: cost is "CHF3"'],
    [['t', 1, { value: 3, format: '0.00 &quot;SEK&quot;' }], 'line 4: cost is "SEK3"'],
    [['t', { error: '#DIV/0!' }], 'line 4: pass is "#DIV/0!"'],
    [[{ error: '#REF!' }, 1], `line 4: task is "#REF!", which is a formula's error`],
    [['t', { formula: 'C4=1' }], 'line 4: the formula in B4 has not been calculated'],
    [['t', { formula: 'C4=1', value: 0 }], 'line 4: the formula in B4 has not been calculated'],
    [['t', { value: 46_152, format: 'd-mmm' }], 'line 4: pass is "2026-05-10"'],
    [['t', 1, { value: 3, format: '0.00 [$€-407]' }], 'line 4: cost is "€3"'],
  ])('that would give a wrong number are refused: %j', async (row, message) => {
    const rows = [['task', 'pass', 'cost'], ['s', 1], [], row];
    expect(await refusal(workbook([{ rows }], '<calcPr fullCalcOnLoad="1"/>'))).toContain(message);
  });
});

describe('sheets', () => {
  const SEVERAL = workbook([
    { name: 'old', rows: oneRun('t', 0) },
    { name: 'new one', rows: oneRun('t', 1) },
  ]);

  it('are asked about, and each names its arm', async () => {
    expect(await refusal(SEVERAL)).toContain('"old" and "new one" with --sheet NAME');
    expect(await refusal(SEVERAL, { sheet: 'x' })).toContain('no sheet "x"');
    const box = ledgerBeside({ 'r.xlsx': SEVERAL });
    for (const sheet of ['old', 'new one', 'old']) {
      expect(await box.importWarnings('r.xlsx', { sheet })).toBe('');
    }
    expect(cells(await box.runs())).toEqual(['t old 0 false', 't new one 0 true']);
  });

  it('need no choice if the others are empty, hidden or only text', async () => {
    const content = workbook([
      { name: 'blank', rows: [] },
      { name: 'Read me', rows: [['Made-up results'], ['for a test']] },
      { name: 'lookup', rows: oneRun('x', 0), hidden: true },
      { name: 'a', rows: oneRun('t', 1) },
    ]);
    expect(cells(await tableRuns(content))).toEqual(['t a 0 true']);
  });

  it('cannot be chosen in a text file without a warning', async () => {
    const box = ledgerBeside({ 'r.csv': 'task,pass\nt,1\n' });
    expect(await box.importWarnings('r.csv', { sheet: 'a' })).toContain('--sheet does not apply');
  });
});

it.each([
  ['is an .xls workbook', Buffer.from('d0cf11e0a1b11ae1', 'hex')],
  [
    'is an .ods workbook',
    zipSync({ mimetype: strToU8('application/vnd.oasis.opendocument.spreadsheet') }, { level: 0 }),
  ],
  ['the workbook cannot be read', workbook([{ rows: oneRun('t', 1) }]).subarray(0, 900)],
  ['it holds no table', workbook([{ rows: [['only a title']] }])],
])('says when a file %s', async (message, content) => {
  expect(await refusal(Buffer.from(content))).toContain(message);
});

it('refuses a workbook that would not fit in memory', async () => {
  const content = Buffer.from(zipSync({ 'xl/workbook.xml': strToU8('<workbook/>') }, { level: 0 }));
  const [directoryEntry, unpackedSizeOffset] = [content.indexOf('PK\x01\x02'), 24];
  content.writeUInt32LE(2 ** 30, directoryEntry + unpackedSizeOffset);
  expect(await refusal(content)).toContain('unpacks to more than');
});
