import { cpSync, readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { ledgerText } from '../support/chain.js';
import { beginWithDescendants, bystander, DESCENDANTS, living } from '../support/descendants.js';
import { capture, isAlive, sweep, tasks, until } from '../support/sweep.js';

describe.runIf(process.platform === 'linux')('no descendant outlives', () => {
  it.each([
    ['an agent that exits', {}, 'echo done', 'completed'],
    ['a timeout', { timeout: 4 }, 'trap "" INT; while :; do echo x; sleep 0.1; done', 'timeout'],
    [
      'an agent that hangs after its answer',
      { grace: 0.2, agent: { kind: 'command', argv: ['sh', './agent.sh'], stream: 'claude' } },
      `cat ${capture('claude/tool-edit')}; sleep 600`,
      'completed',
    ],
  ])('%s', (_, config, script, status) => {
    const [box, other] = [sweep(config, `${DESCENDANTS}\n${script}`), bystander()];
    box.finish();
    expect(box.logged('pids')).toHaveLength(4);
    expect(living(box)).toEqual([]);
    expect(box.runs()).toMatchObject([{ status }]);
    expect(isAlive(other)).toBe(true);
    expect(box.scratch()).toEqual([]);
  });

  it('a setup or a grader', () => {
    const box = sweep({
      tasks: tasks(1, { setup: DESCENDANTS, graders: [{ kind: 'command', run: DESCENDANTS }] }),
    });
    box.finish();
    expect(box.logged('pids').length).toBeGreaterThan(4);
    expect(living(box)).toEqual([]);
  });

  it('a resume, when the watchdog was killed too', async () => {
    const box = sweep({}, `[ -e "$OUT/go" ] && echo done && exit; ${DESCENDANTS}; sleep 600`);
    const { child, exited } = await beginWithDescendants(box);
    const children = readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8')
      .trim()
      .split(' ');
    const watchdog = children.find((pid) =>
      readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('watchdog'),
    );
    child.kill('SIGSTOP');
    process.kill(Number(watchdog), 'SIGKILL');
    child.kill('SIGKILL');
    await exited;
    expect(living(box)).toHaveLength(4);

    box.write('out/go', '');
    expect(box.finish().stderr).toMatch(/ended \d processes that the last runner left behind/);
    expect([living(box), box.scratch()]).toEqual([[], []]);
  });
});

describe('a runner', () => {
  it('stores the workspace only once nothing can edit it', () => {
    const grader = {
      kind: 'command',
      run: 'sleep 0.3; [ $(wc -l < count) -ge $(wc -l < "$OUT/count") ]',
    };
    const box = sweep(
      { defaults: { graders: [grader] } },
      `(while :; do echo x >> count; echo x >> "$OUT/count"; done) & sleep 0.2; echo done`,
    );
    box.finish();
    expect(box.runs()[0].pass).toBe(true);
  });

  it("spares a process that has its dead predecessor's pid", () => {
    const box = sweep({ tasks: tasks(2) });
    box.finish('--limit 1');
    const other = bystander();
    const [started] = box.data('runner.started');
    const events = box.entries().filter(({ type }) => type !== 'sweep.stopped');
    events.find(({ type }) => type === 'runner.started').data = {
      ...started,
      process: { ...started.process, pid: other },
    };
    box.write(
      'l.jsonl',
      ledgerText(events.slice(1).map(({ type, run, data }) => [type, run, data])),
    );
    expect(box.audit().runner).toMatchObject({ pid: other, alive: false });
    box.finish();
    expect(isAlive(other)).toBe(true);
  });

  it('spares the agents of a live runner whose ledger was copied', async () => {
    const box = sweep({}, 'echo $$ >> "$OUT/pids"; [ -n "$COPY" ] || sleep 600; echo done');
    box.begin();
    await until(() => living(box).length === 1);
    cpSync(box.path('l.jsonl'), box.path('copy.jsonl'));
    box.ok('run sweep.json --ledger copy.jsonl', { env: { ...box.env, COPY: '1' } });
    expect(living(box)).toHaveLength(1);
  });

  it.each([
    ['goes on', 'until [ -e "$OUT/go" ]; do sleep 0.05; done; echo done'],
    ['finishes meanwhile', 'sleep 0.5; echo done'],
  ])('does not count its own pause against a run that %s', async (_, script) => {
    const box = sweep({ timeout: 3, idle: 3 }, script);
    const { child, exited } = box.begin();
    await until(() => box.launches().length === 1);
    child.kill('SIGSTOP');
    await setTimeout(3500);
    child.kill('SIGCONT');
    await setTimeout(300);
    box.write('out/go', '');
    await exited;
    expect(box.runs()).toMatchObject([{ status: 'completed', pass: true }]);
  });
});
