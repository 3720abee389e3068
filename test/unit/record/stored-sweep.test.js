// A recorder reads only the runs that its input concerns. It must answer as if it had read them all.
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { omit, range } from 'es-toolkit';
import { expect, it, onTestFinished, vi } from 'vitest';
import { openWriter } from '../../../ledgers/writing/open.js';
import { encodeEvent } from '../../../ledgers/writing/writer.js';
import { DuplicateIndex } from '../../../src/record/duplicate-index.js';
import { openLedger } from '../../../src/record/recorder.js';
import { runPrefixOf } from '../../../src/record/stage-result.js';
import { StoredSweep } from '../../../src/record/stored-sweep.js';
import { checkedEntries, ledgerText, sha256 } from '../../support/chain.js';
import { seeded } from '../../support/random.js';
import { event } from '../../support/results.js';
import { useRangesOf } from '../../support/seals.js';
import { tempLedger } from '../../support/source.js';

const TASKS = ['t', 'zwölf "12"', 'a/b'];
const IDS = range(12).map((index) => `id-${index}`);
const RUNS = range(16).map((index) => `run-${index}`);

/** Writes events with the product's writer, which seals them. `spell` may change their JSON. */
async function store(file, events, spell = (json) => json) {
  const { writer } = await openWriter(file, { types: [] });
  const encoded = events.map((each) => encodeEvent(each, (text) => text));
  await writer.append(encoded.map((each) => ({ ...each, dataJson: spell(each.dataJson) }))).synced;
  await writer.close();
}

async function answersOf(file, inputs) {
  const ledger = await openLedger(file);
  const answer = (input) =>
    ledger.append(input).then(
      (acknowledgement) => omit(acknowledgement, ['head']),
      ({ message }) => message,
    );
  return Promise.all(inputs.map(answer)).finally(() => ledger.close());
}

/** Few names, so that inputs often meet what is stored. */
function madeUp(seed) {
  const random = seeded(seed);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const cell = () => ({ task: pick(TASKS), arm: pick(['a', 'b']), seed: pick([0, 1]) });
  const plan = (more) => ({
    ...{ tasks: TASKS.map((id) => ({ id, tags: ['planned'] })), seeds: 2 },
    ...{ arms: [{ name: 'a' }], ...more },
  });
  const wholeRun = (run, start) => [
    event('run.started', run, { ...cell(), ...start }),
    event('run.finished', run, { status: 'completed', ...pick([{}, { appendId: pick(IDS) }]) }),
    ...pick([[], [event('verdict', run, { pass: pick([true, false]) })]]),
  ];
  const imported = (ending) => [
    event('import.started', null, { kind: 'csv', name: 'f.csv', bytes: 1, sha256: sha256('f') }),
    ...wholeRun(pick(RUNS), { source: { sha256: sha256('f'), bytes: 1 } }),
    event(ending, null, {}),
  ];
  const amended = (action, target) =>
    event('sweep.amended', null, { changes: [{ action, target }], reason: 'made up' });
  const history = [
    () => wholeRun(pick(RUNS)),
    () => event('run.started', pick(RUNS), cell()),
    () => event('run.started', `${runPrefixOf({ id: pick(IDS) })}abcdef`, cell()),
    () => event('verdict', pick(RUNS), { pass: true, scoring: 'again' }),
    () => event('note', null, { appendId: pick(IDS) }),
    () => imported('import.finished'),
    () => imported(pick(['import.finished', 'import.abandoned'])),
    () =>
      pick([
        event('sweep.planned', null, plan({ withdrawn: { tasks: [pick(TASKS)], arms: [] } })),
        event('scoring.finished', null, { scoring: 'again' }),
        event('task.tagged', null, { task: pick(TASKS), tags: ['hard'] }),
        amended('pass', pick(RUNS)),
      ]),
  ];
  const raw = (type, data) => ({
    ...event(type, pick(RUNS), data),
    ...pick([{}, { id: pick(IDS) }]),
  });
  const result = () => ({
    id: pick(IDS),
    ...cell(),
    pass: true,
    usd: 1,
    tags: ['hard', 'planned'],
  });
  const inputs = [
    ...[result, result, result],
    () => raw('run.started', cell()),
    () => raw('run.finished', { status: 'completed' }),
    () => raw('verdict', { pass: true }),
    () => raw('stream.event', { text: 'line' }),
    () => pick([result(), result(), event('sweep.planned', null, plan({ baseline: 'b' }))]),
  ];
  return {
    stored: range(25).flatMap(() => pick(history)()),
    sessions: range(4).map(() => range(pick([1, 6])).map(() => pick(inputs)())),
  };
}

/** Valid JSON, as another program may write it. */
const spellOddly = (json) =>
  json
    .replaceAll('"appendId":', '"append\\u0049\\u0064" : ')
    .replaceAll('"task":', '"\\u0074ask": ')
    .replaceAll('ö', '\\u00f6')
    .replaceAll('a/b', 'a\\/b');

const contentOf = (file) =>
  checkedEntries(readFileSync(file, 'utf8'))
    .filter(({ type }) => type !== 'ledger.sealed')
    .map(({ type, run, data }) => ({ type, run, data }));

it.each(range(12 * Number(process.env.CASES ?? 1)))(
  'answers and stores what it would after reading the whole ledger (%i)',
  async (seed) => {
    useRangesOf(1500);
    onTestFinished(() => vi.restoreAllMocks());
    const { stored, sessions } = madeUp(seed);
    const [partly, wholly] = [tempLedger().file, tempLedger().file];
    await store(partly, stored, seed % 2 === 0 ? spellOddly : undefined);
    copyFileSync(partly, wholly);
    async function outcomeIn(file) {
      const answers = [];
      for (const inputs of sessions) answers.push(await answersOf(file, inputs));
      return { answers, content: contentOf(file) };
    }
    const outcome = await outcomeIn(partly);
    vi.spyOn(StoredSweep.prototype, 'lookUp').mockImplementation(StoredSweep.prototype.whole);
    expect(outcome).toEqual(await outcomeIn(wholly));
  },
);

const resultOf = (index) => ({ id: index, task: `t${index}`, arm: 'a', pass: true });

it('folds only the run that a result meets, however many are stored', async () => {
  useRangesOf(4000);
  onTestFinished(() => vi.restoreAllMocks());
  const { file } = tempLedger();
  await answersOf(file, range(200).map(resultOf));
  const folded = vi.spyOn(DuplicateIndex.prototype, 'add');
  expect(await answersOf(file, [resultOf(77)])).toMatchObject([{ duplicate: true }]);
  expect(folded.mock.calls.map(([{ type }]) => type)).toEqual([
    'run.started',
    'verdict',
    'run.finished',
  ]);
});

it('knows what it has appended itself, after so many inputs that it reads everything', async () => {
  const { file } = tempLedger();
  await answersOf(file, range(20).map(resultOf));
  const answers = await answersOf(file, [20, ...range(22)].map(resultOf));
  expect(answers.map(({ duplicate }) => duplicate)).toEqual([
    false,
    ...Array(21).fill(true),
    false,
  ]);
});

it("refuses a ledger with another program's invalid entry, whatever the input", async () => {
  const { file } = tempLedger();
  writeFileSync(file, ledgerText([['verdict', 'other', { pass: 'yes' }]]));
  await expect(openLedger(file)).rejects.toThrow('line 2: it is not a valid verdict');
});
