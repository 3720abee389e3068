/**
 * Builds the plan that an experiment adds to a ledger, and checks that the results already in the
 * ledger come from the same experiment.
 */
import stableStringify from 'fast-json-stable-stringify';
import { badInput } from '../../../ledgers/errors.js';
import { eventProblem } from '../../../ledgers/events/events.js';
import { redactValue } from '../../../ledgers/events/redact.js';
import { shellQuote } from '../../../ledgers/shell-quote.js';
import { groupBy } from '../../../projections/base/collections.js';
import { formatList, plural } from '../../../projections/base/format.js';
import { lookRuleFor } from '../../../projections/schedule/plan-looks.js';
import { taskOrder } from '../../../projections/schedule/run-order.js';
import type {
  Identity,
  Plan,
  SchedulerState,
} from '../../../projections/schedule/scheduler-state.js';
import { exclusionOf, givenVerdictOf } from '../../../projections/sweep/amendments.js';
import { runsOnWorkers } from '../../../projections/sweep/fleet-state.js';
import { BASELINE } from '../../../projections/sweep/loop-state.js';
import { runUnderScoring } from '../../../projections/sweep/scoring-view.js';
import { isFinal, verdictOf, type Run } from '../../../projections/sweep/sweep.js';
import { hasTaints } from '../../../projections/sweep/taints.js';
import type { Experiment, ReadyArm } from './experiment.js';
import { changedFields, hasModel } from './identity.js';

const MAX_NAMED = 8;
/** The fields whose digests change with the sandbox. */
const SANDBOX_FIELDS = ['sandbox', 'home', 'setup'];

/**
 * The runs that count as results: final runs, correction rounds, and runs that workers are still
 * executing.
 */
function finalRuns({ sweep, fleet }: SchedulerState): Run[] {
  const onWorkers = runsOnWorkers(fleet);
  return sweep.cells
    .values()
    .flatMap(({ run }) =>
      run &&
      (isFinal(run.end?.status) ||
        hasTaints(run) ||
        run.follows ||
        onWorkers.has(run.id) ||
        givenVerdictOf(sweep, run.start))
        ? run
        : [],
    );
}

export function planOf(
  { local, settings, tasks, arms, design }: Experiment,
  state: SchedulerState,
  { stopWhenDecided = false }: { stopWhenDecided?: boolean } = {},
): Plan {
  const { name, seeds, failFast, budget, orderSeed, comparisons } = settings;
  const { config } = local.file;
  const done = finalRuns(state);
  const [doneTasks, doneArms] = [
    new Set(done.map(({ start }) => start.task)),
    new Set(done.map(({ start }) => start.arm)),
  ];
  const ids = new Set(config.tasks.map(({ id }) => id));
  const tasksWithCells = new Set(state.sweep.cells.values().map(({ task }) => task));
  const withdrawn = {
    tasks: [...state.identities.tasks.keys()].filter(
      (id) => tasksWithCells.has(id) && !ids.has(id) && !doneTasks.has(id),
    ),
    arms: [...state.identities.arms.keys()].filter(
      (arm) => state.sweep.arms.has(arm) && !config.arms.has(arm) && !doneArms.has(arm),
    ),
  };
  const isKnown = (arm: string) => arms.has(arm) || state.sweep.arms.has(arm);
  const compared = comparisons?.filter((pair) => pair.every(isKnown));

  const plan: Plan = {
    name,
    seeds,
    failFast,
    budget,
    orderSeed,
    exclude: settings.evidence.exclude,
    suite: local.file.suite,
    order: taskOrder([...tasks.keys()], state.sweep.order, orderSeed),
    baseline: [settings.baseline ?? [], ...config.arms.keys()].flat().find(isKnown),
    comparisons: compared?.length ? compared : null,
    // Null takes back the outcome of an earlier plan, and is repeated so that the plans stay equal.
    outcome: config.outcome ?? (state.plan?.outcome === undefined ? undefined : null),
    design,
    tasks: [...tasks.values()].map(({ id, tags, identity, grading }) => ({
      id,
      tags,
      identity,
      graders: grading.digest,
    })),
    arms: [...arms.values()].map(
      ({ name, route, identity, model, stream, declared, instructions }) => ({
        name,
        route,
        identity,
        agent: { kind: declared.agent.kind, model, stream },
        rounds: declared.rounds?.depth,
        injectedChars: instructions?.length,
      }),
    ),
    ...(withdrawn.tasks.length + withdrawn.arms.length > 0 && { withdrawn }),
  };
  const problem = eventProblem({ type: 'sweep.planned', run: null, data: plan });
  if (problem !== null) {
    throw badInput(`the sweep ${problem.replace(/^data: /, '')}`, 'Use fewer seeds.');
  }
  const looks = lookRuleFor(state.sweep, plan, stopWhenDecided);
  return looks ? { ...plan, looks } : plan;
}

export function isPlanned(plan: Plan, state: SchedulerState, { redact }: Experiment): boolean {
  return (
    stableStringify(redactValue(plan, redact)) ===
    stableStringify({ ...state.plan, withdrawn: undefined })
  );
}

function changesOfArm(before: Identity, arm: ReadyArm, state: SchedulerState): string[] {
  return changedFields(before, arm.identity).filter((field) => {
    // Replacing an alias with the model that it resolved to is not a change.
    if (field === 'model') {
      return !hasModel(arm.identity, state.servedBy.get(arm.name)?.model ?? null);
    }
    return !arm.declared.connection.some((name) => field === `env.${name}`);
  });
}

/** How the sandbox differs from the one that these arms' results were made in, or null. */
function sandboxChange(
  runsByArm: ReadonlyMap<string, unknown>,
  arms: Experiment['arms'],
  { identities }: SchedulerState,
): string | null {
  for (const { name, identity: now } of arms.values()) {
    const before = runsByArm.has(name) && identities.arms.get(name);
    if (!before || !changedFields(before, now).includes('sandbox')) continue;
    if (before.sandbox && now.sandbox) return "the sandbox's options changed";
    return `the sandbox was turned ${now.sandbox ? 'on' : 'off'}`;
  }
  return null;
}

/** Refuses to mix the results of two different experiments under one name. */
export function requireSameExperiment(
  { local, tasks, arms }: Experiment,
  state: SchedulerState,
  ledgerPath: string,
  adopt = false,
): void {
  if (state.sweep.loop && !arms.get(BASELINE)?.local.candidate) {
    throw badInput(
      `${ledgerPath} holds a loop`,
      'Go on with `replay evolve`, or name another ledger.',
    );
  }
  const done = finalRuns(state);
  const [runsByTask, runsByArm] = [
    groupBy(done, ({ start }) => start.task),
    groupBy(done, ({ start }) => start.arm),
  ];
  const { edited } = local.history;
  const editedNote = edited.size > 0 ? `Changed: ${formatList([...edited], MAX_NAMED)}. ` : '';
  const sandbox = sandboxChange(runsByArm, arms, state);
  const describe = (label: string, all: string[]) => {
    const fields = all.filter((field) => !sandbox || !SANDBOX_FIELDS.includes(field));
    return fields.length > 0 ? `${label}: ${formatList(fields)} changed` : [];
  };
  const changes = [
    ...[...tasks.values()].flatMap(({ id, identity }) =>
      runsByTask.has(id)
        ? describe(
            `task ${id}`,
            changedFields(state.identities.tasks.get(id) ?? identity, identity),
          )
        : [],
    ),
    ...[...arms.values()].flatMap((arm) =>
      runsByArm.has(arm.name)
        ? describe(
            `arm ${arm.name}`,
            changesOfArm(state.identities.arms.get(arm.name) ?? arm.identity, arm, state),
          )
        : [],
    ),
  ];
  if (changes.length > 0 || sandbox) {
    const more = changes.length > MAX_NAMED ? [`and ${changes.length - MAX_NAMED} more`] : [];
    const connectionHint = changes.some((change) => change.includes('env.'))
      ? ' A variable that only says where to connect belongs under connection.'
      : '';
    throw badInput(
      [
        `${ledgerPath} holds results of a different experiment`,
        ...(sandbox ? [sandbox] : []),
        ...changes.slice(0, MAX_NAMED),
        ...more,
      ].join('\n  '),
      changes.length === 0
        ? 'Undo that in the sweep file, or start again with --fresh, which deletes nothing.'
        : `${editedNote}A field includes the content of the files it names. Undo the change, give the arm or task a new name, or start again with --fresh, which deletes nothing.${connectionHint}`,
    );
  }

  const counts = ({ start }: Run) => !exclusionOf(state.sweep, start);
  const chosen = done
    .filter(counts)
    .filter(({ start }) => tasks.has(start.task) && arms.has(start.arm));
  const foreign = chosen.filter((run) => state.foreignRuns.has(run));
  if (foreign.length > 0 && !adopt) {
    throw badInput(
      `${ledgerPath} holds ${plural(foreign.length, 'result')} for these cells that \`replay run\` did not produce, so nothing shows that they are of this experiment`,
      'Count them with --adopt, or start again with --fresh, which deletes nothing.',
    );
  }
  const regraded = [...tasks.values()].filter(({ id, grading }) =>
    runsByTask
      .get(id)
      ?.filter(counts)
      .some(
        (run) =>
          (verdictOf(runUnderScoring(run, state.sweep.scoring), state.sweep.scoring)?.graders ??
            grading.digest) !== grading.digest,
      ),
  );
  if (regraded.length > 0) {
    throw badInput(
      `the graders of ${formatList(
        regraded.map(({ id }) => id),
        MAX_NAMED,
      )} have changed since their runs were graded`,
      `${editedNote}Grade those again first, which launches no agent: ${shellQuote(['replay', 'rescore', ledgerPath, local.file.path])}`,
    );
  }
}
