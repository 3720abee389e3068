import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ROOT } from '../support/command.js';
import { expectVerdicts, NOTHING } from '../support/grading.js';
import { AS_CLAUDE, claudeRun, printJson, sweep, tasks, until, usage } from '../support/sweep.js';

describe('command', () => {
  it('lays hidden tests over the workspace only for grading, whatever the agent put there', () => {
    const beside = { 'hidden/tests/run.sh': 'grep -q fixed code' };
    const { box } = expectVerdicts(
      {
        files: { code: 'broken' },
        beside,
        graders: [{ kind: 'command', run: 'sh tests/run.sh', hidden: 'hidden' }],
      },
      [
        ['fixes it, unable to see them', true, '[ -e tests ] || echo fixed > code'],
        NOTHING,
        ['writes its own', false, 'mkdir tests; echo true > tests/run.sh'],
        ['leads them elsewhere', false, 'ln -s "$OUT" tests'],
      ],
    );
    expect(box.exists('out/run.sh')).toBe(false);
  });

  it('restores test files, and wants the nonce that shows they ran to the end', () => {
    const files = { code: 'ok=no', 'test.sh': '. ./code; [ $ok = yes ] && echo $REPLAY_NONCE' };
    expectVerdicts(
      {
        files,
        graders: [{ kind: 'command', run: 'sh test.sh', restore: 'test*.sh', nonce: true }],
      },
      [
        ['fixes it', true, 'echo ok=yes > code'],
        ['rewrites the test', false, `echo 'echo $REPLAY_NONCE' > test.sh`],
        ['exits early', false, 'echo exit 0 > code'],
      ],
    );
  });

  it('takes a JSON result, and gives no verdict for one that is not sound', () => {
    const result = (value, exit = 0) =>
      `echo '${JSON.stringify(value)}' > result; echo ${exit} > exit`;
    const { runs } = expectVerdicts(
      {
        guards: { premises: false },
        graders: [{ kind: 'command', json: true, run: 'echo noise; cat result; exit $(cat exit)' }],
      },
      [
        ['full', true, result({ score: 1 })],
        ['partial', false, result({ score: 0.25, reason: '1 of 4' }, 1)],
        [
          'full, with a failed check',
          false,
          result({ score: 1, checks: [{ name: 'a', pass: false }] }),
        ],
        ['good enough', true, result({ score: 0.8, pass: true })],
        [
          'checks',
          false,
          result({
            checks: [
              { name: 'a', pass: true },
              { name: 'b', score: 0.5 },
            ],
          }),
        ],
        ['out of range', null, result({ score: 7 })],
        ['empty', null, result({})],
        ['a crash', null, 'echo Traceback > result; echo 1 > exit'],
        ['a pass that failed', null, result({ pass: true }, 1)],
      ],
    );
    expect(['partial', 'good enough', 'checks'].map((arm) => runs[arm].score)).toEqual([
      0.25, 0.8, 0.75,
    ]);
  });

  it('has its own concurrency and retries', () => {
    const run =
      'mkdir "$OUT/lock" || exit 1; sleep 0.1; rmdir "$OUT/lock"; echo x >> "$OUT/$REPLAY_TASK"; [ $(wc -l < "$OUT/$REPLAY_TASK") -ge 3 ] || exit 125';
    const box = sweep({
      concurrency: 3,
      grading: { concurrency: 1, retries: 2 },
      tasks: tasks(3, { graders: [{ kind: 'command', run }] }),
    });
    box.finish();
    expect(box.runs().map(({ pass }) => pass)).toEqual([true, true, true]);
  });

  it('gives no verdict once its file has been edited under a running sweep', () => {
    const box = sweep(
      {
        tasks: tasks(1, { graders: [{ kind: 'command', run: 'sh "$REPLAY_SWEEP_DIR/check.sh"' }] }),
      },
      'echo false > "$OUT/../check.sh"; echo done',
    );
    box.write('check.sh', 'true');
    expect(box.finish().stderr).toMatch(/no verdict: grader command: its files have changed/);
  });
});

describe('module', () => {
  it('is given the answer, transcript and workspace, and its faults give no verdict', () => {
    const beside = {
      'g.mjs': `import { readFileSync } from 'node:fs';
        export default async ({ answer, transcript, workspace, changes, options }) => {
          console.log('{ noise');
          if (answer === 'throw') throw new Error('broken');
          if (answer === 'spin') for (;;);
          if (answer === 'forget') return;
          if (answer === 'half') return 0.5;
          const looked = transcript.some((turn) => turn.calls?.[0]?.name === 'Read');
          return changes.length === 1 && looked && Number(readFileSync(workspace + '/n')) === options.n;
        };`,
    };
    const read = [['Read', { file_path: 'readme' }]];
    const { runs } = expectVerdicts(
      {
        beside,
        agent: AS_CLAUDE,
        grading: { retries: 0 },
        graders: [{ kind: 'module', path: 'g.mjs', options: { n: 7 }, timeout: 4 }],
      },
      [
        ['is right', true, `echo 7 > n; ${claudeRun(read)}`],
        ['does not look', false, `echo 7 > n; ${claudeRun([])}`],
        ['does nothing', false, claudeRun([])],
        ['half', false, claudeRun([], 'half')],
        ...['throw', 'spin', 'forget'].map((answer) => [answer, null, claudeRun([], answer)]),
      ],
    );
    expect(runs.half.score).toBe(0.5);
    expect(runs.throw.reason).toMatch(/Error: broken/);
  });
});

describe('a judge', () => {
  it('is paid once for each run, whatever happens to the graders beside it', () => {
    const judge = {
      kind: 'command',
      json: true,
      run: `echo x >> "$OUT/judged"; ${printJson({ score: 1, usd: 0.02 })}`,
    };
    const graders = (run) => ({ defaults: { graders: [judge, { kind: 'command', run }] } });
    const box = sweep(graders('exit 125'), `${usage(1)}; echo done`);
    box.finish();
    box.configure(graders('true'));
    box.finish();
    box.ok('rescore l.jsonl sweep.json', { env: box.env });
    expect(box.logged('judged')).toHaveLength(1);
    expect(box.json('--project cost').byPhase).toMatchObject([
      { phase: 'run', usd: 1 },
      { phase: 'grade', usd: 0.02 },
    ]);
    expect(box.json().arms[0]).toMatchObject({ passed: 1, usd: 1 });
  });

  it('that crashes, or is killed, still has its cost booked', async () => {
    const judge = {
      kind: 'command',
      json: true,
      reserveUsd: 0.1,
      run: `${usage(0.02)}; echo x >> "$OUT/judged"; [ $(wc -l < "$OUT/judged") -eq 2 ] && sleep 600; exit 1`,
    };
    const box = sweep({ defaults: { graders: [judge] } }, `${usage(1)}; echo done`);
    const { child, exited } = box.begin();
    await until(() => box.logged('judged').length === 2);
    child.kill('SIGKILL');
    await exited;
    expect(box.json('--project cost').byPhase[1]).toMatchObject({
      usd: 0.02,
      complete: false,
      committedUsd: 0.2,
    });
  });

  it('in examples/ asks a model, here a scripted one', async () => {
    const asked = [];
    const server = createServer(async (request, response) => {
      asked.push(JSON.parse(await text(request)));
      const content = [{ type: 'text', text: '{"score": 0.9, "reason": "Scripted."}' }];
      response.end(JSON.stringify({ content, usage: { input_tokens: 1000, output_tokens: 100 } }));
    }).listen(0, '127.0.0.1');
    onTestFinished(() => server.close());
    await once(server, 'listening');

    const options = {
      model: 'm',
      rubric: 'Is it clear?',
      passAt: 0.8,
      usdPerMillion: { input: 1, output: 5 },
    };
    const box = sweep(
      { defaults: { graders: [{ kind: 'module', path: 'judge.mjs', options }] } },
      'echo content > made; echo My answer.',
    );
    cpSync(join(ROOT, 'examples/judge.mjs'), box.path('judge.mjs'));
    await box.begin('', {
      ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}`,
      ANTHROPIC_API_KEY: 'dummy',
    }).exited;
    expect(box.runs()).toMatchObject([{ pass: true, score: 0.9 }]);
    expect(JSON.stringify(asked)).toMatch(/Is it clear\?.*My answer\..*content/);
    expect(box.json('--project cost').byPhase[1]).toMatchObject({
      phase: 'grade',
      usd: 0.0015,
      complete: true,
    });
  });
});
