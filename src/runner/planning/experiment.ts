/**
 * Loads the selected tasks and arms, reading every file and checking every option. Nothing is
 * launched.
 */
import { badInput } from '../../../ledgers/errors.js';
import { redactor, type Redact } from '../../../ledgers/events/redact.js';
import { taskOrder } from '../../../projections/schedule/run-order.js';
import type { Identity, Plan } from '../../../projections/schedule/scheduler-state.js';
import { exclusionOf } from '../../../projections/sweep/amendments.js';
import type { Sweep } from '../../../projections/sweep/sweep.js';
import { driverOf } from '../../agents/index.js';
import { declaredSecrets, loadArm, type Arm } from '../../config/arms.js';
import { judgesOf } from '../../config/asked-agent.js';
import type { CommandDigest } from '../../config/commands/command-digest.js';
import { suggestion } from '../../config/fields.js';
import type { LocalFiles } from '../../config/local-files.js';
import { requirePlaceholders } from '../../config/placeholders.js';
import type { SweepFile } from '../../config/read.js';
import { routesOf } from '../../config/routes.js';
import type { Settings } from '../../config/settings.js';
import { tasksOf, type Task } from '../../config/tasks.js';
import { loadGrading, type Grading } from '../../graders/grading.js';
import { graderKindOf } from '../../graders/index.js';
import { loadArmFiles, type ArmFiles } from './arm-files.js';
import { loadArmIdentity, taskIdentity } from './identity.js';
import { RecipeBuilder, type Recipes } from './recipes.js';

export interface ExperimentSelection {
  tasks?: string[];
  arms?: string[];
  limit?: number;
  seeds?: number;
  pilot?: number;
  /** What the ledger holds, for the order that a pilot follows. */
  recorded?: Sweep;
}

export interface ReadyTask extends Task {
  recipes: Recipes;
  identity: Identity;
  grading: Grading;
}

export interface ReadyArm extends Omit<Arm, 'broughtServers'>, Omit<ArmFiles, 'digests'> {
  /** Resolves the arm's paths. */
  local: LocalFiles;
  route: string;
  /** The name of the reader that parses the agent's output. */
  stream: string;
  identity: Identity;
  /**
   * Returns the name of one of the arm's files that has changed since `identity` was computed, or
   * null.
   */
  changedFile: () => Promise<string | null>;
  whileRunning: CommandDigest['whileRunning'];
}

export interface Experiment {
  local: LocalFiles;
  settings: Settings;
  tasks: Map<string, ReadyTask>;
  arms: Map<string, ReadyArm>;
  redact: Redact;
  /** All that the sweep file holds, if flags chose only a part of it. */
  design?: Plan['design'];
}

/**
 * Rejoins names that contain commas, which the command line's comma-separated lists split apart.
 */
function rejoinCommaNames(given: string[], names: string[]): string[] {
  const namesWithCommas = names
    .filter((name) => name.includes(','))
    .map((name) => ({ name, parts: name.split(',').map((part) => part.trim()) }));
  const wanted: string[] = [];
  for (let at = 0; at < given.length;) {
    const match = namesWithCommas.find(({ parts }) =>
      parts.every((part, n) => part === given[at + n]),
    );
    wanted.push(match?.name ?? given[at] ?? '');
    at += match?.parts.length ?? 1;
  }
  return wanted;
}

/** The names that a flag selects, or all names without the flag, in the sweep file's order. */
function selectNames(flag: string, names: string[], given?: string[]): Set<string> {
  const wanted = given ? rejoinCommaNames(given, names) : names;
  const [known, asked] = [new Set(names), new Set(wanted)];
  const unknown = wanted.find((name) => !known.has(name));
  if (unknown !== undefined) {
    throw badInput(
      `--${flag} names "${unknown}", which the sweep file lacks; ${suggestion(unknown, names)}`,
    );
  }
  return new Set(names.filter((name) => asked.has(name)));
}

export async function prepareArm(
  local: LocalFiles,
  name: string,
  route: string,
  tasks: Task[],
): Promise<ReadyArm> {
  const arm = await loadArm(local, name);
  const { agent, args, wrap, inputs = [], plugins = [], mcp = [], at } = arm.declared;
  const refusal = driverOf(agent.kind).unsupportedOption(arm);
  if (refusal) {
    throw local.file.problem(
      at(refusal.field),
      `a ${agent.kind} agent cannot honour this, in arm ${name}: ${refusal.why}`,
    );
  }
  for (const task of tasks) {
    requirePlaceholders(local.file, at('wrap'), local.resolveArgs(wrap), task);
  }

  const stream = agent.stream ?? (agent.kind === 'command' ? 'text' : agent.kind);
  const { digests, ...files } = await loadArmFiles(local, arm);
  const { identity, scripts } = await loadArmIdentity(local, arm, digests);
  const servers = [...mcp].flatMap(([, server]) => [server.command ?? '', ...(server.args ?? [])]);
  const namedFiles = [...(agent.argv ?? []), ...args, ...wrap, ...servers].flatMap(
    (word) => local.fileNamedBy(word) ?? [],
  );
  const changedDeclaredFile = await local.watch(at('agent'), [
    ...namedFiles,
    ...inputs,
    ...plugins,
    ...(local.candidate ? [local.candidate] : []),
  ]);
  const taskNeedingToolCalls =
    stream === 'text'
      ? tasks.find(({ graders }) => graders.some((grader) => graderKindOf(grader).needsToolCalls))
      : undefined;
  if (taskNeedingToolCalls) {
    throw local.file.problem(
      taskNeedingToolCalls.at('graders'),
      `needs tool calls, which the plain text of arm ${name} does not show`,
      'Give that agent a stream, or drop the grader.',
    );
  }
  const changedFile = async () => (await changedDeclaredFile()) ?? scripts.changedFile();
  const { whileRunning } = scripts;
  return { ...arm, ...files, local, route, stream, identity, changedFile, whileRunning };
}

function secretsOf({ env, mcp }: Pick<Arm, 'env' | 'mcp'>): Record<string, string | null>[] {
  const servers = [...mcp.values()].flatMap(({ env = [], headers = [] }) => [
    Object.fromEntries(env),
    ...[...headers].map(([name, value]) => ({
      [name.replaceAll('-', '_').replace(/^authorization$/i, 'AUTH')]: value.replace(
        /^Bearer /,
        '',
      ),
    })),
  ]);
  return [env, ...servers];
}

/** Every set of environment variables that may hold a secret of these arms or of a judge. */
export function secretSources(file: SweepFile, arms: Iterable<Pick<Arm, 'env' | 'mcp'>>) {
  const agents = [...arms, ...judgesOf(file, tasksOf(file))];
  const variables = [process.env, ...agents.flatMap(secretsOf)];
  return [...variables, ...declaredSecrets(file, ...variables)];
}

export async function prepareTasks(
  local: LocalFiles,
  { evidence, guards }: Settings,
  chosenTasks: readonly Task[],
): Promise<Map<string, ReadyTask>> {
  const recipeBuilder = new RecipeBuilder(local, evidence.maxBytes, guards.leaks === 'blank');
  const tasks = new Map<string, ReadyTask>();
  for (const task of chosenTasks) {
    const recipes = await recipeBuilder.loadRecipes(task);
    tasks.set(task.id, {
      ...task,
      recipes,
      identity: taskIdentity(task, recipes),
      grading: await loadGrading(local, task),
    });
  }
  return tasks;
}

/** The tasks that the whole sweep would run first, unless the pilot would be all of it. */
function choosePilot(
  tasks: readonly Task[],
  { orderSeed }: Settings,
  { pilot, recorded }: ExperimentSelection,
) {
  if (pilot === undefined) return undefined;
  const ids = tasks
    .map(({ id }) => id)
    .filter((task) => !(recorded && exclusionOf(recorded, { task })));
  const first = new Set(taskOrder(ids, recorded?.order ?? [], orderSeed).slice(0, pilot));
  return pilot < ids.length
    ? { tasks: tasks.filter(({ id }) => first.has(id)), of: ids.length }
    : undefined;
}

export async function loadExperiment(
  local: LocalFiles,
  settings: Settings,
  selection: ExperimentSelection,
): Promise<Experiment> {
  const { file } = local;
  const all = tasksOf(file);
  const ids = selectNames(
    'tasks',
    all.map(({ id }) => id),
    selection.tasks,
  );
  const chosen = all.filter(({ id }) => ids.has(id)).slice(0, selection.limit);
  const pilot = choosePilot(chosen, settings, selection);
  const selected = pilot?.tasks ?? chosen;

  const routes = routesOf(file);
  const arms = new Map<string, ReadyArm>();
  for (const name of selectNames('arms', [...file.config.arms.keys()], selection.arms)) {
    arms.set(name, await prepareArm(local, name, routes.get(name) ?? name, selected));
  }
  const tasks = await prepareTasks(local, settings, selected);
  const redact = redactor(...secretSources(file, arms.values()));
  const seeds = selection.seeds ?? settings.seeds;
  const isWhole =
    selected.length === all.length &&
    arms.size === file.config.arms.size &&
    seeds >= settings.seeds;
  const design = {
    tasks: all.map(({ id }) => id),
    arms: [...file.config.arms.keys()],
    seeds: Math.max(seeds, settings.seeds),
    limit: chosen.length < ids.size ? chosen.length : undefined,
    pilot: pilot && { tasks: pilot.tasks.length, of: pilot.of },
  };
  return {
    local,
    settings: { ...settings, seeds },
    design: isWhole ? undefined : design,
    tasks,
    arms,
    redact,
  };
}

/** The selected tasks alone, for work that needs no agent, nor an agent's variables or files. */
export async function loadExperimentWithoutArms(
  local: LocalFiles,
  settings: Settings,
  selectedIds?: string[],
): Promise<Experiment> {
  const all = tasksOf(local.file);
  const ids = selectNames(
    'tasks',
    all.map(({ id }) => id),
    selectedIds,
  );
  const tasks = await prepareTasks(
    local,
    settings,
    all.filter(({ id }) => ids.has(id)),
  );
  const redact = redactor(...secretSources(local.file, []));
  return { local, settings, tasks, arms: new Map(), redact };
}

/** Looks up a key that must be present, such as a name that the plan took from the same map. */
export function getRequired<Value>(map: ReadonlyMap<string, Value>, name: string): Value {
  const value = map.get(name);
  if (value === undefined) throw new Error(`${name} is not part of this sweep`);
  return value;
}
