import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { exportLedger } from 'sweep-ledger';
import { parseLines, ROOT, sandbox } from '../support/command.js';
import { sweep, until } from '../support/sweep.js';

const SECRET = 'tr0ub4dor-horse';
const ARMS = { a: {}, b: {} };

/** All that a ledger and its blobs hold. */
function contentOf(box, name) {
  const folder = box.path(`${name}.blobs`);
  const blobs = existsSync(folder) ? readdirSync(folder) : [];
  const unpacked = blobs.map((blob) => gunzipSync(readFileSync(join(folder, blob))));
  return [box.read(name), ...unpacked].join('\n');
}

const reportOf = (box, ...args) => JSON.parse(box.ok([...args, '--format', 'json']).stdout);
const run = (box, ledger, ...args) =>
  box.run(['run', 'sweep.json', '--ledger', ledger, ...args], { env: box.env });
const rescore = (box, ledger, ...args) =>
  box.ok(['rescore', ledger, 'sweep.json', ...args], { env: box.env });
const unscored = (box, ledger) => reportOf(box, ledger).arms.map((arm) => arm.unscored);

it('a whole copy holds the same chain, and resumes and rescores without a launch', () => {
  const box = sweep({ arms: ARMS }, 'echo work > made.txt; echo done');
  box.finish();
  const source = reportOf(box, 'l.jsonl');
  expect(box.ok('export l.jsonl --to ledger --out new/c.jsonl').stderr).toContain(source.head);
  box.ok(['verify', 'new/c.jsonl', '--expect', source.head]);
  expect(box.read('new/c.jsonl').startsWith(box.read('l.jsonl'))).toBe(true);
  expect(readdirSync(box.path('new'))).toEqual(['c.jsonl', 'c.jsonl.blobs']);
  expect({ ...reportOf(box, 'new/c.jsonl'), head: source.head }).toEqual(source);

  expect(run(box, 'new/c.jsonl').status).toBe(0);
  box.configure({ defaults: { graders: [{ kind: 'command', run: 'test -e made.txt' }] } });
  rescore(box, 'new/c.jsonl');
  expect(reportOf(box, 'new/c.jsonl').arms.map(({ passed }) => passed)).toEqual([1, 1]);
  expect(box.launches()).toHaveLength(2);
});

it('a redacted copy has the same results, no text, and no new verdict on what was altered', () => {
  const script = `
    case $REPLAY_TASK in
      prints) echo "key=$LEAK" ;;
      writes) echo "$LEAK" > "$LEAK.txt"; echo "$LEAK" | gzip > key.gz; ln -s "$LEAK.txt" link
        git init -q . && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a
        git repack -qa ;;
    esac
    echo done`;
  const tasks = ['prints', 'writes', 'clean'].map((id) => ({ id, prompt: 'Do it.' }));
  const box = sweep({ tasks, arms: { a: { env: { LEAK: SECRET } } } }, script);
  box.finish();
  const { stderr } = box.ok(`export l.jsonl --to ledger --out c.jsonl --redact ${SECRET}`);
  expect(stderr).toMatch(/output, answer and workspace of 2 runs.*no longer be rescored/);
  box.ok('verify c.jsonl');
  const digest = createHash('sha256')
    .update(JSON.stringify([SECRET]))
    .digest('hex');
  for (const telling of [SECRET, digest, '--ledger l.jsonl']) {
    expect(contentOf(box, 'l.jsonl')).toContain(telling);
    expect(contentOf(box, 'c.jsonl') + stderr).not.toContain(telling);
  }
  const [source, copy] = ['l.jsonl', 'c.jsonl'].map((name) => reportOf(box, name));
  expect(copy.arms).toEqual(source.arms);
  expect(copy.notes).toContainEqual(expect.objectContaining({ code: 'redacted' }));

  const inGit = (name) => {
    box.ok(`show ${name}.jsonl writes/a/0 --checkout ${name}`);
    const script = 'git cat-file --batch-all-objects --batch 2>&1; zcat -f key.gz; ls; cat link';
    return execFileSync('sh', ['-c', script], { cwd: box.path(name), encoding: 'latin1' });
  };
  expect(inGit('l')).toContain(SECRET);
  expect(inGit('c')).toMatch(/\[redacted:1\]\.txt\n[^]*\[redacted:1\]\n$/);
  expect(contentOf(box, 'c.jsonl')).not.toContain('PACK\0');

  expect(run(box, 'c.jsonl')).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('env.LEAK'),
  });
  expect(box.launches()).toHaveLength(3);
  rescore(box, 'c.jsonl', '--remeasure');
  expect(unscored(box, 'c.jsonl')).toEqual([0]);
  // This grader reads only the answer, so the run whose files were redacted can still be graded.
  box.configure({ defaults: { graders: [{ kind: 'answer', regex: 'key=tr0|^done' }] } });
  rescore(box, 'c.jsonl');
  expect(reportOf(box, 'c.jsonl').arms[0]).toMatchObject({ passed: 2, scored: 2, unscored: 1 });
  box.ok('import c.jsonl --into other.jsonl');
  box.configure({ defaults: { graders: [{ kind: 'command', run: 'true' }] } });
  rescore(box, 'other.jsonl');
  expect(unscored(box, 'other.jsonl')).toEqual([2]);
  expect(box.ok('import c.jsonl --into l.jsonl').stdout).not.toMatch(/added [1-9]/);
});

it('a subset holds nothing of the other tasks, and pays for them again only when asked to', () => {
  const tasks = ['acme', 'globex'].flatMap((customer) =>
    [1, 2].map((number) => ({
      id: `${customer}-${number}`,
      prompt: `Work for ${customer}.`,
      tags: [`customer=${customer}`],
      workspace: customer,
    })),
  );
  const box = sweep({ tasks, arms: ARMS }, 'echo "$CELL" | tee made.txt; echo done');
  for (const customer of ['acme', 'globex']) box.write(`${customer}/data.txt`, `of ${customer}`);
  box.finish();
  box.ok('amend l.jsonl --fail globex-1/a/0 --fail acme-1/a/0 --reason like-acme-1');
  box.ok('export l.jsonl --to ledger --out c.jsonl --where customer!=acme');
  box.ok('verify c.jsonl');
  expect(contentOf(box, 'c.jsonl')).not.toContain('acme');
  expect(contentOf(box, 'c.jsonl')).toContain('of globex');
  const source = reportOf(box, 'l.jsonl');
  expect(box.read('c.jsonl')).toContain(source.head);
  expect(reportOf(box, 'c.jsonl').arms).toEqual(
    reportOf(box, 'l.jsonl', '--where', 'customer!=acme').arms,
  );

  box.ok('import c.jsonl --into l.jsonl');
  expect(reportOf(box, 'l.jsonl')).toMatchObject({
    arms: source.arms,
    amendments: source.amendments,
  });

  expect(run(box, 'c.jsonl')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('acme-1 and acme-2 may pay for the same runs again'),
  });
  expect(run(box, 'c.jsonl', '--tasks', 'globex-1,globex-2').status).toBe(0);
  expect(box.launches()).toHaveLength(8);
  expect(run(box, 'c.jsonl', '--tasks', 'acme-1').stderr).toContain('may pay');
  expect(box.launches()).toHaveLength(10);
});

it('does not run a renamed task again in silence', () => {
  const box = sweep({ tasks: [{ id: 'acme-1', prompt: 'Do it.' }] });
  box.finish();
  box.ok('export l.jsonl --to ledger --out c.jsonl --redact acme');
  expect(run(box, 'c.jsonl').status).toBe(1);
  expect(box.launches()).toHaveLength(1);
  box.ok('import c.jsonl --into l.jsonl');
  expect(box.runs()).toHaveLength(1);
});

it("a loop's subset has no evidence pack or proposal, and no loop goes on from it", () => {
  const box = sandbox();
  const ledger = join(ROOT, 'test/fixtures/every-event/ledger.jsonl');
  const last = String(parseLines(readFileSync(ledger, 'utf8')).length - 2);
  const copy = (...args) => box.ok(['export', ledger, '--until', last, '--to', 'ledger', ...args]);
  copy('--out', 'c.jsonl', '--where', 'holdout');
  expect(contentOf(box, 'c.jsonl')).not.toMatch(/"t\d"|generation\.opened|Evidence for/);
  expect(reportOf(box, 'c.jsonl').comparisons).toMatchObject(
    reportOf(box, ledger, '--until', last).comparisons,
  );
  expect(box.run('c.jsonl --project staircase').stderr).toContain("without its loop's proposals");
  copy('--out', 'r.jsonl', '--redact', 'skills');
  expect(contentOf(box, 'r.jsonl')).not.toContain('skills');
  box.ok('r.jsonl --project staircase');

  const env = { PATH: process.env.PATH };
  box.ok('init loop --evolve', { env });
  const file = readdirSync(box.path('loop')).find((name) => name.endsWith('.yaml'));
  expect(box.run(`evolve loop/${file} --ledger c.jsonl --dry-run`, { env }).stderr).toContain(
    'which a loop cannot build on',
  );
});

it('replaces nothing that would be lost, and leaves nothing when it fails', async () => {
  const box = sweep({}, 'echo work > made.txt; echo done');
  box.finish();
  box.write('notes.txt', 'mine');
  box.write('old.jsonl.blobs/a.gz', '');
  const before = [readdirSync(box.cwd), box.read('l.jsonl')];
  const refusal = (options) =>
    expect(
      exportLedger(box.path('l.jsonl'), { to: 'ledger', out: box.path('c.jsonl'), ...options }),
    ).rejects;
  await refusal({ out: box.path('l.jsonl') }).toThrow('is a ledger');
  await refusal({ out: box.path('l.jsonl.blobs/c.jsonl') }).toThrow('belongs to a ledger');
  await refusal({ out: box.path('notes.txt') }).toThrow('is not an earlier export');
  await refusal({ out: box.path('old.jsonl') }).toThrow('.blobs exists');
  await refusal({ out: () => {} }).toThrow('written as a file');
  await refusal({ scoring: 'original' }).toThrow('does not apply');
  await refusal({ to: 'junit', redact: [SECRET] }).toThrow('only to --to ledger');
  await refusal({ redact: [SECRET, ''] }).toThrow('text 2 to redact has fewer');
  await refusal({ redact: ['completed'] }).toThrow('nothing was written');
  await refusal({ redact: ['wallSeconds'] }).toThrow('run.finished entries would be damaged');
  await refusal({ redact: [SECRET], where: [SECRET] }).toThrow('the tag "[redacted:1]"');
  const piped = box.run('export - --to ledger --out c.jsonl', { input: box.read('l.jsonl') });
  expect(piped.stderr).toContain('without its blobs');
  rmSync(box.path('l.jsonl.blobs'), { recursive: true });
  await refusal({}).toThrow('is missing');
  expect([readdirSync(box.cwd), box.read('l.jsonl')]).toEqual([
    before[0].filter((name) => name !== 'l.jsonl.blobs'),
    before[1],
  ]);
});

it('leaves no ledger when it is killed, and can be repeated', async () => {
  const box = sweep({}, 'seq 15000; echo done');
  box.finish();
  const { child, exited } = box.start('export l.jsonl --to ledger --out c.jsonl');
  const draft = () => `${readdirSync(box.cwd).find((name) => name.endsWith('.partial'))}/draft`;
  await until(() => statSync(box.path(draft()), { throwIfNoEntry: false })?.size > 1000);
  child.kill('SIGKILL');
  await exited;
  expect(box.exists('c.jsonl')).toBe(false);
  const isWritten = box.read(draft()).includes('ledger.copied');
  expect(isWritten || box.run(['verify', draft()]).status !== 0).toBe(true);
  box.ok('export l.jsonl --to ledger --out c.jsonl');
});
