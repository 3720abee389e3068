import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { blobPath, putBlob } from '../../../ledgers/blobs.js';
import { searchLedger } from '../../../src/search/search-ledger.js';
import { searchDocument } from '../../../src/ui/views/search.js';
import { ledgerText } from '../../support/chain.js';
import { results } from '../../support/results.js';
import { errorOf, ledgerWith, tempLedger, textOf } from '../../support/source.js';
import { capture } from '../../support/sweep.js';

async function search({ file }, pattern, { until, ...query } = {}) {
  const [hits, lost] = [[], []];
  const onRun = async (found) => {
    for await (const hit of found) hits.push(hit);
  };
  const onLostBlob = (run, { message }) => lost.push(`${run.id}: ${message}`);
  const options = { until, warn: () => {}, onRun, onLostBlob };
  const summary = await searchLedger(file, { pattern, ...query }, options);
  return { ...summary, hits, lost, text: await textOf(searchDocument(summary)) };
}

/** Each hit as "place/part: context". */
const found = async (...args) =>
  (await search(...args)).hits.map((hit) => `${hit.in}/${hit.part ?? ''}: ${hit.context}`);

function written(events) {
  const ledger = tempLedger();
  ledger.write('l.jsonl', ledgerText(events));
  return ledger;
}

/** The events of one run. A line of `output` is text, an agent's event, or [the entry's data]. */
function run(id, { start, stream, output = [], verdict, ...end } = {}) {
  const dataOf = (line) =>
    Array.isArray(line) ? line[0] : typeof line === 'string' ? { text: line } : { json: line };
  return [
    ['run.started', id, { task: id, arm: 'a', seed: 0, agent: { stream }, ...start }],
    ...output.map((line, n) => ['stream.event', id, { fd: 1, n, ...dataOf(line) }]),
    ['run.finished', id, { status: 'completed', ...end }],
    ...(verdict ? [['verdict', id, verdict]] : []),
  ];
}

const SAID = 'say "né"\nC:\\new';
const SAID_PATTERN = String.raw`^say "né"$|^C:\\new$`;
const acp = (update) => ({ jsonrpc: '2.0', method: 'session/update', params: { update } });

/** For each format, the events of a message, and those of a tool call with its result. */
const FORMATS = {
  claude: {
    message: (text, id) => [
      { type: 'assistant', message: { id: `m${id}`, content: [{ type: 'text', text }] } },
    ],
    tool: (command, content, id) => [
      {
        type: 'assistant',
        message: { id, content: [{ type: 'tool_use', id, name: 'Bash', input: { command } }] },
      },
      { type: 'user', message: { content: [{ type: 'tool_result', tool_use_id: id, content }] } },
    ],
  },
  codex: {
    message: (text, id) => [
      { type: 'item.completed', item: { id: `m${id}`, type: 'agent_message', text } },
    ],
    tool: (command, aggregated_output, id) => [
      { type: 'item.started', item: { id, type: 'command_execution', command } },
      {
        type: 'item.completed',
        item: { id, type: 'command_execution', command, aggregated_output },
      },
    ],
  },
  opencode: {
    message: (text) => [{ type: 'step_start' }, { type: 'text', part: { text } }],
    tool: (command, output, callID) => [
      { type: 'step_start' },
      { type: 'tool_use', part: { callID, tool: 'bash', state: { input: { command }, output } } },
      { type: 'step_finish', part: { reason: 'tool-calls' } },
    ],
  },
  gemini: {
    message: (text) =>
      [...text].map((content) => ({ type: 'message', role: 'assistant', content })),
    tool: (command, output, tool_id) => [
      { type: 'tool_use', tool_id, tool_name: 'run_shell_command', parameters: { command } },
      { type: 'tool_result', tool_id, status: 'success', output },
    ],
  },
  acp: {
    message: (text) =>
      [...text].map((each) =>
        acp({ sessionUpdate: 'agent_message_chunk', content: { text: each } }),
      ),
    tool: (command, text, toolCallId) => [
      acp({ sessionUpdate: 'tool_call', toolCallId, kind: 'execute', rawInput: { command } }),
      acp({
        sessionUpdate: 'tool_call_update',
        toolCallId,
        status: 'completed',
        content: [{ type: 'content', content: { type: 'text', text } }],
      }),
    ],
  },
  turns: {
    message: (text) => [{ role: 'assistant', text }],
    tool: (command, text, id) => [
      { role: 'assistant', calls: [{ id, name: 'bash', input: JSON.stringify({ command }) }] },
      { role: 'tool', callId: id, text },
    ],
  },
};

describe('what is searched', () => {
  it.for(Object.keys(FORMATS))('the decoded messages, calls and results of %s', async (stream) => {
    const { message, tool } = FORMATS[stream];
    const output = [...message(SAID, 1), ...tool(`\n${SAID}\n`, SAID, 'c1')];
    const ledger = written(run('r', { stream, output }));
    const { hits } = await search(ledger, SAID_PATTERN);
    expect(hits.map((hit) => [hit.in, hit.context])).toEqual(
      ['transcript', 'tools', 'transcript'].flatMap((place) =>
        SAID.split('\n').map((line) => [place, line]),
      ),
    );
    expect(await found(ledger, 'session|item\\.|tool_use|step_start')).toEqual([]);
  });

  it.for(['claude', 'codex', 'acp'])('a long run of %s, each part once', async (stream) => {
    const output = Array.from({ length: 24 }, (_, n) =>
      FORMATS[stream].tool(`call ${n}`, `${'x'.repeat(5e5)}\nresult ${n}`, `c${n}`),
    ).flat();
    const { hits } = await search(written(run('r', { stream, output })), '^(call|result) \\d+');
    expect(hits.map(({ match }) => match)).toEqual(
      Array.from({ length: 24 }, (_, n) => [`call ${n}`, `result ${n}`]).flat(),
    );
  });

  it.for(['claude', 'codex', 'opencode'])('a recording of the real %s', async (stream) => {
    const output = readFileSync(capture(`${stream}/tool-edit`), 'utf8')
      .trim()
      .split('\n');
    const ledger = written(run('r', { stream, output }));
    const tools = await found(ledger, '^(Edit|edit|command_execution|file_change)$', {
      in: ['tools'],
    });
    expect(tools.length).toBeGreaterThan(0);
    expect(await found(ledger, '"type":|input_tokens')).toEqual([]);
  });

  it('an answer once, though the transcript ends with it', async () => {
    const output = FORMATS.claude.message('All done.', 1);
    const ledger = written([
      ...run('r1', { stream: 'claude', output, answer: 'All done.' }),
      ...run('r2', { output: ['All done.'], answer: 'All done.' }),
    ]);
    expect(await found(ledger, 'done')).toEqual(['answer/: All done.', 'answer/: All done.']);
    expect(await found(ledger, 'done', { in: ['transcripts'] })).toEqual([
      'transcript/assistant: All done.',
      'transcript/stdout: All done.',
    ]);
  });

  it('stderr, stray lines and the reason for a crash, but no report to the runner', async () => {
    const output = ['boom 1', [{ fd: 2, text: 'boom 2' }], { type: 'replay.usage', note: 'boom' }];
    const end = { output, status: 'error', reason: 'boom 3' };
    const lines = [
      'transcript/stdout: boom 1',
      'transcript/stderr: boom 2',
      'transcript/error: boom 3',
    ];
    expect(await found(written(run('r', end)), 'boom')).toEqual(lines);
    expect(await found(written(run('r', { ...end, stream: 'claude' })), 'boom')).toEqual(lines);
  });

  it('a line that was stored in pieces, and a line of JSON as what it stands for', async () => {
    const output = [[{ text: 'nee', eol: false }], 'dle', String.raw`{"a":"caf\u00e9"}`, 'C:\\new'];
    expect(await found(written(run('r', { output })), 'needle|café|\\\\new')).toEqual([
      'transcript/stdout: needle',
      'transcript/stdout: {"a":"café"}',
      'transcript/stdout: C:\\new',
    ]);
  });

  it('the checks and output of the chosen scoring', async () => {
    const verdict = (word) => ({
      pass: false,
      checks: [{ name: 'tests', pass: false, reason: word }],
      graderOutputs: [{ grader: 'g', bytes: 9, text: `a\r\n${word}\r\n` }],
    });
    const ledger = written([
      ...run('r', { verdict: verdict('old') }),
      ['scoring.started', null, { scoring: 'again' }],
      ['verdict', 'r', { ...verdict('new'), scoring: 'again' }],
      ['scoring.finished', null, { scoring: 'again' }],
    ]);
    expect(await found(ledger, '(old|new)$')).toEqual([
      'grader/failed check: tests: new',
      'grader/g: new',
    ]);
    expect(await found(ledger, 'old|new', { scoring: 'original' })).toContain('grader/g: old');
  });

  it('a blob whole, and not at all once it is altered or missing', async () => {
    const ledger = written([]);
    const content = `${'é filler\n'.repeat(3e5)}needle\n${'filler\n'.repeat(3e5)}`;
    const blob = await putBlob(ledger.file, Buffer.from(content));
    const graderOutputs = [{ grader: 'g', bytes: content.length, blob }];
    const events = run('r', { output: [[{ blob }]], verdict: { pass: false, graderOutputs } });
    ledger.write('l.jsonl', ledgerText(events));
    expect(await found(ledger, 'needle|\ufffd')).toEqual([
      'transcript/stdout: needle',
      'grader/g: needle',
    ]);

    const path = await blobPath(ledger.file, blob);
    writeFileSync(path, gzipSync(`${content}more`));
    const altered = await search(ledger, 'needle');
    expect(altered).toMatchObject({
      hits: [],
      arms: [{ incomplete: 1, notMatching: { runs: 0 } }],
    });
    expect(altered.lost).toEqual(Array(2).fill(`r: blob ${blob} has been altered`));
    expect(altered.text).toContain('at least 0/1');
    rmSync(path);
    expect((await search(ledger, 'needle', { in: ['grader'] })).lost).toEqual([
      `r: blob ${blob} is missing`,
    ]);
  });
});

describe('a hit', () => {
  const answered = (answer) => written(run('r', { answer }));

  it('has the part of a long line around its match, in whole characters', async () => {
    const { hits } = await search(answered(`${'😀'.repeat(99)}-hit-${'😀'.repeat(99)}`), 'hit');
    const side = '😀'.repeat(39);
    expect(hits).toMatchObject([{ context: `…${side}-hit-${side}…`, match: 'hit', offset: 80 }]);
  });

  it('has the lines around it on request, and their number can be limited', async () => {
    const ledger = answered('a1\nb\nc\na2\nd');
    expect((await search(ledger, 'a', { context: 2 })).hits).toMatchObject([
      { before: [], context: 'a1', after: ['b', 'c'] },
      { before: ['b', 'c'], context: 'a2', after: ['d'] },
    ]);
    expect(await found(ledger, 'a', { maxCount: 1 })).toEqual(['answer/: a1']);
    expect(await search(ledger, 'a', { maxCount: 0 })).toMatchObject({
      hits: [],
      arms: [{ share: 1 }],
    });
  });

  it.for([
    ['ÉTÉ', {}, 0],
    ['ÉTÉ', { ignoreCase: true }, 1],
    ['^\\p{L}+ ', {}, 1],
    ['\\-\\-x', {}, 1],
    ['f(a+)', {}, 0],
    ['f(a+)', { fixedStrings: true }, 1],
  ])('of %s with %j is found %i times', async ([pattern, query, times]) => {
    expect(await found(answered('été --x f(a+)'), pattern, query)).toHaveLength(times);
  });
});

describe('the shares', () => {
  const saying = (words) => (result) => ({ answer: words(result) ? 'hit' : 'other' });
  const counts = ({ runs, scored, passed }) => [runs, scored, passed];
  const SWEEP = results({ a: '11 10 0T ?1', b: '00 1Q 01 11' }, (result) => ({
    ...saying(({ seed }) => seed === 1)(result),
    tags: [result.task < 't2' ? 'early' : 'late'],
  }));

  it.for([{}, { where: ['late'] }, { unscored: 'fail' }, { until: 20 }])(
    'add up to the report with %j',
    async (options) => {
      const ledger = await ledgerWith(SWEEP);
      const [{ arms }, report] = [
        await search(ledger, 'hit', options),
        await ledger.report(options),
      ];
      const total = (arm, key) => arm.matching[key] + arm.notMatching[key];
      expect(
        arms.map((arm) => [arm.arm, arm.runs, total(arm, 'scored'), total(arm, 'passed')]),
      ).toEqual(
        report.arms.map(({ arm, scored, unscored, passed }) => [
          arm,
          scored + unscored,
          options.unscored ? scored + unscored : scored,
          passed,
        ]),
      );
    },
  );

  it('set the matching runs beside the rest, marked exploratory', async () => {
    const { arms, text } = await search(await ledgerWith(SWEEP), 'hit', { arm: ['a'] });
    expect(arms).toMatchObject([{ arm: 'a', share: 0.5 }]);
    expect(text).toContain('By arm (exploratory)');
    expect(text).toMatch(/^a +4\/8 \(50.0%\) +2\/3 \(66.7%\) +2\/3 \(66.7%\)$/m);
  });

  it('are of the failed runs with --failed, which takes in unscored ones only on request', async () => {
    const ledger = await ledgerWith(SWEEP);
    const failed = await search(ledger, 'hit', { failed: true });
    expect(failed.hits.map(({ task, arm }) => task + arm)).toEqual(['t1a', 't0b']);
    expect(failed.arms.map(({ runs }) => runs)).toEqual([2, 3]);
    expect(failed.text).not.toContain('Passed');
    const all = await search(ledger, 'hit', { failed: true, unscored: 'fail' });
    expect(all.arms.map(({ runs, matching }) => [runs, matching.runs])).toEqual([
      [4, 2],
      [4, 2],
    ]);
  });

  it('leave out retried, excluded and unfinished runs, whose hits are shown', async () => {
    const [hit, verdict] = [{ output: ['hit'] }, { pass: true }];
    const ledger = written([
      ...run('probe', { ...hit, start: { phase: 'preflight' } }),
      ...run('crashed', { ...hit, status: 'error', start: { task: 't' } }),
      ...run('retry', { output: ['other'], verdict, start: { task: 't' } }),
      ...run('excluded', { ...hit, verdict }),
      ...run('passed', { ...hit, verdict: { pass: false } }),
      ...run('unfinished', hit).slice(0, -1),
      [
        'sweep.amended',
        null,
        {
          reason: 'why',
          changes: [
            { action: 'exclude-task', target: 'excluded' },
            { action: 'pass', target: 'passed' },
          ],
        },
      ],
    ]);
    const { hits, arms, matchingUncounted } = await search(ledger, 'hit');
    expect(hits.map((each) => [each.run, each.counts])).toEqual([
      ['crashed', false],
      ['excluded', false],
      ['passed', true],
      ['unfinished', false],
    ]);
    expect(matchingUncounted).toBe(3);
    expect([arms[0].matching, arms[0].notMatching].map(counts)).toEqual([
      [1, 1, 1],
      [1, 1, 1],
    ]);
  });

  it('count a cell once, whichever of its correction rounds matches', async () => {
    const ledger = written([
      ...run('first', {
        answer: 'hit',
        start: { task: 't' },
        verdict: { pass: false, rounds: 'again' },
      }),
      ...run('second', {
        answer: 'no',
        start: { task: 't', follows: 'first' },
        verdict: { pass: true },
      }),
    ]);
    const { hits, arms } = await search(ledger, 'hit');
    expect(hits).toMatchObject([{ run: 'first', pass: false, counts: true }]);
    expect(arms).toMatchObject([{ runs: 1, matching: { runs: 1, passed: 1 } }]);
  });

  it('do not take a run without text for one that does not match', async () => {
    const ledger = await ledgerWith(
      results(
        { a: '1 0 1', b: '1 0' },
        ({ arm, task }) => arm === 'a' && task !== 't2' && { answer: task },
      ),
    );
    expect((await search(ledger, 't0')).arms).toMatchObject([
      { runs: 2, share: 0.5, withoutText: 1 },
      { runs: 0, share: null, withoutText: 2, matching: { passRate: null } },
    ]);
    expect((await search(ledger, 't0', { in: ['tools', 'diff'] })).text).toMatch(
      /^Nothing was searched/,
    );
  });

  it('give mean scores for results that have only a score', async () => {
    const scores = [0.2, 0.4, 0.9].map((score, task) => ({
      ...{ id: `r${task}`, task: `t${task}`, arm: 'a', seed: 0, score },
      answer: task < 2 ? 'hit' : 'no',
    }));
    const { text } = await search(await ledgerWith(scores), 'hit');
    expect(text).toMatch(/0\.300 of 2 runs +0\.900 of 1 run/);
  });
});

it.for([
  ['(', {}, '"(" is not a regular expression: unterminated group'],
  ['', {}, 'the pattern is empty'],
  ['x', { in: ['logs'] }, 'there is no place "logs" to search in'],
  ['x', { arm: ['c'] }, 'there is no arm "c"'],
  ['x', { where: ['easy'] }, 'no task has the tag "easy"'],
  ['x', { scoring: 'new' }, 'there is no scoring "new"'],
])('refuses %j with %j', async ([pattern, query, message]) => {
  expect(await errorOf(search(written(run('r')), pattern, query))).toMatchObject({ message });
});

it('leaves out the prompt that a transcript starts with, but not what the user said later', async () => {
  const user = (content) => ({ type: 'user', message: { role: 'user', content } });
  const output = [user('fix the bug'), ...FORMATS.claude.message('which?', 1), user('that bug')];
  const ledger = written(run('r', { stream: 'claude', output }));
  expect(await found(ledger, 'bug')).toEqual(['transcript/user: that bug']);
});

it('says that its rates are over runs, since the report has other rates', async () => {
  const ledger = await ledgerWith(results({ a: '111 0' }, () => ({ answer: 'x' })));
  const { text } = await search(ledger, 'x');
  expect(text.replace(/\s+/g, ' ')).toMatch(/3\/4 \(75.0%\).*the report weighs tasks equally/);
});
