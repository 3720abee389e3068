import { expect, it } from 'vitest';
import { holdout, loop, seat, TASKS } from '../support/loop.js';
import { claudeRun, git } from '../support/sweep.js';

const HIDDEN = /t0|t3|h0|Hold|hush/;
const SECRETS = TASKS.map((task, index) =>
  index % 3 === 0
    ? { ...task, prompt: `A hush-hush prompt, number ${index}.`, tags: ['hush'] }
    : task,
);

/** All that a seat can see without leaving its folder, less what differs in any two runs. */
const KEEP = `{ cat "$KEPT.prompt"; env | grep -v -e ^OUT= -e ^HOME= -e /tmp -e MARK | sort; git log --all --format=%B;
  find . -path ./.git -prune -o -type f -print | sort | while read -r f; do echo "$f"; cat "$f"; done; } > "$KEPT.seen"`;

function loopWhere(privateTasks) {
  const box = loop(
    {
      a: `${KEEP}; skill a$G t$G`,
      b: `${KEEP}; skill b$G t2`,
      loud: `${KEEP}; skill c$G t1; claim 'seen privately'`,
      optimiser: seat(`ask 1 $(cat $OUT/id); ask 2 unheard-of; ask 3 t1; ${KEEP}; hook d$G true`, {
        evaluations: 3,
      }),
      merger: seat(KEEP, { merge: true }),
    },
    { generations: 2, analyst: seat(`${KEEP}; ANSWER=$(cat .evidence/results.md)`) },
    { tasks: [...SECRETS, ...holdout(1)] },
  );
  box.write('out/id', 't0');
  box.write(
    'out/before',
    `case $REPLAY_TASK in t0|t3) echo 'seen privately, hush' >&2; ${privateTasks};; esac`,
  );
  box.finish();
  const seen = ['1.analyst', '1.a', '2.analyst', '2.a', '2.loud', '2.optimiser', '2.merger'].map(
    (name) => box.read(`out/generation-${name}.0.seen`),
  );
  return { box, seen: [...seen, box.read('out/replies')] };
}

it("hands a proposer no private task's id, prompt or result", () => {
  const { box, seen } = loopWhere('true');
  expect(box.read('l.jsonl')).toMatch(/hush/);
  expect(box.verdicts()).toMatchObject({ 'g1-a': 'accepted', 'g1-loud': 'rejected-prefilter' });
  expect(seen[3]).toMatch(/Do t1[^]*Do t2/);
  expect(seen[3]).toMatch(
    /An analyst's diagnosis[^]*\| t1 \|[^]*Pareto parents[^]*skills\/a1[^]*skills\/b1/,
  );
  for (const text of seen) expect(text).not.toMatch(HIDDEN);

  // Other private results, which change verdicts and counts and not who is kept, change nothing that is seen.
  const other = loopWhere(`echo done; [ $REPLAY_ARM != g1-optimiser ] || exit 1`);
  expect(other.box.rows()[0].resolved).toBe(box.rows()[0].resolved + 2);
  expect(other.box.verdicts()['g1-optimiser']).not.toBe(box.verdicts()['g1-optimiser']);
  const steady = (text) => text.replace(/Run \w{12}|[\d.]+ s,|"wallSeconds":[\d.]+/g, '');
  expect(other.seen.map(steady)).toEqual(seen.map(steady));
}, 300_000);

it.for([
  ["the loop's file", (box) => box.write('repo/copy.json', box.read('loop.json'))],
  ['a private prompt', (box) => box.write('repo/notes.md', `Try: ${SECRETS[3].prompt}`)],
  ['a private fixture', (box) => box.write('repo/fixtures/t0/file', 'x')],
])('refuses a base commit that holds %s', ([, add]) => {
  const tasks = SECRETS.map((task) =>
    task.id === 't0' ? { ...task, workspace: 'repo/fixtures/t0' } : task,
  );
  const box = loop({ a: 'true' }, {}, { tasks });
  add(box);
  git(box.repo, 'add', '.');
  git(box.repo, 'commit', '-qm', 'more');
  box.write('repo/fixtures/t0/untracked', 'x');
  expect(box.go()).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('holds private tasks'),
  });
  expect(box.launches()).toEqual([]);
});

it("stops a candidate whose proposer read the loop's file, and hides its diff from the others", () => {
  const box = loop({ a: 'true' }, { generations: 2 });
  box.write(
    'peek.sh',
    `echo hush > skills/a\n${claudeRun([['Read', { file_path: box.path('loop.json') }]])}`,
  );
  const nosy = { agent: { kind: 'command', argv: ['sh', './peek.sh'], stream: 'claude' } };
  box.configure({ activation: false, seats: { nosy, other: KEEP } });
  box.finish();
  expect(box.rows()[0]).toMatchObject({
    verdict: 'rejected-prefilter',
    reason: expect.stringMatching(/^privacy/),
  });
  expect(box.read('out/generation-2.other.0.seen')).not.toMatch(HIDDEN);
});

it('takes a briefing of your own, and keeps its rules', () => {
  const box = loop({ a: 'true' }, { briefing: 'briefing.md', goal: 'Be quick.' });
  box.write('briefing.md', '\ufeffOur own words.\r\n');
  box.finish();
  expect(box.prompt(1, 'a')).toMatch(
    /^Our own words\.\n\n## Goal\n\nBe quick\.\n\n## Rules\n\n- Change only skills\//,
  );
});

it("refuses a base commit that holds a private task's hidden tests, and not a shared grader", () => {
  const graded = (hidden) => [{ kind: 'command', run: ['sh', './repo/check.sh'], hidden }];
  const tasks = (hidden) =>
    SECRETS.map((task) => ({ ...task, graders: graded(task.id === 't0' ? hidden : undefined) }));
  const box = loop(
    { a: 'true' },
    {},
    { tasks: tasks('repo/t0') },
    { 't0/test': 'x', 'check.sh': 'false' },
  );
  expect(box.go()).toMatchObject({ status: 1, stderr: expect.stringContaining('tasks, in t0,') });
  box.configure({}, { tasks: tasks() });
  box.finish();
});

it('runs no candidate with a link that leads out of the repository', () => {
  const linking = (script) => `skill a t0; ${script}`;
  const box = loop({
    absolute: linking('ln -s $OUT/../loop.json skills/link'),
    upward: linking('ln -s ../../x skills/link'),
    roundabout: linking('ln -s .. skills/top; ln -s top/.. skills/link'),
    inside: linking('ln -s ../README skills/link'),
  });
  box.finish();
  const refused = { reason: 'link: skills/link would lead out of the repository' };
  expect(box.rows()).toMatchObject([refused, refused, refused, { verdict: 'accepted' }]);
  expect(box.logged('smoke')).toHaveLength(1);
});
