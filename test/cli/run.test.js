import { chmodSync, readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { sandbox } from '../support/command.js';
import { capture, cellOf, PATH, sweep, tasks, until, usage } from '../support/sweep.js';

describe('a sweep', () => {
  it('runs from `replay init` to a report, with no key or network', () => {
    const box = sandbox();
    box.ok('init first');
    const { stdout } = box.ok('run first/sweep.yaml', { env: { PATH } });
    expect(stdout).toMatch(/^rules is better than vanilla/);
    expect(stdout).toBe(box.ok('first/ledgers/scripted.jsonl').stdout);
    expect(box.ok('verify first/ledgers/scripted.jsonl').stdout).toMatch(/^OK/);
    expect(box.run('init first').stderr).toMatch(/would be overwritten, so nothing was written/);
  });

  it.each(['claude', 'codex', 'opencode'])('has an example for %s', (agent) => {
    const box = sandbox();
    box.ok(`init --agent ${agent}`);
    const { stdout, stderr } = box.ok('run sweep.yaml --dry-run');
    expect(stdout).toMatch(/8 tasks × 2 arms × 1 seed = 16 cells/);
    expect(stderr).toContain(`${agent} is not on the PATH`);
  });

  it('gives the prompt on stdin, unchanged, and records both streams byte for byte', () => {
    const prompt = '-x "quoted" $HOME 日本語\n\n';
    const box = sweep(
      { tasks: [{ id: 'a/../b', prompt }] },
      `cat; echo oops > /dev/stderr; printf '{ "n": 1.0 }\\r\\n{ "n": 12345678901234567890 }\\ndone'`,
    );
    box.finish();
    expect(box.ok(['show', 'l.jsonl', 'a/../b/a/0', '--raw']).stdout).toBe(
      `${prompt}{ "n": 1.0 }\r\n{ "n": 12345678901234567890 }\ndone`,
    );
    expect(box.data('stream.event')).toContainEqual(
      expect.objectContaining({ fd: 2, text: 'oops' }),
    );
  });

  it('puts each line in the ledger while the agent is still running', async () => {
    const box = sweep(
      {},
      'echo first line; until [ -e "$OUT/seen" ]; do sleep 0.05; done; echo done',
    );
    const { exited } = box.begin();
    await until(() => box.holds('first line'));
    expect(box.json('--project checkpoint').inFlight).toBe(1);
    box.write('out/seen', '');
    expect((await exited).status).toBe(0);
  });

  it('survives a 40 MB line, bytes that are not UTF-8 and JSON 10,000 deep', () => {
    const box = sweep(
      {},
      `node -e 'process.stdout.write("é".repeat(2e7) + "\\n" + "[".repeat(1e4) + "]".repeat(1e4) + "\\n")'; printf '\\377\\376\\n'; echo done`,
    );
    box.finish();
    expect(box.runs()).toMatchObject([{ status: 'completed', pass: true }]);
    expect(
      box.ok('show l.jsonl t0/a/0 --raw').stdout ===
        `${'é'.repeat(2e7)}\n${'['.repeat(1e4)}${']'.repeat(1e4)}\n\ufffd\ufffd\ndone\n`,
    ).toBe(true);
  });

  it('records more output than its memory could hold', () => {
    const box = sweep({}, `yes ${'x'.repeat(9999)} | head -n 15000; echo done`);
    box.finish('', { NODE_OPTIONS: '--max-old-space-size=80' });
    expect(box.runs()).toMatchObject([{ pass: true, answer: expect.stringContaining('\n[…]\n') }]);
  });

  it("reads a command's output as the agent's that `stream` names", () => {
    const box = sweep(
      {
        agent: { kind: 'command', argv: ['sh', './agent.sh'], stream: 'claude' },
        defaults: { graders: [{ kind: 'answer', regex: 'red to blue' }] },
      },
      `cat ${capture('claude/tool-edit')}`,
    );
    box.finish();
    expect(box.runs()).toMatchObject([
      { pass: true, toolCalls: 2, tokens: { total: 72961 }, usdComplete: true },
    ]);
    expect(box.ok('show l.jsonl t0/a/0').stdout).toMatch(/> Read \{.*notes\.txt/);
  });

  it('shows progress with spend and time left', () => {
    const box = sweep(
      { tasks: tasks(3), budget: { usd: 9 } },
      `${usage(0.5)}; sleep 0.01; echo done`,
    );
    expect(box.finish().stderr).toMatch(
      /\[1\/3 done, .*\$0\.50 of \$9\.00, about .+ left\] t\d\/a\/0: pass/,
    );
  });
});

describe('the order', () => {
  const config = { tasks: tasks(6), arms: { a: {}, b: {}, c: {} }, seeds: 2 };
  const planned = (box, args = '') =>
    JSON.parse(box.finish(`--dry-run --format json ${args}`).stdout).cells.map(cellOf);

  it('is seeded and recorded, keeps pairs together, and puts no arm always first', () => {
    const box = sweep(config);
    const order = planned(box);
    expect(box.exists('l.jsonl')).toBe(false);
    box.finish();
    expect(box.launches()).toEqual(order);
    const triples = Array.from({ length: 12 }, (_, index) =>
      order.slice(3 * index, 3 * index + 3).map((cell) => cell.split('/')),
    );
    for (const triple of triples) {
      expect(new Set(triple.map(([task, , seed]) => task + seed)).size).toBe(1);
    }
    expect(new Set(triples.map(([[, arm]]) => arm)).size).toBe(3);
    expect(box.data('sweep.planned')[0].order).toEqual([
      ...new Set(order.map((cell) => cell.split('/')[0])),
    ]);
    expect(planned(sweep({ ...config, orderSeed: 7 }))).not.toEqual(order);
  });

  it('is narrowed by flags, and the rest runs later', () => {
    const box = sweep(config);
    box.finish('--tasks t4,t1,t2 --limit 2 --arms c,b --seeds 1');
    expect(box.launches().sort()).toEqual(['t1/b/0', 't1/c/0', 't2/b/0', 't2/c/0']);
    expect(planned(box)).toHaveLength(32);
    box.finish();
    expect(new Set(box.launches()).size).toBe(36);
    expect(box.launches()).toHaveLength(36);
    expect(box.json().comparisons.map(({ baseline }) => baseline)).toEqual(['a', 'a']);
    expect(box.go('--tasks t11').stderr).toMatch(/--tasks names "t11".*did you mean "t1"/);
  });

  it('runs as many at a time as `concurrency` says, and no more', () => {
    const box = sweep(
      { tasks: tasks(6), concurrency: 3 },
      `echo 1 >> "$OUT/steps"; until [ $(wc -l < "$OUT/run") -ge 3 ]; do sleep 0.02; done; sleep 0.1; echo -1 >> "$OUT/steps"; echo done`,
    );
    box.finish();
    let running = 0;
    expect(Math.max(...box.logged('steps').map((step) => (running += Number(step))))).toBe(3);
  });
});

describe('an arm', () => {
  const answers = (box) => Object.fromEntries(box.runs().map(({ arm, answer }) => [arm, answer]));

  it('varies arguments, environment and model', () => {
    const box = sweep(
      {
        args: ['all'],
        env: { V: 'shared', W: '${FROM}/x' },
        arms: {
          a: {},
          b: { args: ['own'], env: { V: 'own', FROM: null }, agent: { model: 'm2' } },
        },
      },
      'echo "$* $V $W ${FROM-unset} ${REPLAY_MODEL-none}"',
    );
    box.finish('', { FROM: 'outer' });
    expect(answers(box)).toEqual({
      a: 'all shared outer/x outer none',
      b: 'all own own outer/x unset m2',
    });
  });

  it('gets its instructions, and a placebo gets as much inert text', () => {
    const box = sweep(
      {
        arms: {
          plain: {},
          rules: { instructions: ['r.md', { text: 'Two.' }] },
          placebo: { placeboFor: 'rules' },
        },
      },
      'cat',
    );
    box.write('r.md', 'Verify everything. '.repeat(80));
    box.finish();
    const { plain, rules, placebo } = answers(box);
    expect(plain).toBe('Do 0.');
    expect(rules).toMatch(/^Verify.*everything\.\n\nTwo\.\n\nDo 0\.$/);
    expect(placebo).toHaveLength(rules.length);
    expect(placebo).not.toMatch(/verify|care|check|ask|minimal/i);
  });

  it('has its files laid over the workspace, and they are no change of the agent', () => {
    const files = { 'RULES.md': 'arms/rules.md', 'deep/new.txt': { text: 'new' }, old: null };
    const box = sweep(
      { arms: { a: {}, b: { files } }, tasks: tasks(1, { workspace: 'w' }) },
      'find . -type f | sort',
    );
    for (const name of ['w/old/x', 'w/kept', 'arms/rules.md']) box.write(name, name);
    box.finish();
    expect(answers(box)).toEqual({ a: './kept\n./old/x', b: './RULES.md\n./deep/new.txt\n./kept' });
    expect(JSON.parse(box.ok('show l.jsonl t0/b/0 --format json').stdout).changes).toEqual([]);
  });

  it('can have a throwaway home, new for each run and never stored', () => {
    const box = sweep(
      { home: 'throwaway', seeds: 2 },
      'echo "[$(ls -A "$HOME")${XDG_CONFIG_HOME-}]"; echo x > "$HOME/left"',
    );
    box.write('home/.rules', '');
    box.finish('', { XDG_CONFIG_HOME: '/config' });
    expect(box.runs().map(({ answer }) => answer)).toEqual(['[]', '[]']);
    expect(readdirSync(box.path('home'))).toEqual(['.rules']);
    expect(box.exists('l.jsonl.blobs')).toBe(false);
  });

  it('runs inside its wrap, as do setup and graders', () => {
    const box = sweep({
      wrap: ['./wrap.sh', '{image}', '{task}', '{workspace}'],
      tasks: tasks(1, {
        vars: { image: 'python:3' },
        setup: 'true',
        graders: [
          { kind: 'command', run: 'true' },
          { kind: 'command', run: ':', wrap: null },
        ],
      }),
    });
    chmodSync(
      box.write(
        'wrap.sh',
        '#!/bin/sh\n[ "$3" = "$PWD" ] && echo "$1 $2" >> "$OUT/wrapped"; shift 3; exec "$@"',
      ),
      0o755,
    );
    box.finish();
    expect(box.logged('wrapped')).toEqual(Array(3).fill('python:3 t0'));
    expect(box.runs()[0].pass).toBe(true);
  });
});
