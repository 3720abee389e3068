// Arms that were run into ledgers of their own, and then imported into one.
import { expect, it } from 'vitest';
import { report } from '../../../../projections/report/report.js';
import { replay } from '../../../../replay/replay.js';
import { importFiles } from '../../../../src/formats/import-files.js';
import { ledgerText } from '../../../support/chain.js';
import { tempFolder } from '../../../support/folder.js';

const USUAL = { version: '2.1.0', model: 'claude-sonnet-4-5', requested: 'sonnet', runner: 'r' };

function ledgerOf(arms, { outcome, ...changes }) {
  const { version, model, requested, runner } = { ...USUAL, ...changes };
  const agent = { kind: 'claude', model: requested };
  const plan = { tasks: [{ id: 't' }], arms: arms.map((name) => ({ name })), seeds: 1, outcome };
  return ledgerText([
    ['sweep.planned', null, plan],
    ...arms.flatMap((arm) => [
      ['run.started', arm, { task: 't', arm, seed: 0, runner, agent }],
      ['run.finished', arm, { status: 'completed', version, model, models: [model] }],
      ['verdict', arm, { pass: true, score: 0.5 }],
    ]),
  ]);
}

async function reportOfAll(...ledgers) {
  const box = tempFolder();
  const paths = ledgers.map((text, index) => box.write(`${index}.jsonl`, text));
  await importFiles(paths, box.path('all.jsonl'));
  return (await replay(box.path('all.jsonl'), { it: report() })).it;
}

const cautionsOf = ({ notes }) =>
  notes
    .filter(({ code }) => code !== 'too-few-tasks')
    .map(({ code, message }) => `${code} ${message}`);

it.each([
  [{}, []],
  [{ version: '2.2.0' }, [/^agent-changed .*version.*2.2.0 against 2.1.0/]],
  [{ model: 'claude-sonnet-5' }, [/^agent-changed .*claude-sonnet-5 against claude-sonnet-4-5/]],
  [{ model: 'claude-sonnet-4-5-20250929' }, []],
  [{ model: 'claude-opus-4-5', requested: 'opus' }, []],
])('says that the arms were not interleaved, and what changed: %j', async (changes, more) => {
  const result = await reportOfAll(
    ledgerOf(['main'], {}),
    ledgerOf(['proposed'], { runner: 'later', ...changes }),
  );
  expect(cautionsOf(result)).toEqual(
    [/^not-interleaved proposed against main/, ...more].map((each) => expect.stringMatching(each)),
  );
});

it('says nothing of arms that one runner interleaved', async () => {
  expect(cautionsOf(await reportOfAll(ledgerOf(['main', 'proposed'], {})))).toEqual([]);
});

it('compares them on the outcome that their sweep file chose', async () => {
  const ledgers = ['main', 'proposed'].map((arm) => ledgerOf([arm], { outcome: 'score' }));
  expect((await reportOfAll(...ledgers)).outcome).toBe('score');
});
