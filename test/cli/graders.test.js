import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ROOT } from '../support/command.js';
import { sweep, until, usage } from '../support/sweep.js';

it('warns of a run that its grader gave no verdict', () => {
  const box = sweep({ defaults: { graders: [{ kind: 'command', run: 'exit 125' }] } });
  expect(box.finish().stderr).toMatch(/no verdict: grader command: exit code 125/);
});

describe('a judge', () => {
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
