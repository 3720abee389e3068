// An overlay, a reused copy in the sandbox and one outside it must all hold and store the same.
import { describe, expect, it } from 'vitest';
import { EDITS, LISTING, LITTER, writeStart } from '../support/workspaces.js';
import { MODES, sandboxed, sweepWith } from './support.js';

const SCRIPTS = Object.values({ ...EDITS, ...LITTER });
const save = (name) => `${LISTING} > "$OUT/$REPLAY_ARM.$REPLAY_TASK.${name}"`;
const HIDDEN = { 'a/deep/hidden': { text: 'hidden' }, 'b/x': null };

describe.each(MODES)('with %s', (mode) => {
  it('each agent starts from the start, and each grader sees what its agent left', () => {
    const box = sweepWith(
      mode,
      {
        concurrency: 2,
        arms: {
          plain: {},
          laid: { files: { 'a/new': { text: 'new' }, 'a/y': { text: 'y' }, 'b/y': null } },
        },
        tasks: SCRIPTS.map((prompt, index) => ({ id: `t${index}`, prompt })),
        defaults: {
          workspace: 'start',
          graders: [
            { kind: 'command', run: `${save('graded')}; touch a/by-grader; :` },
            { kind: 'command', run: 'test -f a/deep/hidden -a ! -e b/x', hidden: HIDDEN },
          ],
        },
      },
      `${save('before')}; (eval "$(cat)"); ${save('after')}; grep -c "^overlay $PWD " /proc/mounts; :`,
    );
    writeStart(box);
    box.finish();

    const isOverlay = mode === 'an overlay';
    expect(box.runs().map(({ pass, answer }) => [pass, Number(answer)])).toEqual(
      Array(2 * SCRIPTS.length).fill([true, Number(isOverlay)]),
    );
    for (const arm of ['plain', 'laid']) {
      const listed = (index, name) => box.read(`out/${arm}.t${index}.${name}`);
      expect([/a\/new/, /b\/y/].map((path) => path.test(listed(0, 'before')))).toEqual([
        arm === 'laid',
        arm !== 'laid',
      ]);
      expect(listed(0, 'before')).not.toMatch(/hidden|by-grader/);
      SCRIPTS.forEach((script, index) => {
        expect(listed(index, 'before'), script).toBe(listed(0, 'before'));
        if (!Object.values(EDITS).includes(script)) return;
        expect(listed(index, 'graded'), script).toBe(listed(index, 'after'));
      });
    }
    const changed = (script) =>
      box.runs().find(({ arm, task }) => arm === 'plain' && task === `t${SCRIPTS.indexOf(script)}`)
        .measures.filesChanged;
    expect(
      [EDITS.nothing, EDITS['a folder made again as it was'], EDITS.edit].map(changed),
    ).toEqual([0, 0, 3]);
    expect(box.scratch()).toEqual([]);
  });

  it('a correction round goes on from the round before, and can undo it', () => {
    const box = sweepWith(
      mode,
      {
        arms: { a: { rounds: 2 } },
        defaults: {
          workspace: 'start',
          graders: [{ kind: 'command', run: 'test -e second -a ! -e first -a ! -e a -a -e file' }],
        },
      },
      `if [ $REPLAY_ROUND = 0 ]; then rm -r a file; touch first; else mv first second; echo file > file; fi`,
    );
    writeStart(box);
    box.finish();
    expect(box.runs().map(({ pass }) => pass)).toEqual([false, true]);
  });
});

it('setup, agent and grader have one path, and no file is rewritten', () => {
  const run = 'pwd -P >> paths; cp paths $OUT/paths';
  const box = sandboxed(
    { defaults: { workspace: 'start', setup: run, graders: [{ kind: 'command', run }] } },
    run,
  );
  writeStart(box);
  box.finish();
  expect(box.logged('paths')).toEqual(Array(3).fill('/replay/workspace'));
  box.ok('show l.jsonl t0/a/0 --checkout copy');
  expect(box.read('copy/paths')).toBe('/replay/workspace\n'.repeat(2));
});

it('a run that was made without the sandbox is rescored in it at its own path', () => {
  const graders = [
    { kind: 'command', run: `[ "$(tr -d '\\0' < built)" = $PWD -a "$(cat made)" = $PWD ]` },
  ];
  const box = sweepWith(
    'no sandbox',
    { defaults: { workspace: 'start', setup: 'pwd > made', graders } },
    `printf '\\0%s' $PWD > built`,
  );
  writeStart(box);
  box.finish();
  box.configure({ sandbox: true });
  expect(box.go().stderr).toMatch(/the sandbox was turned on/);
  box.ok('rescore l.jsonl sweep.json', box);
  expect(box.data('grader.finished').map(({ pass }) => pass)).toEqual([true, true]);
});

it('overlay: false lets a program rename a folder of the start', () => {
  const rename = `node -e "fs.rename('a', 'c', (error) => console.log(error?.code ?? 'done'))"`;
  const answer = (overlay) => {
    const box = sandboxed(
      { sandbox: { overlay }, tasks: [{ id: 't', prompt: 'Go.', workspace: 'start' }] },
      rename,
    );
    writeStart(box);
    box.finish();
    return box.runs()[0].answer.trim();
  };
  expect([true, false].map(answer)).toEqual(['EXDEV', 'done']);
});
