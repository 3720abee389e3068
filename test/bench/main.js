// Runs the benchmarks that are named, or else all. Exits 1 if a target is missed.
import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { benchFleet } from './fleet.js';
import { benchLedger } from './ledger.js';
import { benchManyRuns } from './many-runs.js';
import { benchRunner, benchWorkspaces } from './runner.js';
import { benchScale } from './scale.js';
import { benchScheduler } from './scheduler.js';
import { benchWatching } from './watching.js';

const BENCHMARKS = {
  ledger: benchLedger,
  'many-runs': benchManyRuns,
  runner: benchRunner,
  scheduler: benchScheduler,
  workspaces: benchWorkspaces,
  watching: benchWatching,
  fleet: benchFleet,
  scale: benchScale,
};
const named = process.argv.slice(2);

console.log(`${cpus()[0].model}, ${availableParallelism()} cores, Node ${process.version}`);
for (const name of named.length > 0 ? named : Object.keys(BENCHMARKS)) {
  const folder = mkdtempSync(join(tmpdir(), 'replay-bench-'));
  console.log();
  await BENCHMARKS[name](folder).finally(() => rmSync(folder, { recursive: true }));
}
