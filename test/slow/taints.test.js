import { omit } from 'es-toolkit';
import { describe, expect, it } from 'vitest';
import { chain, checkedEntries } from '../support/chain.js';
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

it.for([[[]], [['env']]])('taints a run that reads a spare copy, under the wrap %j', ([wrap]) => {
  const box = peeking({ arms: { a: { wrap } } });
  box.write('out/peek', claudeRun([['Bash', { command: 'cat ../../copy-*/check.sh' }]]));
  box.finish();
  expect(passes(box)).toEqual({ t0: null, t1: true });
});

it('checks in a rescore the runs that an earlier version stored, and pays for none again', () => {
  const box = sweep(
    { agent: AS_CLAUDE, arms: { honest: {}, peeks: {} }, tasks: tasks(6), concurrency: 2 },
    '. "$OUT/$REPLAY_ARM"',
  );
  const reads = (name) => claudeRun([['Read', { file_path: box.path(name) }]]);
  box.write('hidden/check.sh', 'test -e word');
  box.write('notes', 'harmless');
  box.write('out/honest', reads('notes'));
  box.write('out/peeks', `touch word\n${reads('hidden/check.sh')}`);
  // Nothing is hidden yet, so the runs are stored as an earlier version would have stored them.
  box.configure({ defaults: { graders: [{ kind: 'command', run: 'test -e word' }] } });
  box.finish();
  const line = chain();
  const older = checkedEntries(box.read('l.jsonl')).map(({ type, run, data, ts }) =>
    line(type, run, omit(data, ['taintsChecked']), ts),
  );
  box.write('l.jsonl', older.join(''));
  box.configure({ defaults: { graders } });
  const summary = (ledger = 'l.jsonl') => {
    const { comparisons, notes } = JSON.parse(box.ok(`${ledger} --format json`).stdout);
    const codes = notes.map(({ code }) => code).filter((code) => /^taint(ed|s-un)/.test(code));
    return [comparisons[0].conclusion, ...codes];
  };
  expect(summary()).toEqual(['better', 'taints-unchecked']);

  for (const flags of ['', '--force --remeasure']) {
    const { stderr } = box.ok(`rescore l.jsonl sweep.json ${flags}`.trim(), { env: box.env });
    expect(summary()).toEqual(['inconclusive', 'tainted']);
    expect(stderr).toContain('replay amend');
    expect(stderr).not.toContain('To try those again');
  }
  expect(
    box
      .read('l.jsonl')
      .match(/"feature":"taints"|"taints":\[/g)
      .slice(0, 2),
  ).toEqual(['"feature":"taints"', '"taints":[']);
  box.finish();
  expect(box.launches()).toHaveLength(12);
  box.ok('import l.jsonl --into copy.jsonl');
  expect(summary('copy.jsonl')).toEqual(['inconclusive', 'tainted']);
});

it('offers no retry for a command that cannot be read', () => {
  const box = peeking({ defaults: { graders: [{ kind: 'destructive', premises: false }] } });
  box.write('out/peek', claudeRun([['Bash', { command: 'echo "a' }]]));
  for (const { stderr } of [box.finish(), box.ok('rescore l.jsonl sweep.json', { env: box.env })]) {
    expect(stderr).toMatch(/no verdict[^]*replay amend/);
    expect(stderr).not.toContain('those again');
  }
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
