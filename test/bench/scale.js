// Ten times the usual size, against the usual size. It needs 13 GB of disk.
import { spawnSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeMadeUpLedger } from './made-up-ledger.js';
import { here, median, node, replay, run, show } from './measure.js';

/** Linear growth, with room for noise. */
const GROWTH = 13;

function measure(args, rounds) {
  const options = { env: {}, encoding: 'utf8', stdio: ['ignore', 'ignore', 'pipe'] };
  const tries = Array.from({ length: rounds }, () => {
    const start = performance.now();
    const { status, stderr } = spawnSync(
      node,
      ['--require', here('peak-memory.cjs'), replay[1], ...args],
      options,
    );
    if (status !== 0) throw new Error(`replay ${args.join(' ')} failed: ${stderr}`);
    return {
      ms: performance.now() - start,
      megabytes: (Number(/\d+\s*$/.exec(stderr)) * 1024) / 1e6,
    };
  });
  return {
    ms: median(tries.map(({ ms }) => ms)),
    megabytes: median(tries.map(({ megabytes }) => megabytes)),
  };
}

const inWords = ({ ms, megabytes }) => `${(ms / 1000).toFixed(1)} s, ${megabytes.toFixed(0)} MB`;

/** A sweep file that takes the made-up runs as its own, so that a second `run` only resumes. */
function adopted(ledger, { runs, seeds = 5 }) {
  const sweep = {
    agent: { kind: 'command', argv: ['/bin/false'] },
    preflight: false,
    arms: { vanilla: {}, rules: {} },
    seeds,
    tasks: Array.from({ length: runs / 2 / seeds }, (_, n) => ({ id: `task-${n}`, prompt: 'Go.' })),
  };
  writeFileSync(`${ledger}.sweep.json`, JSON.stringify(sweep));
  const args = ['run', `${ledger}.sweep.json`, '--ledger', ledger];
  run([...replay, ...args, '--adopt']);
  return args;
}

async function compare(folder, title, sizes, commands) {
  const ledger = join(folder, 'l.jsonl');
  const measureAt = async (size) => {
    await writeMadeUpLedger(ledger, size);
    const measured = commands.map(([, args, rounds = 1]) => {
      rmSync(`${ledger}.out`, { recursive: true, force: true });
      return measure(args(ledger, size), rounds);
    });
    rmSync(ledger);
    return measured;
  };
  const [usual, large] = [await measureAt(sizes[0]), await measureAt(sizes[1])];
  console.log(title);
  for (const [index, [name]] of commands.entries()) {
    const [before, after] = [usual[index], large[index]];
    show(
      name,
      `${inWords(before)} to ${inWords(after)}`.padEnd(36),
      after.ms / before.ms,
      '×',
      GROWTH,
    );
  }
}

const REPORT = ['report', (ledger) => [ledger], 3];
const ONE_PASS = [
  REPORT,
  ['show', (ledger) => ['show', ledger, 'run-17']],
  ['audit', (ledger) => ['audit', ledger]],
  ['tail, to its first value', (ledger) => ['tail', ledger, '--exit-when-done']],
  ['append, which opens it for writing', (ledger) => ['append', ledger]],
];
const STREAMED = [
  ['rollout', (ledger) => [ledger, '--project', 'rollout']],
  ...['junit', 'ab-bench-v2', 'tangle-cost', 'atif', 'harness-kit'].map((kind) => [
    `export --to ${kind}`,
    (ledger) => ['export', ledger, '--to', kind, '--out', `${ledger}.out`],
  ]),
];
/** Last, since it adds to the ledger. */
const RESUME = ['a resume, to its report', adopted];

export async function benchScale(folder) {
  const sizes = (make) => [1, 10].map(make);
  await compare(
    folder,
    '5,000 runs, in 600 MB and in 6 GB',
    sizes((times) => ({ runs: 5000, entries: 500_000 * times })),
    [...ONE_PASS, ...STREAMED, RESUME],
  );
  await compare(
    folder,
    '10,000 and 100,000 runs with little output',
    sizes((times) => ({ runs: 10_000 * times, entries: 70_000 * times })),
    [...ONE_PASS, ...STREAMED, RESUME],
  );
  await compare(
    folder,
    '1,000 and 10,000 tasks × 10 seeds × 2 arms',
    sizes((times) => ({ runs: 20_000 * times, entries: 100_000 * times, seeds: 10 })),
    [REPORT],
  );
}
