import { expect, it } from 'vitest';
import { ledgerText } from '../support/chain.js';
import { sandbox } from '../support/command.js';
import { HASHES, LINES, TEXT } from '../support/small-ledger.js';

const damaged = TEXT.replace('completed', 'complete!');

it('exits 3 at damage, names the line, and prints no result', () => {
  const box = sandbox();
  box.write('l.jsonl', damaged);
  for (const command of [
    'l.jsonl',
    'verify l.jsonl',
    'append l.jsonl',
    'l.jsonl --project rollout',
  ]) {
    const { status, stdout, stderr } = box.run(command);
    expect({ status, stdout }).toEqual({ status: 3, stdout: '' });
    expect(stderr).toMatch(/damaged at line 4.*\n.*--until 2/);
  }
  expect(box.read('l.jsonl')).toBe(damaged);
  expect(box.json('--until 2').head).toBe(HASHES[2]);
  expect(box.run('l.jsonl --until 3').status).toBe(3);
});

it('repairs by cutting, keeps the cut bytes, and records it', () => {
  const box = sandbox();
  box.write('l.jsonl', damaged);
  expect(box.ok('repair l.jsonl').stdout).toContain('2 lines from line 4');
  const { type, data, seq } = box.entries().at(-1);
  expect({ type, seq, kind: data.kind }).toEqual({
    type: 'ledger.repaired',
    seq: 3,
    kind: 'damage',
  });
  expect(LINES.slice(0, 3).join('') + box.read(data.file)).toBe(damaged);

  const repaired = box.read('l.jsonl');
  expect(box.ok('repair l.jsonl').stdout).toContain('Nothing to cut');
  expect(box.read('l.jsonl')).toBe(repaired);
});

it('finds an earlier head with --expect, and misses it in a rewritten chain', () => {
  const box = sandbox();
  box.write('l.jsonl', TEXT);
  expect(box.ok(`verify l.jsonl --expect ${HASHES[2]}`).stdout).toContain('entry 2');
  box.write('l.jsonl', ledgerText([['note', null, {}]]));
  expect(box.run(`verify l.jsonl --expect ${HASHES[2]}`).status).toBe(3);
  expect(box.run('verify l.jsonl --expect ab').status).toBe(1);
});

it('warns of a torn tail on stderr, and prints the report', () => {
  const box = sandbox();
  box.write('l.jsonl', `${TEXT}{"seq":5,"ts":"20`);
  const { stdout, stderr } = box.ok('l.jsonl --format json');
  expect(JSON.parse(stdout).head).toBe(HASHES.at(-1));
  expect(stderr).toContain('torn tail');
});

it('repair cuts a well-hashed entry that breaks its schema', () => {
  const box = sandbox();
  box.write('l.jsonl', ledgerText([['verdict', 'r1', { pass: 'yes' }]]));
  box.ok('repair l.jsonl');
  expect(box.entries().map(({ type }) => type)).toEqual(['ledger.opened', 'ledger.repaired']);
});

it('repair exits 1 on a file that is not a ledger, and leaves it alone', () => {
  const box = sandbox();
  box.write('results', 'task,arm,pass');
  expect(box.run('repair results')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('results is not a ledger'),
  });
  expect(box.read('results')).toBe('task,arm,pass');
});
