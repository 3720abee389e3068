import { chmodSync, cpSync, readdirSync, rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { checkpoint } from '../../../src/index.js';
import { librarySweep } from '../../support/runner.js';
import { errorOf } from '../../support/source.js';
import { tasks } from '../../support/sweep.js';

describe('resume', () => {
  it('does not pay for a run again while the disk that could not store it has no more room', async () => {
    const box = librarySweep({ tasks: tasks(2) });
    await box.finish({ limit: 1 });
    await box.append([{ type: 'sweep.stopped', data: { reason: 'failed', freeBytes: 2 ** 52 } }]);
    expect(await errorOf(box.go())).toMatchObject({
      code: 'bad-input',
      message: expect.stringMatching(/has no more room now/),
    });
    expect(box.launches()).toHaveLength(1);
  });
});

describe('identity', () => {
  const config = {
    env: { MODE: 'x', PORT: '1', MY_API_KEY: 'key-0001-abcdefgh' },
    connection: ['PORT'],
    arms: { a: { instructions: ['rules.md'], files: { F: 'file' }, inputs: ['tool'] } },
    tasks: tasks(1, { workspace: 'w', setup: 'true' }),
  };
  async function finished() {
    const box = librarySweep(config);
    for (const name of ['rules.md', 'file', 'tool/main', 'w/src']) box.write(name, 'one');
    await box.finish();
    return box;
  }
  const task = (changes) => (box) => box.configure({ tasks: [{ ...config.tasks[0], ...changes }] });

  it.each([
    ['task t0: prompt', task({ prompt: 'Other.' })],
    ['task t0: setup', task({ setup: ':' })],
    ['task t0: timeout', task({ timeout: '1h' })],
    ['task t0: workspace', (box) => box.write('w/src', 'two')],
    ['task t0: workspace', (box) => chmodSync(box.path('w/src'), 0o755)],
    ['arm a: instructions', (box) => box.write('rules.md', 'two')],
    ['arm a: files', (box) => box.write('file', 'two')],
    ['arm a: inputs', (box) => box.write('tool/main', 'two')],
    ['arm a: argv', (box) => box.write('agent.sh', 'echo other')],
    [
      'arm a: model',
      (box) =>
        box.configure({ agent: { kind: 'command', argv: ['sh', './agent.sh'], model: 'm2' } }),
    ],
    ['arm a: args', (box) => box.configure({ args: ['--fast'] })],
    ['arm a: env.MODE', (box) => box.configure({ env: { ...config.env, MODE: 'y' } })],
    ['arm a: env.SORT_KEY', (box) => box.configure({ env: { ...config.env, SORT_KEY: 'date' } })],
    ['arm a: budget.usdPerRun', (box) => box.configure({ budget: { usdPerRun: 1 } })],
  ])('refuses a change, and names it: %s', async (field, change) => {
    const box = await finished();
    const before = box.read('l.jsonl');
    change(box);
    const { code, message } = await errorOf(box.go({ seeds: 2 }));
    expect(code).toBe('bad-input');
    expect(message.split('\n').slice(1)).toContain(`  ${field} changed`);
    expect(box.read('l.jsonl')).toBe(before);
  });

  it('reruns nothing for a moved folder, or a new port, key, budget or concurrency', async () => {
    const box = await finished();
    box.configure({
      env: { MODE: 'x', PORT: '2', MY_API_KEY: 'key-0002-abcdefgh' },
      concurrency: 3,
      budget: { usd: 5 },
    });
    const moved = librarySweep();
    cpSync(box.cwd, moved.path('elsewhere'), { recursive: true });
    rmSync(box.path('w'), { recursive: true });
    await moved.finish({ file: 'elsewhere/sweep.json', ledger: 'elsewhere/l.jsonl' });
    expect(moved.launches()).toEqual([]);
  });

  it('lets an arm be fixed or removed while it has no result', async () => {
    const box = librarySweep(
      { arms: { a: {}, b: { env: { BROKEN: '1' } }, c: { env: { BROKEN: '1' } } } },
      '[ -z "$BROKEN" ] && echo done',
    );
    expect((await box.go()).reason).toBe('blocked');
    box.configure({ arms: { a: {}, b: {} } });
    await box.finish();
    expect(await box.project(checkpoint())).toMatchObject({ planned: 2, done: 2 });
  });

  it('blocks an arm whose own file is edited while the sweep runs', async () => {
    const box = librarySweep({ tasks: tasks(3) }, 'echo "# edited" >> "$0"; echo done');
    expect((await box.go()).detail).toMatch(
      /arm a: \.\/agent\.sh has changed since this runner started/,
    );
    expect(box.launches()).toHaveLength(1);
  });

  it('blocks an arm whose declared folder is edited while the sweep runs', async () => {
    const box = librarySweep(
      { tasks: tasks(3), arms: { a: { inputs: ['plug'] } } },
      'echo B > "$OUT/../plug/rule"; echo done',
    );
    box.write('plug/rule', 'A');
    expect((await box.go()).detail).toMatch(/arm a: plug has changed/);
    expect(box.launches()).toHaveLength(1);
  });

  it('warns of other exclusions, which can change scores', async () => {
    const box = await finished();
    box.configure({ evidence: { exclude: ['dist'] } });
    await box.finish();
    expect(box.warnings).toEqual([expect.stringMatching(/evidence\.exclude has changed/)]);
  });

  it('points changed graders to a rescore', async () => {
    const box = await finished();
    box.configure({ defaults: { graders: [{ kind: 'answer', contains: 'other' }] } });
    expect(await errorOf(box.go())).toMatchObject({
      code: 'bad-input',
      message: expect.stringMatching(/graders of t0 have changed/),
      hint: expect.stringContaining(`replay rescore ${box.file} ${box.path('sweep.json')}`),
    });
  });
});

describe('the ledger file', () => {
  it('is not moved when the sweep cannot start', async () => {
    const box = librarySweep();
    await box.finish();
    box.configure({ agent: { kind: 'command', argv: ['no-such-agent'] } });
    expect(await errorOf(box.go({ fresh: true }))).toMatchObject({
      code: 'bad-input',
      message: expect.stringMatching(/agent: no-such-agent is not on the PATH/),
    });
    expect(readdirSync(box.cwd).filter((name) => name.endsWith('.jsonl'))).toEqual(['l.jsonl']);
  });
});
