import { statSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { isCleanedUp } from '../support/killed-storing.js';
import { seeded } from '../support/random.js';
import { cellOf, sweep, tasks, until, usage } from '../support/sweep.js';

const KILLS = 50;
// Whether a cell passes follows from its name alone.
const AGENT = `${usage(0.01)}; seq 3; sleep 0.01; echo "$CELL" | cksum | cut -c 3 > digit; echo done`;

function scripted() {
  const box = sweep(
    {
      tasks: tasks(25),
      arms: { a: {}, b: { files: { extra: { text: 'b' } } } },
      seeds: 3,
      concurrency: 3,
      budget: { usd: 100 },
      defaults: {
        workspace: 'w',
        setup: 'echo 5 > limit',
        graders: [{ kind: 'command', run: '[ $(cat digit) -lt $(cat limit) ]' }],
      },
    },
    AGENT,
  );
  box.write('w/file', 'start');
  return box;
}

const scores = (box) =>
  Object.fromEntries(
    box
      .runs()
      .filter(({ counts }) => counts)
      .map((run) => [cellOf(run), run.pass]),
  );

it(`ends with the scores of an unbroken sweep after SIGKILL at ${KILLS} seeded points`, async () => {
  const [unbroken, box] = [scripted(), scripted()];
  unbroken.finish();
  const random = seeded(1);
  const size = () => statSync(box.path('l.jsonl'), { throwIfNoEntry: false })?.size ?? 0;
  /** Each cell that the ledger showed as finished at a kill, and how long the launch log was then. */
  const finishedAt = new Map();

  for (let kill = 0; kill < KILLS; kill++) {
    // A point is so many more bytes of ledger, and then a pause, so that it suits any machine.
    const point = size() + random() * 12_000;
    const earlier = box.scratch();
    const { child, exited } = box.begin();
    await until(() => size() >= point);
    await setTimeout(random() * 10);
    child.kill('SIGKILL');
    expect((await exited).status).toBe(null);
    await until(() => isCleanedUp(box, earlier));
    const cells = size() > 0 ? box.json('--project checkpoint').cells : [];
    for (const cell of cells.filter(({ state }) => state === 'done').map(cellOf)) {
      if (!finishedAt.has(cell)) finishedAt.set(cell, box.launches().length);
    }
  }
  box.finish();
  expect(box.scratch()).toEqual([]);

  expect(scores(box)).toEqual(scores(unbroken));
  expect(new Set(Object.values(scores(box)))).toEqual(new Set([true, false]));
  expect(finishedAt.size).toBeGreaterThan(20);
  const launches = box.launches();
  expect([...finishedAt].filter(([cell, at]) => launches.includes(cell, at))).toEqual([]);
  // No launch went unrecorded, and every one beyond the plan is an orphan.
  const orphans = box.data('orphan.reconciled').length;
  expect(orphans).toBeGreaterThan(10);
  expect(box.runs()).toHaveLength(150 + orphans);
  expect(launches.length).toBeLessThanOrEqual(150 + orphans);
  expect(box.ok('verify l.jsonl').stdout).toMatch(/^OK/);
}, 300_000);
