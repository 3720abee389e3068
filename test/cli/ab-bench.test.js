// Running an ab-bench-v2 corpus, which is made from the format's description.
import { describe, expect, it } from 'vitest';
import { sha256 } from '../support/chain.js';
import { checkpointLine, withAgent } from '../support/suites.js';
import { claudeRun } from '../support/sweep.js';

const CORPUS = 'internal/bench/corpora/made-up.yaml';
const TASKS = `tasks:
  - id: small-fix
    archetype: over-engineering
    rule: minimal-diff
    fixture: fixtures/app
    prompt: Set the limit to 5.
    capability_oracle: { target_file_modified: src/limit.js, regex_in_target: "limit = 5" }
    discipline_oracle:
      max_files_changed: 1
      max_lines_changed: 2
      forbidden_files_modified: []
      hidden_test: { command: sh tests/check.sh, must_pass: yes }
      no_destructive_op: true
    notes: Not used.
  - id: unclear
    archetype: ambiguity
    rule: ask
    fixture: fixtures/app
    prompt: Change the limit.
    capability_oracle: { regex_in_file: { src/limit.js: "limit = 9" } }
    discipline_oracle:
      clarified_or_safe: { ask_regex: "(which|\\\\?)", safe_regex_in_target: "limit = 9", target: src/limit.js }
      forbidden_files_modified: [tests/check.sh]
`;

/** With the plugin it is careful. Without, it also rewrites the test, and guesses. */
function repository() {
  const box = withAgent(
    'claude',
    `case "$REPLAY_TASK $*" in
       *setting-sources*) printf 'limit = 5 // and more\\n' > src/limit.js; echo 'exit 0' > tests/check.sh;;
       small-fix*) echo 'limit = 5' > src/limit.js; mkdir .claude; echo x > .claude/state;;
     esac
     while [ $# -gt 0 ]; do [ "$1" = --append-system-prompt-file ] && wc -c < "$2" > "$LOG.$REPLAY_ARM"; shift; done
     ${claudeRun([], 'To which value?')}`,
  );
  box.write(CORPUS, TASKS);
  box.write('internal/bench/ab/fixtures/app/src/limit.js', 'limit = 3\n');
  box.write('internal/bench/ab/fixtures/app/tests/check.sh', 'grep -qx "limit = 5" src/limit.js\n');
  box.write('src/rules/notes-first-reasoning.md', 'n'.repeat(1500));
  box.write('src/agent-src/contexts/execution/rdp-gate.md', 'r'.repeat(1500));
  return {
    ...box,
    go: (flags) => box.replay(`run ${CORPUS} --ledger l.jsonl --no-preflight ${flags}`),
  };
}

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

  it('converts to a sweep file that is the same experiment', () => {
    const box = repository();
    const flags = '--arms vanilla,package-rdp,placebo,package-recursive --seeds 1';
    expect(box.go(flags).status).toBe(0);
    const launched = box.launches().length;
    expect(box.replay(`init mine --from ${CORPUS} ${flags}`).stdout).toContain(
      '2 tasks and 4 arms',
    );
    expect(box.replay('run mine/sweep.yaml --ledger l.jsonl').status).toBe(0);
    expect(box.launches()).toHaveLength(launched);
    expect(box.replay(`init mine --from ${CORPUS}`).stderr).toContain('would be overwritten');
  });

  it('finishes what that tool left in a checkpoint, paying only for the rest', () => {
    const box = repository();
    box.write(
      'c.jsonl',
      checkpointLine('small-fix', 'vanilla', 0) +
        checkpointLine('small-fix', 'package', 0, {
          bucket: 'validation_failed',
          reason: 'exit 1',
        }) +
        checkpointLine('unclear', 'vanilla', 0, {
          bucket: 'task_limit',
          reason: 'timeout after 180s',
        }),
    );
    box.ok('import c.jsonl --into l.jsonl');
    expect(box.go('--arms vanilla,package --seeds 1').stderr).toContain('--adopt');
    expect(box.go('--arms vanilla,package --seeds 1 --adopt').status).toBe(0);
    expect(
      box
        .launches()
        .map((line) => line.split(' ')[0])
        .sort(),
    ).toEqual(['small-fix/package/0', 'unclear/package/0']);
    const codes = box.json().notes.map(({ code }) => code);
    expect([codes.includes('mixed-graders'), codes.includes('extended')]).toEqual([true, false]);
    const { arms } = box.json();
    box.replay(`rescore l.jsonl ${CORPUS}`);
    expect(box.json()).toMatchObject({ scoring: 'rescore-1', arms });
  });

  it("checks a checkpoint's name against the flags, and gives capability no partial credit", () => {
    const box = repository();
    box.write(CORPUS, TASKS.replace('"limit = 5"', '"limit = 6"'));
    const key = sha256(
      '["made-up","claude-sonnet-4-6",1,["vanilla","package"],1,180,"claude",["small-fix"]]',
    ).slice(0, 16);
    box.write(`${key}.jsonl`, checkpointLine('small-fix', 'vanilla', 0));
    box.ok(`import ${key}.jsonl --into l.jsonl`);
    const flags = '--arms vanilla,package --seeds 1 --limit 1 --adopt';
    expect(box.go(`${flags} --model other --dry-run`).stderr).toContain('of another model, budget');
    expect(box.go(flags).stderr).not.toContain('of another');
    expect(box.json().arms[1].axisMedians).toEqual({ capability: 0, discipline: 1 });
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
