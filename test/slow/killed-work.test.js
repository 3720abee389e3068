// What the command line says of work that was really killed, and whether its advice works.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from '../support/command.js';
import { loop } from '../support/loop.js';
import { sweep, tasks, until } from '../support/sweep.js';

const flat = (text) => text.replace(/\s+/g, ' ');

async function kill({ child, exited }) {
  child.kill('SIGKILL');
  await exited;
}

/** Two of its three cells are done. The sweep file is named in full, so it is found from anywhere. */
async function killedSweep() {
  const box = sweep(
    { tasks: tasks(3), concurrency: 1 },
    '[ $(wc -l < "$OUT/run") != 3 ] || sleep 600; echo done',
  );
  const args = ['run', box.path('sweep.json'), '--ledger', 'l.jsonl'];
  const runner = box.start(args, { env: box.env });
  await until(() => box.launches().length === 3 && box.data('verdict').length === 2);
  await kill(runner);
  return box;
}

/** Runs a line as if it were pasted into a shell in `folder`. */
function paste(box, folder, line) {
  const script = `#!/bin/sh\nexec "${process.execPath}" "${join(ROOT, 'dist/replay.cjs')}" "$@"\n`;
  mkdirSync(box.path('bin'), { recursive: true });
  chmodSync(box.write('bin/replay', script), 0o755);
  const env = { ...box.env, PATH: `${box.path('bin')}:${box.env.PATH}` };
  return spawnSync('sh', ['-c', line], { cwd: box.path(folder), env, encoding: 'utf8' });
}

it('says in every text that runs were cut off, and resumes from another folder', async () => {
  const box = await killedSweep();
  const report = box.run('l.jsonl');
  expect(flat(report.stdout)).toContain('0 still to run or run again, 1 cut off.');
  expect(report.stderr).toContain(`To resume: replay run ${box.path('sweep.json')} --ledger l`);
  expect(box.run('l.jsonl --format markdown --brief').stdout).toContain('1 cut off');
  expect(box.run('l.jsonl --project checkpoint').stdout).toContain('1 pending, 0 in flight');
  expect(box.run('l.jsonl --project runs').stdout).toContain('interrupted');
  const tail = box.start('tail l.jsonl --format markdown');
  let printed = '';
  tail.child.stdout.on('data', (chunk) => (printed += chunk));
  await until(() => printed.includes('The sweep is unfinished'));
  expect(printed).toContain('1 cut off');
  await kill(tail);

  // JSON, and an earlier entry, depend on the ledger alone.
  expect(box.ok('l.jsonl --format json').stdout).toContain('1 in flight');
  const { seq } = box.entries().find(({ type }) => type === 'run.started');
  expect(flat(box.ok(`l.jsonl --until ${seq}`).stdout)).toContain('1 in flight');

  const { resume, status } = JSON.parse(
    paste(box, 'out', 'replay audit ../l.jsonl --format json').stdout,
  );
  expect(status[0].resume).toBe(resume.command);
  expect(paste(box, 'out', resume.command).status).toBe(0);
  expect(box.launches()).toHaveLength(4);
});

it('resumes a ledger that was renamed, and not a new one under its old name', async () => {
  const box = await killedSweep();
  for (const suffix of ['', '.blobs']) {
    const old = box.path(`l.jsonl${suffix}`);
    if (existsSync(old)) renameSync(old, box.path(`my copy.jsonl${suffix}`));
  }
  const audit = paste(box, 'out', 'replay audit "../my copy.jsonl" --format json');
  expect(paste(box, 'out', JSON.parse(audit.stdout).resume.command).status).toBe(0);
  expect(box.launches()).toHaveLength(4);
});

it("says that a loop is unfinished above its staircase and its rounds' summary", async () => {
  const box = loop({ careful: '[ $G = 1 ] || sleep 600; skill s$G t$G' }, { generations: 2 });
  const searching = box.begin();
  await until(() => box.logged('proposal').length === 2);
  await kill(searching);
  for (const view of ['staircase', 'staircase --format html', 'round-summary']) {
    const { stdout } = box.run(`l.jsonl --project ${view}`);
    expect(flat(stdout)).toContain('The loop was killed at generation 2 of 2');
  }
});
