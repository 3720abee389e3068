// Sweeps of scripted agents that the library runs in this process. Only for agents of kind command.
import { lastValueFrom } from 'rxjs';
import { wholeSweep } from '../../projections/sweep/fold-sweep.js';
import { cellName } from '../../projections/sweep/sweep.js';
import { audit, rescore, runs, runSweep } from '../../src/index.js';
import { loadChanges } from '../../src/workspace/evidence.js';
import { tempLedger } from './source.js';
import { writeSweep } from './sweep.js';

function replaceEnvironment(env) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
}

/** Runs `action` in a folder and with only these variables, so that no script sees the real ones. */
async function isolated(cwd, env, action) {
  const [realCwd, realEnv] = [process.cwd(), { ...process.env }];
  process.chdir(cwd);
  replaceEnvironment(env);
  try {
    return await action();
  } finally {
    replaceEnvironment(realEnv);
    process.chdir(realCwd);
  }
}

/** A `tempLedger` with a sweep beside it. The arguments are those of `writeSweep`. */
export function librarySweep(config, script) {
  const ledger = tempLedger();
  const written = writeSweep(ledger, config, script);
  // Nearly every test sweep is too small to be significant. A test of that passes its own onWarning.
  const onWarning = (text) => /can ever be significant/.test(text) || ledger.onWarning(text);
  const inside = (action, env) => isolated(ledger.cwd, { ...written.env, ...env }, action);

  /** Returns why the sweep stopped. `options` are those of `runSweep`. */
  async function go({ file = 'sweep.json', env, ...options } = {}) {
    let stopped;
    const all = { ledger: 'l.jsonl', onWarning, onStop: (stop) => (stopped = stop), ...options };
    await inside(() => lastValueFrom(runSweep(file, all)), env);
    return stopped;
  }

  return {
    ...ledger,
    ...written,
    go,
    /** Like `go`, but throws wherever the command would not exit with 0. */
    async finish(options) {
      const stop = await go(options);
      if (['finished', 'decided', 'futility'].includes(stop.reason)) return stop;
      throw new Error(`stopped early: ${stop.reason}: ${stop.detail}`);
    },
    rescore: () => inside(() => rescore('l.jsonl', 'sweep.json', { onWarning })),
    audit: () => audit(ledger.file, { onWarning }),
    runs: async () => (await ledger.project(runs())).filter(({ phase }) => phase === 'run'),
    /** What a cell's run changed, such as `added a.txt`. */
    async changes(name = 't0/a/0') {
      const { cells } = await ledger.project(wholeSweep);
      const { run } = [...cells.values()].find((cell) => cellName(cell) === name);
      const changes = await loadChanges(ledger.file, run, (text) => text, onWarning);
      return changes.map(({ change, path }) => `${change} ${path}`);
    },
  };
}
