import { describe, expect, it } from 'vitest';
import { sweep, tasks, until } from '../support/sweep.js';

describe('a rescore', () => {
  const counting = (version) => ({
    defaults: {
      graders: [
        {
          kind: 'command',
          run: `echo "$REPLAY_TASK" >> "$OUT/${version}"; [ -e "$OUT/go" ] || [ $(wc -l < "$OUT/${version}") -ne 4 ] || sleep 600; false`,
        },
      ],
    },
  });

  it.each([
    ['SIGKILL', null],
    ['SIGINT', 130],
  ])('stopped halfway by %s counts for nothing yet, and resumes', async (signal, code) => {
    const box = sweep({ tasks: tasks(8) });
    box.finish();
    box.configure(counting('new'));
    const { child, exited } = box.start('rescore l.jsonl sweep.json', { env: box.env });
    await until(() => box.logged('new').length === 4);
    child.kill(signal);
    expect((await exited).status).toBe(code);
    expect(box.json()).toMatchObject({ scoring: 'original', arms: [{ passed: 8 }] });
    expect(box.audit().unfinishedScorings).toEqual(['rescore-1']);

    box.write('out/go', '');
    const { stdout } = box.ok('rescore l.jsonl sweep.json --format json', { env: box.env });
    expect(JSON.parse(stdout)).toMatchObject({
      scoring: 'rescore-1',
      against: 'original',
      flips: { length: 8 },
    });
    expect(box.logged('new')).toHaveLength(9);
  });
});
