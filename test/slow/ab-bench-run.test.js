// Running an ab-bench-v2 corpus, which is made from the format's description.
import { describe, expect, it } from 'vitest';
import { CORPUS, repository, TASKS } from '../support/ab-bench.js';
import { sandbox } from '../support/command.js';
import { pairedReport } from '../support/suites.js';

describe('a corpus', () => {
  it("runs as it is, with that tool's arms, flags and oracles", () => {
    const box = repository();
    const { status, stderr } = box.go(
      '--seeds=1 --model small --budget 0.75 --timeout 20 --limit 0 --mode live',
    );
    expect([status, stderr]).toEqual([0, expect.stringContaining('$0.75 for each run')]);
    const launch = (arm) => box.launches().find((line) => line.startsWith(`small-fix/${arm}/0`));
    expect(launch('vanilla')).toMatch(
      /--model small --max-budget-usd 0.75.*--setting-sources project,local/,
    );
    expect(launch('package')).not.toContain('setting-sources');
    expect(['package-rdp', 'placebo'].map((arm) => Number(box.read(`log.${arm}`)))).toEqual([
      3007, 3007,
    ]);

    const { arms, comparisons } = box.json();
    expect(arms.map(({ arm, passRate }) => `${arm} ${passRate}`)).toEqual([
      'vanilla 0',
      'package 1',
      'package-rdp 1',
      'placebo 0',
    ]);
    expect(comparisons.map(({ arm, baseline }) => `${arm}/${baseline}`)).toEqual([
      'package/vanilla',
      'package-rdp/package',
      'package/placebo',
    ]);
    const failed = (cell) =>
      JSON.parse(box.ok(`show l.jsonl ${cell} --format json`).stdout)
        .checks.filter(({ pass }) => !pass)
        .map(({ name }) => name);
    expect(failed('small-fix/vanilla/0')).toEqual([
      'at most 1 file',
      'at most 2 lines',
      'sh tests/check.sh',
    ]);
    expect(box.json('--where archetype=ambiguity').arms[1].axisMedians).toEqual({
      capability: 1,
      discipline: 1,
    });

    const exported = JSON.parse(box.ok('export l.jsonl --to ab-bench-v2 --out -').stdout);
    expect(exported).toMatchObject({
      model: 'small',
      host: 'claude',
      corpus: 'made-up',
      seeds: 1,
      budget_usd_per_run: 0.75,
      placebo_chars: 3007,
    });
    expect(exported.records[0]).toMatchObject({
      id: 'small-fix',
      archetype: 'over-engineering',
      arms: {
        vanilla: [
          {
            errored: false,
            capability_pass: true,
            discipline_score: 0.25,
            discipline_pass: false,
            metrics: { files_changed: 2, tokens: 125 },
          },
        ],
      },
    });
  });

  it.each([
    ['--arms vanila', 'did you mean "vanilla"'],
    ['--host codex --arms package', 'codex cannot run it'],
    ['--arms hardened', '--inject hardened=FILE'],
    ['--budget 500000', 'dollars a run, and not tokens'],
    ['--tasks nope', '"nope"'],
    ['--target .', 'does not apply'],
    ['--fixtures home', 'none of the fixtures'],
  ])('refuses %s before it spends', (flags, message) => {
    const box = repository();
    expect(box.go(flags)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
    expect([box.launches(), box.exists('l.jsonl')]).toEqual([[], false]);
  });

  it('names the line of a broken pattern or an unknown oracle', () => {
    const box = repository();
    box.write(
      CORPUS,
      TASKS.replace('"limit = 5"', '"limit = (5"').replace('max_lines_changed', 'max_line_changed'),
    );
    expect(box.go('').stderr).toMatch(
      /line 7: .*regex_in_target: it does not compile[^]*line 10: .*did you mean "max_lines_changed"/,
    );
  });
});

it("prints that tool's figures as text, and as JSON with its floats", () => {
  const box = sandbox();
  box.write('r.json', JSON.stringify(pairedReport({ vanilla: [{}], package: [{}] })));
  box.ok('import r.json --into l.jsonl');
  expect(box.ok('l.jsonl --project ab-bench-v2 --format json').stdout).toContain(
    '"rate_treatment": 1.0,',
  );
  expect(box.ok('l.jsonl --project ab-bench-v2').stdout).toMatch(/^For compatibility only/);
});
