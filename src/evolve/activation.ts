/** Tests a candidate's activation predicate on stored runs, each written out as a folder. */
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { badInput } from '../../ledgers/errors.js';
import { isType } from '../../ledgers/events/events.js';
import { tasksOfLoop, type Candidate } from '../../projections/sweep/loop-state.js';
import { cellName, isFinal, type Run } from '../../projections/sweep/sweep.js';
import { readLineBytes } from '../../replay/run-entries.js';
import { runTaskCommand } from '../runner/attempt/starting-point.js';
import { getRequired } from '../runner/planning/experiment.js';
import { describeExit, isInstalled, type CaptureResult } from '../system/processes/capture.js';
import type { JobDirectory } from '../system/processes/supervisor.js';
import { applyLayers } from '../workspace/item.js';
import { writeTree } from '../workspace/working-copy.js';
import { loopOf, type LoopRunner } from './loop-runner.js';
import type { Predicate } from './predicate.js';

const TIMEOUT_SECONDS = 120;
const MAX_NOTES = 10;

/** Writes `stdout`, `stderr`, and under `ws/` the files that the run added or changed. */
async function writeRunFolder(
  { context: { ledger, layers } }: LoopRunner,
  run: Run,
  folder: string,
): Promise<void> {
  const { changes } = run.end?.evidence ?? {};
  await layers.open(changes ? { changes } : {}, (workspaces) => {
    const files = workspaces.changes.filter(({ kind }) => kind === 'file');
    return writeTree(
      applyLayers([files.map((item) => ({ ...item, path: `ws/${item.path}` }))]),
      folder,
    );
  });
  const fileOf = (fd: number) => join(folder, fd === 1 ? 'stdout' : 'stderr');
  for (const fd of [1, 2]) writeFileSync(fileOf(fd), '');
  for await (const entry of ledger.readEntries(run.id)) {
    if (!isType(entry, 'stream.event')) continue;
    const end = Buffer.from(entry.data.eol === false ? '' : '\n');
    appendFileSync(
      fileOf(entry.data.fd),
      Buffer.concat([await readLineBytes(ledger.path, entry.data), end]),
    );
  }
}

/**
 * A script is a proposer's own code, so it runs in the sweep's sandbox, without the sweep's
 * variables.
 */
function runPredicate(
  runner: LoopRunner,
  predicate: Predicate,
  run: Run,
  directory: JobDirectory,
): Promise<CaptureResult> {
  const { script, pattern, files = [] } = predicate;
  const env = { PATH: process.env.PATH, HOME: directory.folder, RUN_DIR: directory.workspace };
  const grep = fileURLToPath(new URL('grep.cjs', import.meta.url));
  const command = script
    ? // The leading space keeps a script that starts with ./ from being taken for a file of the sweep's.
      {
        run: [isInstalled('bash', env) ? 'bash' : 'sh', '-c', ` ${script}`],
        wrap: runner.file.sweep.config.wrap ?? [],
      }
    : { run: [process.execPath, grep, JSON.stringify([pattern, ...files])], inputs: [grep] };
  const task = getRequired(runner.experiment.tasks, run.start.task);
  return runTaskCommand(
    runner.context,
    task,
    { wrap: [], ...command, timeout: TIMEOUT_SECONDS },
    directory,
    env,
    'predicate',
  );
}

/** Tests the predicate on the runs of the arms in `on` until it fires, and records the result. */
export async function checkActivation(
  runner: LoopRunner,
  { arm, proposal }: Candidate,
  on: string[],
): Promise<void> {
  const { ledger, supervisor } = runner.context;
  const tasks = new Set(tasksOfLoop(loopOf(runner)));
  const runs = ledger.state.sweep.cells
    .values()
    .flatMap(({ task, arm, run }) =>
      run && on.includes(arm) && tasks.has(task) && isFinal(run.end?.status) ? run : [],
    );
  const [evidence, warnings]: [string[], string[]] = [[], []];
  let fired: boolean | null = runs.length > 0 ? false : null;
  let tried = 0;
  for (const run of runs) {
    if (!proposal.predicate || fired !== false) break;
    const { predicate } = proposal;
    const result = await supervisor.withJobDirectory(async (directory) => {
      await writeRunFolder(runner, run, directory.workspace);
      return runPredicate(runner, predicate, run, directory);
    });
    tried++;
    const where = cellName(run.start);
    if (result.exitCode === null && !result.timedOut) {
      throw badInput(`an activation script cannot be run: ${describeExit(result)}`, 'Mend wrap.');
    }
    if (result.exitCode === 0) {
      fired = true;
      evidence.push(
        ...(result.stdout.trim() || 'the script exited 0')
          .split('\n')
          .map((line) => `${where} ${line.slice(0, 300)}`),
      );
    } else if (result.exitCode !== 1 || result.output !== result.stdout.trim()) {
      warnings.push(`${where}: ${describeExit(result).slice(0, 300)}`);
    }
    // A predicate that times out on the baseline or the parent has not been shown to stay silent
    // there.
    if (result.timedOut && !on.includes(arm)) fired = null;
  }
  await ledger.append({
    type: 'activation.checked',
    run: null,
    data: {
      arm,
      on,
      runs: tried,
      fired,
      evidence: evidence.slice(0, MAX_NOTES),
      warnings: warnings.slice(0, MAX_NOTES),
    },
  });
}
