// The runner's CPU time for each run in a sweep of 200,000 cells, against that in one of 2,000. The
// agent is a scripted one, and the results of a sweep that is mostly done are made up.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { chain } from '../support/chain.js';
import { natsServer } from '../support/nats.js';
import { here, node, onPath, replay, show } from './measure.js';

const SIZES = [2000, 200_000];
const TARGET = 1.5;
const WINDOW = { warmUp: 60, runs: 300 };
/** How many cells a sweep that is mostly done still has to run. */
const CELLS_LEFT = 380;
const ARMS = ['a', 'b'];
const USAGE = { type: 'replay.usage', usd: 0.01, tokens: { input: 100, output: 10 } };
const AGENT = `echo '${JSON.stringify(USAGE)}'; echo done`;
const env = { PATH: '/usr/bin:/bin' };

const manyTasks = (cells) => ({ tasks: cells / ARMS.length / 5, seeds: 5 });
const manySeeds = (cells) => ({ tasks: 10, seeds: cells / ARMS.length / 10 });
const BUDGET = { budget: { usd: 1e6, usdPerRun: 0.02, tokens: 1e12 } };

const CASES = [
  { name: 'many tasks' },
  { name: 'many seeds', shapeOf: manySeeds },
  { name: 'a budget, on a terminal', settings: BUDGET, isTerminal: true },
  { name: 'retries waiting', hasFailures: true },
  { name: '--stop-when-decided', flags: ['--stop-when-decided'] },
  { name: '--rollout', flags: ['--rollout', 'rollout.jsonl'] },
  { name: 'as a coordinator', isFleet: true },
];

function writeSweep(folder, { tasks, seeds }, settings) {
  const sweep = {
    agent: { kind: 'command', argv: ['/bin/sh', '-c', AGENT] },
    ...{ preflight: false, guards: { premises: false }, seeds, ...settings },
    arms: Object.fromEntries(ARMS.map((arm) => [arm, {}])),
    defaults: { graders: [{ kind: 'answer', contains: 'done' }] },
    tasks: Array.from({ length: tasks }, (_, n) => ({ id: `task-${n}`, prompt: 'Go.' })),
  };
  fs.writeFileSync(join(folder, 'sweep.json'), JSON.stringify(sweep));
}

/** The planned cells, in the runner's order but for that of the arms. */
function cellsOf({ order, seeds, looks }) {
  const cells = order.flatMap((task) =>
    Array.from({ length: seeds }, (_, seed) => ARMS.map((arm) => ({ task, arm, seed }))).flat(),
  );
  return looks ? cells.sort((a, b) => a.seed - b.seed) : cells;
}

/** Gives a result to all but the last cells. With `hasFailures`, every tenth gets a crash instead. */
function finishMostCells(ledger, hasFailures) {
  const entries = fs.readFileSync(ledger, 'utf8').trim().split('\n').map(JSON.parse);
  const dataOf = (type) => entries.filter((entry) => entry.type === type).map(({ data }) => data);
  const nameOf = ({ task, arm, seed }) => `${task}.${arm}.${seed}`;
  const started = new Set(dataOf('run.started').map(nameOf));
  const [{ agent, route, runner }] = dataOf('run.started');
  const cells = cellsOf(dataOf('sweep.planned')[0]).filter((cell) => !started.has(nameOf(cell)));
  const line = chain(entries.at(-1));
  const file = fs.openSync(ledger, 'a');
  for (const [index, cell] of cells.slice(0, -CELLS_LEFT).entries()) {
    const hasFailed = hasFailures && index % 10 === 0;
    const events = [
      ['run.started', { ...cell, agent, route, runner, attempt: 1 }],
      ['cost.receipt', { usd: 0.01, tokens: { input: 100, output: 10 } }],
      ['run.finished', { status: hasFailed ? 'error' : 'completed', wallSeconds: 1 }],
      ...(hasFailed ? [] : [['verdict', { pass: true }]]),
    ];
    fs.writeSync(file, events.map(([type, data]) => line(type, nameOf(cell), data)).join(''));
  }
  fs.closeSync(file);
}

async function cpuMsPerRun(folder, flags, isTerminal) {
  const file = join(folder, 'cpu-ms');
  fs.rmSync(file, { force: true });
  const args = ['run', 'sweep.json', '--ledger', 'l.jsonl', ...flags];
  const runner = spawn(node, ['--require', here('cpu-per-run.cjs'), replay[1], ...args], {
    cwd: folder,
    env: { ...env, CPU_PER_RUN: JSON.stringify({ ...WINDOW, file, isTerminal }) },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  let said = '';
  runner.stderr.on('data', (chunk) => (said += chunk));
  await once(runner, 'close');
  if (!fs.existsSync(file)) throw new Error(`too few runs passed: ${said.slice(-2000)}`);
  return Number(fs.readFileSync(file, 'utf8'));
}

/** Calls `work` with the flags that make a runner the coordinator of one worker. */
async function withWorker(folder, work) {
  const server = await natsServer(join(folder, 'nats'));
  const flags = ['--nats', server.url];
  const args = ['worker', ...flags, '--concurrency', '2', '--cache', join(folder, 'cache')];
  const worker = spawn(node, [replay[1], ...args], { env, stdio: 'ignore' });
  const exited = once(worker, 'exit');
  try {
    return await work(flags);
  } finally {
    worker.kill('SIGKILL');
    await Promise.all([exited, server.kill()]);
  }
}

/** At the start of a sweep, and when it is mostly done. */
async function measure(folder, cells, options) {
  const { shapeOf = manyTasks, settings, flags = [], isTerminal, hasFailures, isFleet } = options;
  fs.mkdirSync(folder);
  writeSweep(folder, shapeOf(cells), settings);
  async function measureBoth(fleetFlags) {
    const measureRuns = () => cpuMsPerRun(folder, [...flags, ...fleetFlags], isTerminal);
    const atStart = await measureRuns();
    finishMostCells(join(folder, 'l.jsonl'), hasFailures);
    return [atStart, await measureRuns()];
  }
  const times = await (isFleet ? withWorker(folder, measureBoth) : measureBoth([]));
  fs.rmSync(folder, { recursive: true });
  return times;
}

/** ONLY=WORD runs only the cases that have the word in their name. */
export async function benchScheduler(parent) {
  console.log("The runner's CPU time for a run, at 2,000 cells and at 200,000");
  for (const options of CASES.filter(({ name }) => name.includes(process.env.ONLY ?? ''))) {
    if (options.isFleet && !onPath('nats-server')) {
      console.log(`  ${options.name.padEnd(46)} nats-server is not installed`);
      continue;
    }
    const small = await measure(join(parent, 'sweep'), SIZES[0], options);
    const large = await measure(join(parent, 'sweep'), SIZES[1], options);
    for (const [index, stage] of ['at the start', 'mostly done'].entries()) {
      const detail = `${small[index].toFixed(1)} to ${large[index].toFixed(1)} ms`.padStart(17);
      show(`${options.name}, ${stage}`, detail, large[index] / small[index], '×', TARGET);
    }
  }
}
