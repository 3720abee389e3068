import { expect, it } from 'vitest';
import { ledgerBeside } from '../../support/formats.js';

const FILES = {
  'r.csv': 'task,arm,score\nt1,a,4\nt2,a,10\n',
  'swe.json': { 'o__x-1': { resolved: true } },
  'ungraded.json': { id: 'x', task_name: 't', trial_name: 't__1', agent_info: { name: 'a' } },
  'cost.jsonl': '{"version":1,"costCeilingUsd":5}\n',
};

it.each([
  ['ungraded.json', { scoreKey: 'reward' }, '--score-key'],
  ['ungraded.json', { scoreMax: 10 }, '--score-max'],
  ['ungraded.json', { passAt: 0 }, '--pass-at'],
  ['cost.jsonl', { arm: 'a' }, '--arm'],
  ['cost.jsonl', { seedOffset: 1 }, '--seed-offset'],
])('names a flag that %s has no use for: %j', async (name, options, flag) => {
  expect(await ledgerBeside(FILES).importWarnings(name, options)).toContain(
    `${name}: ${flag} does not apply to it, and had no effect`,
  );
});

it('names only the files that a flag does not apply to', async () => {
  const [box, other] = [ledgerBeside(FILES), ledgerBeside(FILES)];
  await other.import('ungraded.json');
  const names = ['r.csv', 'swe.json', box.put('other.jsonl', other.read('l.jsonl'))];
  expect((await box.importWarnings(names, { scoreMax: 10, passAt: 5 })).split('\n')).toEqual(
    ['swe.json', 'other.jsonl'].flatMap((name) =>
      ['--score-max', '--pass-at'].map(
        (flag) => `${name}: ${flag} does not apply to it, and had no effect`,
      ),
    ),
  );
});
