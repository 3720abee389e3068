// Windows and musl are imitated: the test machine is neither.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT, SAMPLE } from '../support/command.js';
import { sweep } from '../support/sweep.js';

const PLATFORMS = {
  Windows: "Object.defineProperty(process, 'platform', { value: 'win32' });",
  musl: "process.dlopen = () => { throw new Error('Error loading shared library ld-linux-x86-64.so.2'); };",
};
const WRITING = [
  'run sweep.json --ledger new/l.jsonl',
  'append new/l.jsonl',
  'import r.csv --into new/l.jsonl',
  'amend l.jsonl --exclude-task t --reason why',
  'repair l.jsonl --salvage',
  'rescore l.jsonl sweep.json',
  'check sweep.json',
  'evolve loop.yaml',
  'certify loop.yaml',
  'worker --nats 127.0.0.1:1 --cache cache',
];

it.for(Object.keys(PLATFORMS))('on %s, reads, and refuses to write in one sentence', (name) => {
  const box = sweep();
  box.write('r.csv', 'task,arm,pass\nt,a,1\n');
  box.ok('import r.csv --into l.jsonl');
  const env = { ...box.env, NODE_OPTIONS: `--require ${box.write('p.cjs', PLATFORMS[name])}` };
  const files = () => readdirSync(box.cwd, { recursive: true });
  const before = files();

  for (const command of WRITING) {
    expect(box.run(command, { env }), command).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(new RegExp(`^error: [^\\n]*${name}[^\\n]*\\n$`)),
    });
  }
  const script = `
    const library = await import(${JSON.stringify(join(ROOT, 'dist/index.js'))});
    const print = (error) => console.log(error.name, error.code);
    await library.openLedger('new/l.jsonl').catch(print);
    await library.importFiles(['r.csv'], 'new/l.jsonl').catch(print);
    await library.rescore('l.jsonl', 'sweep.json').catch(print);
    await library.runSweep('sweep.json').forEach(() => {}).catch(print);`;
  const options = { cwd: box.cwd, env, encoding: 'utf8' };
  const { stdout } = spawnSync(process.execPath, ['--input-type=module', '-e', script], options);
  expect(stdout).toBe('ReplayError unsupported\n'.repeat(4));
  expect(files()).toEqual(before);

  for (const command of [
    SAMPLE,
    'verify l.jsonl',
    'audit l.jsonl',
    'run sweep.json --ledger new.jsonl --mode dry-run',
  ]) {
    box.ok(command, { env });
  }
});
