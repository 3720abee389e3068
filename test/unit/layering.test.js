import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import ts from 'typescript';
import { expect, it } from 'vitest';
import { ROOT } from '../support/command.js';

/** Every folder of source. Each imports only from itself and from the folders before it. */
const FOLDERS = `
  ledgers ledgers/events ledgers/reading ledgers/writing ledgers/salvage
  projections/base projections/statistics projections/sweep
  projections/agents projections/agents/conduct
  projections/report projections/schedule projections/evolve projections/rollout
  projections projections/search projections/dashboard projections/compat projections/compat/ab-bench
  replay
  src/system src/system/files src/system/input src/system/processes
  src/workspace src/config src/config/commands src/sandbox src/agents src/graders/test-reports src/graders src/record
  src/search
  src/ui/text src/ui/views src/ui/server src/ui/page/common src/ui/page/charts src/ui/page
  src/formats/base src/formats/importing src/formats/exporting
  src/formats/agent-output src/formats/atif src/formats/ab-bench src/formats/harbor
  src/formats/harness-kit src/formats/inspect src/formats/junit src/formats/ledger src/formats/ledger-copy
  src/formats/sessions src/formats/claude-session src/formats/codex-session
  src/formats/lm-eval src/formats/terminal-bench
  src/formats/promptfoo src/formats/skill-evals src/formats/swe-bench src/formats/table src/formats/tangle src/formats
  src/runner/context src/runner/planning src/runner/guards src/runner/attempt src/runner/grading
  src/runner/rollout src/runner src/runner/rescore src/from-git
  src/fleet src/fleet/coordinator src/fleet/worker src/evolve
  src
  src/cli/programs src/cli/terminal src/cli/commands src/cli
`
  .trim()
  .split(/\s+/);

const PURE_PACKAGES = /^(@stdlib\/|es-toolkit$|pure-rand\/|unbash$|zod\/)/;
const IMPURE =
  /\b(Date\.now|new Date\(\)|Math\.random|process\.\w|performance\.|Intl\.|toLocale|localeCompare|fetch\(|set(Timeout|Interval))/;
const COMMAND_ONLY =
  /^(console\.\w+|process\.(argv|exit|exitCode|stdout|stderr|on|once|off|addListener|chdir))$/;

const sourceOf = (file) => readFileSync(join(ROOT, file), 'utf8');
const filesIn = (folder) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((name) => /\.(c?ts|tsx)$/.test(name))
    .map((name) => join(folder, name));
const FILES = ['ledgers', 'projections', 'replay', 'src'].flatMap(filesIn);

/** Project files as paths from the root, and packages by name. Imports of types count too. */
function importsOf(file) {
  return ts
    .preProcessFile(sourceOf(file))
    .importedFiles.map(({ fileName }) =>
      fileName.startsWith('.')
        ? { file: relative(ROOT, join(ROOT, dirname(file), fileName)).replace(/\.js$/, '.ts') }
        : { name: fileName },
    );
}

/** The file's code is parsed, because some files hold the text of a script that another process runs. */
function commandOnlyUsesIn(file) {
  const uses = [];
  const source = ts.createSourceFile(file, sourceOf(file), ts.ScriptTarget.Latest);
  (function visit(node) {
    if (ts.isPropertyAccessExpression(node) && COMMAND_ONLY.test(node.getText(source))) {
      uses.push(`${file}: ${node.getText(source)}`);
    }
    ts.forEachChild(node, visit);
  })(source);
  return uses;
}

it('has a place in the order for every folder', () => {
  expect([...new Set(FILES.map(dirname))].sort()).toEqual(FOLDERS.toSorted());
});

it('imports only from earlier folders, so no folders form a cycle', () => {
  const rank = (file) => FOLDERS.indexOf(dirname(file));
  const edges = FILES.flatMap((from) => importsOf(from).map(({ file }) => [from, file]));
  expect(edges.length).toBeGreaterThan(100);
  expect(edges.filter(([from, to]) => to && rank(to) > rank(from))).toEqual([]);
});

it('reads arguments, handles signals, exits and prints only in src/cli', () => {
  const uses = FILES.flatMap(commandOnlyUsesIn);
  expect(uses).toContain('src/cli/terminal/signals.ts: process.exit');
  expect(uses.filter((use) => !use.startsWith('src/cli/'))).toEqual([]);
});

it('projections, and all that they import, touch nothing outside', () => {
  const reached = new Set(filesIn('projections'));
  const packages = [];
  for (const from of reached) {
    for (const { file, name } of importsOf(from)) {
      if (file) reached.add(file);
      else packages.push(name);
    }
  }
  expect(reached).toContain('ledgers/events/events.ts');
  expect(packages.filter((name) => !PURE_PACKAGES.test(name))).toEqual([]);
  expect([...reached].filter((file) => IMPURE.test(sourceOf(file)))).toEqual([]);
});
