import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { range } from 'es-toolkit';
import { expect, it } from 'vitest';
import { cellOutcomesOf, isSameOutcome } from '../../../../projections/report/outcomes.js';
import { reportOf } from '../../../../projections/report/report.js';
import { emptySweep, foldIntoSweep } from '../../../../projections/sweep/fold-sweep.js';
import { checkedEntries } from '../../../support/chain.js';
import { ROOT } from '../../../support/command.js';
import { EVENTFUL } from '../../../support/eventful.js';
import { runRandomSweep } from '../../../support/random-sweep.js';
import { seeded } from '../../../support/random.js';
import { event, finished, planned, started } from '../../../support/results.js';

const POSITION = { head: '', entries: 0 };

function folded(events, sweep = emptySweep()) {
  events.forEach((each, seq) => foldIntoSweep(sweep, { seq, ...each }));
  return sweep;
}

/** Statistics are kept for each sweep object, so a shallow copy has none. */
function expectNothingStale(sweep, options = {}) {
  expect(JSON.stringify(reportOf(sweep, POSITION, options))).toBe(
    JSON.stringify(reportOf({ ...sweep }, POSITION, options)),
  );
}

const graded = (task, arm, pass) => [
  started(`${task}-${arm}`, task, arm),
  event('cost.receipt', `${task}-${arm}`, { usd: 1 }),
  finished(`${task}-${arm}`, 'completed'),
  event('verdict', `${task}-${arm}`, { pass }),
];

it('works out again only the statistics that use a changed cell', () => {
  const arms = ['base', 'a', 'b'];
  const sweep = folded([
    planned(['t1'], arms, 1),
    ...arms.flatMap((arm) => graded('t1', arm, true)),
  ]);
  const before = reportOf(sweep, POSITION, {});
  const after = reportOf(folded([event('cost.receipt', 't1-b', { usd: 3 })], sweep), POSITION, {});
  const areKept = (list, key) => after[list].map((each, at) => each[key] === before[list][at][key]);
  expect(areKept('arms', 'medians')).toEqual([true, true, false]);
  expect(areKept('comparisons', 'measures')).toEqual([true, false]);
  expect(after.comparisons.map(({ measures }) => measures.usd.ratio)).toEqual([1, 3]);
});

it('tells two outcomes apart by every field that is not derived from the others', () => {
  const [outcome] = cellOutcomesOf(folded(graded('t1', 'a', true)).cells.values(), 'original');
  const ignored = Object.keys(outcome).filter((key) =>
    isSameOutcome(outcome, { ...outcome, [key]: ['changed'] }),
  );
  expect(ignored).toEqual(['processValues']);
});

const fixture = (name) =>
  checkedEntries(readFileSync(join(ROOT, 'test/fixtures', name, 'ledger.jsonl'), 'utf8'));

it.each([
  ['retries and a rescore', EVENTFUL],
  ['amendments', fixture('amended')],
  ['a retired arm', fixture('retired')],
  ['every type of event', fixture('every-event')],
])('after each entry of a ledger with %s, the report is that of a new replay', (_, events) => {
  const sweep = emptySweep();
  for (const each of events) expectNothingStale(folded([each], sweep));
});

it.each(range(2))('keeps nothing stale across the looks of generated sweep %i', (seed) => {
  let steps = 0;
  runRandomSweep(seed, ({ sweep }) => steps++ % 15 === 0 && expectNothingStale(sweep));
  expect(steps).toBeGreaterThan(100);
});

it.each(range(6))('keeps nothing stale when entries and options come in any order (%i)', (seed) => {
  const random = seeded(seed);
  const pick = (...items) => items[Math.floor(random() * items.length)];
  const [tasks, arms] = [range(4).map((task) => `t${task}`), ['a', 'b', 'c']];
  const sweep = folded([
    planned(tasks, arms, 1, { order: seed % 2 ? tasks : undefined }),
    ...tasks.map((task, at) => event('task.tagged', null, { task, tags: [`size=${at % 2}`] })),
  ]);
  const anyRun = () => pick(...[...sweep.runs.keys()].slice(-6));
  const makers = [
    (id) =>
      started(id, pick(...tasks), pick(...arms), {
        runner: 'made-up',
        follows: pick(undefined, anyRun()),
      }),
    () => event('cost.receipt', anyRun(), { usd: pick(1, 2, null) }),
    () =>
      finished(anyRun(), pick('completed', 'completed', 'completed', 'timeout', 'dead'), {
        models: pick(['m'], ['m'], ['other'], undefined),
        measures: pick(undefined, { steps: 1, tools: { [pick('Read', 'Edit', 'Bash')]: 2 } }),
        uses: [{ kind: 'skill', name: 's', use: 'used', ofTask: pick(true, true, false) }],
      }),
    () =>
      event('verdict', anyRun(), {
        pass: pick(true, false),
        ...pick({}, {}, { score: 0.5 }, { axes: { [pick('x', 'y', 'z')]: 0.5 } }),
      }),
  ];
  folded([makers[0]('first')], sweep);
  for (const step of range(150)) {
    expectNothingStale(folded([pick(...makers)(`r${step}`)], sweep));
    expectNothingStale(
      sweep,
      pick({}, { unscored: 'fail' }, { outcome: 'score' }, { baseline: 'b' }, { by: 'size' }),
    );
  }
});
