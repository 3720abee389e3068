/**
 * Implements `replay evolve`: runs the checks, records the plan, and works until the improvement
 * loop ends or cannot continue.
 */
import stableStringify from 'fast-json-stable-stringify';
import type { EventType, NewEvent } from '../../ledgers/events/events.js';
import { redactValue } from '../../ledgers/events/redact.js';
import { plural } from '../../projections/base/format.js';
import { searchAgenda, withCandidates } from '../../projections/evolve/agenda.js';
import type { Plan, SchedulerState } from '../../projections/schedule/scheduler-state.js';
import { BASELINE, type LoopPlan } from '../../projections/sweep/loop-state.js';
import type { Runner } from '../runner/attempt/run-spec.js';
import type { RunnerContext } from '../runner/context/context.js';
import { assertDiskSpace } from '../runner/context/failures.js';
import { requirePremises } from '../runner/grading/premises.js';
import { getRequired, type Experiment } from '../runner/planning/experiment.js';
import { planOf, requireSameExperiment } from '../runner/planning/plan.js';
import {
  experimentWarnings,
  findMissingProgram,
  inspectArms,
} from '../runner/planning/startup-checks.js';
import { withRunner, type RunnerOptions, type SweepEnding } from '../runner/session.js';
import { asText } from '../system/files/byte-paths.js';
import { asInfrastructureError } from './checkouts.js';
import {
  importParents,
  readEarlierLedger,
  reusableBaselineRuns,
  reuseBaseline,
  type EarlierLedger,
} from './earlier-ledgers.js';
import { loopOf } from './loop-runner.js';
import { buildLoopPlan, splitTasks, type TaskSplit } from './planning.js';
import { createLoopRunner, prepareLoop, type LoopInputs } from './prepare.js';
import { requireNoPrivateTasksInBase } from './privacy.js';
import { changeSpaceMatcher } from './proposal.js';
import { runAgenda } from './run-agenda.js';

type Event = NewEvent<EventType>;

export function bundlePathOf(ledgerPath: string): string {
  return `${ledgerPath}.bundle`;
}

/** A plan with only the baseline arm. It does not mark the candidates as withdrawn. */
export function baselinePlan(experiment: Experiment, state: SchedulerState): Plan {
  const arms = new Map([[BASELINE, getRequired(experiment.arms, BASELINE)]]);
  const { withdrawn, ...plan } = planOf({ ...experiment, arms }, state);
  return plan;
}

function searchPlan(experiment: Experiment, state: SchedulerState, split: TaskSplit): Plan {
  const plan = withCandidates(baselinePlan(experiment, state), state.sweep.loop);
  const tasks = plan.tasks.map(({ tags = [], ...task }) => ({
    ...task,
    tags: [...tags, split.public.includes(task.id) ? 'public' : 'private'],
  }));
  const arms = [...state.sweep.arms].filter((arm) => !plan.arms.some(({ name }) => name === arm));
  return { ...plan, tasks, ...(arms.length > 0 && { withdrawn: { tasks: [], arms } }) };
}

/** Each seat's agent version is recorded as provenance, and cannot be recovered later. */
function requireVersions({ experiment, facts }: Omit<Runner, 'startingPoints'>): void {
  for (const { name, declared, local } of experiment.arms.values()) {
    if (name === BASELINE || declared.agent.kind === 'command' || facts.get(name)?.version) {
      continue;
    }
    throw local.file.problem(
      declared.at('agent'),
      `${declared.agent.kind} --version failed`,
      'Mend its installation.',
    );
  }
}

async function seedFrontierEvents(
  { file }: LoopInputs,
  { context, experiment }: Omit<Runner, 'startingPoints'>,
  split: TaskSplit,
) {
  const { ledger } = context;
  const events: Event[] = [];
  for (const [index, path] of (file.evolve.seedFrom ?? []).entries()) {
    const earlier = await readEarlierLedger(experiment, ['evolve', 'seedFrom', index], path);
    const parents = await importParents(earlier, experiment, split, context).finally(() =>
      earlier.source.file.close(),
    );
    events.push(...parents.filter(({ data }) => !ledger.state.sweep.loop?.seeded.has(data.name)));
  }
  return events;
}

function planEventIfChanged(data: LoopPlan, { ledger }: RunnerContext): Event[] {
  const isSame =
    stableStringify(redactValue(data, ledger.redact)) ===
    stableStringify(ledger.state.sweep.loop?.plan ?? null);
  return isSame ? [] : [{ type: 'loop.planned', run: null, data }];
}

export async function search(
  context: RunnerContext,
  inputs: LoopInputs,
  options: RunnerOptions,
): Promise<SweepEnding | null> {
  const { ledger, layers } = context;
  const { state } = ledger;
  const { file, base } = inputs;
  const { layer, checkouts, experiment } = await prepareLoop(context, inputs, file.tasks);
  const split = splitTasks(file);
  await layers.open({ workspace: layer.blob }, ({ before }) => {
    if (![...before.keys()].map(asText).some(changeSpaceMatcher(file.evolve.space))) {
      context.log.warn(
        'evolve.space matches no file of the base commit, so a proposer can only add files',
      );
    }
    return requireNoPrivateTasksInBase(context, file, split, before);
  });
  // Only the baseline must stay the same. A seat may change at any time, since each shot records
  // its seat's settings.
  const measured = {
    ...experiment,
    arms: new Map([[BASELINE, getRequired(experiment.arms, BASELINE)]]),
  };
  requireSameExperiment(measured, state, ledger.path, true);
  const missing = findMissingProgram(experiment, [...experiment.arms.values()]);
  if (missing) throw missing;
  assertDiskSpace(ledger);
  (await experimentWarnings(experiment, state)).forEach(context.log.warn);
  const hasGenerations = Boolean(state.sweep.loop?.generations.length);
  if (!hasGenerations) {
    await checkouts.verify(base.commit).catch(asInfrastructureError('the base commit'));
  }
  const ready = {
    context,
    experiment,
    facts: await inspectArms(context, experiment, [...experiment.arms.values()]),
  };
  requireVersions(ready);

  const first: Event[] = [
    ...(state.layers.get(layer.key) === layer.blob
      ? []
      : [{ type: 'workspace.stored', run: null, data: layer } as const]),
    ...planEventIfChanged(buildLoopPlan(ready, file, { base, ...split }), context),
    ...(await seedFrontierEvents(inputs, ready, split)),
  ];
  const { baselineFrom } = file.evolve;
  let earlier: EarlierLedger | undefined;
  try {
    if (baselineFrom !== undefined && !hasGenerations) {
      earlier = await readEarlierLedger(experiment, ['evolve', 'baselineFrom'], baselineFrom);
    }
    const reusable = earlier ? reusableBaselineRuns(earlier, ready) : [];
    return await withRunner(
      ready,
      searchPlan(experiment, state, split),
      { ...options, first },
      async (runner, settings) => {
        const copies = earlier ? await reuseBaseline(ledger, earlier, reusable) : 0;
        if (copies > 0) {
          context.log.notice(`baseline: took ${plural(copies, 'run')} from ${baselineFrom ?? ''}`);
        }
        if (state.trippedGuards.length === 0) {
          await requirePremises(
            runner,
            [...experiment.tasks.values()],
            settings.grading.concurrency,
          );
        }
        const stop = await runAgenda(
          createLoopRunner(runner, inputs, checkouts, settings),
          searchAgenda,
        );
        await checkouts.repository.writeBundle(loopOf(runner), bundlePathOf(ledger.path));
        return stop;
      },
    );
  } finally {
    await earlier?.source.file.close();
  }
}
