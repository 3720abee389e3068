import { join } from 'node:path';
import { expect, it } from 'vitest';
import { getBlob, putBlob } from '../../../../ledgers/blobs.js';
import { report } from '../../../../projections/report/report.js';
import { replay } from '../../../../replay/replay.js';
import { exportLedger } from '../../../../src/formats/export-ledger.js';
import { importFiles } from '../../../../src/formats/import-files.js';
import { answerSentences } from '../../../../src/ui/views/answer.js';
import { checkedEntries, ledgerText } from '../../../support/chain.js';
import { ROOT } from '../../../support/command.js';
import { tempFolder } from '../../../support/folder.js';

const SECRET = 'correct"horse';
const start = (run, task = 't', arm = 'a') => ['run.started', run, { task, arm, seed: 0 }];
const end = (run) => ['run.finished', run, { status: 'completed' }];
const reportOf = async (path, options) => (await replay(path, { it: report(options) })).it;

/** `events` may be a function of the source's path, which can store blobs there. */
async function copyOf(events, options) {
  const box = tempFolder();
  const [source, out] = [box.write('l.jsonl', ''), box.path('c.jsonl')];
  box.write('l.jsonl', ledgerText(Array.isArray(events) ? events : await events(source)));
  const warnings = [];
  const onWarning = (message) => warnings.push(message);
  const { copy } = await exportLedger(source, { to: 'ledger', out, onWarning, ...options });
  const text = box.read('c.jsonl');
  const entries = checkedEntries(text);
  const data = (type) => entries.filter((each) => each.type === type).map((each) => each.data);
  return { box, source, out, copy, warnings, text, data };
}

it.each([1, 2, 5])(
  'removes a text that two runs stream in deltas of %i characters',
  async (size) => {
    const deltas = `key ${SECRET}, and ${SECRET}`.match(new RegExp(`.{1,${size}}`, 'g'));
    const lines = deltas.flatMap((text, n) =>
      ['r1', 'r2'].flatMap((run) => [
        ['stream.event', run, { fd: 1, json: { type: 'delta', delta: { text } }, n }],
        ['stream.event', run, { fd: 2, n, text }],
      ]),
    );
    const events = [start('r1'), start('r2', 'u'), ...lines, end('r1'), end('r2')];
    const { data, copy } = await copyOf(events, { redact: [SECRET] });
    const joined = (offset) =>
      data('stream.event')
        .filter((_, index) => index % 4 === offset)
        .map(({ json, text }) => json?.delta.text ?? text)
        .join('');
    expect([0, 1, 2, 3].map(joined)).toEqual(Array(4).fill('key [redacted:1], and [redacted:1]'));
    expect(copy.redactedRuns.map(({ run, parts }) => [run, parts])).toEqual([
      ['r1', ['output']],
      ['r2', ['output']],
    ]);
  },
);

it('removes a text from ids, keys, numbers, binary lines and blobs, and keeps what refers to them', async () => {
  const run = 'run-acme';
  const { text, data, out } = await copyOf(
    async (source) => {
      const blob = await putBlob(source, Buffer.from('long acme line'));
      return [
        start(run, 'acme'),
        [
          'stream.event',
          run,
          { base64: Buffer.from('\xffacme', 'latin1').toString('base64'), fd: 1, n: 0 },
        ],
        ['stream.event', run, { blob, fd: 1, n: 1 }],
        ['stream.event', run, '{"fd":1,"json":{"acme": 12345678901234567890, "id":90210},"n":2}'],
        end(run),
        ['verdict', run, { pass: false, graderOutputs: [{ grader: 'g', bytes: 14, blob }] }],
        ['acme.note', null, { acme: { account: 90210 } }],
        ['sweep.amended', null, { changes: [{ action: 'pass', target: run }], reason: 'acme' }],
      ];
    },
    { redact: ['acme', '90210'] },
  );
  expect(text).not.toMatch(/acme|:90210/);
  const [binary, long] = data('stream.event');
  expect(Buffer.from(binary.base64, 'base64').toString('latin1')).toBe('\xff[redacted:1]');
  expect(String(await getBlob(out, long.blob))).toBe('long [redacted:1] line');
  expect(data('verdict')[0].graderOutputs[0].blob).toBe(long.blob);
  expect(text).toContain('12345678901234567890');
  expect((await reportOf(out)).arms[0].passed).toBe(1);
});

it('says which text it did not find, without printing it', async () => {
  const { warnings } = await copyOf([start('r', 'acme'), end('r')], { redact: ['acme', SECRET] });
  expect(warnings).toEqual(['text 2 to redact was not found; check its spelling']);
});

it('records its source even if that ends in an import that never finished', async () => {
  const events = [
    ...[start('r'), end('r')],
    ['import.started', null, { kind: 'table', name: 'x.csv', sha256: '0'.repeat(64), bytes: 1 }],
    start('lost', 'other'),
  ];
  expect((await copyOf(events)).text).toMatch(/import\.abandoned.*\n.*ledger\.copied.*\n$/);
  const { text } = await copyOf(events, { redact: ['unused'] });
  expect(text).not.toContain('other');
});

const ids = (prefix) => Array.from({ length: 12 }, (_, index) => `${prefix}${index}`);
const [KEPT, OTHERS] = [ids('kept'), ids('other')];
const plan = (tasks, arms = ['a', 'b'], more = {}) => [
  'sweep.planned',
  null,
  {
    tasks: tasks.map((id) => ({ id, tags: [id.replace(/\d+/, '')] })),
    arms: arms.map((name) => ({ name })),
    ...{ seeds: 1, baseline: 'a', ...more },
  },
];
/** Arm b passes the kept tasks, and arm a the others. */
const results = (tasks) =>
  tasks.flatMap((task) =>
    ['a', 'b'].flatMap((arm) => [
      start(`${task}-${arm}`, task, arm),
      end(`${task}-${arm}`),
      ['verdict', `${task}-${arm}`, { pass: KEPT.includes(task) === (arm === 'b') }],
    ]),
  );
const ALL = KEPT.flatMap((task, index) => [task, OTHERS[index]]);
const where = ['kept'];

it('a subset says that it was chosen, also once it is copied again or imported', async () => {
  const { box, out, text } = await copyOf([plan(ALL), ...results(ALL)], { where });
  expect(text).not.toMatch(/other/);
  await exportLedger(out, { to: 'ledger', out: box.path('again.jsonl'), redact: ['kept1'] });
  for (const path of [out, box.path('again.jsonl')]) {
    const subset = await reportOf(path);
    expect(answerSentences(subset)[0]).toMatch(
      /^On a chosen subset of the tasks, b is better.*but on all tasks it was inconclusive/,
    );
    expect(subset.notes[0].message).toContain(
      "12 of its source's 24 tasks. It was chosen afterwards",
    );
  }
  await importFiles([out], box.path('new.jsonl'));
  expect((await reportOf(box.path('new.jsonl'))).notes[0].code).toBe('subgroup');
});

const decided = { arm: 'b', baseline: 'a', settled: 18, interval: [0, 1], outcome: 'better' };
it.each([
  ['unfinished', [plan(ALL, undefined, { order: [...KEPT, ...OTHERS] }), ...results(KEPT)]],
  ['extended', [plan(OTHERS), ...results(OTHERS), plan(ALL), ...results(KEPT)]],
  [
    'dropped-comparisons',
    [
      plan(ALL, ['a', 'b', 'c']),
      ...results(OTHERS),
      plan(ALL, undefined, { withdrawn: { tasks: [], arms: ['c'] } }),
      ...results(KEPT),
    ],
  ],
  [
    'decided',
    [
      plan(ALL, undefined, { order: ALL }),
      ...results(ALL.slice(0, 22)),
      ['sweep.decided', null, { scoring: 'original', comparisons: [decided] }],
    ],
  ],
])(
  'a subset of a sweep that is %s gets the test of --where, and the caution',
  async (code, events) => {
    const { source, out } = await copyOf(events, { where });
    const [expected, subset] = [await reportOf(source, { where }), await reportOf(out)];
    const testOf = ({ comparisons: [{ tasks, pAdjusted, interval }] }) => [
      tasks,
      pAdjusted,
      interval,
    ];
    expect(testOf(subset)).toEqual(testOf(expected));
    expect((await reportOf(source)).notes.map((note) => note.code)).toContain(code);
    expect(JSON.stringify(subset.notes)).toContain(code);
  },
);

it('cuts the names of the other tasks from the name of the sweep', async () => {
  const more = { name: 'kept1 and other1', exclude: ['other2/'] };
  const { text } = await copyOf([plan(ALL, undefined, more), ...results(ALL)], { where });
  expect(text).not.toMatch(/other/);
  expect(text).toContain('kept1 and [left out]');
});

const STOPPED_EARLY = [
  plan(ALL, ['b', 'control'], { order: ALL, baseline: undefined }),
  ...ALL.slice(0, 18).flatMap((task) =>
    ['b', 'control'].flatMap((arm) => [
      start(`${task}-${arm}`, task, arm),
      ['run.finished', `${task}-${arm}`, { status: 'completed', measures: { filesChanged: 1 } }],
      ['verdict', `${task}-${arm}`, { pass: arm === 'b', scoring: 'original' }],
    ]),
  ),
  [
    'sweep.decided',
    null,
    { scoring: 'original', comparisons: [{ ...decided, baseline: 'control' }] },
  ],
];
it.each([
  ['the type of an entry', 'decided'],
  ['a field that decides the test', 'order'],
  ['a field that no conclusion reads', 'filesChanged'],
  ["a field of the copy's record", 'subset', where],
  ['the name of the first scoring', 'original'],
  ['the name that makes an arm the baseline', 'control'],
  ['that name in a subset', 'control', where],
])('refuses to redact %s', async (_, text, where) => {
  await expect(copyOf(STOPPED_EARLY, { redact: [text], where })).rejects.toThrow(
    'nothing was written',
  );
  await copyOf(STOPPED_EARLY, { redact: ['kept1'], where });
});

it('drops the boot id wherever it is recorded', async () => {
  const worker = { mark: 'm', process: { host: 'h', pid: 1, birth: 'boot-id' } };
  const grading = { concurrency: 1, retries: 0 };
  const events = [
    ['runner.started', null, { ...worker, concurrency: 1, retries: 0, grading }],
    ...[start('r', 'acme'), end('r')],
    ['scoring.started', null, { scoring: 'rescore-1', worker }],
  ];
  expect((await copyOf(events, { redact: ['acme'] })).text).not.toContain('boot-id');
});

it('still reads a stored copy as a redacted subset', async () => {
  const { notes } = await reportOf(join(ROOT, 'test/fixtures/copied/ledger.jsonl'));
  expect(notes.map(({ code }) => code)).toEqual(expect.arrayContaining(['subgroup', 'redacted']));
});
