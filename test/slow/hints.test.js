// An error suggests only what would work for the input and the command at hand.
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { sandbox } from '../support/command.js';
import { history } from '../support/history.js';
import { results } from '../support/results.js';
import { PATH, sweep } from '../support/sweep.js';

const TABLE = 'task,arm,pass\na,x,1\na,y,0\n';

it('suggests an import only for a file of text that was to be read', () => {
  const box = sweep({});
  box.write('r.csv', TABLE);
  box.write('program', Buffer.from([0x7f, 0x45, 0, 0]));

  expect(box.run('r.csv').stderr).toContain('replay import r.csv');
  expect(box.run('program').stderr).not.toContain('replay import program');
  for (const writing of [
    'import r.csv --into r.csv',
    'append r.csv',
    'run sweep.json --ledger r.csv',
  ]) {
    expect(box.run(writing).stderr).toMatch(/r\.csv is not a ledger.*\n {2}Name another file/);
  }
  expect(box.read('r.csv')).toBe(TABLE);
});

it('suggests a repair only for a file that can be repaired, in commands that work', () => {
  const box = sandbox();
  box.append(results({ a: '1 0', b: '1 1' }));
  const damaged = box.read('l.jsonl').replace(/true(?!.*true)/s, 'null');
  box.write('l.jsonl', damaged);
  box.write('l.jsonl.gz', gzipSync(damaged));

  for (const unwritable of [box.run('l.jsonl.gz'), box.run('-', { input: damaged })]) {
    expect(unwritable.stderr).toContain('save it as a plain file');
  }
  // `audit` has no --until of its own.
  const commands = [...box.run('audit l.jsonl').stderr.matchAll(/`replay ([^`]+)`/g)];
  expect(commands.map(([, args]) => box.run(args).status)).toEqual([0, 0]);
});

it.for([
  ['a: b: c', 'Quote text'],
  ['a: *b c', 'Quote text'],
  ['a: 1\na: 2', 'Keep one'],
  ['a:\n\tb: 1', 'with spaces'],
  ['a: 1\n---\nb: 1', 'Remove'],
  ['a:\n  - 1\n - 2', 'indentation'],
  ['{"a": 1,, }', 'commas'],
])('fits its advice to the fault in the YAML %j', ([text, advice]) => {
  const box = sandbox();
  box.write('s.yaml', text);
  expect(box.run('run s.yaml').stderr.split('\n')[1]).toContain(advice);
});

it('suggests escaping only for a pattern that escaping would mend', () => {
  const box = sandbox();
  box.append(results({ a: '1' }));
  expect(box.run('search l.jsonl f(').stderr).toContain('Put \\ before');
  expect(box.run('search l.jsonl a{2,1}').stderr).not.toContain('Put \\ before');
});

it('says how to tag tasks in the way that the ledger was made', () => {
  const [ran, appended] = [sweep({}), sandbox()];
  ran.ok('run sweep.json --ledger l.jsonl', { env: { PATH } });
  appended.append(results({ a: '1' }));

  expect(ran.run('l.jsonl --where hard').stderr).toMatch(/in the sweep file\.\n$/);
  expect(appended.run('l.jsonl --where hard').stderr).toContain('--tag COLUMN');
});

it('suggests deepening a history only if it is shallow, and refuses a date to come', () => {
  const box = sandbox();
  const repo = history(box);
  for (const name of ['a', 'b', 'c']) repo.commit(`Write the notes on ${name}`, { [name]: name });
  repo.git('clone', '-q', '--depth', '2', `file://${repo.top}`, box.path('shallow'));
  const init = (args) => box.run(`init eval --from-git ${args}`, { env: { PATH } }).stderr;

  expect(init('repo')).toMatch(/no change became a task(?!.*--(unshallow|setup))/s);
  expect(init('shallow')).toContain('--unshallow');
  expect(init('repo --since 2999-01-01')).toContain('2999-01-01 is in the future');
});

it.for([
  [['my sweep.yaml'], "replay run 'my sweep.yaml'"],
  [['my results.csv'], "replay import 'my results.csv' --into"],
  [['my damaged.jsonl'], "replay 'my damaged.jsonl' --until"],
  [['my damaged.jsonl'], "replay repair 'my damaged.jsonl' --salvage"],
  [['cost', 'my damaged.jsonl'], "replay 'my damaged.jsonl' --project cost"],
  [['run', 'my evals.json'], "--from 'my evals.json'"],
])('quotes the path in the command that it suggests for %j', ([args, command]) => {
  const box = sandbox();
  box.append(results({ a: '1 0', b: '1 1' }));
  box.write('my damaged.jsonl', box.read('l.jsonl').replace(/true(?!.*true)/s, 'null'));
  box.write('my sweep.yaml', 'arms: {}\n');
  box.write('my results.csv', TABLE);
  box.write('my evals.json', '{"evals":[]}');
  expect(box.run(args).stderr).toContain(command);
});

it.for([
  ['resume sweep.json', /repeat the command that started it/],
  ['run sweep.json --gate better', /replay LEDGER --gate better\n$/],
  ['run', /`replay init` writes one\.\n$/],
])('answers `replay %s` with what was meant', ([command, advice]) => {
  const { status, stderr } = sweep({}).run(command);
  expect([status, stderr]).toEqual([1, expect.stringMatching(advice)]);
  expect(stderr).not.toMatch(/--nats|--target|The commands are/);
});

it('warns before a renamed sweep pays again, and names the ledger that it had', () => {
  const box = sweep({ name: 'first' });
  const run = (flags = '') => box.ok(`run sweep.json ${flags}`, { env: box.env }).stderr;
  const ADVICE = '--ledger ledgers/first.jsonl';
  box.write('ledgers/broken.jsonl', 'no ledger\n');
  expect(run()).not.toContain('--ledger');

  box.configure({ name: 'second' });
  expect(run('--dry-run')).toContain(ADVICE);
  expect(run(ADVICE)).not.toContain(ADVICE);
  expect(box.launches()).toHaveLength(1);
  expect(run('--dry-run --ledger elsewhere.jsonl')).not.toContain(ADVICE);
  expect(run()).toContain(ADVICE);
  expect(run()).not.toContain(ADVICE);

  // Another question about the same tasks is a sweep of its own.
  box.configure({ name: 'third', arms: { a: { args: ['other'] } } });
  expect(run('--dry-run')).not.toContain('--ledger');
});

it('says how many of the runs that are done still wait for their verdicts', () => {
  const box = sweep({
    seeds: 3,
    concurrency: 3,
    grading: { concurrency: 1 },
    defaults: { graders: [{ kind: 'command', run: 'sleep 2' }] },
  });
  expect(box.go().stderr).toMatch(/\[3\/3 done, 2 to grade, [^]*\[3\/3 done, spend/);
});
