import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect, it, onTestFinished } from 'vitest';
import { BIN, sandbox } from '../support/command.js';
import { results } from '../support/results.js';
import { printJson, sweep, tasks, until } from '../support/sweep.js';

it.each(['report', 'checkpoint', 'cost', 'dead-route', 'runs', 'rollout'])(
  'follows %s through a kill and a resume, and ends with the sweep on a cold replay',
  async (project) => {
    const refusal = `mkdir "$OUT/refused" 2>/dev/null && { ${printJson({ type: 'replay.quota', retryAfter: 0 })}; exit; }`;
    const box = sweep(
      { tasks: tasks(3), arms: { a: {}, b: {} } },
      `[ $(wc -l < "$OUT/run") = 3 ] && sleep 600; ${refusal}; echo done`,
    );
    const tail = box.start(`tail l.jsonl --project ${project} --exit-when-done`);
    const values = [];
    const read = (async () => {
      for (let value; (value = await tail.next());) values.push(value);
    })();
    const first = box.begin('--wait');
    await until(() => box.launches().length === 3);
    first.child.kill('SIGKILL');
    await until(() => tail.said().includes('the runner is gone'));
    box.finish('--wait');
    expect((await tail.exited).status).toBe(0);
    await read;
    const byRun = (lines) => new Map(lines.map((line) => [line.rollout_id, line]));
    if (project === 'rollout') expect(byRun(values)).toEqual(byRun(box.lines(project)));
    else if (project === 'runs') expect(values.at(-1)).toEqual(box.lines(project));
    else expect(values.at(-1)).toEqual(box.json(`--project ${project}`));
  },
);

it('gives a slow reader the newest value, and not a backlog', async () => {
  const box = sandbox();
  box.append(results({ a: '1 '.repeat(4000) }));
  const child = spawn(process.execPath, [BIN, 'tail', 'l.jsonl', '--project', 'checkpoint'], {
    cwd: box.cwd,
  });
  onTestFinished(() => child.kill());
  await once(child.stdout, 'readable');
  for (const arm of 'bcdefg') box.append(results({ [arm]: '1' }));
  let count = 0;
  for await (const line of createInterface({ input: child.stdout })) {
    count++;
    if (JSON.parse(line).done === 4006) break;
  }
  expect(count).toBe(2);
});
