/** Reads and checks what `evolve` and `certify` need before they start. No agent is launched. */
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { hasBlob, putBlob } from '../../ledgers/blobs.js';
import { redactor, type Redact } from '../../ledgers/events/redact.js';
import { machine } from '../../ledgers/machine.js';
import type { LoopJob } from '../../projections/evolve/jobs.js';
import type { SchedulerSettings as RunnerSettings } from '../../projections/schedule/decide.js';
import { sum } from '../../projections/statistics/summary.js';
import { BASELINE, type Loop, type LoopPlan } from '../../projections/sweep/loop-state.js';
import { declaredArm, expandVariables } from '../config/arms.js';
import type { LocalFiles } from '../config/local-files.js';
import type { LoopFile } from '../config/loop-file.js';
import { routesOf } from '../config/routes.js';
import type { Settings } from '../config/settings.js';
import type { Task } from '../config/tasks.js';
import type { Runner } from '../runner/attempt/run-spec.js';
import type { RunnerContext } from '../runner/context/context.js';
import {
  prepareArm,
  prepareTasks,
  secretSources,
  type Experiment,
  type ReadyArm,
} from '../runner/planning/experiment.js';
import type { Log } from '../system/log.js';
import { childEnvironment, isInstalled } from '../system/processes/capture.js';
import { checkOut, resolveCommit } from '../workspace/git.js';
import { pack } from '../workspace/pack.js';
import { describeOversize } from '../workspace/size-limit.js';
import { scanChanges, writeTree } from '../workspace/working-copy.js';
import { asInfrastructureError, Checkouts, commitRecipe } from './checkouts.js';
import type { LoopRunner } from './loop-runner.js';
import { DEFAULT_BRIEFING } from './prompts.js';
import { Repository } from './repository.js';

type BaseCommit = LoopPlan['base'];

/** A resumed loop keeps its original base commit, even if the branch has moved since. */
export async function resolveBase(
  { sweep, evolve }: LoopFile,
  local: LocalFiles,
  loop: Loop | null,
  log: Log,
): Promise<BaseCommit> {
  const { repo, base: ref = 'HEAD' } = evolve;
  if (!isInstalled('git', childEnvironment())) {
    throw sweep.problem(['evolve', 'repo'], 'needs git, which is not on the PATH');
  }
  const commit = await resolveCommit(local.absolute(repo), ref);
  if (loop) {
    const { base } = loop.plan;
    if (commit && commit !== base.commit) {
      log.notice(
        `${ref} has moved, and the loop keeps to ${base.commit.slice(0, 12)}, where it began`,
      );
    }
    return base;
  }
  if (commit) return { ref, commit };
  throw existsSync(local.absolute(repo))
    ? sweep.problem(
        ['evolve', evolve.base ? 'base' : 'repo'],
        `names no commit in a git repository at ${repo}`,
        'Name the top folder of one, and commit what is to be improved.',
      )
    : sweep.problem(
        ['evolve', 'repo'],
        `there is no folder ${repo}`,
        "Paths are relative to the loop's file.",
      );
}

export async function prepareSeats(
  { seats }: LoopFile,
  local: LocalFiles,
): Promise<Map<string, ReadyArm>> {
  const arms = new Map<string, ReadyArm>();
  for (const [name, route] of routesOf(seats)) {
    arms.set(name, await prepareArm(local.withSweepFile(seats), name, route, [SEAT_TASK]));
  }
  return arms;
}

const SEAT_TASK: Task = {
  ...{ id: 'of proposing', prompt: '', tags: [], graders: [], workspace: null, setup: null },
  ...{ vars: new Map(), premises: false, timeoutSeconds: 0, at: (field) => ['evolve', field] },
};

export function redactorFor({ sweep }: LoopFile, seats: Iterable<ReadyArm>): Redact {
  const { env, mcp = new Map<string, never>(), at } = declaredArm(sweep, BASELINE);
  const baselineEnv = Object.fromEntries(
    [...env].map(([name, text]) => [name, text && expandVariables(sweep, at('env'), text)]),
  );
  return redactor(...secretSources(sweep, [{ env: baselineEnv, mcp }, ...seats]));
}

export async function loadBriefing(
  { evolve: { briefing } }: LoopFile,
  local: LocalFiles,
): Promise<string> {
  const at = ['evolve', 'briefing'];
  if (briefing === undefined) return DEFAULT_BRIEFING;
  const text =
    typeof briefing === 'string'
      ? new TextDecoder().decode(await local.withFile(at, briefing, (path) => readFile(path)))
      : briefing.text;
  if (text.trim() === '') throw local.file.problem(at, 'is empty');
  return text.replaceAll('\r\n', '\n');
}

/**
 * Stores the base commit as a layer, so that a resume needs nothing else from the user's
 * repository.
 */
async function storeBaseLayer(
  context: RunnerContext,
  file: LoopFile,
  { commit }: BaseCommit,
  maxBytes: number,
) {
  const { ledger, supervisor, local, capture } = context;
  const repo = local.absolute(file.evolve.repo);
  const { key } = commitRecipe(repo, commit);
  const stored = ledger.state.layers.get(key);
  if (stored !== undefined && (await hasBlob(ledger.path, stored))) return { key, blob: stored };
  return supervisor.withJobDirectory(async ({ workspace }) => {
    const empty = await writeTree(new Map(), workspace);
    const failure = await checkOut({ repo, sha: commit, depth: 1 }, workspace, capture);
    const items = await scanChanges(empty);
    const excess = describeOversize(items, maxBytes);
    const problem = failure ?? (excess && `holds ${excess}; make it smaller`);
    if (problem) throw file.sweep.problem(['evolve', 'repo'], problem);
    return { key, blob: await putBlob(ledger.path, pack(items)) };
  });
}

export interface LoopInputs {
  file: LoopFile;
  local: LocalFiles;
  settings: Settings;
  seats: Map<string, ReadyArm>;
  briefing: string;
  base: BaseCommit;
}

export async function prepareLoop(
  context: RunnerContext,
  inputs: LoopInputs,
  tasks: readonly Task[],
) {
  const { file, local, settings, seats, base } = inputs;
  const layer = await storeBaseLayer(context, file, base, settings.evidence.maxBytes);
  const checkouts = new Checkouts(context, file, await Repository.open(context, layer.blob));
  const baseline = await checkouts
    .armAt(base.commit, BASELINE)
    .catch(asInfrastructureError('the base commit'));
  const experiment: Experiment = {
    ...{ local, settings, redact: context.ledger.redact },
    tasks: await prepareTasks(local, settings, tasks),
    arms: new Map([[BASELINE, baseline], ...seats]),
  };
  return { layer, checkouts, experiment };
}

export function createLoopRunner(
  runner: Runner,
  { file, briefing }: LoopInputs,
  checkouts: Checkouts,
  settings: RunnerSettings,
): LoopRunner {
  const busy = new Map<string, LoopJob>();
  const judgeUsd = (task: string) =>
    sum(
      (runner.experiment.tasks.get(task)?.graders ?? []).map(
        (grader) => ('reserveUsd' in grader && grader.reserveUsd) || 0,
      ),
    );
  const { state } = runner.context.ledger;
  // Uses the wall clock, which keeps advancing while the machine sleeps.
  const decisionInput = () => ({ state, settings, busy, judgeUsd, nowMs: machine.nowMs() });
  return { ...runner, file, briefing, checkouts, busy, decisionInput };
}
