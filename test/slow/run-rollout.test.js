import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parseLines } from '../support/command.js';
import { rolloutSchema } from '../support/rollout-schema.js';
import { sweep, tasks, until, usage } from '../support/sweep.js';

const FLAG = '--rollout r.jsonl';
/** The third launch and all after it wait for the file `go`. */
const PAUSING = `[ $(wc -l < "$OUT/run") -lt 3 ] || until [ -e "$OUT/go" ]; do sleep 0.05; done
${usage(0.5)}; echo "done $CELL"`;

const replayed = (box) => box.ok('l.jsonl --project rollout').stdout;
const written = (box) => (box.exists('r.jsonl') ? parseLines(box.read('r.jsonl')) : []);
const rewards = (box) => written(box).filter(({ outcome }) => outcome.reward === 1).length;

async function paused(config) {
  const box = sweep({ tasks: tasks(4), concurrency: 1, ...config }, PAUSING);
  const running = box.begin(FLAG);
  await until(() => rewards(box) === 2 && box.launches().length === 3);
  return [box, running];
}

it('is current while runs settle, and equals a replay after a kill and a resume', async () => {
  const [box, running] = await paused();
  expect(box.read('r.jsonl')).toBe(replayed(box));
  running.child.kill('SIGKILL');
  await running.exited;
  box.write(`r.jsonl.${written(box)[0].run_id}.partial`, '{"schema":"tang');
  box.write('out/go', '');
  box.finish(FLAG);
  expect(box.read('r.jsonl')).toBe(replayed(box));
  expect(written(box).map((line) => rolloutSchema.parse(line).outcome.metrics.counts)).toEqual([
    true,
    true,
    false,
    true,
    true,
  ]);
  expect(readdirSync(box.cwd).filter((name) => name.endsWith('.partial'))).toEqual([]);
});

it('rewrites an early line that a retry changes, far back in a large ledger, and is never torn', async () => {
  const box = sweep(
    { tasks: tasks(6), concurrency: 2 },
    `if mkdir "$OUT/once" 2>/dev/null; then exit 1; fi
    head -c 900000 /dev/zero | tr '\\0' x | fold -w 5000
    # The later runs wait for a first update, so that one is seen however slow the machine is.
    [ $(wc -l < "$OUT/run") -ge 5 ] && until [ -s "$OUT/../r.jsonl" ]; do sleep 0.05; done
    sleep 0.3; echo done`,
  );
  const running = box.begin(FLAG);
  const counts = new Set();
  await until(() => counts.add(written(box).length) && running.child.exitCode !== null);
  expect(counts.size).toBeGreaterThan(2);
  expect(written(box)[0].outcome.metrics).toMatchObject({ status: 'error', counts: false });
  expect(box.read('r.jsonl') === replayed(box)).toBe(true);
});

it('writes it again if it is deleted', async () => {
  const [box, running] = await paused();
  rmSync(box.path('r.jsonl'));
  await until(() => rewards(box) === 2);
  box.write('out/go', '');
  expect((await running.exited).status).toBe(0);
  expect(box.read('r.jsonl')).toBe(replayed(box));
});

it.each([
  ['a folder', (box) => mkdirSync(box.path('r.jsonl')), 'r.jsonl/.'],
  ['another file', (box) => box.write('r.jsonl', 'mine\n'), 'r.jsonl'],
])('finishes the sweep when %s takes its place, and says so', async (_, replace, left) => {
  const [box, running] = await paused();
  rmSync(box.path('r.jsonl'));
  replace(box);
  await until(() => running.said().includes('no run is affected'));
  box.write('out/go', '');
  expect(await running.exited).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('r.jsonl is not up to date'),
  });
  expect(box.json().arms).toMatchObject([{ passed: 4 }]);
  expect(box.exists(left)).toBe(true);
  if (left === 'r.jsonl') expect(box.read(left)).toBe('mine\n');
});
