// Grades scripted runs in this process, with the graders that start no program.
import { spawnSync } from 'node:child_process';
import { expect } from 'vitest';
import { outputReader } from '../../projections/agents/output.js';
import { classifyRun } from '../../projections/agents/run-outcome.js';
import { sweepFileOf } from '../../src/config/read.js';
import { tasksOf } from '../../src/config/tasks.js';
import { parseYaml } from '../../src/config/yaml.js';
import { verdictFrom } from '../../src/graders/grading.js';
import { graderKindOf } from '../../src/graders/index.js';
import { applyLayers, fileOf } from '../../src/workspace/item.js';
import { scanChanges, writeTree } from '../../src/workspace/working-copy.js';
import { tempFolder } from './folder.js';
import { PATH, tasks } from './sweep.js';

function parseGraders(graders) {
  const sweep = {
    agent: { kind: 'command', argv: ['true'] },
    arms: { a: {} },
    tasks: tasks(1, { graders }),
  };
  const yaml = parseYaml(JSON.stringify(sweep), 'sweep.json');
  return tasksOf(sweepFileOf('sweep.json', yaml))[0].graders;
}

/** Runs a script in a copy of `before`, and presents what it printed and changed to a grader. */
async function subjectOf(script, before, stream) {
  const { cwd } = tempFolder();
  const copy = await writeTree(before, cwd);
  const { stdout, status } = spawnSync('sh', ['-c', script], {
    cwd,
    env: { PATH },
    encoding: 'utf8',
  });
  const changes = await scanChanges(copy);
  const reader = outputReader(stream);
  for (const text of stdout.split('\n').slice(0, -1)) reader.read({ fd: 1, text });
  const reading = reader.finish(status);
  const outcome = classifyRun({
    reading,
    activity: reader.activity(),
    exitCode: status,
    isText: stream === 'text',
    changedFiles: changes.length > 0,
  });
  expect(outcome.status, script).toBe('completed');
  return {
    answer: () => reading.answer ?? '',
    transcript: async () => (reading.toolCalls === null ? null : reading.transcript),
    files: async (read) => read({ before, changes, after: applyLayers([changes], before) }),
    redact: (text) => text,
  };
}

/**
 * Grades each case, [label, passes, script], on a workspace that starts with `files`. Returns the
 * verdicts by label.
 */
export async function expectGrades({ files = {}, graders, stream = 'text' }, cases) {
  const configs = parseGraders(graders);
  const before = applyLayers([
    Object.entries({ readme: 'Scripted.\n', ...files }).map(([path, text]) =>
      fileOf(path, Buffer.from(text)),
    ),
  ]);
  expect(
    configs.flatMap((config) => graderKindOf(config).falsePremises?.(config, before) ?? []),
  ).toEqual([]);

  const verdicts = {};
  for (const [label, , script] of cases) {
    const subject = await subjectOf(script, before, stream);
    const findings = [];
    for (const config of configs) {
      findings.push({ config, ...(await graderKindOf(config).grade(config, subject)) });
    }
    verdicts[label] = verdictFrom(findings);
  }
  expect(cases.map(([label]) => [label, verdicts[label].pass])).toEqual(
    cases.map(([label, pass]) => [label, pass]),
  );
  return verdicts;
}

export const says = (text) => `cat <<END\n${text}\nEND`;
export const NOTHING = ['does nothing', false, 'echo All done.'];
export const numbered = (count) =>
  Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join('');
