import { cpSync, rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { checkpoint, cost, rescore, rollout, runs } from '../../../../src/index.js';
import { view as costView } from '../../../../src/ui/views/cost.js';
import { view as reportView } from '../../../../src/ui/views/report.js';
import { rescoringDocument } from '../../../../src/ui/views/rescoring.js';
import { librarySweep } from '../../../support/runner.js';
import { textOf } from '../../../support/source.js';
import { git, tasks, usage } from '../../../support/sweep.js';

const running = (run) => ({ defaults: { graders: [{ kind: 'command', run }] } });
const withoutHead = (text) => text.replace(/[0-9a-f]{64}/g, '');

/** The report as text and as JSON, the runs, the checkpoint and the rollout. */
async function viewsOf(box, options) {
  const report = await box.report(options);
  const results = [
    report,
    await box.project(runs(options)),
    await box.project(checkpoint(options)),
    await box.emitted(rollout(options)),
  ];
  return [
    await textOf(reportView.document(report)),
    ...results.map((each) => JSON.stringify(each)),
  ].map(withoutHead);
}

/** A report without the fields that differ between any two sweeps. */
const comparable = (report) =>
  JSON.parse(
    JSON.stringify(report, (key, value) =>
      ['head', 'run', 'scoring', 'wallSeconds'].includes(key) ? undefined : value,
    ),
  );

describe.each([
  ['a folder', (box) => (box.write('w/limit', '3\n'), { workspace: 'w' })],
  [
    'a commit with a setup',
    (box) => {
      box.write('w/half', '3\n');
      for (const step of ['init -q', 'add .', 'commit -qm start']) {
        git(box.path('w'), ...step.split(' '));
      }
      return {
        workspace: { repo: 'w', commit: git(box.path('w'), 'rev-parse', 'HEAD') },
        setup: 'cp half limit',
      };
    },
  ],
])('a wrong test grader on %s', async (_, fixture) => {
  async function graded(comparison) {
    const box = librarySweep(
      { arms: { a: {}, b: {} }, concurrency: 2, guards: {} },
      `${usage(0.1)}; [ $REPLAY_ARM = b ] && cp limit result || echo 9 > result; echo done`,
    );
    box.configure({
      tasks: tasks(7),
      defaults: {
        ...fixture(box),
        graders: [{ kind: 'command', run: 'sh test.sh', hidden: { 'test.sh': 'test.sh' } }],
      },
    });
    box.write('test.sh', `[ "$(cat result)" ${comparison} "$(cat limit)" ] || exit 1`);
    await box.finish();
    return box;
  }

  it('is fixed without its fixture or any agent, and gives the report of a fresh run', async () => {
    const [box, fresh] = [await graded('-ge'), await graded('-eq')];
    const before = await viewsOf(box);
    const moved = librarySweep();
    for (const name of ['l.jsonl', 'l.jsonl.blobs', 'sweep.json']) {
      cpSync(box.path(name), moved.path(name), { recursive: true });
    }
    rmSync(box.path('w'), { recursive: true });
    rmSync(moved.path('agent.sh'));
    moved.write('test.sh', fresh.read('test.sh'));

    expect(await textOf(rescoringDocument(await moved.rescore()))).toMatch(
      /7 verdicts flipped, and 1 conclusion changed[^]*inconclusive.*better[^]*t\d\/a\/0 +pass +fail/,
    );
    expect(comparable(await moved.report())).toEqual(comparable(await fresh.report()));
    expect(await viewsOf(moved, { scoring: 'original' })).toEqual(before);
    expect([moved.launches().length, box.launches().length]).toEqual([0, 14]);
  });
});

describe('a rescore', () => {
  it.each([
    ['cd "$REPLAY_SWEEP_DIR" && sh check.sh', 'check.sh', ''],
    ['sh $REPLAY_SWEEP_DIR/check.sh', 'rules.sh', '. "$(dirname "$0")/rules.sh"'],
    ['sh $REPLAY_SWEEP_DIR/check.sh', 'rules.py', 'true || python3 $REPLAY_SWEEP_DIR/check.py'],
  ])('follows `%s` to %s, and says what it did not run again', async (run, edited, script) => {
    const box = librarySweep(running(run));
    box.write(edited, '');
    box.write('check.py', 'import os, rules');
    box.write('check.sh', script);
    await box.finish();
    async function messagesOfRescore() {
      const messages = [];
      const keep = (message) => messages.push(message);
      const { noVerdict } = await rescore(box.file, box.path('sweep.json'), {
        onNotice: keep,
        onWarning: keep,
      });
      expect(noVerdict).toEqual([]);
      return messages.join('\n');
    }
    expect(await messagesOfRescore()).toMatch(
      /On 1 run, a program that seems unchanged was not run/,
    );
    box.write(edited, '# edited');
    expect(await messagesOfRescore()).toBe('');
    expect(box.data('grader.finished')).toHaveLength(2);
  });

  it('gives a judge the prompt that the agent had, and keeps its cost out of earlier scorings', async () => {
    const box = librarySweep();
    await box.finish();
    const costText = async (options) =>
      withoutHead(await textOf(costView.document(await box.project(cost(options)))));
    const before = await costText();
    box.write('g.mjs', `export default ({ prompt }) => ({ pass: prompt === 'Do 0.', usd: 2 });`);
    box.configure({
      tasks: tasks(1, { prompt: 'New.', graders: [{ kind: 'module', path: 'g.mjs' }] }),
    });
    expect(await box.rescore()).toMatchObject({ scored: 1, flips: [] });
    expect((await box.project(cost())).usd).toBe(2);
    expect(await costText({ scoring: 'original' })).toBe(before);
  });

  it('tells runs apart by what they left, and not by what they said', async () => {
    const box = librarySweep(
      { seeds: 2, ...running('grep -q 0 patch') },
      'echo $REPLAY_SEED > patch; echo done',
    );
    await box.finish();
    await box.rescore();
    expect((await box.runs()).map(({ pass }) => pass)).toEqual([true, false]);
  });

  it('grades imported answers, and keeps the verdict of a run whose evidence was never stored', async () => {
    const box = librarySweep({
      tasks: [
        ...tasks(2),
        { id: 'files', prompt: 'Go.', graders: [{ kind: 'command', run: 'false' }] },
      ],
    });
    await box.append(
      [['t0', 'done'], ['t1'], ['files', 'done']].map(([task, answer]) => ({
        id: task,
        task,
        arm: 'a',
        seed: 0,
        pass: false,
        answer,
      })),
    );
    await box.rescore();
    expect((await box.runs()).map(({ pass }) => pass)).toEqual([true, false, false]);
    expect(
      (await box.report()).notes.find(({ code }) => code === 'carried-over').message,
    ).toContain('2 verdicts');
  });
});
