// Passes are counted in bytes read, which Linux reports, so that no test is timed.
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from '../support/command.js';
import { holdout, loop, TASKS } from '../support/loop.js';
import { sweep } from '../support/sweep.js';

const PRINTS_20_MB = 'yes $(printf %010000d 0) | head -2000';
const COUNTER = { NODE_OPTIONS: `--require "${join(ROOT, 'test/support/bytes-read.cjs')}"` };

/** A command's own start reads some megabytes too, so the same command is run with no output. */
function passes(make, commands) {
  const [quiet, loud] = [make(':'), make(PRINTS_20_MB)];
  const extra = (measure) => measure(loud) - measure(quiet);
  const bytes = extra((box) => statSync(box.path('l.jsonl')).size);
  return commands.map((command) => {
    const read = extra((box) => {
      const { stderr } = box.ok(command, { env: { ...box.env, ...COUNTER } });
      return Number(/rchar: (\d+)\s*$/.exec(stderr)[1]);
    });
    return Math.round(read / bytes);
  });
}

const onLinux = it.runIf(existsSync('/proc/self/io'));

onLinux('reads a sweep once to resume it, report it, or show a run', () => {
  const finished = (print) => {
    const box = sweep({ seeds: 2 }, `[ $REPLAY_SEED = 0 ] && ${print} >&2; echo done`);
    box.finish();
    return box;
  };
  const commands = [
    'run sweep.json --ledger l.jsonl',
    'l.jsonl',
    'audit l.jsonl',
    'show l.jsonl t0/a/1',
    'tail l.jsonl --exit-when-done',
  ];
  expect(passes(finished, commands)).toEqual([1, 1, 1, 1, 1]);
});

onLinux('reads a loop once to resume it, or its certification', () => {
  const certified = (print) => {
    const tasks = [...TASKS, ...holdout(6)];
    const box = loop({ a: 'skill a t0 h0 h1 h2 h3 h4 h5' }, {}, { tasks });
    box.write('out/before', `mkdir "$OUT/once" 2>/dev/null && ${print} >&2`);
    box.finish();
    box.certify();
    return box;
  };
  const commands = ['evolve', 'certify'].map((name) => `${name} loop.json --ledger l.jsonl`);
  expect(passes(certified, commands)).toEqual([1, 1]);
});
