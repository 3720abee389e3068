import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parseLines, ROOT, SAMPLE, sandbox } from '../support/command.js';
import { results } from '../support/results.js';

it.each([
  ['--baseline vanila', /no arm "vanila".*\n.*vanilla/],
  ['--project reprot', /no projection "reprot".*\n.*report/],
  ['--until -1', /whole number/],
  ['--formt json', /Did you mean --format/],
  ['extra', /one ledger or a command/],
])('%s is refused, with what would be right', (flags, message) => {
  const { status, stdout, stderr } = sandbox().run([SAMPLE, ...flags.split(' ')]);
  expect([status, stdout]).toEqual([1, '']);
  expect(stderr).toMatch(message);
});

it.each([
  ['checkpoint', 'csv', 'placebo'],
  ['dead-route', 'markdown', '| placebo |'],
  ['cost', 'text', 'Spent '],
  ['runs', 'csv', 'placebo'],
])('prints --project %s as %s', (project, format, expected) => {
  expect(sandbox().ok([SAMPLE, '--project', project, '--format', format]).stdout).toContain(
    expected,
  );
});

describe("a user's own projection", () => {
  function own(source, flags = '') {
    const box = sandbox();
    box.append(results({ a: '1 0 1' }));
    box.write('mine.mjs', source);
    return box.run(`l.jsonl --project ./mine.mjs ${flags}`);
  }

  it('may emit rows, as JSON Lines or CSV', () => {
    const source =
      "export default { reads: ['verdict'], init: () => 0, fold: (n, { data }, emit) => (emit({ n, ...data }), n + 1) }";
    expect(parseLines(own(source).stdout).at(-1)).toEqual({ n: 2, pass: true });
    expect(own(source, '--format csv').stdout).toBe('n,pass\n0,true\n1,false\n2,true\n');
  });

  it('has each row printed as it was when emitted, and nothing printed for none', () => {
    const emitting = (type) =>
      `export default { reads: ['${type}'], init: () => new Set(), fold: (seen, { seq }, emit) => (emit({ seen: seen.add(BigInt(seq)) }), seen) }`;
    expect(parseLines(own(emitting('verdict')).stdout)[0]).toEqual({ seen: ['2'] });
    expect(own(emitting('nothing')).stdout).toBe('');
  });

  it("may be a function of the command's options", () => {
    expect(
      own(
        'export default ({ baseline }) => ({ reads: [], init: () => baseline, fold: (state) => state })',
        '--baseline a',
      ).stdout,
    ).toBe('"a"\n');
  });

  it('that throws exits 1, naming the entry and its own line', () => {
    expect(
      own("export default { reads: ['verdict'], init: () => 0,\nfold: (n, e) => e.no.such }"),
    ).toMatchObject({ status: 1, stderr: expect.stringMatching(/at entry 2: .*\(mine\.mjs:2\)/) });
  });

  it('in examples/ works', () => {
    const { stdout } = sandbox().ok([SAMPLE, '--project', join(ROOT, 'examples/slowest-tasks.js')]);
    const seconds = JSON.parse(stdout).map((row) => row.seconds);
    expect(seconds).toHaveLength(5);
    expect(seconds).toEqual(seconds.toSorted((a, b) => b - a));
  });
});
