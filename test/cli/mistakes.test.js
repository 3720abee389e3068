// What a new user gets wrong. Each error says what to do, and nothing is written.
import { expect, it } from 'vitest';
import { sweep } from '../support/sweep.js';

it.for([
  ['vew', /vew is no command[^]*Did you mean `replay view`/],
  ['rnu sweep.json', /Did you mean `replay run`/],
  ['report l.jsonl', /replay l\.jsonl --project report/],
  ['l.jsonl l.jsonl', /Name one ledger at a time/],
  ['frobnicate l.jsonl', /one ledger[^]*The commands are init, check, run/],
  ['sweep.json', /looks like a sweep file[^]*replay run sweep\.json/],
  ['rescore sweep.json l.jsonl', /takes the ledger first/],
  ['rescore l.jsonl', /replay rescore LEDGER SWEEP-FILE/],
  ['show l.jsonl', /Usage: replay show <ledger> <run>/],
  ['verify l.jsonl.lock', /is the lock of a ledger\s+Name l\.jsonl\./],
  ['append l.jsonl.lock', /is the lock of a ledger/],
  ['init agent.sh', /a file is in the way/],
])('replay %s', ([command, message]) => {
  const box = sweep();
  box.append([{ id: 1, task: 't', arm: 'a', pass: true }]);
  const stored = () => ['l.jsonl', 'l.jsonl.lock', 'sweep.json', 'agent.sh'].map(box.read);
  const before = stored();
  expect(box.run(command)).toEqual({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(message),
  });
  expect(stored()).toEqual(before);
});

it('is told of an arm without a name', () => {
  expect(sweep({ arms: { '': {} } }).go().stderr).toMatch(/arms\."" is empty/);
});
