import { expect, it } from 'vitest';
import { rollout } from '../../../../src/index.js';
import { jsonLines, parseLines } from '../../../support/command.js';
import { event } from '../../../support/results.js';
import { librarySweep } from '../../../support/runner.js';
import { errorOf } from '../../../support/source.js';
import { tasks } from '../../../support/sweep.js';

const ROLLOUT = { rollout: 'r.jsonl' };

const replayed = async (box) => jsonLines(await box.emitted(rollout()));
const written = (box) => (box.exists('r.jsonl') ? parseLines(box.read('r.jsonl')) : []);

it('takes in a receipt and a rescore, also when nothing is left to run', async () => {
  const box = librarySweep({ tasks: tasks(2) });
  await box.finish(ROLLOUT);
  await box.append([event('cost.receipt', written(box)[0].rollout_id, { usd: 7 })]);
  box.configure({ defaults: { graders: [{ kind: 'answer', contains: 'other' }] } });
  await box.rescore();
  await box.finish(ROLLOUT);
  expect(written(box)).toMatchObject([{ cost: { usd: 7 } }, { outcome: { reward: 0 } }]);
  expect(box.read('r.jsonl')).toBe(await replayed(box));
  await box.finish({ ...ROLLOUT, fresh: true });
  expect(box.read('r.jsonl')).toBe(await replayed(box));
});

it('is no part of a workspace that holds it', async () => {
  const box = librarySweep(
    { tasks: tasks(3, { workspace: 'fixture' }), concurrency: 1 },
    'sleep 0.3; echo done',
  );
  box.write('fixture/a.txt', 'a');
  await box.finish({ rollout: 'fixture/r.jsonl' });
  await box.finish({ rollout: 'fixture/r.jsonl' });
  expect(box.launches()).toHaveLength(3);
});

it('refuses, before any launch, a file that is not its own', async () => {
  const [box, other] = [librarySweep(), librarySweep()];
  await other.finish(ROLLOUT);
  const files = {
    'notes.txt': 'mine\n',
    'theirs.jsonl': other.read('r.jsonl'),
    ledger: other.read('l.jsonl'),
  };
  for (const [name, content] of Object.entries(files)) box.write(name, content);
  for (const [path, message] of [
    ['l.jsonl', 'is a ledger'],
    ['l.jsonl.lock', 'belongs to a ledger'],
    ['ledger', 'is a ledger'],
    ['notes.txt', 'line 1: it is no rollout line of this ledger'],
    ['theirs.jsonl', 'line 1: it is no rollout line of this ledger'],
    ['out', 'needs a file'],
    ['-', 'needs a file'],
    ['notes.txt/r.jsonl', `cannot write ${box.path('notes.txt/r.jsonl')}`],
  ]) {
    expect(await errorOf(box.go({ rollout: path }))).toMatchObject({
      code: 'bad-input',
      message: expect.stringContaining(message),
    });
  }
  for (const [name, content] of Object.entries(files)) expect(box.read(name)).toBe(content);

  expect([box.launches(), box.exists('r.jsonl')]).toEqual([[], false]);
});
