import { describe, expect, it } from 'vitest';
import { sweep, tasks } from '../support/sweep.js';

describe('audit', () => {
  it('reports the good prefix of a damaged ledger, and exits 3', () => {
    const box = sweep({ tasks: tasks(4) }, 'echo "done $(($(wc -l < "$OUT/run")))"');
    box.finish();
    box.write('l.jsonl', box.read('l.jsonl').replace('done 3', 'done 9'));
    expect(box.run('audit l.jsonl').status).toBe(3);
    expect(box.audit()).toMatchObject({
      chain: { holds: false, problem: expect.stringMatching(/damaged at line \d+/) },
      cells: { done: 2 },
    });
  });
});

describe('show', () => {
  it('finds a run by its id, the start of that or its cell, and lets it steer no terminal', () => {
    const box = sweep({}, `printf '\\033[2Jdone\\n'`);
    box.finish();
    const [{ run }] = box.runs();
    const shown = [run, run.slice(0, 4), 't0/a/0'].map(
      (name) => box.ok(['show', 'l.jsonl', name]).stdout,
    );
    expect(new Set(shown).size).toBe(1);
    expect(shown[0]).toMatch(/completed, passed[^]*Prompt\n {2}Do 0\.[^]*\\u001b\[2Jdone/);
    expect(box.run('show l.jsonl t9/a/0')).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/there is no run/),
    });
  });
});
