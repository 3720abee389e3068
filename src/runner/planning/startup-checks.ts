/** Checks the experiment and inspects its arms before the first agent starts and money is spent. */
import { badInput } from '../../../ledgers/errors.js';
import { priceFor } from '../../../projections/agents/receipt.js';
import { formatList } from '../../../projections/base/format.js';
import type { SchedulerState } from '../../../projections/schedule/scheduler-state.js';
import { earlyStoppingWarnings } from '../../../projections/schedule/stopping-warnings.js';
import { exclusionOf } from '../../../projections/sweep/amendments.js';
import { applyAmendments } from '../../../projections/sweep/apply-amendments.js';
import { plannedComparisons } from '../../../projections/sweep/comparisons.js';
import { cutWarnings } from '../../../projections/sweep/repairs.js';
import { hasRandomOrder } from '../../../projections/sweep/settled-prefix.js';
import type { AgentInfo } from '../../agents/driver.js';
import { driverOf } from '../../agents/index.js';
import { inspectAgent } from '../../agents/invocation.js';
import { digestPrograms } from '../../agents/program-digests.js';
import { judgesOf } from '../../config/asked-agent.js';
import { findSandboxProblem } from '../../sandbox/sandbox.js';
import type { Log } from '../../system/log.js';
import { childEnvironment, isInstalled } from '../../system/processes/capture.js';
import { laterCommitsWarnings } from '../../workspace/later-commits.js';
import type { JobContext } from '../context/context.js';
import type { Experiment, ReadyArm } from './experiment.js';
import { treatmentWarnings } from './treatment-warnings.js';

/**
 * Returns an error for the first program that is not installed, or null. It checks the sandbox,
 * each arm's wrapper or agent, each judge, and the wrappers of setups and graders.
 */
export function findMissingProgram(
  { local: sweepLocal, tasks }: Pick<Experiment, 'local' | 'tasks'>,
  arms: readonly ReadyArm[],
) {
  const sandboxProblem = findSandboxProblem(sweepLocal);
  if (sandboxProblem) return sandboxProblem;
  const wrappers = [...tasks.values()].flatMap((task) => [
    { at: task.at('setup'), words: task.setup?.wrap ?? [], env: {} },
    ...task.graders.map((grader) => ({
      at: task.at('graders'),
      words: ('wrap' in grader && grader.wrap) || [],
      env: {},
    })),
  ]);
  const agents = arms.map(({ declared: { wrap, at }, argv, env, local }) =>
    wrap.length > 0
      ? { local, at: at('wrap'), words: wrap, env }
      : { local, at: at('agent'), words: argv, env },
  );
  const judges = judgesOf(sweepLocal.file, tasks.values()).map(
    ({ at, declared: { agent, wrap }, env }) => ({
      at,
      words: wrap.length > 0 ? wrap : (agent.argv ?? [agent.kind]),
      env,
    }),
  );
  for (const { local, at, words, env } of [
    ...agents,
    ...[...wrappers, ...judges].map((each) => ({ ...each, local: sweepLocal })),
  ]) {
    const [program] = local.resolveArgs(words);
    if (
      program === undefined ||
      program.includes('{') ||
      isInstalled(program, childEnvironment(env))
    ) {
      continue;
    }
    const what = program.includes('/') ? 'is not an executable file' : 'is not on the PATH';
    return local.file.problem(
      at,
      `${local.toPortable(program)} ${what}`,
      'Install it, or name it by its path. A script needs chmod +x, or its interpreter before it.',
    );
  }
  return null;
}

/** The part of an experiment that may still be run. */
export function withoutExcluded(experiment: Experiment, { sweep }: SchedulerState): Experiment {
  return {
    ...experiment,
    tasks: new Map([...experiment.tasks].filter(([task]) => !exclusionOf(sweep, { task }))),
    arms: new Map([...experiment.arms].filter(([arm]) => !exclusionOf(sweep, { arm }))),
  };
}

/** Warnings about what in the sweep file or its ledger will not work as the user may expect. */
export async function experimentWarnings(
  experiment: Experiment,
  { plan, sweep }: SchedulerState,
): Promise<string[]> {
  const { settings, tasks, arms } = experiment;
  const { budget, prices } = settings;
  const ungraded = [...tasks.values()]
    .filter(({ graders }) => graders.length === 0)
    .map(({ id }) => id);
  const uncapped = [...arms.values()].filter(
    ({ declared }) => driverOf(declared.agent.kind).costCappedBy === 'nobody',
  );
  const unpriced = uncapped.filter(
    ({ model, name }) =>
      !priceFor(prices, model, name) && (model !== undefined || prices.size === 0),
  );
  const overAcp = [...arms.values()].filter(({ declared }) => declared.agent.kind === 'acp');
  const names = (some: ReadyArm[]) => formatList(some.map(({ name }) => name));
  const excludeChanged =
    sweep.runs.size > 0 &&
    plan?.exclude &&
    plan.exclude.join('\n') !== settings.evidence.exclude.join('\n');
  // A setup may change the history, so such a task is checked once its setup has run.
  const histories = [...tasks.values()].flatMap(({ id, recipes: { workspace, setup } }) =>
    !setup && workspace && 'laterCommits' in workspace ? { id, found: workspace.laterCommits } : [],
  );
  return [
    ...cutWarnings(sweep),
    ...laterCommitsWarnings(histories),
    ...(await treatmentWarnings(experiment)),
    ...(excludeChanged
      ? [
          'evidence.exclude has changed, so a grader that looks at those paths will score earlier and later runs differently',
        ]
      : []),
    ...(ungraded.length > 0
      ? [`${formatList(ungraded)} will be run but not scored, for lack of graders`]
      : []),
    ...(budget.usdPerRun && uncapped.length > 0
      ? [
          `budget.usdPerRun is reserved for each run of ${names(uncapped)}, but that agent cannot be stopped at it`,
        ]
      : []),
    ...(budget.usdPerRun && overAcp.length > 0
      ? [
          `budget.usdPerRun stops a run of ${names(overAcp)} only if that agent reports its cost as it works, which ACP leaves optional`,
        ]
      : []),
    ...(unpriced.length > 0
      ? [
          `the cost of ${names(unpriced)} will be unknown, since that agent reports only tokens; give its model prices`,
        ]
      : []),
  ];
}

/**
 * For `--stop-when-decided`: throws if the sweep could never stop early, and otherwise returns
 * warnings about stopping it early.
 */
export function requireDecidable(
  { sweep: recordedSweep, gradedTasks }: SchedulerState,
  { margin, stopForFutility }: { margin?: number; stopForFutility?: boolean },
): string[] {
  const sweep = applyAmendments(recordedSweep);
  if (stopForFutility && sweep.couldStopEarly && !sweep.looks) {
    throw badInput(
      'this sweep keeps the stopping rule that it began with, which does not stop for futility',
      'Use --stop-when-decided in place of --stop-for-futility.',
    );
  }
  const obstacle =
    plannedComparisons(sweep).pairs.length === 0
      ? 'there is only one arm'
      : gradedTasks.size === 0
        ? 'no task has graders'
        : hasRandomOrder(sweep)
          ? null
          : 'the ledger has results that were not run in a recorded random order';
  if (obstacle === null) return earlyStoppingWarnings(sweep, margin);
  throw badInput(
    `nothing can be decided early, since ${obstacle}`,
    'Leave --stop-when-decided out.',
  );
}

function requireSameModel(
  { name, declared }: ReadyArm,
  facts: AgentInfo,
  { servedBy }: SchedulerState,
  { warn }: Log,
): void {
  const before = servedBy.get(name);
  if (before?.version && facts.version && before.version !== facts.version) {
    warn(
      `arm ${name} has results from ${declared.agent.kind} ${before.version}, and goes on with ${facts.version}`,
    );
  }
  // A model named in the sweep file is part of the arm's identity, which has already been checked.
  if (
    declared.agent.model !== undefined ||
    !before?.model ||
    !facts.model ||
    before.model === facts.model
  ) {
    return;
  }
  throw badInput(
    `arm ${name}: model changed, from ${before.model} to ${facts.model}, in the agent's own settings`,
    `Set agent.model to ${before.model}, or start again with --fresh, which deletes nothing.`,
  );
}

export async function inspectArms(
  context: JobContext,
  { tasks }: Experiment,
  arms: readonly ReadyArm[],
): Promise<Map<string, AgentInfo>> {
  const facts = new Map<string, AgentInfo>();
  const [task] = tasks.values();
  if (!task) return facts;
  for (const arm of arms) {
    const armFacts = await context.supervisor.withJobDirectory((directory) =>
      inspectAgent(
        arm,
        { local: arm.local, directory, task, arm: arm.name, seed: 0 },
        context.capture,
      ),
    );
    requireSameModel(arm, armFacts, context.ledger.state, context.log);
    const programs = armFacts.version
      ? undefined
      : await digestPrograms(arm, arm.local.file.folder);
    facts.set(arm.name, programs ? { ...armFacts, programs } : armFacts);
  }
  return facts;
}
