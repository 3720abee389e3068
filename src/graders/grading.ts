/** Digests a task's graders, and combines their findings into a verdict. */
import type { EventData } from '../../ledgers/events/events.js';
import { groupBy } from '../../projections/base/collections.js';
import { mean, round } from '../../projections/statistics/summary.js';
import { loadCommandDigest, type CommandDigest } from '../config/commands/command-digest.js';
import type { Grader } from '../config/graders.js';
import { digestOf, type LocalFiles } from '../config/local-files.js';
import { fillKnownPlaceholders } from '../config/placeholders.js';
import { loadSolution, type LoadedSolution } from './solution.js';
import type { Task } from '../config/tasks.js';
import { check, findingOf, type Finding } from './grader.js';
import { graderKindOf } from './index.js';

export interface PreparedGrader {
  config: Grader;
  /** The digest of everything that determines the grader's finding, including its files. */
  digest: string;
  /** Only for a grader that runs a program. */
  program?: CommandDigest;
}

export interface Grading {
  graders: PreparedGrader[];
  /** The digest of all the graders together. Undefined if the task has none. */
  digest: string | undefined;
  solution?: LoadedSolution;
}

export async function loadGrading(local: LocalFiles, task: Task): Promise<Grading> {
  const graders: PreparedGrader[] = [];
  const solution = await loadSolution(local, task);
  for (const [index, config] of task.graders.entries()) {
    const at = [...task.at('graders'), index];
    const kind = graderKindOf(config);
    const wrap = ('wrap' in config && config.wrap) || [];
    const version1 = async (files: LocalFiles) =>
      digestOf({
        ...config,
        ...(await kind.content?.(config, files, at)),
        vars: wrap.length > 0 ? task.vars : undefined,
        // The solution decides which tests a run must pass.
        solution: config.kind === 'tests' ? solution?.digest : undefined,
        name: undefined,
        axis: undefined,
        essential: undefined,
        premises: undefined,
        reserveUsd: undefined,
      });
    const run = kind.commandLine?.(config, local);
    if (run === undefined) {
      graders.push({ config, digest: await version1(local) });
      continue;
    }
    const command = {
      run,
      wrap: fillKnownPlaceholders(wrap, { sweep: local.file.folder, task: task.id }, task.vars),
      variables: { REPLAY_TASK: task.id },
    };
    const program = await loadCommandDigest(local, {
      at,
      owner: `grader ${task.id}`,
      commands: [command],
      version1,
    });
    graders.push({ config, digest: program.digest, program });
  }
  const parts = graders.map(({ config, digest }) => [
    ...[digest, config.name, config.axis, config.essential],
    ...('passAt' in config ? [config.passAt] : []),
  ]);
  return { graders, digest: graders.length > 0 ? digestOf(parts) : undefined, solution };
}

export interface GraderFinding extends Finding {
  config: Grader;
}

/** A judge's reply is stored without `passAt`, so that changing it does not pay the judge again. */
export function withPassAt(config: Grader, finding: Finding): Finding {
  if (config.kind !== 'judge' || config.passAt === undefined) return finding;
  return { ...finding, pass: finding.score >= config.passAt, scoreOnly: undefined };
}

function withWaivers(findings: readonly GraderFinding[]): GraderFinding[] {
  const waived = findings.flatMap(
    (each) => graderKindOf(each.config).waivedAxes?.(each.config, each) ?? [],
  );
  return findings.map((each) =>
    each.pass || !waived.includes(each.config.axis ?? '')
      ? each
      : {
          ...each,
          ...findingOf(
            each.checks.map(({ name }) => check(name, true, 'waived, since it asked first')),
          ),
        },
  );
}

/**
 * A run passes when every grader passes. Its score is the mean of the graders' scores. So is each
 * axis's score, unless an essential grader of the axis fails, which makes it 0.
 */
export function verdictFrom(findings: readonly GraderFinding[]): EventData<'verdict'> {
  const results = withWaivers(findings);
  const scoreOf = (group: readonly GraderFinding[]) => round(mean(group.map(({ score }) => score)));
  const axes = [...groupBy(results, ({ config }) => config.axis)].flatMap(([axis, axisResults]) =>
    axis
      ? [
          [
            axis,
            axisResults.some(({ config, pass }) => config.essential && !pass)
              ? 0
              : scoreOf(axisResults),
          ] as const,
        ]
      : [],
  );
  const checks = results.flatMap(({ config: { name, axis }, checks }) =>
    checks.map((each) => ({
      ...each,
      axis,
      name: !name ? each.name : checks.length > 1 ? `${name}: ${each.name}` : name,
    })),
  );
  return {
    pass: results.every(({ pass }) => pass),
    score: scoreOf(results),
    ...(results.some(({ scoreOnly, pass }) => scoreOnly && !pass) && { scoreOnly: true }),
    checks,
    ...(axes.length > 0 && { axes: Object.fromEntries(axes) }),
  };
}
