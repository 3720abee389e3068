// A made-up sweep shaped like a real one: interleaved runs whose output is nearly all the bytes.
import { closeSync, fsyncSync, openSync, rmSync, writeSync } from 'node:fs';
import { loadProduct } from '../simulator/product.js';
import { chain } from '../support/chain.js';
import { seeded } from '../support/random.js';

const ARMS = ['vanilla', 'rules'];
const CONCURRENCY = 4;
const BATCHES_PER_SYNC = 20;
const SOURCE = 'if (token.kind === "comma") {\n  return parseItem(tokens, depth + 1);\n}\n'.repeat(
  200,
);

function* runEvents(run, cell, linesPerRun, random) {
  yield ['run.started', run, { ...cell, attempt: 1, route: 'claude/made-up' }];
  yield ['cost.reserved', run, { usd: 1 }];
  for (let n = 0; n < linesPerRun; n++) {
    // Most lines are short, and a few are long file listings.
    const content = SOURCE.slice(0, Math.floor(random() < 0.1 ? random() * 9000 : random() * 765));
    const message = {
      role: 'user',
      content: [{ type: 'tool_result', tool_use_id: `call_${n}`, content }],
    };
    yield ['stream.event', run, { fd: 1, json: { type: 'user', message, session_id: run }, n }];
  }
  const tokens = {
    cacheRead: Math.floor(random() * 9e5),
    cacheWrite: 9000,
    input: 3000,
    output: 800,
  };
  yield ['cost.receipt', run, { tokens, usd: Math.round(random() * 1e6) / 1e6 }];
  const answer = 'The parser now accepts a trailing comma. '.repeat(5);
  yield [
    'run.finished',
    run,
    { answer, status: 'completed', toolCalls: 40, wallSeconds: Math.round(random() * 600) },
  ];
  yield ['verdict', run, { pass: random() < (cell.arm === 'rules' ? 0.6 : 0.55) }];
}

/** Yields lists of [type, run, data], which follow `ledger.opened`. */
function* madeUpBatches({ runs, entries, seeds = 5 }) {
  const random = seeded(1);
  const tasks = Array.from({ length: runs / ARMS.length / seeds }, (_, index) => ({
    id: `task-${index}`,
  }));
  yield [['sweep.planned', null, { arms: ARMS.map((name) => ({ name })), seeds, tasks }]];

  const cells = tasks.flatMap(({ id }) =>
    ARMS.flatMap((arm) => Array.from({ length: seeds }, (_, seed) => ({ arm, seed, task: id }))),
  );
  for (let first = 0; first < cells.length; first += CONCURRENCY) {
    const open = cells
      .slice(first, first + CONCURRENCY)
      .map((cell, index) => [
        ...runEvents(`run-${first + index}`, cell, entries / runs - 5, random),
      ]);
    yield open[0].flatMap((_, step) => open.map((events) => events[step]));
  }
}

/** Encodes and appends the events as the runner does. The writer adds its seals to `entries`. */
export async function writeMadeUpLedger(path, size) {
  const { encodeEvent, encodeOutputForm, openWriter } = await loadProduct();
  const encode = ([type, run, data]) =>
    type === 'stream.event'
      ? encodeOutputForm(run, data, { json: data.json, jsonText: JSON.stringify(data.json) })
      : encodeEvent({ type, run, data }, (text) => text);
  rmSync(path, { force: true });
  const { writer } = await openWriter(path, { types: [] });
  let batches = 0;
  for (const batch of madeUpBatches(size)) {
    const { synced } = writer.append(batch.map(encode));
    if (++batches % BATCHES_PER_SYNC === 0) await synced;
  }
  await writer.append([]).synced;
  await writer.close();
}

/** The same events, as a version that knows no seals would store them. */
export function writeUnsealedLedger(path, size) {
  const line = chain();
  const file = openSync(path, 'w');
  writeSync(file, line('ledger.opened', null, { format: 1 }));
  for (const batch of madeUpBatches(size)) {
    writeSync(file, batch.map((event) => line(...event)).join(''));
  }
  // Otherwise the kernel writes it back during the measurements.
  fsyncSync(file);
  closeSync(file);
}
