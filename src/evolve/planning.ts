/**
 * Builds the plan that the improvement loop records before it spends, and checks that a resume
 * keeps the fixed parts.
 */
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { badInput } from '../../ledgers/errors.js';
import { sha256 } from '../../ledgers/events/line.js';
import manifest from '../../package.json' with { type: 'json' };
import { compareText } from '../../projections/base/collections.js';
import { formatList } from '../../projections/base/format.js';
import { DEFAULT_COST_GUARD } from '../../projections/evolve/verdicts.js';
import {
  ANALYST,
  armOfSeat,
  BASELINE,
  tasksOfLoop,
  type Loop,
  type LoopPlan,
  type SeatPlan,
} from '../../projections/sweep/loop-state.js';
import { driverOf } from '../agents/index.js';
import { suggestion } from '../config/fields.js';
import { digestOf } from '../config/local-files.js';
import type { LoopFile } from '../config/loop-file.js';
import type { Runner } from '../runner/attempt/run-spec.js';
import { getRequired } from '../runner/planning/experiment.js';
import { childEnvironment } from '../system/processes/capture.js';

export type TaskSplit = Pick<LoopPlan, 'splitSeed' | 'public' | 'private'>;

const FRESH_START_HINT = 'Undo the change, or start again with --fresh, which deletes nothing.';

/**
 * The split depends only on the task ids and the seed, so it is the same in a new folder or ledger.
 */
export function splitTasks({ tasks, evolve }: LoopFile): TaskSplit {
  const {
    splitSeed = 0,
    public: count = Math.min(tasks.length - 1, Math.round((tasks.length * 2) / 3)),
  } = evolve;
  const shuffledIds = tasks
    .map(({ id }) => ({ id, place: sha256(`${splitSeed}:${id}`) }))
    .sort((a, b) => compareText(a.place, b.place))
    .map(({ id }) => id);
  const sorted = (ids: string[]) => ids.sort(compareText);
  return {
    splitSeed,
    public: sorted(shuffledIds.slice(0, count)),
    private: sorted(shuffledIds.slice(count)),
  };
}

export function requirePublicSmoke({ sweep, evolve, tasks }: LoopFile, split: TaskSplit): void {
  const task = evolve.smoke?.task;
  if (task === undefined || split.public.includes(task)) return;
  const isKnown = tasks.some(({ id }) => id === task);
  throw sweep.problem(
    ['evolve', 'smoke'],
    isKnown
      ? 'names a private task, whose result would reach the proposers'
      : `names no task of the loop; ${suggestion(task, split.public)}`,
    `The public ones are ${formatList(split.public)}.`,
  );
}

export function requireSameLoop(file: LoopFile, loop: Loop, ledgerPath: string): void {
  const { plan } = loop;
  const [now, before] = [file.tasks.map(({ id }) => id), tasksOfLoop(loop)];
  const [added, removed] = [
    now.filter((id) => !before.includes(id)),
    before.filter((id) => !now.includes(id)),
  ];
  const split = splitTasks(file);
  const { base = 'HEAD' } = file.evolve;
  const isSameTasks = added.length + removed.length === 0;
  const changes = [
    ...(added.length > 0 ? [`tasks: ${formatList(added)} would be added`] : []),
    ...(removed.length > 0 ? [`tasks: ${formatList(removed)} would be taken out`] : []),
    ...(isSameTasks && split.public.join('\0') !== plan.public.join('\0')
      ? ['evolve.public or evolve.splitSeed: the split would change']
      : []),
    ...((file.sweep.config.seeds ?? 1) === plan.seeds ? [] : [`seeds: it has ${plan.seeds}`]),
    ...(base === plan.base.ref || base === plan.base.commit
      ? []
      : [`evolve.base: it began at ${plan.base.ref}`]),
  ];
  if (changes.length === 0) return;
  throw badInput(
    [`${ledgerPath} holds a different loop`, ...changes].join('\n  '),
    FRESH_START_HINT,
  );
}

function seatPlan(
  { experiment, facts }: Omit<Runner, 'startingPoints'>,
  file: LoopFile,
  name: string,
): SeatPlan {
  const arm = getRequired(experiment.arms, armOfSeat(name));
  const { merge, usdPerShot } = getRequired(file.seatOf, arm.name);
  const { kind } = arm.declared.agent;
  const keys =
    arm.declared.auth === 'login' ? driverOf(kind).apiKeys(arm, childEnvironment(arm.env)) : [];
  const unset = Object.keys(arm.env).filter((variable) => arm.env[variable] === null);
  return {
    ...{ name, merge, usdPerShot, route: arm.route, identity: arm.identity },
    agent: { kind, ...facts.get(arm.name) },
    stripped: [...new Set([...unset, ...keys])].sort(compareText),
  };
}

export function buildLoopPlan(
  runner: Omit<Runner, 'startingPoints'>,
  file: LoopFile,
  fixed: TaskSplit & Pick<LoopPlan, 'base'>,
): LoopPlan {
  const { generations = 1, shots = 3, space, seats, analyst, smoke, costGuard } = file.evolve;
  const { tasks, arms, settings } = runner.experiment;
  const baseline = getRequired(arms, BASELINE);
  return {
    ...fixed,
    ...{ generations, shots, space, seeds: settings.seeds, smoke: smoke ?? {} },
    seats: [...seats.keys()].map((name) => seatPlan(runner, file, name)),
    analyst: analyst && seatPlan(runner, file, ANALYST),
    costGuard:
      costGuard === null
        ? null
        : { ...costGuard, ratio: costGuard?.ratio ?? DEFAULT_COST_GUARD.ratio },
    digests: {
      runner: `${manifest.version}:${sha256(readFileSync(fileURLToPath(import.meta.url), 'utf8'))}`,
      agent: digestOf([baseline.identity, runner.facts.get(BASELINE)?.version]),
      graders: digestOf(new Map([...tasks].map(([id, { grading }]) => [id, grading.digest]))),
    },
  };
}
