import { describe, expect, it } from 'vitest';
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

  it('that is a module states its cost with spend', () => {
    const box = sweep({ defaults: { graders: [{ kind: 'module', path: 'judge.mjs' }] } });
    box.write('judge.mjs', 'export default ({ spend }) => (spend({ usd: 0.0015 }), true);');
    box.finish();
    expect(box.data('cost.receipt').at(-1)).toMatchObject({
      phase: 'grade',
      usd: 0.0015,
      complete: true,
    });
  });
});
