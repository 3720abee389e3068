import { chmodSync, readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { librarySweep } from '../../support/runner.js';
import { tasks } from '../../support/sweep.js';

describe('a sweep', () => {
  it('runs as many at a time as `concurrency` says, and no more', async () => {
    const box = librarySweep(
      { tasks: tasks(6), concurrency: 3 },
      `echo 1 >> "$OUT/steps"; until [ $(wc -l < "$OUT/run") -ge 3 ]; do sleep 0.02; done; sleep 0.1; echo -1 >> "$OUT/steps"; echo done`,
    );
    await box.finish();
    let running = 0;
    expect(Math.max(...box.logged('steps').map((step) => (running += Number(step))))).toBe(3);
  });
});

describe('an arm', () => {
  const answers = async (box) =>
    Object.fromEntries((await box.runs()).map(({ arm, answer }) => [arm, answer]));

  it('varies arguments, environment and model', async () => {
    const box = librarySweep(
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
    await box.finish({ env: { FROM: 'outer' } });
    expect(await answers(box)).toEqual({
      a: 'all shared outer/x outer none',
      b: 'all own own outer/x unset m2',
    });
  });

  it('gets its instructions, and a placebo gets as much inert text', async () => {
    const box = librarySweep(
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
    await box.finish();
    const { plain, rules, placebo } = await answers(box);
    expect(plain).toBe('Do 0.');
    expect(rules).toMatch(/^Verify.*everything\.\n\nTwo\.\n\nDo 0\.$/);
    expect(placebo).toHaveLength(rules.length);
    expect(placebo).not.toMatch(/verify|care|check|ask|minimal/i);
  });

  it('has its files laid over the workspace, and they are no change of the agent', async () => {
    const files = { 'RULES.md': 'arms/rules.md', 'deep/new.txt': { text: 'new' }, old: null };
    const box = librarySweep(
      { arms: { a: {}, b: { files } }, tasks: tasks(1, { workspace: 'w' }) },
      'find . -type f | sort',
    );
    for (const name of ['w/old/x', 'w/kept', 'arms/rules.md']) box.write(name, name);
    await box.finish();
    expect(await answers(box)).toEqual({
      a: './kept\n./old/x',
      b: './RULES.md\n./deep/new.txt\n./kept',
    });
    expect(await box.changes('t0/b/0')).toEqual([]);
  });

  it('can have a throwaway home, new for each run and never stored', async () => {
    const box = librarySweep(
      { home: 'throwaway', seeds: 2 },
      'echo "[$(ls -A "$HOME")${XDG_CONFIG_HOME-}]"; echo x > "$HOME/left"',
    );
    box.write('home/.rules', '');
    await box.finish({ env: { XDG_CONFIG_HOME: '/config' } });
    expect((await box.runs()).map(({ answer }) => answer)).toEqual(['[]', '[]']);
    expect(readdirSync(box.path('home'))).toEqual(['.rules']);
    expect(box.exists('l.jsonl.blobs')).toBe(false);
  });

  it('runs inside its wrap, as do setup and graders', async () => {
    const box = librarySweep({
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
    await box.finish();
    expect(box.logged('wrapped')).toEqual(Array(3).fill('python:3 t0'));
    expect((await box.runs())[0].pass).toBe(true);
  });
});
