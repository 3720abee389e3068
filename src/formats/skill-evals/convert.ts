/** Turns a skill's evals into a sweep that compares an agent without the skill and with it. */
import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { badInput } from '../../../ledgers/errors.js';
import { isWithin } from '../../../projections/agents/conduct/path-accesses.js';
import { AGENTS } from '../../../projections/agents/index.js';
import { formatList } from '../../../projections/base/format.js';
import { driverOf } from '../../agents/index.js';
import { answerPathsOf, skillNameOf } from '../../config/skills.js';
import { defaultBudget, USD_PER_RUN } from '../base/default-budget.js';
import type { SuiteFlags } from '../base/suite.js';
import type { SkillEval, SkillEvals } from './evals-file.js';

const ACCEPTED_FLAGS = ['agent', 'model', 'timeout', 'budget', 'seeds', 'failFast'];

export interface ConvertedEvals {
  sweep: { arms: object; tasks: object[]; [key: string]: unknown };
  /** The evals' input files, each with where it goes beside the sweep file. */
  copies: { from: string; to: string }[];
  warnings: string[];
}

function gradersOf({ expected, statements, shouldTrigger }: SkillEval, skill: string) {
  const judge =
    statements.length > 0
      ? { kind: 'judge', rubric: statements, reference: expected }
      : expected && { kind: 'judge', rubric: `The work gives this result: ${expected}` };
  // Doing nothing rightly passes a test that the skill is not used.
  const used = shouldTrigger ? {} : { called: false, premises: false };
  return [
    ...(shouldTrigger === undefined ? [] : [{ kind: 'used', skill, ...used }]),
    ...(judge ? [judge] : []),
  ];
}

/** The real path of an eval's input, which must give the agent neither the answers nor a file of the user's. */
function inputPath({ path, skill }: SkillEvals, { files, problem }: SkillEval, index: number) {
  const at = ['files', index];
  const roots = [skill, dirname(path)].map((folder) => realpathSync(folder));
  const found = roots.map((root) => join(root, files[index] ?? '')).find(existsSync);
  if (!found) {
    throw problem(at, `there is no ${files[index] ?? ''}`, `Paths are relative to ${skill}.`);
  }
  const real = realpathSync(found);
  if (!roots.some((root) => isWithin(real, root))) {
    throw problem(at, 'is a link that leads out of the skill', 'Put the file itself there.');
  }
  if (isWithin(realpathSync(path), real)) {
    throw problem(at, `holds ${basename(path)}, and so the answers`, 'List only the inputs.');
  }
  return real;
}

function requireAnswersWithheld({ path, skill }: SkillEvals): void {
  const [file, folder] = [resolve(path), resolve(skill)];
  if (!isWithin(file, folder) || answerPathsOf(folder).some((each) => isWithin(file, each))) return;
  throw badInput(
    `${path} would be given to the agent with the skill, and it holds the answers`,
    `Move it into ${join(skill, 'evals')}, which agents do not get.`,
  );
}

function driverFor({ agent = 'claude' }: SuiteFlags) {
  const kinds = AGENTS.map(({ name }) => name).filter(
    (kind) => driverOf(kind).rulesFiles.length > 0,
  );
  if (kinds.includes(agent)) return driverOf(agent);
  throw badInput(
    `--agent ${agent} is not known to load skills`,
    `Choose among ${formatList(kinds)}. For another agent, edit the file afterwards.`,
  );
}

function budgetOf(flags: SuiteFlags, runs: number) {
  const { budget: usd } = flags;
  if (usd !== undefined && usd <= 0) {
    throw badInput(`--budget ${usd} would allow no run`, 'For a skill, it is dollars in all.');
  }
  return usd === undefined
    ? defaultBudget(driverFor(flags), runs, 1)
    : { usd, usdPerRun: Math.min(USD_PER_RUN, usd) };
}

export function convertSkillEvals(
  source: SkillEvals,
  flags: SuiteFlags,
  sweepFile: string,
): ConvertedEvals {
  const inapplicable = Object.entries(flags).find(
    ([flag, value]) => value !== undefined && !ACCEPTED_FLAGS.includes(flag),
  );
  if (inapplicable) {
    throw badInput(
      `--${inapplicable[0].replace(/[A-Z]/g, '-$&').toLowerCase()} does not apply to ${source.path}, which holds a skill's evals`,
      'Leave it out.',
    );
  }
  requireAnswersWithheld(source);
  const folder = dirname(resolve(sweepFile));
  if (folder === resolve(source.skill)) {
    throw badInput(
      'a sweep in the folder of the skill would be given to the agent with the skill',
      'Name a folder for it: replay init FOLDER --from SKILL',
    );
  }

  const skill = skillNameOf(resolve(source.skill), source.skillText);
  const inputs = `${basename(sweepFile).replace(/\.ya?ml$/, '')}-files`;
  const copies: ConvertedEvals['copies'] = [];
  const tasks = source.evals.map((each, position) => {
    const { id, prompt, files } = each;
    const workspace = `${inputs}/${/^\w[\w.-]{0,99}$/.test(id) ? id : `_${position + 1}`}`;
    files.forEach((file, index) =>
      copies.push({
        from: inputPath(source, each, index),
        to: join(dirname(sweepFile), workspace, file),
      }),
    );
    return { id, prompt, ...(files.length > 0 && { workspace }), graders: gradersOf(each, skill) };
  });

  // Without the skill, the result of a trigger test is known, so running it would only cost money.
  const isTriggersOnly = tasks.every(({ graders }) => graders.every(({ kind }) => kind === 'used'));
  const hasTriggers = source.evals.some(({ shouldTrigger }) => shouldTrigger !== undefined);
  const arms = {
    ...(!(isTriggersOnly && hasTriggers) && { without_skill: {} }),
    with_skill: { skills: [relative(folder, resolve(source.skill))] },
  };
  const { seeds = 3 } = flags;
  const ungraded = tasks.filter(({ graders }) => graders.length === 0).map(({ id }) => id);
  return {
    sweep: {
      name: isTriggersOnly && hasTriggers ? `${skill}-triggers` : skill,
      agent: { kind: driverFor(flags).kind, model: flags.model },
      seeds,
      timeout: flags.timeout ?? source.timeoutSeconds,
      failFast: flags.failFast,
      budget: budgetOf(flags, tasks.length * Object.keys(arms).length * seeds),
      // The user's own home may have this very skill installed.
      home: 'throwaway',
      arms,
      tasks,
    },
    copies,
    warnings: [
      ...(ungraded.length > 0
        ? [
            `${formatList(ungraded)} will be run but not scored, for lack of expectations or an expected_output`,
          ]
        : []),
      ...(hasTriggers && !isTriggersOnly
        ? ['without_skill fails every eval with should_trigger: true, whatever its work is like']
        : []),
    ],
  };
}
