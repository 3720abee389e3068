// The rules of what a salvage keeps are in salvage-rules.test.js.
import { rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { sha256 } from '../support/chain.js';
import { sweep, tasks, usage } from '../support/sweep.js';

/** A finished sweep of six runs at $1, in which the third run's output line is then spoilt. */
function damagedSweep(budgetUsd, spoil = (line) => line.replace('done', 'DONE')) {
  const config = { tasks: tasks(6), concurrency: 1, budget: { usd: budgetUsd, usdPerRun: 1 } };
  const box = sweep(config, `${usage(1)}; echo done`);
  box.finish();
  const lines = box.read('l.jsonl').split(/(?<=\n)/);
  const index = [...lines.keys()].filter((at) => lines[at].includes('"text":"done"'))[2];
  const [{ hash: head }, intact] = [box.entries().at(-1), box.entries()[index - 1]];
  box.write('l.jsonl', lines.with(index, spoil(lines[index])).join(''));
  return { ...box, line: index + 1, head, intact };
}

function rehashed(line) {
  const hashed = line.slice(0, line.lastIndexOf(',"hash":"'));
  return `${hashed},"hash":"${sha256(hashed)}"}\n`;
}

it('advises a salvage, after which a resume pays for nothing', () => {
  const box = damagedSweep(6);
  const verified = box.run('verify l.jsonl --format json');
  expect([verified.status, JSON.parse(verified.stdout)]).toMatchObject([
    3,
    { ok: false, line: box.line, entries: box.line - 1, head: box.intact.hash },
  ]);
  expect(box.go().stderr).toMatch(/replay repair \S*l\.jsonl --salvage/);

  expect(box.ok('repair l.jsonl --salvage').stdout).toContain(
    `Lost line ${box.line} (stream.event`,
  );
  expect(box.data('ledger.repaired')).toMatchObject([{ kind: 'salvage', head: box.head }]);
  box.finish();
  expect([box.launches().length, box.audit().money.usd]).toEqual([6, 6]);
  box.ok('rescore l.jsonl sweep.json --remeasure', { env: box.env });
  expect(box.data('run.remeasured')).toEqual([]);
  expect(box.ok('l.jsonl').stdout).toMatch(/repaired\s+by\s+a\s+salvage/);
  expect(box.run(`verify l.jsonl --expect ${box.head}`).stderr).toContain('before a salvage');
});

it('says what a plain repair cuts, counts that against the budget, and restores it later', () => {
  const box = damagedSweep(8);
  expect(box.ok('repair l.jsonl').stdout).toContain('4 finished runs and $4.00');
  for (const command of ['l.jsonl', 'audit l.jsonl']) {
    expect(box.ok(command).stdout).toMatch(/4\s+finished\s+runs\s+and\s+\$4\.00/);
  }
  expect(box.go().status).toBe(2);
  expect([box.launches().length, box.audit().money.usd]).toEqual([8, 8]);

  const [{ file }] = box.data('ledger.repaired');
  const cutBytes = box.read(file);
  rmSync(box.path(file));
  expect(box.run('repair l.jsonl --salvage')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`${file} is missing`),
  });
  box.write(file, cutBytes);
  box.ok('repair l.jsonl --salvage');
  box.finish();
  expect(box.launches()).toHaveLength(8);
  expect(box.audit()).toMatchObject({ cells: { scored: 6 }, money: { usd: 8 } });
  expect(box.ok('repair l.jsonl --salvage').stdout).toContain('Nothing to salvage');
});

it('says that a plain repair keeps a line which was edited and given a new hash', () => {
  const box = damagedSweep(6, (line) => rehashed(line.replace('done', 'DONE')));
  for (const command of ['repair l.jsonl', 'l.jsonl']) {
    expect(box.ok(command).stdout.replace(/\s+/g, ' ')).toContain(`Line ${box.line} was kept`);
  }
  expect(box.ok('repair l.jsonl --salvage').stdout).toContain('rewritten together with it');
  expect(box.holds('DONE')).toBe(false);
});

it('warns before it spends that the budget misses what an earlier version cut', () => {
  const box = damagedSweep(6);
  expect(box.ok('repair l.jsonl').stdout).not.toContain('was kept');
  const lines = box.read('l.jsonl').split(/(?<=\n)/);
  const uncounted = lines.at(-1).replace(/"charges":\[.*\],|"runs":4,/g, '');
  box.write('l.jsonl', lines.with(-1, rehashed(uncounted)).join(''));
  expect(box.go('--dry-run').stderr).toMatch(/Budgets do not count[^]*replay repair --salvage/);
});
