import { readdirSync, rmSync } from 'node:fs';
import { SaxesParser } from 'saxes';
import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import { jsonLines, parseLines, sandbox } from '../support/command.js';
import { EVENTFUL } from '../support/eventful.js';
import { event, finished, planned, started } from '../support/results.js';
import { capture } from '../support/sweep.js';
import { checkedCalls, orphan, pending, settled } from '../support/tangle.js';

function ledgerOf(events) {
  const box = sandbox();
  box.append(events);
  return box;
}

describe('tangle-cost', () => {
  const exported = (box, flags = '') => box.ok(`export l.jsonl --to tangle-cost --out - ${flags}`);
  const totals = (box, flags = '') => {
    const { usd, complete, unknownCharges, committedUsd, tokens } = box.json(
      `--project cost ${flags}`,
    );
    return { usd, complete, unknownCharges, committedUsd, tokens };
  };

  it.each(['', '--scoring original', '--where easy'])(
    'is valid, and imports to the same cost: %s',
    (flags) => {
      const [box, back] = [
        ledgerOf([...EVENTFUL, started('flying', 't1', 'old', { seed: 2 })]),
        sandbox(),
      ];
      const { stdout } = exported(box, flags);
      const calls = checkedCalls(parseLines(stdout));
      const of = (run) => calls.filter(({ tags }) => tags.run === run);
      expect(of('o1')).toMatchObject([
        { costUnknown: true, maximumCostUsd: 5, error: 'interrupted' },
      ]);
      expect(of('n3')).toMatchObject([{ estimatedCostUsd: 2, usageUnknown: true }]);
      expect(of('n2').slice(0, 2)).toMatchObject([
        { channel: 'agent', model: 'm', actualCostUsd: 1, inputTokens: 100, cachedTokens: 40 },
        { channel: 'judge', phase: 'grade', actualCostUsd: 0.5 },
      ]);
      expect(of('flying')).toMatchObject([{ status: 'pending' }]);
      back.ok('import - --into l.jsonl', { input: stdout });
      expect(totals(back)).toEqual(totals(box, flags));
    },
  );

  it('gives an imported file back in version 2, with its orphan as unknown', () => {
    const box = sandbox();
    const tags = { candidateId: 'c1' };
    const pricing = { inputUsdPerThousand: 1, outputUsdPerThousand: 5 };
    const lines = (version, cutOff) => [
      { version: 1, costCeilingUsd: 20 },
      pending('a', { tags }),
      settled('a', 1.5, { pricing, tags, model: 'other' }, version),
      pending('b', { maximumCostUsd: 3 }),
      orphan('b', { maximumCostUsd: 3, ...cutOff }),
      pending('c'),
      { version: 1, completedTasks: 2 },
      { version: 1, completedTasks: 2 },
    ];
    box.ok('import - --into l.jsonl', { input: jsonLines(lines(1, { novel: 1 })) });
    const [{ stdout }, before] = [exported(box), box.read('l.jsonl')];
    checkedCalls(parseLines(stdout));
    expect(parseLines(stdout)).toEqual(
      lines(2, { actualCostUsd: undefined, costUnknown: true, usageUnknown: true }),
    );
    box.ok('import - --into l.jsonl', { input: stdout });
    expect(box.read('l.jsonl')).toBe(before);
  });
});

describe('atif', () => {
  const result = z.strictObject({
    source_call_id: z.string().optional(),
    content: z.string().optional(),
    subagent_trajectory_ref: z.array(z.strictObject({ trajectory_id: z.string() })).optional(),
  });
  const call = {
    tool_call_id: z.string(),
    function_name: z.string(),
    arguments: z.looseObject({}),
  };
  const step = z
    .strictObject({
      ...{ step_id: z.int(), source: z.enum(['system', 'user', 'agent']), message: z.string() },
      reasoning_content: z.string().optional(),
      tool_calls: z.array(z.strictObject(call)).optional(),
      observation: z.strictObject({ results: z.array(result) }).optional(),
    })
    .refine((each) => each.source === 'agent' || !(each.tool_calls ?? each.reasoning_content))
    .refine(({ tool_calls = [], observation }) =>
      (observation?.results ?? []).every(({ source_call_id: id }) =>
        [undefined, ...tool_calls.map(({ tool_call_id }) => tool_call_id)].includes(id),
      ),
    );
  const trajectory = z.object({
    schema_version: z.literal('ATIF-v1.7'),
    session_id: z.string(),
    agent: z.strictObject({
      name: z.string(),
      version: z.string(),
      model_name: z.string().optional(),
    }),
    steps: z
      .array(step)
      .min(1)
      .refine((all) => all.every(({ step_id }, at) => step_id === at + 1)),
    subagent_trajectories: z.array(z.lazy(() => trajectory)).optional(),
  });

  function documents(box, flags = '') {
    rmSync(box.path('out'), { recursive: true, force: true });
    box.ok(`export l.jsonl --to atif --out out ${flags}`);
    const all = readdirSync(box.path('out')).map((name) => JSON.parse(box.read(`out/${name}`)));
    for (const each of all) trajectory.parse(each);
    return all;
  }

  function fromCapture(name) {
    const box = sandbox();
    box.ok(['import', capture(name), '--into', 'l.jsonl', '--verdict', 'pass']);
    return [documents(box)[0], box.lines('runs')[0]];
  }

  it.each(['claude', 'codex', 'opencode'])("puts %s's tool output on the calling step", (agent) => {
    const [{ steps, final_metrics }, { tokens, usd }] = fromCapture(`${agent}/tool-edit`);
    const { tool_calls, observation } = steps.find((each) => each.tool_calls);
    expect(observation.results[0]).toEqual({
      source_call_id: tool_calls[0].tool_call_id,
      content: expect.stringContaining('colour = red'),
    });
    expect(steps.at(-1).message).toBe('Changed red to blue in notes.txt.');
    expect(final_metrics.total_prompt_tokens).toBe(tokens.total - tokens.output);
    expect(final_metrics.total_cost_usd).toBe(usd ?? undefined);
  });

  it('embeds a subagent, and refers to it from the call that started it', () => {
    const [{ steps, subagent_trajectories }] = fromCapture('claude/subagent');
    expect(subagent_trajectories).toMatchObject([{ steps: [{ source: 'user' }] }]);
    expect(steps.find((each) => each.tool_calls).observation.results).toMatchObject([
      { subagent_trajectory_ref: [{ trajectory_id: subagent_trajectories[0].trajectory_id }] },
    ]);
  });

  it('writes every run of a cell, and no lower bound as a total', () => {
    const box = ledgerOf(EVENTFUL);
    const all = documents(box);
    expect(all.map(({ extra }) => extra.sweep_ledger.run).join(' ')).toBe(
      'n1 n2 n3 n4 n5 o1 o2 o3 o4 o5',
    );
    expect(all[0].extra.sweep_ledger).toMatchObject({ status: 'quota', pass: null, counts: false });
    expect(all[1].extra.sweep_ledger).toEqual({
      baseline: 'old',
      ...{ task: 't1', arm: 'new', seed: 0, run: 'n2', status: 'completed', reason: null },
      ...{ pass: false, score: 0, wallSeconds: 3, head: box.json().head, attempt: 2, counts: true },
    });
    expect(all[1].steps.map(({ message }) => message)).toEqual(['Do one.', 'done']);
    expect(all[4].final_metrics).toEqual({ total_steps: 1, extra: { cost_usd_at_least: 0.75 } });
    const narrowed = documents(box, '--where easy --scoring original');
    expect(narrowed.map(({ extra }) => extra.sweep_ledger.pass)).toEqual([
      null,
      true,
      true,
      null,
      true,
      null,
    ]);
  });

  it('keeps any name inside the folder, and says when a blob is lost', () => {
    const box = ledgerOf(
      ['../up', 'é'.repeat(300), 'Up', 'up'].flatMap((task, index) => [
        started(`r${index}`, task, task),
        event('stream.event', `r${index}`, { text: 'x'.repeat(index === 0 ? 2e6 : 1) }),
        finished(`r${index}`, 'completed'),
      ]),
    );
    rmSync(box.path('l.jsonl.blobs'), { recursive: true });
    expect(documents(box).map(({ notes }) => notes !== undefined)).toEqual([
      true,
      false,
      false,
      false,
    ]);
  });
});

describe('junit', () => {
  /** Throws at XML that is not well formed. */
  function elements(box, flags = '') {
    const [parser, found] = [new SaxesParser(), []];
    parser.on('opentag', ({ name, attributes }) =>
      found.push({ tag: name, ...attributes, text: '' }),
    );
    parser.on('text', (text) => text.trim() && (found.at(-1).text += text));
    parser.write(box.ok(`export l.jsonl --to junit --out - ${flags}`).stdout).close();
    return (tag) => found.filter((each) => each.tag === tag);
  }

  it('counts cells as the report does, and skips those without a verdict', () => {
    const box = ledgerOf([...EVENTFUL, planned(['t3'], ['old'], 1)]);
    const all = elements(box);
    expect(all('testsuites')).toMatchObject([{ tests: '9', failures: '3', errors: '0' }]);
    expect(all('testsuite')).toMatchObject([
      { name: 'old', tests: '5', failures: '2', skipped: '2' },
      { name: 'new', tests: '4', failures: '1', skipped: '1', time: '75.000' },
    ]);
    expect(all('skipped').map(({ message }) => message)).toEqual([
      'no verdict: the grader crashed',
      'not finished',
      'timeout',
    ]);
    expect(all('system-out')).toMatchObject([{ text: 'done' }]);
    expect(elements(box, '--scoring original --where easy')('testsuites')).toMatchObject([
      { tests: '4', failures: '0' },
    ]);
  });

  it('is well formed whatever was printed', () => {
    const [fine, unwritable] = ['<a href="x">&amp; ]]> \t\r\n😀', '\0\x1b\ud800\uffff'];
    const text = fine + unwritable;
    const checks = [{ name: 'c', pass: false, reason: text }];
    const all = elements(
      ledgerOf([
        { id: 1, task: text, arm: text, pass: false, answer: text, checks },
        { id: 2, task: 'z', arm: text, pass: false, answer: `x${'😀'.repeat(1e5)}` },
        { id: 3, task: 'zz', arm: text, status: 'error', reason: text },
      ]),
    );
    const written = `${fine}\\u0000\\u001b\\ud800\\uffff`;
    expect(all('testsuite')[0].name).toBe(written);
    expect(all('failure')[0]).toMatchObject({ message: `c: ${written}`, text: `c: ${written}` });
    expect(all('system-out')).toMatchObject([
      { text: written },
      { text: `x${'😀'.repeat(4999)}…` },
    ]);
  });
});
