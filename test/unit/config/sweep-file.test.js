import { describe, expect, it } from 'vitest';
import { librarySweep } from '../../support/runner.js';
import { errorOf } from '../../support/source.js';

const AGENT = 'agent: { kind: command, argv: [cat] }';
const file = ({ top = AGENT, arm = '{}', task = '' }) =>
  `${top}\narms:\n  a: ${arm}\ntasks:\n  - id: t\n    prompt: Go.\n    ${task}\n`;

describe('a sweep file is refused, by line and before anything is written, for', () => {
  it.each([
    [{ top: `${AGENT}\nsedes: 3` }, /line 2: sedes: unknown key; did you mean "seeds"\?/],
    [{ top: `${AGENT}\nfail_fast: 3` }, /did you mean "failFast"/],
    [
      { arm: '{ instruction: [x] }' },
      /line 3: arms\.a\.instruction: unknown key; did you mean "instructions"/,
    ],
    [
      { task: 'graders: [{ kind: anser }]' },
      /line 7: tasks\[0\]\.graders\[0\]\.kind needs a known kind; did you mean "answer"/,
    ],
    [{ task: 'graders: [{ kind: answer, contain: x }]' }, /did you mean "contains"/],
    [{ task: 'graders: [{ kind: answer }]' }, /needs contains, regex or equals/],
    [{ task: 'graders: [{ kind: answer, regex: "(" }]' }, /regex\[0\]: it does not compile/],
    [{ task: 'graders: [{ kind: command }]' }, /graders\[0\]\.run is missing/],
    [
      { task: 'graders: [{ kind: command, run: [node, ./gone.js] }]' },
      /cannot read \.\/gone\.js: no such file/,
    ],
    [{ task: 'workspace: gone' }, /line 7: tasks\[0\]\.workspace: cannot read gone: no such file/],
    [{ task: 'workspace: { repo: "https://example.invalid/r", commit: main }' }, /full commit id/],
    [{ task: 'timeout: soon' }, /timeout: expected a time above 0, such as 90s/],
    [
      { task: '\n  - { id: t, prompt: Again. }' },
      /line 8: tasks\[1\]\.id is that of an earlier task/,
    ],
    [{ top: `${AGENT}\nseeds: 0` }, /seeds: expected a whole number from 1/],
    [{ top: `${AGENT}\nseeds: 9000000` }, /more than 2,000,000 cells/],
    [{ top: `${AGENT}\nbudget: { usd: $5 }` }, /budget\.usd: expected a number above 0/],
    [{ top: `${AGENT}\nbudget: { usd: }` }, /budget\.usd: expected a number above 0/],
    [{ top: `${AGENT}\nbaseline: b` }, /baseline names no arm/],
    [{ top: `${AGENT}\nwrap: [env, "{image}"]` }, /\{image\}, which task t lacks/],
    [{ top: `${AGENT}\n${AGENT}` }, /line 2: Map keys must be unique/],
    [{ top: 'agent: { kind: claud }' }, /did you mean "claude"/],
    [{ top: 'agent: command' }, /needs argv/],
    [{ top: 'seeds: 1' }, /arms\.a\.agent needs a kind/],
    [{ arm: '{ files: { ../x: null } }' }, /expected a path within the workspace/],
    [{ arm: '{ placeboFor: a }' }, /no instructions to match/],
    [{ arm: '{ env: { X: "${UNSET}" } }' }, /needs the variable UNSET/],
    [{ arm: '{ plugins: [.] }' }, /a command agent cannot honour this/],
    [{ arm: '{ mcp: { s: { command: x } } }' }, /a command agent cannot honour this/],
    [{ arm: '{ auth: login }' }, /a command agent cannot honour this/],
  ])('%j', async (parts, message) => {
    const box = librarySweep();
    box.write('s.yaml', file(parts));
    const error = await errorOf(box.go({ file: 's.yaml', ledger: undefined }));
    expect(error.code).toBe('bad-input');
    expect(error.message).toMatch(message);
    expect(box.exists('ledgers')).toBe(false);
  });
});

it('reads scalars as they are written, and any name as just a name', async () => {
  const box = librarySweep();
  box.write(
    'sweep.json',
    `x-task: &task { prompt: 1.10, graders: { kind: answer, equals: 1.10 } }
${AGENT}
timeout: 1h30m
arms: { 2: , 1: , __proto__: , "a|b": , 日本語: }
tasks: [{ <<: *task, id: 007 }, { <<: *task, id: ../x }, { <<: *task, id: __proto__ }]`,
  );
  await box.finish();
  const { arms } = await box.report();
  expect(arms.map(({ arm, passed }) => [arm, passed])).toEqual(
    ['2', '1', '__proto__', 'a|b', '日本語'].map((arm) => [arm, 3]),
  );
  expect(box.launches()).toEqual([]);
  expect(new Set((await box.runs()).map(({ task }) => task))).toEqual(
    new Set(['007', '../x', '__proto__']),
  );
});

it('is the same sweep with CRLF, a byte order mark or in UTF-16', async () => {
  const box = librarySweep();
  const text = file({ task: '\n  - id: u\n    prompt: |\n      Two\n      lines.' });
  box.write('sweep.json', text);
  await box.finish();
  const before = box.read('l.jsonl');
  for (const variant of [
    text.replaceAll('\n', '\r\n'),
    `\ufeff${text}`,
    Buffer.from(`\ufeff${text}`, 'utf16le'),
  ]) {
    box.write('sweep.json', variant);
    await box.finish();
  }
  expect(box.read('l.jsonl')).toBe(before);
});
