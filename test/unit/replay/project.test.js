import { firstValueFrom, from, lastValueFrom, Subject, toArray } from 'rxjs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { follow, project, replay, report, rollout } from '../../../src/index.js';
import { ledgerText } from '../../support/chain.js';
import { parseLines, SAMPLE } from '../../support/command.js';
import { results } from '../../support/results.js';
import { errorOf, ledgerWith, tempFolder } from '../../support/source.js';

const NOTES = ledgerText([1, 2, 3].map((n) => ['note', null, { n }]));
const valuesOf = (entries, operator) => lastValueFrom(from(entries).pipe(operator, toArray()));
const entriesOf = (ledger) => parseLines(ledger.read('l.jsonl'));
/** Changes its state in place, as a fold may. */
const tally = {
  reads: ['note'],
  init: () => ({ n: 0, seen: new Set() }),
  fold(state, { data }, emit) {
    state.n++;
    state.seen.add(data.n);
    emit(state);
    return state;
  },
};

it('emits only the last value unless it is live', async () => {
  expect(await valuesOf(parseLines(NOTES), project(tally))).toEqual([
    { n: 3, seen: new Set([1, 2, 3]) },
  ]);
});

it('never changes a value or a row that it has emitted', async () => {
  const rows = [];
  const operator = project(tally, { live: true, onRow: (row) => rows.push(row) });
  const values = await valuesOf(parseLines(NOTES), operator);
  expect(values.map(({ n, seen }) => `${n} ${seen.size}`)).toEqual(['1 1', '2 2', '3 3']);
  expect(rows).toEqual(values);
});

it('starts from nothing for each subscription', async () => {
  const values = from(parseLines(NOTES)).pipe(project(tally));
  expect([(await lastValueFrom(values)).n, (await lastValueFrom(values)).n]).toEqual([3, 3]);
});

it('keeps the methods of a class, also one with private fields', async () => {
  class Open {
    n = 0;
    twice() {
      return 2 * this.n;
    }
  }
  class Closed {
    #n = 7;
    twice() {
      return 2 * this.#n;
    }
  }
  const both = {
    reads: ['note'],
    init: () => [new Open(), new Closed()],
    fold: (state) => (state[0].n++, state),
  };
  const values = await valuesOf(parseLines(NOTES), project(both, { live: true }));
  expect(values.map((pair) => pair.map((each) => each.twice()).join())).toEqual([
    '2,14',
    '4,14',
    '6,14',
  ]);
});

it('gives at each step what a replay gives up to there, once the baseline has come', async () => {
  const ledger = await ledgerWith(results({ a: '1 0', b: '1 1' }));
  const entries = entriesOf(ledger);
  const values = await valuesOf(entries, project(report({ baseline: 'b' }), { live: true }));
  const first = entries.findIndex(({ data }) => data.arm === 'b');
  expect([values[0].head, values.at(-1).head]).toEqual([entries[first].hash, entries.at(-1).hash]);
  for (const value of values) {
    const until = entries.findIndex(({ hash }) => hash === value.head);
    expect(value).toEqual(await ledger.report({ baseline: 'b', until }));
  }
});

it('fails at the end if the baseline never came', async () => {
  const entries = entriesOf(await ledgerWith(results({ a: '1' })));
  const values = valuesOf(entries, project(report({ baseline: 'z' }), { live: true }));
  expect((await errorOf(values)).message).toContain('"z"');
});

it('emits at most once in everyMs, and always the last value', () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const [entries, counts] = [new Subject(), []];
  entries.pipe(project(tally, { live: { everyMs: 500 } })).subscribe(({ n }) => counts.push(n));
  const [opened, first, second, third] = parseLines(NOTES);
  entries.next(opened);
  entries.next(first);
  entries.next(second);
  vi.advanceTimersByTime(2000);
  entries.next(third);
  entries.complete();
  expect(counts).toEqual([2, 3]);
});

it('leaves out the entries of an import that never finished', async () => {
  const importing = { kind: 'table', name: 'a.csv', sha256: '0'.repeat(64), bytes: 1 };
  const text = ledgerText([
    ['note', null, { n: 1 }],
    ['import.started', null, importing],
    ['note', null, { n: 2 }],
  ]);
  expect(await valuesOf(parseLines(text), project(tally))).toMatchObject([{ n: 1 }]);
});

it('takes a projection of two passes, but not live', async () => {
  const [expected, rows] = [[], []];
  await replay(SAMPLE, { lines: rollout() }, { onRow: ({ row }) => expected.push(row) });
  const all = { reads: ['*'], init: () => [], fold: (list, entry) => (list.push(entry), list) };
  const { entries } = await replay(SAMPLE, { entries: all });
  await valuesOf(entries, project(rollout(), { onRow: (row) => rows.push(row) }));
  expect([rows.length, rows]).toEqual([218, expected]);
  expect((await errorOf(() => project(rollout(), { live: true }))).message).toContain('one pass');
});

it('starts again when the entries do, as after retry()', async () => {
  const entries = parseLines(NOTES);
  expect(await valuesOf([...entries.slice(0, 3), ...entries], project(tally))).toMatchObject([
    { n: 3 },
  ]);
});

it.for([
  ['begin late', [2, 3]],
  ['repeat', [0, 1, 2, 2, 3]],
])('refuses entries that %s', async ([, seqs]) => {
  const entries = seqs.map((seq) => parseLines(NOTES)[seq]);
  expect((await errorOf(valuesOf(entries, project(tally)))).message).toContain('entry 2');
});

it('copies a Buffer, and keeps the class of a Map', async () => {
  class Counts extends Map {
    label = 'a.#b';
    total() {
      return this.size;
    }
  }
  const both = {
    reads: ['note'],
    init: () => [Buffer.alloc(1), new Counts()],
    fold: (state, { seq }) => (state[0][0]++, state[1].set(seq, 1), state),
  };
  const values = await valuesOf(parseLines(NOTES), project(both, { live: true }));
  expect(values.map(([[n], counts]) => `${n} ${counts.total()} ${counts.label}`)).toEqual([
    '1 1 a.#b',
    '2 2 a.#b',
    '3 3 a.#b',
  ]);
});

describe('replay still takes what it always has', () => {
  const count = { reads: ['note'], init: () => 0, fold: (n) => n + 1, result: (n) => n };
  const resultOf = async (mine) =>
    (await replay(tempFolder().write('l.jsonl', NOTES), { mine })).mine;

  it.for([
    [
      'a fold that only emits',
      { ...count, init: () => null, fold: (_, { seq }, emit) => void emit(seq) },
      undefined,
    ],
    [
      'a state that becomes undefined again',
      { ...count, fold: (_, { seq }) => (seq === 2 ? undefined : seq) },
      3,
    ],
    ['an async result', { ...count, result: async (n) => n }, 3],
    ['a prepare of null', { ...count, prepare: null }, 3],
  ])('%s', async ([, projection, result]) => {
    expect(await resultOf(projection)).toBe(result);
  });

  it("an error of the program's own class, which it passes on", async () => {
    class Enough extends Error {}
    const fold = () => {
      throw new Enough();
    };
    await expect(resultOf({ ...count, fold })).rejects.toBeInstanceOf(Enough);
  });
});

it.for([report, report(), undefined])(
  'replay refuses projections that have no names',
  async (given) => {
    expect((await errorOf(replay(SAMPLE, given))).message).toContain('needs a name');
  },
);

it('refuses an option that it does not have', async () => {
  expect((await errorOf(() => project(tally, { every: 5 }))).message).toContain('"every"');
});

describe.for([
  ['project', 'the projection', (given) => valuesOf(parseLines(NOTES), project(given))],
  ['replay', 'projection "mine"', (mine, path) => replay(path, { mine })],
  ['follow', 'projection "mine"', (mine, path) => firstValueFrom(follow(path, { mine }))],
])('a wrong projection given to %s', ([, name, use]) => {
  const right = { reads: ['note'], init: () => 0, fold: (n) => n + 1 };
  const broken = () => {
    throw new TypeError('no such key');
  };
  it.for([
    [' does not say which event types it reads', { ...right, reads: 'note' }],
    [' does not say which event types it reads', report],
    [' does not say which event types it reads', undefined],
    [': fold must be a function', { ...right, fold: undefined }],
    [': result must be a function', { ...right, result: 1 }],
    [' failed in init: no such key', { ...right, init: broken }],
    [' failed in fold, at entry 1: no such key', { ...right, fold: broken }],
    [' failed in fold, at entry 1: it must return the next state', { ...right, fold() {} }],
    [
      ' failed in fold, at entry 1: a projection cannot be async',
      { ...right, fold: async () => 1 },
    ],
    [' failed in result: no such key', { ...right, result: broken }],
  ])('is told that it%s', async ([problem, given]) => {
    const path = tempFolder().write('l.jsonl', NOTES);
    expect(await errorOf(() => use(given, path))).toMatchObject({
      code: 'bad-input',
      message: name + problem,
    });
  });
});
