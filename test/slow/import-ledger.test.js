// One ledger into another: two machines, or two days, in one report.
import { cpSync, rmSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { sandbox } from '../support/command.js';
import { printJson, sweep, tasks, usage } from '../support/sweep.js';

const SCRIPT = `${usage(0.5)}; echo "$REPLAY_ARM" > note.txt; [ $REPLAY_ARM = b ] && echo done || echo no`;
const figures = ({ arms, comparisons }) => ({ arms, comparisons });

function machine(config, args = '', script = SCRIPT) {
  const box = sweep({ arms: { a: {}, b: {} }, tasks: tasks(3), ...config }, script);
  box.go(args);
  return box;
}
const into = (box, other, ...flags) =>
  box.run(['import', other.path('l.jsonl'), '--into', 'l.jsonl', ...flags]);

it('gives the same report, with output, diffs and spend, and adds nothing the second time', () => {
  const flaky = `[ -e "$OUT/once" ] || { touch "$OUT/once"; ${usage(0.1)}; exit 1; }; ${SCRIPT}`;
  const source = machine(
    { preflight: true, arms: { a: { rounds: 1 }, b: {} } },
    '',
    `[ $REPLAY_PHASE = run ] || { ${usage(0.01)}; echo ok; exit; }; ${flaky}`,
  );
  const box = sandbox();
  expect(into(box, source).stdout).toContain(`(ledger): added ${source.lines('runs').length} runs`);
  expect(figures(box.json())).toEqual(figures(source.json()));
  expect(box.json().notes.map(({ code }) => code)).toContain('steered');
  expect(box.json('--project cost').usd).toBe(source.json('--project cost').usd);
  for (const flag of ['--raw', '--diff']) {
    expect(box.ok(`show l.jsonl t1/b/0 ${flag}`).stdout).toBe(
      source.ok(`show l.jsonl t1/b/0 ${flag}`).stdout,
    );
  }
  box.ok('verify l.jsonl');

  const before = box.read('l.jsonl');
  into(box, source);
  expect(box.read('l.jsonl')).toBe(before);
  expect(into(source, box).stdout).toContain('added 0 runs');
  expect(into(box, box).stdout).toContain('added 0 runs');
});

it('pairs arms that ran on two machines, and rescores them together', () => {
  const [box, other] = [machine({}, '--arms a'), machine({}, '--arms b')];
  expect(into(box, other)).toMatchObject({ status: 0, stderr: '' });
  expect(box.json().comparisons).toMatchObject([
    { arm: 'b', tasks: 3, difference: 1, method: 'exact' },
  ]);
  rmSync(other.path('l.jsonl.blobs'), { recursive: true });
  box.configure({ defaults: { graders: [{ kind: 'file', path: 'note.txt', contains: 'a' }] } });
  box.ok('rescore l.jsonl sweep.json', { env: box.env });
  expect(box.json().comparisons[0].difference).toBe(-1);
  expect(box.go().stderr).toContain('Count them with --adopt');
});

it('counts another day as further seeds, or as other arms', () => {
  const [box, other] = [machine(), machine()];
  expect(into(box, other).stderr).toContain('6 cells were already filled');
  expect(box.json().arms).toMatchObject([
    { scored: 6, usd: 3 },
    { scored: 6, usd: 3 },
  ]);
  const days = sandbox();
  into(days, machine());
  into(days, other, '--rename-arm', 'a=a2,b=b2');
  expect(days.json().arms.map(({ arm, scored }) => `${arm} ${scored}`)).toEqual([
    'a 3',
    'b 3',
    'a2 3',
    'b2 3',
  ]);
});

it('reports a task whose content differs, and does not pair it', () => {
  const box = machine({}, '--arms a');
  const other = machine(
    { tasks: [{ id: 't0', prompt: 'Something else.' }, ...tasks(3).slice(1)] },
    '--arms b',
  );
  expect(into(box, other).stderr).toContain('the content of t0 differs');
  const { comparisons, notes } = box.json();
  expect(comparisons[0].tasks).toBe(2);
  expect(notes.find(({ code }) => code === 'different-tasks').message).toContain('t0');
  expect(into(box, other).stdout).toContain('added 0 runs');
});

it('refuses an arm that was set up otherwise, until it is named, and notes other graders', () => {
  const box = machine();
  const other = machine({
    arms: { a: { env: { MODE: 'fast' } } },
    defaults: { graders: [{ kind: 'answer', contains: 'no' }] },
  });
  const before = box.read('l.jsonl');
  expect(into(box, other)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('arm a was set up otherwise'),
  });
  expect(box.read('l.jsonl')).toBe(before);
  expect(into(box, other, '--rename-arm', 'a=a').status).toBe(0);
  expect(box.json().notes.map(({ code }) => code)).toContain('mixed-graders');
});

it('takes what a copy of the ledger has gained, a retry into its own cell', () => {
  const refusing = `[ -e "$OUT/go" ] || [ $REPLAY_TASK != t1 ] || { ${printJson({ type: 'replay.quota', message: 'spent' })}; exit 1; }; ${SCRIPT}`;
  const other = machine({}, '', refusing);
  const [fork, early] = [sandbox(), sandbox()];
  cpSync(other.path('l.jsonl'), fork.path('l.jsonl'));
  expect(into(early, other).stderr).toContain('it is unfinished');
  other.write('out/go', '');
  other.finish();
  for (const box of [fork, early]) {
    into(box, other);
    expect(box.json().arms).toEqual(other.json().arms);
  }
});

it('reads a gzipped ledger, and does without lost blobs', () => {
  const [box, other] = [sandbox(), machine()];
  box.write('other.gz', gzipSync(other.read('l.jsonl')));
  expect(box.ok('import other.gz --into l.jsonl').stderr).toContain('without their workspaces');
  expect(figures(box.json())).toEqual(figures(other.json()));
  box.ok('verify l.jsonl');
});
