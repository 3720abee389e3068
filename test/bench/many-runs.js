// 100,000 runs without output, against a process that only parses each line of their ledger.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import { writeMadeUpLedger } from './made-up-ledger.js';
import { here, median, node, replay, run, show } from './measure.js';

const RUNS = 100_000;
const ROUNDS = 5;
const USUAL_COLUMNS = ['task', 'arm', 'seed', 'pass', 'usd', 'wallSeconds'];

function measure(args, input) {
  const command = [node, '--require', here('peak-memory.cjs'), ...args];
  const { ms, stderr } = run(command, {}, input);
  return { ms, megabytes: (Number(/\d+\s*$/.exec(stderr)) * 1024) / 1e6 };
}

export async function benchManyRuns(folder) {
  const [ledger, table, wideTable, imported] = ['l.jsonl', 'runs.csv', 'wide.csv', 'new.jsonl'].map(
    (name) => join(folder, name),
  );
  await writeMadeUpLedger(ledger, { runs: RUNS, entries: 5 * RUNS });
  const runs = run([...replay, ledger, '--project', 'runs', '--format', 'csv']).stdout;
  writeFileSync(wideTable, runs);
  const rows = parse(runs, { columns: true });
  writeFileSync(table, stringify(rows, { header: true, columns: USUAL_COLUMNS }));
  const result = (seed) => ({ id: `added-${seed}`, task: 'added', arm: 'rules', seed, pass: true });

  const entrants = [
    { name: 'JSON.parse of each line', args: [here('parse-lines.cjs'), ledger] },
    { name: 'report', args: [replay[1], ledger], target: 2, maxMegabytes: 300 },
    {
      name: 'import from a CSV of 6 columns',
      args: [replay[1], 'import', table, '--into', imported],
      target: 6,
      maxMegabytes: 400,
    },
    {
      name: 'import from a CSV of 25, with answers',
      args: [replay[1], 'import', wideTable, '--into', imported],
    },
    {
      name: 'append of one result',
      args: [replay[1], 'append', ledger],
      inputOf: (round) => `${JSON.stringify(result(round))}\n`,
      target: 0.75,
    },
  ];
  // The entrants take turns, so that a slow moment of the machine falls on every one.
  const rounds = Array.from({ length: ROUNDS }, (_, round) =>
    entrants.map(({ args, inputOf }) => {
      rmSync(imported, { force: true });
      return measure(args, inputOf?.(round));
    }),
  );
  const medianOf = (index, figure) => median(rounds.map((round) => round[index][figure]));

  console.log('100,000 runs without output');
  entrants.forEach(({ name, target, maxMegabytes }, index) => {
    const ms = medianOf(index, 'ms');
    show(name, `${ms.toFixed(0).padStart(6)} ms`, ms / medianOf(0, 'ms'), '×', target);
    if (index > 0) show('  its peak memory', '', medianOf(index, 'megabytes'), ' MB', maxMegabytes);
  });
}
