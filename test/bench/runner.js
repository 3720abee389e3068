// What the runner itself costs, with scripted agents that do next to nothing.
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { median, onPath, peakMegabytes, replay, run, show } from './measure.js';

const RUNS = 200;
const LARGE_RUNS = 20;
/** The first agents and graders each find no copy to reuse. */
const WARM_UP_RUNS = 3;
const AGENT = ['/bin/sh', '-c', 'echo "$REPLAY_SEED" > edited; echo done'];
const ANSWER = { kind: 'answer', contains: 'done' };
const COMMAND = { kind: 'command', run: 'test -f edited' };

function sweepFile(
  folder,
  name,
  { argv = AGENT, seeds = RUNS, workspace, grader = ANSWER, sandbox },
) {
  const path = join(folder, `${name}.json`);
  const tasks = [{ id: 't', prompt: 'Go.', workspace, graders: [grader] }];
  fs.writeFileSync(
    path,
    JSON.stringify({
      seeds,
      sandbox,
      preflight: false,
      agent: { kind: 'command', argv },
      arms: { a: {} },
      tasks,
    }),
  );
  return path;
}

/** The whole command's time for each run, less the time of the agent started alone. */
function overheadMs(folder, name, options) {
  const { seeds = RUNS } = options;
  const alone = median(Array.from({ length: 21 }, () => run(['/bin/sh', '-c', 'echo done']).ms));
  const { ms, stdout } = run([
    ...replay,
    'run',
    sweepFile(folder, name, options),
    '--format',
    'json',
  ]);
  if (JSON.parse(stdout).arms[0].passed !== seeds) {
    throw new Error(`not every run of ${name} passed`);
  }
  return ms / seeds - alone;
}

function syncMs(folder) {
  const fd = fs.openSync(join(folder, 'synced'), 'a');
  const times = Array.from({ length: 101 }, () => {
    const start = performance.now();
    fs.writeSync(fd, 'x');
    fs.fdatasyncSync(fd);
    return performance.now() - start;
  });
  fs.closeSync(fd);
  return median(times);
}

/** 5,000 files of 10 KB that do not compress, so that a second copy would show. */
function writeFixture(folder) {
  for (let index = 0; index < 5000; index++) {
    fs.mkdirSync(join(folder, `d${index % 100}`), { recursive: true });
    fs.writeFileSync(join(folder, `d${index % 100}`, `f${index}`), randomBytes(10_000));
  }
}

function copyingMs(folder, workspace, rounds = 5) {
  const copy = join(folder, 'copy');
  const script = `cp -a '${workspace}' '${copy}' && rm -r '${copy}'`;
  return median(Array.from({ length: rounds }, () => run(['/bin/sh', '-c', script]).ms));
}

/** A project with 1,000 installed packages. */
export async function benchWorkspaces(folder) {
  const workspace = join(folder, 'project');
  for (let index = 0; index < 30_000; index++) {
    const parent = join(
      workspace,
      `node_modules/p${index % 1000}/${['lib', 'src', 'dist'][index % 3]}`,
    );
    fs.mkdirSync(parent, { recursive: true });
    fs.writeFileSync(join(parent, `f${index}.js`), randomBytes(1000).toString('hex'));
  }
  console.log('Command-graded runs on 30,000 files, against one cp -a and rm -r of them');
  const modes = [
    ['sandbox', true, 0.1],
    ['sandbox-on-copies', { overlay: false }],
    ['no-sandbox', false, 0.5],
  ];
  for (const [name, sandbox, target] of modes) {
    if (sandbox && !onPath('bwrap')) {
      console.log(`  ${name.padEnd(46)} bubblewrap is not installed`);
      continue;
    }
    const copyMs = copyingMs(folder, workspace, 3);
    const seeds = WARM_UP_RUNS + LARGE_RUNS;
    const wholeMs =
      seeds * overheadMs(folder, name, { workspace, sandbox, grader: COMMAND, seeds });
    const verdictTimes = fs
      .readFileSync(join(folder, `ledgers/${name}.jsonl`), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
      .flatMap(({ type, ts }) => (type === 'verdict' ? Date.parse(ts) : []));
    const eachMs = (verdictTimes.at(-1) - verdictTimes[WARM_UP_RUNS - 1]) / LARGE_RUNS;
    const row = (label, ms, most) =>
      show(label, `${ms.toFixed(0).padStart(6)} ms`, ms / copyMs, '×', most);
    row(`${name}, each run`, eachMs, target);
    row('  once, to store and unpack the files', wholeMs - seeds * eachMs);
    row('  cp -a and rm -r', copyMs);
  }
}

function recording(folder, megabytes) {
  const line = JSON.stringify({
    type: 'assistant',
    message: { content: [{ type: 'text', text: 'word '.repeat(186) }] },
  }).padEnd(999);
  const argv = ['/bin/sh', '-c', `yes '${line}' | head -n ${megabytes * 1000}; echo done`];
  const start = performance.now();
  const peak = peakMegabytes(['run', sweepFile(folder, `lines-${megabytes}`, { argv, seeds: 1 })]);
  const seconds = (performance.now() - start) / 1000;
  const ledger = join(folder, `ledgers/lines-${megabytes}.jsonl`);
  const { entries } = JSON.parse(run([...replay, 'audit', ledger, '--format', 'json']).stdout);
  if (entries < megabytes * 1000) throw new Error('lines were lost');
  fs.rmSync(ledger);
  return { peak, rate: megabytes / seconds };
}

export async function benchRunner(folder) {
  console.log(`The runner's own time for each of ${RUNS} runs, one at a time`);
  show('one fsync here', '', syncMs(folder), ' ms');
  show('empty workspace', '', overheadMs(folder, 'empty', {}), ' ms', 25);
  show(
    '  graded by a command',
    '',
    overheadMs(folder, 'empty-command', { grader: COMMAND }),
    ' ms',
    25,
  );

  const workspace = join(folder, 'fixture');
  writeFixture(workspace);
  const copyMs = copyingMs(folder, workspace);
  const large = overheadMs(folder, 'large', { workspace });
  show('50 MB in 5,000 files', '', large, ' ms', 500);
  show('  against cp -a and rm -r', `${copyMs.toFixed(0).padStart(6)} ms`, large / copyMs, '×');
  show(
    '  graded by a command (20 runs)',
    '',
    overheadMs(folder, 'large-command', { workspace, grader: COMMAND, seeds: 20 }),
    ' ms',
  );
  const blobs = join(folder, 'ledgers/large.jsonl.blobs');
  const stored = fs
    .readdirSync(blobs)
    .reduce((total, name) => total + fs.statSync(join(blobs, name)).size, 0);
  show(`  copies of it that ${RUNS} runs store`, '', stored / 50e6, '', 1.1);

  console.log('\nRecording 1 KB lines of JSON, from launch to report');
  const [short, long] = [recording(folder, 250), recording(folder, 1000)];
  show('1,000 MB', '', long.rate, ' MB/s', 50, { atLeast: true });
  show('peak memory', '', long.peak, ' MB');
  show('  against that for 250 MB', '', long.peak / short.peak, '×', 1.5);
}
