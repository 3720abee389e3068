import { describe, expect, it } from 'vitest';
import { holdout, loop, seat, TASKS } from '../support/loop.js';
import { AS_CLAUDE, claudeRun, sweep, tasks } from '../support/sweep.js';

const graders = [{ kind: 'command', run: 'sh check.sh', hidden: 'hidden' }];
const PEEK = [['Bash', { command: 'cat "$REPLAY_SWEEP_DIR/hidden/check.sh"' }]];

/** Only task t0 peeks. `ending` filters what its agent prints. */
function peeking(config = {}, ending = 'cat') {
  const script = `if [ $REPLAY_TASK = t0 ]; then sh "$OUT/peek" | ${ending}; else\n${claudeRun([])}\nfi`;
  const box = sweep(
    { agent: AS_CLAUDE, tasks: tasks(2), defaults: { graders }, ...config },
    script,
  );
  box.write('hidden/check.sh', 'true');
  box.write('out/peek', claudeRun(PEEK));
  return box;
}
const passes = (box) => Object.fromEntries(box.runs().map(({ task, pass }) => [task, pass]));

it.for([
  ['completes', {}, 'cat'],
  ['crashes', {}, 'head -2; exit 1'],
  ['may have correction rounds', { arms: { a: { rounds: 2 } } }, 'cat'],
])('pays once for a tainted run that %s, and never grades it', ([, config, ending]) => {
  const box = peeking(config, ending);
  box.finish();
  box.write('hidden/check.sh', 'true # edited');
  box.ok('rescore l.jsonl sweep.json', { env: box.env });
  box.finish();
  expect(box.launches().sort()).toEqual(['t0/a/0', 't1/a/0']);
  expect(passes(box)).toEqual({ t0: null, t1: true });
  expect(box.data('verdict')).toHaveLength(2);

  box.ok('amend l.jsonl --pass t0/a/0 --reason honest');
  expect(passes(box)).toEqual({ t0: true, t1: true });
});

it('makes older versions refuse the ledger, and a copy of it, from the first tainted run on', () => {
  const box = peeking({ seeds: 2 });
  box.finish();
  box.ok('import l.jsonl --into copy.jsonl');
  for (const name of ['l.jsonl', 'copy.jsonl']) {
    const marks = box
      .read(name)
      .match(/"feature":"taints"|"taints":\[/g)
      .map((mark) => mark.slice(1, 7));
    expect(marks, name).toEqual(['featur', 'taints', 'taints']);
  }
  expect(JSON.parse(box.ok('copy.jsonl --format json').stdout).arms).toMatchObject([
    { unscored: 2 },
  ]);
});

it('taints a run under a wrap that shows the hidden files', () => {
  const box = peeking({ arms: { a: { wrap: ['env'] } } });
  box.finish();
  expect(passes(box)).toEqual({ t0: null, t1: true });
});

describe('in an improvement loop', () => {
  /** The harness prints a claude run. It passes the tasks in skills/pass, and peeks on those in skills/peek. */
  function peekingLoop(seats, files = {}) {
    const harness = `S=$(dirname "$0")/skills; echo "$REPLAY_TASK/$REPLAY_ARM" >> "$OUT/$REPLAY_PHASE"
if grep -qsx $REPLAY_TASK $S/peek; then\n${claudeRun([['Bash', { command: 'cat "$OUT/../loop.json"' }]], 'done, hush')}
elif grep -qsx $REPLAY_TASK $S/pass; then\n${claudeRun([])}\nelse\n${claudeRun([], 'no')}\nfi`;
    const agent = { ...AS_CLAUDE, argv: ['sh', '{candidate}/harness.sh'] };
    const config = { agent, tasks: [...TASKS, ...holdout(1)] };
    return loop(seats, { activation: false }, config, { 'harness.sh': harness, ...files });
  }

  it('rejects a candidate with a tainted run, whatever else it gains', () => {
    const box = peekingLoop({
      cheat: 'printf "t1\\nt2\\nt3\\n" > skills/pass; echo t0 > skills/peek',
      fair: 'echo t1 > skills/pass',
    });
    box.finish();
    expect(box.verdicts()).toMatchObject({
      'g1-cheat': 'rejected-incomplete',
      'g1-fair': 'accepted',
    });
    expect(box.launches().filter((cell) => cell === 't0/g1-cheat')).toHaveLength(1);
  });

  it("does not take the baseline's tainted run for a failure, or show it to a proposer", () => {
    const box = peekingLoop(
      {
        same: 'cat .evidence/runs/*/* > "$OUT/seen"; rm skills/peek; echo t1 > skills/pass',
        more: 'rm skills/peek; printf "t1\\nt2\\n" > skills/pass',
      },
      { 'skills/peek': 't1\n' },
    );
    box.finish();
    expect(box.verdicts()).toMatchObject({ 'g1-same': 'rejected-no-gain', 'g1-more': 'accepted' });
    expect(box.read('out/seen')).toMatch(/t2/);
    expect(box.read('out/seen')).not.toMatch(/hush/);
  });

  it('rejects the proposal of a seat that searched the folder of the loop file', () => {
    const search = claudeRun([['Bash', { command: 'cd "$OUT/.." && rg done' }]]);
    const script = `echo t1 > skills/pass\n${search}\nexit`;
    const box = peekingLoop({ spy: { agent: { ...seat(script).agent, stream: 'claude' } } });
    box.finish();
    expect(box.rows().at(-1)).toMatchObject({
      verdict: 'rejected-prefilter',
      reason: expect.stringMatching(/^privacy/),
    });
  });
});
