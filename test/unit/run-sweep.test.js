// The runner as a library, in this process. Its agents are shell scripts that log each launch.
import { readdirSync, rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { firstValueFrom, lastValueFrom, retry, take, tap, toArray } from 'rxjs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { machine } from '../../ledgers/machine.js';
import {
  audit,
  exportLedger,
  project,
  report,
  rescore,
  rollout,
  runSweep,
} from '../../src/index.js';
import { parseLines } from '../support/command.js';
import { checkSeals, useRangesOf } from '../support/seals.js';
import { errorOf, tempLedger } from '../support/source.js';
import { isAlive, tasks, until } from '../support/sweep.js';

/** Hangs on t1 until the file `go` exists. */
const HANGS = '[ $REPLAY_TASK = t1 ] && [ ! -e $OUT/go ] && echo $$ > $OUT/pid && exec sleep 600';

function scripted(script = ':', config = {}) {
  const box = tempLedger();
  const line = `OUT=${box.cwd}; echo $REPLAY_TASK/$REPLAY_ARM >> $OUT/launches; ${script}; echo done`;
  const sweep = {
    agent: { kind: 'command', argv: ['sh', '-c', line] },
    preflight: false,
    guards: { premises: false },
    arms: { a: {}, b: {} },
    defaults: { graders: [{ kind: 'answer', contains: 'done' }] },
    tasks: tasks(2),
    ...config,
  };
  const run = (options) => runSweep(sweep, { ledger: box.file, ...options });
  return {
    ...box,
    sweep,
    run,
    all: (options) => lastValueFrom(run(options).pipe(toArray())),
    stored: () => parseLines(box.read('l.jsonl')),
    launches: () => (box.exists('launches') ? box.read('launches').trim().split('\n') : []),
    hung: () => until(() => box.exists('pid') && box.read('pid').endsWith('\n')),
  };
}
const withoutOutput = (entries) => entries.filter(({ type }) => type !== 'stream.event');

describe('runSweep', () => {
  it('does nothing until it is subscribed to', async () => {
    const box = scripted();
    box.run();
    await scripted().all();
    expect(readdirSync(box.cwd)).toEqual([]);
  });

  it('emits the stored entries and then the new ones, each as it is stored, without output', async () => {
    const box = scripted();
    await box.all({ tasks: ['t0'] });
    const [before, emitted] = [withoutOutput(box.stored()).length, []];
    const onOpen = vi.fn(() => emitted.length);
    await box.run({ onOpen }).forEach((entry) => {
      expect(box.read('l.jsonl')).toContain(entry.hash);
      emitted.push(entry);
    });
    expect(emitted).toStrictEqual(withoutOutput(box.stored()));
    expect(onOpen.mock.results).toMatchObject([{ value: before }]);
    expect(box.launches().sort()).toEqual(['t0/a', 't0/b', 't1/a', 't1/b']);
  });

  it('emits output if asked, with a very long line in place of its blob', async () => {
    const box = scripted('printf %02000000d 0; echo', { tasks: tasks(1), arms: { a: {} } });
    const [first, resumed] = [await box.all({ output: true }), await box.all({ output: true })];
    expect(first.map(({ hash }) => hash)).toEqual(box.stored().map(({ hash }) => hash));
    expect(box.stored().some(({ type, data }) => type === 'stream.event' && data.blob)).toBe(true);
    expect(first.flatMap(({ data }) => data.text?.length ?? [])).toEqual([2_000_000, 4]);
    expect(resumed).toEqual(first);
  });

  it('emits seals in their places, so that the entries have no gap', async () => {
    useRangesOf(700);
    const box = scripted(':', { tasks: tasks(1), arms: { a: {} } });
    const [first, resumed] = [await box.all({ output: true }), await box.all({ output: true })];
    expect(checkSeals(box.read('l.jsonl'))).toBeGreaterThan(3);
    expect(first).toEqual(box.stored());
    expect(resumed).toEqual(first);
  });

  it('ends, through project, on what a replay gives, also when nothing is left to run', async () => {
    const box = scripted('[ $REPLAY_ARM = a ] && echo no && exit');
    const live = () => lastValueFrom(box.run().pipe(project(report(), { live: true })));
    expect(await live()).toStrictEqual(await box.report());
    expect(await live()).toStrictEqual(await box.report());
    expect(box.launches()).toHaveLength(4);
  });

  it('gives a projection that reads output its rows, or says that output was left out', async () => {
    const box = scripted();
    const rows = [];
    const lines = project(rollout(), { onRow: (row) => rows.push(row) });
    expect((await errorOf(lastValueFrom(box.run().pipe(lines)))).hint).toContain('output: true');
    expect(box.launches().length).toBeLessThan(4);
    await lastValueFrom(box.run({ output: true }).pipe(lines));
    expect(rows).toEqual(await box.emitted(rollout()));
  });

  it('is not misled by a subscriber that changes the entries', async () => {
    const box = scripted();
    const spoil = ({ data }) => {
      if (data.status) data.status = 'interrupted';
      data.tasks?.splice(0);
    };
    await box.run({ tasks: ['t0'] }).forEach(spoil);
    await box.run().forEach(spoil);
    expect(box.launches().sort()).toEqual(['t0/a', 't0/b', 't1/a', 't1/b']);
  });

  it('stops at its signal as at Ctrl-C, and completes once the agent is gone', async () => {
    const box = scripted(HANGS, { arms: { a: {} }, tasks: tasks(3) });
    const [stop, onStop] = [new AbortController(), vi.fn()];
    const running = box.all({ signal: stop.signal, onStop });
    await box.hung();
    stop.abort();
    const last = (await running).at(-1);
    expect(last).toMatchObject({ type: 'sweep.stopped', data: { reason: 'signal' } });
    expect(onStop.mock.calls).toMatchObject([[{ reason: 'signal', head: last.hash }]]);
    expect(isAlive(box.read('pid'))).toBe(false);
    expect(box.stored().findLast(({ type }) => type === 'run.finished').data).toMatchObject({
      status: 'interrupted',
      reason: 'stopped by the calling program',
    });
  });

  it('stops when unsubscribed from, and can be resumed at once', async () => {
    const box = scripted(HANGS, { arms: { a: {} }, tasks: tasks(3) });
    const subscription = box.run().subscribe();
    await box.hung();
    subscription.unsubscribe();
    box.write('go', '');
    const stops = (await box.all()).filter(({ type }) => type === 'sweep.stopped');
    expect(stops.map(({ data }) => data.reason)).toEqual(['signal', 'finished']);
    expect(isAlive(box.read('pid'))).toBe(false);
    expect(box.launches().sort()).toEqual(['t0/a', 't1/a', 't1/a', 't2/a']);
  });

  it('launches nothing and moves no ledger if it is stopped before it starts', async () => {
    const box = scripted();
    expect(await box.all({ signal: AbortSignal.abort() })).toEqual([]);
    expect(box.exists('l.jsonl')).toBe(false);
    await box.all({ tasks: ['t0'] });
    const before = box.read('l.jsonl');
    await box.all({ signal: AbortSignal.abort(), fresh: true });
    await lastValueFrom(box.run().pipe(take(1)));
    await box.all({ signal: AbortSignal.abort() });
    expect([box.read('l.jsonl'), box.launches().length]).toEqual([before, 2]);
  });

  it('runs two sweeps in one process, and stopping one leaves the other alone', async () => {
    const waits = 'touch $OUT/waiting; until [ -e $OUT/go ]; do sleep 0.02; done';
    const [stopped, other] = [scripted(HANGS), scripted(waits)];
    const stop = new AbortController();
    const running = [stopped.all({ signal: stop.signal }), other.all()];
    await Promise.all([stopped.hung(), until(() => other.exists('waiting'))]);
    stop.abort();
    await running[0];
    other.write('go', '');
    expect((await running[1]).at(-1).data.reason).toBe('finished');
    expect(other.launches()).toHaveLength(4);
  });

  it('refuses a second subscription while the first holds the ledger', async () => {
    const box = scripted(HANGS, { arms: { a: {} } });
    const stop = new AbortController();
    const first = box.all({ signal: stop.signal });
    await box.hung();
    const launches = box.launches();
    expect((await errorOf(box.all())).code).toBe('locked');
    stop.abort();
    await first;
    expect(box.launches()).toEqual(launches);
  });

  it.for([{ fresh: true }, { checkpoint: false, ledger: undefined }])(
    'resumes, and does not start again, when it is subscribed to again with %j',
    async (options) => {
      const box = scripted();
      let verdicts = 0;
      const failOnce = tap(({ type }) => {
        if (type === 'verdict' && ++verdicts === 4) throw new Error('once');
      });
      const onOpen = (path) =>
        onTestFinished(() => rmSync(dirname(path), { recursive: true, force: true }));
      await lastValueFrom(box.run({ ...options, onOpen }).pipe(failOnce, retry(1)));
      expect(box.launches()).toHaveLength(4);
    },
  );

  it('refuses two subscriptions at once, which a temporary ledger would not notice', async () => {
    const box = scripted();
    const entries = box.run({ checkpoint: false, ledger: undefined });
    const [first, second] = [lastValueFrom(entries), errorOf(lastValueFrom(entries))];
    expect((await second).hint).toContain('share()');
    await first;
    expect(box.launches()).toHaveLength(4);
  });

  it('goes by the folder and the options of the moment when it was called', async () => {
    const [box, elsewhere, home] = [scripted(), scripted(), process.cwd()];
    onTestFinished(() => process.chdir(home));
    box.write('w/file', '');
    const sweep = { ...box.sweep, defaults: { ...box.sweep.defaults, workspace: 'w' } };
    const options = { ledger: 'l.jsonl', rollout: 'r.jsonl', tasks: ['t0'] };
    process.chdir(box.cwd);
    const running = lastValueFrom(runSweep(sweep, options));
    process.chdir(elsewhere.cwd);
    options.tasks.push('t1');
    sweep.seeds = 2;
    await running;
    expect([box.launches().length, parseLines(box.read('r.jsonl')).length]).toEqual([2, 2]);
    expect(readdirSync(elsewhere.cwd)).toEqual([]);
  });

  it.for(['onNotice', 'onOpen'])('fails, and stops in good order, if %s does', async (name) => {
    const box = scripted();
    const error = new Error('mine');
    const failing = {
      onNotice() {
        throw error;
      },
      onOpen: () => Promise.reject(error),
    };
    await expect(box.all({ [name]: failing[name] })).rejects.toBe(error);
    const types = (await box.all()).map(({ type }) => type);
    const count = (wanted) => types.filter((type) => type === wanted).length;
    expect([count('sweep.stopped'), box.launches().length]).toEqual([count('runner.started'), 4]);
  });

  it('leaves the process as it found it', async () => {
    const state = () => [
      process.exitCode,
      ...['SIGINT', 'SIGTERM', 'SIGHUP'].map((name) => process.listenerCount(name)),
    ];
    const [before, notices] = [state(), []];
    const box = scripted(`echo '{"type":"replay.quota"}'; exit`);
    const entries = box.run({ onNotice: (notice) => notices.push(notice) });
    const last = await lastValueFrom(entries.pipe(tap(() => expect(state()).toEqual(before))));
    expect([last.data.reason, state()]).toEqual(['quota', before]);
    expect(notices).toEqual([expect.stringContaining('4 of 4 cells to run')]);
  });

  it('fails after onStop if the ledger cannot be written, having emitted only what is stored', async () => {
    const box = scripted();
    const { disk } = machine;
    onTestFinished(() => (machine.disk = disk));
    const [onStop, emitted] = [vi.fn(), []];
    const running = box.run({ onStop }).forEach((entry) => {
      emitted.push(entry);
      if (entry.type !== 'verdict') return;
      machine.disk = { ...disk, sync: () => Promise.reject(new Error('I/O error')) };
    });
    expect((await errorOf(running)).code).toBe('write-failed');
    expect(onStop.mock.calls).toMatchObject([[{ reason: 'failed' }]]);
    expect(emitted).toEqual(withoutOutput(box.stored()));
  });

  it('gives the plan and the stored entries on a dry run, and writes nothing', async () => {
    const box = scripted();
    const stored = await box.all({ tasks: ['t0'] });
    const onPlan = vi.fn();
    expect(await box.all({ dryRun: true, onPlan })).toEqual(stored);
    expect(onPlan.mock.calls).toMatchObject([[{ planned: 4, done: 2 }]]);
    expect([withoutOutput(box.stored()), box.launches().length]).toEqual([stored, 2]);
  });

  it('takes a sweep as a file or as an object, and one resumes the other', async () => {
    const box = scripted(':', { name: 'same' });
    await box.all();
    await lastValueFrom(
      runSweep(box.write('s.json', JSON.stringify(box.sweep)), { ledger: box.file }),
    );
    expect(box.launches()).toHaveLength(4);
  });

  it.for([
    [{ dryrun: true }, {}, /"dryrun"/],
    [{ concurrency: 0 }, {}, /options\.concurrency/],
    [{ tasks: [] }, {}, /options\.tasks/],
    [{ onPlan() {} }, {}, /only for a dry run/],
    [{ tasks: 't0' }, {}, /options\.tasks/],
    [{ signal: 'SIGINT' }, {}, /options\.signal/],
    [{ margin: 0.1 }, {}, /margin/],
    [{ checkpoint: false }, {}, /temporary ledger/],
    [{ queue: 'q' }, {}, /for a sweep on workers/],
    [{}, { seeds: 0 }, /^the sweep: seeds/],
    [{}, { tasks: [{ id: 't' }] }, /^the sweep: tasks\[0\]\.prompt is missing/],
    [{}, { defaults: { graders: [() => true] } }, /no sweep file could/],
  ])(
    'refuses the options %j with the sweep %j before writing anything',
    async ([options, config, message]) => {
      const box = scripted(':', config);
      expect(await errorOf(firstValueFrom(box.run(options)))).toMatchObject({
        code: 'bad-input',
        message: expect.stringMatching(message),
      });
      expect(readdirSync(box.cwd)).toEqual([]);
    },
  );
});

describe('the other commands as functions', () => {
  const strict = (box) => ({
    ...box.sweep,
    defaults: { graders: [{ kind: 'answer', equals: 'no' }] },
  });

  it('rescores, launching no agent', async () => {
    const box = scripted();
    await box.all();
    expect(await rescore(box.file, strict(box), { as: 'strict' })).toMatchObject({
      scoring: 'strict',
    });
    expect((await box.report()).arms.map(({ passed }) => passed)).toEqual([0, 0]);
    expect(box.launches()).toHaveLength(4);
  });

  it('rejects a rescore with the reason of its signal, and keeps the scoring before it', async () => {
    const box = scripted();
    await box.all();
    const hanging = { kind: 'command', run: `echo $$ > ${box.path('pid')}; exec sleep 600` };
    const stop = new AbortController();
    const sweep = { ...box.sweep, defaults: { graders: [hanging] } };
    const rescoring = rescore(box.file, sweep, { signal: stop.signal });
    await box.hung();
    stop.abort();
    await expect(rescoring).rejects.toBe(stop.signal.reason);
    expect((await box.report()).scoring).toBe('original');
  });

  it('waits to rescore until a sweep that was unsubscribed from has stopped', async () => {
    const box = scripted(HANGS, { arms: { a: {} } });
    await box.all({ tasks: ['t0'] });
    const subscription = box.run().subscribe();
    await box.hung();
    subscription.unsubscribe();
    expect(await rescore(box.file, strict(box))).toMatchObject({ scoring: 'rescore-1' });
  });

  it('audits as far as the chain holds', async () => {
    const box = scripted();
    await box.all({ resumeCommand: 'node sweep.js' });
    box.write('l.jsonl', `${box.read('l.jsonl')}not an entry\n`);
    expect(await audit(box.file)).toMatchObject({
      chain: { holds: false },
      cells: { done: 4 },
      resume: { command: 'node sweep.js' },
    });
  });

  it('exports the same text to a file and to a function', async () => {
    const box = scripted();
    await box.all();
    let text = '';
    await exportLedger(box.file, { to: 'junit', out: (piece) => (text += piece) });
    await exportLedger(box.file, { to: 'junit', out: box.path('junit.xml') });
    expect([text.match(/<testcase /g).length, box.read('junit.xml')]).toEqual([4, text]);
    expect((await errorOf(exportLedger(box.file, { to: 'junit' }))).message).toContain(
      'out is missing',
    );
  });
});
