// Made-up sweeps for property tests. SEED picks other cases, and CASES how many times as many.
import fc from 'fast-check';
import { ledgerText } from './chain.js';

export const check = (property, cases) =>
  fc.assert(property, {
    seed: Number(process.env.SEED ?? 1),
    numRuns: cases * Number(process.env.CASES ?? 1),
  });

const NAMES = ['a', 'b', '__proto__', 'constructor', 'a|b', '../x', '日本語', 'a/b'];
const STATUSES = ['timeout', 'capped', 'quota', 'dead', 'error', 'interrupted'];

const attempt = fc.record({
  status: fc.oneof(
    { arbitrary: fc.constant('completed'), weight: 4 },
    fc.constantFrom(...STATUSES, null),
  ),
  score: fc.option(fc.constantFrom(0, 1, 1, 0.1, 0.3, 0.7), { freq: 8 }),
  usd: fc.option(
    fc.integer({ min: 0, max: 1e6 }).map((micros) => micros / 1e6),
    { freq: 8 },
  ),
  wallSeconds: fc.integer({ min: 1, max: 1e5 }).map((ms) => ms / 1000),
  lines: fc.array(fc.string({ unit: 'grapheme', maxLength: 20 }), { maxLength: 2 }),
});

function eventsOf(run, start, { status, score, usd, wallSeconds, lines }) {
  return [
    ['run.started', run, start],
    ...lines.map((text, n) => ['stream.event', run, { fd: 1, n, text }]),
    ['cost.receipt', run, { usd }],
    ...(status ? [['run.finished', run, { status, wallSeconds, answer: 'done' }]] : []),
    ...(status && score !== null ? [['verdict', run, { pass: score === 1, score }]] : []),
  ];
}

/** A plan, and the events of each run as [type, run, data]. */
export const sweeps = fc
  .record({
    tasks: fc.uniqueArray(fc.constantFrom(...NAMES), { minLength: 1 }),
    arms: fc.uniqueArray(fc.constantFrom(...NAMES), { minLength: 2, maxLength: 3 }),
    seeds: fc.integer({ min: 1, max: 2 }),
  })
  .chain(({ tasks, arms, seeds }) => {
    const cells = tasks.flatMap((task) =>
      arms.flatMap((arm) => [0, 1].slice(0, seeds).map((seed) => ({ task, arm, seed }))),
    );
    const plan = [
      'sweep.planned',
      null,
      { tasks: tasks.map((id) => ({ id })), arms: arms.map((name) => ({ name })), seeds },
    ];
    return fc
      .tuple(...cells.map(() => fc.array(attempt, { maxLength: 2, size: 'max' })))
      .map((tries) => ({
        plan,
        runs: tries.flatMap((own, index) =>
          own.map((each, place) =>
            eventsOf(`r${index}.${place}`, { ...cells[index], attempt: place + 1 }, each),
          ),
        ),
      }));
  });

/** Each run's events stay in their order. `picks` say whose is next. */
export function interleaved({ plan, runs }, picks) {
  const [left, events] = [runs.map((own) => [...own]), [plan]];
  for (let turn = 0; left.length > 0; turn++) {
    const index = (picks[turn % picks.length] ?? 0) % left.length;
    events.push(left[index].shift());
    if (left[index].length === 0) left.splice(index, 1);
  }
  return events;
}

/** The bytes of a ledger that holds the sweep, with its runs interleaved in this order. */
export const bytesOf = (sweep, order) => Buffer.from(ledgerText(interleaved(sweep, order)));

export const picks = fc.array(fc.nat(), { maxLength: 30 });
